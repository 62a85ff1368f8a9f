//! A recording's moves from one sample to the next, and which of them are real movement.

use plugsync_recordings::{Movement, Sample, Track};
use plugsync_workspace_model::DVec3;

/// Evenly spread, so many moves show the scale of any recording.
const MOST_MOVES: usize = 200_000;
/// A move is a leap if it is this many times as fast as those around it.
pub(super) const LEAP_FACTOR: f64 = 5.0;
/// A move is noise if its track covers half of its way this many times as fast.
const NOISE_FACTOR: f64 = 20.0;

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

    /// Whether it is far faster than all but one of the two moves on each side. That one may be a leap back.
    pub(super) fn is_leap(&self) -> bool {
        let around = Vec::from_iter([-2, -1, 1, 2].into_iter().filter_map(|places| self.beside(places)));
        around.len() > 1 && around.iter().filter(|other| other.speed() * LEAP_FACTOR >= self.speed()).count() <= 1
    }
}

/// The stride that thins the moves before a time out to about [`MOST_MOVES`].
pub(super) fn stride(movement: &Movement, until_s: f64) -> usize {
    movement.tracks.iter().map(|track| count(track, until_s)).sum::<usize>().div_ceil(MOST_MOVES).max(1)
}

fn count(track: &Track, until_s: f64) -> usize {
    track.samples_until(until_s).min(track.times_s().len() - 1)
}

/// Leaves out a track's moves that are only the noise of tracking, or the sway of someone who stands.
pub(super) fn without_noise(mut moves: Vec<Move<'_>>) -> Vec<Move<'_>> {
    let way = |moves: &mut dyn Iterator<Item = &Move<'_>>| moves.map(|it| it.way().length()).sum::<f64>();
    let whole_way = way(&mut moves.iter());
    // Noise about a fixed point turns back in two moves of three, and real movement seldom does.
    let turns_back = |it: &&Move<'_>| it.beside(-1).is_some_and(|before| before.way().dot(it.way()) < 0.0);
    if 2.0 * way(&mut moves.iter().filter(turns_back)) > whole_way {
        return Vec::new();
    }
    moves.sort_by(|a, b| b.speed().total_cmp(&a.speed()));
    let mut covered = 0.0;
    let halfway = moves.iter().find(|it| {
        covered += it.way().length();
        2.0 * covered >= whole_way
    });
    let least_speed = halfway.map_or(0.0, Move::speed) / NOISE_FACTOR;
    moves.retain(|it| it.speed() > least_speed);
    moves
}
