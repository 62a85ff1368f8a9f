//! The kit's two games of operations, and their players.

mod chase;
mod market;
mod pieces;

use plugsync_workspace_model::{
    Actor, Assets, Behaviour, CallError, Count, Entity, FieldKind, NonNegative, Outcome, Positive, Prepared, Problem,
    Rulebook, Rules, Schema, StoreHandle, Ticket, Wiring,
};
use serde::{Deserialize, Serialize};

use chase::ChaseRules;
use market::MarketRules;
pub(crate) use pieces::has_stamp;
use pieces::{Playable, Stamped, is_piece};

pub(crate) const TICK_HZ: f64 = 20.0;

/// The fields of the entity type that both games use.
pub(crate) const FIELDS: &str =
    r#"{"stamps": List(Int), "count": Int, "items": List(Int), "position": Position, "velocity": Velocity}"#;
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Game")]
pub(crate) enum TestGame {
    /// Rules that step, spawn and despawn, and that judge an operation by what its player saw.
    Chase,
    /// Rules that do not step. They declare what operations touch, transform operations, and have an invariant.
    Market,
}

impl TestGame {
    pub(crate) const ALL: [Self; 2] = [Self::Chase, Self::Market];
}

/// The rules of the conformance kit's games.
#[derive(Debug, Serialize, Deserialize)]
struct ConformanceRules {
    game: TestGame,
}

#[typetag::serde]
impl Rules for ConformanceRules {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let list = || FieldKind::List(Box::new(FieldKind::Int));
        let kinds = [list(), FieldKind::Int, list(), FieldKind::Position, FieldKind::Velocity];
        if !schema.fields().iter().map(|field| &field.kind).take(kinds.len()).eq(&kinds) {
            return Err(Problem::new("ConformanceRules has a type of its own", format!("give it `fields: {FIELDS}`")));
        }
        match self.game {
            TestGame::Chase => Rulebook::new(ChaseRules, Positive::clamped(TICK_HZ)),
            TestGame::Market => Rulebook::new(MarketRules, Positive::clamped(TICK_HZ)),
        }
    }
}

/// The behaviour of the conformance kit's players.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct ConformancePlayer {
    /// How long the player submits operations. Afterwards it only reads.
    for_s: NonNegative,
    operations_per_frame: Count<100>,
}

#[typetag::serde]
impl Behaviour for ConformancePlayer {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        self.prepare_for::<ChaseRules>(wiring).or_else(|_| self.prepare_for::<MarketRules>(wiring))
    }
}

impl ConformancePlayer {
    fn prepare_for<G: Playable>(self, wiring: &Wiring) -> Result<Prepared, Problem> {
        let (store, _) = wiring.store_ruled_by::<G>("ConformanceRules")?;
        Ok(Prepared::new(move |actor| self.play::<G>(actor, store)))
    }

    async fn play<G: Playable>(self, mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
        let (start, mut random, mut stamp) = (actor.now(), actor.seed().random(), 0);
        let mut entry: Option<Ticket<Outcome>> = None;
        loop {
            actor.frame().await;
            actor.read_all().await?;
            if (actor.now() - start).secs() >= self.for_s.get() {
                continue;
            }
            let mut submit = |act: Option<G::Act>| {
                stamp += 1;
                actor.submit(store, &Stamped { stamp, act })
            };
            let view = actor.view(store);
            let own = view.entities().filter(|it| it.id().owner() == actor.workspace() && is_piece(*it));
            if let Some(piece) = own.map(Entity::id).min() {
                let acts = (0..self.operations_per_frame.get()).filter_map(|_| G::choose(piece, view, &mut random));
                for act in acts {
                    submit(Some(act));
                }
            } else if entry.as_ref().is_none_or(|ticket| ticket.outcome().is_some()) {
                entry = Some(submit(None));
            }
        }
    }
}
