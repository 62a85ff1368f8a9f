//! With `deltas`, each state is sent as its difference from the last acknowledged state.

use plugsync_workspace_model::{NodeId, Time};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{EVERY_KIND, Game, NodePair, SentPacket, script, seeded};

const CHURN: &str = "Churn(stop_s: 4)";

#[test]
fn deltas_change_nothing_that_is_shown() {
    for cccm in ["NonPredictive", "Adaptive", "Interpolation", "DeadReckoning(threshold: 0.1)"] {
        let shown = |attributes| {
            let game = Game { fields: EVERY_KIND, server: CHURN, cccm, attributes, ..Game::default() };
            let reads =
                game.reads_on("Constant(ms: 30)", 5.0).0.into_iter().filter(|(_, node, _)| node.workspace().index == 1);
            Vec::from_iter(reads.map(|(_, _, view)| {
                let mut positions = Vec::from_iter(view.entities().map(|it| (it.id(), it.position())));
                positions.sort_by_key(|(id, _)| *id);
                positions
            }))
        };
        // Followers that adapt to the order or the number of messages may show other positions, so for those only the
        // entity ids are compared.
        let (plain, packed) = (shown(""), shown("deltas: true"));
        let ids = |frames: &[Vec<(_, _)>]| Vec::from_iter(frames.iter().flatten().map(|(id, _)| *id));
        assert!(plain.concat().len() > 10_000 && ids(&plain) == ids(&packed), "{cccm}");
        assert!(cccm != "NonPredictive" || plain == packed);
    }
}

#[test]
fn a_field_that_stays_as_it_is_costs_nothing_once_it_is_acknowledged() {
    let server = script(|mut actor, store| async move {
        use plugsync::model::*;
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        writes.set(id, FieldId(1), "x".repeat(500));
        loop {
            writes.move_to(id, DVec3::X * actor.frame().await.secs(), DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game {
        fields: r#""position": Position, "name": Text"#,
        server: &server,
        attributes: "deltas: true",
        ..Game::default()
    };
    let sizes = |packets: Vec<_>| Vec::from_iter(packets.iter().map(|it: &SentPacket| it.bytes.len()));
    let answered = sizes(NodePair::packets_to_client(&game));
    assert!(answered[0] > 500 && answered[1..].iter().all(|bytes| *bytes < 35), "{answered:?}");
    let unanswered = sizes(NodePair::new(&game).run_until(2000.0));
    assert!(unanswered.len() >= 19 && unanswered.iter().all(|bytes| *bytes > 500), "{unanswered:?}");
}

#[test]
fn deltas_with_quantization_cut_the_bytes_fourfold_at_no_cost_in_error() {
    let server = "RandomWaypoints(count: 20, area: (500, 500, 100), speed: 100)";
    let [plain, packed] = ["", r#"deltas: true, quantize: {"position": 0.1, "velocity": 0.5}"#]
        .map(|attributes| Game { server, attributes, ..Game::default() }.measure("Constant(ms: 50)"));
    assert!(packed.get("bytes_per_s") * 4.0 < plain.get("bytes_per_s"), "{}", packed.get("bytes_per_s"));
    assert!(packed.get("fidelity") < plain.get("fidelity") * 1.02);
}

proptest! {
    #![proptest_config(seeded(24))]

    /// A delta against the wrong baseline would leave a permanently wrong value, or one that was never written.
    #[test]
    fn the_copies_end_equal_on_any_network(
        seed: u64,
        interval_ms in select(&[3.0, 20.0, 100.0][..]),
        more in select(&["", "budget: Budget(bytes_per_s: 9000)", "interest: Interest(radius: 9, strategy: Everything)"][..]),
    ) {
        let attributes = &format!("deltas: true, {more}");
        let (server, client, ownership) = (CHURN, CHURN, "Spawner");
        let game = Game { fields: EVERY_KIND, server, client, ownership, clients: 2, server_hz: 9.0, client_hz: 11.0, interval_ms, attributes, ..Game::default() };
        let mut simulation = game.start("Uniform(min_ms: 0, max_ms: 400), loss: 0.3, duplicate: 0.2", seed, None);
        simulation.run_until(Time::from_secs(120.0)).unwrap();
        let copies = Vec::from_iter(simulation.nodes().map(|node| (node.id(), node.store("things").unwrap())));
        let truth = copies.iter().find(|(id, _)| *id == NodeId::from((0, 0, 0))).unwrap().1;
        prop_assert!(truth.view().len() > 20 && copies.iter().all(|(_, copy)| copy.checksum() == truth.checksum()));
    }
}
