//! Collects trials from a journal into their cells, in order, and works out which trials are still to run.

use plugsync_workspace_model::document::Diagnostic;

use super::Journal;
use super::record_file::TrialKey;
use super::trial::TrialOutcome;
use crate::grid::{GridCase, STRESS_TRIAL};
use crate::results::ResultCell;
use crate::{Results, Study};

pub(super) struct TrialCollector<'s> {
    results: Results<'s>,
    /// For each cell, how many replications it is known to need so far.
    wanted: Vec<usize>,
}

impl<'s> TrialCollector<'s> {
    pub(super) fn new(study: &'s Study, cases: &[GridCase<'s>]) -> Self {
        let wanted = cases.iter().map(|case| case.params.replications).collect();
        Self { results: Results::empty(study, cases), wanted }
    }

    /// Collects every trial that it can, and returns the trials that must run next.
    pub(super) fn advance(&mut self, journal: &Journal<'_>) -> Result<Vec<TrialKey>, Diagnostic> {
        let (mut due, mut before) = (Vec::new(), 0);
        let (shard, watched) = (journal.retention().shard, self.results.watched_metrics());
        for (index, wanted) in self.wanted.iter_mut().enumerate() {
            let key = |replication| TrialKey { cell: index, replication };
            loop {
                let cell = &mut self.results.cells[index];
                while cell.replications.len() < *wanted
                    && let Some(TrialOutcome { measures, traces }) =
                        journal.outcome(key(cell.replications.len()), cell)?
                {
                    cell.add(measures);
                    cell.traces.extend(traces);
                }
                if cell.replications.len() < *wanted {
                    break;
                }
                if cell.case.is_stressed() && !cell.has_stress() {
                    match journal.outcome(key(STRESS_TRIAL), cell)? {
                        Some(outcome) => cell.add_stress(outcome.measures, &self.results.metrics),
                        None if journal.has_stress_trials() => break,
                        None => {}
                    }
                }
                let more = self.results.replications_wanted(&self.results.cells[index], &watched);
                if std::mem::replace(wanted, more) == more {
                    break;
                }
            }
            // Whether a cell needs more replications depends on all that it has, so a cell that may grow runs in a
            // single shard.
            let cell = &self.results.cells[index];
            let work_unit = |replication| match replication {
                _ if self.results.may_grow(cell) => index,
                STRESS_TRIAL => before,
                _ => before + replication,
            };
            let lacking = (cell.replications.len()..*wanted).chain(cell.case.is_stressed().then_some(STRESS_TRIAL));
            let own = lacking.filter(|it| shard.is_none_or(|shard| shard.takes(work_unit(*it))));
            due.extend(own.map(key).filter(|key| !journal.has(*key)));
            before += cell.params.replications;
        }
        Ok(due)
    }
}

impl<'s> Journal<'s> {
    /// Collects the results. It is an error if the journal lacks a trial.
    pub fn results(&self) -> Result<Results<'s>, Diagnostic> {
        let mut collector = TrialCollector::new(self.study, &self.study.grid.cases());
        collector.advance(self)?;
        let TrialCollector { mut results, wanted } = collector;
        let lacks_stress =
            |cell: &ResultCell<'_>| cell.case.is_stressed() && !cell.has_stress() && self.has_stress_trials();
        let is_short =
            |(cell, wanted): &(&ResultCell<'_>, usize)| cell.replications.len() < *wanted || lacks_stress(cell);
        if let Some((cell, _)) = results.cells.iter().zip(wanted).find(is_short) {
            let which = format!("`{}` on `{}`{}", cell.scheme, cell.network, self.study.grid.describe(&cell.point));
            let message = format!("a trial of {which} is missing");
            return Err(Diagnostic::new(message, "run every shard again, with one build of the program"));
        }
        results.frames = self.frames()?;
        Ok(results)
    }
}
