//! The authority's record of each player's operations. It outlives modules, so that a swap neither loses an operation
//! nor applies one twice.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use plugsync_cccm::{OperationTable, VerdictHistory};
use plugsync_workspace_model::{Tick, Turn, Verdict, WorkspaceId, limits};

#[derive(Default)]
pub(crate) struct DeduplicationTable {
    players: BTreeMap<WorkspaceId, PlayerOperations>,
    /// For each player who has returned to a stored world, the number of their first operation.
    first_numbers: BTreeMap<WorkspaceId, u64>,
    /// The players who may return, so that their entities are kept, and the rules see their departure as a pause.
    may_return: BTreeSet<WorkspaceId>,
    /// The players whose last departure was a pause.
    paused: BTreeSet<WorkspaceId>,
}

/// How far the authority has got with one player's operations.
#[derive(Default)]
struct PlayerOperations {
    /// The number of the next operation to arrive.
    next_number: u64,
    /// The number of the next operation to be decided.
    decided: u64,
    /// The verdicts on the latest operations, as many as the player could still be waiting for.
    verdicts: VecDeque<Verdict>,
    /// The first tick that no operation has spent.
    next_free_tick: Tick,
}

impl DeduplicationTable {
    fn entry(&mut self, player: WorkspaceId) -> &mut PlayerOperations {
        let first = self.first_number(player);
        self.players.entry(player).or_insert_with(|| PlayerOperations {
            next_number: first,
            decided: first,
            ..PlayerOperations::default()
        })
    }

    pub(crate) fn players(&self) -> impl Iterator<Item = WorkspaceId> {
        self.players.keys().copied()
    }

    pub(crate) fn contains(&self, player: WorkspaceId) -> bool {
        self.players.contains_key(&player)
    }

    pub(super) fn number_from(&mut self, player: WorkspaceId, first: u64) {
        self.first_numbers.insert(player, first);
    }

    pub(super) fn allow_return(&mut self, player: WorkspaceId) {
        self.may_return.insert(player);
    }

    /// Makes the player's next departure final. The rules see it even if the player has done nothing since a pause.
    pub(super) fn forbid_return(&mut self, player: WorkspaceId) {
        self.may_return.remove(&player);
        if self.paused.remove(&player) {
            self.entry(player);
        }
        self.first_numbers.remove(&player);
    }

    pub(super) fn may_return(&self, player: WorkspaceId) -> bool {
        self.may_return.contains(&player)
    }

    /// The turn that tells the rules that a player has left, or `None` if the player is not in the table.
    pub(super) fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        self.contains(player).then(|| if self.may_return(player) { Turn::Pause(player) } else { Turn::Leave(player) })
    }

    /// Records a turn that the authority has decided.
    pub(super) fn record(&mut self, turn: &Turn, verdict: Verdict) {
        if let Turn::Leave(player) | Turn::Pause(player) = turn {
            self.players.remove(player);
            self.paused.extend(matches!(turn, Turn::Pause(_)).then_some(*player));
        } else if let Some(id) = turn.decides() {
            let PlayerOperations { decided, verdicts, .. } = self.entry(id.player);
            *decided = id.number + 1;
            verdicts.push_back(verdict);
            verdicts.drain(..verdicts.len().saturating_sub(limits::WAITING_OPERATIONS));
        }
    }

    /// Forgets the operations that a stopped module left undecided. Their players submit them again.
    pub(super) fn forget_undecided(&mut self) {
        for entry in self.players.values_mut() {
            entry.next_number = entry.decided;
            entry.next_free_tick = 0;
        }
    }
}

impl OperationTable for DeduplicationTable {
    fn history(&self, player: WorkspaceId) -> VerdictHistory {
        self.players.get(&player).map_or((0, Vec::new()), |entry| (entry.decided, entry.verdicts.clone().into()))
    }

    fn first_number(&self, player: WorkspaceId) -> u64 {
        self.first_numbers.get(&player).copied().unwrap_or_default()
    }

    /// Numbers a player's next operation, unless too many of the player's operations are undecided.
    fn next_number(&mut self, player: WorkspaceId) -> Option<u64> {
        let entry = self.entry(player);
        let number = entry.next_number;
        if number.saturating_sub(entry.decided) >= limits::WAITING_OPERATIONS as u64 {
            return None;
        }
        entry.next_number += 1;
        Some(number)
    }

    /// The rate limit: each operation spends one tick, and a player may save up the last `burst` ticks. Returns whether
    /// the player had a tick to spend.
    fn try_spend_tick(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool {
        let entry = self.entry(player);
        let oldest_unspent = entry.next_free_tick.max(tick.saturating_sub(burst));
        if oldest_unspent > tick {
            return false;
        }
        entry.next_free_tick = oldest_unspent + 1;
        true
    }

    /// Removes a player who is handed over to another server, and returns the history that goes with them.
    fn remove(&mut self, player: WorkspaceId) -> VerdictHistory {
        self.players
            .remove(&player)
            .map_or_else(VerdictHistory::default, |entry| (entry.decided, entry.verdicts.into()))
    }

    /// Adds a player who is handed over from another server.
    fn insert(&mut self, player: WorkspaceId, (decided, verdicts): VerdictHistory) {
        let entry = PlayerOperations { next_number: decided, decided, verdicts: verdicts.into(), next_free_tick: 0 };
        self.players.insert(player, entry);
    }
}
