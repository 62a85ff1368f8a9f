use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityMut, Time};
use serde::{Deserialize, Serialize};

use crate::{Cccm, Follower, Following, Replica, Seat, Update};

/// Shows the newest update as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NonPredictive {}

#[typetag::serde]
impl Cccm for NonPredictive {
    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        Box::new(Following::new(terms, seat, self.clone()))
    }
}

impl Follower for NonPredictive {
    type Track = ();

    fn start(&mut self, _: &Update<'_>) {}

    fn show(&self, (): &(), _: Time, _: &mut EntityMut<'_>) {}
}
