//! Rules whose entities record every operation that wrote them, so that a test can check the world against the tickets.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use plugsync::model::*;
use plugsync::rand::RngExt;
use plugsync::rand::seq::{IndexedRandom, IteratorRandom};
use serde::{Deserialize, Serialize};

use super::{Game, entry_of};

pub const SIDE: f64 = 400.0;
const STALLS: usize = 6;
const STARTING_COINS: i64 = 100;
const COINS: FieldId = FieldId(1);
const MARKS: FieldId = FieldId(2);

/// A game in which six hagglers trade, and the stalls drift, until 8 s. A haggler also takes from entities that only others see.
pub fn bazaar<'a>(cccm: &'a str, attributes: &'a str) -> Game<'a> {
    Game {
        fields: r#""position": Position, "coins": Int, "marks": List(Int)"#,
        rules: "Bazaar",
        server: "Viewer",
        server_hz: 1.0,
        client: "Haggler(stop_s: 8)",
        client_hz: 8.0,
        clients: 6,
        interval_ms: 40.0,
        cccm,
        attributes,
        ..Game::default()
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Bazaar {}

#[typetag::serde]
impl Rules for Bazaar {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(20.0))
    }
}

#[derive(Serialize, Deserialize)]
enum BazaarAction {
    /// Spawns an entity for the player, with no coins.
    Spawn(f64, f64),
    Walk(EntityId, f64, f64),
    /// Moves a coin. Only if `is_declared` does the operation declare beforehand which entities it touches.
    Take {
        from: EntityId,
        to: EntityId,
        is_declared: bool,
    },
}

impl Logic for Bazaar {
    /// The action, after the count of its player's earlier operations.
    type Operation = (u32, BazaarAction);
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for stall in 0..STALLS {
            let id = world.spawn();
            world.teleport(id, DVec3::new(stall as f64 * SIDE / STALLS as f64, stall as f64 * 60.0, 0.0));
            world.set(id, COINS, STARTING_COINS);
        }
    }

    fn apply(
        &self,
        (count, action): &(u32, BazaarAction),
        player: WorkspaceId,
        world: &mut World<'_>,
    ) -> Option<Outcome> {
        let mark = Value::Int(entry_of(player, *count));
        let marked = |entity: Entity<'_>| [entity.list(MARKS), std::slice::from_ref(&mark)].concat();
        match *action {
            BazaarAction::Spawn(x, y) => {
                let id = world.spawn();
                world.teleport(id, DVec3::new(x, y, 0.0));
                world.set(id, MARKS, vec![mark.clone()]);
            }
            BazaarAction::Walk(id, x, y) => {
                let walker = world.get(id)?;
                world.move_to(id, DVec3::new(x, y, 0.0), DVec3::ZERO);
                world.set(id, MARKS, marked(walker));
            }
            BazaarAction::Take { from, to, .. } => {
                let (from, to) =
                    world.get(from).zip(world.get(to)).filter(|(it, _)| from != to && it.int(COINS) > 0)?;
                world.set(from.id(), COINS, from.int(COINS) - 1);
                world.set(to.id(), COINS, to.int(COINS) + 1);
                world.set(to.id(), MARKS, marked(to));
            }
        }
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        for stall in world.entities().filter(|it| !it.id().is_of(it.id().owner())).take(STALLS / 2) {
            if world.tick() < 160 {
                world.move_to(stall.id(), (stall.position() + DVec3::X * 4.0) % SIDE, DVec3::ZERO);
            }
        }
    }

    /// A departed player's entities stay, with their coins, and are moved off the map.
    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        for entity in world.owned_by(player) {
            world.teleport(entity.id(), DVec3::NEG_ONE);
        }
    }

    fn touches(&self, (_, action): &(u32, BazaarAction)) -> Option<Footprint> {
        match *action {
            BazaarAction::Take { from, to, is_declared: true } => Some(Footprint::writing([from, to])),
            _ => None,
        }
    }
}

thread_local! {
    static TICKETS: RefCell<BTreeMap<i64, Ticket<Outcome>>> = RefCell::default();
    static SUBMITTED: RefCell<BTreeMap<WorkspaceId, u32>> = RefCell::default();
    static SEEN: RefCell<BTreeSet<EntityId>> = RefCell::default();
}

#[derive(Debug, Serialize, Deserialize)]
struct Haggler {
    stop_s: f64,
}

#[typetag::serde]
impl Behaviour for Haggler {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, stop_s) = (wiring.stores()[0].handle, self.stop_s);
        Ok(Prepared::new(move |actor| haggle(actor, store, stop_s)))
    }
}

async fn haggle(mut actor: Actor, store: StoreHandle, stop_s: f64) -> Result<(), CallError> {
    let (mut random, player) = (actor.seed().random(), actor.workspace());
    // A player who has returned goes on counting, so that no mark repeats.
    let first = SUBMITTED.with_borrow(|counts| counts.get(&player).copied().unwrap_or_default());
    for count in first.. {
        SUBMITTED.with_borrow_mut(|counts| counts.insert(player, count + 1));
        let is_active = actor.frame().await.secs() < stop_s;
        actor.read_all().await?;
        let ids = actor.view(store).ids().to_vec();
        SEEN.with_borrow_mut(|seen| seen.extend(ids.iter().filter(|id| !id.is_of(player))));
        let own = Vec::from_iter(ids.iter().copied().filter(|id| id.is_of(player)));
        let (x, y) = (random.random_range(0.0..SIDE), random.random_range(0.0..SIDE));
        let heard_of = SEEN.with_borrow(|seen| seen.iter().copied().choose(&mut random));
        let other = heard_of.filter(|_| random.random_bool(0.2)).or(ids.choose(&mut random).copied());
        let action = match (own.iter().min(), other, random.random_range(0..20)) {
            (Some(first), _, 1..=3) => BazaarAction::Walk(*first, x, y),
            (Some(to), Some(from), 4..) => BazaarAction::Take { from, to: *to, is_declared: random.random() },
            _ => BazaarAction::Spawn(x, y),
        };
        if is_active {
            let ticket = actor.submit(store, &(count, action));
            TICKETS.with_borrow_mut(|tickets| tickets.insert(entry_of(player, count), ticket));
        }
    }
    Ok(())
}

/// Forgets what this thread's hagglers have done.
pub fn reset() {
    TICKETS.take();
    SUBMITTED.take();
    SEEN.take();
}

/// Forgets the operations of some players that have no verdict from a server, and now never will.
pub fn forget_open_operations(players: &[WorkspaceId]) {
    let is_open = |ticket: &Ticket<Outcome>| matches!(ticket.outcome(), None | Some(Err(CallError::Unreachable)));
    TICKETS.with_borrow_mut(|tickets| tickets.retain(|mark, ticket| !(is_of_any(*mark, players) && is_open(ticket))));
}

/// How many operations of some players have no verdict yet.
pub fn open_operations(players: &[WorkspaceId]) -> usize {
    let is_open = |(mark, ticket): &(&i64, &Ticket<Outcome>)| is_of_any(**mark, players) && ticket.outcome().is_none();
    TICKETS.with_borrow(|tickets| tickets.iter().filter(is_open).count())
}

fn is_of_any<'a>(mark: i64, players: impl IntoIterator<Item = &'a WorkspaceId>) -> bool {
    players.into_iter().any(|player| entry_of(*player, 0) / 1_000_000 == mark / 1_000_000)
}

/// How many of this thread's operations were done, and how many interrupted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct OperationCounts {
    pub done: usize,
    pub interrupted: usize,
}

#[track_caller]
pub fn assert_coins_are_conserved(world: &View) {
    let coins: i64 = world.entities().map(|entity| entity.int(COINS)).sum();
    assert_eq!(coins, STARTING_COINS * STALLS as i64, "coins were made or lost");
}

/// Checks a world against the tickets, and against every entity of another player that a haggler has seen. Only the
/// operations of the `departed` may still be open.
#[track_caller]
pub fn audit(world: &View, departed: &BTreeSet<WorkspaceId>) -> OperationCounts {
    assert_coins_are_conserved(world);
    for id in SEEN.take() {
        assert!(world.find(id).is_some(), "{id} was seen, and is lost");
    }
    let mut marks = BTreeSet::new();
    for entity in world.entities() {
        let is_off_map = entity.position() == DVec3::NEG_ONE;
        assert_eq!(is_off_map, departed.iter().any(|player| entity.id().is_of(*player)), "{}", entity.id());
        for mark in entity.list(MARKS) {
            assert!(matches!(mark, Value::Int(mark) if marks.insert(*mark)), "{mark:?} took effect twice");
        }
    }
    let mut counts = OperationCounts::default();
    for (mark, ticket) in TICKETS.take() {
        match ticket.outcome() {
            _ if is_of_any(mark, departed) => {}
            Some(Ok(_)) => {
                assert!(marks.contains(&mark), "{mark} was acknowledged, and is lost");
                counts.done += 1;
            }
            Some(Err(CallError::Interrupted)) => counts.interrupted += 1,
            Some(Err(_)) => assert!(!marks.contains(&mark), "{mark} was refused, and took effect"),
            None => panic!("{mark} has no verdict"),
        }
    }
    counts
}
