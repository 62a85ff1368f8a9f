use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, Positive, Prepared, Problem, StoreHandle, Wiring};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{BLOCK, CityLogic, CityOperation};
use crate::pending_operation::PendingOperation;

/// This many entity ids always fit in one operation.
const MAX_NEAR: usize = 200;

/// A bot that makes one move in each frame, and at a corner goes left, right or straight on at random.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default)]
struct Stroller {
    speed: Positive,
    /// A move checks for collisions with the walkers seen within this distance. If it is too short, walkers overlap
    /// under any module.
    reach: Positive,
    /// Where to enter: the first column of blocks, from 0, and the number of columns. The default is the whole city.
    district: Option<(u32, u32)>,
}

impl Default for Stroller {
    fn default() -> Self {
        Self { speed: Positive::clamped(20.0), reach: Positive::clamped(80.0), district: None }
    }
}

#[typetag::serde]
impl Behaviour for Stroller {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, _) = wiring.store_ruled_by::<CityLogic>("Manhattan")?;
        let stroller = *self;
        Ok(Prepared::new(move |actor| stroller.stroll(actor, store)).keeping(store, 1))
    }
}

impl Stroller {
    async fn stroll(self, mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
        let mut random = actor.seed().random();
        let mut entry = PendingOperation::default();
        let mut last_frame = actor.now();
        loop {
            actor.frame().await;
            actor.read_all().await?;
            let elapsed = actor.now() - std::mem::replace(&mut last_frame, actor.now());
            let view = actor.view(store);
            let Some(walker) = view.entities().find(|walker| walker.id().is_of(actor.workspace())) else {
                entry.submit_if_idle(
                    &actor,
                    store,
                    &self.district.map_or(CityOperation::Enter, |columns| CityOperation::EnterDistrict(columns.into())),
                );
                continue;
            };
            let near = view.entities().filter(|other| other.position().distance(walker.position()) <= self.reach.get());
            let mut near = Vec::from_iter(near.map(|other| other.id()).filter(|id| *id != walker.id()));
            near.sort_unstable();
            near.truncate(MAX_NEAR);
            let distance = (self.speed.get() * elapsed.secs()).min(BLOCK) as f32;
            let turn = [0, 1, 3].choose(&mut random).copied().unwrap_or_default();
            actor.submit(store, &CityOperation::Walk { walker: walker.id(), distance, turn, near });
        }
    }
}
