use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Terms;
use serde::{Deserialize, Serialize};

use crate::follower::NewestState;
use crate::{Cccm, Tracks};

/// Shows the newest update as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub(super) struct NonPredictive {}

#[typetag::serde]
impl Cccm for NonPredictive {
    fn follower(&self, _: &Terms) -> Option<Tracks> {
        Some(Tracks::new(NewestState))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}
