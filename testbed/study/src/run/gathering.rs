//! Takes trials from a journal into their cells, in order, and finds out which are still to run.

use plugsync_workspace_model::document::Diagnostic;

use super::Journal;
use super::ledger::Key;
use super::trial::Outcome;
use crate::grid::{Case, STRESS_TRIAL};
use crate::results::Cell;
use crate::{Results, Study};

pub(super) struct Gathering<'s> {
    results: Results<'s>,
    /// For each cell, how many replications it is known to need.
    wanted: Vec<usize>,
}

impl<'s> Gathering<'s> {
    pub(super) fn new(study: &'s Study, cases: &[Case<'s>]) -> Self {
        let wanted = cases.iter().map(|case| case.protocol.replications).collect();
        Self { results: Results::empty(study, cases), wanted }
    }

    /// Takes in all that it can, and returns the trials that the journal must get next.
    pub(super) fn advance(&mut self, journal: &Journal<'_>) -> Result<Vec<Key>, Diagnostic> {
        let (mut due, mut before) = (Vec::new(), 0);
        let (shard, watched) = (journal.keeping().shard, self.results.watched_metrics());
        for (place, wanted) in self.wanted.iter_mut().enumerate() {
            let key = |replication| Key { cell: place, replication };
            loop {
                let cell = &mut self.results.cells[place];
                while cell.replications.len() < *wanted
                    && let Some(Outcome { measures, traces }) = journal.outcome(key(cell.replications.len()), cell)?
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
                let more = self.results.replications_wanted(&self.results.cells[place], &watched);
                if std::mem::replace(wanted, more) == more {
                    break;
                }
            }
            // Whether a cell needs more depends on all that it has, so one shard runs the whole of a cell that may grow.
            let cell = &self.results.cells[place];
            let lot = |replication| match replication {
                _ if self.results.may_grow(cell) => place,
                STRESS_TRIAL => before,
                _ => before + replication,
            };
            let lacking = (cell.replications.len()..*wanted).chain(cell.case.is_stressed().then_some(STRESS_TRIAL));
            let own = lacking.filter(|it| shard.is_none_or(|shard| shard.takes(lot(*it))));
            due.extend(own.map(key).filter(|key| !journal.has(*key)));
            before += cell.protocol.replications;
        }
        Ok(due)
    }
}

impl<'s> Journal<'s> {
    /// The results, if the journal has every trial.
    pub fn results(&self) -> Result<Results<'s>, Diagnostic> {
        let mut gathering = Gathering::new(self.study, &self.study.grid.cases());
        gathering.advance(self)?;
        let Gathering { mut results, wanted } = gathering;
        let lacks_stress = |cell: &Cell<'_>| cell.case.is_stressed() && !cell.has_stress() && self.has_stress_trials();
        let is_short = |(cell, wanted): &(&Cell<'_>, usize)| cell.replications.len() < *wanted || lacks_stress(cell);
        if let Some((cell, _)) = results.cells.iter().zip(wanted).find(is_short) {
            let which = format!("`{}` on `{}`{}", cell.scheme, cell.network, self.study.grid.describe(&cell.point));
            let message = format!("a trial of {which} is missing");
            return Err(Diagnostic::new(message, "run every shard again, with one build of the program"));
        }
        results.frames = self.frames()?;
        Ok(results)
    }
}
