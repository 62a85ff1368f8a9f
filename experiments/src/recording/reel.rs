//! A recording cut into stints: the stretches of a track in which its entity exists.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use plugsync_recordings::{Movement, Track};
use plugsync_workspace_model::{DQuat, DVec3, Problem};

/// Times that were written in decimal differ from their neighbours by rounding, which must not make a gap.
const ROUNDING_S: f64 = 1e-9;

pub(super) struct Reel {
    movement: Arc<Movement>,
    /// In order of their starts.
    pub(super) stints: Vec<Stint>,
    pub(super) duration_s: f64,
    teleport_speed: Option<f64>,
}

pub(super) struct Stint {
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

impl Reel {
    pub(super) fn cut(
        movement: Arc<Movement>,
        tracks: &[usize],
        max_gap_s: f64,
        teleport_speed: Option<f64>,
    ) -> Result<Self, Problem> {
        let mut stints = Vec::new();
        for &track in tracks {
            let mut first = 0;
            for times in movement.tracks[track].times.chunk_by(|a, b| b - a <= max_gap_s + ROUNDING_S) {
                if let [start_s, .., end_s] = *times {
                    stints.push(Stint { track, samples: first..first + times.len(), start_s, end_s });
                }
                first += times.len();
            }
        }
        if stints.is_empty() {
            return Err(Problem::new(
                format!("no track has two samples within {max_gap_s} s of each other, so nothing would move"),
                "if the times are not in seconds, say so, as in `time_unit: Ms`; otherwise raise `max_gap_s`",
            )
            .at("file"));
        }
        stints.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        Ok(Self { duration_s: movement.duration_s(), movement, stints, teleport_speed })
    }

    /// The longest stretch between the start and the last stint in which no entity exists.
    pub(super) fn longest_lull(&self) -> Range<f64> {
        let (mut longest, mut busy_until) = (0.0..0.0, 0.0);
        for stint in &self.stints {
            if stint.start_s - busy_until > longest.end - longest.start {
                longest = busy_until..stint.start_s;
            }
            busy_until = stint.end_s.max(busy_until);
        }
        longest
    }

    /// The most entities that exist at one time.
    pub(super) fn most_at_once(&self) -> usize {
        let mut ends: Vec<_> = self.stints.iter().map(|stint| stint.end_s).collect();
        ends.sort_by(f64::total_cmp);
        let alive = |(started, stint): (usize, &Stint)| started - ends.partition_point(|end| *end < stint.start_s);
        (1..).zip(&self.stints).map(alive).max().unwrap_or(0)
    }

    /// Whether the move from any of these samples to the next is a teleport.
    pub(super) fn teleports(&self, stint: &Stint, mut samples: Range<usize>) -> bool {
        let Track { times, positions, .. } = &self.movement.tracks[stint.track];
        let distance = |from: usize| DVec3::from(positions[from]).distance(positions[from + 1].into());
        self.teleport_speed
            .is_some_and(|speed| samples.any(|from| distance(from) > speed * (times[from + 1] - times[from])))
    }

    /// Interpolates a stint at a time within it. Before a teleport, it waits where it is.
    pub(super) fn pose(&self, stint: &Stint, seconds: f64) -> Pose {
        let Track { times, positions, velocities, angles, rotations, .. } = &self.movement.tracks[stint.track];
        let inner = stint.samples.start + 1..stint.samples.end - 1;
        let after = inner.start + times[inner].partition_point(|time| *time <= seconds);
        let before = after - 1;
        let share = (seconds - times[before]) / (times[after] - times[before]);
        let share = if self.teleports(stint, before..after) { 0.0 } else { share };
        let blend = |vectors: &[[f64; 3]]| {
            let (from, to) = (DVec3::from(vectors[before]), DVec3::from(vectors[after]));
            from + (to - from) * share
        };
        let turn = |angles: &[f64]| angles[before] + libm::remainder(angles[after] - angles[before], TAU) * share;
        let rotate = |all: &[[f64; 4]]| DQuat::from_array(all[before]).lerp(DQuat::from_array(all[after]), share);
        Pose {
            sample: before,
            position: blend(positions),
            velocity: velocities.as_deref().map(blend),
            angle: angles.as_deref().map(turn),
            rotation: rotations.as_deref().map(rotate),
        }
    }
}
