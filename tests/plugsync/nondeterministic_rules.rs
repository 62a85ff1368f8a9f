//! `check --determinism` catches rules that depend on anything but the world, and passes deterministic rules.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use plugsync::conform::{Determinism, check_determinism};
use plugsync::model::*;
use plugsync::runtime::Plan;
use serde::{Deserialize, Serialize};

use crate::support::{Sandbox, project};

/// The tick at which the bugs in `step` begin.
const ONSET: Tick = 70;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Nondeterminism {
    Sound,
    CountsItsSteps,
    ReadsTheClock,
    FollowsHashOrder,
    /// Uses the highest tick that it has seen, which only a rollback reveals.
    RemembersTheFuture,
    FlipsTheSignOfZero,
    SpawnsEveryOtherTime,
    CountsInItsVerdicts,
    CountsItsStarts,
    CountsDepartures,
}

#[derive(Debug, Serialize, Deserialize)]
struct Vicious {
    vice: Nondeterminism,
}

#[typetag::serde]
impl Rules for Vicious {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(
            MeterLogic { vice: self.vice, hidden: AtomicU64::new(0), created: Instant::now() },
            Positive::clamped(10.0),
        )
    }
}

struct MeterLogic {
    vice: Nondeterminism,
    hidden: AtomicU64,
    created: Instant,
}

const LEVEL: FieldId = FieldId(1);

impl MeterLogic {
    /// How many times this method has been called before, if the rules have that bug. Otherwise 0.
    fn count(&self, vice: Nondeterminism) -> u64 {
        if self.vice == vice { self.hidden.fetch_add(1, Relaxed) } else { 0 }
    }
}

impl Logic for MeterLogic {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for _ in 0..3 {
            let gauge = world.spawn();
            world.set(gauge, LEVEL, self.count(Nondeterminism::CountsItsStarts) as f64);
        }
    }

    fn apply(&self, (): &(), _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let seen = world.seen().fold(0.0, |sum, gauge| 2.0 * sum + gauge.number(LEVEL));
        Some(Outcome::Won(seen as u32 ^ self.count(Nondeterminism::CountsInItsVerdicts) as u32))
    }

    fn step(&self, world: &mut World<'_>) {
        let (gauge, tick) = (world.entities().nth(1).unwrap().id(), world.tick());
        let level = match self.vice {
            _ if tick < ONSET => tick as f64,
            Nondeterminism::ReadsTheClock => self.created.elapsed().as_secs_f64(),
            Nondeterminism::FollowsHashOrder => {
                let (hasher, mut digits) = (RandomState::new(), Vec::from_iter(0..14));
                digits.sort_by_key(|digit| hasher.hash_one(digit));
                digits.into_iter().fold(0.0, |number, digit| 14.0 * number + f64::from(digit))
            }
            Nondeterminism::RemembersTheFuture => self.hidden.fetch_max(tick, Relaxed).max(tick) as f64,
            Nondeterminism::FlipsTheSignOfZero => [0.0, -0.0][self.count(self.vice) as usize % 2],
            _ => (tick + self.count(Nondeterminism::CountsItsSteps)) as f64,
        };
        world.set(gauge, LEVEL, level);
        if tick >= ONSET && self.count(Nondeterminism::SpawnsEveryOtherTime) % 2 == 1 {
            world.spawn();
        }
    }

    fn leave(&self, _: WorkspaceId, world: &mut World<'_>) {
        let gauge = world.entities().next().unwrap().id();
        world.set(gauge, LEVEL, self.count(Nondeterminism::CountsDepartures) as f64);
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct MeterReader {}

#[typetag::serde]
impl Behaviour for MeterReader {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, _) = wiring.store_ruled_by::<MeterLogic>("Vicious")?;
        Ok(Prepared::new(move |mut actor: Actor| async move {
            loop {
                actor.frame().await;
                actor.read_all().await?;
                actor.submit(store, &());
            }
        }))
    }
}

/// The game uses `Lockstep`, which would end it at the first difference between replicas.
fn game(vice: Nondeterminism) -> String {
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

fn check(vice: Nondeterminism) -> Determinism {
    let plan = Plan::from_ron("the game", &game(vice), &mut Assets::none()).unwrap_or_else(|errors| panic!("{errors}"));
    check_determinism([&plan]).unwrap()
}

#[test]
fn the_first_tick_and_field_that_differ_are_named() {
    let bugs = [
        (Nondeterminism::CountsItsSteps, "is Number(70.0), but Number(71.0) when the turn is evaluated again"),
        (Nondeterminism::ReadsTheClock, "`level` of the entity"),
        (Nondeterminism::FollowsHashOrder, "`level` of the entity"),
        (Nondeterminism::RemembersTheFuture, "when it is re-simulated from an earlier state"),
        (Nondeterminism::FlipsTheSignOfZero, "is Number(0.0), but Number(-0.0)"),
        (Nondeterminism::SpawnsEveryOtherTime, "does not exist, but does"),
    ];
    for (vice, what) in bugs {
        let Determinism::Diverged(found) = check(vice) else { panic!("{vice:?} is not found") };
        assert_eq!((&*found.connector, found.tick, &*found.turn), ("meters", ONSET, "the step to tick 70"), "{found}");
        assert!(found.what.contains(what), "{found}");
    }
    insta::assert_snapshot!(check(Nondeterminism::CountsItsSteps));
}

#[test]
fn verdicts_starts_and_departures_are_compared_too() {
    let bugs = [
        (Nondeterminism::CountsInItsVerdicts, "after operation 0 of client, the verdict is Ok(Won("),
        (Nondeterminism::CountsItsStarts, "after the start of the world, `level`"),
        (Nondeterminism::CountsDepartures, "after the departure of client, `level`"),
    ];
    for (vice, what) in bugs {
        let found = check(vice).to_string();
        assert!(found.contains(what), "{found}");
    }
}

#[test]
fn sound_rules_pass() {
    let found = check(Nondeterminism::Sound);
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
