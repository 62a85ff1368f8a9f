//! The scenarios that a case file can name.

use serde::{Deserialize, Serialize};

use crate::routine::Routine;

/// What a case's actors do, and what is checked afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Scenario {
    Stop,
    MoveAfterRest,
    Silence,
    Reordering,
    PartialUpdates,
    LongRun,
    Drift,
    Stall,
    Teleport,
    Turning,
    HandOver,
    Churn,
    /// Many entities keep moving, and none may be starved.
    Crowd,
    /// Players submit operations, and then stop. The scenarios below are `Play` with further checks.
    Play,
    Feedback,
    Flood,
    LongOutage,
    Linearizable,
}

impl Scenario {
    /// The routine of the actors that write, or `None` for a scenario of operations.
    pub(crate) fn routine(self) -> Option<Routine> {
        Some(match self {
            Self::Play | Self::Feedback | Self::Flood | Self::LongOutage | Self::Linearizable => return None,
            Self::Stop => Routine::Stop,
            Self::MoveAfterRest => Routine::MoveAfterRest,
            Self::PartialUpdates => Routine::Alternate,
            Self::Teleport => Routine::Teleport,
            Self::Churn => Routine::Churn,
            Self::Crowd => Routine::Crowd,
            _ => Routine::Walk,
        })
    }
}
