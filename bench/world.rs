//! Scales `experiments/world/load.ron` to 10,000 players in the testbed, and to 6,000 live ones with `join --bots`.

use crate::server::Server;
use crate::support::{Cost, Outcome, best_of_three, program};
use crate::table::Table;

const FILE: &str = "experiments/world/load.ron";
const DURATION_S: f64 = 30.0;
/// The side of the file's board.
const SIDE: u32 = 1000;
const MAX_GB: f64 = 2.0;
const MAX_TIME_RATIO: f64 = 15.0;
/// The number of bots, and the figure that must be under so many milliseconds.
const CROWDS: [(u32, &str, f64); 2] = [(3000, "mean", 10.0), (6000, "99th percentile", 150.0)];

pub fn run(table: &mut Table) -> Outcome<()> {
    let small = in_testbed(1000, (f64::from(SIDE) / 10f64.sqrt()).round() as u32)?;
    let large = in_testbed(10_000, SIDE)?;
    table.at_most("Testbed, 10,000 players: time, to real time", large.seconds / DURATION_S, 1.0);
    table.at_most("Their peak memory, in GB", large.peak_bytes / 1e9, MAX_GB);
    table.at_most("Their time, to that of 1,000", large.seconds / small.seconds, MAX_TIME_RATIO);
    for (bots, figure, max_ms) in CROWDS {
        let ms = live(bots, figure)?;
        let measured = ms.map_or("Not all got in and stayed".into(), |ms| format!("{ms} ms"));
        let is_met = ms.is_some_and(|ms| ms < max_ms);
        table.judge(format!("Live, {bots} bots: {figure} response"), measured, format!("Under {max_ms} ms"), is_met);
    }
    Ok(())
}

fn in_testbed(players: u32, side: u32) -> Outcome<Cost> {
    let out = tempfile::tempdir()?;
    let flags = format!("--set=client.count={players} --set=Piece.rules.side={side} --duration-s={DURATION_S}");
    let flags = flags.split(' ').chain(["--replications=2", "--jobs=1", "--no-plots", "--out"]);
    let both = best_of_three(program().args(["run", FILE]).args(flags).arg(out.path()))?;
    // It takes two trials to judge the file's requirement.
    Ok(Cost { seconds: both.seconds / 2.0, ..both })
}

/// `None` if a bot did not get in, or was lost.
fn live(bots: u32, figure: &str) -> Outcome<Option<f64>> {
    let (printed, have_stayed) = Server::start(&[FILE, "--max-players=16000"])?.run_bots(bots, DURATION_S)?;
    let ms = printed.split_once(figure).and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    Ok(ms.filter(|_| have_stayed))
}
