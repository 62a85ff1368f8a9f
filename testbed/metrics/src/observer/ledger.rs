use plugsync_workspace_model::{PlugIn, Schema};

use crate::tally::Exposure;
use crate::{Definition, Metric, Sight, Summary, Tally, Topic};

/// The metrics of one connector.
pub(super) struct Meters<'m> {
    /// A metric that does not apply to the connector's type is a mean of nothing, and so undefined.
    summaries: Vec<Summary>,
    /// For each topic, the metrics that want it, with their places.
    audiences: [Vec<(usize, &'m dyn Metric)>; Topic::ALL.len()],
}

/// A tally for each metric, for one reader or one replica.
pub(super) struct Ledger {
    tallies: Vec<Tally>,
    pub(super) exposure: Exposure,
}

impl<'m> Meters<'m> {
    pub(super) fn new(metrics: &'m [PlugIn<dyn Metric>], schema: &Schema) -> Self {
        let applies = |definition: &Definition| definition.applies_to(schema);
        let definitions: Vec<_> = metrics.iter().map(|metric| Some(metric.definition()).filter(applies)).collect();
        let audiences = Topic::ALL.map(|topic| {
            let wants = |place: &usize| {
                definitions[*place]
                    .as_ref()
                    .is_some_and(|it| it.topic.map_or(!topic.is_on_request(), |only| only == topic))
            };
            (0..metrics.len()).filter(wants).map(|place| (place, &*metrics[place])).collect()
        });
        Self {
            summaries: definitions.iter().map(|it| it.as_ref().map_or(Summary::Mean, |it| it.summary)).collect(),
            audiences,
        }
    }

    /// Whether any metric is shown the sights of a topic.
    pub(super) fn asks_for(&self, topic: Topic) -> bool {
        !self.audiences[topic as usize].is_empty()
    }

    pub(super) fn ledger(&self) -> Ledger {
        let tallies = self.summaries.iter().map(|summary| Tally::new(*summary)).collect();
        Ledger { tallies, exposure: Exposure::default() }
    }

    #[inline]
    pub(super) fn show(&self, sight: &Sight<'_>, ledger: &mut Ledger) {
        for (place, metric) in &self.audiences[sight.topic() as usize] {
            metric.observe(sight, &mut ledger.tallies[*place]);
        }
    }

    /// Each metric's value over several ledgers.
    pub(super) fn pool<'l>(&self, ledgers: impl Iterator<Item = &'l Ledger>) -> Vec<Option<f64>> {
        let mut total = self.ledger();
        for ledger in ledgers {
            total.tallies.iter_mut().zip(&ledger.tallies).for_each(|(total, tally)| total.merge(tally));
            total.exposure.merge(ledger.exposure);
        }
        total.tallies.iter().map(|tally| tally.value(total.exposure)).collect()
    }
}
