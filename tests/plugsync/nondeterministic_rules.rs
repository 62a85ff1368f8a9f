//! `check --determinism` finds rules that depend on more than the world, and passes those that do not.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use plugsync::conform::{Determinism, check_determinism};
use plugsync::model::*;
use plugsync::runtime::Plan;
use serde::{Deserialize, Serialize};

use crate::support::{Sandbox, project};

/// When the vices of a step set in.
const ONSET: Tick = 70;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Vice {
    Sound,
    CountsItsSteps,
    ReadsTheClock,
    FollowsHashOrder,
    /// Goes by the furthest tick that it has seen, which only going back brings out.
    RemembersTheFuture,
    FlipsTheSignOfZero,
    SpawnsEveryOtherTime,
    CountsInItsVerdicts,
    CountsItsStarts,
    CountsDepartures,
}

#[derive(Debug, Serialize, Deserialize)]
struct Vicious {
    vice: Vice,
}

#[typetag::serde]
impl Rules for Vicious {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(
            Meter { vice: self.vice, hidden: AtomicU64::new(0), born: Instant::now() },
            Positive::clamped(10.0),
        )
    }
}

struct Meter {
    vice: Vice,
    hidden: AtomicU64,
    born: Instant,
}

const LEVEL: FieldId = FieldId(1);

impl Meter {
    /// How often this has been asked, under that vice. It is 0 under any other.
    fn count(&self, vice: Vice) -> u64 {
        if self.vice == vice { self.hidden.fetch_add(1, Relaxed) } else { 0 }
    }
}

impl Logic for Meter {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for _ in 0..3 {
            let gauge = world.spawn();
            world.set(gauge, LEVEL, self.count(Vice::CountsItsStarts) as f64);
        }
    }

    fn apply(&self, (): &(), _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let seen = world.seen().fold(0.0, |sum, gauge| 2.0 * sum + gauge.number(LEVEL));
        Some(Outcome::Won(seen as u32 ^ self.count(Vice::CountsInItsVerdicts) as u32))
    }

    fn step(&self, world: &mut World<'_>) {
        let (gauge, tick) = (world.entities().nth(1).unwrap().id(), world.tick());
        let level = match self.vice {
            _ if tick < ONSET => tick as f64,
            Vice::ReadsTheClock => self.born.elapsed().as_secs_f64(),
            Vice::FollowsHashOrder => {
                let (hasher, mut digits) = (RandomState::new(), Vec::from_iter(0..14));
                digits.sort_by_key(|digit| hasher.hash_one(digit));
                digits.into_iter().fold(0.0, |number, digit| 14.0 * number + f64::from(digit))
            }
            Vice::RemembersTheFuture => self.hidden.fetch_max(tick, Relaxed).max(tick) as f64,
            Vice::FlipsTheSignOfZero => [0.0, -0.0][self.count(self.vice) as usize % 2],
            _ => (tick + self.count(Vice::CountsItsSteps)) as f64,
        };
        world.set(gauge, LEVEL, level);
        if tick >= ONSET && self.count(Vice::SpawnsEveryOtherTime) % 2 == 1 {
            world.spawn();
        }
    }

    fn leave(&self, _: WorkspaceId, world: &mut World<'_>) {
        let gauge = world.entities().next().unwrap().id();
        world.set(gauge, LEVEL, self.count(Vice::CountsDepartures) as f64);
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct MeterReader {}

#[typetag::serde]
impl Behaviour for MeterReader {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, _) = wiring.store_ruled_by::<Meter>("Vicious")?;
        Ok(Prepared::new(move |mut actor: Actor| async move {
            loop {
                actor.frame().await;
                actor.read_all().await?;
                actor.submit(store, &());
            }
        }))
    }
}

/// Its module would break the game off at the first difference.
fn game(vice: Vice) -> String {
    format!(
        r#"Architecture(
            name: "meters",
            types: {{"Gauge": Type(fields: {{"spare": Int, "level": Scalar}}, rules: Vicious(vice: {vice:?}))}},
            workspaces: {{
                "server": Workspace(components: {{"gauges": Store(of: "Gauge")}}),
                "client": Workspace(components: {{
                    "game": Actor(behaviour: MeterReader, rate_hz: 3),
                    "gauges": Store(of: "Gauge"),
                }}),
            }},
            connectors: [
                Call(from: "client.game", to: "client.gauges"),
                Sync(name: "meters", stores: ["server.gauges", "client.gauges"], authority: "server.gauges",
                    interval_ms: 100, lag_compensation_ms: 500, cccm: Lockstep),
            ],
        )"#
    )
}

fn check(vice: Vice) -> Determinism {
    let plan = Plan::from_ron("the game", &game(vice), &mut Assets::none()).unwrap_or_else(|errors| panic!("{errors}"));
    check_determinism([&plan]).unwrap()
}

#[test]
fn the_first_tick_and_field_that_differ_are_named() {
    let vices = [
        (Vice::CountsItsSteps, "is Number(70.0), but Number(71.0) when the turn is evaluated again"),
        (Vice::ReadsTheClock, "`level` of the entity"),
        (Vice::FollowsHashOrder, "`level` of the entity"),
        (Vice::RemembersTheFuture, "when it is re-simulated from an earlier state"),
        (Vice::FlipsTheSignOfZero, "is Number(0.0), but Number(-0.0)"),
        (Vice::SpawnsEveryOtherTime, "does not exist, but does"),
    ];
    for (vice, what) in vices {
        let Determinism::Diverged(found) = check(vice) else { panic!("{vice:?} is not found") };
        assert_eq!((&*found.connector, found.tick, &*found.turn), ("meters", ONSET, "the step to tick 70"), "{found}");
        assert!(found.what.contains(what), "{found}");
    }
    insta::assert_snapshot!(check(Vice::CountsItsSteps));
}

#[test]
fn verdicts_starts_and_departures_are_compared_too() {
    let vices = [
        (Vice::CountsInItsVerdicts, "after operation 0 of client, the verdict is Ok(Won("),
        (Vice::CountsItsStarts, "after the start of the world, `level`"),
        (Vice::CountsDepartures, "after the departure of client, `level`"),
    ];
    for (vice, what) in vices {
        let found = check(vice).to_string();
        assert!(found.contains(what), "{found}");
    }
}

#[test]
fn sound_rules_pass() {
    let found = check(Vice::Sound);
    assert!(matches!(found, Determinism::Agreed { turns: 380.., operations: 80.., .. }), "{found}");
}

#[test]
fn the_command_says_what_it_tried_or_that_there_is_nothing_to_try() {
    let sandbox = Sandbox::with_stock_files();
    for game in ["arena", "trade", "list"] {
        let file = project(&format!("experiments/{game}/{game}.ron"));
        let said = sandbox.ok(&format!("check --determinism '{}'", file.display()));
        assert!(said.contains(": ok: in ") && said.contains("came out the same"), "{said}");
    }
    assert!(sandbox.ok("check --determinism villager.ron").contains("no type on a sync connector has rules"));
    assert!(sandbox.refused("check --determinism lost.ron").contains("cannot read lost.ron"));
}
