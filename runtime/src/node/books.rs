//! The authority's record of each player's operations. It outlives modules, so that a swap loses and repeats none.

use std::collections::{BTreeMap, VecDeque};

use plugsync_cccm::Statement;
use plugsync_workspace_model::{Tick, Turn, Verdict, WorkspaceId, limits};

#[derive(Default)]
pub(super) struct Books(BTreeMap<WorkspaceId, Account>);

#[derive(Default)]
struct Account {
    enrolled: u64,
    decided: u64,
    /// Those of the last operations: as many as the player could still be waiting for.
    verdicts: VecDeque<Verdict>,
    /// The first tick that no operation has used up.
    next_free: Tick,
}

impl Books {
    pub(super) fn enrol(&mut self, player: WorkspaceId) -> Option<u64> {
        let account = self.0.entry(player).or_default();
        let number = account.enrolled;
        (number.saturating_sub(account.decided) < limits::WAITING_OPERATIONS as u64).then(|| {
            account.enrolled += 1;
            number
        })
    }

    pub(super) fn pace(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool {
        let account = self.0.entry(player).or_default();
        let used = account.next_free.max(tick.saturating_sub(burst));
        if used <= tick {
            account.next_free = used + 1;
        }
        used <= tick
    }

    pub(super) fn players(&self) -> impl Iterator<Item = WorkspaceId> {
        self.0.keys().copied()
    }

    pub(super) fn has(&self, player: WorkspaceId) -> bool {
        self.0.contains_key(&player)
    }

    pub(super) fn enter(&mut self, turn: &Turn, verdict: Verdict) {
        if let Turn::Leave(player) = turn {
            self.0.remove(player);
        } else if let Some(id) = turn.decides() {
            let Account { decided, verdicts, .. } = self.0.entry(id.player).or_default();
            *decided = id.number + 1;
            verdicts.push_back(verdict);
            verdicts.drain(..verdicts.len().saturating_sub(limits::WAITING_OPERATIONS));
        }
    }

    /// Forgets the operations that a module has left undecided. Their players submit them again.
    pub(super) fn strike_undecided(&mut self) {
        self.0.values_mut().for_each(|account| (account.enrolled, account.next_free) = (account.decided, 0));
    }

    pub(super) fn close(&mut self, player: WorkspaceId) -> Statement {
        self.0.remove(&player).map_or_else(Statement::default, |account| (account.decided, account.verdicts.into()))
    }

    pub(super) fn open(&mut self, player: WorkspaceId, (decided, verdicts): Statement) {
        self.0.insert(player, Account { enrolled: decided, decided, verdicts: verdicts.into(), next_free: 0 });
    }

    pub(super) fn statement(&self, player: WorkspaceId) -> Statement {
        self.0.get(&player).map_or((0, Vec::new()), |account| (account.decided, account.verdicts.clone().into()))
    }
}
