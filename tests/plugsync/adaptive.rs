//! `Adaptive` comes close to the best fixed extrapolation order on each kind of movement, without being told the kind.

use plugsync::model::*;
use plugsync::rand::RngExt;

use crate::support::{Game, script};

const LOW: &str = "Normal(mean_ms: 100, sd_ms: 10)";

/// The error of `Adaptive` divided by the error of the best of dead reckoning's three orders.
fn ratio(server: &str) -> f64 {
    let error = |cccm: &str| Game { cccm, server, interval_ms: 250.0, ..Game::default() }.measure(LOW).get("fidelity");
    let orders = (0..3).map(|order| error(&format!("DeadReckoning(order: {order}, compensate: true)")));
    error("Adaptive") / orders.fold(f64::MAX, f64::min)
}

async fn follow(mut actor: Actor, store: StoreHandle, paths: &[fn(f64, f64) -> [DVec3; 2]]) -> Result<(), CallError> {
    let (mut writes, mut random) = (Writes::new(), actor.seed().random());
    let entities = Vec::from_iter(paths.iter().map(|_| actor.spawn(&mut writes)));
    loop {
        let seconds = actor.frame().await.secs();
        for (entity, path) in entities.iter().zip(paths) {
            let [position, velocity] = path(seconds, random.random_range(-1.0..1.0));
            writes.move_to(*entity, position, velocity);
        }
        actor.write(store, &mut writes).await?;
    }
}

/// Stays in one place, with a velocity that is only noise.
fn stationary_with_noise(_: f64, noise: f64) -> [DVec3; 2] {
    [DVec3::X * noise * 0.1, DVec3::X * noise * 30.0]
}

/// Moves in a straight line, but reports a velocity that is sometimes far off.
fn misreported(seconds: f64, noise: f64) -> [DVec3; 2] {
    [DVec3::X * 100.0 * seconds, DVec3::X * 100.0 * (1.0 + noise)]
}

/// Bounces every four seconds.
fn ball(seconds: f64, _: f64) -> [DVec3; 2] {
    let aloft = seconds % 4.0;
    [
        DVec3::new(20.0 * seconds, 200.0 * aloft - 50.0 * aloft * aloft, 0.0),
        DVec3::new(20.0, 200.0 - 100.0 * aloft, 0.0),
    ]
}

#[test]
fn adaptive_is_near_the_best_order_whichever_that_is() {
    let still = script(|actor, store| follow(actor, store, &[stationary_with_noise]));
    let falling = script(|actor, store| follow(actor, store, &[ball]));
    for server in
        [&still, "RandomWaypoints(count: 8, area: (500, 500), speed: 100)", &falling, "Orbit(radius: 99, speed: 99)"]
    {
        let ratio = ratio(server);
        assert!(ratio <= 1.05, "{server}: {ratio}");
    }
}

#[test]
fn adaptive_beats_every_order_on_a_noisy_velocity_and_on_a_mixed_crowd() {
    assert!(ratio(&script(|actor, store| follow(actor, store, &[misreported]))) < 0.2);
    assert!(ratio(&script(|actor, store| follow(actor, store, &[stationary_with_noise, misreported, ball]))) < 0.5);
}
