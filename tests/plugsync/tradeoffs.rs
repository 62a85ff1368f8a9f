//! The plots of one metric against another, and their Pareto fronts.

use plugsync_metrics::{Definition, Metric, Sight, Summary, Tally};
use plugsync_study::{Overrides, load};
use serde::{Deserialize, Serialize};

use crate::support::svg::{BLUE, circles, polylines, texts, words};
use crate::support::{Game, Sandbox};

const SWEPT: &str = r#"
    schemes: {"plain": {"things": NonPredictive}, "late": {"things": Interpolation}, "ahead": {"things": DeadReckoning}},
    networks: {"low": "low"},
    sweep: {"things.interval_ms": [50, 200, 800], "network.loss": [0, 0.5]},
    plots: Plots(tradeoffs: [Tradeoff(x: "bytes_per_s", y: "fidelity"), Tradeoff(x: "animation_hz", y: "fidelity")])"#;

/// The Pareto front among the choices without packet loss, computed from the summary. `sign` is -1 if more of `x` is
/// better, and otherwise 1.
fn unbeaten(sandbox: &Sandbox, x: &str, sign: f64) -> Vec<String> {
    let rows = sandbox.rows("out/summary.csv");
    let of = |metric| rows.iter().filter(move |row| row[3] == metric && row[9] == "0");
    let mean = |row: &[String]| row[4].parse::<f64>().unwrap();
    let all = of(x).zip(of("fidelity")).map(|(x, y)| (format!("{} ({})", x[0], x[8]), [sign * mean(x), mean(y)]));
    let all = Vec::from_iter(all);
    let is_beaten = |it: &[f64; 2]| all.iter().any(|(_, other)| other != it && other[0] <= it[0] && other[1] <= it[1]);
    all.iter().filter(|(_, costs)| !is_beaten(costs)).map(|(name, _)| name.clone()).collect()
}

#[test]
fn the_front_has_the_choices_that_no_other_beats_whichever_side_is_better() {
    let sandbox = Game { server: "Orbit(radius: 50, speed: 100)", ..Game::default() }.in_experiment(SWEPT);
    sandbox.ok("run e.ron --out out");
    let report = sandbox.read("out/report.html");
    for (x, sign, way) in [("bytes_per_s", 1.0, "Down and left"), ("animation_hz", -1.0, "Down and right")] {
        let name = format!("tradeoff-fidelity-{x}-low");
        let caption = report.split_once(&name).unwrap().1.split_once("<figcaption>").unwrap().1;
        let (front, _) = caption.split_once("means: ").unwrap().1.split_once(". Mean error").unwrap();
        let (mut named, mut expected) = (Vec::from_iter(front.split("; ")), unbeaten(&sandbox, x, sign));
        named.sort();
        expected.sort();
        assert!(caption.starts_with(way) && named == expected && named.len() < 9, "{named:?} against {expected:?}");

        let svg = sandbox.read(&format!("out/plots/{name}.svg"));
        assert_eq!(circles(&svg, "fill=\"none\"").len(), 1 + expected.len(), "a ring for each, and one in the legend");
        assert!(words(&svg).contains("at network.loss=0"));
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Sideless {}

#[typetag::serde]
impl Metric for Sideless {
    fn definition(&self) -> Definition {
        Definition::new("sideless", "count", Summary::Total, "Neither more nor less of it is better.")
    }

    fn observe(&self, _: &Sight<'_>, _: &mut Tally) {}
}

#[test]
fn a_metric_without_a_better_side_is_refused() {
    let fields = r#"metrics: [Sideless], plots: Plots(tradeoffs: [Tradeoff(x: "sideless", y: "fidelity")])"#;
    let sandbox = Game::default().in_experiment(fields);
    let complaint = load(&sandbox.path("e.ron"), &Overrides::default()).unwrap_err().to_string();
    assert!(complaint.contains("`sideless` has no better side"), "{complaint}");
}

#[test]
fn swept_modules_are_told_apart_by_labels() {
    let fields = r#"networks: {"low": "low"}, sweep: {"things.cccm": [NonPredictive, Interpolation, DeadReckoning]}"#;
    let sandbox = Game::default().in_experiment(fields);
    sandbox.ok("run e.ron --out out");
    let plot = sandbox.read("out/plots/tradeoff-low.svg");
    assert!(["NonPredictive", "Interpolation", "DeadReckoning"].iter().all(|module| plot.contains(module)));
}

#[test]
fn a_line_runs_in_the_order_of_its_setting_and_each_point_is_labelled() {
    // Steps of 5 units are no warps, so there are 0, 10 and 5 warps a second, while the error only rises.
    let plots = r#"warp_threshold: 7, networks: {"none": "none"}, plots: Plots(tradeoffs: [Tradeoff(x: "warps_hz", y: "fidelity")])"#;
    let family = [200, 50, 100].map(|ms| format!(r#""plain / {ms}": {{"things.interval_ms": {ms}}}"#)).join(", ");
    for choices in [r#"sweep: {"things.interval_ms": [200, 50, 100]}"#.into(), format!("schemes: {{{family}}}")] {
        let game = Game { cccm: "NonPredictive", server_hz: 1000.0, ..Game::default() };
        let sandbox = game.in_experiment(&format!("{plots}, {choices}"));
        sandbox.ok("run e.ron --out out");
        let svg = sandbox.read("out/plots/tradeoff-none.svg");
        let line = polylines(&svg, BLUE).into_iter().find(|line| line.len() == 3).unwrap();
        for (corner, setting) in line.iter().zip(["50", "100", "200"]) {
            let is_near = |at: &[f64; 2]| (at[0] - corner[0]).abs().max((at[1] - corner[1]).abs()) < 200.0;
            assert!(texts(&svg).iter().any(|(text, at)| *text == setting && is_near(at)), "{setting} in {choices}");
        }
    }
}

#[test]
fn a_ruled_out_scheme_is_kept_off_the_front() {
    // `locking` has no error, so it would be on any front.
    let fields = r#"networks: {"low": "low"}, plots: Plots(tradeoffs: [Tradeoff(x: "bytes_per_s", y: "fidelity")]),
        schemes: {"plain": {"things": NonPredictive}, "locking": {"things": Pessimistic}}"#;
    let sandbox = Game { server: "Orbit(radius: 50, speed: 100)", ..Game::default() }.in_experiment(fields);
    sandbox.ok("run e.ron --out out");
    let caption = "by their means: plain. Kept off it, since a flaw rules them out: locking.";
    assert!(sandbox.read("out/report.html").contains(caption));
    assert_eq!(circles(&sandbox.read("out/plots/tradeoff-low.svg"), "fill=\"none\"").len(), 2, "one is in the legend");
}
