//! The interpolation buffer: the states of one field that are still to be shown.

use std::collections::VecDeque;

use plugsync_workspace_model::{DVec3, Time, Value};

use crate::motion::ValueSpace;

/// Past this many keyframes, each new one replaces the newest.
const MAX_KEYFRAMES: usize = 1024;
/// A gap between a field's states that is longer than this, and than three intervals, is never taken for its usual
/// rate.
const MAX_WRITE_PERIOD: Time = Time::from_secs(2.0);

/// How a field is interpolated from one keyframe to the next.
pub(super) struct FieldInterpolation {
    /// `None` for a discrete field, which changes abruptly at its keyframe.
    pub(super) space: Option<ValueSpace>,
    /// How long the field is extrapolated past its last keyframe.
    pub(super) max_extrapolation: Time,
    /// Whether a keyframe's rate is stated. Otherwise it is estimated from the previous keyframe.
    pub(super) has_velocity: bool,
    pub(super) is_cubic: bool,
    /// Whether the delay is chosen so that this field's keyframes arrive in time.
    pub(super) sets_delay: bool,
    pub(super) interval: Time,
}

#[derive(Clone)]
pub(super) struct Keyframe {
    pub(super) at: Time,
    pub(super) value: Value,
    pub(super) rate: DVec3,
    /// Whether this keyframe is reached by a teleport, so that nothing between it and the previous one may be shown.
    pub(super) is_teleport: bool,
}

pub(super) struct FieldBuffer {
    /// In order of time, and never empty. After an underrun, synthetic keyframes lead back to the received states.
    keys: VecDeque<Keyframe>,
    /// The newest state that has arrived.
    newest: Keyframe,
    /// Whether a later message has shown `newest` to be the last state for now.
    is_final: bool,
    /// Whether the field is extrapolated past `newest`. A single step out of a rest may be the whole move.
    extrapolates: bool,
    /// The time between the writes of `newest` and of the state before it.
    gap: Time,
}

impl FieldBuffer {
    pub(super) fn new(mut key: Keyframe, settings: &FieldInterpolation) -> Self {
        key.rate = if settings.has_velocity { key.rate } else { DVec3::ZERO };
        Self {
            keys: [key.clone()].into(),
            newest: key,
            is_final: false,
            extrapolates: settings.has_velocity,
            gap: settings.interval,
        }
    }

    /// If the delay must cover the wait for a state written at `written`, returns when the previous state was written.
    ///
    /// A pause that was announced, and is unlike the field's usual rate, is a rest and no reason for a longer buffer.
    pub(super) fn awaited_since(&self, written: Time, settings: &FieldInterpolation) -> Option<Time> {
        let gap = written - self.newest.at;
        let slowest = MAX_WRITE_PERIOD.max(settings.interval + settings.interval + settings.interval);
        let is_rest = self.is_final && gap > (self.gap + self.gap).min(slowest);
        (settings.sets_delay && gap > Time::ZERO && !is_rest).then_some(self.newest.at)
    }

    /// Adds the field's state from a message that arrives while the time `shown` is being shown.
    pub(super) fn add(&mut self, mut key: Keyframe, settings: &FieldInterpolation, shown: Time) {
        while self.keys.get(1).is_some_and(|second| second.at <= shown) {
            self.keys.pop_front();
        }
        let Some(space) = settings.space else {
            if key.value != self.newest.value {
                self.push(key.clone());
            }
            self.is_final = key.at <= self.newest.at;
            self.newest = key;
            return;
        };
        if key.at <= self.newest.at {
            return self.mark_final(settings, shown);
        }
        let step = space.step(&self.newest.value, &key.value);
        let was_at_rest = self.is_final || self.newest.rate == DVec3::ZERO;
        let is_underrun = shown > self.newest.at;
        // A move out of a rest is not stretched over the rest. Its duration follows from its speed, or else is one
        // interval.
        let duration = match key.rate.length() {
            speed if settings.has_velocity && speed > 0.0 => Time::from_secs(step.length() / speed),
            _ => settings.interval,
        };
        let began = if was_at_rest && (is_underrun || settings.has_velocity) {
            self.newest.at.max(key.at - duration)
        } else {
            self.newest.at
        };
        if !settings.has_velocity {
            key.rate = if key.is_teleport { DVec3::ZERO } else { step / (key.at - began).secs().max(1e-4) };
        }
        if is_underrun {
            self.start_from(shown, settings);
        }
        if self.keys.back().is_some_and(|last| last.at < began && began < key.at && !key.is_teleport) {
            self.push(Keyframe { at: began, value: self.newest.value.clone(), rate: key.rate, is_teleport: false });
        }
        if shown >= key.at {
            self.keys.clear();
        }
        self.gap = key.at - self.newest.at;
        self.extrapolates = settings.has_velocity || !was_at_rest;
        self.newest = key.clone();
        self.is_final = false;
        self.push(key);
    }

    /// Marks the newest state as the last, and eases back to it if the field has been extrapolated past it.
    fn mark_final(&mut self, settings: &FieldInterpolation, shown: Time) {
        if !self.is_final && shown > self.newest.at && self.newest.rate != DVec3::ZERO {
            self.start_from(shown, settings);
            let back_at = shown + (shown - self.newest.at).min(settings.max_extrapolation);
            self.push(Keyframe { at: back_at, rate: DVec3::ZERO, is_teleport: false, ..self.newest.clone() });
        }
        self.is_final = true;
    }

    /// Makes the shown value the only keyframe, so that the field continues from it without a jump.
    fn start_from(&mut self, shown: Time, settings: &FieldInterpolation) {
        let is_moving = self.extrapolates && !self.is_final && shown - self.newest.at < settings.max_extrapolation;
        let rate = if is_moving { self.newest.rate } else { DVec3::ZERO };
        let key = Keyframe { at: shown, value: self.at(shown, settings), rate, is_teleport: false };
        self.keys.clear();
        self.keys.push_back(key);
    }

    fn push(&mut self, mut key: Keyframe) {
        if self.keys.len() == MAX_KEYFRAMES {
            key.is_teleport |= self.keys.pop_back().is_some_and(|replaced| replaced.is_teleport);
        }
        self.keys.push_back(key);
    }

    pub(super) fn at(&self, shown: Time, settings: &FieldInterpolation) -> Value {
        let next = self.keys.partition_point(|key| key.at <= shown);
        let from = &self.keys[next.saturating_sub(1)];
        let (Some(space), 1..) = (settings.space, next) else { return from.value.clone() };
        let elapsed = shown - from.at;
        let step = match self.keys.get(next) {
            Some(to) if to.is_teleport => DVec3::ZERO,
            Some(to) => {
                let span_s = (to.at - from.at).secs();
                let chord = space.step(&from.value, &to.value);
                let share = elapsed.secs() / span_s;
                if settings.is_cubic {
                    hermite(chord, [from.rate * span_s, to.rate * span_s], share)
                } else {
                    chord * share
                }
            }
            None if self.is_final || !self.extrapolates => DVec3::ZERO,
            None => from.rate * elapsed.min(settings.max_extrapolation).secs(),
        };
        ValueSpace::after(&from.value, step)
    }
}

fn hermite(chord: DVec3, tangents: [DVec3; 2], share: f64) -> DVec3 {
    // A longer tangent, as when an entity stops just after a keyframe, would overshoot the next keyframe.
    let [start, end] = tangents.map(|tangent| tangent.clamp_length_max(3.0 * chord.length()));
    let rest = 1.0 - share;
    chord * (share * share * (3.0 - 2.0 * share)) + (start * rest - end * share) * (share * rest)
}
