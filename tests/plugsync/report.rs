//! The report's page, and the data of its replay. `tests/browser` plays it.

use std::fs;

use serde_json::Value;

use crate::support::{Game, Sandbox, assert_near, project};

fn clips(sandbox: &Sandbox) -> Vec<Value> {
    let report = sandbox.read("out/report.html");
    serde_json::from_str(report.split_once("id=\"clips\">").unwrap().1.split_once("</script>").unwrap().0).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_page_opens_with_the_conclusion_and_has_the_drawings_and_the_inputs() {
    let game = Game { server: "Recording(file: \"lap.csv\")", ..Game::default() };
    let sandbox = game.in_experiment(
        r#"seed: 4711, schemes: {"copied": {}, "remote": {"things": Centralized}},
        requirements: {"things": {"animation_hz": AtLeast(30)}}"#,
    );
    sandbox.write("lap.csv", "t,x,y\n0,0,0\n1,90,0\n2,0,70\n");
    sandbox.output("run e.ron --out out");
    let report = sandbox.read("out/report.html");
    let main = report.split_once("<main>").unwrap().1;
    assert!(
        main.starts_with("\n<section id=\"conclusion\">\n<h2>Conclusion</h2>\n<p>Use <code>copied</code>."),
        "{}",
        &main[..300]
    );
    assert!(main.contains("<h3>Requirements</h3>") && main.contains("<h3>Comparisons</h3>"));
    assert_eq!(main.matches("<div class=\"drawing\"").count(), 2);
    // As `sha256sum` gives it.
    let hash = "316c9eabb958093ec950f6b93b4b7dbc6c757ae2e99411cbf9f9c7bb397457f2";
    let version = format!("<dd>plugsync {}</dd>", env!("CARGO_PKG_VERSION"));
    assert!([hash, "<dd>4711</dd>", &version].iter().all(|fact| main.contains(fact)));
}

#[test]
fn the_page_holds_every_plot_and_needs_nothing_else() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run villager.ron --out out");
    let (report, plots) = (sandbox.read("out/report.html"), sandbox.files("out/plots"));
    assert!(["fidelity.svg", "path-low.svg", "error-medium.svg"].iter().all(|name| plots.contains_key(*name)));
    assert!(plots.values().all(|svg| report.contains(svg.as_str()) && !svg.contains("NaN")));
    for link in report.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(
            link.strip_prefix('#')
                .map_or(sandbox.path("out").join(link).is_file(), |id| report.contains(&format!("id=\"{id}\"")))
        );
    }
    assert!(!report.contains("src=") && report.split("url(").skip(1).all(|rest| rest.starts_with('#')));
}

#[test]
fn the_case_studys_page_is_under_five_megabytes_with_nothing_left_out() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("run '{}' --out out", project("experiments/villager/case-study.ron").display()));
    let (report, clips) = (sandbox.read("out/report.html"), clips(&sandbox));
    assert!(report.len() < 5_000_000 && !report.contains("no room"), "{}", report.len());
    assert_eq!(Vec::from_iter(clips.iter().map(|clip| items(&clip["tracks"]).len())), [4; 3]);
}

#[test]
fn so_is_that_of_a_big_study_which_says_what_it_leaves_out() {
    let named = |count: usize, value: &str| String::from_iter((0..count).map(|name| format!("\"{name}\": {value},")));
    let game = Game { server: "RandomWaypoints(count: 40, area: (900, 900), speed: 300)", ..Game::default() };
    let (schemes, networks) = (named(12, "{}"), named(50, "\"low\""));
    let sandbox = game.in_experiment(&format!("warmup_s: 1, schemes: {{{schemes}}}, networks: {{{networks}}}"));
    sandbox.ok("run e.ron --duration-s 3 --out out");
    let size = fs::metadata(sandbox.path("out/report.html")).unwrap().len();
    assert!(size < 5_000_000, "{size}");
    let report = sandbox.read("out/report.html");
    for notice in ["no room for the later schemes", "only a part of these tables", "which are in <code>plots/"] {
        assert!(report.contains(notice), "{notice}");
    }
    assert!(sandbox.read("out/plots/fidelity.svg").contains("the first 48 of 50 panels"));
}

#[test]
fn the_replay_marks_the_warps_that_the_metric_counts() {
    let game = Game { server: "RandomWaypoints(count: 5, area: (200, 200), speed: 100)", ..Game::default() };
    let sandbox = game.in_experiment(
        r#"networks: {"low": "low"}, warp_threshold: 6, schemes: {
            "steps": {"things": NonPredictive}, "turns": {"things": DeadReckoning}, "waits": {"things": Centralized},
        }"#,
    );
    sandbox.ok("run e.ron --replications 1 --duration-s 25 --out out");
    let (summary, clips) = (sandbox.summary("out"), clips(&sandbox));
    for track in items(&clips[0]["tracks"]) {
        let counted = summary.mean(&[track["scheme"].as_str().unwrap(), "warps_hz"]) * 5.0 * 20.0;
        assert!(counted > 10.0);
        assert_near(items(&track["warps"]).len() as f64, counted, 1e-6);
    }
    assert_eq!(items(&clips[0]["tracks"]).len(), 3);
}

#[test]
fn the_replay_shows_the_frames_of_the_first_replication() {
    let game = Game { server: "Orbit(radius: 50, speed: 100)", client_hz: 20.0, ..Game::default() };
    let sandbox = game.in_experiment(r#"networks: {"low": "low"}"#);
    sandbox.ok("run e.ron --frames --out out");
    let (clip, rows) = (clips(&sandbox).remove(0), sandbox.rows("out/frames.csv"));
    let (frames, step) = (items(&clip["tracks"][0]["frames"]), number(&clip["step"]));
    assert_eq!(frames.len(), rows.len());
    let cell = |row: &[String], column: usize| row[column].parse::<f64>().unwrap();
    let least = [9, 10].map(|column| rows.iter().map(|row| cell(row, column)).fold(f64::MAX, f64::min));
    for (frame, row) in frames.iter().zip(&rows) {
        assert!((number(&frame[0]) - 1000.0 * cell(row, 3)).abs() <= 0.5);
        for (item, column) in [6, 7, 9, 10].into_iter().enumerate() {
            assert!((least[item % 2] + step * number(&frame[1][0][1 + item]) - cell(row, column)).abs() < step);
        }
    }
}

#[test]
fn a_game_without_positions_has_a_page_but_no_replay() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("run '{}' --replications 2 --out out", project("experiments/list/list.ron").display()));
    let report = sandbox.read("out/report.html");
    assert!(report.contains("id=\"plots\"") && !report.contains("id=\"replay\"") && !report.contains("<script"));
}
