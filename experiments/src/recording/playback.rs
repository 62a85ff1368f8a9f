//! A recording prepared for replay: its tracks are split at their gaps into segments, during each of which an entity
//! exists.

use std::f64::consts::TAU;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use plugsync_recordings::{Movement, Sample, at_half_weight};
use plugsync_workspace_model::{DQuat, DVec3, Problem};

/// Tolerance for the rounding of decimal timestamps, so that a step of exactly `max_gap_s` is not taken for a gap.
const ROUNDING_S: f64 = 1e-9;
/// How many samples are examined to estimate a recording's sample step, and whether its paths bend.
const MAX_EXAMINED_SAMPLES: usize = 20_000;
/// A path bends at a sample if its velocity changes there by more than this share of its speed.
const MIN_BEND: f64 = 0.05;
/// A recording counts as bending if its paths bend for more than this share of the time.
const MIN_BENDING_SHARE: f64 = 0.1;

pub(super) struct Playback {
    movement: Arc<Movement>,
    /// Sorted by start time.
    pub(super) segments: Vec<TrackSegment>,
    pub(super) duration_s: f64,
    teleport_speed: Option<f64>,
}

/// A part of a track with no gap in it.
#[derive(Clone)]
pub(super) struct TrackSegment {
    pub(super) track: usize,
    /// The indices of the segment's samples in its track. There are at least two.
    samples: Range<usize>,
    pub(super) start_s: f64,
    pub(super) end_s: f64,
}

/// An entity's state, interpolated between two samples of a segment.
pub(super) struct RecordedPose {
    /// The index of the earlier sample.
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
            // The infinite time at the end makes a final gap, which closes the last segment.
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

    /// One playback with the segments of all `parts`, which must come from the same file. `None` if there are no parts.
    pub(super) fn combine(parts: &[Arc<Self>]) -> Option<Self> {
        let first = parts.first()?;
        let mut segments = Vec::from_iter(parts.iter().flat_map(|part| &part.segments).cloned());
        segments.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        Some(Self { movement: Arc::clone(&first.movement), segments, ..**first })
    }

    /// The longest period in which no entity exists, between the start of the recording and its last segment.
    pub(super) fn longest_empty_period(&self) -> Range<f64> {
        let mut longest = 0.0..0.0;
        let mut busy_until = 0.0;
        for segment in &self.segments {
            if segment.start_s - busy_until > longest.end - longest.start {
                longest = busy_until..segment.start_s;
            }
            busy_until = segment.end_s.max(busy_until);
        }
        longest
    }

    /// The id that the file gives to a segment's entity.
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

    /// The median seconds between samples. `None` if the paths are so straight that interpolation misses nothing.
    pub(super) fn sample_step_if_bending(&self) -> Option<f64> {
        let each = (MAX_EXAMINED_SAMPLES / self.segments.len()).max(100);
        let triples = self.segments.iter().flat_map(|segment| {
            let track = &self.movement.tracks[segment.track];
            let indices = segment.samples.start + 2..segment.samples.end;
            let stride = indices.len().div_ceil(each).max(1);
            indices
                .step_by(stride)
                .map(move |last| ([last - 2, last - 1, last].map(|index| track.sample(index)), stride))
        });
        let velocity = |from: &Sample, to: &Sample| {
            (DVec3::from(to.position) - DVec3::from(from.position)) / (to.time_s - from.time_s)
        };
        // Weight each step by the time that it represents, or one densely logged entity would outweigh all the others.
        let mut steps_s = Vec::new();
        let mut bending_s = 0.0;
        for ([first, middle, last], stride) in triples.take(MAX_EXAMINED_SAMPLES) {
            let before = velocity(&first, &middle);
            let after = velocity(&middle, &last);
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

    /// Interpolates a segment at a time within it. Before a teleport, the entity stays at the earlier sample.
    pub(super) fn pose(&self, segment: &TrackSegment, seconds: f64) -> RecordedPose {
        let track = &self.movement.tracks[segment.track];
        let after = track.samples_until(seconds).clamp(segment.samples.start + 1, segment.samples.end - 1);
        let from = track.sample(after - 1);
        let to = track.sample(after);
        let share =
            if self.is_teleport(&from, &to) { 0.0 } else { (seconds - from.time_s) / (to.time_s - from.time_s) };
        let blend =
            |(from, to): ([f64; 3], [f64; 3])| DVec3::from(from) + (DVec3::from(to) - DVec3::from(from)) * share;
        let turn = |(from, to): (f64, f64)| from + libm::remainder(to - from, TAU) * share;
        let rotate = |(from, to)| DQuat::from_array(from).lerp(DQuat::from_array(to), share);
        RecordedPose {
            sample: after - 1,
            position: blend((from.position, to.position)),
            velocity: from.velocity.zip(to.velocity).map(blend),
            angle: from.angle.zip(to.angle).map(turn),
            rotation: from.rotation.zip(to.rotation).map(rotate),
        }
    }
}
