use plugsync_workspace_model::{PlugIn, Schema};

use crate::tally::Exposure;
use crate::{Metric, Sight, Summary, Tally};

/// The metrics of one connector. One that does not apply to the connector's type is `None`.
pub(super) struct Meters(Vec<(Option<PlugIn<dyn Metric>>, Summary)>);

/// A tally for each metric, for one reader or one replica.
pub(super) struct Ledger {
    tallies: Vec<Tally>,
    pub(super) exposure: Exposure,
}

impl Meters {
    pub(super) fn new(metrics: &[PlugIn<dyn Metric>], schema: &Schema) -> Self {
        let meter = |metric: &PlugIn<dyn Metric>| {
            let definition = metric.definition();
            ((!definition.needs_position || schema.position().is_some()).then(|| metric.clone()), definition.summary)
        };
        Self(metrics.iter().map(meter).collect())
    }

    pub(super) fn ledger(&self) -> Ledger {
        Ledger {
            tallies: self.0.iter().map(|(_, summary)| Tally::new(*summary)).collect(),
            exposure: Exposure::default(),
        }
    }

    #[inline]
    pub(super) fn show(&self, sight: &Sight<'_>, ledger: &mut Ledger) {
        for ((metric, _), tally) in self.0.iter().zip(&mut ledger.tallies) {
            if let Some(metric) = metric {
                metric.observe(sight, tally);
            }
        }
    }

    /// Each metric's value over several ledgers.
    pub(super) fn pool<'l>(&self, ledgers: impl Iterator<Item = &'l Ledger>) -> Vec<Option<f64>> {
        let mut total = self.ledger();
        for ledger in ledgers {
            total.tallies.iter_mut().zip(&ledger.tallies).for_each(|(total, tally)| total.merge(tally));
            total.exposure.entity_seconds += ledger.exposure.entity_seconds;
            total.exposure.replica_seconds += ledger.exposure.replica_seconds;
        }
        let tallies = self.0.iter().zip(&total.tallies);
        tallies.map(|((metric, _), tally)| metric.as_ref().and_then(|_| tally.value(total.exposure))).collect()
    }
}
