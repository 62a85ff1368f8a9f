//! `score`: a game's logs give the figures on paper, and those of the trial that they came from.

use std::fmt::Write;

use crate::support::{Sandbox, assert_near};

const EPOCH: u64 = 1_790_000_000;
const SPEED: f64 = 100.0;

/// A log of the times from `start` to 20 s, with a row for each entity that `entities` gives.
fn log<const N: usize>(start: f64, rate_hz: f64, entities: impl Fn(f64) -> [(&'static str, f64); N]) -> String {
    let mut text = String::from("time,id,x,y\n");
    for time in (0..).map(|step| start + f64::from(step) / rate_hz).take_while(|time| *time <= 20.0) {
        let nanos = (time * 1e9).round() as u64;
        for (id, x) in entities(time) {
            writeln!(text, "{}.{:09},{id},{x},0", EPOCH + nanos / 1_000_000_000, nanos % 1_000_000_000).unwrap();
        }
    }
    text
}

fn line(rate_hz: f64) -> String {
    log(0.0, rate_hz, |time| [("a", SPEED * time)])
}

struct Scored(Sandbox);

impl Scored {
    fn of(truth: &str, view: &str, flags: &str) -> Self {
        let sandbox = with_logs(truth, view);
        sandbox.ok(&format!("score --truth t.csv --view v.csv --no-plots --out out {flags}"));
        Self(sandbox)
    }

    fn row(&self, metric: &str) -> Vec<Option<f64>> {
        self.0.summary("out").row(&["measured", metric])
    }

    fn get(&self, metric: &str) -> f64 {
        self.row(metric)[0].unwrap()
    }
}

fn with_logs(truth: &str, view: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", truth);
    sandbox.write("v.csv", view);
    sandbox
}

#[test]
fn an_even_late_picture_has_its_delay_and_no_other_fault_at_any_rates() {
    for (tick_hz, frame_hz, delay) in [(60.0, 144.0, 0.12), (20.0, 60.0, 0.3), (128.0, 30.0, -0.05)] {
        let scored = Scored::of(&line(tick_hz), &log(0.503, frame_hz, |time| [("a", SPEED * (time - delay))]), "");
        assert_near(scored.get("lag_ms"), 1e3 * delay, 0.001);
        let faults = ["path_error", "stutter", "jumps_hz", "missing"].map(|metric| scored.get(metric));
        assert!(faults.iter().all(|fault| *fault < 0.011), "{faults:?}");
    }
}

#[test]
fn a_picture_that_shows_each_update_has_the_figures_on_paper() {
    let (delay, interval) = (0.1, 0.2);
    let shown = |time: f64| [("a", SPEED * interval * ((time - delay) / interval).floor())];
    let scored = Scored::of(&line(1000.0), &log(0.5003, 997.0, shown), "");
    assert_near(scored.get("fidelity"), SPEED * (delay + interval / 2.0), 0.01);
    assert_near(scored.get("lag_ms"), 1e3 * (delay + interval / 2.0), 0.01);
    assert_near(scored.get("path_error"), SPEED * interval / 4.0, 0.01);
    assert_near(scored.get("jumps_hz"), 1.0 / interval, 0.02);
    assert_near(scored.get("animation_rate"), SPEED * interval, 0.001);
}

#[test]
fn what_logs_cannot_show_is_undefined_and_one_set_has_no_interval() {
    let scored = Scored::of(&line(60.0), &line(60.0), "");
    assert_eq!(scored.row("fidelity")[..3], [Some(0.0), None, None]);
    let defined =
        scored.0.rows("out/summary.csv").into_iter().filter(|row| !row[4].is_empty()).map(|row| row[3].clone());
    let expected = "fidelity animation_rate fidelity_p95 animation_hz stutter jumps_hz missing lag_ms path_error";
    assert_eq!(Vec::from_iter(defined).join(" "), expected);
}

#[test]
fn the_logs_of_a_trial_give_that_trials_figures() {
    for module in ["NonPredictive", "DeadReckoning", "Interpolation", "Centralized"] {
        let sandbox = Sandbox::new();
        sandbox.ok("new demo");
        let flags = "--network 4g --replications 1 --duration-s 30 --frames --record t.csv --no-plots --out trial";
        sandbox.ok(&format!("run demo/experiment.ron --cccm {module} --set client.count=1 {flags}"));
        let mut view = String::from("time,id,x,y\n");
        for row in sandbox.rows("trial/frames.csv").iter().filter(|row| !row[6].is_empty()) {
            let number: u32 = row[5].rsplit(|it: char| !it.is_ascii_digit()).next().unwrap().parse().unwrap();
            writeln!(view, "{},{},{},{}", row[3], number + 1, row[6], row[7]).unwrap();
        }
        sandbox.write("v.csv", view);
        sandbox.ok("score --truth t.csv --view v.csv --warp-threshold 5 --frame-hz 60 --no-plots --out logs");
        let (trial, logs) = (sandbox.summary("trial"), sandbox.summary("logs"));
        for metric in "fidelity fidelity_p95 lag_ms path_error jumps_hz stutter animation_rate animation_hz".split(' ')
        {
            let (expected, scored) = (trial.get(metric), logs.get(metric));
            assert!(
                (scored - expected).abs() <= 0.02 * expected.abs(),
                "{module}: {metric} is {scored}, not {expected}"
            );
        }
    }
}

#[test]
fn a_teleport_is_no_jump_but_a_leap_that_did_not_happen_is() {
    let wrapped = |time: f64| [("a", (SPEED * time).rem_euclid(500.0))];
    let truth = log(0.0, 60.0, wrapped);
    assert_eq!(Scored::of(&truth, &log(0.5, 60.0, |time| wrapped(time - 0.1)), "").get("jumps_hz"), 0.0);
    let leaping =
        log(0.5, 60.0, |time| wrapped(time - 0.1).map(|(id, x)| (id, x + if time > 7.5 { 400.0 } else { 0.0 })));
    assert_near(Scored::of(&truth, &leaping, "").get("jumps_hz"), 1.0 / 19.5, 0.01);
}

#[test]
fn a_server_that_runs_its_ticks_in_bursts_adds_no_stutter() {
    let mut truth = String::from("time,id,x,y\n");
    for tick in 0..1200u32 {
        // The server's own frames are at 24 Hz, and each runs the ticks that are due.
        let time = (f64::from(tick) * 0.4).ceil() / 24.0 + f64::from((tick + 4) % 5) * 1e-5;
        writeln!(truth, "{},a,{},0", EPOCH as f64 + time, SPEED * f64::from(tick) / 60.0).unwrap();
    }
    let scored = Scored::of(&truth, &log(0.5, 60.0, |time| [("a", SPEED * (time - 0.1))]), "");
    assert!(scored.get("stutter") < 0.25 && scored.get("jumps_hz") == 0.0, "{}", scored.get("stutter"));
}

#[test]
fn a_frozen_picture_jumps() {
    let view = line(60.0);
    let kept =
        view.lines().enumerate().filter(|(row, _)| !(300..330).contains(row)).map(|(_, line)| format!("{line}\n"));
    assert_near(Scored::of(&line(60.0), &String::from_iter(kept), "").get("jumps_hz"), 1.0 / 20.0, 0.01);
}

#[test]
fn a_players_own_entity_is_left_out_and_one_that_is_never_shown_is_missing() {
    let truth = log(0.0, 60.0, |time| [("me", SPEED * time), ("other", -SPEED * time)]);
    let view = log(0.5, 60.0, |time| [("me", SPEED * (time + 0.1)), ("other", -SPEED * (time - 0.15))]);
    assert_near(Scored::of(&truth, &view, "--own me").get("lag_ms"), 150.0, 0.001);
    assert_near(Scored::of(&truth, &log(0.5, 60.0, |time| [("me", SPEED * time)]), "").get("missing"), 0.5, 0.001);
}

#[test]
fn other_units_layouts_and_clocks_give_the_same_figures() {
    let mut view = String::from("Player;Time (ms);PosX;PosY\r\n");
    for frame in 50..2000u32 {
        // This client's clock is an hour behind.
        let time_ms = (EPOCH - 3600) * 1000 + u64::from(10 * frame);
        write!(view, "a;{time_ms};{},0;0\r\n", frame - 12).unwrap();
    }
    assert_near(Scored::of(&line(60.0), &view, "--offset-ms 3600000").get("lag_ms"), 120.0, 0.001);
}

#[test]
fn logs_that_do_not_fit_together_are_explained() {
    let later = line(60.0).replace("\n1790000", "\n1790001");
    for (view, flags, expected) in [
        (later, "", "do not overlap in time: v.csv starts 980 s after t.csv ends"),
        (line(60.0), "--offset-ms -30000", "v.csv ends 10 s before t.csv starts"),
        (line(60.0).replace(",a,", ",b,"), "", "share no ids: v.csv has `b`, and t.csv has `a`"),
        (line(60.0), "--warmup-s 25", "nothing in common after the warm-up of 25 s"),
        (line(60.0), "--own b", "t.csv has no entity `b`"),
        (line(60.0), "--offset-ms 1,2", "`--offset-ms` has 2 values, and `--view` has 1"),
        (line(60.0).repeat(2), "", "its clock restarts"),
    ] {
        let sandbox = with_logs(&line(60.0), &view);
        let said = sandbox.refused(&format!("score --truth t.csv --view v.csv --out out {flags}"));
        assert!(said.contains(expected) && !sandbox.path("out").exists(), "{said}");
    }
}

#[test]
fn the_report_says_what_another_scheme_would_gain_within_the_games_bytes() {
    let swing = |time: f64| [("a", 200.0 * libm::sin(time))];
    let sandbox = with_logs(&log(0.0, 60.0, swing), &log(0.5, 60.0, |time| swing(((time - 0.04) * 5.0).floor() / 5.0)));
    let said = sandbox.ok("score --truth t.csv --view v.csv --network dsl --wire-bytes-per-s 2000 --out out");
    assert!(said.contains("On `dsl`, `Smoothed(inner: Adaptive)` would take the mean error from 18"), "{said}");
    let summary = sandbox.summary("out");
    assert!((1400.0..2100.0).contains(&summary.mean(&["Interpolation", "wire_bytes_per_s"])));
    assert!(summary.mean(&["Smoothed(inner: Adaptive)", "fidelity"]) < 5.0);
    let report = sandbox.read("out/report.html");
    // The game jumps five times a second, and the replay marks that.
    assert!(report.contains(r#""mark":"jump""#) && report.contains(r#""warps":[["#));
    sandbox.write("slow.csv", log(0.5, 60.0, |time| swing((time / 3.0).floor() * 3.0)));
    let said =
        sandbox.ok("score --truth t.csv --view slow.csv --network dsl --wire-bytes-per-s 10 --no-plots --out few");
    assert!(said.contains("but cannot do with fewer than") && !said.contains("0000"), "{said}");
    // The experiment that is written runs without the logs.
    sandbox.ok("run out/experiment.ron --no-plots --out again");
    assert_near(
        sandbox.summary("again").mean(&["Interpolation", "lag_ms"]),
        summary.mean(&["Interpolation", "lag_ms"]),
        0.01,
    );
}
