//! A game in which players move coins between a few stalls, and insert items into each stall's ordered list. The total
//! of coins never changes.

use plugsync_workspace_model::{Entity, EntityId, Footprint, Logic, Outcome, Random, Value, View, WorkspaceId, World};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::pieces::{COUNT, ITEMS, Playable, STAMPS, Stamped, enter, is_piece, write_stamp};

const STALLS: usize = 4;
/// A stall's `count` at the start. The count may go below zero, so that payments commute, as operational transformation
/// requires.
const COINS: i64 = 100;

pub(super) struct MarketRules;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum MarketAction {
    Pay { from: EntityId, to: EntityId, coins: u8 },
    Insert { stall: EntityId, at: u16, item: u8 },
}

impl MarketAction {
    fn stalls(self) -> Vec<EntityId> {
        match self {
            Self::Pay { from, to, .. } => vec![from, to],
            Self::Insert { stall, .. } => vec![stall],
        }
    }
}

impl Logic for MarketRules {
    type Operation = Stamped<MarketAction>;
    const STEPS: bool = false;
    const TRANSFORMS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for _ in 0..STALLS {
            let stall = world.spawn();
            world.set(stall, COUNT, COINS);
        }
    }

    fn apply(&self, operation: &Self::Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let Some(action) = operation.act else { return Some(enter(player, operation.stamp, world)) };
        let stall_at = |id| world.get(id).filter(|stall| !is_piece(*stall));
        let stalls = action.stalls().into_iter().map(stall_at).collect::<Option<Vec<_>>>()?;
        match action {
            MarketAction::Pay { from, to, .. } if from == to => return None,
            MarketAction::Pay { from, to, coins } => {
                world.set(from, COUNT, stalls[0].int(COUNT) - i64::from(coins));
                world.set(to, COUNT, stalls[1].int(COUNT) + i64::from(coins));
            }
            MarketAction::Insert { stall, at, item } => {
                let mut items = stalls[0].list(ITEMS).to_vec();
                items.insert(items.len().min(at.into()), Value::Int(item.into()));
                world.set(stall, ITEMS, items);
            }
        }
        for stall in &stalls {
            write_stamp(stall.id(), player, operation.stamp, world);
        }
        // The outcome depends on which operations came earlier, so it reveals a wrong order.
        let stamps = stalls.iter().flat_map(|stall| stall.list(STAMPS));
        let earlier = stamps.map(|stamp| if let Value::Int(stamp) = stamp { *stamp as u32 } else { 0 });
        Some(Outcome::Won(earlier.fold(0, u32::wrapping_add)))
    }

    fn touches(&self, operation: &Self::Operation) -> Option<Footprint> {
        Some(Footprint::writing(operation.act.into_iter().flat_map(MarketAction::stalls)))
    }

    fn transform(&self, mut operation: Self::Operation, other: &Self::Operation, wins_ties: bool) -> Self::Operation {
        if let Some(MarketAction::Insert { stall, at, .. }) = &mut operation.act
            && let Some(MarketAction::Insert { stall: theirs, at: taken, .. }) = other.act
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

impl Playable for MarketRules {
    type Act = MarketAction;

    fn choose(_: EntityId, view: &View, random: &mut Random) -> Option<MarketAction> {
        let mut stalls = Vec::from_iter(view.entities().filter(|entity| !is_piece(*entity)));
        stalls.sort_by_key(|stall| stall.id());
        let mut pick = || stalls.get(random.random_range(0..STALLS)).copied();
        let (one, other): (Entity<'_>, _) = (pick()?, pick()?);
        Some(if random.random_bool(0.25) {
            let at = random.random_range(0..=one.list(ITEMS).len()) as u16;
            MarketAction::Insert { stall: one.id(), at, item: random.random() }
        } else {
            MarketAction::Pay { from: one.id(), to: other.id(), coins: random.random_range(1..10) }
        })
    }
}
