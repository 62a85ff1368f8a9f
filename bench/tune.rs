//! Compares `plugsync tune` with an exhaustive grid, on the bytes that the winner sends and on the trials that it took.
//!
//! `cargo bench --bench tune [-- EXPERIMENT]` prints the table that `docs/tuning.md` quotes, and fails if a target is
//! missed. The experiment needs requirements, no rules, and one connector, named `bodies`.

mod support;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use support::{Outcome, exit_code, program, timed, verdict};

const WITHIN: f64 = 1.05;
const SHARE_OF_TRIALS: f64 = 0.1;
const INTERVALS_MS: [u32; 12] = [16, 33, 50, 70, 100, 125, 160, 200, 250, 350, 500, 1000];

type Row = BTreeMap<String, String>;

fn main() -> Outcome<ExitCode> {
    let file = std::env::args().skip(1).find(|it| !it.starts_with("--")).unwrap_or("bench/tune.ron".into());
    let out = tempfile::tempdir()?;
    let (tune_s, said) = timed(program().args(["tune", &file, "--minimize=bytes_per_s", "--out"]).arg(out.path()))?;
    let tune_trials: f64 =
        said.split_once("after ").and_then(|it| it.1.split(' ').next()).ok_or("no count")?.parse()?;
    timed(program().arg("run").arg(out.path().join("tuned.ron")).arg("--no-plots").arg("--out").arg(out.path()))?;
    let (tuned, _) = cheapest(out.path())?.ok_or("the winner does not meet the requirements")?;

    let (mut best, mut grid_trials, mut grid_s) = (None::<(f64, String)>, 0.0, 0.0);
    for interval in INTERVALS_MS {
        let (start, mut command) = (std::time::Instant::now(), program());
        command.args(["run", &file, "--no-plots", &format!("--set=bodies.interval_ms={interval}"), "--out"]);
        let output = command.arg(out.path()).args(modules().iter().map(|it| format!("--cccm={it}"))).output()?;
        // A run at which nothing meets the requirements exits with 1.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        grid_s += start.elapsed().as_secs_f64();
        grid_trials +=
            rows(out.path(), "replications.csv")?.iter().filter(|row| row["metric"] == "bytes_per_s").count() as f64;
        let here = cheapest(out.path())?.map(|(bytes, scheme)| (bytes, format!("{scheme} at {interval} ms")));
        best = best.into_iter().chain(here).min_by(|a, b| a.0.total_cmp(&b.0));
    }
    let (least, point) = best.ok_or("no point of the grid meets the requirements")?;

    let (are_close, are_few) = (tuned <= WITHIN * least, tune_trials <= SHARE_OF_TRIALS * grid_trials);
    println!(
        "{said}\nThe grid has {} modules at {} intervals. Its best is {point}.\n",
        modules().len(),
        INTERVALS_MS.len()
    );
    println!("| | `tune` | Grid | Ratio | Target |\n|---|---|---|---|---|");
    println!("| Bytes a second | {tuned:.0} | {least:.0} | {:.2} | {WITHIN}: {} |", tuned / least, verdict(are_close));
    let share = tune_trials / grid_trials;
    println!("| Trials | {tune_trials} | {grid_trials} | {share:.3} | {SHARE_OF_TRIALS}: {} |", verdict(are_few));
    println!("| Seconds | {tune_s:.1} | {grid_s:.0} | {:.3} | |", tune_s / grid_s);
    Ok(exit_code(are_close && are_few))
}

fn modules() -> Vec<String> {
    let plain = ["NonPredictive", "OptimizedPredictive", "Adaptive", "Smoothed", "Pessimistic", "Centralized"];
    let mut modules = Vec::from_iter(plain.map(String::from));
    for threshold in ["None", "3", "10", "30", "60", "100", "150", "200", "300"] {
        for (order, compensate) in [(1, false), (1, true), (2, false), (2, true)] {
            modules.push(format!("DeadReckoning(order: {order}, compensate: {compensate}, threshold: {threshold})"));
        }
    }
    for delay in ["None", "30", "100"] {
        modules.extend(["Linear", "Hermite"].map(|curve| format!("Interpolation(delay_ms: {delay}, curve: {curve})")));
    }
    modules
}

fn rows(out: &Path, file: &str) -> Outcome<Vec<Row>> {
    Ok(csv::Reader::from_path(out.join(file))?.into_deserialize().collect::<Result<_, _>>()?)
}

/// Among the schemes that meet every requirement on every network, the fewest bytes, as the mean over the networks.
fn cheapest(out: &Path) -> Outcome<Option<(f64, String)>> {
    let mut bytes = BTreeMap::<_, Vec<f64>>::new();
    for row in rows(out, "summary.csv")?.iter().filter(|row| row["metric"] == "bytes_per_s") {
        bytes.entry(row["scheme"].clone()).or_default().push(row["mean"].parse()?);
    }
    for row in rows(out, "requirements.csv")?.iter().filter(|row| row["verdict"] != "met") {
        bytes.remove(&row["scheme"]);
    }
    let means = bytes.into_iter().map(|(scheme, all)| (all.iter().sum::<f64>() / all.len() as f64, scheme));
    Ok(means.min_by(|a, b| a.0.total_cmp(&b.0)))
}
