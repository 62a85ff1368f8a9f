//! Zone servers and a gateway, each in a process of its own.

use serde_json::{Value, json};

use crate::support::{Folder, Monitor, wait_until};

const ZONES: &str = include_str!("../../experiments/world/zones.ron");

/// The client walks from the middle of one zone to the middle of the other and back, in two seconds each way.
fn folder() -> Folder {
    let walker = "Waypoints(points: [(300, 250), (700, 250)], speed: 200)";
    let ron = ZONES.replace("RandomWaypoints(count: 1, area: (1000, 500), speed: 100)", walker);
    Folder::new().with("zones.ron", ron.replace("Zones(", "Zones(border: 100, "))
}

fn masters(monitor: &Monitor) -> Vec<Value> {
    monitor.state()["masters"].as_array().unwrap().clone()
}

#[test]
fn a_client_walks_across_the_border_on_one_connection() {
    let folder = folder();
    let west = folder.start("serve zones.ron --alone --monitor");
    let east = folder.start(&format!("{} --monitor", west.arguments_under("Waiting for server[1]")));
    let gateway = folder.start(&west.arguments_under("Waiting for gateway"));
    let client = folder.start(&format!("{} --monitor", west.arguments_under("To join through gateway")));
    client.line_with("running client");

    // A server is sent the client's moves only while it is the client's home server, so only then does its zone have a
    // load.
    let (host, watchers) = (west.monitor(), [west.monitor(), east.monitor()]);
    for zone in [0, 1, 0, 1] {
        wait_until("the zone's server has the walker", || {
            let loads = Vec::from_iter(masters(&host).iter().map(|master| master["load"].as_f64().unwrap()));
            loads.len() == 2 && loads[zone] > loads[1 - zone]
        });
        for server in &watchers {
            server.wait_for_movement_of("client[0]");
        }
    }
    assert_eq!(Vec::from_iter(masters(&host).iter().map(|it| it["zones"].clone())), [json!([0]), json!([1])]);
    assert!(!west.has_logged(" left") && !west.has_logged("dropped"));

    west.press_ctrl_c();
    for process in [west, east, gateway, client] {
        process.finish().succeeded();
    }
}

#[test]
fn the_monitor_adds_a_server_and_drains_another() {
    let folder = folder();
    let server = folder.start("serve zones.ron --monitor");
    let client = folder.start(&server.arguments_under("To join through gateway"));
    client.line_with("running client");
    let monitor = server.monitor();
    let names = || Vec::from_iter(masters(&monitor).iter().map(|it| it["name"].as_str().unwrap().to_owned()));
    let status = |path, body| monitor.post(path, &body).split(' ').nth(1).unwrap().to_owned();

    assert_eq!(status("/api/v1/servers", json!({"workspace": "client"})), "422");
    assert_eq!(status("/api/v1/drain", json!({"server": "server[9]"})), "422");
    assert_eq!(status("/api/v1/drain", json!({"server": "server"})), "422", "it must not take that for the host");
    assert_eq!(status("/api/v1/servers", json!({"workspace": "server"})), "202");
    wait_until("there are three", || names().len() == 3);
    assert_eq!(status("/api/v1/drain", json!({"server": "server[1]"})), "202");
    wait_until("it has gone", || names().len() == 2 && !names().contains(&"server[1]".into()));
    monitor.wait_for_movement_of("client[0]");

    server.press_ctrl_c();
    for process in [server, client] {
        process.finish().succeeded();
    }
}

#[test]
fn a_live_run_has_its_cluster_and_its_gateway() {
    let events = r#"events: [At(s: 1, join: "server"), At(s: 2, drain: "server[1]")]"#;
    let run = "duration_s: 6, warmup_s: 1, replications: 1, networks: {\"none\": \"none\"}, metrics: [HandOversHz]";
    let folder =
        folder().with("e.ron", format!(r#"Experiment(name: "e", architecture: "zones.ron", {run}, {events})"#));
    folder.run("run e.ron --live --set client.count=2 --no-plots --out out").succeeded();
    let summary = folder.read("out/summary.csv");
    let row = summary.lines().find_map(|row| row.split_once(",hand_overs_hz,")).unwrap().1;
    assert!(row.split(',').next().unwrap().parse::<f64>().unwrap() > 1.0, "{summary}");
}
