//! Measures a recording: its speed, its scale, and the stretch of it that a trial should replay.

mod moves;

use std::ops::Range;

use plugsync_recordings::{Movement, Track, at_half_weight, quantile};
use plugsync_workspace_model::DVec3;

use moves::{SPIKE_FACTOR, TrackMove, stride};

/// The paper's warp threshold of 5, at its speed of 100, is the distance covered in this time.
pub(super) const WARP_S: f64 = 0.05;
/// The default `max_gap_s` of `Recording`.
pub(super) const DEFAULT_MAX_GAP_S: f64 = 1.0;
/// A gap of more than this many typical sample intervals means that the entity is absent.
const STEPS_IN_GAP: f64 = 3.0;
/// A teleport is at least this many times as fast as the fastest sustained movement.
const ABOVE_FASTEST: f64 = 1.5;
/// Speed is measured over this long, so that the jitter of a log's timestamps does not add to it.
const STRIDE_S: f64 = 0.25;
/// A track counts as mere jitter around a point if in twice [`STRIDE_S`] it gets less than this many times as far.
const MIN_PROGRESS_RATIO: f64 = 1.25;
/// An entity counts as standing or swaying while it is this many times slower than the speed at which it covers most of
/// its distance.
const STANDING_FACTOR: f64 = 10.0;
const TRIAL_S: Range<f64> = 20.0..300.0;
/// A trial of a crowd is shortened to about this many entity-seconds, so that `tune` stays quick.
const MAX_ENTITY_SECONDS: f64 = 3000.0;

pub(super) struct RecordingSurvey<'m> {
    movement: &'m Movement,
    /// The `max_gap_s` to set, if the samples are too far apart for the default.
    pub(super) max_gap_s: Option<f64>,
    /// The `teleport_speed` to set, if some moves are far faster than the rest.
    pub(super) teleport_speed: Option<f64>,
    /// The median speed while moving.
    pub(super) speed: f64,
    /// From when the first entity exists, to when a trial should end.
    pub(super) stretch_s: Range<f64>,
}

impl<'m> RecordingSurvey<'m> {
    /// Measures a recording. `None` if nothing moves.
    pub(super) fn of(movement: &'m Movement) -> Option<Self> {
        let step_s = quantile(TrackMove::thinned(movement, f64::INFINITY).map(|it| it.seconds()), 0.5)?;
        let max_gap_s = Some(rounded(STEPS_IN_GAP * step_s)).filter(|gap| *gap > DEFAULT_MAX_GAP_S);
        let mut survey = Self { movement, max_gap_s, teleport_speed: None, speed: 0.0, stretch_s: 0.0..0.0 };
        survey.teleport_speed = survey.find_teleport_speed();
        survey.stretch_s = survey.find_stretch_s();
        let stride_s = STRIDE_S.max(step_s);
        let moving = |until_s| {
            let thinning = stride(movement, until_s);
            let tracks =
                Vec::from_iter(movement.tracks.iter().map(|it| survey.distances(it, until_s, thinning, stride_s)));
            let all_jitter = tracks.iter().all(|(_, jitters)| *jitters);
            quantile(
                tracks.into_iter().filter(|(_, jitters)| all_jitter || !jitters).flat_map(|(distances, _)| distances),
                0.5,
            )
        };
        survey.speed = moving(survey.stretch_s.end).or_else(|| moving(f64::INFINITY))? / stride_s;
        Some(survey)
    }

    pub(super) fn warp_threshold(&self) -> f64 {
        rounded(self.speed * WARP_S)
    }

    /// The 95th percentile of the distance that entities move in `seconds`, during a trial.
    pub(super) fn reach(&self, seconds: f64) -> Option<f64> {
        let moves = TrackMove::thinned(self.movement, self.stretch_s.end);
        quantile(moves.filter_map(|it| self.distance(&it, seconds)), 0.95)
    }

    /// The speed above which a move is a teleport, if any move is. It is derived from the sustained movement without
    /// its spikes, so that teleports are found however many there are.
    fn find_teleport_speed(&self) -> Option<f64> {
        let moves = TrackMove::thinned(self.movement, f64::INFINITY);
        let sustained = moves.filter(|it| it.speed() > 0.0 && self.is_continuous(it) && !it.is_spike());
        let speeds = Vec::from_iter(sustained.map(|it| it.speed()));
        let speed = |share| quantile(speeds.iter().copied(), share);
        let threshold = rounded((SPIKE_FACTOR * speed(0.99)?).max(ABOVE_FASTEST * speed(1.0)?));
        let mut moves = self.movement.tracks.iter().flat_map(|track| TrackMove::of(track, f64::INFINITY, 1));
        moves.any(|it| it.speed() > threshold && self.is_continuous(&it)).then_some(threshold)
    }

    fn find_stretch_s(&self) -> Range<f64> {
        let steps = self.movement.tracks.iter().flat_map(|track| track.times_s().zip(track.times_s().skip(1)));
        let steps = steps.filter(|(from, to)| to - from <= self.max_gap_s.unwrap_or(DEFAULT_MAX_GAP_S));
        let (start_s, entity_seconds) =
            steps.fold((f64::INFINITY, 0.0), |(start, sum), (from, to)| (from.min(start), sum + to - from));
        let length_s = self.movement.duration_s() - start_s;
        let affordable_s = length_s * (MAX_ENTITY_SECONDS / entity_seconds).min(1.0);
        start_s.floor()..(start_s + affordable_s.clamp(TRIAL_S.start, TRIAL_S.end)).round()
    }

    /// Whether the replay interpolates along a move: the move is not a gap, a teleport or the end of a round.
    fn is_continuous(&self, it: &TrackMove<'_>) -> bool {
        it.seconds() <= self.max_gap_s.unwrap_or(DEFAULT_MAX_GAP_S)
            && self.teleport_speed.is_none_or(|speed| it.speed() <= speed)
            && !self.movement.restarts_between(it.from.time_s, it.to.time_s)
    }

    /// How far a track gets in `stride_s` from each move at which it is not standing, and whether the track only
    /// jitters.
    fn distances(&self, track: &Track, until_s: f64, thinning: usize, stride_s: f64) -> (Vec<f64>, bool) {
        let over = |seconds| TrackMove::of(track, until_s, thinning).filter_map(move |it| self.distance(&it, seconds));
        let mut distances = Vec::from_iter(over(stride_s));
        distances.sort_by(|a, b| b.total_cmp(a));
        let (total_distance, halfway) =
            (distances.iter().sum::<f64>(), at_half_weight(&distances, |distance| *distance).copied());
        distances.retain(|distance| *distance > halfway.unwrap_or(0.0) / STANDING_FACTOR);
        (distances, over(2.0 * stride_s).sum::<f64>() <= MIN_PROGRESS_RATIO * total_distance)
    }

    /// How far an entity gets in `seconds` from the start of a move. If its movement breaks off sooner, the distance is
    /// extrapolated at the same speed.
    fn distance(&self, first: &TrackMove<'_>, seconds: f64) -> Option<f64> {
        let (then_s, mut last) = (first.from.time_s + seconds, Some(*first).filter(|it| self.is_continuous(it))?);
        while last.to.time_s < then_s
            && let Some(next) = last.neighbour(1).filter(|it| self.is_continuous(it))
        {
            last = next;
        }
        let end_s = then_s.min(last.to.time_s);
        let end = DVec3::from(last.from.position) + last.displacement() * (end_s - last.from.time_s) / last.seconds();
        Some(end.distance(first.from.position.into()) * seconds / (end_s - first.from.time_s))
    }
}

/// Rounds to two significant digits.
pub(super) fn rounded(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}
