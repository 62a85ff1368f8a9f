//! A follower that extrapolates each channel from its newest state, by whatever rule a [`Predictor`] has.

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, EntityMut, FieldId, FieldKind, Time, Value};

use super::{MotionChannel, MotionSample};
use crate::{Follower, Update};

/// An estimate that has proved wrong fades out over one gap between samples, but within these bounds in seconds.
const FADE_S: (f64, f64) = (0.1, 1.0);
/// A channel has stopped once a message has shown it unwritten, and it is this many gaps overdue. A slow writer is
/// never that overdue.
const OVERDUE_GAPS: f64 = 1.5;

/// The newest state of one channel.
pub(crate) struct ChannelState {
    pub(crate) channel: MotionChannel,
    pub(crate) sample: MotionSample,
    /// The type's own acceleration, if it has one.
    pub(crate) stated_acceleration: Option<DVec3>,
    pub(crate) arrived: Time,
    value: Value,
    /// When a message first showed that the channel has not been written since this state.
    unwritten_since: Option<Time>,
}

impl ChannelState {
    /// How far estimated rates are still trusted: 1, falling to 0 once the channel has stopped.
    pub(crate) fn trust(&self, now: Time) -> f64 {
        let Some(unwritten_since) = self.unwritten_since else { return 1.0 };
        let gap_s = self.sample.gap_s.clamp(FADE_S.0, FADE_S.1);
        let overdue = unwritten_since.max(self.arrived + Time::from_secs(OVERDUE_GAPS * gap_s));
        (1.0 - (now - overdue).secs() / gap_s).clamp(0.0, 1.0)
    }
}

pub(crate) trait Predictor: 'static {
    /// What the predictor remembers about one channel of one entity.
    type Memory: 'static;

    fn start(&mut self, state: &ChannelState) -> Self::Memory;

    /// Called when the channel has moved by `step`.
    fn on_move(&mut self, _memory: &mut Self::Memory, _step: DVec3, _reading: &ChannelState) {}

    /// Called when the entity has teleported.
    fn restart(&mut self, memory: &mut Self::Memory, state: &ChannelState) {
        *memory = self.start(state);
    }

    /// The shown offset of the channel from its newest state.
    fn step(&self, memory: &Self::Memory, state: &ChannelState, now: Time) -> DVec3;

    /// See [`Follower::moment`]. By default a predictor aims at the present.
    fn moment(&self, now: Time, sent: Time, _arrived: Time) -> Time {
        now.max(sent)
    }
}

pub(crate) struct Extrapolation<P> {
    predictor: P,
    channels: Vec<MotionChannel>,
    has_velocity: bool,
    acceleration: Option<FieldId>,
    interval: Time,
}

impl<P: Predictor> Extrapolation<P> {
    pub(crate) fn new(terms: &Terms, predictor: P) -> Self {
        let schema = &terms.schema;
        let interval = terms.interval;
        let has_velocity = schema.velocity().is_some();
        let acceleration = schema.first(&FieldKind::Acceleration);
        Self { predictor, channels: MotionChannel::all(schema), has_velocity, acceleration, interval }
    }

    fn read(&self, channel: MotionChannel, update: &Update<'_>) -> ChannelState {
        let stated = (channel.is_position() && self.has_velocity).then(|| update.velocity());
        let stated_acceleration = match self.acceleration.map(|field| update.state.get(field)) {
            Some(Value::Vector(acceleration)) if channel.is_position() => Some(acceleration),
            _ => None,
        };
        let sample = MotionSample::first(update.written_of(channel.field), stated);
        let value = update.state.get(channel.field);
        ChannelState { channel, sample, stated_acceleration, arrived: update.arrived, value, unwritten_since: None }
    }
}

impl<P: Predictor> Follower for Extrapolation<P> {
    type Track = Vec<(ChannelState, P::Memory)>;

    fn start(&mut self, update: &Update<'_>) -> Self::Track {
        let states = Vec::from_iter(self.channels.iter().map(|channel| self.read(*channel, update)));
        let memories = Vec::from_iter(states.iter().map(|state| self.predictor.start(state)));
        states.into_iter().zip(memories).collect()
    }

    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        for (state, memory) in track {
            let channel = state.channel;
            let mut newer = self.read(state.channel, update);
            if newer.sample.written <= state.sample.written && !(channel.is_position() && update.moved) {
                state.unwritten_since.get_or_insert(update.arrived);
                continue;
            }
            // A position that is written after a rest has probably started to move. An angle has more likely just been
            // set.
            let max_start = if channel.is_position() { self.interval } else { Time::MAX };
            let step = channel.space.step(&state.value, &newer.value);
            let mut earlier = state.sample;
            if state.trust(update.arrived) == 0.0 {
                earlier = MotionSample { stated: earlier.stated.map(|_| DVec3::ZERO), secant: DVec3::ZERO, ..earlier };
            }
            newer.sample = earlier.next(step, newer.sample.written, newer.sample.stated, max_start);
            *state = newer;
            self.predictor.on_move(memory, step, state);
        }
    }

    fn teleport(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        for (state, memory) in track {
            *state = self.read(state.channel, update);
            self.predictor.restart(memory, state);
        }
    }

    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        self.predictor.moment(now, sent, arrived)
    }

    fn show(&self, track: &Self::Track, now: Time, entity: &mut EntityMut<'_>) {
        for (state, memory) in track {
            state.channel.shift(entity, self.predictor.step(memory, state, now));
        }
    }
}
