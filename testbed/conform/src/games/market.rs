//! Players move coins between a few stalls, and put items in order on them. No coin is ever made or lost.

use plugsync_workspace_model::{Entity, EntityId, Footprint, Logic, Outcome, Random, Value, View, WorkspaceId, World};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{COUNT, ITEMS, Playable, STAMPS, Stamped, enter, is_piece, leave_stamp};

const STALLS: usize = 4;
/// A stall's `count` at the start. It may go below zero, so that payments commute, as transformation needs.
const COINS: i64 = 100;

pub(super) struct Market;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Deal {
    Pay { from: EntityId, to: EntityId, coins: u8 },
    Shelve { stall: EntityId, at: u16, item: u8 },
}

impl Deal {
    fn stalls(self) -> Vec<EntityId> {
        match self {
            Self::Pay { from, to, .. } => vec![from, to],
            Self::Shelve { stall, .. } => vec![stall],
        }
    }
}

impl Logic for Market {
    type Operation = Stamped<Deal>;
    const STEPS: bool = false;
    const TRANSFORMS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for _ in 0..STALLS {
            let stall = world.spawn();
            world.set(stall, COUNT, COINS);
        }
    }

    fn apply(&self, operation: &Self::Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let Some(deal) = operation.act else { return Some(enter(player, operation.stamp, world)) };
        let stall_at = |id| world.get(id).filter(|stall| !is_piece(*stall));
        let stalls = deal.stalls().into_iter().map(stall_at).collect::<Option<Vec<_>>>()?;
        match deal {
            Deal::Pay { from, to, .. } if from == to => return None,
            Deal::Pay { from, to, coins } => {
                world.set(from, COUNT, stalls[0].int(COUNT) - i64::from(coins));
                world.set(to, COUNT, stalls[1].int(COUNT) + i64::from(coins));
            }
            Deal::Shelve { stall, at, item } => {
                let mut items = stalls[0].list(ITEMS).to_vec();
                items.insert(items.len().min(at.into()), Value::Int(item.into()));
                world.set(stall, ITEMS, items);
            }
        }
        stalls.iter().for_each(|stall| leave_stamp(stall.id(), player, operation.stamp, world));
        // The outcome tells which deals came before, so a wrong order shows in it.
        let stamps = stalls.iter().flat_map(|stall| stall.list(STAMPS));
        let earlier = stamps.map(|stamp| if let Value::Int(stamp) = stamp { *stamp as u32 } else { 0 });
        Some(Outcome::Won(earlier.fold(0, u32::wrapping_add)))
    }

    fn touches(&self, operation: &Self::Operation) -> Option<Footprint> {
        Some(Footprint::writing(operation.act.into_iter().flat_map(Deal::stalls)))
    }

    fn transform(&self, mut operation: Self::Operation, other: &Self::Operation, wins_ties: bool) -> Self::Operation {
        if let Some(Deal::Shelve { stall, at, .. }) = &mut operation.act
            && let Some(Deal::Shelve { stall: theirs, at: taken, .. }) = other.act
            && theirs == *stall
            && (taken < *at || (taken == *at && !wins_ties))
        {
            *at = at.saturating_add(1);
        }
        operation
    }

    fn violations(&self, world: &View) -> usize {
        let coins = world.entities().map(|entity| i128::from(entity.int(COUNT))).sum::<i128>();
        usize::from(coins != STALLS as i128 * i128::from(COINS))
    }
}

impl Playable for Market {
    type Act = Deal;

    fn choose(_: EntityId, view: &View, random: &mut Random) -> Option<Deal> {
        let mut stalls = Vec::from_iter(view.entities().filter(|entity| !is_piece(*entity)));
        stalls.sort_by_key(|stall| stall.id());
        let mut pick = || stalls.get(random.random_range(0..STALLS)).copied();
        let (one, other): (Entity<'_>, _) = (pick()?, pick()?);
        Some(if random.random_bool(0.25) {
            let at = random.random_range(0..=one.list(ITEMS).len()) as u16;
            Deal::Shelve { stall: one.id(), at, item: random.random() }
        } else {
            Deal::Pay { from: one.id(), to: other.id(), coins: random.random_range(1..10) }
        })
    }
}
