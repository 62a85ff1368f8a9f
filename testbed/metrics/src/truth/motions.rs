//! Reconstructs an entity's continuous motion from its discrete writes.
//!
//! An entity is assumed to keep the velocity between its last two writes. The integral of that velocity is its
//! *odometer*: a vector whose change between two frames is the true step, and which a teleport does not change.

use std::ops::Range;

use plugsync_workspace_model::{DVec3, Time};

/// An entity counts as stopped once it has gone unwritten for this many times the gap between its last two writes.
const GAPS_UNTIL_STOPPED: i64 = 2;
/// The gap that is assumed until an entity's second write.
const FIRST_GAP: Time = Time::from_ms(100.0);

/// When writes took effect.
#[derive(Clone, Copy)]
pub(super) struct WriteTime {
    pub(super) now: Time,
    /// The time by the master's clock.
    pub(super) stamp: Time,
    pub(super) time_base: TimeBase,
}

/// The time base of a writer's movement.
#[derive(Clone, Copy)]
pub(super) enum TimeBase {
    Clock,
    /// The time of the rules' tick. Ticks may be committed in bursts, so their commit times say nothing about speed.
    Ticks(Time),
}

impl WriteTime {
    #[inline]
    fn game_time(self) -> Time {
        match self.time_base {
            TimeBase::Clock => self.stamp,
            TimeBase::Ticks(time) => time,
        }
    }
}

/// An entity's last two positions, with their game times.
#[derive(Clone, Copy)]
pub(super) struct LastPositions {
    earlier: (Time, DVec3),
    latest: (Time, DVec3),
}

impl LastPositions {
    pub(super) fn new(position: DVec3, write_time: WriteTime) -> Self {
        let anchor = (write_time.game_time(), position);
        Self { earlier: anchor, latest: anchor }
    }

    /// Records a written position. Returns the velocity, unless this is the first write or a teleport.
    #[inline]
    pub(super) fn add(&mut self, position: DVec3, write_time: WriteTime, has_teleported: bool) -> Option<DVec3> {
        if write_time.game_time() > self.latest.0 {
            self.earlier = self.latest;
            self.latest.0 = write_time.game_time();
        }
        if has_teleported {
            self.earlier.1 += position - self.latest.1;
        }
        self.latest.1 = position;
        let gap = self.latest.0 - self.earlier.0;
        (gap > Time::ZERO && !has_teleported).then(|| (position - self.earlier.1) * gap.secs().recip())
    }

    /// When the entity counts as stopped, unless it is written again. Under ticks, each step asks [`Self::is_overdue`]
    /// instead.
    #[inline]
    pub(super) fn end(&self, write_time: WriteTime) -> Time {
        match write_time.time_base {
            TimeBase::Clock => write_time.now + self.stop_timeout(),
            TimeBase::Ticks(_) => Time::MAX,
        }
    }

    pub(super) fn is_overdue(&self, game_time: Time) -> bool {
        game_time - self.latest.0 >= self.stop_timeout()
    }

    #[inline]
    fn stop_timeout(&self) -> Time {
        let gap = Some(self.latest.0 - self.earlier.0).filter(|gap| *gap > Time::ZERO).unwrap_or(FIRST_GAP);
        Time::from_nanos(gap.nanos().saturating_mul(GAPS_UNTIL_STOPPED))
    }
}

/// One entity's origin, velocity and end time, as [`odometer`] takes them.
pub(super) type RowMotion = (DVec3, DVec3, f64);

/// The motion of each row. It is stored in columns, because every frame goes through all rows.
#[derive(Default)]
pub(crate) struct Motions {
    origins: Vec<DVec3>,
    velocities: Vec<DVec3>,
    ends_s: Vec<f64>,
}

#[inline(always)]
pub(crate) fn odometer(origin: DVec3, velocity: DVec3, end_s: f64, now_s: f64) -> DVec3 {
    origin + velocity * if now_s < end_s { now_s } else { end_s }
}

impl Motions {
    #[inline(always)]
    pub(crate) fn of(&self, rows: Range<usize>) -> (&[DVec3], &[DVec3], &[f64]) {
        (&self.origins[rows.clone()], &self.velocities[rows.clone()], &self.ends_s[rows])
    }

    #[inline]
    pub(crate) fn odometer(&self, row: usize, now: Time) -> DVec3 {
        odometer(self.origins[row], self.velocities[row], self.ends_s[row], now.secs())
    }

    /// Continues a row's motion from `now` until `end`, at `velocity` if that is given and otherwise at its last
    /// velocity.
    #[inline(always)]
    pub(super) fn set_velocity(&mut self, row: usize, now: Time, velocity: Option<DVec3>, end: Time) {
        let velocity = velocity.filter(|velocity| velocity.is_finite()).unwrap_or(self.velocities[row]);
        self.set(row, (self.odometer(row, now) - velocity * now.secs(), velocity, end.secs()));
    }

    pub(super) fn stop(&mut self, row: usize, now: Time) {
        self.set_velocity(row, now, Some(DVec3::ZERO), now);
    }

    pub(super) fn get(&self, row: usize) -> RowMotion {
        (self.origins[row], self.velocities[row], self.ends_s[row])
    }

    #[inline]
    pub(super) fn set(&mut self, row: usize, motion: RowMotion) {
        (self.origins[row], self.velocities[row], self.ends_s[row]) = motion;
    }

    pub(super) fn resize(&mut self, rows: usize) {
        self.origins.resize(rows, DVec3::ZERO);
        self.velocities.resize(rows, DVec3::ZERO);
        self.ends_s.resize(rows, 0.0);
    }
}
