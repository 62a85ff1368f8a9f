//! A player who answers every heartbeat but keeps a module waiting cannot stall the other players indefinitely.

use plugsync::model::Time;
use plugsync::runtime::{Hosting, Notice};

use crate::support::{Game, Lan, plan_of};

const DROPPED: &str = "the server dropped this node: it kept the other players waiting for 10 s";

fn locking() -> Game<'static> {
    Game { cccm: "Pessimistic", ..Game::default() }
}

/// Adds an honest player, and a cheat who from 3 s on delays every message of its modules by `withholds_s`.
fn play(mut lan: Lan, withholds_s: f64, until_s: f64) -> (Lan, usize, usize) {
    let (honest, cheat) = (lan.join(), lan.join());
    lan.run_until(3.0);
    lan.machines[cheat].withholds_for = Time::from_secs(withholds_s);
    lan.run_until(until_s);
    assert_eq!(lan.machines[honest].session.ending(), None);
    (lan, honest, cheat)
}

fn dropped_s(lan: &Lan) -> f64 {
    lan.machines[0].time_of(|notice| matches!(notice, Notice::Parted { .. })).unwrap()
}

#[test]
fn a_player_who_withholds_a_lock_is_dropped_at_the_time_out() {
    for game in [locking(), Game::of_trades("Pessimistic")] {
        let (lan, honest, cheat) = play(Lan::new(&game, "Constant(ms: 5)"), 1e6, 20.0);
        assert_eq!(lan.machines[cheat].ending(), DROPPED);
        assert!((9.8..=10.02).contains(&lan.longest_stall_s(honest, 3.0)), "{}", lan.longest_stall_s(honest, 3.0));
        assert!(lan.longest_stall_s(honest, 14.0) < 0.2);
    }
}

#[test]
fn a_stalling_player_is_dropped_when_the_authority_is_not_the_host() {
    let lobby = r#""lobby": Workspace(components: {"notes": Store(of: "Thing")})}, connectors"#;
    let ron = locking().ron().replace("    },\n    connectors", lobby);
    let mut hosting = Hosting::default();
    hosting.workspace = Some("lobby".into());
    let mut lan = Lan::hosting(plan_of(&ron), hosting, "Constant(ms: 5)");
    lan.add_server("server");
    let (lan, honest, cheat) = play(lan, 1e6, 20.0);
    assert_eq!(lan.machines[cheat].ending(), DROPPED);
    assert!((9.4..=10.05).contains(&lan.longest_stall_s(honest, 3.0)) && lan.longest_stall_s(honest, 14.0) < 0.2);
}

/// Each wait of 8 s is 5.5 s beyond the grace period, and a player is allowed 7.5 s of such excess in all.
#[test]
fn a_player_who_always_answers_just_in_time_is_dropped() {
    let (lan, _, cheat) = play(Lan::new(&locking(), "Constant(ms: 5)"), 8.0, 30.0);
    assert_eq!(lan.machines[cheat].ending(), DROPPED);
    assert!((15.0..16.5).contains(&dropped_s(&lan)), "{}", dropped_s(&lan));

    let (lan, honest, cheat) = play(Lan::new(&Game::of_trades("Lockstep"), "Constant(ms: 5)"), 8.0, 30.0);
    assert_eq!(lan.machines[cheat].ending(), DROPPED);
    assert!(dropped_s(&lan) < 13.5 && lan.longest_stall_s(honest, 15.0) < 0.2, "{}", dropped_s(&lan));
}

#[test]
fn a_slow_link_and_occasional_outages_are_tolerated() {
    for game in [locking(), Game::of_trades("Lockstep")] {
        let (lan, _, slow) = play(Lan::new(&game, "Constant(ms: 5)"), 2.0, 100.0);
        assert_eq!(lan.machines[slow].session.ending(), None, "{}", game.cccm);

        let (mut lan, _, unlucky) = play(Lan::new(&game, "Constant(ms: 5)"), 0.0, 4.0);
        for _ in 0..4 {
            lan.machines[unlucky].cut_until = lan.now + Time::from_secs(7.0);
            lan.run_until(lan.now.secs() + 60.0);
        }
        assert_eq!(lan.machines[unlucky].session.ending(), None, "{}", game.cccm);
    }
}

/// These modules have time-outs of their own, of at most 2 s, after which they go on without the player.
#[test]
fn no_other_module_lets_one_player_stop_the_game() {
    for cccm in ["Rollback", "LocalLag", "Semmo", "LastWriterWins", "ClientPrediction", "Centralized"] {
        let mut lan = Lan::new(&Game::of_trades(cccm), "Constant(ms: 5)");
        lan.join();
        let (mut lan, honest, _) = play(lan, 1e6, 10.0);
        let stalls =
            |lan: &Lan| lan.machines[0].session.node().unwrap().store("things").unwrap().view().columns().to_vec();
        let before = stalls(&lan);
        lan.run_until(20.0);
        assert!(stalls(&lan) != before && lan.longest_stall_s(honest, 3.0) < 2.2, "{cccm}");
    }
}
