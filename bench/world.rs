//! Scales `experiments/world/load.ron` to 10,000 players: in the testbed, and live with `join --bots`.
//!
//! `cargo bench --bench world` prints the tables that `docs/measurements.md` quotes, and fails if a target is missed.

mod support;

use std::process::ExitCode;

use support::server::Server;
use support::{Cost, Outcome, best_of_three, exit_code, program, verdict};

const FILE: &str = "experiments/world/load.ron";
const DURATION_S: f64 = 30.0;
/// The side of the file's board.
const SIDE: u32 = 1000;
const MOST_BYTES: f64 = 2e9;
const MOST_TIME_RATIO: f64 = 15.0;
/// The number of bots, and the figure that must be under so many milliseconds.
const CROWDS: [(u32, &str, f64); 2] = [(3000, "mean ", 10.0), (10_000, "percentile ", 150.0)];

fn main() -> Outcome<ExitCode> {
    let small = in_testbed(1000, (f64::from(SIDE) / 10f64.sqrt()).round() as u32)?;
    let large = in_testbed(10_000, SIDE)?;
    let ratio = large.seconds / small.seconds;
    let targets = [large.seconds < DURATION_S, large.peak_bytes < MOST_BYTES, ratio <= MOST_TIME_RATIO];
    let [speed, memory, scaling] = targets.map(verdict);
    let mut met = !targets.contains(&false);
    println!(
        "  real time {speed}, memory {memory}, scaling {scaling} (ten times the players: {ratio:.1} times the time)"
    );
    for (bots, figure, most_ms) in CROWDS {
        let is_met = live(bots, figure)?.is_some_and(|ms| ms < most_ms);
        println!("  {figure}under {most_ms} ms: {}", verdict(is_met));
        met &= is_met;
    }
    Ok(exit_code(met))
}

fn in_testbed(players: u32, side: u32) -> Outcome<Cost> {
    let out = tempfile::tempdir()?;
    let flags = format!("--set=client.count={players} --set=Piece.rules.side={side} --duration-s={DURATION_S}");
    let flags = flags.split(' ').chain(["--replications=2", "--jobs=1", "--no-plots", "--out"]);
    let both = best_of_three(program().args(["run", FILE]).args(flags).arg(out.path()))?;
    // It takes two trials to judge the file's requirement.
    let one = Cost { seconds: both.seconds / 2.0, ..both };
    println!("{players} players for {DURATION_S} s: {:.1} s, {:.0} MB", one.seconds, one.peak_bytes / 1e6);
    Ok(one)
}

/// `None` if a bot did not get in, or was lost.
fn live(bots: u32, figure: &str) -> Outcome<Option<f64>> {
    let server = Server::start(&[FILE, "--max-players=16000"])?;
    let flags = [format!("--bots={bots}"), format!("--duration-s={DURATION_S}")];
    let output =
        program().arg("join").arg(server.invite.to_string()).args(flags).env("PLUGSYNC_LOG", "off").output()?;
    let said = String::from_utf8(output.stdout)?;
    print!("{said}{}", String::from_utf8_lossy(&output.stderr));
    let ms = said.split_once(figure).and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    Ok(ms.filter(|_| output.status.success()))
}
