//! Measures a recording: its pace, its scale, and the stretch of it that a trial should replay.

use std::ops::Range;

use plugsync_recordings::{Movement, Sample, Track, quantile};
use plugsync_workspace_model::DVec3;

use super::figures::rounded;

/// Evenly spread, so many moves show the scale of any recording.
const MOST_MOVES: usize = 200_000;
/// The `max_gap_s` of `Recording`.
const USUAL_GAP_S: f64 = 1.0;
/// A gap of more than this many usual steps is an absence.
const STEPS_IN_GAP: f64 = 3.0;
/// A move that is this many times as fast as 99% of all is a teleport.
const TELEPORT_FACTOR: f64 = 5.0;
/// Speed is taken over this long. From one sample to the next, a log that repeats positions would double it.
const STRIDE_S: f64 = 0.25;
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
        let all = || moves(movement, f64::INFINITY).map(|(_, from, to)| (from, to));
        let step_s = quantile(all().map(|(from, to)| to.time_s - from.time_s), 0.5)?;
        let max_gap_s = Some(rounded(STEPS_IN_GAP * step_s)).filter(|gap| *gap > USUAL_GAP_S);
        let is_step = |from_s: f64, to_s: f64| to_s - from_s <= max_gap_s.unwrap_or(USUAL_GAP_S);
        let speeds = || all().filter(|(from, to)| is_step(from.time_s, to.time_s)).map(speed).filter(|it| *it > 0.0);
        let teleport_speed = rounded(TELEPORT_FACTOR * quantile(speeds(), 0.99)?);

        let steps = movement.tracks.iter().flat_map(|track| track.times_s().zip(track.times_s().skip(1)));
        let steps = steps.filter(|&(from, to)| is_step(from, to));
        let (start_s, entity_seconds) =
            steps.fold((f64::INFINITY, 0.0), |(start, sum), (from, to)| (from.min(start), sum + to - from));
        let length_s = movement.duration_s() - start_s;
        let affordable_s = length_s * (MOST_ENTITY_SECONDS / entity_seconds).min(1.0);
        let stretch_s = start_s.floor()..(start_s + affordable_s.clamp(TRIAL_S.start, TRIAL_S.end)).round();
        let moving = |until_s| quantile(distances(movement, STRIDE_S, until_s).filter(|distance| *distance > 0.0), 0.5);
        Some(Self {
            movement,
            max_gap_s,
            teleport_speed: speeds().any(|speed| speed > teleport_speed).then_some(teleport_speed),
            speed: moving(stretch_s.end).or_else(|| moving(f64::INFINITY))? / STRIDE_S,
            stretch_s,
        })
    }

    /// The distance that 95% of entities stay within over some seconds, during a trial.
    pub(super) fn reach(&self, seconds: f64) -> Option<f64> {
        quantile(distances(self.movement, seconds, self.stretch_s.end), 0.95)
    }
}

/// How far entities get in some seconds, from samples up to a time.
fn distances(movement: &Movement, seconds: f64, until_s: f64) -> impl Iterator<Item = f64> {
    moves(movement, until_s).map(move |(track, from, _)| {
        let then_s = from.time_s + seconds;
        let after = track.samples_until(then_s).min(track.times_s().len() - 1);
        let (before, after) = (track.sample(after - 1), track.sample(after));
        let share = ((then_s - before.time_s) / (after.time_s - before.time_s)).min(1.0);
        let (start, end) = (DVec3::from(before.position), DVec3::from(after.position));
        (start + (end - start) * share).distance(from.position.into())
    })
}

/// Pairs of successive samples that start before a time, thinned out to about [`MOST_MOVES`].
fn moves(movement: &Movement, until_s: f64) -> impl Iterator<Item = (&Track, Sample, Sample)> {
    let count = move |track: &Track| track.samples_until(until_s).min(track.times_s().len() - 1);
    let stride = movement.tracks.iter().map(count).sum::<usize>().div_ceil(MOST_MOVES).max(1);
    let places = movement.tracks.iter().flat_map(move |track| (0..count(track)).map(move |place| (track, place)));
    places.step_by(stride).map(|(track, place)| (track, track.sample(place), track.sample(place + 1)))
}

fn speed((from, to): (Sample, Sample)) -> f64 {
    DVec3::from(from.position).distance(to.position.into()) / (to.time_s - from.time_s)
}
