//! A network as it is written: a layer of fields, with further layers for a direction or a workspace.

use std::sync::Arc;

use indexmap::IndexMap;
use plugsync_workspace_model::{Assets, Fraction, NonNegative, PlugIn, Problem, limits};
use serde::{Deserialize, Serialize};

use crate::delay::check_ms;
use crate::outage::Outage;
use crate::sites::Sites;
use crate::{Clocks, Delay, Direction};

const BANDWIDTH_KBPS: std::ops::RangeInclusive<f64> = 1.0..=1e9;

/// What a layer leaves out, it takes from the one below.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename = "Network")]
pub(crate) struct Layer {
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
    up: Option<Box<Layer>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    down: Option<Box<Layer>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) only: IndexMap<String, Layer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) clocks: Option<Clocks>,
    /// Between the servers of a cluster, and to their gateways. It takes nothing from this layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) backbone: Option<Box<Layer>>,
    #[serde(default, skip_serializing_if = "Sites::is_empty")]
    pub(crate) sites: Sites,
}

impl Layer {
    /// Itself, and then what it says of one direction.
    pub(crate) fn going(&self, direction: Direction) -> impl Iterator<Item = &Self> {
        let own = match direction {
            Direction::Up => &self.up,
            Direction::Down => &self.down,
        };
        [self].into_iter().chain(own.as_deref())
    }

    /// Whether it, or a layer that it holds, gives bursts a length.
    pub(crate) fn has_bursts(&self) -> bool {
        let parts = [&self.up, &self.down, &self.backbone].into_iter().filter_map(Option::as_deref);
        self.burst_ms.is_some_and(|ms| ms.get() > 0.0)
            || self.delay.as_ref().is_some_and(|delay| delay.outages().is_some())
            || parts.chain(self.only.values()).any(Self::has_bursts)
    }

    /// What is wrong with it, or with the layers that it holds.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = self.problems_of_values();
        problems.extend(self.sites.problems());
        for (name, layer) in [("up", &self.up), ("down", &self.down), ("backbone", &self.backbone)] {
            let Some(layer) = layer else { continue };
            let misplaced = layer.parts().map(|part| misplaced(part, name));
            problems.extend(misplaced.chain(layer.problems_of_values()).map(|problem| problem.at(name)));
        }
        for (name, layer) in &self.only {
            let nested = layer.parts().filter(|part| ["only", "backbone", "sites"].contains(part));
            let nested = Vec::from_iter(nested.map(|part| misplaced(part, name)));
            let own = if nested.is_empty() { layer.problems() } else { nested };
            problems.extend(own.into_iter().map(|problem| problem.under(&[&"only", name])));
        }
        problems
    }

    /// Reads the files of its delay model, and of those in the layers that it holds.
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

    /// Those of its fields that are not about one direction of one link.
    fn parts(&self) -> impl Iterator<Item = &'static str> {
        let parts = [
            ("up", self.up.is_some()),
            ("down", self.down.is_some()),
            ("only", !self.only.is_empty()),
            ("clocks", self.clocks.is_some()),
            ("backbone", self.backbone.is_some()),
            ("sites", !self.sites.is_empty()),
        ];
        parts.into_iter().filter(|(_, is_stated)| *is_stated).map(|(name, _)| name)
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
