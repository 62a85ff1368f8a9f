//! Who is admitted to a live game and in which role, and what a refused guest is told.

use plugsync::live::Plays;
use plugsync::model::{Assets, NodeId, WorkspaceId, Writes};
use plugsync::runtime::*;

use crate::support::{Game, Lan, LanMessage, SECRETS, Sandbox, script};

const LAN: &str = "Constant(ms: 5)";
const WALKER: &str = "RandomWaypoints(count: 2, area: (9, 9), speed: 1)";

fn player(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

#[test]
fn players_are_notified_of_each_other_and_no_number_is_used_twice() {
    let mut lan = Lan::new(&Game { client: WALKER, ownership: "Spawner", ..Game::default() }, LAN);
    let first = lan.join();
    lan.run_until(1.0);
    let second = lan.join();
    lan.run_until(2.0);
    assert_eq!(lan.machines[first].copy().unwrap().1, 5);
    lan.input(second, Input::Leave);
    lan.run_until(3.0);
    assert_eq!(lan.machines[first].copy().unwrap().1, 3);
    let third = lan.join();
    lan.run_until(4.0);

    let notices =
        |machine: usize| Vec::from_iter(lan.machines[machine].notices.iter().skip(2).map(|(_, it)| it.clone()));
    let (joined, left) = (|n| Notice::PlayerJoined(player(n)), |n| Notice::PlayerLeft(player(n)));
    assert_eq!(notices(first), [joined(0), joined(1), left(1), joined(2)]);
    assert_eq!(notices(third), [joined(0), joined(2)]);
}

#[test]
fn a_reserved_instance_goes_to_its_party_whoever_comes_first() {
    let mut hosting = Hosting::default();
    hosting.reserved.extend([([7; 16], player(0)), ([8; 16], player(1))]);
    let mut lan = Lan::hosting(Game::default().plan(), hosting, LAN);
    let guests = [9, 8, 7].map(|party| lan.join_with(SECRETS.players, party, |_| {}));
    lan.run_until(1.0);
    assert_eq!(guests.map(|guest| lan.machines[guest].node().workspace()), [2, 1, 0].map(player));
}

#[test]
fn each_refusal_names_its_cause() {
    let mut hosting = Hosting::default();
    hosting.limits.players = 1;
    hosting.gate = Some(Box::new(|it| (it.credentials == "ada").then_some(()).ok_or("log in first".into())));
    let mut lan = Lan::hosting(Game::default().plan(), hosting, LAN);
    type Adjust = fn(&mut Joining);
    let applications: [(Secret, Adjust); 8] = [
        ([0; 16], |_| {}),
        (SECRETS.players, |_| {}),
        (SECRETS.players, |joining| joining.workspace = Some("server".into())),
        (SECRETS.players, |joining| joining.workspace = Some("clint".into())),
        (SECRETS.players, |joining| joining.node = Some("cache".into())),
        (SECRETS.servers, |_| {}),
        (SECRETS.players, |joining| joining.credentials = "ada".into()),
        (SECRETS.players, |joining| joining.credentials = "ada".into()),
    ];
    for ((secret, adjust), party) in applications.into_iter().zip(1..) {
        lan.join_with(secret, party, adjust);
        lan.run_until(party.into());
    }
    let endings = lan.machines[1..].iter().map(|it| it.session.ending().map_or("let in".into(), Ending::to_string));
    insta::assert_snapshot!(Vec::from_iter(endings).join("\n"));
}

/// Tampers with the guest's `Hello` if `is_for_host`, and otherwise with the host's `Welcome`. Returns why the guest's
/// session ended.
fn ending_after(game: &Game<'_>, is_for_host: bool, change: impl Fn(&mut Vec<u8>)) -> (String, Lan) {
    let mut lan = Lan::new(game, LAN);
    let guest = lan.join();
    lan.run_until(if is_for_host { 0.001 } else { 0.006 });
    let mut message: LanMessage = lan.sent.last().unwrap().clone();
    assert_eq!(message.is_for_host, is_for_host);
    change(&mut message.bytes);
    lan.deliver(&message);
    lan.run_until(1.0);
    (lan.machines[guest].ending(), lan)
}

fn replace(bytes: &mut [u8], old: &str, new: &str) {
    for start in 0..=bytes.len() - old.len() {
        if bytes[start..].starts_with(old.as_bytes()) {
            bytes[start..start + old.len()].copy_from_slice(new.as_bytes());
        }
    }
}

#[test]
fn another_protocol_version_is_told_so_whatever_follows_its_number() {
    let (ending, _) = ending_after(&Game::default(), true, |hello| *hello = vec![0, 3, 0xff, 0xff]);
    let versions = "the server speaks protocol version 2, and the client version 3";
    assert_eq!(ending, format!("cannot join: {versions}; update the server's plugsync"));
    let (ending, _) = ending_after(&Game::default(), true, |hello| hello[1] = 1);
    assert!(ending.ends_with("and the client version 1; update the client's plugsync"), "{ending}");
}

#[test]
fn a_missing_plug_in_is_named_on_both_sides() {
    for (kind, old, new) in [("module", "DeadReckoning", "DeadReckoninX"), ("behaviour", "Viewer", "ViewXX")] {
        let (ending, lan) = ending_after(&Game::default(), false, |welcome| replace(welcome, old, new));
        let cause = format!("the game needs the {kind} `{new}`, a plug-in that this program was built without");
        assert!(ending.contains(&cause), "{ending}");
        assert!(
            lan.machines[0].time_of(|it| matches!(it, Notice::Parted { why, .. } if why.contains(&cause))).is_some()
        );
    }
}

#[test]
fn a_guest_opens_only_the_files_that_it_is_lent_and_learns_nothing_of_the_servers() {
    let sandbox = Sandbox::new();
    let recording = |name| format!("Recording(file: {:?})", sandbox.write(name, "t,x,y\n0,0,0\n0.5,1,1\n1,2,2\n"));
    let (server, client) = (recording("private.csv"), recording("lap.csv"));
    let mut lan = Lan::new(&Game { server: &server, client: &client, ownership: "Spawner", ..Game::default() }, LAN);
    let (bare, lap) = (lan.join(), sandbox.path("lap.csv"));
    let lent = lan.join_with(SECRETS.players, 9, |joining| {
        joining.assets = Assets::new(move |name| {
            assert_eq!(name.to_str(), Some("lap.csv"));
            std::fs::read(&lap)
        });
    });
    lan.run_until(0.9);

    assert!(lan.machines[bare].ending().contains("cannot read lap.csv: files may not be opened here"));
    assert_eq!(lan.machines[lent].copy().unwrap().1, 2);
    let said = String::from_iter(lan.sent.iter().map(|message| String::from_utf8_lossy(&message.bytes)));
    assert!(
        said.contains("\"lap.csv\"") && !said.contains("private") && !said.contains(sandbox.path("").to_str().unwrap())
    );
}

#[test]
fn the_nodes_of_a_party_start_together_and_go_together() {
    let game = Game { client: WALKER, client_store_node: "\"cache\"", ownership: "Spawner", ..Game::default() };
    let mut lan = Lan::new(&game, LAN);
    let [main, stranger] = [7, 8].map(|party| lan.join_with(SECRETS.players, party, |_| {}));
    lan.run_until(20.0);
    assert!(lan.machines[main].session.node().is_none() && lan.machines[main].session.ending().is_none());

    let cache = lan.join_with(SECRETS.players, 7, |_| {});
    lan.run_until(21.0);
    assert_eq!([main, cache].map(|it| lan.machines[it].node()), [0, 1].map(|part| NodeId::new(player(0), part)));
    assert_eq!([0, cache].map(|it| lan.machines[it].copy().unwrap().1), [3, 3]);
    assert!(lan.machines[stranger].session.node().is_none());

    lan.input(0, Input::Closed(Connection(cache as u64), "the line broke"));
    lan.run_until(22.0);
    assert_eq!(lan.machines[main].ending(), "the server dropped this node: client@cache is gone: the line broke");
    assert_eq!(lan.machines[0].copy().unwrap().1, 1);
}

#[test]
fn a_player_can_host_and_the_authority_join() {
    let mut hosting = Hosting::default();
    hosting.workspace = Some("client".into());
    let churn = "Churn(stop_s: 6)";
    let game = Game { server: churn, client: churn, ownership: "Spawner", ..Game::default() };
    let mut lan = Lan::hosting(game.plan(), hosting, "Uniform(min_ms: 5, max_ms: 50), loss: 0.05");
    let other = lan.join();
    lan.run_until(2.0);
    assert!(lan.machines.iter().all(|machine| machine.session.node().is_none()));

    let authority = lan.join_with(SECRETS.servers, 0, |_| {});
    for (module, at_s) in [("Pessimistic", 3.5), ("Centralized", 4.5), ("NonPredictive", 5.5)] {
        lan.run_until(at_s);
        lan.evolve(&game.plan().with_module("things", module, None).unwrap());
    }
    lan.run_until(12.0);
    let truth = lan.machines[authority].copy();
    assert!(truth.unwrap().1 > 10 && [0, other].iter().all(|machine| lan.machines[*machine].copy() == truth));

    lan.machines[authority].is_dead = true;
    lan.run_until(23.0);
    assert_eq!(lan.machines[0].ending(), "server is gone: it did not answer within 10 s");
    assert!(matches!(lan.machines[other].session.ending(), Some(Ending::Dropped(_))));
}

#[test]
fn the_behaviour_of_an_actor_that_the_host_plays_never_runs() {
    let eager = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        actor.spawn(&mut writes);
        actor.write(store, &mut writes).await
    });
    for (plays, entities) in [(Plays::Nobody, 1), (Plays::FirstActor, 0)] {
        let mut hosting = Hosting::default();
        hosting.plays = plays;
        let mut lan = Lan::hosting(Game { server: &eager, ..Game::default() }.plan(), hosting, LAN);
        lan.run_until(1.0);
        assert_eq!(lan.machines[0].copy().unwrap().1, entities);
    }
}
