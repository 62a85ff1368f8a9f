//! Decodes and checks the variants that a sweep has made. Each error shows the swept values under which it arises.

use plugsync_links::Network;
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::draft::SchemeDraft;
use super::events::EventSchedule;
use super::networks::SchemeTopology;
use super::refine_scheme;
use super::sweep::Sweep;
use crate::experiment::Experiment;
use crate::grid::{GridVariant, TrialParams};
use crate::scheme::Scheme;

impl Sweep {
    /// Refines each scheme variant. `unswept` has each scheme without swept values, or `None` where that scheme is
    /// invalid.
    pub(super) fn schemes(
        &self,
        unswept: &[Option<(Scheme, Tree)>],
        events: &mut EventSchedule,
        assets: &mut Assets,
        errors: &mut Diagnostics,
    ) -> Vec<GridVariant<Scheme>> {
        self.each(&self.schemes, errors, |GridVariant { of, point, value }| {
            if point.iter().all(Option::is_none) {
                return unswept[*of].as_ref().map(|(scheme, _)| scheme.clone()).ok_or_else(Diagnostics::default);
            }
            let draft = SchemeDraft { name: None, architecture: value.clone(), changes: Vec::new() };
            refine_scheme(draft, events, assets).map(|(scheme, _)| scheme)
        })
    }

    pub(super) fn networks(
        &self,
        topology: Option<&SchemeTopology<'_>>,
        assets: &mut Assets,
        errors: &mut Diagnostics,
    ) -> Vec<GridVariant<Network>> {
        self.each(&self.networks, errors, |variant| {
            plugsync_links::decode_network(variant.value.clone(), assets, |it| {
                topology.map_or_else(Vec::new, |topology| topology.mismatches(it))
            })
        })
    }

    pub(super) fn param_sets(&self, errors: &mut Diagnostics) -> Vec<GridVariant<TrialParams>> {
        self.each(&self.param_sets, errors, |variant| {
            let mut decoded = variant.value.clone().decode::<Experiment>();
            decoded.report(decoded.value.as_ref().map(Experiment::problems).unwrap_or_default());
            decoded.into_result().map(|experiment| experiment.params())
        })
    }

    fn each<T>(
        &self,
        variants: &[GridVariant<Tree>],
        errors: &mut Diagnostics,
        mut check: impl FnMut(&GridVariant<Tree>) -> Result<T, Diagnostics>,
    ) -> Vec<GridVariant<T>> {
        let mut valid = Vec::new();
        for variant in variants {
            match check(variant) {
                Ok(value) => valid.push(variant.with(value)),
                Err(found) => errors.append(found.given(&self.values_at(&variant.point))),
            }
        }
        valid
    }
}
