//! The world past the last confirmed tick, and its repair.

use std::collections::VecDeque;

use plugsync_workspace_model::{OperationId, Store, Tick, Turn, WorkspaceId};

use crate::Context;
use crate::operations::Schedule;

/// The turns that a forecast goes by.
#[derive(Clone, Copy)]
pub(super) struct Script<'a> {
    /// Those that the authority has placed.
    pub(super) placed: &'a Schedule,
    /// Those that it may yet place elsewhere: this player's own, and what fellows have said.
    pub(super) rumoured: &'a Schedule,
}

impl<'a> Script<'a> {
    /// One without rumours.
    pub(super) fn of(placed: &'a Schedule) -> Self {
        static NONE: Schedule = Schedule::new();
        Self { placed, rumoured: &NONE }
    }

    /// The turns of a tick, in order. At the first tick, these include rumours that are overdue.
    fn at(&self, tick: Tick, is_first: bool) -> Vec<(OperationId, &Turn)> {
        let from = |tick| (tick, OperationId { player: WorkspaceId { index: 0, instance: 0 }, number: 0 });
        let placed = self.placed.range(from(tick)..from(tick + 1));
        let rumoured = self.rumoured.range(from(if is_first { 0 } else { tick })..from(tick + 1));
        let mut turns = Vec::from_iter(placed.chain(rumoured).map(|((_, id), turn)| (*id, turn)));
        turns.sort_by_key(|(id, _)| *id);
        turns.dedup_by_key(|(id, _)| *id);
        turns
    }
}

pub(super) struct Forecast {
    /// The world just after each step, from the confirmed one on. Never empty.
    saved: VecDeque<Store>,
    /// The last of those, after the turns of its tick.
    pub(super) world: Store,
    /// The earliest tick of which something new has been learnt.
    doubted: Option<Tick>,
}

impl Forecast {
    pub(super) fn new(confirmed: &Store) -> Self {
        Self { saved: [confirmed.clone()].into(), world: confirmed.clone(), doubted: Some(confirmed.view().tick()) }
    }

    pub(super) fn doubt(&mut self, tick: Tick) {
        if tick <= self.world.view().tick() {
            self.doubted = Some(self.doubted.map_or(tick, |earlier| earlier.min(tick)));
        }
    }

    /// Goes back to the earliest tick that was guessed wrong, if any was, and runs forward again.
    pub(super) fn correct(&mut self, script: Script<'_>, cx: &mut Context<'_>) {
        let (confirmed, reached) = (cx.store().view().tick(), self.world.view().tick());
        let stale = self.saved.partition_point(|saved| saved.view().tick() < confirmed);
        self.saved.drain(..stale);
        if stale > 0 && self.saved.front().is_none_or(|guess| guess.checksum() != cx.store().checksum()) {
            (self.saved, self.doubted) = ([cx.store().clone()].into(), Some(confirmed));
        }
        let Some(from) = self.doubted.take().map(|tick| tick.max(confirmed)) else { return };
        self.saved.truncate((from - confirmed) as usize + 1);
        self.saved.back().into_iter().for_each(|saved| self.world.clone_from(saved));
        self.act(script, from == confirmed, cx);
        self.advance_to(reached, script, cx);
    }

    pub(super) fn advance_to(&mut self, tick: Tick, script: Script<'_>, cx: &mut Context<'_>) {
        for before in self.world.view().tick()..tick {
            cx.predict(&mut self.world, &Turn::Step(before + 1), None);
            self.saved.push_back(self.world.clone());
            self.act(script, false, cx);
        }
    }

    fn act(&mut self, script: Script<'_>, is_first: bool, cx: &mut Context<'_>) {
        for (_, turn) in script.at(self.world.view().tick(), is_first) {
            cx.predict(&mut self.world, turn, None);
        }
    }
}
