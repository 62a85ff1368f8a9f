//! The server's log, as the lives of entities.

use std::collections::BTreeSet;
use std::ops::Range;

use plugsync_recordings::{Sample, Track};
use plugsync_workspace_model::{DVec3, Time};

use super::logs::{LogClock, MovementLog, TruthLog};
use crate::csv_cells::text_cell;

/// A tick's time is evened out over this many samples on each side.
const EVENING_RADIUS: usize = 8;
/// Times are evened out if that leaves at most this share of the changes in velocity.
const CLEARLY_SMOOTHER: f64 = 0.8;
/// That is judged on this many samples.
const MAX_JUDGED_SAMPLES: usize = 20_000;

#[derive(Debug)]
pub(super) struct TrueMovement {
    pub(super) log: MovementLog,
    clock: LogClock,
    /// In the order of their starts, which is the order in which `Recording` spawns them.
    pub(super) lives: Vec<Life>,
    /// For each track, the indices of its lives.
    lives_of_tracks: Vec<Vec<usize>>,
    /// The typical time between samples.
    pub(super) step: Time,
    pub(super) max_gap_s: f64,
    pub(super) teleport_speed: Option<f64>,
    /// Whether the samples are fixed ticks, whose times say only when the server got round to them.
    has_fixed_ticks: bool,
}

/// A part of a track without a gap, during which one entity exists.
#[derive(Debug)]
pub(super) struct Life {
    pub(super) track: usize,
    /// There are at least two.
    pub(super) samples: Range<usize>,
    /// From its first sample to its last.
    pub(super) span: Range<Time>,
}

impl TrueMovement {
    pub(super) fn new(TruthLog { log, max_gap_s, teleport_speed }: TruthLog, clock: LogClock) -> Self {
        let mut lives = Vec::new();
        for (track, samples) in log.movement.tracks.iter().enumerate() {
            let times = Vec::from_iter(samples.times_s().map(|seconds| clock.time(seconds)));
            let mut first = times.partition_point(|time| *time < Time::ZERO);
            for part in times[first..].chunk_by(|from, to| (*to - *from).secs() <= max_gap_s) {
                if let [start, .., end] = *part {
                    lives.push(Life { track, samples: first..first + part.len(), span: start..end });
                }
                first += part.len();
            }
        }
        lives.sort_by_key(|life| life.span.start);
        let mut lives_of_tracks = vec![Vec::new(); log.movement.tracks.len()];
        for (index, life) in lives.iter().enumerate() {
            lives_of_tracks[life.track].push(index);
        }
        let step = log.step();
        let mut truth =
            Self { log, clock, lives, lives_of_tracks, step, max_gap_s, teleport_speed, has_fixed_ticks: false };
        truth.has_fixed_ticks = truth.roughness(Self::evened_time) < CLEARLY_SMOOTHER * truth.roughness(Self::time);
        truth
    }

    pub(super) fn end(&self) -> Time {
        self.clock.time(self.log.movement.duration_s())
    }

    pub(super) fn track(&self, life: &Life) -> &Track {
        &self.log.movement.tracks[life.track]
    }

    /// The tracks that are alive for some of `span`, and are not among `others`.
    pub(super) fn tracks_besides<'a>(
        &self,
        others: impl Iterator<Item = &'a usize>,
        span: Range<Time>,
    ) -> impl Iterator<Item = &Track> {
        let others = BTreeSet::from_iter(others.copied());
        let overlaps =
            move |life: &usize| self.lives[*life].span.start < span.end && span.start < self.lives[*life].span.end;
        let is_wanted =
            move |index: &usize| !others.contains(index) && self.lives_of_tracks[*index].iter().any(&overlaps);
        (0..self.lives_of_tracks.len()).filter(is_wanted).map(|index| &self.log.movement.tracks[index])
    }

    /// The index of the track's life that is nearest to `now`.
    pub(super) fn life_at(&self, track: usize, now: Time) -> Option<usize> {
        let lives = &self.lives_of_tracks[track];
        let next = lives.partition_point(|life| self.lives[*life].span.start <= now);
        let distance = |life: &usize| (self.lives[*life].span.start - now).max(now - self.lives[*life].span.end);
        lives[next.saturating_sub(1)..lives.len().min(next + 1)].iter().copied().min_by_key(distance)
    }

    /// When a sample was logged.
    pub(super) fn time(&self, life: &Life, sample: usize) -> Time {
        self.clock.time(self.track(life).time_s(sample))
    }

    /// The time of the game that a sample is for.
    pub(super) fn game_time(&self, life: &Life, sample: usize) -> Time {
        if self.has_fixed_ticks { self.evened_time(life, sample) } else { self.time(life, sample) }
    }

    fn evened_time(&self, life: &Life, sample: usize) -> Time {
        let radius = EVENING_RADIUS.min(sample - life.samples.start).min(life.samples.end - 1 - sample);
        let total: i64 = (sample - radius..=sample + radius).map(|it| self.time(life, it).nanos()).sum();
        Time::from_nanos(total / (2 * radius as i64 + 1))
    }

    /// The sum of the relative changes in velocity from one move to the next, if the samples have these times.
    fn roughness(&self, time: fn(&Self, &Life, usize) -> Time) -> f64 {
        let velocity =
            |life, to: usize| self.move_to(life, to) / (time(self, life, to) - time(self, life, to - 1)).secs();
        let corners =
            self.lives.iter().flat_map(|life| (life.samples.start + 2..life.samples.end).map(move |to| (life, to)));
        let changes = corners.step_by(self.log.movement.samples().div_ceil(MAX_JUDGED_SAMPLES)).map(|(life, to)| {
            let (before, after) = (velocity(life, to - 1), velocity(life, to));
            before.distance(after) / before.length().max(after.length())
        });
        changes.filter(|change| change.is_finite()).sum()
    }

    /// The displacement from the previous sample.
    pub(super) fn move_to(&self, life: &Life, sample: usize) -> DVec3 {
        let position = |sample| DVec3::from(self.track(life).sample(sample).position);
        position(sample) - position(sample - 1)
    }

    /// Ticks that a server runs in a burst are fast by their times, so a move is given at least the typical step.
    pub(super) fn is_teleport(&self, life: &Life, sample: usize) -> bool {
        self.teleport_speed.filter(|_| sample > life.samples.start).is_some_and(|speed| {
            let seconds = (self.time(life, sample) - self.time(life, sample - 1)).max(self.step).secs();
            self.move_to(life, sample).length() > speed * seconds
        })
    }

    pub(super) fn first_sample(&self) -> Option<Sample> {
        self.log.movement.tracks.first().map(|track| track.sample(0))
    }

    /// A movement file of the lives, up to a little past `end`.
    pub(super) fn to_csv(&self, end: Time) -> Vec<u8> {
        let mut file = csv::Writer::from_writer(Vec::new());
        let mut rows = Vec::from_iter(self.lives.iter().flat_map(|life| {
            let samples = life.samples.clone().map(move |sample| (self.game_time(life, sample), life, sample));
            samples.take_while(|(time, ..)| *time <= end + Time::from_secs(self.max_gap_s))
        }));
        rows.sort_by_key(|(time, ..)| *time);
        let header = ["time", "id", "x", "y", "z", "angle", "qx", "qy", "qz", "qw"];
        let written = file.write_record(header).and_then(|()| {
            rows.into_iter().try_for_each(|(time, life, sample)| {
                let Sample { position, angle, rotation, .. } = self.track(life).sample(sample);
                let rotation = rotation.map_or([None; 4], |it| it.map(Some));
                file.serialize((time.secs(), text_cell(self.track(life).id()), position, angle, rotation))
            })
        });
        // Writing to memory cannot fail.
        written.ok().and(file.into_inner().ok()).unwrap_or_default()
    }
}
