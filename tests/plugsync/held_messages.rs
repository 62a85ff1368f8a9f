//! A server that is cut off from the other servers sends its players nothing unconfirmed, however much piles up.

use plugsync::model::*;

use crate::support::{Cluster, Game, script};

#[test]
fn a_server_that_holds_back_too_much_pauses_and_then_catches_up() {
    // Only the first server writes. An integer field does not count as movement, so each write must be confirmed.
    let server = &script(|mut actor, store| async move {
        let mut writes = Writes::new();
        if actor.workspace().instance > 0 {
            return Ok(());
        }
        let entity = actor.spawn(&mut writes);
        loop {
            let now = actor.frame().await;
            writes.set(entity, FieldId(0), now.ms() as i64);
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { fields: r#""written_ms": Int"#, server, server_hz: 1000.0, client_hz: 1.0, ..Game::default() };
    let game =
        Game { clients: 100, interval_ms: 1.0, cccm: "NonPredictive", attributes: "placement: Cluster()", ..game };
    // About 50 players each get a message every millisecond, so the limit of 262,144 held messages is reached after 5
    // s.
    let on = "Constant(ms: 1), backbone: Network(delay: Constant(ms: 1), outages: [(at_s: 1, for_s: 9)])";
    let mut simulation = Cluster::of(2, game).start(on, 1, None);
    let mut newest_ms_at = |seconds: f64| {
        simulation.run_until(Time::from_secs(seconds)).unwrap();
        let players = simulation.nodes().filter(|node| node.id().workspace().index == 1);
        Vec::from_iter(players.map(|node| node.store("things").unwrap().view().entity(0).int(FieldId(0))))
    };
    let cut_off = newest_ms_at(9.9);
    assert!(cut_off.iter().all(|ms| (990..=1000).contains(ms)), "{cut_off:?}");
    let healed = newest_ms_at(10.5);
    assert!(healed.iter().all(|ms| *ms > 10_480), "{healed:?}");
}
