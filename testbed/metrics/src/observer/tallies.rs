//! Passes each sight to the metrics that want it, and holds their tallies.

use plugsync_workspace_model::{PlugIn, Schema};

use crate::tally::Exposure;
use crate::totals::Totals;
use crate::{Definition, Metric, Sight, Summary, Tally, Topic};

/// The metrics of one connector.
pub(super) struct MetricSet<'m> {
    /// Each metric's summary. A metric that does not apply to the connector's type gets a mean of no values, which is
    /// undefined.
    summaries: Vec<Summary>,
    /// For each topic, the metrics that want it, with their indices.
    subscribers: [Vec<(usize, &'m dyn Metric)>; Topic::ALL.len()],
}

/// A tally for each metric, for one reader or one replica.
pub(super) struct TallySet {
    by_metric: Vec<Tally>,
    totals: Totals,
    pub(super) exposure: Exposure,
}

/// One workspace's tallies over a span of time, for measuring a game while it is still running.
pub struct Period {
    /// The tallies of the workspace's readers and of its node, each with the index of its connector.
    pub(super) tally_sets: Vec<(usize, TallySet)>,
}

impl<'m> MetricSet<'m> {
    pub(super) fn new(metrics: &'m [PlugIn<dyn Metric>], schema: &Schema) -> Self {
        let applies = |definition: &Definition| definition.applies_to(schema);
        let definitions: Vec<_> = metrics.iter().map(|metric| Some(metric.definition()).filter(applies)).collect();
        let subscribers = Topic::ALL.map(|topic| {
            let wants = |index: &usize| {
                definitions[*index]
                    .as_ref()
                    .is_some_and(|it| it.topic.map_or(!topic.is_on_request(), |only| only == topic))
            };
            (0..metrics.len()).filter(wants).map(|index| (index, &*metrics[index])).collect()
        });
        Self {
            summaries: definitions.iter().map(|it| it.as_ref().map_or(Summary::Mean, |it| it.summary)).collect(),
            subscribers,
        }
    }

    /// Whether any metric wants the sights of a topic.
    pub(super) fn asks_for(&self, topic: Topic) -> bool {
        !self.subscribers[topic as usize].is_empty()
    }

    pub(super) fn new_tallies(&self) -> TallySet {
        let by_metric = self.summaries.iter().map(|summary| Tally::new(*summary)).collect();
        TallySet { by_metric, totals: Totals::default(), exposure: Exposure::default() }
    }

    #[inline(always)]
    pub(super) fn record(&self, sight: &Sight<'_>, tallies: &mut TallySet) {
        tallies.totals.add(sight);
        for (index, metric) in &self.subscribers[sight.topic() as usize] {
            metric.observe(sight, &mut tallies.by_metric[*index]);
        }
    }

    /// Each metric's value, pooled over the tallies of several readers or replicas.
    pub(super) fn pool<'l>(&self, tally_sets: impl Iterator<Item = &'l TallySet>) -> Vec<Option<f64>> {
        let (mut total, mut totals) = (self.new_tallies(), Totals::default());
        for tallies in tally_sets {
            for (total, tally) in total.by_metric.iter_mut().zip(&tallies.by_metric) {
                total.merge(tally);
            }
            totals.merge(&tallies.totals);
            total.exposure.merge(tallies.exposure);
        }
        self.record(&Sight::Totals(&totals), &mut total);
        total.by_metric.iter().map(|tally| tally.value(total.exposure)).collect()
    }
}
