//! Runs `crowd.ron` beside `reference.rs`, on one thread, and compares their times, their metrics and our memory.
//!
//! `cargo bench --bench crowd` prints the tables that `docs/measurements.md` quotes, and fails if a target is missed.

mod support;

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

use support::{Outcome, cost, estimates, exit_code, program, timed, verdict};

const ROUNDS: usize = 15;
const DURATION_S: u32 = 60;
const METRICS_AGREE_WITHIN: f64 = 0.05;
/// A run of a hundred times the length may take this much more memory, for the allocator's whims.
const MEMORY_RATIO: f64 = 1.1;

struct Workload {
    name: &'static str,
    clients: u32,
    entities: u32,
    replications: u32,
    time_ratio: f64,
}

const WORKLOADS: [Workload; 2] = [
    Workload { name: "large", clients: 16, entities: 64, replications: 10, time_ratio: 3.0 },
    Workload { name: "small", clients: 1, entities: 1, replications: 1000, time_ratio: 6.0 },
];

fn main() -> Outcome<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let reference = scratch.path().join("reference").with_extension(env::consts::EXE_EXTENSION);
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    timed(rustc.args(["-O", "--edition", "2024", "bench/reference.rs", "-o"]).arg(&reference))?;
    let out = scratch.path().join("out");

    let mut met = true;
    for workload in &WORKLOADS {
        met &= compare(workload, &reference, &out)?;
    }
    let [short, long] =
        [DURATION_S, 100 * DURATION_S].map(|duration| cost(&mut plugsync(&WORKLOADS[0], duration, 1, &out)));
    let (short, long) = (short?.peak_bytes / 1e6, long?.peak_bytes / 1e6);
    println!("peak memory, large: {short:.1} MB for {DURATION_S} s, {long:.1} MB for {} s", 100 * DURATION_S);
    met &= at_most("memory ratio", long / short, MEMORY_RATIO);
    Ok(exit_code(met))
}

fn compare(workload: &Workload, reference: &Path, out: &Path) -> Outcome<bool> {
    let Workload { name, clients, entities, replications, time_ratio } = *workload;
    let mut theirs = Command::new(reference);
    theirs.args([clients, entities, DURATION_S, replications].map(|number| number.to_string()));
    let mut ours = plugsync(workload, DURATION_S, replications, out);

    // The two take turns, and the best round of each counts, so that other load on the machine favours neither.
    let (mut their_s, mut our_s, mut printed) = (f64::MAX, f64::MAX, String::new());
    for _ in 0..ROUNDS {
        let (seconds, output) = timed(&mut theirs)?;
        (their_s, our_s, printed) = (their_s.min(seconds), our_s.min(timed(&mut ours)?.0), output);
    }
    println!("{name}: {clients} clients, {entities} entities, {replications} replications of {DURATION_S} s");
    println!("  reference {their_s:.3} s, plugsync {our_s:.3} s");
    let mut met = at_most("time ratio", our_s / their_s, time_ratio);

    for (metric, expected) in printed.lines().filter_map(|line| line.split_once(' ')) {
        let (measured, expected) = (estimates(out, metric)?[0].mean, expected.parse::<f64>()?);
        let label = format!("{metric} {measured:.4} against {expected:.4}, off by");
        met &= at_most(&label, (measured / expected - 1.0).abs(), METRICS_AGREE_WITHIN);
    }
    Ok(met)
}

fn plugsync(workload: &Workload, duration_s: u32, replications: u32, out: &Path) -> Command {
    let mut command = program();
    command.args(["run", "bench/crowd.ron", "--network", "low", "--jobs", "1", "--no-plots", "--out"]).arg(out);
    command.arg(format!("--set=client.count={}", workload.clients));
    command.arg(format!("--set=server.game.behaviour.count={}", workload.entities));
    command.args([format!("--duration-s={duration_s}"), format!("--replications={replications}")]);
    command
}

fn at_most(what: &str, value: f64, limit: f64) -> bool {
    println!("  {what} {value:.3} (at most {limit}): {}", verdict(value <= limit));
    value <= limit
}
