//! Over QUIC, a player's proof of their key is valid on their own connection, and on no other.

use plugsync_live::{Identity, Invite, Transport, TransportEvent};
use plugsync_runtime::Delivery;

use crate::support::Folder;

const GAME: &str = include_str!("../fixtures/format-1-crashed/game.ron");

/// A folder with a world in format 1, and the key of its only player.
fn folder(game: &str) -> Folder {
    Folder::new()
        .with("game.ron", game)
        .with("w.db", include_bytes!("../fixtures/format-1-crashed/world.db"))
        .with("w.db-wal", include_bytes!("../fixtures/format-1-crashed/world.db-wal"))
        .with("key", include_bytes!("../fixtures/format-1-crashed/player.key"))
}

#[test]
fn a_player_of_format_1_comes_back_through_a_gateway() {
    let folder = folder(&GAME.replace("  },\n  connectors", "\"door\": Workspace(gateway: true)}, connectors"));
    let server = folder.start("serve game.ron --state w.db");
    let join = server.arguments_under("To join through");
    folder.start(&format!("{join} --player other")).line_with("running client[1]");
    folder.start(&format!("{join} --player key")).line_with("running client[0]");
}

#[test]
fn a_server_that_passes_a_player_on_to_another_world_does_not_get_in_as_them() {
    let folder = folder(GAME);
    let server = folder.start("serve game.ron --state w.db");
    let real: Invite = server.invite().parse().unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (_entered, identity) = (runtime.enter(), Identity::generate().unwrap());
    let mut front = Transport::listen(([127, 0, 0, 1], 0).into(), &identity, None).unwrap();
    let mut back = Transport::dial(&real.address, real.fingerprint, None);
    let own = server.invite().replace(&real.address, &front.local_address().unwrap().to_string());
    let own = own.replace(&real.fingerprint.to_string(), &identity.fingerprint().to_string());
    runtime.spawn(async move {
        loop {
            let (what, onward) = tokio::select! {
                arrival = front.next() => (arrival.what, &mut back),
                arrival = back.next() => (arrival.what, &mut front),
            };
            if let TransportEvent::Message(bytes) = what {
                onward.send(0, Delivery::Reliable, &bytes);
            }
        }
    });
    folder.run(&format!("join {own} --player key --duration-s 20")).failed(2, "was not made for this connection");
    folder.join(&server, "--player key").line_with("running client[0]");
}
