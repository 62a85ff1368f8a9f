//! Rules whose store lists every accepted operation, so that a test can check the store against the tickets with no
//! help from the product.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

use plugsync::model::*;
use serde::{Deserialize, Serialize};

use super::Game;

/// The modules that accept rules with a `step`.
pub const STEPPING: [&str; 9] = [
    "NonPredictive",
    "Interpolation",
    "ClientPrediction",
    "LocalLag",
    "Lockstep",
    "Rollback",
    "Rollback(peer_to_peer: true, input_delay: 2)",
    "Pessimistic",
    "Centralized",
];
/// The safe modules that accept only rules without a `step`.
pub const STEPLESS: [&str; 2] = ["Semmo", "Transform"];

/// A game of three clients that run the behaviour `scribe`. The rules step at 60 Hz, unless the module forbids steps.
pub fn journal<'a>(cccm: &'a str, scribe: &'a str) -> Game<'a> {
    let is_stepless = STEPLESS.iter().chain(&["LastWriterWins"]).any(|still| cccm.starts_with(still));
    Game {
        fields: r#""position": Position, "entries": List(Int)"#,
        rules: if is_stepless { "Journal(steps: false)" } else { "Journal" },
        server: "Viewer",
        client: scribe,
        client_hz: 20.0,
        clients: 3,
        interval_ms: 50.0,
        cccm,
        ..Game::default()
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Journal {
    steps: bool,
    /// Until this tick, each step moves the journal's entity by one unit.
    rests_at: Tick,
    /// From this tick on, a step is not deterministic: it depends on how many steps have run in the whole process.
    strays_at: Option<Tick>,
}

impl Default for Journal {
    fn default() -> Self {
        Self { steps: true, rests_at: 300, strays_at: None }
    }
}

#[typetag::serde]
impl Rules for Journal {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let (&Self { rests_at, strays_at, .. }, tick_hz) = (self, Positive::clamped(60.0));
        match self.steps {
            true => Rulebook::new(JournalLogic::<true> { rests_at, strays_at }, tick_hz),
            false => Rulebook::new(JournalLogic::<false> { rests_at, strays_at }, tick_hz),
        }
    }
}

struct JournalLogic<const STEPS: bool> {
    rests_at: Tick,
    strays_at: Option<Tick>,
}

const ENTRIES: FieldId = FieldId(1);

/// The rules refuse every seventh entry.
pub fn is_accepted(entry: i64) -> bool {
    entry % 1_000_000 % 7 != 3
}

impl<const STEPS: bool> Logic for JournalLogic<STEPS> {
    /// The player's own count. The entry is that count plus a million times a number for the player.
    type Operation = u32;
    const STEPS: bool = STEPS;
    const TRANSFORMS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
    }

    /// The outcome is the entry's index in the journal.
    fn apply(&self, count: &u32, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let entry = Some(entry_of(player, *count)).filter(|entry| is_accepted(*entry))?;
        let journal = world.entities().next()?;
        world.set(journal.id(), ENTRIES, [journal.list(ENTRIES), &[Value::Int(entry)]].concat());
        Some(Outcome::Won(journal.list(ENTRIES).len() as u32))
    }

    /// Makes invalid writes, as a cheat could cause. They must not end the game.
    fn leave(&self, _: WorkspaceId, world: &mut World<'_>) {
        for journal in world.entities() {
            world.teleport(journal.id(), DVec3::NAN);
        }
    }

    fn step(&self, world: &mut World<'_>) {
        static STEPS_RUN: AtomicI64 = AtomicI64::new(0);
        let Some(journal) = world.entities().next().filter(|_| world.tick() <= self.rests_at) else { return };
        let has_strayed = self.strays_at.is_some_and(|tick| world.tick() >= tick);
        let stray = if has_strayed { STEPS_RUN.fetch_add(1, Ordering::Relaxed) as f64 } else { 0.0 };
        // A 2D game that negates a vector gets a z of -0, which must reach a late joiner unchanged.
        world.move_to(journal.id(), (journal.position() + DVec3::new(1.0, stray, 0.0)).with_z(-0.0), DVec3::ZERO);
    }
}

pub fn entry_of(player: WorkspaceId, count: u32) -> i64 {
    (i64::from(player.index) * 100 + i64::from(player.instance)) * 1_000_000 + i64::from(count)
}

pub fn entries(view: &View) -> Vec<i64> {
    let items = view.entities().flat_map(|journal| journal.list(ENTRIES));
    items.map(|item| if let Value::Int(entry) = item { *entry } else { unreachable!() }).collect()
}

thread_local! {
    static TICKETS: RefCell<BTreeMap<i64, Ticket<Outcome>>> = RefCell::default();
}

/// Takes the verdict on each entry that this thread's scribes have submitted since the last call.
pub fn take_verdicts() -> BTreeMap<i64, Option<Verdict>> {
    TICKETS.take().into_iter().map(|(entry, ticket)| (entry, ticket.outcome())).collect()
}

/// Submits `burst` entries in each frame until `stop_s`. Panics if a read lacks an entry that has been acknowledged.
#[derive(Debug, Serialize, Deserialize)]
struct Scribe {
    stop_s: f64,
    burst: Option<u32>,
    /// If given, the scribe acts only once in this many frames.
    every: Option<u32>,
}

#[typetag::serde]
impl Behaviour for Scribe {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, stop_s, burst) = (wiring.stores()[0].handle, self.stop_s, self.burst.unwrap_or(1));
        let every = self.every.unwrap_or(1);
        Ok(Prepared::new(move |actor| submit_entries(actor, store, stop_s, [burst, every])))
    }
}

async fn submit_entries(
    mut actor: Actor,
    store: StoreHandle,
    stop_s: f64,
    [burst, every]: [u32; 2],
) -> Result<(), CallError> {
    let mut tickets: Vec<Ticket<Outcome>> = Vec::new();
    for frame in actor.workspace().instance * every / 3.. {
        let is_active = actor.frame().await.secs() < stop_s && frame % every == 0;
        let newest = tickets.iter().rposition(|ticket| matches!(ticket.outcome(), Some(Ok(_))));
        actor.read_all().await?;
        if let Some(entry) = newest.map(|count| entry_of(actor.workspace(), count as u32)) {
            assert!(entries(actor.view(store)).contains(&entry), "{entry} is not shown at {:?}", actor.now());
        }
        for _ in 0..if is_active { burst } else { 0 } {
            let count = tickets.len() as u32;
            tickets.push(actor.submit(store, &count));
            TICKETS
                .with_borrow_mut(|all| all.insert(entry_of(actor.workspace(), count), tickets[count as usize].clone()));
        }
    }
    Ok(())
}
