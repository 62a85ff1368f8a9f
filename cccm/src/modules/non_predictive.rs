use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityMut, Time};
use serde::{Deserialize, Serialize};

use crate::{Cccm, Follower, Tracks, Update};

/// Shows the newest update as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub(crate) struct NonPredictive {}

#[typetag::serde]
impl Cccm for NonPredictive {
    fn follower(&self, _: &Terms) -> Option<Tracks> {
        Some(Tracks::new(self.clone()))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}

impl Follower for NonPredictive {
    type Track = ();

    fn start(&mut self, _: &Update<'_>) {}

    fn show(&self, (): &(), _: Time, _: &mut EntityMut<'_>) {}

    fn moment(&self, _: Time, sent: Time, _: Time) -> Time {
        sent
    }
}
