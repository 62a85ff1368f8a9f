//! The warnings about a run's results.

use super::comparisons::MAX_COMPARISONS;
use crate::Results;

impl Results<'_> {
    /// What the user should know before trusting the tables.
    pub fn warnings(&self) -> Vec<String> {
        // `missing` is defined as soon as any reader has any entity in sight, shown or not. `fidelity` is checked too,
        // because interest management may show entities that are out of sight.
        let is_of_reads = |metric: &usize| ["missing", "fidelity"].contains(&&*self.metrics[*metric].name);
        let connectors = self.study.connectors().into_iter().enumerate();
        let unseen = connectors.filter(|(index, _)| !self.defined_metrics(*index).iter().any(is_of_reads));
        let warn = |(_, name)| {
            format!(
                "on `{name}`, no actor read an entity of another workspace after the warm-up, so most metrics are \
                 undefined; check that one calls the store, that such entities exist in that time, and that any \
                 `interest` takes them in"
            )
        };
        let too_many = self.family().is_none().then(|| {
            format!("`comparisons.csv` is empty, since it would have over {MAX_COMPARISONS} rows; run fewer schemes")
        });
        unseen.map(warn).chain(self.missed_precision()).chain(too_many).chain(self.baseline_warnings()).collect()
    }
}
