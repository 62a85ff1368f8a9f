//! Decides which tick a copy shows, and holds its reads back while it cannot go on.

use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, Rulebook, Tick, Time, Turn, View};

use super::forecast::{Forecast, Script};
use super::{FASTEST, Ticked};
use crate::{Answer, Call, CallId, Context};

/// Ticks in hand are given up once they have not been needed for this long.
const RESERVE_KEPT: Time = Time::from_secs(3.0);
/// More ticks in hand than this are a backlog, and are worked off at once.
const LARGEST_RESERVE: Time = Time::from_ms(500.0);

pub(super) struct Stage {
    pub(super) ticked: Ticked,
    pub(super) rules: Rulebook,
    /// There is none under lockstep, nor until someone uses the copy.
    pub(super) forecast: Option<Forecast>,
    /// The clock's tick at the last advance.
    beat: Option<Tick>,
    /// How many more ticks each of the last advances could have run.
    reserves: VecDeque<Tick>,
    is_stalled: bool,
    reads: Vec<CallId>,
}

impl Stage {
    pub(super) fn new(ticked: Ticked, rules: &Rulebook, is_stalled: bool) -> Self {
        let (forecast, beat, reserves, reads) = Default::default();
        Self { ticked, rules: rules.clone(), forecast, beat, reserves, is_stalled, reads }
    }

    /// The tick that an operation is stamped with now. All before it are sealed.
    pub(super) fn stamp(&self, now: Time) -> Tick {
        self.rules.tick_at(now) + self.ticked.input_delay
    }

    pub(super) fn start_forecast(&mut self, script: Script<'_>, cx: &mut Context<'_>) {
        if self.forecast.is_none() && self.ticked.max_ticks > 0 {
            self.forecast.insert(Forecast::new(cx.store())).correct(script, cx);
        }
    }

    pub(super) fn doubt(&mut self, tick: Tick) {
        self.forecast.iter_mut().for_each(|forecast| forecast.doubt(tick));
    }

    /// Shows an own operation at once, if its tick is on show.
    pub(super) fn anticipate(&mut self, tick: Tick, turn: &Turn, cx: &mut Context<'_>) {
        if let Some(forecast) = self.forecast.as_mut().filter(|forecast| tick <= forecast.world.view().tick()) {
            cx.predict(&mut forecast.world, turn, None);
        }
    }

    pub(super) fn shown(&self, cx: &Context<'_>) -> Tick {
        self.forecast.as_ref().map_or(cx.store(), |forecast| &forecast.world).view().tick()
    }

    /// The tick to show next, if it may show up to `furthest`.
    ///
    /// Where ticks come later than the clock has them, it keeps some in hand, so that jitter does not stop it.
    pub(super) fn pace(&mut self, furthest: Tick, cx: &Context<'_>) -> Tick {
        let (due, shown) = (self.rules.tick_at(cx.now()), self.shown(cx));
        let elapsed = self.beat.replace(due).map_or(1, |beat| due - beat);
        let room = furthest.min(due).saturating_sub(shown);
        let reserve = room.saturating_sub(elapsed);
        self.reserves.push_back(reserve);
        self.reserves.drain(..self.reserves.len().saturating_sub(self.rules.tick_at(RESERVE_KEPT) as usize));
        let is_needless = furthest >= due || reserve > self.rules.tick_at(LARGEST_RESERVE);
        let spare = if is_needless { reserve } else { self.reserves.iter().copied().min().unwrap_or_default() };
        let extra = spare.min(FASTEST - 1);
        self.reserves.iter_mut().for_each(|reserve| *reserve = reserve.saturating_sub(extra));
        shown + (elapsed.min(room) + extra).min(FASTEST)
    }

    /// Learns whether the copy has just moved on, or is up to date.
    pub(super) fn set_going(&mut self, is_going: bool, cx: &mut Context<'_>) {
        self.is_stalled = !is_going;
        if is_going {
            self.reads.drain(..).for_each(|read| cx.answer(read, Ok(())));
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
        self.forecast.iter().for_each(|forecast| view.copy_all(forecast.world.view()));
    }
}
