//! Guests estimate the host's clock from round trips, and also the statistics of their connection.

use crate::support::{Game, Lan, assert_near};

/// The guests' clock errors in ms, sampled every 10 ms once they have started. Asserts that no shared clock steps back.
fn errors_ms(on: &str) -> Vec<f64> {
    let mut lan = Lan::new(&Game { server_hz: 5.0, client_hz: 5.0, ..Game::default() }, on);
    let (guests, mut last, mut errors) = ([lan.join(), lan.join()], [f64::MIN; 2], Vec::new());
    for step in 1..12_000 {
        lan.run_until(f64::from(step) / 100.0);
        for (machine, last) in guests.map(|guest| &lan.machines[guest]).into_iter().zip(&mut last) {
            let shared_ms = machine.session.shared_time(machine.local(lan.now)).ms();
            if machine.session.node().is_some() {
                assert!(shared_ms > *last, "{on}: from {last} back to {shared_ms}");
                *last = shared_ms;
                errors.push((shared_ms - lan.now.ms()).abs());
            }
        }
    }
    assert!(errors.len() > 20_000);
    errors
}

#[test]
fn without_jitter_only_drift_is_left() {
    // Samples are at most 16.5 s old, in which a clock that is off by 100 in a million drifts 1.65 ms.
    assert!(errors_ms("Constant(ms: 80)").iter().all(|error| *error < 1.7));
}

#[test]
fn jitter_is_evened_out() {
    for (sd_ms, on) in
        [(10.0, "Normal(mean_ms: 100, sd_ms: 10), loss: 0.1"), (100.0, "Normal(mean_ms: 500, sd_ms: 100)")]
    {
        // One round trip's estimate is off by half the difference of two delays, which has a mean size of sd / √π.
        // Averaging sixteen trips divides that by four.
        let (errors, one_trip) = (errors_ms(on), sd_ms / std::f64::consts::PI.sqrt());
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        assert!(mean < one_trip / 2.0, "{on}: {mean}");
    }
}

#[test]
fn round_trip_loss_and_bandwidth_are_the_links() {
    let walker = "Orbit(radius: 9, speed: 1)";
    let game = Game {
        client: walker,
        ownership: "Spawner",
        interval_ms: 10.0,
        client_hz: 200.0,
        server_hz: 200.0,
        ..Game::default()
    };
    let mut lan = Lan::new(&game, "Constant(ms: 40), loss: 0.1");
    lan.join();
    lan.run_until(20.0);
    let earlier = lan.sent.len();
    lan.run_until(30.0);
    for (machine, is_for_host) in lan.machines.iter().zip([false, true]) {
        let figures = machine.session.peers()[0];
        assert_near(figures.round_trip.unwrap().ms(), 80.0, 0.001);
        // A thousand datagrams give a standard error of 0.0095.
        assert_near(figures.loss.unwrap(), 0.1, 0.3);
        let bytes =
            |from: usize| lan.sent[from..].iter().filter(|it| it.is_for_host == is_for_host).map(|it| it.bytes.len());
        assert_eq!(figures.bytes[0], bytes(0).sum::<usize>() as u64);
        assert_near(figures.bytes_per_s[0], bytes(earlier).sum::<usize>() as f64 / 10.0, 0.05);
    }
}
