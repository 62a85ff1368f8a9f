use plugsync_workspace_model::{FieldKind, Positive, Problem, Schema};
use serde::{Deserialize, Serialize};

use crate::{Difference, Persistence};

/// Saves an entity once it is the distance `moved` from its saved position, or has changed other than by moving.
#[derive(Debug, Serialize, Deserialize)]
struct Distance {
    moved: Positive,
}

#[typetag::serde]
impl Persistence for Distance {
    fn check(&self, schema: &Schema) -> Result<(), Problem> {
        schema.require(&FieldKind::Position, "Distance").map(drop)
    }

    fn is_due(&self, difference: Difference<'_>) -> bool {
        difference.distance() >= self.moved.get() || !difference.is_only_movement()
    }
}
