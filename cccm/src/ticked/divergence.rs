//! Finds out what differs, once a copy's checksum is not the authority's.
//!
//! The copy stops at that tick, and asks for the authority's world of the same tick.

use std::collections::VecDeque;

use plugsync_workspace_model::{Rulebook, Store, Tick, Time, View};

use crate::wire::{Decoder, Malformed, Message};
use crate::{Breakdown, Context, Delivery};

/// Takes the place of the tick that begins every other message.
pub(super) const MARKER: Tick = Tick::MAX;
/// The authority keeps its worlds for this long, and a copy waits as long for the answer.
const HISTORY: Time = Time::from_secs(3.0);
/// Fewer worlds are kept if they have more entities than this in all.
const MAX_KEPT_ENTITIES: usize = 100_000;

/// The authority's worlds at the ticks whose checksums it has lately sent.
pub(super) struct RecentWorlds {
    worlds: VecDeque<View>,
    max_worlds: usize,
}

impl RecentWorlds {
    pub(super) fn new(rules: &Rulebook) -> Self {
        Self { worlds: VecDeque::new(), max_worlds: rules.tick_at(HISTORY) as usize }
    }

    pub(super) fn push(&mut self, world: &View) {
        let room = self.max_worlds.min(MAX_KEPT_ENTITIES / world.len().max(1));
        let spare =
            self.worlds.drain(..(self.worlds.len() + 1).saturating_sub(room).min(self.worlds.len())).next_back();
        match spare {
            _ if room == 0 => {}
            Some(spare) => self.worlds.push_back_mut(spare).copy_all(world),
            None => self.worlds.push_back(world.clone()),
        }
    }

    pub(super) fn answer<'m>(&self, tick: Tick, message: &'m mut Message) -> &'m Message {
        message.begin(&MARKER);
        match self.worlds.iter().find(|world| world.tick() == tick) {
            Some(world) => message.put_snapshot(world),
            None => message,
        }
    }
}

/// A copy that has stopped at a tick whose checksum was wrong.
pub(super) struct Divergence {
    deadline: Time,
}

impl Divergence {
    pub(super) fn report(message: &mut Message, cx: &mut Context<'_>) -> Self {
        cx.send(cx.seat().authority, Delivery::Reliable, message.begin(&(MARKER, cx.store().view().tick())));
        Self { deadline: cx.now() + HISTORY }
    }

    /// Ends the game, with the differences if the authority's answer has its world.
    pub(super) fn on_answer(&self, mut decoder: Decoder<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let ours: &Store = cx.store();
        let theirs = (!decoder.rest().is_empty()).then(|| decoder.take_patch(ours)).transpose()?;
        let (tick, differences) =
            (ours.view().tick(), theirs.and_then(|it| ours.view().describe_differences(&it.view)));
        cx.break_down(differences.map_or(Breakdown::Diverged(tick), |text| Breakdown::Differs(tick, text)));
        Ok(())
    }

    pub(super) fn on_timer(&self, cx: &mut Context<'_>) {
        if cx.now() >= self.deadline {
            cx.break_down(Breakdown::Diverged(cx.store().view().tick()));
        }
    }
}
