use std::collections::BTreeMap;

use plugsync::prelude::*;

use crate::yard::Yard;

/// `TestNet` fails by itself if a copy's checksum, which covers rapier's world, is not the server's at any tick.
#[test]
fn all_copies_stay_equal_for_ten_minutes_with_loss_and_a_late_joiner() {
    let network = "Network(delay: Uniform(min_ms: 30, max_ms: 60), loss: 0.05)";
    let mut net = TestNet::<Yard>::new(2, network, "Smoothed(inner: Rollback)");
    let (mut truth, mut compared) = (BTreeMap::new(), [0; 3]);
    let mut ball_path = 0.0;
    for second in 0..600 {
        if second == 120 {
            net.join();
        }
        let mut copies = Vec::new();
        net.run_with_server(
            1.0,
            |server| drop(truth.insert(server.confirmed_tick(), server.confirmed().bodies.clone())),
            |player, game| {
                game.set_input(game.shown().bot(player));
                copies.push((player, game.confirmed_tick(), game.confirmed().bodies.clone()));
            },
        );
        for (player, tick, bodies) in copies {
            if let Some(expected) = truth.get(&tick) {
                assert_eq!(&bodies, expected, "player {player} at tick {tick}");
                compared[player] += 1;
            }
        }
        ball_path += net.server().confirmed().bodies[0].velocity[0].abs();
        truth = truth.split_off(&net.server().confirmed_tick().saturating_sub(120));
    }
    let metrics = net.metrics();
    println!("{metrics}compared {compared:?} ticks; the ball went about {ball_path:.0} m");
    assert!(compared.iter().all(|ticks| *ticks > 10_000) && ball_path > 300.0 && metrics.get("rollbacks_hz") > 0.5);
}
