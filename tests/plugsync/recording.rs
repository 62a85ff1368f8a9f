//! `run --record` writes movement that `Recording` replays. Live nodes are tested in `tests/processes/`.

use plugsync::model::DVec3;
use plugsync_recordings::{Movement, MovementOptions, read_movement};

use crate::support::{Game, Sandbox, assert_near, project};

const QUICK: &str = "--network low --duration-s 8 --replications 1 --no-plots";

fn record(sandbox: &Sandbox, game: &str, options: &MovementOptions) -> Movement {
    sandbox.ok(&format!("run '{game}' {QUICK} --record lap.csv"));
    read_movement(sandbox.read("lap.csv").as_bytes(), options).unwrap()
}

#[test]
fn what_is_recorded_replays_as_the_movement_that_it_was() {
    let sandbox = Sandbox::new();
    let game = Game { server: "Waypoints(points: [(0, 0), (300, 0), (300, 400)], speed: 100)", ..Game::default() };
    sandbox.write("game.ron", game.ron());
    let movement = record(&sandbox, "game.ron", &MovementOptions::default());
    assert_eq!((movement.tracks.len(), movement.samples(), movement.warnings), (1, 480, vec![]));

    let server = format!("Recording(file: {:?})", sandbox.path("lap.csv"));
    let reads = Game { server: &server, server_hz: 47.0, ..Game::default() }.reads(6.5);
    // The walk began up to a frame before its first write.
    let (first_s, first) = reads.written()[0];
    let start_s = first.positions()[0].x / 100.0 - first_s;
    assert!((0.0..=1.0 / 60.0).contains(&start_s) && reads.written().len() > 300);
    for (time, view) in reads.written().into_iter().filter(|(time, _)| !(2.95..3.05).contains(time)) {
        let way = 100.0 * (start_s + time);
        let expected = DVec3::new(way.min(300.0), (way - 300.0).max(0.0), 0.0);
        assert!(view.positions()[0].abs_diff_eq(expected, 1e-5), "at {time}");
    }
}

#[test]
fn an_entity_that_is_seldom_written_stays_one_entity() {
    let sandbox = Sandbox::new();
    sandbox.write("game.ron", Game { server_hz: 0.4, ..Game::default() }.ron());
    let movement = record(&sandbox, "game.ron", &MovementOptions::default());
    let times = Vec::from_iter(movement.tracks[0].times_s());
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] < 1.0) && movement.duration_s() > 4.5, "{times:?}");
}

#[test]
fn every_owners_entities_are_recorded_with_their_velocities() {
    let sandbox = Sandbox::new();
    let client = "Orbit(radius: 50, speed: 70)";
    sandbox
        .write("game.ron", Game { server: client, client, clients: 2, ownership: "Spawner", ..Game::default() }.ron());
    let options = MovementOptions { velocity: Some(vec!["vx".into(), "vy".into()]), ..MovementOptions::default() };
    let movement = record(&sandbox, "game.ron", &options);
    assert_eq!(movement.tracks.len(), 3);
    for sample in movement.tracks.iter().flat_map(|track| track.samples()) {
        assert_near(DVec3::from(sample.velocity.unwrap()).length(), 70.0, 1e-9);
    }
}

#[test]
fn a_game_with_rules_is_recorded_with_its_angles() {
    let options = MovementOptions { angle: Some("angle".into()), ..MovementOptions::default() };
    let movement = record(&Sandbox::new(), project("experiments/arena/arena.ron").to_str().unwrap(), &options);
    let turns =
        |track: &plugsync_recordings::Track| track.samples().any(|sample| sample.angle != track.sample(0).angle);
    assert!(movement.tracks.iter().any(turns) && movement.duration_s() > 7.0);
}

#[test]
fn only_an_earlier_recording_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("game.ron", Game::default().ron());
    sandbox.write("mine.csv", "t,x,y\n");
    assert!(
        sandbox.refused(&format!("run game.ron {QUICK} --record mine.csv")).contains("was not written by `--record`")
    );
    assert!(sandbox.refused(&format!("run game.ron {QUICK} --record no/lap.csv")).contains("cannot write"));
    assert_eq!(sandbox.read("mine.csv"), "t,x,y\n");

    sandbox.ok(&format!("run game.ron {QUICK} --record lap.csv --set server.game.rate_hz=10"));
    assert_eq!(record(&sandbox, "game.ron", &MovementOptions::default()).samples(), 480);
}
