//! Sets what the player was shown of each operation against its final verdict.

use std::collections::BTreeMap;

use plugsync_monitor::play::{News, Ruling, Score};
use plugsync_workspace_model::{Verdict, limits};

/// Every frame repeats this many, so that a browser which skips frames misses none.
const MOST_NEWS: usize = 8;

pub(super) struct Verdicts {
    /// For each sync connector, the operations of which only one verdict is known yet. Either may come first.
    halves: Vec<BTreeMap<u64, Half>>,
    pub(super) scores: Vec<Score>,
    pub(super) news: Vec<News>,
}

#[derive(Clone, Copy)]
enum Half {
    Shown(Verdict),
    Final(Verdict),
}

impl Verdicts {
    pub(super) fn new(connectors: usize) -> Self {
        Self { halves: vec![BTreeMap::new(); connectors], scores: vec![Score::default(); connectors], news: Vec::new() }
    }

    /// An operation without a number was refused at once, and for good.
    pub(super) fn show(&mut self, connector: usize, number: Option<u64>, verdict: Verdict) {
        if Ruling::from(verdict) != Ruling::Done {
            self.announce(connector, verdict, None);
        }
        match number {
            Some(number) => self.join(connector, number, Half::Shown(verdict)),
            None => self.conclude(connector, verdict, verdict),
        }
    }

    pub(super) fn settle(&mut self, connector: usize, number: u64, verdict: Verdict) {
        self.join(connector, number, Half::Final(verdict));
    }

    fn join(&mut self, connector: usize, number: u64, half: Half) {
        let halves = &mut self.halves[connector];
        match (halves.remove(&number), half) {
            (Some(Half::Shown(shown)), Half::Final(last)) | (Some(Half::Final(last)), Half::Shown(shown)) => {
                self.conclude(connector, shown, last);
            }
            _ => {
                halves.insert(number, half);
                // Those of the workspace's other actors are never shown to the player.
                if halves.len() > 2 * limits::WAITING_OPERATIONS {
                    halves.pop_first();
                }
            }
        }
    }

    fn conclude(&mut self, connector: usize, shown: Verdict, last: Verdict) {
        let score = &mut self.scores[connector];
        match last.into() {
            Ruling::Won => score.won += 1,
            Ruling::Lost => score.lost += 1,
            Ruling::Refused => score.refused += 1,
            Ruling::Done => {}
        }
        if shown != last {
            score.overturned += 1;
            self.announce(connector, last, Some(shown.into()));
        }
    }

    fn announce(&mut self, connector: usize, verdict: Verdict, overturns: Option<Ruling>) {
        let serial = self.news.last().map_or(1, |news| news.serial + 1);
        self.news.push(News { serial, connector, ruling: verdict.into(), overturns });
        self.news.drain(..self.news.len().saturating_sub(MOST_NEWS));
    }
}
