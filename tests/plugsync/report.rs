//! The HTML report and the data of its replay. The tests in `tests/browser` play the replay.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::svg::{polylines, texts, words};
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
    let sample = |k: i32| format!("{}.{:02},{},{}\n", k / 20, k % 20 * 5, 4 * k.min(40 - k), 3 * (k - 20).max(0));
    sandbox.write("lap.csv", format!("t,x,y\n{}", String::from_iter((0..=40).map(sample))));
    sandbox.output("run e.ron --out out");
    let report = sandbox.read("out/report.html");
    let main = report.split_once("<main>").unwrap().1;
    assert!(
        main.starts_with(
            "\n<section id=\"conclusion\">\n<h2>Conclusion</h2>\n<p class=\"answer\">Use <code>copied</code>."
        ),
        "{}",
        &main[..300]
    );
    assert!(main.contains("<h3>Requirements</h3>") && main.contains("<h3>Comparisons</h3>"));
    assert_eq!(main.matches("<div class=\"drawing\"").count(), 2);
    // The hash of `lap.csv`, as `sha256sum` gives it.
    let hash = "85e3190e1f2b2123851183f29fffbc4719ef97baa943860d208ce0c0b4489aa1";
    let version = format!("<dd>plugsync {}</dd>", env!("CARGO_PKG_VERSION"));
    assert!([hash, "<dd>4711</dd>", &version].iter().all(|fact| main.contains(fact)));
}

#[test]
fn the_page_holds_every_plot_that_tells_something_and_needs_nothing_else() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run villager.ron --out out");
    let (report, plots) = (sandbox.read("out/report.html"), sandbox.files("out/plots"));
    assert!(["fidelity.svg", "path-low.svg", "error-medium.svg"].iter().all(|name| plots.contains_key(*name)));
    for (name, svg) in &plots {
        let rows = sandbox.records("out/summary.csv", &[("metric", name.trim_end_matches(".svg"))]);
        let is_blank = !rows.is_empty() && rows.iter().all(|row| ["0", ""].contains(&row.text("mean")));
        assert!(report.contains(svg.as_str()) != is_blank && !svg.contains("NaN"), "{name}");
    }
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
fn a_big_studys_page_is_under_five_megabytes_and_says_what_it_leaves_out() {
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
    assert!(report.contains("id=\"plots\"") && !report.contains("id=\"replay\""));
}

#[test]
fn the_replay_has_entities_that_are_only_true_or_only_shown() {
    let game = Game { server: "Recording(file: \"lap.csv\")", cccm: "NonPredictive", ..Game::default() };
    let sandbox = game.in_experiment(r#"warmup_s: 0, networks: {"slow": Network(delay: Constant(ms: 1000))}"#);
    let rows = (0..10)
        .map(|time| format!("{time},post,{time},0\n"))
        .chain((3..7).map(|time| format!("{time},guest,0,{time}\n")));
    sandbox.write("lap.csv", format!("t,id,x,y\n{}", String::from_iter(rows)));
    sandbox.ok("run e.ron --duration-s 9 --out out");
    let clip = clips(&sandbox).remove(0);
    assert_eq!(clip["entities"], serde_json::json!(["post", "guest"]));
    // Whether the entity `guest` is shown, and whether it exists. It exists from 3 s to 6 s, and updates take a second.
    let state = |seconds: f64| {
        let frame =
            items(&clip["tracks"][0]["frames"]).iter().find(|frame| number(&frame[0]) >= seconds * 1e3).unwrap();
        items(&frame[1]).iter().find(|it| it[0] == 1).map(|it| (!it[1].is_null(), !it[3].is_null()))
    };
    let expected = [None, Some((false, true)), Some((true, true)), Some((true, false)), None];
    assert_eq!([2.5, 3.5, 5.0, 6.5, 7.5].map(state), expected);
}

#[test]
fn the_plots_follow_an_entity_that_moves_from_when_it_does() {
    let game = Game { server: "Recording(file: \"lap.csv\")", cccm: "NonPredictive", ..Game::default() };
    let sandbox = game.in_experiment(r#"networks: {"low": "low"}"#);
    // The flag only jitters, as tracked positions do. The runner starts to move at 25 s.
    let row = |time: i32| format!("{time},flag,0.0{},0\n{time},runner,{},9\n", time % 2, 50 * (time - 25).max(0));
    sandbox.write("lap.csv", format!("t,id,x,y\n{}", String::from_iter((0..40).map(row))));
    sandbox.ok("run e.ron --duration-s 39 --out out");
    assert!(sandbox.read("out/report.html").contains("Entity <code>runner</code>, as"));
    let ticks = words(&sandbox.read("out/plots/error-low.svg"));
    assert!(ticks.contains(" 28 30 32 "), "{ticks}");
}

#[test]
fn each_scheme_has_a_colour_of_its_own_which_is_the_same_everywhere() {
    let names = Vec::from_iter((0..15).map(|it| if it < 2 { format!("kin / {it}") } else { format!("alone {it}") }));
    let schemes =
        names.iter().zip(1..).map(|(name, number)| format!(r#""{name}": {{"things.interval_ms": {}}},"#, 40 * number));
    let sandbox = Game { cccm: "NonPredictive", ..Game::default() }
        .in_experiment(&format!(r#"networks: {{"low": "low"}}, schemes: {{{}}}"#, String::from_iter(schemes)));
    sandbox.ok("run e.ron --out out");
    let clips = clips(&sandbox);
    let track = |name: &String| items(&clips[0]["tracks"]).iter().find(|track| track["scheme"] == **name).unwrap();
    let colours = Vec::from_iter(names.iter().map(|name| track(name)["colour"].as_str().unwrap().to_uppercase()));
    assert_eq!(BTreeSet::from_iter(&colours).len(), 15);
    for plot in ["fidelity", "path-low", "error-low", "tradeoff-low"] {
        // Each plot draws the schemes in their order, so the last marks of the colours are in that order too.
        let svg = sandbox.read(&format!("out/plots/{plot}.svg"));
        let lasts = Vec::from_iter(colours.iter().map(|colour| svg.rfind(colour.as_str()).unwrap()));
        assert!(lasts.is_sorted(), "{plot}");
    }
}

#[test]
fn a_plot_draws_the_bound_of_a_requirement() {
    let fields = r#"networks: {"low": "low"}, schemes: {"a": {}, "b": {"things": NonPredictive}},
        sweep: {"things.interval_ms": [50, 100]},
        requirements: {"things": {"fidelity": AtMost(30), "stalest_ms": AtMost(1000000)}}"#;
    let sandbox = Game::default().in_experiment(fields);
    sandbox.ok("run e.ron --out out");
    for (plot, axis) in [("fidelity", 0), ("fidelity-by-things-interval_ms", 1), ("tradeoff-low", 1)] {
        let svg = sandbox.read(&format!("out/plots/{plot}.svg"));
        let (_, tick) = texts(&svg).into_iter().find(|(text, _)| *text == "30").unwrap();
        let dash = polylines(&svg, "#B00020").pop().unwrap();
        assert!(words(&svg).contains("required: at most 30 world units") && dash[0][axis] == tick[axis], "{plot}");
    }
    assert!(words(&sandbox.read("out/plots/stalest_ms.svg")).contains("at most 1000000 ms, off the scale"));
}

#[test]
fn shards_of_format_1_still_give_a_replay() {
    let (sandbox, stored) = (Sandbox::new(), project("tests/fixtures/format-1/study"));
    sandbox.exits(0, &format!("merge '{0}/1' '{0}/2' --out out", stored.display()));
    let frames = clips(&sandbox)[0]["tracks"][0]["frames"].clone();
    assert!(items(&frames).len() > 3 && items(&frames[0][1][0]).iter().all(Value::is_number));
}
