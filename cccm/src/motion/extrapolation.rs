//! A follower that moves each channel on from its newest state, by whatever rule a [`Predictor`] has.

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, EntityMut, FieldId, FieldKind, Time, Value};

use super::{Channel, Sample};
use crate::{Follower, Update};

/// A guess that has proved groundless is taken back over one gap between samples, but within these seconds.
const FADE_S: (f64, f64) = (0.1, 1.0);
/// A channel has stopped once it has been reported unwritten, and is this many gaps overdue. A slow writer never is.
const PATIENCE: f64 = 1.5;

/// The newest state of one channel.
pub(crate) struct Reading {
    pub(crate) channel: Channel,
    pub(crate) sample: Sample,
    /// The type's own acceleration, if it has one.
    pub(crate) stated_acceleration: Option<DVec3>,
    pub(crate) arrived: Time,
    value: Value,
    /// When a message first showed that the channel has not been written since.
    quiet_since: Option<Time>,
}

impl Reading {
    /// How far what was only estimated still holds: 1, and falling to 0 once the channel has stopped.
    pub(crate) fn trust(&self, now: Time) -> f64 {
        let Some(quiet_since) = self.quiet_since else { return 1.0 };
        let gap_s = self.sample.gap_s.clamp(FADE_S.0, FADE_S.1);
        let overdue = quiet_since.max(self.arrived + Time::from_secs(PATIENCE * gap_s));
        (1.0 - (now - overdue).secs() / gap_s).clamp(0.0, 1.0)
    }
}

pub(crate) trait Predictor: 'static {
    /// What it remembers about one channel of one entity.
    type Memory: 'static;

    fn start(&mut self, reading: &Reading) -> Self::Memory;

    /// Learns that the channel has gone `step` further.
    fn learn(&mut self, _memory: &mut Self::Memory, _step: DVec3, _reading: &Reading) {}

    /// Learns that the entity has teleported.
    fn restart(&mut self, memory: &mut Self::Memory, reading: &Reading) {
        *memory = self.start(reading);
    }

    /// How far on from the newest state the channel is shown.
    fn step(&self, memory: &Self::Memory, reading: &Reading, now: Time) -> DVec3;

    /// See [`Follower::moment`]. By default it aims at the present.
    fn moment(&self, now: Time, sent: Time, _arrived: Time) -> Time {
        now.max(sent)
    }
}

pub(crate) struct Extrapolation<P> {
    predictor: P,
    channels: Vec<Channel>,
    has_velocity: bool,
    acceleration: Option<FieldId>,
    interval: Time,
}

impl<P: Predictor> Extrapolation<P> {
    pub(crate) fn new(terms: &Terms, predictor: P) -> Self {
        let (schema, interval) = (&terms.schema, terms.interval);
        let (has_velocity, acceleration) = (schema.velocity().is_some(), schema.first(&FieldKind::Acceleration));
        Self { predictor, channels: Channel::all(schema), has_velocity, acceleration, interval }
    }

    fn read(&self, channel: Channel, update: &Update<'_>) -> Reading {
        let stated = (channel.is_position() && self.has_velocity).then(|| update.velocity());
        let stated_acceleration = match self.acceleration.map(|field| update.state.get(field)) {
            Some(Value::Vector(acceleration)) if channel.is_position() => Some(acceleration),
            _ => None,
        };
        let (sample, value) =
            (Sample::first(update.written_of(channel.field), stated), update.state.get(channel.field));
        Reading { channel, sample, stated_acceleration, arrived: update.arrived, value, quiet_since: None }
    }
}

impl<P: Predictor> Follower for Extrapolation<P> {
    type Track = Vec<(Reading, P::Memory)>;

    fn start(&mut self, update: &Update<'_>) -> Self::Track {
        let readings = Vec::from_iter(self.channels.iter().map(|channel| self.read(*channel, update)));
        let memories = Vec::from_iter(readings.iter().map(|reading| self.predictor.start(reading)));
        readings.into_iter().zip(memories).collect()
    }

    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        for (reading, memory) in track {
            let (channel, mut newer) = (reading.channel, self.read(reading.channel, update));
            if newer.sample.written <= reading.sample.written && !(channel.is_position() && update.moved) {
                reading.quiet_since.get_or_insert(update.arrived);
                continue;
            }
            // A position that is written after a rest is on its way. An angle that is has more likely just been set.
            let longest_start = if channel.is_position() { self.interval } else { Time::MAX };
            let (step, mut earlier) = (channel.space.step(&reading.value, &newer.value), reading.sample);
            if reading.trust(update.arrived) == 0.0 {
                earlier = Sample { stated: earlier.stated.map(|_| DVec3::ZERO), secant: DVec3::ZERO, ..earlier };
            }
            newer.sample = earlier.next(step, newer.sample.written, newer.sample.stated, longest_start);
            *reading = newer;
            self.predictor.learn(memory, step, reading);
        }
    }

    fn teleport(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        for (reading, memory) in track {
            *reading = self.read(reading.channel, update);
            self.predictor.restart(memory, reading);
        }
    }

    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        self.predictor.moment(now, sent, arrived)
    }

    fn show(&self, track: &Self::Track, now: Time, entity: &mut EntityMut<'_>) {
        for (reading, memory) in track {
            reading.channel.shift(entity, self.predictor.step(memory, reading, now));
        }
    }
}
