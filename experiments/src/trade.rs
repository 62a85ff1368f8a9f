//! A trading game, whose invariant is that each item exists exactly once.

#[rustfmt::skip]
mod generated;

use plugsync_workspace_model::{
    Actor, Assets, Behaviour, CallError, Count, EntityId, Footprint, Logic, Outcome, Positive,
};
use plugsync_workspace_model::{
    Prepared, Problem, Rulebook, Rules, Schema, StoreHandle, View, Wiring, WorkspaceId, World,
};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::pending_operation::PendingOperation;
use generated::stall::{Fields, Handlers, Operation as TradeOperation};

/// The trading rules. The market starts with all items. Each player is dealt some, and may swap any of them for anyone
/// else's.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Trade {
    tick_hz: Positive,
    items: Count<10_000>,
    dealt: Count,
}

impl Default for Trade {
    fn default() -> Self {
        Self { tick_hz: Positive::clamped(10.0), items: Count::clamped(32), dealt: Count::clamped(4) }
    }
}

#[typetag::serde]
impl Rules for Trade {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let market = TradeLogic {
            count: self.items.get() as usize,
            dealt: self.dealt.get() as usize,
            fields: Fields::bind(schema, "Trade")?,
        };
        Rulebook::new(market, self.tick_hz)
    }
}

struct TradeLogic {
    count: usize,
    dealt: usize,
    fields: Fields,
}

impl TradeLogic {
    fn stock(&self, world: &World<'_>) -> Option<(EntityId, Vec<i64>)> {
        let market = world.entities().find(|stall| self.fields.is_market.get(*stall))?;
        Some((market.id(), self.fields.items.get(market)))
    }
}

impl Handlers for TradeLogic {
    fn on_enter(&self, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let (market, stock) = self.stock(world).filter(|_| world.owned_by(player).next().is_none())?;
        let (dealt, rest) = stock.split_at(self.dealt.min(stock.len()));
        let stall = world.spawn();
        self.fields.items.set(world, stall, dealt.into());
        self.fields.items.set(world, market, rest.into());
        Some(Outcome::Done)
    }

    fn on_swap(
        &self,
        own: EntityId,
        give: i64,
        other: EntityId,
        get: i64,
        player: WorkspaceId,
        world: &mut World<'_>,
    ) -> Option<Outcome> {
        if !own.is_of(player) || own == other {
            return None;
        }
        let exchanged = |stall: EntityId, old: i64, new: i64| {
            let mut items = self.fields.items.get(world.get(stall)?);
            *items.iter_mut().find(|item| **item == old)? = new;
            Some(items)
        };
        let Some((ours, theirs)) = exchanged(own, give, get).zip(exchanged(other, get, give)) else {
            return Some(Outcome::Lost);
        };
        self.fields.items.set(world, own, ours);
        self.fields.items.set(world, other, theirs);
        Some(Outcome::Won(get as u32))
    }
}

impl Logic for TradeLogic {
    type Operation = TradeOperation;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        let market = world.spawn();
        self.fields.is_market.set(world, market, true);
        self.fields.items.set(world, market, (0..self.count as i64).collect());
    }

    fn apply(&self, operation: &TradeOperation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        operation.dispatch(self, player, world)
    }

    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        let Some((market, mut stock)) = self.stock(world) else { return };
        stock.extend(world.owned_by(player).flat_map(|stall| self.fields.items.get(stall)));
        self.fields.items.set(world, market, stock);
        for stall in world.owned_by(player) {
            world.despawn(stall.id());
        }
    }

    fn touches(&self, operation: &TradeOperation) -> Option<Footprint> {
        match operation {
            TradeOperation::Enter => None,
            TradeOperation::Swap { own, other, .. } => Some(Footprint::writing([*own, *other])),
        }
    }

    /// Counts the lost items, the duplicates, and the items that never existed.
    fn violations(&self, world: &View) -> usize {
        let mut copies = vec![0usize; self.count];
        let mut forged = 0;
        for item in world.entities().flat_map(|stall| self.fields.items.get(stall)) {
            *usize::try_from(item).ok().and_then(|number| copies.get_mut(number)).unwrap_or(&mut forged) += 1;
        }
        forged + copies.iter().map(|copies| copies.abs_diff(1)).sum::<usize>()
    }
}

/// A bot that offers a random item of its own for a random item of someone else, whenever it has no swap in flight.
#[derive(Debug, Serialize, Deserialize)]
struct Trader {}

#[typetag::serde]
impl Behaviour for Trader {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, market) = wiring.store_ruled_by::<TradeLogic>("Trade")?;
        Ok(Prepared::new(move |actor| trade(actor, store, market.fields)).keeping(store, 1))
    }
}

async fn trade(mut actor: Actor, store: StoreHandle, fields: Fields) -> Result<(), CallError> {
    let mut random = actor.seed().random();
    let mut pending = PendingOperation::default();
    loop {
        actor.frame().await;
        actor.read_all().await?;
        let stalls = actor.view(store).entities();
        let held = stalls.flat_map(|stall| fields.items.get(stall).into_iter().map(move |item| (stall.id(), item)));
        let (mut own, mut others): (Vec<_>, Vec<_>) = held.partition(|(stall, _)| stall.is_of(actor.workspace()));
        // The order of rows depends on the module, but the same world must lead to the same choice.
        own.sort_unstable();
        others.sort_unstable();
        if let Some((&(own, give), &(other, get))) = own.choose(&mut random).zip(others.choose(&mut random)) {
            pending.submit_if_idle(&actor, store, &TradeOperation::Swap { own, give, other, get });
        } else if !actor.view(store).ids().iter().any(|stall| stall.is_of(actor.workspace())) {
            pending.submit_if_idle(&actor, store, &TradeOperation::Enter);
        }
    }
}
