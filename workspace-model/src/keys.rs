use std::collections::VecDeque;
use std::mem;

use glam::DVec3;

use crate::Time;

/// What a person holds down, who steers an actor under `plugsync play`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Keys {
    /// The way to go, as a unit vector in the plane of x and y, or zero.
    pub direction: DVec3,
    /// Whether to do what the game is about, such as to shoot.
    pub action: bool,
}

impl Keys {
    /// Keys that lead along `direction`, of whatever length.
    pub fn new(direction: DVec3, action: bool) -> Self {
        Self { direction: direction.with_z(0.0).normalize_or_zero(), action }
    }
}

/// Keeps each press until the actor has looked, since a tap can be shorter than a frame or a call.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Keyboard {
    held: Keys,
    /// What has gone down since the last look.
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

    /// All looks at one time get the same answer.
    pub(crate) fn poll(&mut self, now: Time) -> Keys {
        if let Some((_, keys)) = self.last_poll.filter(|(at, _)| *at == now) {
            return keys;
        }
        let (held, tapped) = (self.held, mem::take(&mut self.tapped));
        let direction = if held.direction == DVec3::ZERO { tapped.direction } else { held.direction };
        self.last_poll.insert((now, Keys { direction, action: held.action || tapped.action })).1
    }
}

/// Lines that have not been taken yet, in each direction. Past this many, the oldest are dropped.
const MAX_QUEUED_LINES: usize = 256;

/// Lines of text between an actor and the person who steers it.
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
