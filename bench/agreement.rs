//! Runs `agreement.ron` in virtual time and live, and compares each module's fidelity.

use crate::support::{Estimate, Outcome, estimates, program, timed};
use crate::table::Table;

const AGREE_WITHIN: f64 = 0.1;
/// A replication of `OptimizedPredictive` varies by a third of its mean, so this many give an interval of about ±3%.
const LIVE_REPLICATIONS: u32 = 400;
/// These cost next to nothing, so they are enough to add little to that error.
const VIRTUAL_REPLICATIONS: u32 = 4000;
/// Live trials mostly sleep. If these are too many for the machine, `run` warns of late timers.
const LIVE_JOBS: u32 = 128;
/// The module that promises no error at all.
const EXACT: &str = "Pessimistic";

pub fn run(table: &mut Table) -> Outcome<()> {
    let in_virtual_time = fidelities(VIRTUAL_REPLICATIONS, &[])?;
    let live = fidelities(LIVE_REPLICATIONS, &["--live", &format!("--jobs={LIVE_JOBS}")])?;
    in_virtual_time.iter().zip(&live).for_each(|(expected, measured)| compare(expected, measured, table));
    Ok(())
}

fn fidelities(replications: u32, flags: &[&str]) -> Outcome<Vec<Estimate>> {
    let out = tempfile::tempdir()?;
    let mut command = program();
    command.args(["run", "bench/agreement.ron", "--no-plots", &format!("--replications={replications}")]);
    timed(command.args(flags).arg("--out").arg(out.path()))?;
    estimates(out.path(), "fidelity")
}

fn compare(expected: &Estimate, measured: &Estimate, table: &mut Table) {
    let gap = measured.mean - expected.mean;
    let (difference, target, is_met) = if expected.scheme == EXACT {
        (format!("{gap}"), "Exactly 0".into(), expected.mean == 0.0 && measured.mean == 0.0)
    } else {
        let (share, margin) = (gap / expected.mean, libm::hypot(expected.margin, measured.margin) / expected.mean);
        let difference = format!("{:+.1}% ± {:.1}%", 100.0 * share, 100.0 * margin);
        (difference, format!("Within {}%", 100.0 * AGREE_WITHIN), share.abs() <= AGREE_WITHIN)
    };
    let figure = format!("`{}`: {:.2} live, against {:.2}", expected.scheme, measured.mean, expected.mean);
    table.judge(figure, difference, target, is_met);
}
