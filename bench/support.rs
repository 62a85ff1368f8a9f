//! What the benchmarks share.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::de::DeserializeOwned;
use wait4::Wait4;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

pub fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_plugsync"))
}

/// Runs a command that must succeed, and returns the seconds that it took and what it printed.
pub fn timed(command: &mut Command) -> Outcome<(f64, String)> {
    let start = Instant::now();
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok((start.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?))
}

/// Builds and runs a program that is outside the workspace, and reads the CSV that it prints.
pub fn rows_of_program<Row: DeserializeOwned>(manifest: &str) -> Outcome<Vec<Row>> {
    let mut cargo = Command::new(env!("CARGO"));
    let (_, printed) = timed(cargo.args(["run", "--quiet", "--release", "--locked", "--manifest-path", manifest]))?;
    Ok(csv::Reader::from_reader(printed.as_bytes()).deserialize().collect::<Result<_, _>>()?)
}

pub struct Cost {
    pub seconds: f64,
    pub peak_bytes: f64,
}

/// Runs a command that must succeed, and measures its time and its peak memory.
pub fn cost(command: &mut Command) -> Outcome<Cost> {
    let start = Instant::now();
    let usage = command.stdout(Stdio::null()).spawn()?.wait4()?;
    if !usage.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), peak_bytes: usage.rusage.maxrss as f64 })
}

/// The shortest time and the largest peak memory of three runs.
pub fn best_of_three(command: &mut Command) -> Outcome<Cost> {
    let mut best = cost(command)?;
    for _ in 1..3 {
        let next = cost(command)?;
        best = Cost { seconds: best.seconds.min(next.seconds), peak_bytes: best.peak_bytes.max(next.peak_bytes) };
    }
    Ok(best)
}

/// A metric's means in the summary that a run has written to `out`. It is an error if there are none.
pub fn means(out: &Path, wanted: &str) -> Outcome<Vec<f64>> {
    let mut means = Vec::new();
    for row in csv::Reader::from_path(out.join("summary.csv"))?.into_records() {
        let row = row?;
        let [_, _, _, metric, mean, _, _, _] = Vec::from_iter(&row)[..] else {
            return Err("the summary has other columns".into());
        };
        if metric == wanted {
            means.push(mean.parse()?);
        }
    }
    if means.is_empty() { Err(format!("the summary has no {wanted}").into()) } else { Ok(means) }
}
