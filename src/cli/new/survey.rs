//! Measures a recording: its pace, its scale, and the stretch of it that a trial should replay.

use std::ops::Range;

use plugsync_recordings::{Movement, Track, at_half_weight, quantile};
use plugsync_workspace_model::DVec3;

use super::figures::rounded;
use super::moves::{LEAP_FACTOR, Move, stride};

/// The `max_gap_s` of `Recording`.
const USUAL_GAP_S: f64 = 1.0;
/// A gap of more than this many usual steps is an absence.
const STEPS_IN_GAP: f64 = 3.0;
/// A teleport is at least this many times as fast as the fastest sustained movement.
const ABOVE_FASTEST: f64 = 1.5;
/// Speed is taken over this long, so that the jitter of a log's timestamps does not add to it.
const STRIDE_S: f64 = 0.25;
/// A track only jitters about a point if twice that time takes it less than this many times as far.
const LEAST_HEADWAY: f64 = 1.25;
/// An entity stands, or sways, while it is this many times slower than when it covers most of its way.
const STANDING_FACTOR: f64 = 10.0;
const TRIAL_S: Range<f64> = 20.0..300.0;
/// A trial of a crowd is shortened to about this many seconds of one entity, so that `tune` stays quick.
const MOST_ENTITY_SECONDS: f64 = 3000.0;

pub(super) struct Survey<'m> {
    movement: &'m Movement,
    /// If the samples are too far apart for the default.
    pub(super) max_gap_s: Option<f64>,
    /// If some moves are far faster than the rest.
    pub(super) teleport_speed: Option<f64>,
    /// The median, while moving.
    pub(super) speed: f64,
    /// From when the first entity exists, to when a trial should end.
    pub(super) stretch_s: Range<f64>,
}

impl<'m> Survey<'m> {
    /// None if nothing moves.
    pub(super) fn of(movement: &'m Movement) -> Option<Self> {
        let step_s = quantile(Move::thinned(movement, f64::INFINITY).map(|it| it.seconds()), 0.5)?;
        let max_gap_s = Some(rounded(STEPS_IN_GAP * step_s)).filter(|gap| *gap > USUAL_GAP_S);
        let mut survey = Self { movement, max_gap_s, teleport_speed: None, speed: 0.0, stretch_s: 0.0..0.0 };
        survey.teleport_speed = survey.find_teleport_speed();
        survey.stretch_s = survey.find_stretch_s();
        let stride_s = STRIDE_S.max(step_s);
        let moving = |until_s| {
            let thinning = stride(movement, until_s);
            let tracks = Vec::from_iter(movement.tracks.iter().map(|it| survey.ways(it, until_s, thinning, stride_s)));
            let all_jitter = tracks.iter().all(|(_, jitters)| *jitters);
            quantile(tracks.into_iter().filter(|(_, jitters)| all_jitter || !jitters).flat_map(|(ways, _)| ways), 0.5)
        };
        survey.speed = moving(survey.stretch_s.end).or_else(|| moving(f64::INFINITY))? / stride_s;
        Some(survey)
    }

    /// The distance that 95% of entities stay within over some seconds, during a trial.
    pub(super) fn reach(&self, seconds: f64) -> Option<f64> {
        let moves = Move::thinned(self.movement, self.stretch_s.end);
        quantile(moves.filter_map(|it| self.distance(&it, seconds)), 0.95)
    }

    /// Leaps are set against the sustained movement, so that they are found however many they are.
    fn find_teleport_speed(&self) -> Option<f64> {
        let moves = Move::thinned(self.movement, f64::INFINITY);
        let sustained = moves.filter(|it| it.speed() > 0.0 && self.is_unbroken(it) && !it.is_leap());
        let speeds = Vec::from_iter(sustained.map(|it| it.speed()));
        let speed = |share| quantile(speeds.iter().copied(), share);
        let least = rounded((LEAP_FACTOR * speed(0.99)?).max(ABOVE_FASTEST * speed(1.0)?));
        let mut moves = self.movement.tracks.iter().flat_map(|track| Move::of(track, f64::INFINITY, 1));
        moves.any(|it| it.speed() > least && self.is_unbroken(&it)).then_some(least)
    }

    fn find_stretch_s(&self) -> Range<f64> {
        let steps = self.movement.tracks.iter().flat_map(|track| track.times_s().zip(track.times_s().skip(1)));
        let steps = steps.filter(|(from, to)| to - from <= self.max_gap_s.unwrap_or(USUAL_GAP_S));
        let (start_s, entity_seconds) =
            steps.fold((f64::INFINITY, 0.0), |(start, sum), (from, to)| (from.min(start), sum + to - from));
        let length_s = self.movement.duration_s() - start_s;
        let affordable_s = length_s * (MOST_ENTITY_SECONDS / entity_seconds).min(1.0);
        start_s.floor()..(start_s + affordable_s.clamp(TRIAL_S.start, TRIAL_S.end)).round()
    }

    /// Whether the replay glides along a move: it is no gap, no teleport, and not the end of a round.
    fn is_unbroken(&self, it: &Move<'_>) -> bool {
        it.seconds() <= self.max_gap_s.unwrap_or(USUAL_GAP_S)
            && self.teleport_speed.is_none_or(|speed| it.speed() <= speed)
            && !self.movement.restarts_between(it.from.time_s, it.to.time_s)
    }

    /// How far a track gets in `stride_s` from each move at which it is under way, and whether it only jitters.
    fn ways(&self, track: &Track, until_s: f64, thinning: usize, stride_s: f64) -> (Vec<f64>, bool) {
        let over = |seconds| Move::of(track, until_s, thinning).filter_map(move |it| self.distance(&it, seconds));
        let mut ways = Vec::from_iter(over(stride_s));
        ways.sort_by(|a, b| b.total_cmp(a));
        let (whole_way, halfway) = (ways.iter().sum::<f64>(), at_half_weight(&ways, |way| *way).copied());
        ways.retain(|way| *way > halfway.unwrap_or(0.0) / STANDING_FACTOR);
        (ways, over(2.0 * stride_s).sum::<f64>() <= LEAST_HEADWAY * whole_way)
    }

    /// How far an entity gets in some seconds from the start of a move. If its movement breaks off sooner, how far it
    /// would have got at that pace.
    fn distance(&self, first: &Move<'_>, seconds: f64) -> Option<f64> {
        let (then_s, mut last) = (first.from.time_s + seconds, Some(*first).filter(|it| self.is_unbroken(it))?);
        while last.to.time_s < then_s
            && let Some(next) = last.beside(1).filter(|it| self.is_unbroken(it))
        {
            last = next;
        }
        let end_s = then_s.min(last.to.time_s);
        let end = DVec3::from(last.from.position) + last.way() * (end_s - last.from.time_s) / last.seconds();
        Some(end.distance(first.from.position.into()) * seconds / (end_s - first.from.time_s))
    }
}
