//! Takes trials from a journal into their cells, in order, and finds out which are still to run.

use plugsync_workspace_model::document::Diagnostic;

use super::Journal;
use super::ledger::Key;
use super::trial::Outcome;
use crate::grid::Case;
use crate::{Results, Study};

pub(super) struct Gathering<'s> {
    results: Results<'s>,
    /// For each cell, how many replications it is known to need.
    wanted: Vec<usize>,
}

impl<'s> Gathering<'s> {
    pub(super) fn new(study: &'s Study, cases: &[Case<'_>]) -> Self {
        let wanted = cases.iter().map(|case| case.protocol.replications).collect();
        Self { results: Results::empty(study, cases), wanted }
    }

    /// Takes in all that it can, and returns the trials that the journal must get next.
    pub(super) fn advance(&mut self, journal: &Journal<'_>) -> Result<Vec<Key>, Diagnostic> {
        let (mut due, mut before) = (Vec::new(), 0);
        let (shard, watched) = (journal.keeping().shard, self.results.watched_metrics());
        for (place, (cell, wanted)) in self.results.cells.iter_mut().zip(&mut self.wanted).enumerate() {
            let key = |replication| Key { cell: place, replication };
            while cell.replications.len() < *wanted
                && let Some(Outcome { measures, traces }) = journal.outcome(key(cell.replications.len()), cell)?
            {
                cell.add(measures);
                cell.traces.extend(traces);
                if cell.replications.len() == *wanted {
                    *wanted = cell.replications_wanted(&watched);
                }
            }
            // Whether a cell needs more depends on all that it has, so under `precision` one shard runs the whole of it.
            let lot = |replication| if cell.protocol.precision.is_some() { place } else { before + replication };
            let own = (cell.replications.len()..*wanted).filter(|it| shard.is_none_or(|shard| shard.takes(lot(*it))));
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
        if let Some((cell, _)) =
            results.cells.iter().zip(wanted).find(|(cell, wanted)| cell.replications.len() < *wanted)
        {
            let which = format!("`{}` on `{}`{}", cell.scheme, cell.network, self.study.grid.describe(&cell.point));
            let message = format!("replication {} of {which} is missing", cell.replications.len() + 1);
            return Err(Diagnostic::new(message, "run every shard again, with one build of the program"));
        }
        results.frames = self.frames()?;
        Ok(results)
    }
}
