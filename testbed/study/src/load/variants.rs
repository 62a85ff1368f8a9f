//! Decodes and checks the variants that a sweep has made. Each error shows the swept values under which it arises.

use plugsync_links::Network;
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::draft::SchemeDraft;
use super::events::Agenda;
use super::networks::EntitySetVersion;
use super::refine_scheme;
use super::sweep::Sweep;
use crate::experiment::{Experiment, Protocol};
use crate::grid::Variant;
use crate::study::Scheme;

impl Sweep {
    /// `unswept` has each scheme as it is without the sweep, if that is valid.
    pub(super) fn schemes(
        &self,
        unswept: &[Option<(Scheme, Tree)>],
        agenda: &mut Agenda,
        assets: &mut Assets,
        errors: &mut Diagnostics,
    ) -> Vec<Variant<Scheme>> {
        self.each(&self.schemes, errors, |Variant { of, point, value }| {
            if point.iter().all(Option::is_none) {
                return unswept[*of].as_ref().map(|(scheme, _)| scheme.clone()).ok_or_else(Diagnostics::default);
            }
            let draft = SchemeDraft { name: None, architecture: value.clone(), changes: Vec::new() };
            refine_scheme(draft, agenda, assets).map(|(scheme, _)| scheme)
        })
    }

    pub(super) fn networks(
        &self,
        census: Option<&EntitySetVersion<'_>>,
        assets: &mut Assets,
        errors: &mut Diagnostics,
    ) -> Vec<Variant<Network>> {
        self.each(&self.networks, errors, |variant| {
            plugsync_links::decode_network(variant.value.clone(), assets, |it| {
                census.map_or_else(Vec::new, |census| census.misfits(it))
            })
        })
    }

    pub(super) fn protocols(&self, errors: &mut Diagnostics) -> Vec<Variant<Protocol>> {
        self.each(&self.protocols, errors, |variant| {
            let mut decoded = variant.value.clone().decode::<Experiment>();
            decoded.report(decoded.value.as_ref().map(Experiment::problems).unwrap_or_default());
            decoded.into_result().map(|experiment| experiment.protocol())
        })
    }

    fn each<T>(
        &self,
        variants: &[Variant<Tree>],
        errors: &mut Diagnostics,
        mut check: impl FnMut(&Variant<Tree>) -> Result<T, Diagnostics>,
    ) -> Vec<Variant<T>> {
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
