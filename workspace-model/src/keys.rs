use std::collections::VecDeque;
use std::mem;

use glam::DVec3;

use crate::Time;

/// The input of a human player who controls an actor under `plugsync play`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Keys {
    /// The direction to move in: a unit vector in the x-y plane, or zero.
    pub direction: DVec3,
    /// Whether the action key is down, as for shooting.
    pub action: bool,
}

impl Keys {
    /// Keys that point along `direction`, which is projected onto the x-y plane and normalized.
    pub fn new(direction: DVec3, action: bool) -> Self {
        Self { direction: direction.with_z(0.0).normalize_or_zero(), action }
    }
}

/// Latches each key press until the actor polls it, because a tap can be shorter than a frame or a call.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Keyboard {
    held: Keys,
    /// The keys that were pressed since the last poll.
    tapped: Keys,
    last_poll: Option<(Time, Keys)>,
}

impl Keyboard {
    pub(crate) fn press(&mut self, keys: Keys) {
        if self.held.direction == DVec3::ZERO && keys.direction != DVec3::ZERO {
            self.tapped.direction = keys.direction;
        }
        self.tapped.action |= keys.action && !self.held.action;
        self.held = keys;
    }

    /// The keys that are held or were tapped. Repeated polls at the same time get the same answer.
    pub(crate) fn poll(&mut self, now: Time) -> Keys {
        if let Some((_, keys)) = self.last_poll.filter(|(at, _)| *at == now) {
            return keys;
        }
        let held = self.held;
        let tapped = mem::take(&mut self.tapped);
        let direction = if held.direction == DVec3::ZERO { tapped.direction } else { held.direction };
        self.last_poll.insert((now, Keys { direction, action: held.action || tapped.action })).1
    }
}

/// The most lines queued in each direction. Beyond it, the oldest are dropped.
const MAX_QUEUED_LINES: usize = 256;

/// A bounded queue of text lines between an actor and its human player.
#[derive(Debug, Default)]
pub(crate) struct LineQueue(VecDeque<String>);

impl LineQueue {
    pub(crate) fn push(&mut self, line: String) {
        self.0.push_back(line);
        self.0.drain(..self.0.len().saturating_sub(MAX_QUEUED_LINES));
    }

    pub(crate) fn pop(&mut self) -> Option<String> {
        self.0.pop_front()
    }
}
