//! The continuous motion behind a writer's ticks.
//!
//! An entity is taken to go on at the velocity between its last two writes. The integral of that velocity is its
//! *odometer*: a vector whose change between two frames is the true step, and which a teleport leaves alone.

use std::ops::Range;

use plugsync_workspace_model::{DVec3, Time};

/// An entity has stopped once it has not been written for this many of its last gaps.
const GAPS_UNTIL_STOPPED: i64 = 2;
/// Stands in for that gap until the second write.
const FIRST_GAP: Time = Time::from_ms(100.0);

/// When writes took effect.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) now: Time,
    /// The same by the master's clock.
    pub(super) stamp: Time,
    pub(super) pace: Pace,
}

/// What the writer's movement goes by.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    Clock,
    /// The time of the rules' tick. Ticks may be committed in bursts, which says nothing of an entity's speed.
    Ticks(Time),
}

impl Moment {
    #[inline]
    fn game_time(self) -> Time {
        match self.pace {
            Pace::Clock => self.stamp,
            Pace::Ticks(time) => time,
        }
    }
}

/// An entity's last two positions, with their game times.
#[derive(Clone, Copy)]
pub(super) struct Anchors {
    earlier: (Time, DVec3),
    latest: (Time, DVec3),
}

impl Anchors {
    pub(super) fn new(position: DVec3, moment: Moment) -> Self {
        let anchor = (moment.game_time(), position);
        Self { earlier: anchor, latest: anchor }
    }

    /// Returns the velocity, if the write shows it.
    #[inline]
    pub(super) fn add(&mut self, position: DVec3, moment: Moment, has_teleported: bool) -> Option<DVec3> {
        if moment.game_time() > self.latest.0 {
            self.earlier = self.latest;
            self.latest.0 = moment.game_time();
        }
        if has_teleported {
            self.earlier.1 += position - self.latest.1;
        }
        self.latest.1 = position;
        let gap = self.latest.0 - self.earlier.0;
        (gap > Time::ZERO && !has_teleported).then(|| (position - self.earlier.1) * gap.secs().recip())
    }

    /// When it is taken to stop, unless it is written again. Under ticks, each step asks [`Self::is_overdue`] instead.
    #[inline]
    pub(super) fn end(&self, moment: Moment) -> Time {
        match moment.pace {
            Pace::Clock => moment.now + self.patience(),
            Pace::Ticks(_) => Time::MAX,
        }
    }

    pub(super) fn is_overdue(&self, game_time: Time) -> bool {
        game_time - self.latest.0 >= self.patience()
    }

    #[inline]
    fn patience(&self) -> Time {
        let gap = Some(self.latest.0 - self.earlier.0).filter(|gap| *gap > Time::ZERO).unwrap_or(FIRST_GAP);
        Time::from_nanos(gap.nanos().saturating_mul(GAPS_UNTIL_STOPPED))
    }
}

/// One entity's origin, velocity and end, as [`odometer`] takes them.
pub(super) type Motion = (DVec3, DVec3, f64);

/// The motion of each row, in columns, since every frame goes through all of them.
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

    /// Has a row go on from now until `end`, at a new velocity or else at its last.
    #[inline]
    pub(super) fn steer(&mut self, row: usize, now: Time, velocity: Option<DVec3>, end: Time) {
        let velocity = velocity.filter(|velocity| velocity.is_finite()).unwrap_or(self.velocities[row]);
        self.set(row, (self.odometer(row, now) - velocity * now.secs(), velocity, end.secs()));
    }

    pub(super) fn stop(&mut self, row: usize, now: Time) {
        self.steer(row, now, Some(DVec3::ZERO), now);
    }

    pub(super) fn get(&self, row: usize) -> Motion {
        (self.origins[row], self.velocities[row], self.ends_s[row])
    }

    #[inline]
    pub(super) fn set(&mut self, row: usize, motion: Motion) {
        (self.origins[row], self.velocities[row], self.ends_s[row]) = motion;
    }

    pub(super) fn resize(&mut self, rows: usize) {
        self.origins.resize(rows, DVec3::ZERO);
        self.velocities.resize(rows, DVec3::ZERO);
        self.ends_s.resize(rows, 0.0);
    }
}
