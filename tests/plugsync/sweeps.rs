//! What a sweep runs.

use crate::support::{Game, Sandbox, TWO_SCHEMES, assert_near};

const RUN: &str = "run e.ron --no-plots --out out";

fn notices(sandbox: &Sandbox, command: &str) -> String {
    let output = sandbox.output(command);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stderr).unwrap()
}

/// The scheme, the network and the swept values of each cell.
fn cells(sandbox: &Sandbox) -> Vec<String> {
    let rows = sandbox.rows("out/summary.csv").into_iter().filter(|row| row[3] == "fidelity");
    rows.map(|row| [&row[..2], &row[8..]].concat().join("|")).collect()
}

#[test]
fn each_point_is_half_its_interval_and_its_delay_behind() {
    let game = Game { cccm: "NonPredictive", server_hz: 2003.0, client_hz: 997.0, ..Game::default() };
    let sweep = r#"sweep: {"things.interval_ms": [250, 100], "network.delay.ms": [60, 200, 400]}"#;
    let sandbox = game.in_experiment(&format!(r#"networks: {{"n": "none"}}, {sweep}"#));
    sandbox.ok(&format!("{RUN} --duration-s 25"));
    let rows = Vec::from_iter(sandbox.rows("out/summary.csv").into_iter().filter(|row| row[3] == "fidelity"));
    assert_eq!(rows.len(), 6);
    for row in rows {
        let [mean, t, l] = [4, 8, 9].map(|column| row[column].parse::<f64>().unwrap());
        assert_near(mean, 100.0 * (t / 2.0 + l) / 1000.0, 0.02);
    }
}

/// A run with `--set` keys its random streams as any other run does, so this shows that all points of a sweep share
/// their streams.
#[test]
fn every_point_has_the_rows_of_the_same_run_with_settings() {
    let behaviours = ["RandomWaypoints(count: 2, area: (90, 90), speed: 50)", "Orbit(radius: 9, speed: 20)"];
    let sweep = format!(
        r#"sweep: {{"server.game.behaviour": [{}], "network.loss": [0, 0.3], "seed": [4, 5], "replications": [1, 3]}}"#,
        behaviours.join(", ")
    );
    let sandbox = Game::default().in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"low": "low"}}, {sweep}"#));
    sandbox.write("unswept.ron", sandbox.read("e.ron").replace(&sweep, ""));
    sandbox.ok(&format!("{RUN} --frames"));
    assert_eq!(cells(&sandbox).len(), 2 * 16);
    for point in [[behaviours[0], "0.3", "4", "3"], [behaviours[1], "0", "5", "1"], [behaviours[0], "0.3", "5", "1"]] {
        let [behaviour, loss, seed, count] = point;
        sandbox.ok(&format!(
            "run unswept.ron --set 'server.game.behaviour={behaviour}' --set network.loss={loss} --seed {seed} \
             --replications {count} --frames --no-plots --out one"
        ));
        for file in ["summary.csv", "replications.csv", "readers.csv", "frames.csv"] {
            let header = |folder: &str| sandbox.read(&format!("{folder}/{file}")).lines().next().unwrap().to_owned();
            assert_eq!(header("out"), header("one") + ",server.game.behaviour,network.loss,seed,replications");
            let mut rows = sandbox.rows(&format!("out/{file}"));
            rows.retain_mut(|row| row.split_off(row.len() - 4) == point);
            assert!(!rows.is_empty() && rows == sandbox.rows(&format!("one/{file}")), "{file} at {point:?}");
        }
    }
}

#[test]
fn schemes_and_networks_that_lack_a_path_run_once_with_a_notice() {
    let sweep = r#"sweep: {"things.cccm.order": [0, 1], "network.delay.mean_ms": [20, 40]}"#;
    let sandbox = Game::default()
        .in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"none": "none", "low": "low"}}, {sweep}"#));
    assert_eq!(
        notices(&sandbox, RUN),
        "warning: the scheme `plain` has no `things.cccm.order`, and runs unchanged\n\
         warning: the network `none` has no `network.delay.mean_ms`, and runs unchanged\n"
    );
    assert_eq!(
        cells(&sandbox).join(" "),
        "plain|none|| plain|low||20 plain|low||40 reckoning|none|0| reckoning|none|1| \
         reckoning|low|0|20 reckoning|low|0|40 reckoning|low|1|20 reckoning|low|1|40"
    );
}

#[test]
fn a_prefix_picks_one_scheme_or_network_without_a_notice() {
    let sweep = r#"sweep: {"schemes.plain.things.interval_ms": [50, 500], "networks.b.loss": [0, 1]}"#;
    let sandbox =
        Game::default().in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"a": "none", "b": "none"}}, {sweep}"#));
    assert_eq!(notices(&sandbox, RUN), "");
    assert_eq!(
        cells(&sandbox).join(" "),
        "plain|a|50| plain|a|500| plain|b|50|0 plain|b|50|1 plain|b|500|0 plain|b|500|1 \
         reckoning|a|| reckoning|b||0 reckoning|b||1"
    );
}

#[test]
fn a_swept_module_brings_its_parameters_wherever_they_are_listed() {
    let sweep = r#"sweep: {"things.cccm.order": [0, 1], "things.cccm": [NonPredictive, DeadReckoning]}"#;
    let game = Game { cccm: "Pessimistic", server_hz: 1000.0, ..Game::default() };
    let sandbox = game.in_experiment(&format!(r#"networks: {{"n": "none"}}, {sweep}"#));
    assert!(notices(&sandbox, RUN).contains("in part of the sweep, the scheme `as swept` has no `things.cccm.order`"));
    assert_eq!(
        cells(&sandbox),
        ["as swept|n||NonPredictive", "as swept|n|0|DeadReckoning", "as swept|n|1|DeadReckoning"]
    );
    let rows = sandbox.rows("out/summary.csv").into_iter().filter(|row| row[3] == "fidelity");
    assert_eq!(Vec::from_iter(rows.map(|row| row[4].parse::<f64>().unwrap().round())), [5.0, 5.0, 0.0]);
}

#[test]
fn a_setting_fixes_a_swept_path() {
    let sweep = r#"sweep: {"schemes.plain.things.interval_ms": [50, 500], "client.count": [1, 2]}"#;
    let sandbox = Game::default().in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"n": "none"}}, {sweep}"#));
    assert_eq!(
        notices(&sandbox, &format!("{RUN} --set things.interval_ms=250")),
        "warning: the sweep leaves `schemes.plain.things.interval_ms` as it is, since `things.interval_ms=250` fixes it\n"
    );
    assert_eq!(cells(&sandbox), ["plain|n|1", "plain|n|2", "reckoning|n|1", "reckoning|n|2"]);
    assert!(sandbox.read("out/summary.csv").contains("plain,n,things,updates_per_s,4,"));
}

#[test]
fn a_path_goes_with_the_schemes_that_flags_replace() {
    let sweep = r#"sweep: {"things.cccm.order": [0, 1], "client.count": [1, 2]}"#;
    let sandbox = Game::default().in_experiment(&format!(r#"networks: {{"n": "none"}}, {sweep}"#));
    assert!(notices(&sandbox, &format!("{RUN} --cccm Centralized")).contains("`things.cccm.order` is not swept"));
    assert_eq!(cells(&sandbox), ["Centralized|n|1", "Centralized|n|2"]);
}

#[test]
fn the_resolved_experiment_gives_the_same_files_from_anywhere() {
    let sweep = r#"sweep: {
        "client.game.rate_hz": [30, 60],
        "server.game.behaviour": [Recording(file: "a/lap.csv"), Recording(file: "b/lap.csv")],
        "network.only.client": ["low", (loss: 0.5)],
        "warp_threshold": [1, 2.0],
    }"#;
    let sandbox = Game::default().in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"n": "none"}}, {sweep}"#));
    sandbox.write("a/lap.csv", "t,x,y\n0,0,0\n1,90,0\n2,0,70\n");
    sandbox.write("b/lap.csv", "t,x,y\n0,0,0\n1,9,0\n2,0,7\n");
    sandbox.ok("run e.ron --set client.game.rate_hz=45 --jobs 1 --out runs/first");
    assert_eq!(sandbox.rows("runs/first/summary.csv")[0][8..], ["Recording(file: \"a/lap.csv\")", "low", "1"]);
    sandbox.ok("run runs/first/experiment.ron --jobs 3 --out runs/second");
    sandbox.assert_same_files("runs/first", "runs/second");
}

#[test]
fn refine_shows_the_unswept_values() {
    let sandbox = Game { clients: 3, ..Game::default() }.in_experiment(r#"sweep: {"client.count": [7, 8]}"#);
    assert!(sandbox.ok("refine e.ron").contains("node client × 3"));
    assert!(notices(&sandbox, "refine e.ron").contains("the sweep is left out"));
}
