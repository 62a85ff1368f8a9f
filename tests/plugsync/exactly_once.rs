//! Each operation either takes effect exactly once and in its player's order, or its actor learns that it was refused.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync::model::{Assets, CallError, Outcome, Seed, Time, WorkspaceId};
use plugsync_refinery::Plan;
use plugsync_testbed::Simulation;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{
    Cluster, Game, STEPLESS, STEPPING, entries, is_accepted, journal, network, seeded, take_verdicts,
};

const SCRIBE: &str = "Scribe(stop_s: 4)";

fn player(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

/// Checks that all copies are equal, and that the journal agrees with the tickets. Only the tickets of a `leaver` may
/// still be open.
#[track_caller]
fn assert_settled(simulation: &Simulation<'_>, leaver: Option<u32>) {
    let copies = Vec::from_iter(simulation.nodes().filter_map(|node| node.store("things")));
    let (accepted, verdicts) = (entries(copies[0].view()), take_verdicts());
    assert!(copies.iter().all(|copy| copy.checksum() == copies[0].checksum()), "the copies differ");
    assert!(accepted.len() >= 3 && BTreeSet::from_iter(&accepted).len() == accepted.len(), "{accepted:?}");
    assert!(accepted.iter().all(|entry| verdicts.contains_key(entry) && is_accepted(*entry)));
    for scribe in BTreeSet::from_iter(accepted.iter().map(|entry| entry / 1_000_000)) {
        assert!(accepted.iter().filter(|entry| *entry / 1_000_000 == scribe).is_sorted(), "{accepted:?}");
    }
    for (entry, verdict) in verdicts {
        match verdict {
            Some(Ok(Outcome::Won(place))) => assert_eq!(accepted[place as usize], entry),
            Some(Err(why)) => assert!(!accepted.contains(&entry) && (why == CallError::Refused) <= !is_accepted(entry)),
            _ => assert_eq!(Some(entry / 1_000_000 - 100), leaver.map(i64::from), "{entry} has {verdict:?}"),
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn operations_run_once_under_loss_reordering_outages_and_crashes(
        cccm in select([&STEPPING[..], &STEPLESS].concat()),
        is_split in any::<bool>(),
        (loss, jitter_ms, outage_s, crash_s) in (0.0..0.3, 0.0..300.0, 0.1..3.0, 0.0..5.0),
        seed in any::<u64>(),
    ) {
        let client_store_node = if is_split { "\"cache\"" } else { "None" };
        let game = Game { client_store_node, server: SCRIBE, server_hz: 7.0, ..journal(cccm, SCRIBE) };
        let on = format!(
            r#"Uniform(min_ms: 10, max_ms: {}), loss: {loss}, duplicate: 0.1,
            only: {{"client[1]": (outages: [(at_s: 1, for_s: {outage_s})])}}"#,
            10.0 + jitter_ms
        );
        let mut simulation = game.start(&on, seed, None);
        simulation.run_until(Time::from_secs(crash_s)).unwrap();
        simulation.crash(player(2));
        simulation.leave(player(2)).unwrap();
        simulation.join(player(3)).unwrap();
        simulation.run_until(Time::from_secs(40.0)).unwrap();
        assert_settled(&simulation, Some(2));
    }
}

#[test]
fn operations_run_once_across_a_swap_of_any_module_for_any_other() {
    let all = [&STEPPING[..], &STEPLESS].concat();
    for (seed, (old, new)) in (0..).zip(all.iter().flat_map(|old| all.iter().map(move |new| (*old, *new)))) {
        let client_store_node = if seed % 3 == 0 { "\"cache\"" } else { "None" };
        let rules =
            if STEPLESS.contains(&old) || STEPLESS.contains(&new) { "Journal(steps: false)" } else { "Journal" };
        let scribe = "Scribe(stop_s: 2)";
        let game =
            Game { rules, client_store_node, server: scribe, server_hz: 7.0, clients: 2, ..journal(old, scribe) };
        let mut simulation = game.start("Uniform(min_ms: 40, max_ms: 90), loss: 0.05", seed, None);
        simulation.run_until(Time::from_secs(1.0)).unwrap();
        simulation.evolve(&Arc::new(game.plan().with_module("things", new, Some(40.0)).unwrap())).unwrap();
        simulation.run_until(Time::from_secs(8.0)).unwrap();
        println!("{old} to {new}");
        assert_settled(&simulation, None);
    }
}

#[test]
fn operations_run_once_across_swaps_among_several_masters() {
    let modules = ["NonPredictive", "Interpolation", "ClientPrediction"];
    let placements = [(3, "placement: Cluster(zones: Zones(area: (300, 100), columns: 3))"), (1, "placement: Peers")];
    let pairs = modules.into_iter().flat_map(|old| modules.map(|new| (old, new)));
    for (seed, ((old, new), (servers, attributes))) in (0..).zip(pairs.flat_map(|it| placements.map(|by| (it, by)))) {
        let scribe = "Scribe(stop_s: 3)";
        let game = Game { attributes, server: scribe, server_hz: 7.0, ..journal(old, scribe) };
        let cluster = Cluster::of(servers, game);
        let mut simulation = cluster.start("Uniform(min_ms: 40, max_ms: 90), loss: 0.05", seed, None);
        let mut plan = cluster.plan();
        // The second swap overtakes the first.
        for (at_s, module, interval_ms) in [(1.0, new, 40.0), (1.03, old, 70.0), (2.0, new, 30.0)] {
            simulation.run_until(Time::from_secs(at_s)).unwrap();
            plan = Arc::new(plan.with_module("things", module, Some(interval_ms)).unwrap());
            simulation.evolve(&plan).unwrap();
        }
        simulation.run_until(Time::from_secs(40.0)).unwrap();
        println!("{old} to {new} with {attributes}");
        assert_settled(&simulation, None);
    }
}

#[test]
fn without_its_authority_every_operation_is_refused() {
    for cccm in STEPPING.into_iter().chain(STEPLESS) {
        let mut simulation = Game { clients: 1, ..journal(cccm, SCRIBE) }.start("Constant(ms: 100)", 1, None);
        simulation.run_until(Time::from_secs(2.0)).unwrap();
        // The scribe stops at its next read, with an error.
        let _ = simulation.leave(WorkspaceId { index: 0, instance: 0 });
        let _ = simulation.run_until(Time::from_secs(3.0));
        let verdicts = take_verdicts();
        assert!(verdicts.values().all(Option::is_some), "{cccm}");
        assert!(verdicts.values().any(|verdict| *verdict == Some(Err(CallError::Unreachable))), "{cccm}");
    }
}

#[test]
fn operations_run_once_in_a_store_that_is_on_no_connector() {
    let game = Game { server: SCRIBE, server_hz: 10.0, ..journal("Lockstep", "Viewer") }.ron();
    let alone = game.split_once("        Sync(").unwrap().0.to_owned() + "])";
    let plan = Plan::from_ron("test", &alone, &mut Assets::none()).unwrap();
    let mut simulation = Simulation::start(Arc::new(plan), network("Constant(ms: 5)"), Seed::new(1), None).unwrap();
    simulation.run_until(Time::from_secs(6.0)).unwrap();
    let (_, store) = simulation.nodes().next().unwrap().stores().next().unwrap();
    assert_eq!(entries(store.view()), Vec::from_iter((0..40).filter(|entry| is_accepted(*entry))));
    assert_eq!(store.view().positions()[0].x, 300.0);
    assert!(take_verdicts().values().all(Option::is_some));
}
