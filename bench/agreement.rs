//! Runs `agreement.ron` in virtual time and live, and compares each module's fidelity.
//!
//! `cargo bench --bench agreement` prints the table that `docs/measurements.md` quotes, and fails if a target is missed.
//! It takes about seven minutes.

mod support;

use std::process::ExitCode;

use support::{Estimate, Outcome, estimates, exit_code, program, timed, verdict};

const AGREE_WITHIN: f64 = 0.1;
/// A replication of `OptimizedPredictive` varies by a third of its mean, so this many give an interval of about ±3%.
const LIVE_REPLICATIONS: u32 = 400;
/// These cost next to nothing, so they are enough to add little to that error.
const VIRTUAL_REPLICATIONS: u32 = 4000;
/// Live trials mostly sleep. If these are too many for the machine, `run` warns of late timers.
const LIVE_JOBS: u32 = 128;
/// The module that promises no error at all.
const EXACT: &str = "Pessimistic";

fn main() -> Outcome<ExitCode> {
    let in_virtual_time = fidelities(VIRTUAL_REPLICATIONS, &[])?;
    let live = fidelities(LIVE_REPLICATIONS, &["--live", &format!("--jobs={LIVE_JOBS}")])?;

    println!(
        "Fidelity with 95% intervals, over {VIRTUAL_REPLICATIONS} virtual and {LIVE_REPLICATIONS} live replications\n"
    );
    println!("| Module | Virtual | Live | Difference | Target |\n|---|---|---|---|---|");
    let mut met = true;
    for (expected, measured) in in_virtual_time.iter().zip(&live) {
        met &= compare(expected, measured);
    }
    Ok(exit_code(met))
}

fn fidelities(replications: u32, flags: &[&str]) -> Outcome<Vec<Estimate>> {
    let out = tempfile::tempdir()?;
    let mut command = program();
    command.args(["run", "bench/agreement.ron", "--no-plots", &format!("--replications={replications}")]);
    timed(command.args(flags).arg("--out").arg(out.path()))?;
    estimates(out.path(), "fidelity")
}

/// Prints a module's row, and returns whether it meets its target.
fn compare(expected: &Estimate, measured: &Estimate) -> bool {
    let gap = measured.mean - expected.mean;
    let (difference, target, is_met) = if expected.scheme == EXACT {
        (format!("{gap}"), "Exactly 0".into(), expected.mean == 0.0 && measured.mean == 0.0)
    } else {
        let (share, margin) = (gap / expected.mean, libm::hypot(expected.margin, measured.margin) / expected.mean);
        let difference = format!("{:+.1}% ± {:.1}%", 100.0 * share, 100.0 * margin);
        (difference, format!("Within {}%", 100.0 * AGREE_WITHIN), share.abs() <= AGREE_WITHIN)
    };
    let means =
        [expected, measured].map(|Estimate { mean, margin, .. }| format!("{mean:.2} ± {margin:.2}")).join(" | ");
    println!("| `{}` | {means} | {difference} | {target}: {} |", expected.scheme, verdict(is_met));
    is_met
}
