//! Players swap items, of which there must always be exactly one each.

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, Count, EntityId, FieldId, FieldKind, Footprint};
use plugsync_workspace_model::{Logic, Outcome, Positive, Prepared, Problem, Rulebook, Rules, Schema, StoreHandle};
use plugsync_workspace_model::{Value, View, Wiring, WorkspaceId, World};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::errand::Errand;

/// The market starts with all items. A player is dealt some from it, and may swap any of theirs for anyone's.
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
        let market = Market {
            count: self.items.get() as usize,
            dealt: self.dealt.get() as usize,
            items: schema.require_named("items", &FieldKind::List(Box::new(FieldKind::Int)), "Trade")?,
            is_market: schema.require_named("is_market", &FieldKind::Bool, "Trade")?,
        };
        Rulebook::new(market, self.tick_hz)
    }
}

#[derive(Serialize, Deserialize)]
enum Deal {
    Enter,
    Swap { own: EntityId, give: i64, other: EntityId, get: i64 },
}

struct Market {
    count: usize,
    dealt: usize,
    items: FieldId,
    is_market: FieldId,
}

impl Market {
    fn stock<'a>(&self, world: &World<'a>) -> Option<(EntityId, &'a [Value])> {
        let market = world.entities().find(|stall| stall.get(self.is_market) == Value::Bool(true))?;
        Some((market.id(), market.list(self.items)))
    }
}

impl Logic for Market {
    type Operation = Deal;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        let market = world.spawn();
        world.set(market, self.is_market, true);
        world.set(market, self.items, Vec::from_iter((0..self.count as i64).map(Value::Int)));
    }

    fn apply(&self, deal: &Deal, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let Deal::Swap { own, give, other, get } = *deal else {
            let (market, stock) = self.stock(world).filter(|_| world.owned_by(player).next().is_none())?;
            let ((dealt, rest), stall) = (stock.split_at(self.dealt.min(stock.len())), world.spawn());
            world.set(stall, self.items, dealt.to_vec());
            world.set(market, self.items, rest.to_vec());
            return Some(Outcome::Done);
        };
        (own.is_of(player) && own != other).then_some(())?;
        let exchanged = |stall: EntityId, old: i64, new: i64| {
            let mut items = world.get(stall)?.list(self.items).to_vec();
            *items.iter_mut().find(|item| **item == Value::Int(old))? = Value::Int(new);
            Some(items)
        };
        let Some((ours, theirs)) = exchanged(own, give, get).zip(exchanged(other, get, give)) else {
            return Some(Outcome::Lost);
        };
        world.set(own, self.items, ours);
        world.set(other, self.items, theirs);
        Some(Outcome::Won(get as u32))
    }

    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        let Some((market, stock)) = self.stock(world) else { return };
        let returned = world.owned_by(player).flat_map(|stall| stall.list(self.items));
        world.set(market, self.items, Vec::from_iter(stock.iter().chain(returned).cloned()));
        world.owned_by(player).for_each(|stall| world.despawn(stall.id()));
    }

    fn touches(&self, deal: &Deal) -> Option<Footprint> {
        match deal {
            Deal::Enter => None,
            Deal::Swap { own, other, .. } => Some(Footprint::writing([*own, *other])),
        }
    }

    /// Each item that is lost counts, and each copy of one after the first.
    fn violations(&self, world: &View) -> usize {
        let mut copies = vec![0usize; self.count];
        let mut forged = 0;
        for item in world.entities().flat_map(|stall| stall.list(self.items)) {
            let number = if let Value::Int(number) = item { usize::try_from(*number).ok() } else { None };
            *number.and_then(|number| copies.get_mut(number)).unwrap_or(&mut forged) += 1;
        }
        forged + copies.iter().map(|copies| copies.abs_diff(1)).sum::<usize>()
    }
}

/// In each frame, unless its last swap is undecided, it offers a random item for a random one of someone else's.
#[derive(Debug, Serialize, Deserialize)]
struct Trader {}

#[typetag::serde]
impl Behaviour for Trader {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, market) = wiring.store_ruled_by::<Market>("Trade")?;
        Ok(Prepared::new(move |actor| trade(actor, store, market.items)).keeping(store, 1))
    }
}

async fn trade(mut actor: Actor, store: StoreHandle, items: FieldId) -> Result<(), CallError> {
    let (mut random, mut errand) = (actor.seed().random(), Errand::default());
    loop {
        actor.frame().await;
        actor.read_all().await?;
        let stalls = actor.view(store).entities();
        let held = stalls.flat_map(|stall| stall.list(items).iter().map(move |item| (stall.id(), item)));
        let (mut own, mut others): (Vec<_>, Vec<_>) = held
            .filter_map(|(stall, item)| if let Value::Int(item) = item { Some((stall, *item)) } else { None })
            .partition(|(stall, _)| stall.is_of(actor.workspace()));
        // Rows differ from module to module, and the same world must lead to the same choice.
        [&mut own, &mut others].into_iter().for_each(|list| list.sort_unstable());
        if let Some((&(own, give), &(other, get))) = own.choose(&mut random).zip(others.choose(&mut random)) {
            errand.run(&actor, store, &Deal::Swap { own, give, other, get });
        } else if !actor.view(store).ids().iter().any(|stall| stall.is_of(actor.workspace())) {
            errand.run(&actor, store, &Deal::Enter);
        }
    }
}
