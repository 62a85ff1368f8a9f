//! No bytes from a peer can crash a node, and bytes that the node refuses change nothing.

use plugsync_runtime::Fault;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{EVERY_KIND, Game, LIBRARY, NodePair, STEPLESS, STEPPING, journal, seeded};

fn busy(cccm: &str) -> Game<'_> {
    let churn = "Churn(stop_s: 9)";
    Game {
        cccm,
        fields: EVERY_KIND,
        server: churn,
        client: churn,
        ownership: "Spawner",
        interval_ms: 20.0,
        ..Game::default()
    }
}

type Mutation = (Index, Index, u8, bool);

fn mutate(game: &Game<'_>, mutations: Vec<Mutation>) -> Result<(), TestCaseError> {
    let mut pair = NodePair::new(game);
    let packets = pair.play_until(300.0);
    for (packet, place, byte, cut) in mutations {
        let mut packet = packet.get(&packets).clone();
        // A message's structure is near its start. The rest is mostly values.
        let place = place.index(packet.bytes.len().min(if cut { usize::MAX } else { 60 }));
        packet.bytes[place] = byte;
        packet.bytes.truncate(if cut { place } else { usize::MAX });
        let checksum = |pair: &NodePair| pair.store(packet.to).map(|store| store.checksum());
        let before = checksum(&pair);
        if let Err(Fault::Malformed(_)) = pair.deliver(&packet) {
            prop_assert_eq!(checksum(&pair), before);
        }
    }
    // A mutated message that was accepted may have despawned an entity that an actor still writes. That actor's error
    // is expected.
    let _ = pair.try_run_until(400.0);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_mutated_message_is_handled_or_refused_whole(
        cccm in select(&LIBRARY[..]),
        mutations in prop::collection::vec(any::<Mutation>(), 40),
    ) {
        mutate(&busy(cccm), mutations)?;
    }

    #[test]
    fn a_mutated_packed_message_is_handled_or_refused_whole(
        attributes in select(&["deltas: true", r#"deltas: true, quantize: {"position": 0.1, "attitude": 0.1}"#, "interest: Interest(radius: 1)"][..]),
        mutations in prop::collection::vec(any::<Mutation>(), 40),
    ) {
        mutate(&Game { attributes, ..busy("Adaptive") }, mutations)?;
    }

    #[test]
    fn a_mutated_message_about_operations_is_handled_or_refused_whole(mutations in prop::collection::vec(any::<Mutation>(), 40)) {
        let submitter = crate::support::script(|mut actor, store| async move {
            for count in 0u32.. {
                actor.frame().await;
                actor.read_all().await?;
                actor.submit(store, &count);
            }
            Ok(())
        });
        for cccm in STEPPING.into_iter().chain(STEPLESS).chain(["LastWriterWins(sight: 5)"]) {
            mutate(&Game { clients: 1, server: &submitter, ..journal(cccm, &submitter) }, mutations.clone())?;
        }
    }
}

#[test]
fn another_version_of_the_wire_format_is_named() {
    let mut pair = NodePair::new(&Game::default());
    let mut packet = pair.run_until(200.0).remove(0);
    packet.bytes[0] += 1;
    assert_eq!(
        pair.deliver(&packet).unwrap_err().to_string(),
        "a peer sent a message in another version of the wire format"
    );
}

#[test]
fn a_client_cannot_speak_for_the_servers_entities() {
    let mut pair = NodePair::new(&Game { ownership: "Spawner", ..Game::default() });
    let packets = pair.play_until(500.0);
    let before = pair.store(NodePair::SERVER).unwrap().checksum();
    for mut packet in packets.into_iter().filter(|packet| packet.to == NodePair::CLIENT) {
        packet.to = NodePair::SERVER;
        assert_eq!(
            pair.deliver(&packet).unwrap_err().to_string(),
            "a peer sent news of an entity that it does not speak for"
        );
    }
    assert_eq!(pair.store(NodePair::SERVER).unwrap().checksum(), before);
}
