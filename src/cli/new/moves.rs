//! A recording's moves from one sample to the next.

use plugsync_recordings::{Movement, Sample, Track};
use plugsync_workspace_model::DVec3;

/// Evenly spread, so many moves show the scale of any recording.
const MOST_MOVES: usize = 200_000;
/// A move is a leap if it is this many times as fast as those around it.
pub(super) const LEAP_FACTOR: f64 = 5.0;
/// It is set against so many moves on each side.
const AROUND: isize = 8;

/// A move from the sample at `place` to the next.
#[derive(Clone, Copy)]
pub(super) struct Move<'m> {
    track: &'m Track,
    place: usize,
    pub(super) from: Sample,
    pub(super) to: Sample,
}

impl<'m> Move<'m> {
    /// Those of a track that start before a time, one in every `stride`.
    pub(super) fn of(track: &'m Track, until_s: f64, stride: usize) -> impl Iterator<Item = Self> {
        (0..count(track, until_s)).step_by(stride).filter_map(|place| Self::at(track, place))
    }

    /// Those of all tracks that start before a time, thinned out to about [`MOST_MOVES`].
    pub(super) fn thinned(movement: &'m Movement, until_s: f64) -> impl Iterator<Item = Self> {
        let stride = stride(movement, until_s);
        movement.tracks.iter().flat_map(move |track| Self::of(track, until_s, stride))
    }

    fn at(track: &'m Track, place: usize) -> Option<Self> {
        let has_next = place + 1 < track.times_s().len();
        has_next.then(|| Self { track, place, from: track.sample(place), to: track.sample(place + 1) })
    }

    /// The move so many places later, or earlier.
    pub(super) fn beside(&self, places: isize) -> Option<Self> {
        Self::at(self.track, self.place.checked_add_signed(places)?)
    }

    pub(super) fn seconds(&self) -> f64 {
        self.to.time_s - self.from.time_s
    }

    pub(super) fn way(&self) -> DVec3 {
        DVec3::from(self.to.position) - DVec3::from(self.from.position)
    }

    pub(super) fn speed(&self) -> f64 {
        self.way().length() / self.seconds()
    }

    /// Whether it is far faster than three quarters of the moves round it. The others may be parts of the same leap.
    pub(super) fn is_leap(&self) -> bool {
        let around = (-AROUND..=AROUND).filter(|places| *places != 0).filter_map(|places| self.beside(places));
        let as_fast = Vec::from_iter(around.map(|other| other.speed() * LEAP_FACTOR >= self.speed()));
        as_fast.len() > 1 && 4 * as_fast.iter().filter(|it| **it).count() <= as_fast.len()
    }
}

/// The stride that thins the moves before a time out to about [`MOST_MOVES`].
pub(super) fn stride(movement: &Movement, until_s: f64) -> usize {
    movement.tracks.iter().map(|track| count(track, until_s)).sum::<usize>().div_ceil(MOST_MOVES).max(1)
}

fn count(track: &Track, until_s: f64) -> usize {
    track.samples_until(until_s).min(track.times_s().len() - 1)
}
