//! What a movement file holds.

use crate::Layout;

/// The contents of a movement file. Every number in it is finite and at most 10¹² in size.
#[derive(Debug, Clone, PartialEq)]
pub struct Movement {
    /// One track for each entity, in order of first appearance. None is empty.
    pub tracks: Vec<Track>,
    /// How the file was understood.
    pub layout: Layout,
    /// What was skipped, assumed or looks wrong, for the user to see.
    pub warnings: Vec<String>,
}

impl Movement {
    /// The number of samples in all tracks.
    pub fn samples(&self) -> usize {
        self.tracks.iter().map(|track| track.times.len()).sum()
    }

    /// The seconds from the file's first sample to its last.
    pub fn duration_s(&self) -> f64 {
        self.tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f64::max)
    }
}

/// The samples of one entity. All its lists have the same length.
#[derive(Debug, Clone, PartialEq)]
pub struct Track {
    /// The text in the id column, or `"0"` in a file without one.
    pub id: String,
    /// Seconds since the file's earliest sample, strictly increasing.
    pub times: Vec<f64>,
    /// Positions in the file's own units, with z = 0 where it gives none.
    pub positions: Vec<[f64; 3]>,
    /// Velocities, if [`Options::velocity`](crate::Options::velocity) names their columns.
    pub velocities: Option<Vec<[f64; 3]>>,
    /// Angles in radians, if [`Options::angle`](crate::Options::angle) names their column.
    pub angles: Option<Vec<f64>>,
    /// Unit quaternions (x, y, z, w), if [`Options::rotation`](crate::Options::rotation) names their columns.
    pub rotations: Option<Vec<[f64; 4]>>,
}
