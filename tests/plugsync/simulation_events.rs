//! A simulation's events, its messages, and the coming and going of its players.

use std::collections::BTreeMap;

use plugsync::game::glam::Vec2;
use plugsync::prelude::*;

use crate::simulations::MODULES;
use crate::support::assert_near;
use crate::support::dogfight::{Controls, Dogfight, Happening, idle, zigzag};

const ROUGH: &str = "Network(delay: Uniform(min_ms: 40, max_ms: 90), loss: 0.1)";

#[derive(Default)]
struct EventRecord {
    unsettled: BTreeMap<EventId, Happening>,
    predicted: Vec<Happening>,
    confirmed: Vec<Happening>,
    cancelled: usize,
}

impl EventRecord {
    fn update(&mut self, game: &mut Game<Dogfight>) {
        for event in game.update() {
            match event {
                Event::Predicted(id, happening) => {
                    assert_eq!(self.unsettled.insert(id, happening), None);
                    self.predicted.push(happening);
                }
                Event::Confirmed(id, happening) => {
                    assert_eq!(self.unsettled.remove(&id), Some(happening));
                    self.confirmed.push(happening);
                }
                Event::Cancelled(id, happening) => {
                    assert_eq!(self.unsettled.remove(&id), Some(happening));
                    self.cancelled += 1;
                }
                _ => {}
            }
        }
    }
}

#[test]
fn each_event_is_predicted_once_and_then_confirmed_or_cancelled() {
    for module in MODULES {
        let mut net = TestNet::<Dogfight>::new(3, ROUGH, module);
        let (mut server, mut players) = (EventRecord::default(), <[EventRecord; 3]>::default());
        for (seconds, act) in [(8.0, zigzag as fn(_, &mut _)), (4.0, idle)] {
            let play = |player: usize, game: &mut Game<Dogfight>| {
                act(player, game);
                players[player].update(game);
            };
            net.run_with_server(seconds, |game| server.update(game), play);
        }
        let shots = server.confirmed.iter().filter(|it| matches!(it, Happening::Shot(..))).count();
        assert_eq!(shots, net.server().confirmed().shots as usize, "{module}");
        assert!(shots > 20 && server.confirmed.len() > shots && server.cancelled == 0, "{module}");
        for player in &players {
            assert_eq!(player.confirmed, server.confirmed, "{module}");
            assert!(player.unsettled.is_empty(), "{module}");
            assert_eq!(player.predicted.len(), player.confirmed.len() + player.cancelled, "{module}");
        }
        let cancelled: usize = players.iter().map(|player| player.cancelled).sum();
        let predicts = module.contains("Rollback") || module.contains("Prediction");
        assert!(module == "LocalLag" || (cancelled > 0) == predicts, "{module}: {cancelled}");
    }
}

#[test]
fn an_event_that_a_rollback_moves_is_not_reported_again() {
    for module in ["Rollback", "ClientPrediction"] {
        let mut net = TestNet::<Dogfight>::new(2, "Network(delay: Constant(ms: 60))", module);
        let mut shooter = EventRecord::default();
        // The target stays in the line of fire. It keeps turning, so each hit comes sooner or later than was predicted.
        net.run(10.0, |player, game| {
            let stick = if game.tick() / 8 % 2 == 0 { Vec2::X } else { Vec2::NEG_X };
            let fire = game.tick() % 40 == 0 && game.tick() < 500;
            game.set_input(if player == 0 {
                Controls { stick: Vec2::ZERO, fire }
            } else {
                Controls { stick, fire: false }
            });
            if player == 0 {
                shooter.update(game);
            }
        });
        let hits = shooter.confirmed.iter().filter(|it| matches!(it, Happening::Hit { .. })).count();
        assert!(hits >= 8 && net.metrics().get("rollbacks_hz") > 1.0, "{module}: {hits}");
        assert_eq!((shooter.predicted.len(), shooter.cancelled), (shooter.confirmed.len(), 0), "{module}");
    }
}

#[test]
fn under_interpolation_an_event_comes_when_the_shown_world_reaches_it() {
    let mut net = TestNet::<Dogfight>::new(1, "Network(delay: Constant(ms: 30))", "Interpolation(delay_ms: 400)");
    let mut reported = 0;
    net.run(4.0, |_, game| {
        game.set_input(Controls { fire: game.tick() % 30 < 3, ..Controls::default() });
        reported += game.update().iter().filter(|event| matches!(event, Event::Predicted(..))).count() as u32;
        assert_eq!(reported, game.shown().shots);
    });
    assert!(reported >= 5);
}

#[test]
fn no_event_is_lost_in_an_outage() {
    let outage = r#"Network(delay: Constant(ms: 30), only: {"client[1]": (outages: [(at_s: 2, for_s: 6)])})"#;
    for module in ["Rollback", "ClientPrediction", "Interpolation"] {
        let mut net = TestNet::<Dogfight>::new(2, outage, module);
        let (mut server, mut cut_off) = (EventRecord::default(), EventRecord::default());
        for (seconds, act) in [(10.0, zigzag as fn(_, &mut _)), (4.0, idle)] {
            let play = |player: usize, game: &mut Game<Dogfight>| {
                act(player, game);
                if player == 1 {
                    cut_off.update(game);
                }
            };
            net.run_with_server(seconds, |game| server.update(game), play);
        }
        assert!(server.confirmed.len() > 50 && cut_off.confirmed == server.confirmed, "{module}");
    }
}

#[derive(Debug, PartialEq, State)]
struct Chat(String);

#[derive(Debug, PartialEq, State)]
struct Emote(String);

fn chats(game: &mut Game<Dogfight>) -> impl Iterator<Item = (Option<usize>, String)> {
    game.update().into_iter().filter_map(|event| match event {
        Event::Message(message) => Some((message.from, message.read::<Chat>()?.0)),
        _ => None,
    })
}

#[test]
fn a_message_reaches_those_it_is_for_once_and_in_order() {
    let mut net = TestNet::<Dogfight>::new(3, ROUGH, "Rollback");
    net.run(1.0, idle);
    for (to, text) in [(To::Server, "a"), (To::Player(2), "b"), (To::Everyone, "c")] {
        net.game(0).send(to, &Chat(text.into())).unwrap();
    }
    net.game(0).send(To::Everyone, &Emote("of another type".into())).unwrap();
    net.server().send(To::Player(1), &Chat("d".into())).unwrap();
    let (mut server, mut players) = (Vec::new(), [const { Vec::new() }; 3]);
    net.run_with_server(3.0, |game| server.extend(chats(game)), |player, game| players[player].extend(chats(game)));
    let of_first = |texts: &[&str]| Vec::from_iter(texts.iter().map(|text| (Some(0), text.to_string())));
    assert_eq!((server, &players[0], &players[2]), (of_first(&["a", "c"]), &of_first(&["c"]), &of_first(&["b", "c"])));
    assert_eq!(players[1], [(None, "d".into()), (Some(0), "c".into())]);
}

#[test]
fn unreliable_messages_are_lost_as_datagrams_are_and_a_flood_is_refused_at_its_sender() {
    let mut net = TestNet::<Dogfight>::new(1, "Network(delay: Constant(ms: 30), loss: 0.3)", "Rollback");
    let (mut sent, mut arrived) = (0.0, 0.0);
    let send =
        |_, game: &mut Game<Dogfight>| sent += f64::from(game.send_unreliably(To::Server, &Chat("x".into())).is_ok());
    net.run_with_server(20.0, |game| arrived += chats(game).count() as f64, send);
    assert_near(arrived / sent, 0.7, 0.06);

    assert_eq!(net.game(0).send(To::Player(3), &()), Err(MessageError::NoSuchPlayer));
    assert!(matches!(net.game(0).send(To::Server, &Chat("x".repeat(5000))), Err(MessageError::TooLong(_))));
    let mut accepted = 0.0;
    net.run(10.0, |_, game| {
        while game.send(To::Everyone, &Chat("x".repeat(954))).is_ok() {
            accepted += 1.0;
        }
    });
    // Each message counts for 1 KiB, and a second's worth can be saved up.
    assert_near(accepted, 16.0 * 11.0, 0.02);
    assert_eq!(net.server().players().count(), 1);
}

#[test]
fn a_player_who_drops_gets_the_same_ship_back_within_the_grace_period() {
    for module in MODULES {
        let mut net = TestNet::<Dogfight>::new(2, "low", module);
        net.run(2.0, |_, game| game.set_input(Controls { stick: Vec2::Y, fire: true }));
        net.crash(0);
        net.run(15.0, idle);
        let ship = net.server().confirmed().ships[&0].clone();
        net.run(5.0, idle);
        net.rejoin(0);
        net.run(5.0, idle);
        assert!(ship.gun.fired > 0 && net.game(0).shown().ships[&0] == ship, "{module}");
        net.run(2.0, |_, game| game.set_input(Controls { stick: Vec2::X, fire: false }));
        assert!(net.server().confirmed().ships[&0].at.x > ship.at.x + 50.0, "{module}");
        assert_eq!(net.server().confirmed().log, [0, 1], "{module}");
    }
}

#[test]
fn a_player_is_removed_at_once_on_leaving_and_after_the_grace_period_on_dropping() {
    for module in MODULES {
        let mut net = TestNet::<Dogfight>::new(3, "low", module).frame_hz(20.0);
        let mut seen = Vec::new();
        let mut watch = |net: &mut TestNet<Dogfight>, seconds| {
            net.run(seconds, |player, game| {
                let is_of_players = |event: &Event<_>| matches!(event, Event::Joined(_) | Event::Left(_));
                seen.extend(game.update().into_iter().filter(|event| player == 2 && is_of_players(event)));
            });
            net.server().confirmed().log.clone()
        };
        watch(&mut net, 1.0);
        net.leave(0);
        assert_eq!(watch(&mut net, 2.0), [0, 1, 2, !0], "{module}");
        net.crash(1);
        // The time-out is 10 s, and the grace period 30 s.
        assert_eq!(watch(&mut net, 38.0), [0, 1, 2, !0], "{module}");
        assert_eq!(watch(&mut net, 4.0), [0, 1, 2, !0, !1], "{module}");
        net.rejoin(1);
        assert_eq!(watch(&mut net, 4.0), [0, 1, 2, !0, !1, 0], "{module}");
        let joined = [0, 1, 2].map(Event::Joined);
        assert_eq!(seen, [&joined[..], &[Event::Left(0), Event::Left(1), Event::Joined(0)]].concat(), "{module}");
    }
}

#[test]
fn the_link_has_the_round_trip_the_loss_and_whom_the_game_waits_for() {
    let mut net = TestNet::<Dogfight>::new(3, "Network(delay: Constant(ms: 40), loss: 0.1)", "Lockstep");
    net.run(15.0, idle);
    let link = net.game(0).link().clone();
    assert_near(link.round_trip.unwrap().ms(), 80.0, 0.02);
    assert_near(link.loss.unwrap(), 0.1, 0.4);
    assert_eq!(link.waiting_for, [0usize; 0]);
    net.crash(1);
    net.run(2.0, idle);
    assert_eq!(net.game(0).link().waiting_for, [1]);
    assert_eq!(net.server().link().waiting_for, [1]);
    net.run(12.0, idle);
    assert_eq!(net.game(0).link().waiting_for, [0usize; 0]);
}

#[test]
fn a_seat_that_follows_its_ship_does_not_lengthen_the_delay_of_interpolation() {
    let mut net = TestNet::<Dogfight>::new(2, "Network(delay: Constant(ms: 20))", "Interpolation");
    net.run(12.0, |_, game| {
        let stick = Vec2::from_angle(game.tick() as f32 / 20.0);
        game.set_input(Controls { stick, fire: false });
        game.update();
    });
    // A round trip and one interval of 50 ms, and up to two ticks. A seat moves only every 133 ms.
    let feedback_ms = net.metrics().get("feedback_ms");
    assert!((90.0..130.0).contains(&feedback_ms), "{feedback_ms}");
}
