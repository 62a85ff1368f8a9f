//! When a module is swapped in mid-run, no entity is lost, no actor restarts, and no write is lost or applied twice.

use std::sync::Arc;

use plugsync::model::*;
use plugsync_refinery::Plan;
use plugsync_testbed::Simulation;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{EVERY_KIND, Game, LIBRARY, Reads, assert_near, script, seeded};

const SCORE: FieldId = FieldId(5);
const STOP_S: f64 = 8.0;

/// Keeps one entity throughout, and replaces another in every frame. Asserts that each read shows exactly what it last
/// wrote.
async fn checked_writer(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let (lasting, mut short_lived) = (actor.spawn(&mut writes), actor.spawn(&mut writes));
    for score in 1i64.. {
        writes.set(lasting, SCORE, score);
        actor.write(store, &mut writes).await?;
        if actor.frame().await.secs() > STOP_S {
            break;
        }
        let own = actor.workspace();
        let view = actor.read(store).await?;
        assert_eq!(view.find(lasting).unwrap().get(SCORE), Value::Int(score));
        assert_eq!(view.ids().iter().filter(|id| id.owner() == own).count(), 2);
        writes.despawn(short_lived);
        short_lived = actor.spawn(&mut writes);
    }
    Ok(())
}

fn swap(simulation: &mut Simulation<'_>, module: &str, interval_ms: Option<f64>) {
    let plan: &Plan = simulation.nodes().next().unwrap().plan();
    let next = Arc::new(plan.with_module("things", module, interval_ms).unwrap());
    simulation.evolve(&next).unwrap();
}

fn copies(simulation: &Simulation<'_>) -> Vec<(u64, usize)> {
    let stores = simulation.nodes().filter_map(|node| node.store("things"));
    stores.map(|store| (store.checksum(), store.view().len())).collect()
}

#[test]
fn each_module_can_be_swapped_for_each_other() {
    let writer = script(checked_writer);
    let pairs = LIBRARY.iter().flat_map(|old| LIBRARY.iter().map(move |new| (*old, *new)));
    for ((cccm, new), ownership) in pairs.flat_map(|pair| [(pair, "Authority"), (pair, "Spawner")]) {
        let (client, owners) = if ownership == "Spawner" { (writer.as_str(), 3) } else { ("Viewer", 1) };
        let game = Game { cccm, ownership, client, fields: EVERY_KIND, server: &writer, clients: 2, ..Game::default() };
        let mut reads = Reads::default();
        let mut simulation = game.start("Normal(mean_ms: 60, sd_ms: 20), loss: 0.05", 1, Some(&mut reads));
        simulation.run_until(Time::from_secs(4.0)).unwrap();
        swap(&mut simulation, new, Some(40.0));
        simulation.run_until(Time::from_secs(20.0)).unwrap();

        let copies = copies(&simulation);
        let expected = vec![(copies[0].0, 2 * owners); if new == "Centralized" { 1 } else { 3 }];
        assert_eq!(copies, expected, "{cccm} to {new}, {ownership}");
        drop(simulation);
        let later = Vec::from_iter(reads.0.iter().filter(|(now, ..)| now.secs() > 3.0));
        for (now, node, view) in &later {
            let lasting = view.ids().iter().filter(|id| id.counter == 0).count();
            assert_eq!(lasting, owners, "{cccm} to {new}, {ownership}: {node:?} at {now:?}");
        }
        for instance in 0..2 {
            let reader = NodeId::from((1, instance, 0));
            assert!(later.iter().any(|(now, node, _)| *node == reader && now.secs() > 6.0), "{cccm} to {new}");
        }
    }
}

#[test]
fn no_entity_of_a_large_world_vanishes_in_a_swap() {
    let server = "RandomWaypoints(count: 3000, area: (900, 900), speed: 1)";
    let game = Game { cccm: "NonPredictive", server, server_hz: 2.0, client_hz: 20.0, ..Game::default() };
    let mut reads = Reads::default();
    let mut simulation = game.start("Constant(ms: 50)", 1, Some(&mut reads));
    simulation.run_until(Time::from_secs(3.0)).unwrap();
    swap(&mut simulation, "DeadReckoning", None);
    simulation.run_until(Time::from_secs(5.0)).unwrap();
    drop(simulation);
    let later = Vec::from_iter(reads.0.iter().filter(|(now, ..)| now.secs() > 2.5).map(|(.., view)| view.len()));
    assert!(later.len() > 40 && later.iter().all(|len| *len == 3000), "{later:?}");
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn swaps_in_any_order_and_at_any_pace_converge(
        cccm in select(&LIBRARY[..]),
        swaps in prop::collection::vec((select(&LIBRARY[..]), prop_oneof![0.0..0.3, 0.0..1.5], 0..6), 1..6),
        ownership in select(&["Authority", "Spawner", "Spawner"][..]),
        client_store_node in select(&["None", "\"cache\""][..]),
        (loss, jitter_ms, seed, checks_reads) in (0.0..0.3, 0.0..200.0, any::<u64>(), any::<bool>()),
    ) {
        let writer = if checks_reads { script(checked_writer) } else { format!("Churn(stop_s: {STOP_S})") };
        let client = if ownership == "Spawner" { writer.as_str() } else { "Viewer" };
        let game = Game {
            cccm, ownership, client, client_store_node,
            fields: EVERY_KIND, server: &writer, server_hz: 20.0, client_hz: 15.0, clients: 3,
            ..Game::default()
        };
        let mut simulation = game.start(&format!("Uniform(min_ms: 0, max_ms: {jitter_ms}), loss: {loss}"), seed, None);
        let (mut now_s, mut newest) = (0.0, 2);
        for (module, pause_s, chance) in swaps {
            now_s += pause_s;
            simulation.run_until(Time::from_secs(now_s)).unwrap();
            // Now and then a player is replaced, just before the swap or just after.
            for is_after in [false, true] {
                if is_after {
                    swap(&mut simulation, module, Some(20.0 + 100.0 * pause_s));
                }
                if chance == i32::from(is_after) {
                    simulation.leave(WorkspaceId { index: 1, instance: newest }).unwrap();
                    newest += 1;
                    simulation.join(WorkspaceId { index: 1, instance: newest }).unwrap();
                }
            }
        }
        simulation.run_until(Time::from_secs(40.0)).unwrap();
        let before = copies(&simulation);
        prop_assert!(before.iter().all(|copy| *copy == before[0]), "{:?}", before);
        if checks_reads {
            prop_assert_eq!(before[0].1, if ownership == "Spawner" { 8 } else { 2 });
        }

        swap(&mut simulation, "NonPredictive", Some(7.0));
        simulation.run_until(Time::from_secs(60.0)).unwrap();
        prop_assert_eq!(copies(&simulation), [before[0]; 4]);
    }
}

#[test]
fn a_new_interval_sets_the_pace_of_updates() {
    let mut reads = Reads::default();
    let game = Game { cccm: "NonPredictive", interval_ms: 500.0, ..Game::default() };
    let mut simulation = game.start("Constant(ms: 10)", 1, Some(&mut reads));
    simulation.run_until(Time::from_secs(10.0)).unwrap();
    swap(&mut simulation, "NonPredictive", Some(100.0));
    simulation.run_until(Time::from_secs(20.0)).unwrap();
    drop(simulation);

    let shown = reads.0.iter().filter(|(_, node, view)| node.workspace().index == 1 && !view.is_empty());
    let shown = Vec::from_iter(shown.map(|(now, _, view)| (now.secs(), view.positions()[0])));
    let steps = |from_s: f64| {
        let steps = shown.windows(2).filter(|pair| pair[0].1 != pair[1].1);
        steps.filter(|pair| (from_s..from_s + 8.0).contains(&pair[1].0)).count() as f64
    };
    assert_near(steps(1.0), 16.0, 0.07);
    assert_near(steps(11.0), 80.0, 0.02);
}

#[test]
fn a_module_that_cannot_keep_the_store_is_refused() {
    let plan = Game { fields: r#""score": Int"#, server: "Viewer", cccm: "NonPredictive", ..Game::default() }.plan();
    let refusal = |connector, module| plan.with_module(connector, module, None).unwrap_err().to_string();
    assert!(refusal("things", "DeadReckoning").contains("needs a field of kind Position"));
    assert!(refusal("things", "Pesimistic").contains("did you mean `Pessimistic`?"));
    assert!(refusal("thing", "Pessimistic").contains("did you mean `things`?"));
}
