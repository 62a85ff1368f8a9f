//! `play`, through the routes that its page uses.

use serde_json::{Value, json};

use crate::support::{Folder, Monitor, wait_until};

const ARENA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/experiments/arena/arena.ron");

fn press(page: &Monitor, x: i32, action: bool) {
    assert!(page.post("/api/v1/keys", &json!({"x": x, "y": 0, "action": action})).contains(" 204 "));
}

fn first_connector(page: &Monitor) -> Value {
    page.state()["connectors"][0].take()
}

fn metric(page: &Monitor, name: &str) -> Option<f64> {
    first_connector(page)["metrics"].as_array().unwrap().iter().find(|it| it["name"] == name)?["value"].as_f64()
}

#[test]
fn the_avatar_walks_until_its_keys_are_no_longer_repeated() {
    let folder = Folder::new();
    let game = folder
        .start("play avatars.ron --set 'client.game.behaviour=RandomWaypoints(count: 1, area: (1e6, 1e6), speed: 10)'");
    let page = game.page_for_play();
    let place = || {
        let frame = page.frame();
        Some((frame["time_s"].as_f64()?, frame["layers"][0]["shown"][0]["at"][0].as_f64()?))
    };
    wait_until("the avatar is there", || page.frame()["layers"][0]["shown"][0]["side"] == "own");
    let (_, start) = place().unwrap();
    press(&page, -1, false);
    let (pressed_s, _) = place().unwrap();
    wait_until("3 s of the game have passed", || place().unwrap().0 > pressed_s + 3.0);
    // A key press expires after 1.5 s unless it is repeated.
    let walked = start - place().unwrap().1;
    assert!((14.0..17.0).contains(&walked), "{walked}");
}

#[test]
fn the_sliders_start_at_the_network_and_then_change_it() {
    let folder = Folder::new();
    let game = folder.start(
        "play avatars.ron --cccm Centralized --network 'Network(delay: Constant(ms: 10))' --set network.loss=0.02",
    );
    let page = game.page_for_play();
    assert_eq!(page.state()["network"], json!({"delay_ms": 10.0, "jitter_ms": 0.0, "loss": 0.02}));
    let slow = json!({"delay_ms": 150.0, "jitter_ms": 0.0, "loss": 0.0});
    assert!(page.post("/api/v1/network", &slow).contains(" 204 "));
    assert_eq!(page.state()["network"], slow);
    wait_until("a write takes a round trip", || {
        metric(&page, "feedback_ms").is_some_and(|ms| (ms - 300.0).abs() < 1.0)
    });
}

#[test]
fn one_slider_leaves_the_rest_of_the_network_as_it_is() {
    let folder = Folder::new().with("pings.csv", "1000\n".repeat(50));
    // The player's round trip is 1 s on each network, and the sliders show only one direction.
    let networks = [
        "delay: Constant(ms: 900), up: (delay: Constant(ms: 100)), down: (loss: 0.5)",
        r#"delay: Trace(file: "pings.csv")"#,
    ];
    for (network, delay_ms) in networks.into_iter().zip([900.0, 500.0]) {
        let game = folder.start(&format!("play avatars.ron --cccm Centralized --network 'Network({network})'"));
        let page = game.page_for_play();
        let answer = page.post("/api/v1/network", &json!({"loss": 0.0}));
        assert!(answer.contains(" 204 "), "{answer}");
        assert_eq!(page.state()["network"], json!({"delay_ms": delay_ms, "jitter_ms": 0.0, "loss": 0.0}));
        wait_until("a write takes the same round trip", || {
            metric(&page, "feedback_ms").is_some_and(|ms| (ms - 1000.0).abs() < 1.0)
        });
    }
}

#[test]
fn whoever_moves_the_entities_the_view_is_a_clients() {
    let folder = Folder::new();
    folder.run("new demo").succeeded();
    let orbit = "--set 'server.game.behaviour=Orbit(radius: 200, speed: 100)'";
    let unread = format!("{orbit} --set client.game.behaviour=External");
    for (flags, steered) in [("", json!("server")), (orbit, Value::Null), (&unread, Value::Null)] {
        let network = "--network 'Network(delay: Constant(ms: 500))'";
        let game = folder.start(&format!("play demo/experiment.ron --cccm NonPredictive {network} {flags}"));
        let page = game.page_for_play();
        let state = page.state();
        assert_eq!((&state["player"], &state["steering"]["workspace"]), (&json!("client[0]"), &steered));
        wait_until("an entity is shown half a second of its way behind", || {
            let layer = page.frame()["layers"][0].take();
            let last =
                |list: &str| serde_json::from_value::<[f64; 2]>(layer[list].as_array()?.last()?["at"].clone()).ok();
            last("shown")
                .zip(last("truth"))
                .is_some_and(|(shown, truth)| (shown[0] - truth[0]).hypot(shown[1] - truth[1]) > 45.0)
        });
    }
}

#[test]
fn every_module_on_the_menu_can_be_swapped_in_and_others_are_refused() {
    let folder = Folder::new();
    let game = folder.start(&format!("play '{ARENA}' --network lan"));
    let page = game.page_for_play();
    let menu = first_connector(&page)["modules"].as_array().unwrap().clone();
    assert!(menu.contains(&json!("Rollback")) && !menu.contains(&json!("Semmo")), "{menu:?}");
    let swap =
        |connector: &str, module: &Value| page.post("/api/v1/swap", &json!({"connector": connector, "module": module}));
    for (connector, module) in [("arena", "Semmo"), ("arena", "Rollback("), ("nowhere", "Rollback")] {
        assert!(swap(connector, &json!(module)).contains(" 422 "), "{connector}={module}");
    }
    let shots =
        || ["won", "lost"].map(|count| first_connector(&page)["score"][count].as_u64().unwrap()).iter().sum::<u64>();
    for module in &menu {
        assert!(swap("arena", module).contains(" 204 ") && first_connector(&page)["module"] == *module, "{module}");
        let before = shots();
        wait_until(&format!("a shot is judged under {module}"), || {
            press(&page, 0, true);
            shots() > before
        });
    }
}

#[test]
fn a_prediction_that_proves_wrong_is_overturned() {
    let folder = Folder::new();
    let flags = "--set arena.lag_compensation_ms=0 --set client.count=12 --network 'Network(delay: Constant(ms: 200))'";
    let game = folder.start(&format!("play '{ARENA}' {flags}"));
    let page = game.page_for_play();
    wait_until("a hit becomes a miss", || {
        // The player shoots towards the middle, where the bots are.
        let x = page.frame()["layers"][0]["shown"][0]["at"][0].as_f64().unwrap_or(0.0);
        press(&page, if x < 400.0 { 1 } else { -1 }, true);
        page.frame()["news"].as_array().unwrap().iter().any(|it| it["overturns"] == "won" && it["ruling"] == "lost")
    });
    wait_until("it is counted", || first_connector(&page)["score"]["overturned"] != 0);
}

#[test]
fn play_ends_after_its_duration() {
    assert!(
        Folder::new()
            .run("play avatars.ron --duration-s 0.2")
            .succeeded()
            .output
            .starts_with("Play: http://127.0.0.1:")
    );
}
