//! A recording's moves from one sample to the next.

use plugsync_recordings::{Movement, Sample, Track};
use plugsync_workspace_model::DVec3;

/// This many moves, evenly spread, are enough to show the scale of any recording.
const MAX_MOVES: usize = 200_000;
/// A move is a spike if it is this many times as fast as the moves around it.
pub(super) const SPIKE_FACTOR: f64 = 5.0;
/// How many moves on each side a move is compared with.
const NEIGHBOURS: isize = 8;

/// A move from the sample at `index` to the next.
#[derive(Clone, Copy)]
pub(super) struct TrackMove<'m> {
    track: &'m Track,
    index: usize,
    pub(super) from: Sample,
    pub(super) to: Sample,
}

impl<'m> TrackMove<'m> {
    /// The moves of a track that start before `until_s`, one in every `stride`.
    pub(super) fn of(track: &'m Track, until_s: f64, stride: usize) -> impl Iterator<Item = Self> {
        (0..count(track, until_s)).step_by(stride).filter_map(|index| Self::at(track, index))
    }

    /// The moves of all tracks that start before `until_s`, thinned out to about [`MAX_MOVES`].
    pub(super) fn thinned(movement: &'m Movement, until_s: f64) -> impl Iterator<Item = Self> {
        let stride = stride(movement, until_s);
        movement.tracks.iter().flat_map(move |track| Self::of(track, until_s, stride))
    }

    fn at(track: &'m Track, index: usize) -> Option<Self> {
        let has_next = index + 1 < track.times_s().len();
        has_next.then(|| Self { track, index, from: track.sample(index), to: track.sample(index + 1) })
    }

    /// The move that is `offset` later in the track, or earlier if that is negative.
    pub(super) fn neighbour(&self, offset: isize) -> Option<Self> {
        Self::at(self.track, self.index.checked_add_signed(offset)?)
    }

    pub(super) fn seconds(&self) -> f64 {
        self.to.time_s - self.from.time_s
    }

    pub(super) fn displacement(&self) -> DVec3 {
        DVec3::from(self.to.position) - DVec3::from(self.from.position)
    }

    pub(super) fn speed(&self) -> f64 {
        self.displacement().length() / self.seconds()
    }

    /// Whether this move is far faster than three quarters of the moves around it. The remaining quarter may be parts
    /// of the same spike.
    pub(super) fn is_spike(&self) -> bool {
        let around =
            (-NEIGHBOURS..=NEIGHBOURS).filter(|offset| *offset != 0).filter_map(|offset| self.neighbour(offset));
        let as_fast = Vec::from_iter(around.map(|other| other.speed() * SPIKE_FACTOR >= self.speed()));
        as_fast.len() > 1 && 4 * as_fast.iter().filter(|it| **it).count() <= as_fast.len()
    }
}

/// The stride that thins the moves before `until_s` out to about [`MAX_MOVES`].
pub(super) fn stride(movement: &Movement, until_s: f64) -> usize {
    movement.tracks.iter().map(|track| count(track, until_s)).sum::<usize>().div_ceil(MAX_MOVES).max(1)
}

fn count(track: &Track, until_s: f64) -> usize {
    track.samples_until(until_s).min(track.times_s().len() - 1)
}
