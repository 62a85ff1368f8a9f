//! A peer that falls silent is waited for until the time-out, and no longer.

use plugsync::model::Time;
use plugsync::runtime::*;

use crate::support::{EVERY_KIND, Game, Lan, MODULES, REPLICATED};

const LOW: &str = "Normal(mean_ms: 100, sd_ms: 10), loss: 0.02";

#[test]
fn a_client_that_dies_or_stops_reading_blocks_nobody_for_longer_than_the_time_out() {
    for (cccm, dies) in MODULES.iter().flat_map(|cccm| [(cccm, true), (cccm, false)]) {
        let game = Game { cccm, client: "Orbit(radius: 9, speed: 1)", ownership: "Spawner", ..Game::default() };
        let mut lan = Lan::new(&game, "Constant(ms: 1)");
        let (survivor, victim) = (lan.join(), lan.join());
        lan.run_until(3.0);
        lan.machines[victim].is_dead = dies;
        lan.machines[victim].ignores_reliable = true;
        lan.run_until(15.0);

        let dropped_s = lan.machines[0].time_of(|notice| matches!(notice, Notice::Parted { .. })).unwrap();
        assert!((11.5..=13.0).contains(&dropped_s), "{cccm}: {dropped_s}");
        let (stall_s, blocks) = (lan.longest_stall_s(survivor, 3.0), *cccm == "Pessimistic");
        assert!(if blocks { (8.0..=10.0).contains(&stall_s) } else { stall_s < 0.1 }, "{cccm}: {stall_s}");
        assert_eq!(lan.machines[0].copy().unwrap().1, 2);
    }
}

#[test]
fn a_client_that_is_cut_off_for_five_seconds_comes_back_and_converges() {
    for cccm in REPLICATED {
        // The writes stop during the outage, so no later write can repair what the outage loses.
        let churn = "Churn(stop_s: 6)";
        let game =
            Game { cccm, server: churn, client: churn, fields: EVERY_KIND, ownership: "Spawner", ..Game::default() };
        let mut lan = Lan::new(&game, LOW);
        let (_, unlucky) = (lan.join(), lan.join());
        lan.run_until(4.0);
        lan.machines[unlucky].cut_until = Time::from_secs(9.0);
        lan.run_until(20.0);
        assert!(
            lan.machines.iter().all(|it| it.session.ending().is_none() && it.copy() == lan.machines[0].copy()),
            "{cccm}"
        );
    }
}

#[test]
fn clients_tell_a_dead_server_from_one_that_has_stopped() {
    for cccm in MODULES {
        let mut lans = [0, 1].map(|_| Lan::new(&Game { cccm, ..Game::default() }, LOW));
        for lan in &mut lans {
            lan.join();
            lan.run_until(3.0);
        }
        lans[0].machines[0].is_dead = true;
        lans[1].input(0, Input::Leave);
        for lan in &mut lans {
            lan.run_until(13.5);
        }
        assert_eq!(lans[0].machines[1].ending(), "the server is gone: it did not answer within 10 s");
        assert_eq!(lans[1].machines[1].ending(), "the game is over: the server has stopped");
    }
}

#[test]
fn a_connection_that_never_says_hello_is_closed() {
    let mut lan = Lan::new(&Game::default(), LOW);
    let mute = lan.join();
    lan.machines[0].ignores_reliable = true;
    lan.run_until(11.0);
    assert_eq!(lan.machines[mute].ending(), "cannot join: it did not answer within 10 s");
}

#[test]
fn a_client_that_was_suspended_does_not_blame_the_server() {
    let mut lan = Lan::new(&Game::default(), LOW);
    let sleeper = lan.join();
    for (until_s, is_dead) in [(3.0, true), (15.0, false), (16.0, false)] {
        lan.run_until(until_s);
        lan.machines[sleeper].is_dead = is_dead;
    }
    assert_eq!(lan.machines[sleeper].ending(), "the server dropped this node: it stood still for more than 10 s");
}
