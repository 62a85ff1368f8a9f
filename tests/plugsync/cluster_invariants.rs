//! Rules that know nothing of masters keep their invariants in a cluster, with no footprints.

use plugsync::model::*;
use plugsync_runtime::{Observation, Probe};
use plugsync_workspace_model::{Master, OperationId, Store};
use serde::{Deserialize, Serialize};

use crate::support::{Cluster, Decisions, Game, client, masters, script};

const ZONES: &str = "placement: Cluster(zones: Zones(area: (300, 100), columns: 3))";
const LINKS: &str =
    "Uniform(min_ms: 5, max_ms: 30), backbone: Network(delay: Uniform(min_ms: 5, max_ms: 30), loss: 0.05)";
const COINS: FieldId = FieldId(1);
const AGE: FieldId = FieldId(2);
const PURSES: usize = 6;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Variant {
    /// In each step, the richest purse pays the poorest a coin, until all are equal.
    Levelling,
    /// A purse drops each of its coins, as an entity, in the next zone.
    Dropping,
    /// The purses only grow older.
    Ageing,
    /// An operation takes a coin from a purse, unless that would leave all purses together with fewer than 3.
    KeepingThree,
    /// The world starts empty. An operation spawns an entity, unless there is one.
    FirstComer,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Purses {
    variant: Variant,
}

#[typetag::serde]
impl Rules for Purses {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(*self, Positive::clamped(20.0))
    }
}

impl Logic for Purses {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for place in (0..PURSES).filter(|_| !matches!(self.variant, Variant::FirstComer)) {
            let purse = world.spawn();
            world.teleport(purse, DVec3::new(25.0 + 50.0 * place as f64, 50.0, 0.0));
            let coins = if matches!(self.variant, Variant::KeepingThree) { 1 } else { 4 * place as i64 };
            world.set(purse, COINS, coins);
        }
    }

    fn apply(&self, (): &(), player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let all = Vec::from_iter(world.entities());
        if matches!(self.variant, Variant::FirstComer) {
            all.is_empty().then(|| world.spawn())?;
        } else {
            let purse = all[player.instance as usize];
            let is_allowed = purse.int(COINS) > 0 && all.iter().map(|it| it.int(COINS)).sum::<i64>() > 3;
            is_allowed.then(|| world.set(purse.id(), COINS, 0))?;
        }
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        // The purses reach their zones' servers first.
        if world.tick() < 20 {
            return;
        }
        let purses = Vec::from_iter(world.entities().filter(|it| it.int(AGE) >= 0));
        for purse in &purses {
            world.set(purse.id(), AGE, purse.int(AGE) + 1);
        }
        let by_coins = |purse: &&Entity<'_>| purse.int(COINS);
        match (self.variant, purses.iter().max_by_key(by_coins), purses.iter().min_by_key(by_coins)) {
            (Variant::Levelling, Some(rich), Some(poor)) if rich.int(COINS) > poor.int(COINS) + 1 => {
                world.set(rich.id(), COINS, rich.int(COINS) - 1);
                world.set(poor.id(), COINS, poor.int(COINS) + 1);
            }
            (Variant::Dropping, ..) => {
                for purse in purses.iter().filter(|it| it.int(COINS) > 0) {
                    world.set(purse.id(), COINS, purse.int(COINS) - 1);
                    let coin = world.spawn();
                    world.teleport(coin, (purse.position() + DVec3::X * 100.0) % 300.0);
                    world.set(coin, COINS, 1);
                    world.set(coin, AGE, -1);
                }
            }
            _ => {}
        }
    }

    fn leave(&self, _: WorkspaceId, _: &mut World<'_>) {}
}

/// Applies what each master commits to one store, and records that store's sum of coins after each turn.
struct Ledger {
    world: Store,
    sums: Vec<i64>,
    decisions: Decisions,
}

impl Probe for Ledger {
    fn observe(&mut self, now: Time, node: NodeId, sync: usize, observation: Observation<'_>) {
        if let Observation::Decided { adopted: Some(writes), .. } = observation {
            self.world.apply(writes, Master::first(node), now);
            self.sums.push(self.world.view().entities().map(|it| it.int(COINS)).sum());
        }
        self.decisions.observe(now, node, sync, observation);
    }
}

/// Runs for 20 s. If they `act`, six players submit one operation each, at the same time.
fn play(variant: &str, act: bool, seed: u64) -> Ledger {
    let behaviour = script(|mut actor, store| async move {
        while actor.frame().await.secs() < 1.0 {}
        actor.submit(store, &());
        loop {
            actor.frame().await;
        }
    });
    let rules = format!("Purses(variant: {variant})");
    let game = Game {
        fields: r#""position": Position, "coins": Int, "age": Int"#,
        rules: &rules,
        server: "Viewer",
        client: if act { &behaviour } else { "Viewer" },
        clients: PURSES as u32,
        interval_ms: 100.0,
        attributes: ZONES,
        ..Game::default()
    };
    let cluster = Cluster::of(3, game);
    let world = plugsync_runtime::first_state(&cluster.plan(), 0);
    let mut ledger = Ledger { world, sums: Vec::new(), decisions: Decisions::default() };
    let mut simulation = cluster.start(LINKS, seed, Some(&mut ledger));
    simulation.run_until(Time::from_secs(20.0)).unwrap();
    let entities = masters(&simulation).len();
    drop(simulation);
    assert_eq!(entities, ledger.world.view().len());
    ledger
}

fn coins(ledger: &Ledger) -> Vec<i64> {
    ledger.world.view().entities().map(|it| it.int(COINS)).collect()
}

#[test]
fn a_step_that_pays_from_one_master_to_another_neither_makes_nor_loses_a_coin() {
    for seed in 0..8 {
        let ledger = play("Levelling", false, seed);
        assert!(ledger.sums.iter().all(|sum| *sum == 60), "seed {seed}");
        assert_eq!(coins(&ledger), [10; PURSES], "seed {seed}");
    }
}

#[test]
fn a_step_that_spawns_in_another_zone_spawns_once() {
    for seed in 0..4 {
        let ledger = play("Dropping", false, seed);
        assert!(ledger.sums.iter().all(|sum| *sum == 60), "seed {seed}");
        assert_eq!(ledger.world.view().len(), PURSES + 60, "seed {seed}");
    }
}

#[test]
fn changes_that_do_not_depend_on_each_other_neither_wait_nor_move() {
    let ledger = play("Ageing", false, 1);
    // Ticks 20 to 399 have run. The four purses outside the first zone were handed over once, at the start.
    assert!(ledger.world.view().entities().all(|purse| purse.int(AGE) == 380));
    assert_eq!(ledger.decisions.hand_overs, 4);
}

#[test]
fn an_operation_is_judged_by_what_it_only_reads() {
    for seed in 0..8 {
        let ledger = play("KeepingThree", true, seed);
        let deciders = std::collections::BTreeSet::from_iter(ledger.decisions.deciders.values());
        assert!(deciders.len() > 1 && ledger.decisions.deciders.len() == PURSES);
        assert_eq!(coins(&ledger).iter().sum::<i64>(), 3, "seed {seed}");
    }
}

#[test]
fn an_operation_that_finds_no_entity_is_not_raced_by_another_servers_spawn() {
    for seed in 0..8 {
        let ledger = play("FirstComer", true, seed);
        assert!(ledger.decisions.deciders.contains_key(&OperationId { player: client(5), number: 0 }));
        assert_eq!(ledger.world.view().len(), 1, "seed {seed}");
    }
}
