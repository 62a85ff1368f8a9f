//! What an observer is given before a trial.

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::{PlugIn, Time, WorkspaceId};

use crate::Metric;

/// A write or an operation that has no answer after this long counts as unanswered.
pub const ANSWER_TIMEOUT: Time = Time::from_secs(10.0);

/// What to measure.
#[derive(Debug, Clone)]
pub struct Setup {
    /// The metrics, in the order of their values.
    pub metrics: Vec<PlugIn<dyn Metric>>,
    /// Nothing before this time counts.
    pub warmup: Time,
    /// A shown entity that is moved further than this by one correction has warped.
    pub warp_threshold: f64,
}

/// The workspace instances of a trial, each with the period in which it takes part. Instances are numbered without
/// gaps.
pub type Stays = BTreeMap<WorkspaceId, Range<Time>>;
