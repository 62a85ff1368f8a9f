//! The kit's two games of operations, and their players.
//!
//! Each operation carries a stamp, one more than its player's last, and leaves it on the lasting entities that it
//! writes. So a view tells which of a player's operations it shows, whatever else it has guessed.

mod chase;
mod market;

use plugsync_workspace_model::{
    Actor, Assets, Behaviour, CallError, Count, Entity, EntityId, FieldId, FieldKind, Logic,
};
use plugsync_workspace_model::{NonNegative, Outcome, Positive, Prepared, Problem, Random, Rulebook, Rules, Schema};
use plugsync_workspace_model::{StoreHandle, Ticket, Value, View, Wiring, WorkspaceId, World};
use serde::{Deserialize, Serialize};

use chase::Chase;
use market::Market;

pub(crate) const TICK_HZ: f64 = 20.0;

/// The type of both games.
pub(crate) const FIELDS: &str =
    r#"{"stamps": List(Int), "count": Int, "items": List(Int), "position": Position, "velocity": Velocity}"#;
/// For each seat, the stamp of its last operation on the entity.
const STAMPS: FieldId = FieldId(0);
const COUNT: FieldId = FieldId(1);
const ITEMS: FieldId = FieldId(2);
/// Players past this many share the last seat.
const SEATS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Game {
    /// It steps, spawns and despawns, and judges by what a player saw.
    Chase,
    /// It does not step. It declares what operations touch, transforms them, and has an invariant.
    Market,
}

impl Game {
    pub(crate) const ALL: [Self; 2] = [Self::Chase, Self::Market];
}

/// The rules of the conformance kit's games.
#[derive(Debug, Serialize, Deserialize)]
struct ConformanceRules {
    game: Game,
    #[serde(default)]
    has_several_masters: bool,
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
            Game::Chase => Rulebook::new(Chase { steps_spawn: !self.has_several_masters }, Positive::clamped(TICK_HZ)),
            Game::Market => Rulebook::new(Market, Positive::clamped(TICK_HZ)),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Stamped<A> {
    stamp: i64,
    /// `None` enters the game: it spawns the player's piece.
    act: Option<A>,
}

/// Rules that come with a way to play them.
trait Playable: Logic<Operation = Stamped<Self::Act>> {
    type Act: Serialize;

    fn choose(piece: EntityId, view: &View, random: &mut Random) -> Option<Self::Act>;
}

/// Servers have the even seats, and clients the odd ones.
fn seat(player: WorkspaceId) -> usize {
    usize::from(player.index).saturating_add((player.instance as usize).saturating_mul(2)).min(SEATS - 1)
}

/// Whether an entity bears the stamp of a player's operation with that number, or of a later one.
pub(crate) fn bears_stamp(entity: Entity<'_>, player: WorkspaceId, number: u64) -> bool {
    matches!(entity.list(STAMPS).get(seat(player)), Some(Value::Int(stamp)) if stamp.unsigned_abs() > number)
}

fn leave_stamp(entity: EntityId, player: WorkspaceId, stamp: i64, world: &mut World<'_>) {
    let mut stamps = world.get(entity).map_or(Vec::new(), |entity| entity.list(STAMPS).to_vec());
    stamps.resize(stamps.len().max(seat(player) + 1), Value::Int(0));
    stamps[seat(player)] = Value::Int(stamp);
    world.set(entity, STAMPS, stamps);
}

fn enter(player: WorkspaceId, stamp: i64, world: &mut World<'_>) -> Outcome {
    let piece = world.spawn();
    leave_stamp(piece, player, stamp, world);
    Outcome::Done
}

/// Whether a player has spawned it to stand for them.
fn is_piece(entity: Entity<'_>) -> bool {
    entity.id().spawner.part() == 0 && !entity.list(STAMPS).is_empty()
}

/// The behaviour of the conformance kit's players.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct ConformancePlayer {
    /// After this long it only reads.
    for_s: NonNegative,
    operations_per_frame: Count<100>,
}

#[typetag::serde]
impl Behaviour for ConformancePlayer {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        self.playing::<Chase>(wiring).or_else(|_| self.playing::<Market>(wiring))
    }
}

impl ConformancePlayer {
    fn playing<G: Playable>(self, wiring: &Wiring) -> Result<Prepared, Problem> {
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
                acts.for_each(|act| drop(submit(Some(act))));
            } else if entry.as_ref().is_none_or(|ticket| ticket.outcome().is_some()) {
                entry = Some(submit(None));
            }
        }
    }
}
