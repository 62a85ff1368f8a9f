//! A stored world keeps the entities of a player who has a key, and gives them back when the player returns.

use plugsync::model::*;
use plugsync::persistence::Saved;
use plugsync::runtime::{Hosting, Input};

use crate::support::{Game, Lan, SECRETS, client, plan_of};

fn hosting(cccm: &str, saved: Saved) -> Lan {
    let mut hosting = Hosting::default();
    hosting.saved = Some(saved);
    Lan::hosting(plan_of(&Game::of_trades(cccm).saved_by("Synchronous", 0.0)), hosting, "Constant(ms: 10)")
}

fn join(lan: &mut Lan, key: Option<u8>) -> usize {
    let place = lan.join_with(SECRETS.players, lan.machines.len() as u8, |it| it.player_key = key.map(|key| [key; 16]));
    lan.run_until(lan.now.secs() + 2.0);
    place
}

fn stalls(lan: &Lan) -> Vec<EntityId> {
    let store = lan.machines[0].session.node().unwrap().store("things").unwrap();
    assert_eq!(store.view().schema().rules().unwrap().violations(store.view()), 0);
    Vec::from_iter(store.rows_by_id().map(|row| store.view().ids()[row]).filter(|id| id.owner().index == 1))
}

/// Whether the world changes within two seconds.
fn is_traded(lan: &mut Lan) -> bool {
    let before = lan.machines[0].copy();
    lan.run_until(lan.now.secs() + 2.0);
    before != lan.machines[0].copy()
}

#[test]
fn a_player_with_a_key_gets_their_stall_back_and_a_keyless_players_stall_is_removed() {
    for cccm in [
        "NonPredictive",
        "ClientPrediction",
        "Pessimistic",
        "Centralized",
        "Semmo",
        "LastWriterWins",
        "Lockstep",
        "Rollback",
    ] {
        let mut lan = hosting(cccm, Saved::default());
        let regular = join(&mut lan, Some(7));
        let own = stalls(&lan);
        lan.input(regular, Input::Leave);
        lan.run_until(lan.now.secs() + 1.0);
        assert!(own.len() == 1 && stalls(&lan) == own && !is_traded(&mut lan), "{cccm}");

        let back = join(&mut lan, Some(7));
        assert!(lan.machines[back].node().workspace() == client(0) && is_traded(&mut lan), "{cccm}");
        let stranger = join(&mut lan, None);
        assert_eq!(stalls(&lan).len(), 2, "{cccm}");
        lan.input(stranger, Input::Leave);
        lan.run_until(lan.now.secs() + 1.0);
        assert_eq!(stalls(&lan), own, "{cccm}");
    }
}

#[test]
fn keyed_stalls_survive_a_crash_and_no_number_is_given_out_twice() {
    let mut first = hosting("NonPredictive", Saved::default());
    join(&mut first, None);
    join(&mut first, Some(7));
    let (own, stopped) = (stalls(&first)[1], first.saved.time);

    let mut second = hosting("NonPredictive", first.saved.clone());
    second.run_until(0.5);
    assert_eq!(stalls(&second), [own]);
    assert!(second.machines[0].session.shared_time(second.machines[0].local(second.now)) > stopped);
    let places = [Some(8), Some(7)].map(|key| join(&mut second, key));
    assert_eq!(places.map(|place| second.machines[place].node().workspace()), [client(2), client(1)]);
    assert!(stalls(&second).len() == 2 && stalls(&second).contains(&own));
}

#[test]
fn a_second_connection_with_the_same_key_takes_the_place_of_the_first() {
    let mut lan = hosting("Rollback", Saved::default());
    let (first, second) = (join(&mut lan, Some(7)), join(&mut lan, Some(7)));
    assert!(lan.machines[first].ending().contains("the same player has joined again"));
    assert!(lan.machines[second].node().workspace() == client(0) && stalls(&lan).len() == 1 && is_traded(&mut lan));

    let impostor = lan.join_with([9; 16], 9, |joining| joining.player_key = Some([7; 16]));
    lan.run_until(lan.now.secs() + 1.0);
    assert!(
        lan.machines[impostor].ending().contains("secret is wrong") && lan.machines[second].session.ending().is_none()
    );
}
