use plugsync_workspace_model::{PlugIn, Problem, Schema, Time};
use serde::{Deserialize, Serialize};

use crate::{Difference, Persistence};

/// Holds back verdicts and messages until the changes that they reveal are durable.
#[derive(Debug, Serialize, Deserialize)]
struct Synchronous {
    /// The strategy that decides what is saved, and when. Without one, every change is saved at once.
    inner: Option<PlugIn<dyn Persistence>>,
}

#[typetag::serde]
impl Persistence for Synchronous {
    fn check(&self, schema: &Schema) -> Result<(), Problem> {
        self.inner.as_ref().map_or(Ok(()), |inner| inner.check(schema).map_err(|problem| problem.at("inner")))
    }

    fn pause(&self) -> Time {
        self.inner.as_ref().map_or(Time::ZERO, |inner| inner.pause())
    }

    fn is_due(&self, difference: Difference<'_>) -> bool {
        self.inner.as_ref().is_none_or(|inner| inner.is_due(difference))
    }

    fn is_awaited(&self) -> bool {
        true
    }
}
