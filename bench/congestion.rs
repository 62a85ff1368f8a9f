//! A game that offers a third more than its link carries, in the testbed and live.

use crate::support::{Outcome, means, program, timed};
use crate::table::Table;

const LINK_BYTES_PER_S: f64 = 250_000.0;
const OFFERED_BYTES_PER_S: f64 = 330_000.0;
const FREE: &str = "--network=Network(delay: Constant(ms: 20))";
const LIMITED: &str = "--network=Network(delay: Constant(ms: 20), bandwidth_kbps: 2000)";
const MAX_DROPPED_PERCENT: f64 = 5.0;
const MIN_USED_PERCENT: f64 = 80.0;
/// An entity counts as starved if a client lacks one of its changes for this long.
const MAX_STALE_MS: f64 = 1000.0;
/// The walkers of the run that finds how many bytes one of them costs.
const SAMPLE_WALKERS: f64 = 300.0;

pub fn run(table: &mut Table) -> Outcome<()> {
    let [sample] = measure(SAMPLE_WALKERS, &[FREE], ["bytes_per_s"])?;
    let walkers = (SAMPLE_WALKERS * OFFERED_BYTES_PER_S / sample).ceil();
    let [offered] = measure(walkers, &[FREE], ["bytes_per_s"])?;
    table.note("Offered to a link of 250 KB/s", format!("{:.0} KB/s, by {walkers} walkers", offered / 1e3));
    for (driver, flags) in [("Testbed", &[LIMITED][..]), ("Live", &[LIMITED, "--live"])] {
        let [dropped, sent, stalest_ms] = measure(walkers, flags, ["link_overflow", "bytes_per_s", "stalest_ms"])?;
        table.at_most(format!("{driver}: packets dropped, in %"), 100.0 * dropped, MAX_DROPPED_PERCENT);
        // Headers are left out, and so is all that the link has dropped.
        let used = (sent * (1.0 - dropped) / LINK_BYTES_PER_S).min(1.0);
        table.at_least(format!("{driver}: the game's share of the link, in %"), 100.0 * used, MIN_USED_PERCENT);
        table.at_most(format!("{driver}: the stalest entity, in ms"), stalest_ms, MAX_STALE_MS);
    }
    Ok(())
}

/// Runs `crowd.ron` with one client for 20 s, of which the first 5 are not measured.
fn measure<const N: usize>(walkers: f64, flags: &[&str], metrics: [&str; N]) -> Outcome<[f64; N]> {
    let (out, mut command) = (tempfile::tempdir()?, program());
    command.args(["run", "bench/crowd.ron", "--duration-s=20", "--warmup-s=5", "--replications=1", "--no-plots"]);
    command.args(["--set=client.count=1", &format!("--set=server.game.behaviour.count={walkers}")]);
    timed(command.args(flags).arg("--out").arg(out.path()))?;
    let mut values = [0.0; N];
    for (value, metric) in values.iter_mut().zip(metrics) {
        *value = means(out.path(), metric)?.iter().sum();
    }
    Ok(values)
}
