//! A game with its own structs runs under every module.

#![expect(clippy::disallowed_types, reason = "games have hash maps")]

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering};

use plugsync::game::glam::{DVec3, Quat, Vec2};
use plugsync::prelude::*;

use crate::support::dogfight::{BULLET_SPEED, Controls, Dogfight, idle, zigzag};
use crate::support::{Sandbox, project};

const LOSSY: &str = "Network(delay: Uniform(min_ms: 30, max_ms: 70), loss: 0.05)";
pub const MODULES: [&str; 10] = [
    "Smoothed(inner: Rollback)",
    "Smoothed(inner: ClientPrediction)",
    "Rollback",
    "ClientPrediction",
    "Lockstep",
    "LocalLag",
    "Interpolation",
    "DeadReckoning, deltas: true",
    "Pessimistic",
    "Centralized",
];

#[test]
fn every_module_ends_with_the_servers_world_on_every_screen() {
    for module in MODULES {
        let mut net = TestNet::<Dogfight>::new(2, LOSSY, module);
        net.run(3.0, zigzag);
        net.join();
        net.run(4.0, zigzag);
        net.run(6.0, idle);
        let server = net.server().confirmed().clone();
        assert!(server.shots > 10 && server.ships.len() == 3 && server.bullets.is_empty(), "{module}: {server:?}");
        for player in 0..3 {
            let game = net.game(player);
            for world in [game.shown(), game.predicted(), game.confirmed()] {
                assert_eq!(
                    (&world.ships, &world.log, world.shots),
                    (&server.ships, &server.log, server.shots),
                    "{module}"
                );
            }
        }
    }
}

#[test]
fn the_confirmed_world_is_that_of_a_serial_run_of_the_inputs() {
    let mut net = TestNet::<Dogfight>::new(1, LOSSY, "Rollback");
    let controls = Controls { stick: Vec2::new(0.6, -0.8), fire: true };
    let mut confirmed = BTreeMap::new();
    net.run(5.0, |_, game| {
        game.set_input(controls);
        confirmed.insert(game.confirmed_tick(), game.confirmed().clone());
    });
    let (&first, _) = confirmed.iter().find(|(_, world)| world.shots > 0).unwrap();
    let mut serial = confirmed[&first].clone();
    for tick in first + 1..=*confirmed.keys().last().unwrap() {
        serial.step(&Inputs::new(tick, [controls]), &mut Events::default());
        assert!(confirmed.get(&tick).is_none_or(|world| *world == serial), "{tick}");
    }
    assert!(serial.shots > 40 && confirmed.len() > 100);
}

#[test]
fn a_bullet_flies_evenly_while_others_leave_its_list() {
    for module in ["Rollback", "ClientPrediction", "Lockstep", "Interpolation"] {
        let mut net = TestNet::<Dogfight>::new(1, "Network(delay: Constant(ms: 20))", module).frame_hz(144.0);
        net.run(2.0, |_, game| game.set_input(Controls { fire: true, ..Controls::default() }));
        let mut paths = BTreeMap::<u32, Vec<f32>>::new();
        net.run(3.0, |_, game| {
            for bullet in &game.shown().bullets {
                paths.entry(bullet.number).or_default().push(bullet.at.x);
            }
        });
        assert!(paths.len() > 25, "{module}");
        // In its first and last moments a bullet has only one state to be shown from.
        let steps = paths.values().filter(|path| path.len() > 30).flat_map(|path| path[3..path.len() - 9].windows(2));
        for step in steps.map(|pair| pair[1] - pair[0]) {
            assert!((step / (BULLET_SPEED / 144.0) - 1.0).abs() < 0.15, "{module}: {step}");
        }
    }
}

#[test]
fn a_new_bullet_never_glides_in_from_another_players() {
    for module in ["Smoothed(inner: Rollback)", "Smoothed(inner: ClientPrediction)"] {
        let mut net = TestNet::<Dogfight>::new(2, "4g", module).frame_hz(144.0);
        net.run(1.0, |pilot, game| game.set_input(Controls { stick: [Vec2::Y, Vec2::NEG_Y][pilot], fire: false }));
        net.run(2.0, idle);
        let mut seen = 0;
        net.run(20.0, |pilot, game| {
            let fire = (game.tick() / [7, 11][pilot]).is_multiple_of(3);
            game.set_input(Controls { fire, ..Controls::default() });
            for bullet in &game.shown().bullets {
                let shooter = &game.shown().ships[&usize::from(bullet.velocity.x < 0.0)];
                assert!((bullet.at.y - shooter.at.y).abs() < 0.1, "{module}: {bullet:?} is not from {shooter:?}");
                seen += 1;
            }
        });
        assert!(seen > 5000, "{module}: {seen}");
    }
}

#[test]
fn a_wrap_around_the_world_is_not_blended() {
    let mut net = TestNet::<Dogfight>::new(1, "low", "Smoothed(inner: Rollback)").frame_hz(144.0);
    let mut places = Vec::new();
    net.run(8.0, |_, game| {
        game.set_input(Controls { stick: Vec2::X, fire: false });
        places.push(game.shown().ships[&0].at.x);
    });
    let steps = Vec::from_iter(places.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| step.abs() > 3.0));
    assert!(steps.len() == 1 && steps[0] < -590.0, "{steps:?}");
    assert_eq!(net.metrics().of("Ship").jumps_per_minute, 0.0);
}

#[test]
fn a_tap_within_one_tick_is_not_lost_at_any_frame_rate() {
    for (module, frame_hz) in
        [("Rollback", 1000.0), ("ClientPrediction", 144.0), ("Interpolation", 240.0), ("Rollback", 30.0)]
    {
        let mut net = TestNet::<Dogfight>::new(1, LOSSY, module).frame_hz(frame_hz);
        let (mut frames, mut taps) = (0u32, 0);
        net.run(5.0, |_, game| {
            frames += 1;
            let fire = frames.is_multiple_of((frame_hz * 0.31) as u32);
            taps += u32::from(fire);
            // The stick changes in every frame, which would be too fast if every frame were sent.
            game.set_input(Controls { stick: Vec2::Y * (frames % 7) as f32 / 70.0, fire });
        });
        net.run(2.0, idle);
        assert_eq!(net.server().confirmed().shots, taps, "{module}");
        assert_eq!(net.metrics().get("refused"), 0.0, "{module}");
    }
}

#[test]
fn under_client_prediction_a_player_predicts_only_the_chosen_entities() {
    let mut net = TestNet::<Dogfight>::new(2, "Network(delay: Constant(ms: 100))", "ClientPrediction");
    net.run(2.0, |_, game| game.set_input(Controls { stick: Vec2::Y, fire: false }));
    let truth = net.server().confirmed().clone();
    let shown = net.game(0).shown().clone();
    // At 120 units a second, 100 ms are 12 units.
    let [own, other] = [0, 1].map(|pilot| shown.ships[&pilot].at.y - truth.ships[&pilot].at.y);
    assert!((8.0..20.0).contains(&own) && other < -12.0, "{own} {other}");
}

const CHANGE_OF_ENDS: u64 = 720;

/// Its step does not count on any scout being there, as interest management requires.
#[derive(Default, State)]
struct Patrol {
    scouts: Vec<Scout>,
    joined: u8,
}

#[derive(State)]
struct Scout {
    #[state(position)]
    at: Vec2,
    #[state(owner)]
    player: usize,
}

impl Simulation for Patrol {
    type Input = Vec2;
    type Event = ();
    const PLAYERS: usize = 2;

    fn join(&mut self, player: usize) {
        self.scouts.push(Scout { at: Vec2::X * 60.0 * player as f32, player });
        self.joined += 1;
    }

    fn step(&mut self, sticks: &Inputs<Vec2>, _: &mut Events<()>) {
        for scout in &mut self.scouts {
            scout.at += 2.0 * sticks[scout.player];
        }
        if let [one, other] = &mut self.scouts[..]
            && sticks.tick() == CHANGE_OF_ENDS
        {
            std::mem::swap(&mut one.at, &mut other.at);
        }
    }
}

#[test]
fn players_who_change_ends_keep_their_places_in_the_shown_list() {
    let mut net = TestNet::<Patrol>::new(2, "4g", "ClientPrediction");
    net.run(2.0, |_, _| {});
    net.run(12.0, |_, game| assert_eq!(Vec::from_iter(game.shown().scouts.iter().map(|it| it.player)), [0, 1]));
    assert_eq!(net.game(0).shown().scouts[0].at.x, 60.0);
}

#[test]
fn under_interest_a_player_has_only_the_entities_near_their_own() {
    for module in ["ClientPrediction", "Interpolation"] {
        let mut net = TestNet::<Patrol>::new(2, "low", &format!("{module}, interest: Interest(radius: 100)"));
        net.run(1.0, |_, _| {});
        assert_eq!(net.game(0).shown().scouts.len(), 2, "{module}");
        net.run(2.0, |player, game| game.set_input(Vec2::Y * player as f32));
        net.run(1.0, |_, game| game.set_input(Vec2::ZERO));
        for player in 0..2 {
            let shown = net.game(player).shown();
            let seen = Vec::from_iter(shown.scouts.iter().map(|scout| scout.player));
            assert_eq!((seen, shown.joined), (vec![player], 2), "{module}");
        }
    }
}

#[test]
fn the_module_can_change_while_the_game_runs() {
    let mut net = TestNet::<Dogfight>::new(2, LOSSY, "Rollback");
    for module in MODULES.into_iter().filter(|module| !module.contains(',')) {
        net.server().set_module(module).unwrap();
        net.run(1.5, zigzag);
    }
    net.run(4.0, idle);
    let server = net.server().confirmed().clone();
    assert_eq!((&net.game(1).shown().ships, &server.log[..]), (&server.ships, &[0, 1][..]));
    assert!(net.game(0).set_module("Rollback").unwrap_err().to_string().contains("only the server"));
}

/// A vector of another crate, which cannot derive `State`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Foreign(f32, f32, f32);

impl From<Foreign> for [f32; 3] {
    fn from(Foreign(x, y, z): Foreign) -> Self {
        [x, y, z]
    }
}

impl From<[f32; 3]> for Foreign {
    fn from([x, y, z]: [f32; 3]) -> Self {
        Self(x, y, z)
    }
}

#[derive(Debug, Clone, PartialEq, State)]
struct Body<T> {
    #[state(position, via = [f32; 3])]
    at: Foreign,
    #[state(rotation)]
    turn: Quat,
    load: T,
}

#[derive(Debug, Clone, PartialEq, State)]
enum Tree {
    Leaf,
    Fork(Box<Tree>, Vec<Tree>),
}

#[derive(Debug, Clone, PartialEq, State)]
struct Team {
    members: VecDeque<(String, Body<Option<Body<u8>>>)>,
}

#[derive(Debug, Clone, PartialEq, State)]
struct Museum {
    teams: Vec<Team>,
    by_name: HashMap<String, Body<DVec3>>,
    tree: Tree,
    extremes: (i64, u128, f64, char, [i8; 2]),
    #[state(serde)]
    opaque: Vec<u8>,
    #[state(skip)]
    cache: Option<std::time::Instant>,
}

impl Default for Museum {
    fn default() -> Self {
        fn body<T>(x: f32, load: T) -> Body<T> {
            Body { at: Foreign(x, -0.0, 1e-30), turn: Quat::from_xyzw(0.1, 0.2, 0.3, 4.0), load }
        }
        let team = |x: f32| Team {
            members: [("a".into(), body(x, None)), ("ü".into(), body(-x, Some(body(0.1, 7))))].into(),
        };
        Self {
            teams: vec![team(1.5), Team { members: VecDeque::new() }, team(f32::INFINITY)],
            by_name: (0..50).map(|number| (format!("n{number}"), body(number as f32, DVec3::splat(0.1)))).collect(),
            tree: Tree::Fork(Box::new(Tree::Leaf), vec![Tree::Fork(Box::new(Tree::Leaf), Vec::new())]),
            extremes: (i64::MIN, u128::MAX, f64::MIN_POSITIVE, '😀', [-128, 127]),
            // This is more than one row holds.
            opaque: (0..150_000u32).map(|byte| (byte % 251) as u8).collect(),
            cache: None,
        }
    }
}

impl Simulation for Museum {
    type Input = ();
    type Event = ();
    const PLAYERS: usize = 1;
    const TICK_HZ: f64 = 10.0;

    fn step(&mut self, _: &Inputs<()>, _: &mut Events<()>) {}
}

#[test]
fn every_kind_of_field_arrives_exactly() {
    for module in ["Rollback", "NonPredictive"] {
        let mut net = TestNet::<Museum>::new(1, LOSSY, module);
        net.run(1.0, |_, _| {});
        assert!(*net.game(0).shown() == Museum::default(), "{module}");
    }
}

#[derive(Default, State)]
struct Careless {
    runners: Vec<Runner>,
}

#[derive(State)]
struct Runner {
    #[state(position)]
    at: f32,
    luck: u32,
}

impl Simulation for Careless {
    type Input = ();
    type Event = ();
    const PLAYERS: usize = 1;

    fn step(&mut self, inputs: &Inputs<()>, _: &mut Events<()>) {
        static CALLS: AtomicU32 = AtomicU32::new(100);
        self.runners.resize_with(3, || Runner { at: 1.0, luck: 0 });
        if inputs.tick() == 120 {
            self.runners[2].luck = CALLS.fetch_add(1, Ordering::Relaxed);
        }
    }
}

#[test]
#[should_panic(expected = "differs from the authority's at tick 120: `runners[2].luck` is 102 here, and 100 there")]
fn a_divergence_names_the_tick_the_entity_the_field_and_both_values() {
    TestNet::<Careless>::new(1, "Network(delay: Constant(ms: 20))", "Lockstep").run(4.0, |_, _| {});
}

#[test]
fn an_input_that_is_not_finite_is_ignored() {
    let mut net = TestNet::<Dogfight>::new(1, "low", "Rollback");
    net.run(1.0, |_, game| game.set_input(Controls { stick: Vec2::NAN, fire: true }));
    let world = net.server().confirmed();
    assert_eq!((world.ships[&0].at, world.shots), (Vec2::new(200.0, 300.0), 0));
}

/// The manual's table has the other modules.
#[test]
fn football_feels_right_under_both_smoothed_modules() {
    let (sandbox, file) = (Sandbox::new(), project("experiments/football/football.ron"));
    let schemes = ["Smoothed(inner: Rollback)", "Smoothed(inner: ClientPrediction)"];
    let flags = format!("--cccm '{}' --cccm '{}' --no-plots --out out", schemes[0], schemes[1]);
    sandbox.ok(&format!("run '{}' {flags}", file.display()));
    let mean = |scheme: &str, metric: &str| -> f64 {
        sandbox.records("out/summary.csv", &[("scheme", scheme), ("metric", metric)])[0].number("mean")
    };
    for scheme in schemes {
        assert!(mean(scheme, "ball_reaction_ms") <= 35.0, "{scheme}");
        assert!(mean(scheme, "player_moving_frames") >= 0.98, "{scheme}");
        assert!(mean(scheme, "ball_jumps_per_minute") <= 2.0, "{scheme}");
    }
}

#[test]
fn mistakes_in_ron_are_explained() {
    let sandbox = Sandbox::new();
    let text = std::fs::read_to_string(project("experiments/football/football.ron")).unwrap();
    let cases = [
        (r#"game: "Football""#, r#"game: "Footbal""#, "`Football`"),
        (r#"game: "Football""#, r#"game: "Football", layout: "0""#, "run the same version of the game everywhere"),
        ("Type(rules", r#"Type(fields: {"position": Position}, rules"#, "leave `fields` out"),
        ("Smoothed(inner: Rollback)", "Smoothed(inner: Pessimistic)", "cannot be smoothed"),
    ];
    for (old, new, expected) in cases {
        sandbox.write("e.ron", text.replace(old, new));
        let said = sandbox.exits(2, "check e.ron");
        assert!(said.contains(expected), "{said}");
    }
}
