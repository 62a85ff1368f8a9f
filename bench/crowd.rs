//! Runs `crowd.ron` beside `reference.rs`, on one thread, and compares their times and their metrics.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::support::{Outcome, cost, means, program, timed};
use crate::table::Table;

const ROUNDS: usize = 15;
const DURATION_S: u32 = 60;
const METRICS_AGREE_WITHIN_PERCENT: f64 = 5.0;
/// A run that is a hundred times as long may use this many times the memory, to allow for the allocator's variation.
const MEMORY_RATIO: f64 = 1.1;
const TWO_JOBS_RATIO: f64 = 1.8;

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    clients: u32,
    entities: u32,
    replications: u32,
    time_ratio: f64,
}

const LARGE: Workload = Workload { name: "Large", clients: 16, entities: 64, replications: 10, time_ratio: 2.0 };
const SMALL: Workload = Workload { name: "Small", clients: 1, entities: 1, replications: 1000, time_ratio: 4.0 };

pub fn run(table: &mut Table) -> Outcome<()> {
    let scratch = tempfile::tempdir()?;
    let reference = scratch.path().join("reference").with_extension(env::consts::EXE_EXTENSION);
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    timed(rustc.args(["-O", "--edition", "2024", "bench/reference.rs", "-o"]).arg(&reference))?;
    let out = scratch.path().join("out");

    for workload in [LARGE, SMALL] {
        compare(workload, &reference, &out, table)?;
    }
    let [short, long] = [DURATION_S, 100 * DURATION_S]
        .map(|duration| cost(&mut plugsync(Workload { replications: 1, ..LARGE }, duration, 1, &out)));
    let (short, long) = (short?.peak_bytes / 1e6, long?.peak_bytes / 1e6);
    table.at_most(format!("Large: peak memory for 6,000 s, to the {short:.0} MB for 60 s"), long / short, MEMORY_RATIO);
    Ok(())
}

fn compare(workload: Workload, reference: &Path, out: &Path, table: &mut Table) -> Outcome<()> {
    let Workload { name, clients, entities, replications, time_ratio } = workload;
    let mut theirs = Command::new(reference);
    theirs.args([clients, entities, DURATION_S, replications].map(|number| number.to_string()));
    let mut commands = [theirs, plugsync(workload, DURATION_S, 1, out), plugsync(workload, DURATION_S, 2, out)];

    // The commands take turns, and the best round of each counts, so that other load on the machine favours none of
    // them.
    let mut best = [f64::MAX; 3];
    for _ in 0..ROUNDS {
        for (best, command) in best.iter_mut().zip(&mut commands) {
            *best = best.min(timed(command)?.0);
        }
    }
    let [their_s, our_s, two_jobs_s] = best;
    table.at_most(format!("{name}: our {our_s:.2} s, to the reference's {their_s:.2} s"), our_s / their_s, time_ratio);
    table.at_least(format!("{name}: throughput of two jobs, to one"), our_s / two_jobs_s, TWO_JOBS_RATIO);

    let mut gaps = Vec::new();
    for (metric, expected) in timed(&mut commands[0])?.1.lines().filter_map(|line| line.split_once(' ')) {
        gaps.push(100.0 * (means(out, metric)?[0] / expected.parse::<f64>()? - 1.0).abs());
    }
    let widest = gaps.into_iter().reduce(f64::max).ok_or("the reference printed no metric")?;
    table.at_most(format!("{name}: widest gap to the reference's metrics, in %"), widest, METRICS_AGREE_WITHIN_PERCENT);
    Ok(())
}

fn plugsync(workload: Workload, duration_s: u32, jobs: u32, out: &Path) -> Command {
    let mut command = program();
    command.args(["run", "bench/crowd.ron", "--network", "low", "--no-plots", "--out"]).arg(out);
    command.arg(format!("--set=client.count={}", workload.clients));
    command.arg(format!("--set=server.game.behaviour.count={}", workload.entities));
    command.args([format!("--duration-s={duration_s}"), format!("--replications={}", workload.replications)]);
    command.arg(format!("--jobs={jobs}"));
    command
}
