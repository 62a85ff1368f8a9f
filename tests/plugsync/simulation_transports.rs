//! The typed handles in real time, on each transport.

use std::thread;
use std::time::{Duration, Instant};

use plugsync::game::glam::Vec2;
use plugsync::game::transport::{MemoryNetwork, WebSocket};
use plugsync::prelude::*;

use crate::support::dogfight::{Controls, Dogfight};

/// Calls `is_done` in each frame, until it is true.
#[track_caller]
fn frames_until(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !is_done() {
        assert!(Instant::now() < deadline, "it did not happen");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
fn ending_of(game: &mut Game<impl Simulation>) -> String {
    let mut ending = None;
    frames_until(|| {
        ending =
            game.update().into_iter().find_map(|event| if let Event::Ended(why) = event { Some(why) } else { None });
        ending.is_some()
    });
    ending.unwrap().to_string()
}

/// The guest plays on another thread, to which its game is sent.
fn play_together(mut host: Game<Dogfight>, mut guest: Game<Dogfight>) {
    let guest = thread::spawn(move || {
        frames_until(|| {
            guest.set_input(Controls { stick: Vec2::Y, fire: true });
            guest.update();
            guest.player().is_some_and(|player| guest.confirmed().ships[&player].gun.fired > 3)
        });
        guest.send(To::Server, &String::from("bye")).unwrap();
        guest.player()
    });
    let (mut message, mut left) = (None, None);
    frames_until(|| {
        for event in host.update() {
            match event {
                Event::Message(it) => message = Some((it.from, it.read::<String>())),
                Event::Left(player) => left = Some(player),
                _ => {}
            }
        }
        left.is_some() && message.is_some()
    });
    let player = guest.join().unwrap();
    assert_eq!((message, left), (Some((player, Some("bye".into()))), player));
    assert!(host.confirmed().shots > 3);
}

#[test]
fn a_game_runs_over_quic() {
    let options = Options::default();
    let host = Game::host(options.clone()).unwrap();
    let guest = Game::join(host.invite(), options).unwrap();
    play_together(host, guest);
}

#[test]
fn a_game_runs_over_websockets() {
    let (listener, address) = WebSocket::listen("127.0.0.1:0").unwrap();
    let host = Game::dedicated_on(listener, Options::default().module("Smoothed(inner: ClientPrediction)")).unwrap();
    let guest =
        Game::join_on(WebSocket::connect(&address.to_string()).unwrap(), host.secret(), Options::default()).unwrap();
    play_together(host, guest);
}

#[test]
fn a_dedicated_server_leaves_every_place_to_players_and_refuses_one_more() {
    let network = MemoryNetwork::default();
    let mut server = Game::<Dogfight>::dedicated_on(network.listen(), Options::default()).unwrap();
    let secret = server.secret();
    let join = || Game::<Dogfight>::join_on(network.connect(), secret, Options::default()).unwrap();
    let mut games = [(); 4].map(|()| join());
    frames_until(|| {
        server.update();
        games.iter_mut().fold(true, |are_in, game| game.update().is_empty() & game.player().is_some() & are_in)
    });
    let mut numbers = games.each_ref().map(|game| game.player().unwrap());
    numbers.sort_unstable();
    assert_eq!((numbers, server.player()), ([0, 1, 2, 3], None));
    assert!(ending_of(&mut join()).contains("its limit of players, 4"));
}

#[test]
fn joining_again_with_the_same_options_takes_the_same_place() {
    let network = MemoryNetwork::default();
    let (mut host, options) =
        (Game::<Dogfight>::host_on(network.listen(), Options::default()).unwrap(), Options::default());
    let secret = host.secret();
    let mut join = || {
        let mut game = Game::<Dogfight>::join_on(network.connect(), secret, options.clone()).unwrap();
        frames_until(|| {
            host.update();
            game.update();
            game.player().is_some() && host.player().is_some()
        });
        game
    };
    let (mut first, second) = (join(), join());
    assert_eq!((first.player(), second.confirmed().log.len()), (second.player(), 2));
    assert!(ending_of(&mut first).contains("the same player has joined again"));
}

#[derive(Default, State)]
struct OtherGame;

impl Simulation for OtherGame {
    type Input = ();
    type Event = ();
    const PLAYERS: usize = 1;

    fn step(&mut self, _: &Inputs<()>, _: &mut Events<()>) {}
}

#[test]
fn a_wrong_secret_game_gate_or_module_is_explained() {
    let network = MemoryNetwork::default();
    let options =
        Options::default().gate(|it| if it.credentials == "friend" { Ok(()) } else { Err("who are you?".into()) });
    let host = Game::<Dogfight>::host_on(network.listen(), options).unwrap();
    let join = |secret| Game::<Dogfight>::join_on(network.connect(), secret, Options::default()).unwrap();
    assert!(ending_of(&mut join([7; 16])).contains("secret is wrong"));
    assert!(ending_of(&mut join(host.secret())).contains("who are you?"));
    let mut friend = Options::default();
    friend.credentials = "friend".into();
    let mut other = Game::<OtherGame>::join_on(network.connect(), host.secret(), friend).unwrap();
    assert!(ending_of(&mut other).contains("another game"));
    let error = Game::<Dogfight>::host_on(network.listen(), Options::default().module("Rolback")).err().unwrap();
    assert!(error.to_string().contains("Rollback"), "{error}");
}

#[derive(Debug, Clone, PartialEq, State)]
struct Walker {
    #[state(position)]
    at: Vec2,
    name: String,
}

#[test]
fn players_see_the_entities_that_others_write() {
    let network = MemoryNetwork::default();
    let mut host = Entities::<Walker>::host_on(network.listen(), Options::default()).unwrap();
    let mut guest = Entities::<Walker>::join_on(network.connect(), host.secret(), Options::default()).unwrap();
    frames_until(|| guest.update().iter().any(|event| matches!(event, EntityEvent::Started(_))));
    let id = guest.spawn(Walker { at: Vec2::ZERO, name: "first".into() }).unwrap();
    let (goal, mut events) = (Walker { at: Vec2::new(20.0, 0.0), name: "second".into() }, Vec::new());
    frames_until(|| {
        for (_, walker) in guest.own_mut() {
            *walker = Walker { at: walker.at.move_towards(goal.at, 0.5), name: goal.name.clone() };
        }
        guest.update();
        events.extend(host.update());
        Vec::from_iter(host.shown()) == [(id, &goal)]
    });
    assert_eq!(guest.despawn(id), Some(goal));
    frames_until(|| {
        guest.update();
        events.extend(host.update());
        host.shown().count() == 0
    });
    assert_eq!(events[1..], [EntityEvent::Appeared(id), EntityEvent::Gone(id)]);
}
