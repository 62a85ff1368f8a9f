//! Operations and writes that the authority or the node refuses, whatever the rules would say.

use plugsync::model::*;
use plugsync_runtime::Fault;

use crate::support::{Game, NodePair, STEPLESS, STEPPING, entries, entry_of, journal, script, take_verdicts};

#[test]
fn no_player_acts_faster_than_the_tick_rate() {
    for cccm in STEPPING.into_iter().chain(STEPLESS).chain(["LastWriterWins"]) {
        let scribe = "Scribe(stop_s: 3, burst: 9)";
        let mut simulation = Game { clients: 1, ..journal(cccm, scribe) }.start("Constant(ms: 5)", 1, None);
        simulation.run_until(Time::from_secs(6.0)).unwrap();
        let verdicts = take_verdicts();
        let admitted = verdicts.values().filter(|verdict| verdict.unwrap() != Err(CallError::TooFast)).count();
        // Three seconds' worth of ticks, plus a saved-up allowance of at most half a second.
        assert!(verdicts.len() > 500 && (170..=211).contains(&admitted), "{cccm}: {admitted} of {}", verdicts.len());
    }
}

#[test]
fn operations_that_wait_are_bounded() {
    let game = Game { clients: 1, ..journal("NonPredictive", "Scribe(stop_s: 2, burst: 100)") };
    game.start("Constant(ms: 5), outages: [(at_s: 0, for_s: 9)]", 1, None).run_until(Time::from_secs(3.0)).unwrap();
    let verdicts = take_verdicts();
    assert_eq!(verdicts.values().filter(|verdict| verdict.is_none()).count(), 1024);
    assert!(verdicts.values().flatten().all(|verdict| *verdict == Err(CallError::Backlog)));
}

#[test]
fn an_operation_is_attributed_to_the_node_that_delivers_it() {
    let game = journal("NonPredictive", "Scribe(stop_s: 1)");
    let [sender, impostor] = [0, 2].map(|instance| WorkspaceId { index: 1, instance });
    let packets = NodePair::new(&game).run_until(200.0);
    let mut server =
        plugsync_runtime::Node::new(game.plan(), NodeId::from((0, 0, 0)), Seed::new(1), Time::ZERO).unwrap();
    let (from, outbox, now) = (NodeId::new(impostor, 0), &mut Default::default(), Time::from_ms(10.0));
    server.peer(now, plugsync_runtime::PeerEvent::Joined(from), outbox, None).unwrap();
    let first = packets.iter().find(|packet| packet.to == NodePair::SERVER).unwrap();
    server.receive(now, from, &first.bytes, outbox, None).unwrap();
    assert_eq!(entries(server.store("things").unwrap().view()), [entry_of(impostor, 0)]);
    assert!(take_verdicts().contains_key(&entry_of(sender, 0)));
}

#[test]
fn a_store_takes_either_writes_or_operations() {
    let writer = script(|mut actor, store| async move {
        assert_eq!(actor.submit(store, &"no number").outcome(), Some(Err(CallError::BadOperation)));
        let mut writes = Writes::new();
        actor.spawn(&mut writes);
        actor.write(store, &mut writes).await
    });
    for cccm in STEPPING.into_iter().chain(STEPLESS) {
        for game in [Game { server: &writer, ..journal(cccm, "Viewer") }, journal(cccm, &writer)] {
            let stopped = game.start("Constant(ms: 5)", 1, None).run_until(Time::from_secs(1.0));
            assert!(
                matches!(stopped, Err(plugsync_testbed::TrialError::Node { fault: Fault::ActorFailed(_, why), .. })
                    if why == CallError::HasRules),
                "{cccm}: {stopped:?}"
            );
        }
    }
    let submitter = script(|actor, store| async move { actor.submit(store, &1u32).outcome().unwrap().map(drop) });
    let stopped = Game { client: &submitter, ..Game::default() }.start("Constant(ms: 5)", 1, None).run_until(Time::MAX);
    assert!(stopped.unwrap_err().to_string().ends_with("a store whose type has no rules"));
}

#[test]
fn a_flood_of_refusals_costs_the_other_players_nothing() {
    for cccm in ["Lockstep", "Transform", "Pessimistic"] {
        let bytes_to_client = |burst| {
            let flood = format!("Scribe(stop_s: 99, burst: {burst})");
            let mut pair = NodePair::new(&Game { server: &flood, server_hz: 60.0, ..journal(cccm, "Viewer") });
            let packets = pair.play_until(2000.0).into_iter().filter(|packet| packet.to == NodePair::CLIENT);
            packets.map(|packet| packet.bytes.len()).sum::<usize>() as f64
        };
        // The accepted entries have larger numbers, which take a byte more.
        assert!(bytes_to_client(50) < 1.3 * bytes_to_client(2), "{cccm}");
    }
}

#[test]
fn entities_that_the_rules_spawn_belong_to_no_player_not_even_the_host() {
    let host = script(|mut actor, store| async move {
        let (book, own) = (actor.read(store).await?.ids()[0], actor.workspace());
        assert!(book.owner() == own && !book.is_of(own));
        assert!(plugsync::cccm::OperationId { player: own, number: 0 }.spawns().start().is_of(own));
        Err(CallError::Refused)
    });
    let game = Game { server: &host, ..journal("Rollback", "Viewer") };
    assert!(game.start("Constant(ms: 5)", 1, None).run_until(Time::from_secs(1.0)).is_err(), "the script did not run");
}
