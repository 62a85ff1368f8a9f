//! The authority's record of each player's operations. It outlives modules, so that a swap loses and repeats none.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use plugsync_cccm::VerdictHistory;
use plugsync_workspace_model::{Tick, Turn, Verdict, WorkspaceId, limits};

#[derive(Default)]
pub(super) struct Books {
    accounts: BTreeMap<WorkspaceId, Account>,
    /// The number that each player who has come back starts from.
    firsts: BTreeMap<WorkspaceId, u64>,
    /// Those for whom this store is kept when they leave.
    pub(super) regulars: BTreeSet<WorkspaceId>,
}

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
    fn account(&mut self, player: WorkspaceId) -> &mut Account {
        self.accounts.entry(player).or_insert_with(|| {
            let first = self.firsts.get(&player).copied().unwrap_or_default();
            Account { enrolled: first, decided: first, ..Account::default() }
        })
    }

    pub(super) fn count_from(&mut self, player: WorkspaceId, first: u64) {
        self.firsts.insert(player, first);
    }

    pub(super) fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        self.has(player)
            .then(|| if self.regulars.contains(&player) { Turn::Pause(player) } else { Turn::Leave(player) })
    }

    pub(super) fn enrol(&mut self, player: WorkspaceId) -> Option<u64> {
        let account = self.account(player);
        let number = account.enrolled;
        (number.saturating_sub(account.decided) < limits::WAITING_OPERATIONS as u64).then(|| {
            account.enrolled += 1;
            number
        })
    }

    pub(super) fn pace(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool {
        let account = self.account(player);
        let used = account.next_free.max(tick.saturating_sub(burst));
        if used <= tick {
            account.next_free = used + 1;
        }
        used <= tick
    }

    pub(super) fn players(&self) -> impl Iterator<Item = WorkspaceId> {
        self.accounts.keys().copied()
    }

    pub(super) fn has(&self, player: WorkspaceId) -> bool {
        self.accounts.contains_key(&player)
    }

    pub(super) fn enter(&mut self, turn: &Turn, verdict: Verdict) {
        if let Turn::Leave(player) | Turn::Pause(player) = turn {
            self.accounts.remove(player);
        } else if let Some(id) = turn.decides() {
            let Account { decided, verdicts, .. } = self.account(id.player);
            *decided = id.number + 1;
            verdicts.push_back(verdict);
            verdicts.drain(..verdicts.len().saturating_sub(limits::WAITING_OPERATIONS));
        }
    }

    /// Forgets the operations that a module has left undecided. Their players submit them again.
    pub(super) fn strike_undecided(&mut self) {
        self.accounts.values_mut().for_each(|account| (account.enrolled, account.next_free) = (account.decided, 0));
    }

    pub(super) fn close(&mut self, player: WorkspaceId) -> VerdictHistory {
        self.accounts
            .remove(&player)
            .map_or_else(VerdictHistory::default, |account| (account.decided, account.verdicts.into()))
    }

    pub(super) fn open(&mut self, player: WorkspaceId, (decided, verdicts): VerdictHistory) {
        self.accounts.insert(player, Account { enrolled: decided, decided, verdicts: verdicts.into(), next_free: 0 });
    }

    pub(super) fn statement(&self, player: WorkspaceId) -> VerdictHistory {
        self.accounts.get(&player).map_or((0, Vec::new()), |account| (account.decided, account.verdicts.clone().into()))
    }
}
