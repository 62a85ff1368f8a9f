//! A recording cut into stints: the stretches of a track in which its entity exists.

use std::f64::consts::TAU;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use plugsync_recordings::{Movement, Sample, at_half_weight};
use plugsync_workspace_model::{DQuat, DVec3, Problem};

/// Times that were written in decimal differ from their neighbours by rounding, which must not make a gap.
const ROUNDING_S: f64 = 1e-9;
/// So many samples show a recording's step, and whether its paths bend.
const MAX_EXAMINED_SAMPLES: usize = 20_000;
/// A path bends at a sample if its velocity changes there by more than this share of its speed.
const MIN_BEND: f64 = 0.05;
/// A recording counts as bending if its paths bend for more than this share of the time.
const MIN_BENDING_SHARE: f64 = 0.1;

pub(super) struct Playback {
    movement: Arc<Movement>,
    /// In order of their starts.
    pub(super) segments: Vec<TrackSegment>,
    pub(super) duration_s: f64,
    teleport_speed: Option<f64>,
}

pub(super) struct TrackSegment {
    track: usize,
    /// At least two.
    samples: Range<usize>,
    pub(super) start_s: f64,
    pub(super) end_s: f64,
}

/// A stint between two of its samples.
pub(super) struct Pose {
    /// The earlier of the two.
    pub(super) sample: usize,
    pub(super) position: DVec3,
    pub(super) velocity: Option<DVec3>,
    pub(super) angle: Option<f64>,
    pub(super) rotation: Option<DQuat>,
}

impl Playback {
    pub(super) fn split(
        movement: Arc<Movement>,
        tracks: &[usize],
        max_gap_s: f64,
        teleport_speed: Option<f64>,
    ) -> Result<Self, Problem> {
        let mut segments = Vec::new();
        for &track in tracks {
            let times = movement.tracks[track].times_s();
            let mut segment = TrackSegment { track, samples: 0..0, start_s: 0.0, end_s: f64::NEG_INFINITY };
            // The gap before a last time that never comes ends the last stint.
            for (index, time) in times.chain([f64::INFINITY]).enumerate() {
                if time - segment.end_s > max_gap_s + ROUNDING_S || movement.restarts_between(segment.end_s, time) {
                    let next = TrackSegment { track, samples: index..index, start_s: time, end_s: time };
                    segments.extend(Some(mem::replace(&mut segment, next)).filter(|ended| ended.samples.len() > 1));
                }
                segment.samples.end = index + 1;
                segment.end_s = time;
            }
        }
        if segments.is_empty() {
            return Err(Problem::new(
                format!("no track has two samples within {max_gap_s} s of each other, so nothing would move"),
                "if the times are not in seconds, say so, as in `time_unit: Ms`; otherwise raise `max_gap_s`",
            )
            .at("file"));
        }
        segments.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        Ok(Self { duration_s: movement.duration_s(), movement, segments, teleport_speed })
    }

    /// The longest stretch between the start and the last stint in which no entity exists.
    pub(super) fn longest_empty_period(&self) -> Range<f64> {
        let (mut longest, mut busy_until) = (0.0..0.0, 0.0);
        for segment in &self.segments {
            if segment.start_s - busy_until > longest.end - longest.start {
                longest = busy_until..segment.start_s;
            }
            busy_until = segment.end_s.max(busy_until);
        }
        longest
    }

    /// What the file calls a stint's entity.
    pub(super) fn name(&self, segment: &TrackSegment) -> &str {
        self.movement.tracks[segment.track].id()
    }

    /// The most entities that exist at one time.
    pub(super) fn max_concurrent_entities(&self) -> usize {
        let mut ends: Vec<_> = self.segments.iter().map(|segment| segment.end_s).collect();
        ends.sort_by(f64::total_cmp);
        let alive =
            |(started, segment): (usize, &TrackSegment)| started - ends.partition_point(|end| *end < segment.start_s);
        (1..).zip(&self.segments).map(alive).max().unwrap_or(0)
    }

    /// The usual seconds between samples, unless the paths are so straight that nothing can be missing between them.
    pub(super) fn sample_step_if_bending(&self) -> Option<f64> {
        let each = (MAX_EXAMINED_SAMPLES / self.segments.len()).max(100);
        let triples = self.segments.iter().flat_map(|segment| {
            let (track, indices) =
                (&self.movement.tracks[segment.track], segment.samples.start + 2..segment.samples.end);
            let stride = indices.len().div_ceil(each).max(1);
            indices
                .step_by(stride)
                .map(move |last| ([last - 2, last - 1, last].map(|index| track.sample(index)), stride))
        });
        let velocity = |from: &Sample, to: &Sample| {
            (DVec3::from(to.position) - DVec3::from(from.position)) / (to.time_s - from.time_s)
        };
        // Each step counts for the time that it stands for, or one densely logged entity would outweigh all the others.
        let (mut steps_s, mut bending_s) = (Vec::new(), 0.0);
        for ([first, middle, last], stride) in triples.take(MAX_EXAMINED_SAMPLES) {
            let (before, after) = (velocity(&first, &middle), velocity(&middle, &last));
            if before != DVec3::ZERO && !self.is_teleport(&first, &middle) && !self.is_teleport(&middle, &last) {
                let step_s = middle.time_s - first.time_s;
                steps_s.push((step_s, step_s * stride as f64));
                if before.distance(after) > MIN_BEND * before.length() {
                    bending_s += step_s * stride as f64;
                }
            }
        }
        steps_s.sort_by(|a, b| a.0.total_cmp(&b.0));
        let whole_s: f64 = steps_s.iter().map(|(_, weight)| weight).sum();
        let median = at_half_weight(&steps_s, |(_, weight)| *weight);
        median.map(|(step_s, _)| *step_s).filter(|_| bending_s > MIN_BENDING_SHARE * whole_s)
    }

    /// Whether the move from any of these samples to the next is a teleport.
    pub(super) fn teleports(&self, segment: &TrackSegment, mut samples: Range<usize>) -> bool {
        let track = &self.movement.tracks[segment.track];
        self.teleport_speed.is_some()
            && samples.any(|from| self.is_teleport(&track.sample(from), &track.sample(from + 1)))
    }

    fn is_teleport(&self, from: &Sample, to: &Sample) -> bool {
        let distance = || DVec3::from(from.position).distance(to.position.into());
        self.teleport_speed.is_some_and(|speed| distance() > speed * (to.time_s - from.time_s))
    }

    /// Interpolates a stint at a time within it. Before a teleport, it waits where it is.
    pub(super) fn pose(&self, segment: &TrackSegment, seconds: f64) -> Pose {
        let track = &self.movement.tracks[segment.track];
        let after = track.samples_until(seconds).clamp(segment.samples.start + 1, segment.samples.end - 1);
        let (from, to) = (track.sample(after - 1), track.sample(after));
        let share =
            if self.is_teleport(&from, &to) { 0.0 } else { (seconds - from.time_s) / (to.time_s - from.time_s) };
        let blend =
            |(from, to): ([f64; 3], [f64; 3])| DVec3::from(from) + (DVec3::from(to) - DVec3::from(from)) * share;
        let turn = |(from, to): (f64, f64)| from + libm::remainder(to - from, TAU) * share;
        let rotate = |(from, to)| DQuat::from_array(from).lerp(DQuat::from_array(to), share);
        Pose {
            sample: after - 1,
            position: blend((from.position, to.position)),
            velocity: from.velocity.zip(to.velocity).map(blend),
            angle: from.angle.zip(to.angle).map(turn),
            rotation: from.rotation.zip(to.rotation).map(rotate),
        }
    }
}
