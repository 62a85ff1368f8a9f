//! A player proves their key to a stored world, and the server learns nothing with which to impersonate them.

use std::fs;

use plugsync::persistence::{Disk, Saved, WorldFile};
use plugsync::runtime::{Connection, Hosting, Input, Notice, Secret};
use plugsync_runtime::outline_of;

use crate::support::{Lan, LanMessage, SECRETS, Sandbox, client, plan_of, project};

fn game() -> String {
    fs::read_to_string(project("tests/fixtures/format-1-crashed/game.ron")).unwrap()
}

/// A fixture world that was stored in `format`, and the key of its only player.
fn stored_world(format: u8) -> (Saved, Secret) {
    let fixture = |name| fs::read(project(&format!("tests/fixtures/format-{format}-crashed/{name}"))).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("w.db-wal", fixture("world.db-wal"));
    let outline = outline_of(&plan_of(&game())).unwrap();
    let saved = WorldFile::new(sandbox.write("w.db", fixture("world.db"))).load(&outline).unwrap();
    (saved, hex::FromHex::from_hex(fixture("player.key").trim_ascii()).unwrap())
}

fn hosting(saved: &Saved) -> Lan {
    let mut hosting = Hosting::default();
    hosting.saved = Some(saved.clone());
    let mut lan = Lan::hosting(plan_of(&game()), hosting, "Constant(ms: 10)");
    lan.saved = saved.clone();
    lan
}

/// Joins over a connection whose host and guest see these channel bindings. Returns the player's number, or the
/// refusal.
fn join(lan: &mut Lan, key: Secret, bindings: Option<[u8; 2]>) -> Result<u32, String> {
    let guest = lan.join_with(SECRETS.players, lan.machines.len() as u8, |it| it.player_key = Some(key));
    for (machine, binding) in [0, guest].into_iter().zip(bindings.into_iter().flatten()) {
        lan.input(machine, Input::Bound(Connection(guest as u64), [binding; 32]));
    }
    lan.run_until(lan.now.secs() + 2.0);
    let machine = &lan.machines[guest];
    machine.session.node().map(|node| node.id().workspace().instance).ok_or_else(|| machine.ending())
}

#[test]
fn a_world_of_format_1_knows_its_player_by_the_same_key_and_then_no_longer_by_its_hash() {
    let (saved, key) = stored_world(1);
    let mut first = hosting(&saved);
    assert_eq!([[9; 16], key, key].map(|key| join(&mut first, key, Some([1, 1]))), [Ok(1), Ok(0), Ok(0)]);
    assert_eq!(join(&mut hosting(&first.saved), key, Some([2, 2])), Ok(0));

    // If the player already has another public key, knowing the hash does not help.
    let mut taken = saved.clone();
    taken
        .players
        .extend(first.saved.players.iter().filter(|(_, id)| **id == client(1)).map(|(key, _)| (*key, client(0))));
    assert_eq!(join(&mut hosting(&taken), key, Some([3, 3])), Ok(1));
}

#[test]
fn a_world_of_format_2_knows_its_player() {
    let (saved, key) = stored_world(2);
    let mut lan = hosting(&saved);
    assert_eq!([[9; 16], key].map(|key| join(&mut lan, key, Some([1, 1]))), [Ok(1), Ok(0)]);
}

#[test]
fn a_server_is_sent_neither_the_key_nor_what_an_older_world_knows_it_by() {
    let (saved, key) = stored_world(1);
    let hash = saved.players.keys().next().unwrap();
    for world in [&Saved::default(), &saved] {
        let mut lan = hosting(world);
        assert_eq!(join(&mut lan, key, Some([1, 1])), Ok(0));
        for secret in [&key[..8], &hash[..8]] {
            assert!(lan.sent.iter().all(|message| message.bytes.windows(8).all(|bytes| bytes != secret)));
        }
    }
}

/// A server that relays every byte to another world has one connection to the player and another to that world, so the
/// channel bindings differ.
#[test]
fn a_proof_that_is_relayed_is_refused_and_the_player_keeps_their_seat() {
    let (saved, key) = stored_world(1);
    let mut lan = hosting(&saved);
    assert!(join(&mut lan, key, Some([1, 2])).unwrap_err().contains("was not made for this connection"));
    assert_eq!(join(&mut lan, key, Some([3, 3])), Ok(0));
    assert!(join(&mut lan, key, Some([4, 5])).is_err() && lan.machines[2].session.ending().is_none());
}

#[test]
fn a_proof_that_is_replayed_is_refused_even_over_a_transport_without_bindings() {
    let (saved, key) = stored_world(1);
    let mut visited = hosting(&Saved::default());
    assert_eq!(join(&mut visited, key, None), Ok(0));

    let mut lan = hosting(&saved);
    lan.run_until(1.0);
    let impostor = lan.join();
    lan.machines[impostor].is_dead = true;
    for message in visited.sent.iter().filter(|message| message.is_for_host).take(2) {
        lan.deliver(&LanMessage { guest: impostor, ..message.clone() });
    }
    let is_refusal =
        |notice: &Notice| matches!(notice, Notice::Parted { node: None, why, .. } if why.contains("proof"));
    assert!(lan.machines[0].time_of(is_refusal).is_some());
}
