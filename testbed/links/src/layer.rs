//! A network as its RON states it: a layer of fields, with nested layers for a direction or a workspace.

use std::sync::Arc;

use indexmap::IndexMap;
use plugsync_workspace_model::{Assets, Fraction, NonNegative, PlugIn, Problem, limits};
use serde::{Deserialize, Serialize};

use crate::delay::check_ms;
use crate::outage::Outage;
use crate::sites::SiteDelays;
use crate::{Clocks, Delay, Direction};

const BANDWIDTH_KBPS: std::ops::RangeInclusive<f64> = 1.0..=1e9;

/// A layer inherits each field that it omits from the layer below.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename = "Network")]
pub(crate) struct NetworkLayer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delay: Option<PlugIn<dyn Delay>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loss: Option<Fraction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) burst_ms: Option<NonNegative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) duplicate: Option<Fraction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) correlation_ms: Option<NonNegative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bandwidth_kbps: Option<NonNegative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) queue_ms: Option<NonNegative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outages: Option<Arc<[Outage]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    up: Option<Box<NetworkLayer>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    down: Option<Box<NetworkLayer>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) only: IndexMap<String, NetworkLayer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) clocks: Option<Clocks>,
    /// The links between the servers of a cluster, and to their gateways. It inherits nothing from this layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) backbone: Option<Box<NetworkLayer>>,
    #[serde(default, skip_serializing_if = "SiteDelays::is_empty")]
    pub(crate) sites: SiteDelays,
}

impl NetworkLayer {
    /// This layer, followed by its nested layer for `direction` if it has one.
    pub(crate) fn for_direction(&self, direction: Direction) -> impl Iterator<Item = &Self> {
        let own = match direction {
            Direction::Up => &self.up,
            Direction::Down => &self.down,
        };
        [self].into_iter().chain(own.as_deref())
    }

    /// Whether this layer or a nested one has burst loss or recorded outages.
    pub(crate) fn has_bursts(&self) -> bool {
        let nested = [&self.up, &self.down, &self.backbone].into_iter().filter_map(Option::as_deref);
        self.burst_ms.is_some_and(|ms| ms.get() > 0.0)
            || self.delay.as_ref().is_some_and(|delay| delay.outages().is_some())
            || nested.chain(self.only.values()).any(Self::has_bursts)
    }

    /// The problems of this layer and of its nested layers.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = self.problems_of_values();
        problems.extend(self.sites.problems());
        for (name, layer) in [("up", &self.up), ("down", &self.down), ("backbone", &self.backbone)] {
            let Some(layer) = layer else { continue };
            let misplaced = layer.structural_fields().map(|part| misplaced(part, name));
            problems.extend(misplaced.chain(layer.problems_of_values()).map(|problem| problem.at(name)));
        }
        for (name, layer) in &self.only {
            let nested = layer.structural_fields().filter(|part| ["only", "backbone", "sites"].contains(part));
            let nested = Vec::from_iter(nested.map(|part| misplaced(part, name)));
            let own = if nested.is_empty() { layer.problems() } else { nested };
            problems.extend(own.into_iter().map(|problem| problem.under(&[&"only", name])));
        }
        problems
    }

    /// Reads the files that the delay models of this layer and of its nested layers name.
    pub(crate) fn load(&mut self, assets: &mut Assets) -> Vec<Problem> {
        let mut problems = Vec::new();
        match self.delay.as_ref().map_or(Ok(None), |delay| delay.load(assets)) {
            Ok(Some(loaded)) => self.delay = Some(PlugIn::new(loaded)),
            Ok(None) => {}
            Err(problem) => problems.push(problem.at("delay")),
        }
        for (name, layer) in [("up", &mut self.up), ("down", &mut self.down), ("backbone", &mut self.backbone)] {
            problems.extend(layer.iter_mut().flat_map(|layer| layer.load(assets)).map(|problem| problem.at(name)));
        }
        for (name, layer) in &mut self.only {
            problems.extend(layer.load(assets).into_iter().map(|problem| problem.under(&[&"only", name])));
        }
        problems
    }

    /// The names of the stated fields that do not describe a single direction of a single link.
    fn structural_fields(&self) -> impl Iterator<Item = &'static str> {
        let structural_fields = [
            ("up", self.up.is_some()),
            ("down", self.down.is_some()),
            ("only", !self.only.is_empty()),
            ("clocks", self.clocks.is_some()),
            ("backbone", self.backbone.is_some()),
            ("sites", !self.sites.is_empty()),
        ];
        structural_fields.into_iter().filter(|(_, is_stated)| *is_stated).map(|(name, _)| name)
    }

    fn problems_of_values(&self) -> Vec<Problem> {
        let times = [("burst_ms", self.burst_ms), ("correlation_ms", self.correlation_ms), ("queue_ms", self.queue_ms)];
        let mut checks = Vec::from_iter(times.into_iter().filter_map(|(name, ms)| Some(check_ms(name, ms?.get()))));
        checks.extend(self.delay.as_ref().map(|delay| delay.check().map_err(|problem| problem.at("delay"))));
        checks.extend(self.clocks.map(|clocks| clocks.check().map_err(|problem| problem.at("clocks"))));
        let limit = self.bandwidth_kbps.map(NonNegative::get).filter(|kbps| *kbps > 0.0);
        checks.extend(limit.map(|kbps| Problem::unless_within("bandwidth_kbps", kbps, BANDWIDTH_KBPS)));

        let outages = self.outages.as_deref().unwrap_or_default();
        if outages.len() > limits::PARTS {
            let message = format!("there are {} outages, and the limit is {}", outages.len(), limits::PARTS);
            checks.push(Err(Problem::new(message, "repeat one with `every_s`").at("outages")));
        }
        for (item, outage) in outages.iter().enumerate() {
            checks.push(outage.check().map_err(|problem| problem.under(&[&"outages", &item])));
        }
        checks.into_iter().filter_map(Result::err).collect()
    }
}

fn misplaced(field: &str, owner: &str) -> Problem {
    Problem::new(format!("`{field}` cannot stand inside `{owner}`"), format!("move it out of `{owner}`"))
        .in_key()
        .at(field)
}
