//! The states of one field that are still to be shown.

use std::collections::VecDeque;

use plugsync_workspace_model::{DVec3, Time, Value};

use crate::motion::Space;

/// Past this many keys, each new one replaces the newest.
const MOST_KEYS: usize = 1024;
/// A longer wait for a field's next state, and for more than three intervals, is never taken for its pace.
const SLOWEST_PACE: Time = Time::from_secs(2.0);

/// How a field goes from one key to the next.
pub(super) struct Style {
    /// `None` for a discrete field, which changes at its key.
    pub(super) space: Option<Space>,
    /// How long it goes on past its last key.
    pub(super) reach: Time,
    /// Whether a key's rate is stated. Otherwise it is estimated from the key before.
    pub(super) has_velocity: bool,
    pub(super) is_cubic: bool,
    /// Whether the delay is chosen so that its keys come in time.
    pub(super) sets_pace: bool,
    pub(super) interval: Time,
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) at: Time,
    pub(super) value: Value,
    pub(super) rate: DVec3,
    /// Whether it is reached by a teleport, so that nothing between it and the key before may be shown.
    pub(super) is_cut: bool,
}

pub(super) struct Reel {
    /// In order of time, and never empty. After the buffer has run dry, some are made up to lead back to the truth.
    keys: VecDeque<Key>,
    /// The newest state that has arrived.
    newest: Key,
    /// Whether a later message has shown that state to be the last for now.
    is_final: bool,
    /// Whether the field is taken to go on past that state. One step out of a rest may be all that there is.
    coasts: bool,
    /// How long after the one before that state was written.
    gap: Time,
}

impl Reel {
    pub(super) fn new(mut key: Key, style: &Style) -> Self {
        key.rate = if style.has_velocity { key.rate } else { DVec3::ZERO };
        Self {
            keys: [key.clone()].into(),
            newest: key,
            is_final: false,
            coasts: style.has_velocity,
            gap: style.interval,
        }
    }

    /// If a state that was written then had to be waited for, when the one before it was.
    ///
    /// A pause that was announced and is unlike the field's pace is a rest, and no reason for a longer buffer.
    pub(super) fn awaited_since(&self, written: Time, style: &Style) -> Option<Time> {
        let (gap, slowest) =
            (written - self.newest.at, SLOWEST_PACE.max(style.interval + style.interval + style.interval));
        let is_rest = self.is_final && gap > (self.gap + self.gap).min(slowest);
        (style.sets_pace && gap > Time::ZERO && !is_rest).then_some(self.newest.at)
    }

    /// Takes the field's state from a message that arrives while the moment `shown` is on show.
    pub(super) fn take(&mut self, mut key: Key, style: &Style, shown: Time) {
        while self.keys.get(1).is_some_and(|second| second.at <= shown) {
            self.keys.pop_front();
        }
        let Some(space) = style.space else {
            if key.value != self.newest.value {
                self.push(key.clone());
            }
            self.is_final = key.at <= self.newest.at;
            return self.newest = key;
        };
        if key.at <= self.newest.at {
            return self.end(style, shown);
        }
        let (step, was_at_rest) =
            (space.step(&self.newest.value, &key.value), self.is_final || self.newest.rate == DVec3::ZERO);
        let is_dry = shown > self.newest.at;
        // A move out of a rest is not stretched over it. It began as long before as its speed says, or else an interval.
        let took = match key.rate.length() {
            speed if style.has_velocity && speed > 0.0 => Time::from_secs(step.length() / speed),
            _ => style.interval,
        };
        let began = if was_at_rest && (is_dry || style.has_velocity) {
            self.newest.at.max(key.at - took)
        } else {
            self.newest.at
        };
        if !style.has_velocity {
            key.rate = if key.is_cut { DVec3::ZERO } else { step / (key.at - began).secs().max(1e-4) };
        }
        if is_dry {
            self.start_from(shown, style);
        }
        if self.keys.back().is_some_and(|last| last.at < began && began < key.at && !key.is_cut) {
            self.push(Key { at: began, value: self.newest.value.clone(), rate: key.rate, is_cut: false });
        }
        if shown >= key.at {
            self.keys.clear();
        }
        (self.gap, self.coasts) = (key.at - self.newest.at, style.has_velocity || !was_at_rest);
        (self.newest, self.is_final) = (key.clone(), false);
        self.push(key);
    }

    /// Learns that the newest state is the last, and comes back to it if the field has gone on past it.
    fn end(&mut self, style: &Style, shown: Time) {
        if !self.is_final && shown > self.newest.at && self.newest.rate != DVec3::ZERO {
            self.start_from(shown, style);
            let back_at = shown + (shown - self.newest.at).min(style.reach);
            self.push(Key { at: back_at, rate: DVec3::ZERO, is_cut: false, ..self.newest.clone() });
        }
        self.is_final = true;
    }

    /// Makes what is on show the only key, so that the way on from it has no jump.
    fn start_from(&mut self, shown: Time, style: &Style) {
        let is_moving = self.coasts && !self.is_final && shown - self.newest.at < style.reach;
        let rate = if is_moving { self.newest.rate } else { DVec3::ZERO };
        let key = Key { at: shown, value: self.at(shown, style), rate, is_cut: false };
        self.keys.clear();
        self.keys.push_back(key);
    }

    fn push(&mut self, mut key: Key) {
        if self.keys.len() == MOST_KEYS {
            key.is_cut |= self.keys.pop_back().is_some_and(|replaced| replaced.is_cut);
        }
        self.keys.push_back(key);
    }

    pub(super) fn at(&self, shown: Time, style: &Style) -> Value {
        let next = self.keys.partition_point(|key| key.at <= shown);
        let from = &self.keys[next.saturating_sub(1)];
        let (Some(space), 1..) = (style.space, next) else { return from.value.clone() };
        let elapsed = shown - from.at;
        let step = match self.keys.get(next) {
            Some(to) if to.is_cut => DVec3::ZERO,
            Some(to) => {
                let span_s = (to.at - from.at).secs();
                let (chord, share) = (space.step(&from.value, &to.value), elapsed.secs() / span_s);
                if style.is_cubic {
                    hermite(chord, [from.rate * span_s, to.rate * span_s], share)
                } else {
                    chord * share
                }
            }
            None if self.is_final || !self.coasts => DVec3::ZERO,
            None => from.rate * elapsed.min(style.reach).secs(),
        };
        Space::after(&from.value, step)
    }
}

fn hermite(chord: DVec3, tangents: [DVec3; 2], share: f64) -> DVec3 {
    // A longer tangent, as when an entity stops just after a key, would carry it past the next.
    let [start, end] = tangents.map(|tangent| tangent.clamp_length_max(3.0 * chord.length()));
    let rest = 1.0 - share;
    chord * (share * share * (3.0 - 2.0 * share)) + (start * rest - end * share) * (share * rest)
}
