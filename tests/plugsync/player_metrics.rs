//! The metrics of what a player experiences: even motion, jumps, lag, staleness and answers, each against a formula.

use plugsync::metrics::{Definition, Metric, Sight, Summary, Tally, Topic};
use plugsync::model::{Actor, CallError, DVec3, StoreHandle, Writes};
use serde::{Deserialize, Serialize};

use crate::support::{Game, Measured, Sandbox, assert_near, script};

/// The speed of [`Game::default`].
const V: f64 = 100.0;

fn measure(game: Game<'_>, network: &str, fields: &str) -> Measured {
    let start = format!(r#"name: "e", duration_s: 25, replications: 2, networks: {{"n": Network(delay: {network})}}"#);
    Measured::of(&format!("Experiment({start}, architecture: {}, {fields})", game.ron()))
}

fn with_lag(game: Game<'_>, delay_ms: f64) -> Measured {
    measure(game, &format!("Constant(ms: {delay_ms})"), "metrics: [LagMs, PathError]")
}

fn quick(cccm: &str, interval_ms: f64) -> Game<'_> {
    Game { cccm, interval_ms, server_hz: 2003.0, client_hz: 997.0, ..Game::default() }
}

#[test]
fn even_motion_has_no_stutter_and_no_jumps_at_any_rates() {
    for (server_hz, client_hz) in [(10.0, 60.0), (60.0, 144.0), (60.0, 10.0), (61.0, 60.0), (7.0, 13.0)] {
        let game = Game { cccm: "Interpolation(delay_ms: 400)", server_hz, client_hz, ..Game::default() };
        let measured = game.measure("Constant(ms: 50)");
        assert_eq!([measured.get("stutter"), measured.get("jumps_hz")], [0.0, 0.0], "{server_hz} and {client_hz} Hz");
    }
}

/// Of the n frames in a round trip, all but one show no movement, and the remaining frame shows the movement of all n.
#[test]
fn a_picture_that_waits_is_judged_in_every_frame_that_is_due() {
    let game = Game { cccm: "Centralized", server_hz: 2003.0, client_hz: 50.0, ..Game::default() };
    let (measured, frames, step) = (game.measure("Constant(ms: 95)"), 10.0_f64, V / 50.0);
    assert_near(measured.get("jumps_hz"), 50.0 / frames, 0.02);
    assert_near(measured.get("stutter"), step * (frames - 1.0).sqrt(), 0.02);
}

/// Runs along x, and starts again from 0 every two seconds.
async fn wrap(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let (mut writes, mut last) = (Writes::new(), 0.0);
    let ship = actor.spawn(&mut writes);
    loop {
        let x = V * (actor.frame().await.secs() % 2.0);
        if x < std::mem::replace(&mut last, x) {
            writes.teleport(ship, DVec3::X * x);
        }
        writes.move_to(ship, DVec3::X * x, DVec3::X * V);
        actor.write(store, &mut writes).await?;
    }
}

#[test]
fn a_teleport_that_is_shown_rightly_is_no_jump() {
    let server = &script(wrap);
    for cccm in ["DeadReckoning", "Adaptive", "Smoothed", "Interpolation", "Interpolation(delay_ms: 300)"] {
        assert_eq!(Game { cccm, server, ..Game::default() }.measure("Constant(ms: 50)").get("jumps_hz"), 0.0, "{cccm}");
    }
}

/// Each bounce changes the step by 20, which a picture that is 300 ms late shows 18 frames after the truth.
#[test]
fn a_bounce_that_is_shown_late_is_no_jump_but_one_that_is_overshot_is() {
    let server = "Waypoints(points: [(0, 0), (1200, 0)], speed: 600)";
    let jumps = |cccm| Game { cccm, server, ..Game::default() }.measure("Constant(ms: 50)").get("jumps_hz");
    assert_eq!(jumps("Interpolation(delay_ms: 300)"), 0.0);
    assert_near(jumps("DeadReckoning"), 0.5, 0.25);
}

/// Outside the stall there is one warp for each update. The hundred updates that the stall holds back make a single
/// warp.
#[test]
fn a_burst_of_messages_is_one_warp() {
    let game = Game { cccm: "NonPredictive", ..Game::default() };
    let measured = game.measure("Stall(ms: 50, at_s: 8, for_s: 10)");
    assert_near(measured.get("warps_hz") * 20.0, 101.0, 0.015);
    assert_near(measured.get("stalest_ms"), 10_100.0, 0.01);
}

#[test]
fn lateness_and_path_error_are_as_on_paper() {
    for (t, l) in [(500.0, 100.0), (100.0, 250.0), (250.0, 60.0)] {
        let plain = with_lag(quick("NonPredictive", t), l);
        assert_near(plain.get("lag_ms"), l + t / 2.0, 0.02);
        assert_near(plain.get("path_error"), V * t / 4000.0, 0.02);
        assert_near(plain.get("stalest_ms"), l + t, 0.02);

        let reckoned = with_lag(quick("DeadReckoning", t), l);
        assert_near(reckoned.get("lag_ms"), l, 0.02);
        assert!(reckoned.get("path_error") < V / 2003.0, "only the writer's own frame is left");

        let interpolated = with_lag(quick("Interpolation(delay_ms: 700)", t), l);
        assert_near(interpolated.get("lag_ms"), 700.0, 1e-5);
        assert_eq!(interpolated.get("path_error"), 0.0);
    }
}

#[test]
fn on_a_circle_the_lag_is_not_taken_for_a_lap_more() {
    let game = Game { server: "Orbit(radius: 20, speed: 100)", ..quick("Interpolation(delay_ms: 150)", 10.0) };
    assert_near(with_lag(game, 50.0).get("lag_ms"), 150.0, 0.02);
}

/// The uplink is 200 ms slower than the downlink, so the client's estimate of the shared time is 100 ms ahead.
#[test]
fn a_picture_that_is_ahead_has_a_negative_lag() {
    let network = "Constant(ms: 10), up: (delay: Constant(ms: 210)), clocks: (offset_ms: 1)";
    let measured = measure(quick("DeadReckoning(compensate: true)", 100.0), network, "metrics: [LagMs]");
    assert_near(measured.get("lag_ms"), -100.0, 0.02);
}

/// Moves for one second in every six.
async fn rest_and_move(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let walker = actor.spawn(&mut writes);
    loop {
        let now = actor.frame().await.secs();
        actor.read_all().await?;
        if now % 6.0 < 1.0 {
            writes.move_to(walker, DVec3::X * now, DVec3::ZERO);
        }
        actor.write(store, &mut writes).await?;
    }
}

#[test]
fn a_rest_and_a_clock_that_is_off_make_nothing_stale() {
    let server = &script(rest_and_move);
    for (cccm, attributes) in
        [("NonPredictive", ""), ("Interpolation", r#"deltas: true, quantize: {"position": 0.001}"#)]
    {
        let game = Game { server, attributes, ..quick(cccm, 100.0) };
        assert_near(game.measure("Constant(ms: 50)").get("stalest_ms"), 150.0, 0.02);
        let players = Game { client: server, server: "Viewer", clients: 2, ownership: "Spawner", ..game };
        let stalest = players.measure("Constant(ms: 50), clocks: (offset_ms: 5000, drift_ppm: 500)").get("stalest_ms");
        assert!((200.0..320.0).contains(&stalest), "two links and up to two intervals, not {stalest}");
    }
}

#[test]
fn a_reader_that_is_cut_off_grows_stale_under_every_kind_of_module() {
    for cccm in ["DeadReckoning", "Centralized"] {
        let measured = Game { cccm, ..Game::default() }.measure("Constant(ms: 20), outages: [(at_s: 10, for_s: 4)]");
        assert_near(measured.get("stalest_ms"), 4050.0, 0.03);
    }
    assert_near(Game::default().measure("Constant(ms: 20), loss: 1").get("stalest_ms"), 25_000.0, 0.01);
}

#[test]
fn the_end_of_a_trial_neither_hides_an_unanswered_request_nor_makes_one() {
    let writer =
        Game { client: "Orbit(radius: 9, speed: 9)", ownership: "Spawner", cccm: "Centralized", ..Game::default() };
    for game in [Game::of_trades("NonPredictive"), Game { server: "Viewer", ..writer }] {
        let unanswered = |for_s: f64| {
            let network = format!("Constant(ms: 20), outages: [(at_s: 24, for_s: {for_s})]");
            game.measure(&network).get("unanswered")
        };
        assert_eq!(unanswered(5.0), 0.0);
        // Under `Centralized`, the call that is cut off may be a read.
        assert!(unanswered(15.0) > 0.0 || game.cccm == "Centralized");
    }
    let locking = Game { cccm: "Pessimistic", ..Game::default() };
    assert!(locking.measure("Constant(ms: 20), outages: [(at_s: 24, for_s: 15)]").get("unanswered") > 0.0);
}

#[test]
fn a_player_who_leaves_has_no_unanswered_requests() {
    let network = "Constant(ms: 20), only: {\"client[0]\": (outages: [(at_s: 10, for_s: 99)])}";
    let measured = measure(Game::of_trades("NonPredictive"), network, r#"events: [At(s: 12, leave: "client[0]")]"#);
    assert_eq!(measured.get("unanswered"), 0.0);
}

#[derive(Debug, Serialize, Deserialize)]
struct OwnError {}

#[typetag::serde]
impl Metric for OwnError {
    fn definition(&self) -> Definition {
        Definition::new("own_error", "world units", Summary::Mean, "For a test.").only(Topic::OwnFrame)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::OwnFrame(frame) = sight {
            tally.add_all(frame.errors);
        }
    }
}

/// Without prediction, a player's own avatar comes from the server as any other entity does, and warps as often.
#[test]
fn a_players_own_entities_are_measured_apart() {
    let fields = r#""position": Position, "velocity": Velocity, "aim": Angle, "health": Int, "shots": Int, "hits": Int, "cooldown": Int"#;
    let arena = |cccm| {
        let game = Game { fields, rules: "Arena", server: "Viewer", client: "ArenaBot", cccm, ..Game::default() };
        measure(Game { clients: 2, client_hz: 60.0, ..game }, "Constant(ms: 50)", "metrics: [OwnError]")
    };
    let plain = arena("NonPredictive");
    assert_near(plain.get("own_warps_hz"), 10.0, 0.03);
    assert_near(plain.get("own_warp_magnitude"), plain.get("warp_magnitude"), 0.03);
    // `fidelity` also counts entities that lie still, and only half of the entities that it counts are moving avatars.
    assert_near(plain.get("own_error"), 2.0 * plain.get("fidelity"), 0.03);
    assert!(arena("ClientPrediction(others: NonPredictive)").get("own_warps_hz") < plain.get("own_warps_hz") / 10.0);
}

#[test]
fn the_frames_have_the_entities_that_are_only_shown_or_only_true() {
    let relay = script(|mut actor, store| async move {
        let (mut writes, mut runner) = (Writes::new(), None);
        loop {
            actor.frame().await;
            if let Some(last) = runner.replace(actor.spawn(&mut writes)) {
                writes.despawn(last);
            }
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { server: &relay, server_hz: 1.0, client_hz: 100.0, interval_ms: 0.5, ..Game::default() };
    let sandbox: Sandbox = game.in_experiment(r#"networks: {"n": Network(delay: Constant(ms: 100))}"#);
    let study = plugsync_study::load(&sandbox.path("e.ron"), &Default::default()).unwrap_or_else(|it| panic!("{it}"));
    let folder = study.open_folder(&sandbox.path("out"), false).unwrap();
    let retention = plugsync_study::Retention { frames: true, ..Default::default() };
    let mut journal = plugsync_study::Journal::open(&study, &folder, retention, false).unwrap();
    journal.fill(&plugsync_testbed::run, &Default::default()).unwrap();
    journal.results().unwrap().write(&folder, false).unwrap();
    let rows = |empty| sandbox.records("out/frames.csv", &[(empty, "")]).len() as f64;
    // Three times in the measured 3 s, an entity is only shown for 10 frames, and another is only true for 10 frames.
    assert_near(rows("shown_x"), 30.0, 0.05);
    assert_near(rows("true_x"), 30.0, 0.05);
}
