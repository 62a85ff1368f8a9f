//! Turns the inputs of a game's frames into at most one operation in each tick.

use plugsync_workspace_model::{Outcome, Rulebook, Tick, Ticket, Time};

use crate::{Decoder, State, to_bytes};

/// A frame may take this many times as long as the last one, and still be expected before the end of the tick.
const FRAME_MARGIN: f64 = 1.25;

/// [Latches](State::latch) two encoded inputs.
pub fn latch_bytes<I: State>(older: &[u8], newer: &[u8]) -> Vec<u8> {
    let Some((mut latched, decoded)) = Decoder::from_bytes::<I>(older).zip(Decoder::from_bytes(newer)) else {
        return newer.into();
    };
    latched.latch(decoded);
    to_bytes(&latched)
}

/// One player's inputs, encoded.
pub struct InputLatch {
    latch: fn(&[u8], &[u8]) -> Vec<u8>,
    current: Vec<u8>,
    /// All inputs since the last sample, if there were any.
    latched: Option<Vec<u8>>,
    /// Since when the input has differed from what was submitted.
    changed_at: Option<Time>,
    submitted: Option<(Vec<u8>, Ticket<Outcome>)>,
    sampled_tick: Option<Tick>,
    last_frame: Option<Time>,
}

impl InputLatch {
    /// A latch that holds `idle` until an input is set.
    pub fn new(idle: Vec<u8>, latch: fn(&[u8], &[u8]) -> Vec<u8>) -> Self {
        Self {
            latch,
            current: idle,
            latched: None,
            changed_at: None,
            submitted: None,
            sampled_tick: None,
            last_frame: None,
        }
    }

    /// Takes the input of one frame.
    pub fn set(&mut self, input: Vec<u8>) {
        self.latched = Some(self.latched.as_ref().map_or_else(|| input.clone(), |older| (self.latch)(older, &input)));
        self.current = input;
    }

    /// Call this in each frame. In a tick's last frame, it calls `submit` with the input, if that has changed, and with
    /// how long the change has waited.
    pub fn sample(&mut self, now: Time, rules: &Rulebook, submit: impl FnOnce(&[u8], Time) -> Ticket<Outcome>) {
        self.submitted.take_if(|(_, ticket)| matches!(ticket.outcome(), Some(Err(_))));
        let input = self.latched.as_ref().unwrap_or(&self.current);
        if self.submitted.as_ref().is_none_or(|(submitted, _)| submitted != input) {
            self.changed_at.get_or_insert(now);
        } else {
            self.changed_at = None;
        }

        let (tick, last_frame) = (rules.tick_at(now), self.last_frame.replace(now).unwrap_or(now));
        let next_frame = now + Time::from_secs((now - last_frame).secs() * FRAME_MARGIN);
        let has_missed_a_tick = self.sampled_tick.is_none_or(|sampled| sampled + 1 < tick);
        if self.sampled_tick >= Some(tick) || !(rules.tick_at(next_frame) > tick || has_missed_a_tick) {
            return;
        }
        if let Some(changed_at) = self.changed_at.take() {
            self.submitted = Some((input.clone(), submit(input, now - changed_at)));
        }
        (self.sampled_tick, self.latched) = (Some(tick), None);
    }
}
