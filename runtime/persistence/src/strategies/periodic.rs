use plugsync_workspace_model::{Positive, Problem, Schema, Time};
use serde::{Deserialize, Serialize};

use crate::Persistence;

/// Saves everything that has changed, at a fixed interval.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Periodic {
    every_s: Positive,
}

impl Default for Periodic {
    fn default() -> Self {
        Self { every_s: Positive::clamped(5.0) }
    }
}

#[typetag::serde]
impl Persistence for Periodic {
    fn check(&self, _: &Schema) -> Result<(), Problem> {
        Problem::unless_within("every_s", self.every_s.get(), 0.001..=86_400.0)
    }

    fn pause(&self) -> Time {
        Time::from_secs(self.every_s.get())
    }
}
