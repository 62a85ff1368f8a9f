//! Compares the verdict that the player was first shown for each operation with its final verdict.

use std::collections::BTreeMap;

use plugsync_monitor::play::{Score, VerdictEvent, VerdictKind};
use plugsync_workspace_model::{Verdict, limits};

/// Every frame repeats this many of the latest events, so that a browser which skips frames misses none.
const MAX_EVENTS: usize = 8;

pub(super) struct VerdictTracker {
    /// For each sync connector, the operations for which only the shown or only the final verdict is known yet. Either
    /// may come first.
    pending: Vec<BTreeMap<u64, KnownVerdict>>,
    pub(super) scores: Vec<Score>,
    pub(super) news: Vec<VerdictEvent>,
}

#[derive(Clone, Copy)]
enum KnownVerdict {
    Shown(Verdict),
    Final(Verdict),
}

impl VerdictTracker {
    pub(super) fn new(connectors: usize) -> Self {
        Self {
            pending: vec![BTreeMap::new(); connectors],
            scores: vec![Score::default(); connectors],
            news: Vec::new(),
        }
    }

    /// Records the verdict that the player was first shown. An operation without a `number` was refused at once, and
    /// that is final.
    pub(super) fn show(&mut self, connector: usize, number: Option<u64>, verdict: Verdict) {
        if VerdictKind::from(verdict) != VerdictKind::Done {
            self.push_event(connector, verdict, None);
        }
        match number {
            Some(number) => self.record_verdict(connector, number, KnownVerdict::Shown(verdict)),
            None => self.count(connector, verdict, verdict),
        }
    }

    pub(super) fn settle(&mut self, connector: usize, number: u64, verdict: Verdict) {
        self.record_verdict(connector, number, KnownVerdict::Final(verdict));
    }

    fn record_verdict(&mut self, connector: usize, number: u64, known: KnownVerdict) {
        let pending = &mut self.pending[connector];
        match (pending.remove(&number), known) {
            (Some(KnownVerdict::Shown(shown)), KnownVerdict::Final(last))
            | (Some(KnownVerdict::Final(last)), KnownVerdict::Shown(shown)) => {
                self.count(connector, shown, last);
            }
            _ => {
                pending.insert(number, known);
                // The operations of the workspace's other actors are never shown to the player, so their entries would
                // pile up.
                if pending.len() > 2 * limits::WAITING_OPERATIONS {
                    pending.pop_first();
                }
            }
        }
    }

    fn count(&mut self, connector: usize, shown: Verdict, last: Verdict) {
        let score = &mut self.scores[connector];
        match last.into() {
            VerdictKind::Won => score.won += 1,
            VerdictKind::Lost => score.lost += 1,
            VerdictKind::Refused => score.refused += 1,
            VerdictKind::Done => {}
        }
        if shown != last {
            score.overturned += 1;
            self.push_event(connector, last, Some(shown.into()));
        }
    }

    fn push_event(&mut self, connector: usize, verdict: Verdict, overturns: Option<VerdictKind>) {
        let serial = self.news.last().map_or(1, |news| news.serial + 1);
        self.news.push(VerdictEvent { serial, connector, ruling: verdict.into(), overturns });
        self.news.drain(..self.news.len().saturating_sub(MAX_EVENTS));
    }
}
