//! Decides which tick a copy shows, and defers its reads while it is stalled.

use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, Rulebook, Tick, Time, Turn, View};

use super::prediction::{KnownTurns, PredictedWorld};
use super::protocol::{MAX_CATCH_UP_TICKS, TickSettings};
use crate::{Answer, Call, CallId, Context};

/// Ticks that are buffered against jitter are released once they have not been needed for this long.
const BUFFER_KEPT: Time = Time::from_secs(3.0);
/// More buffered ticks than this are a backlog, and are played off at once.
const MAX_BUFFER: Time = Time::from_ms(500.0);

pub(super) struct TickPacer {
    pub(super) settings: TickSettings,
    pub(super) rules: Rulebook,
    /// `None` under lockstep, and until the copy is first used.
    pub(super) prediction: Option<PredictedWorld>,
    /// The clock's tick at the last advance.
    last_due: Option<Tick>,
    /// For each recent advance, how many more ticks it could have run.
    buffered: VecDeque<Tick>,
    is_stalled: bool,
    reads: Vec<CallId>,
}

impl TickPacer {
    pub(super) fn new(settings: TickSettings, rules: &Rulebook, is_stalled: bool) -> Self {
        Self {
            settings,
            rules: rules.clone(),
            prediction: None,
            last_due: None,
            buffered: VecDeque::new(),
            is_stalled,
            reads: Vec::new(),
        }
    }

    /// The tick that an operation submitted now is stamped with. All earlier ticks are sealed.
    pub(super) fn stamp(&self, now: Time) -> Tick {
        self.rules.tick_at(now) + self.settings.input_delay
    }

    pub(super) fn start_prediction(&mut self, known_turns: KnownTurns<'_>, cx: &mut Context<'_>) {
        if self.prediction.is_none() && self.settings.max_ticks > 0 {
            self.prediction.insert(PredictedWorld::new(cx.store())).correct(known_turns, cx);
        }
    }

    pub(super) fn invalidate_from(&mut self, tick: Tick) {
        if let Some(prediction) = &mut self.prediction {
            prediction.invalidate_from(tick);
        }
    }

    /// Shows one of this player's operations at once, if the prediction has reached its tick.
    pub(super) fn predict_own(&mut self, tick: Tick, turn: &Turn, cx: &mut Context<'_>) {
        if let Some(prediction) = self.prediction.as_mut().filter(|prediction| tick <= prediction.world.view().tick()) {
            cx.predict(&mut prediction.world, turn, None);
        }
    }

    pub(super) fn shown(&self, cx: &Context<'_>) -> Tick {
        self.prediction.as_ref().map_or(cx.store(), |prediction| &prediction.world).view().tick()
    }

    /// The tick to show next, given that the copy may show up to `furthest`.
    ///
    /// If ticks become available later than the clock has them due, some are buffered, so that jitter does not stall
    /// the copy.
    pub(super) fn pace(&mut self, furthest: Tick, cx: &Context<'_>) -> Tick {
        let due = self.rules.tick_at(cx.now());
        let shown = self.shown(cx);
        let elapsed = self.last_due.replace(due).map_or(1, |last_due| due - last_due);
        let room = furthest.min(due).saturating_sub(shown);
        let spare_ticks = room.saturating_sub(elapsed);
        self.buffered.push_back(spare_ticks);
        self.buffered.drain(..self.buffered.len().saturating_sub(self.rules.tick_at(BUFFER_KEPT) as usize));
        let is_needless = furthest >= due || spare_ticks > self.rules.tick_at(MAX_BUFFER);
        let spare = if is_needless { spare_ticks } else { self.buffered.iter().copied().min().unwrap_or_default() };
        let extra = spare.min(MAX_CATCH_UP_TICKS - 1);
        for spare_ticks in &mut self.buffered {
            *spare_ticks = spare_ticks.saturating_sub(extra);
        }
        shown + (elapsed.min(room) + extra).min(MAX_CATCH_UP_TICKS)
    }

    /// Records whether the copy has just advanced or is up to date. If so, the deferred reads are answered.
    pub(super) fn set_advancing(&mut self, is_advancing: bool, cx: &mut Context<'_>) {
        self.is_stalled = !is_advancing;
        if is_advancing {
            for read in self.reads.drain(..) {
                cx.answer(read, Ok(()));
            }
        }
    }

    pub(super) fn call(&mut self, id: CallId, call: Call<'_>) -> Answer {
        match call {
            Call::Read if self.is_stalled => {
                self.reads.push(id);
                Answer::Later
            }
            Call::Read => Answer::Now(Ok(())),
            Call::Write { .. } => Answer::Now(Err(CallError::HasRules)),
        }
    }

    pub(super) fn show(&self, view: &mut View) {
        if let Some(prediction) = &self.prediction {
            view.copy_all(prediction.world.view());
        }
    }
}
