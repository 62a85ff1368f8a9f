//! Both ends of a connection see its loss, jitter and silences, whichever direction has them.

use plugsync::model::{Actor, CallError, DVec3, StoreHandle, Time, Writes};

use crate::support::{Game, Lan, assert_near, script};

/// A host and one guest, who each send a hundred datagrams a second.
fn busy(on: &str) -> Lan {
    let (client, client_hz, server_hz) = ("Orbit(radius: 9, speed: 1)", 100.0, 100.0);
    let game = Game { client, ownership: "Spawner", interval_ms: 10.0, client_hz, server_hz, ..Game::default() };
    let mut lan = Lan::new(&game, on);
    lan.join();
    lan
}

#[test]
fn loss_in_one_direction_is_known_at_both_ends() {
    let mut lan = busy("Constant(ms: 20), down: (loss: 0.4)");
    lan.run_until(40.0);
    let [host, guest] = [0, 1].map(|machine| lan.machines[machine].session.peers()[0]);
    // A thousand datagrams give a standard error of 0.015.
    assert_near(host.sent_loss.unwrap(), 0.4, 0.15);
    assert_near(guest.loss.unwrap(), 0.4, 0.15);
    assert_eq!([host.loss, guest.sent_loss], [Some(0.0); 2]);
}

#[test]
fn the_round_trip_has_no_retransmissions_in_it() {
    let mut lan = busy("Constant(ms: 300), loss: 0.2");
    for second in 20..60 {
        lan.run_until(second.into());
        assert_near(lan.machines[0].session.peers()[0].round_trip.unwrap().ms(), 600.0, 0.001);
    }
}

#[test]
fn an_outage_in_either_direction_is_silence_at_both_ends_until_it_is_over() {
    let outage = "outages: [(at_s: 10, for_s: 5)]";
    for on in [outage.into(), format!("up: ({outage})"), format!("down: ({outage})")] {
        let mut lan = busy(&format!("Constant(ms: 20), {on}"));
        let mut silences_at = |seconds| {
            lan.run_until(seconds);
            [0, 1].map(|machine| lan.machines[machine].session.peers()[0].silence.map(Time::secs))
        };
        assert_eq!(silences_at(9.9), [None; 2], "{on}");
        for silence in silences_at(14.0) {
            // The silence has lasted 4 s, which is known to within one ping interval.
            assert!(silence.is_some_and(|seconds| (3.4..=4.6).contains(&seconds)), "{on}: {silence:?}");
        }
        assert_eq!(silences_at(17.0), [None; 2], "{on}");
    }
}

#[test]
fn jitter_is_steady_and_late_datagrams_are_not_lost() {
    for delay in
        ["LogNormal(median_ms: 40, sigma: 1.5)", "Normal(mean_ms: 70, sd_ms: 70)", "Uniform(min_ms: 0, max_ms: 160)"]
    {
        let mut lan = busy(delay);
        for second in 15..70 {
            lan.run_until(second.into());
            let host = lan.machines[0].session.peers()[0];
            // The monitor calls a peer jittery from 100 ms, and lossy from 2%.
            assert!(host.jitter.unwrap().ms() > 100.0, "{delay} at {second} s: {host:?}");
            assert!(host.loss.unwrap().max(host.sent_loss.unwrap()) < 0.02, "{delay} at {second} s: {host:?}");
        }
    }
}

#[test]
fn jitter_is_the_spread_of_nine_round_trips_in_ten() {
    // The sum of two uniform delays is triangular, so its 5th and 95th percentiles are 320 (1 - √0.1) ms apart.
    for (delay, spread_ms) in [("Uniform(min_ms: 0, max_ms: 160)", 218.8), ("Constant(ms: 80)", 0.0)] {
        let mut lan = busy(delay);
        lan.run_until(65.0);
        let jitter_ms = lan.machines[0].session.peers()[0].jitter.unwrap().ms();
        assert!((jitter_ms - spread_ms).abs() <= 1.0 + 0.2 * spread_ms, "{delay}: {jitter_ms}");
    }
}

#[test]
fn a_silence_in_either_direction_is_remembered_at_both_ends_for_a_minute() {
    for (direction, length_s) in [("up", 1.0), ("down", 4.0)] {
        let mut lan = busy(&format!("Constant(ms: 20), {direction}: (outages: [(at_s: 10, for_s: {length_s})])"));
        let mut remembered_at = |seconds| {
            lan.run_until(seconds);
            [0, 1].map(|machine| lan.machines[machine].session.peers()[0].past_silence)
        };
        assert_eq!(remembered_at(9.9), [None; 2]);
        for silence in remembered_at(10.0 + length_s + 55.0) {
            let (length, ago) = silence.unwrap();
            assert!((length.secs() - length_s).abs() < 0.1 && (ago.secs() - 55.0).abs() < 0.2, "{silence:?}");
        }
        assert_eq!(remembered_at(10.0 + length_s + 61.0), [None; 2]);
    }
}

/// Moves an entity in these tenths of a second, out of every 7.3 s.
async fn move_at_times<const FROM: u32, const TO: u32>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let entity = actor.spawn(&mut writes);
    loop {
        let seconds = actor.frame().await.secs();
        if (FROM..TO).contains(&((seconds * 10.0) as u32 % 73)) {
            writes.move_to(entity, DVec3::X * seconds, DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
    }
}

#[test]
fn the_rarer_pings_of_an_idle_connection_are_no_silence_when_it_becomes_busy() {
    let (client, server) = (script(move_at_times::<0, 20>), script(move_at_times::<60, 73>));
    let game = Game { client: &client, server: &server, ownership: "Spawner", interval_ms: 20.0, ..Game::default() };
    let mut lan = Lan::new(&Game { client_hz: 50.0, ..game }, "Constant(ms: 20)");
    lan.join();
    lan.run_until(60.0);
    assert_eq!([0, 1].map(|machine| lan.machines[machine].session.peers()[0].past_silence), [None; 2]);
}
