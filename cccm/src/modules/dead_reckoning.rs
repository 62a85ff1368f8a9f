use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, FieldKind, NonNegative, Positive, Problem, Time};
use serde::{Deserialize, Serialize};

use crate::motion::{ChannelState, Extrapolation, Predictor};
use crate::{Cccm, Threshold, Tracks, Tunable};

/// Shows the newest update moved along its velocity. The defaults are those of Fletcher, Graham and Wolfe.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub(super) struct DeadReckoning {
    /// 0 holds the state, 1 follows its velocity, and 2 its acceleration too.
    order: u8,
    /// Whether to extrapolate by the time since the state was written, rather than since it arrived.
    compensate: bool,
    /// The longest time that a state is extrapolated for.
    max_ms: Option<NonNegative>,
    /// If given, a state is sent only once the receivers show the entity this far off.
    threshold: Option<NonNegative>,
    /// With a threshold: how far off the receivers may show the entity's angles and rotations.
    angle_threshold_deg: NonNegative,
    /// With a threshold: how long an entity that is being written may go unsent.
    heartbeat_ms: Positive,
}

impl Default for DeadReckoning {
    fn default() -> Self {
        // These two are the usual values in DIS.
        let angle_threshold_deg = NonNegative::clamped(3.0);
        let heartbeat_ms = Positive::clamped(5000.0);
        Self { order: 1, compensate: false, max_ms: None, threshold: None, angle_threshold_deg, heartbeat_ms }
    }
}

#[typetag::serde]
impl Cccm for DeadReckoning {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        Problem::unless_within("order", self.order, 0..=2)?;
        let defaults = Self::default();
        let tuned =
            (self.angle_threshold_deg, self.heartbeat_ms) != (defaults.angle_threshold_deg, defaults.heartbeat_ms);
        if tuned && self.threshold.is_none() {
            let message = "without a `threshold`, `heartbeat_ms` and `angle_threshold_deg` do nothing";
            return Err(Problem::new(message, "add one, such as `threshold: 1`"));
        }
        require_motion(terms, "DeadReckoning")
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        let heartbeat = self.threshold.map(|_| ("heartbeat_ms", Tunable::Number(250.0..=10_000.0)));
        let always = [
            ("compensate", Tunable::SWITCH),
            ("order", Tunable::OneOf(&["0", "1", "2"])),
            ("threshold", Tunable::Distance(0.02..=20.0)),
            ("max_ms", Tunable::Number(50.0..=2000.0)),
        ];
        always.into_iter().chain(heartbeat).collect()
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        // With these parameters there is nothing to estimate, so whole columns can be extrapolated at once.
        let is_first_order = (self.order, self.compensate, self.max_ms) == (1, false, None)
            && terms.schema.position().is_some()
            && terms.schema.velocity().is_some()
            && terms.schema.orientation().is_none();
        let tracks = || {
            if is_first_order { Tracks::linear() } else { Tracks::new(Extrapolation::new(terms, self.clone())) }
        };
        let Some(distance) = self.threshold else { return Some(tracks()) };
        let angle = self.angle_threshold_deg.get().to_radians();
        let heartbeat = Time::from_ms(self.heartbeat_ms.get());
        Some(tracks().sent_past(Threshold { distance: distance.get(), angle, heartbeat }, tracks()))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        if self.order == 0 { Some(Time::ZERO) } else { self.max_ms.map(|ms| Time::from_ms(ms.get())) }
    }
}

/// Checks that the type has a position or an orientation to predict.
pub(super) fn require_motion(terms: &Terms, module: &str) -> Result<(), Problem> {
    terms.schema.orientation().map_or_else(|| terms.schema.require(&FieldKind::Position, module), Ok).map(drop)
}

impl Predictor for DeadReckoning {
    type Memory = ();

    fn start(&mut self, _: &ChannelState) {}

    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        match (self.order, self.compensate) {
            (0, _) => sent,
            (_, true) => now.max(sent),
            (_, false) => sent + (now - arrived),
        }
    }

    fn step(&self, (): &(), state: &ChannelState, now: Time) -> DVec3 {
        let ChannelState { sample, stated_acceleration, arrived, .. } = state;
        let age = now - if self.compensate { sample.written } else { *arrived };
        let seconds = age.secs().clamp(0.0, self.max_ms.map_or(f64::MAX, |ms| ms.get() / 1e3));
        let trust = state.trust(now);
        let (estimated, acceleration) = match self.order {
            0 => return DVec3::ZERO,
            1 => (sample.secant, DVec3::ZERO),
            _ => (sample.fitted[0], stated_acceleration.unwrap_or(sample.acceleration * trust)),
        };
        (sample.stated.unwrap_or(estimated * trust) + acceleration * (seconds / 2.0)) * seconds
    }
}

/// Motion in a straight line.
#[derive(Default)]
pub(super) struct LinearMotion {
    /// The position extrapolated back to time zero.
    origin: DVec3,
    velocity: DVec3,
}

impl LinearMotion {
    #[inline]
    pub(super) fn through(position: DVec3, velocity: DVec3, at: Time) -> Self {
        Self { origin: position - velocity * at.secs(), velocity }
    }

    #[inline]
    pub(super) fn at(&self, now: Time) -> DVec3 {
        self.origin + self.velocity * now.secs()
    }
}
