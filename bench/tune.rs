//! Compares `plugsync tune` with an exhaustive grid, on the bytes that the winner sends and on the trials that it took.
//!
//! `cargo bench -- tune EXPERIMENT.ron` takes another experiment, which needs requirements, no rules, and one connector,
//! named `bodies`.

use std::collections::BTreeMap;
use std::path::Path;

use plugsync_study::read_tree;
use plugsync_workspace_model::document::Tree;

use crate::support::{Outcome, program, timed};
use crate::table::Table;

/// Headers and heartbeats are a large part of `wire_bytes_per_s`, so `bytes_per_s` shows a poor search more clearly.
const GOALS: [&str; 2] = ["wire_bytes_per_s", "bytes_per_s"];
const WITHIN: f64 = 1.05;
const SHARE_OF_TRIALS: f64 = 0.1;
const INTERVALS_MS: [u32; 12] = [16, 33, 50, 70, 100, 125, 160, 200, 250, 350, 500, 1000];

type CsvRecord = BTreeMap<String, String>;

pub fn run(table: &mut Table) -> Outcome<()> {
    let file = std::env::args().skip(1).find(|it| it.ends_with(".ron")).unwrap_or("bench/tune.ron".into());
    let out = tempfile::tempdir()?;
    let (tuned_ron, mut winners) = (out.path().join("tuned.ron"), Vec::new());
    for goal in GOALS {
        let (_, printed) = timed(program().args(["tune", &file, "--minimize", goal, "--out"]).arg(out.path()))?;
        let trials: f64 =
            printed.split_once("after ").and_then(|it| it.1.split(' ').next()).ok_or("no count")?.parse()?;
        timed(program().arg("run").arg(&tuned_ron).arg("--no-plots").arg("--out").arg(out.path()))?;
        winners.push((cheapest(out.path(), goal)?.ok_or("the winner does not meet the requirements")?, trials));
    }

    let (mut min, mut grid_trials) = ([f64::INFINITY; GOALS.len()], 0.0);
    // The grid must meet the same bounds as the search, including the default ones, on the experiment's own seed.
    let experiment = read_tree(&tuned_ron, None).map_err(|_| "tuned.ron cannot be read")?;
    let seed = read_tree(Path::new(&file), None).ok().and_then(|it| it.get(&["seed"])?.number()).unwrap_or(1.0);
    let threshold = experiment.get(&["warp_threshold"]).and_then(Tree::number).ok_or("no threshold")?;
    let rounded = format!(r#"{{"position": {}, "velocity": {}}}"#, threshold / 10.0, threshold * 0.4);
    let packings = [("{}", false), (&rounded, false), (&rounded, true)];
    for (interval, (quantize, deltas)) in INTERVALS_MS.into_iter().flat_map(|ms| packings.map(|packing| (ms, packing)))
    {
        let mut command = program();
        command.arg("run").arg(&tuned_ron);
        command.args([format!("--set=bodies.quantize={quantize}"), format!("--set=bodies.deltas={deltas}")]);
        command.args([
            "--no-plots",
            &format!("--seed={seed}"),
            &format!("--set=bodies.interval_ms={interval}"),
            "--out",
        ]);
        let output = command.arg(out.path()).args(modules().iter().map(|it| format!("--cccm={it}"))).output()?;
        // A run at which nothing meets the requirements exits with 1.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        grid_trials +=
            rows(out.path(), "replications.csv")?.iter().filter(|row| row["metric"] == GOALS[0]).count() as f64;
        for (min, goal) in min.iter_mut().zip(GOALS) {
            *min = min.min(cheapest(out.path(), goal)?.unwrap_or(f64::INFINITY));
        }
    }
    for ((goal, min), (tuned, trials)) in GOALS.into_iter().zip(min).zip(winners) {
        if min.is_infinite() {
            return Err("no point of the grid meets the requirements".into());
        }
        table.at_most(format!("`{goal}`: the winner's {tuned:.0}, to the grid's {min:.0}"), tuned / min, WITHIN);
        table.at_most(
            format!("Its {trials} trials, to the grid's {grid_trials}"),
            trials / grid_trials,
            SHARE_OF_TRIALS,
        );
    }
    Ok(())
}

/// The modules of the grid. Modules whose reads wait are left out, since the default bounds allow no stall.
fn modules() -> Vec<String> {
    let mut modules = Vec::from_iter(["NonPredictive", "OptimizedPredictive", "Adaptive"].map(String::from));
    let mut predictors = vec![String::from("Adaptive")];
    for threshold in ["None", "3", "10", "30", "100"] {
        for (order, compensate) in [(1, false), (1, true), (2, false), (2, true)] {
            predictors.push(format!("DeadReckoning(order: {order}, compensate: {compensate}, threshold: {threshold})"));
        }
    }
    for inner in &predictors {
        modules.extend([100, 200, 400].map(|ms| format!("Smoothed(inner: {inner}, half_life_ms: {ms})")));
    }
    modules.extend_from_slice(&predictors[1..]);
    for delay in ["None", "30", "100"] {
        modules.extend(["Linear", "Hermite"].map(|curve| format!("Interpolation(delay_ms: {delay}, curve: {curve})")));
    }
    modules
}

fn rows(out: &Path, file: &str) -> Outcome<Vec<CsvRecord>> {
    Ok(csv::Reader::from_path(out.join(file))?.into_deserialize().collect::<Result<_, _>>()?)
}

/// Among the schemes that meet every requirement on every network, the fewest bytes, as the mean over the networks.
fn cheapest(out: &Path, goal: &str) -> Outcome<Option<f64>> {
    let mut bytes = BTreeMap::<_, Vec<f64>>::new();
    for row in rows(out, "summary.csv")?.iter().filter(|row| row["metric"] == goal) {
        bytes.entry(row["scheme"].clone()).or_default().push(row["mean"].parse()?);
    }
    for row in rows(out, "requirements.csv")?.iter().filter(|row| row["verdict"] != "met") {
        bytes.remove(&row["scheme"]);
    }
    Ok(bytes.values().map(|all| all.iter().sum::<f64>() / all.len() as f64).reduce(f64::min))
}
