//! A player who enters a stock game late breaks none of its invariants.

use plugsync::model::*;

use crate::support::{Game, client};

fn manhattan<'a>(rules: &'a str, cccm: &'a str, clients: u32) -> Game<'a> {
    let game = Game { fields: r#""position": Position, "heading": Int"#, server: "Viewer", ..Game::default() };
    Game { rules, client: "Stroller", client_hz: 4.0, clients, interval_ms: 50.0, cccm, ..game }
}

/// Plays for 20 s while `joiners` more players join. Returns the final number of walkers, and the smallest distance
/// between any two walkers at any time.
fn play(game: &Game<'_>, on: &str, seed: u64, joiners: u32) -> (usize, f64) {
    let (mut simulation, mut count, mut min_distance) = (game.start(on, seed, None), 0, f64::MAX);
    for step in 1..=400 {
        simulation.run_until(Time::from_ms(50.0 * f64::from(step))).unwrap();
        if step % 21 == 0 && step / 21 <= joiners {
            simulation.join(client(game.clients - 1 + step / 21)).unwrap();
        }
        let places = simulation.nodes().next().unwrap().store("things").unwrap().view().positions();
        for (first, place) in places.iter().enumerate() {
            min_distance = places[first + 1..].iter().map(|other| other.distance(*place)).fold(min_distance, f64::min);
        }
        count = places.len();
    }
    (count, min_distance)
}

#[test]
fn no_walker_is_put_on_another_or_in_its_way() {
    for (cccm, on) in [("NonPredictive", "Constant(ms: 0)"), ("Semmo", "Constant(ms: 100)")] {
        for seed in 0..8 {
            let (count, min_distance) = play(&manhattan("Manhattan(blocks: 3)", cccm, 4), on, seed, 8);
            assert!(count == 12 && min_distance >= 8.0, "{cccm}, seed {seed}: {count} walkers, {min_distance} apart");
        }
    }
}

#[test]
fn players_wait_while_every_door_is_taken() {
    // One block has eight doors, and these walkers are too slow to leave them.
    let game = Game { client: "Stroller(speed: 0.001)", ..manhattan("Manhattan(blocks: 1)", "NonPredictive", 10) };
    assert_eq!(play(&game, "Constant(ms: 10)", 1, 0), (8, 20.0));
}
