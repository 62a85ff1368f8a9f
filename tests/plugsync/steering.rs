//! An actor receives a person's key presses, and `RandomWaypoints` follows them.

use std::cell::RefCell;

use plugsync::model::{DVec3, Keys, NodeId, Time};
use plugsync::runtime::ComponentId;

use crate::support::{Game, Reads, script};

const WALKERS: &str = "RandomWaypoints(count: 2, area: (50, 40), speed: 10)";
const NONE: (DVec3, bool) = (DVec3::ZERO, false);

thread_local! {
    static SEEN: RefCell<Vec<(DVec3, bool)>> = const { RefCell::new(Vec::new()) };
}

/// Runs a game for 12 s, and presses keys on the server's actor, each at a time in seconds.
fn play(game: Game<'_>, presses: &[(f64, (DVec3, bool))]) -> Reads {
    let (mut reads, actor) = (Reads::default(), ComponentId { workspace: 0, component: 0 });
    let mut simulation = game.start("Constant(ms: 0)", 1, Some(&mut reads));
    for &(seconds, (direction, action)) in presses {
        simulation.run_until(Time::from_secs(seconds)).unwrap();
        simulation.press(NodeId::from((0, 0, 0)), actor, Keys::new(direction, action));
    }
    simulation.run_until(Time::from_secs(12.0)).unwrap();
    reads
}

/// The keys that an actor sees in each frame in which any were down, at one frame a second.
fn seen(presses: &[(f64, (DVec3, bool))]) -> Vec<(DVec3, bool)> {
    let server = script(|mut actor, _| async move {
        loop {
            actor.frame().await;
            // A second call of `keys` in one frame must give what the first call gave.
            let keys = actor.keys().and(actor.keys()).map(|keys| (keys.direction, keys.action));
            SEEN.with_borrow_mut(|seen| seen.extend(keys.filter(|keys| *keys != NONE)));
        }
    });
    play(Game { server: &server, server_hz: 1.0, ..Game::default() }, presses);
    SEEN.take()
}

#[test]
fn a_tap_between_two_frames_is_seen_once() {
    let taps = [(2.5, (DVec3::X, false)), (2.5, NONE), (2.5, (DVec3::ZERO, true)), (2.5, NONE)];
    assert_eq!(seen(&taps), [(DVec3::X, true)]);
}

#[test]
fn letting_go_of_one_key_after_another_is_no_tap() {
    let presses = [(2.5, (DVec3::X, true)), (5.5, (DVec3::Y, true)), (5.5, NONE)];
    assert_eq!(seen(&presses), [(DVec3::X, true); 3]);
}

#[test]
fn the_first_walker_follows_the_keys_within_its_area_and_the_rest_walk_as_ever() {
    let game = Game { server: WALKERS, ..Game::default() };
    let (played, unplayed) = (play(game, &[(0.0, NONE), (1.0, (DVec3::new(1.0, -1.0, 0.0), false))]), play(game, &[]));
    let (played, unplayed) = (played.written(), unplayed.written());
    let steered = |frame: usize| (played[frame].1.positions()[0], played[frame].1.velocities()[0]);
    assert_eq!(steered(50), (steered(0).0, DVec3::ZERO));
    let step = steered(71).0 - steered(70).0;
    assert!(step.abs_diff_eq(DVec3::new(1.0, -1.0, 0.0).normalize() * 10.0 / 60.0, 1e-6), "{step}");
    assert_eq!(steered(700), (DVec3::new(50.0, 0.0, 0.0), DVec3::ZERO));
    assert!(played.iter().zip(&unplayed).all(|((_, one), (_, other))| one.positions()[1] == other.positions()[1]));
}
