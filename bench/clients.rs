//! Keeps 500 live clients connected to one `plugsync serve` of `crowd.ron`, and measures the updates that they get and
//! the server's load.
//!
//! If `PLUGSYNC_BASELINE` names a build of commit a05d400, the two servers' processor times are compared.

mod group;

use std::path::Path;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::server::{KillOnDrop, Server, ServerStats};
use crate::support::{Outcome, program};
use crate::table::Table;
use group::{ClientGroup, GroupCounters};

const CLIENTS: usize = 500;
/// `crowd.ron` sends 20 updates a second.
const MIN_UPDATES_PER_S: f64 = 19.0;
/// The clients share one thread. Their frame rate is a third of the file's, so that one of two cores is left for the
/// server.
const CLIENT_HZ: u32 = 20;
const MEASURED_S: u32 = 30;
const BASELINE_VARIABLE: &str = "PLUGSYNC_BASELINE";
const MAX_SHARE_OF_BASELINE: f64 = 0.6;
/// Each build is measured this often, in turns, and its least time counts.
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(10);
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);

pub fn run(table: &mut Table) -> Outcome<()> {
    let arguments = ["bench/crowd.ron", &format!("--set=client.game.rate_hz={CLIENT_HZ}")];
    // The clients of this process stay connected until it ends, so the comparison comes first.
    match std::env::var_os(BASELINE_VARIABLE) {
        Some(baseline) => compare_with(baseline.as_ref(), &arguments, table)?,
        None => table.note("The server's processor time, to the baseline's", format!("Set `{BASELINE_VARIABLE}`")),
    }
    let server = Server::start(&arguments)?;
    let group = ClientGroup::connect(&server.invite, CLIENTS)?;

    let (first, earlier) = (server.read()?, group.counters());
    let mut readings = vec![first];
    // The monitor reports the longest tick of only the last second, so it is read every second.
    for _ in 0..MEASURED_S {
        sleep(Duration::from_secs(1));
        readings.push(server.read()?);
    }
    let later = group.counters();
    let last = readings.last().unwrap_or(&first);
    report_clients(&earlier, &later, last.peers, table);
    report_server(&first, last, &readings, table);
    Ok(())
}

fn compare_with(baseline: &Path, arguments: &[&str], table: &mut Table) -> Outcome<()> {
    let (mut ours, mut theirs) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        theirs = theirs.min(share_of_a_core(baseline, arguments)?);
        ours = ours.min(share_of_a_core(program().get_program().as_ref(), arguments)?);
    }
    let figure = format!("The server's processor time, to the baseline's {:.0}% of a core", 100.0 * theirs);
    table.at_most(figure, ours / theirs, MAX_SHARE_OF_BASELINE);
    Ok(())
}

/// The load of a build's server, on all its threads. Its clients are its own bots, since protocols differ.
fn share_of_a_core(program: &Path, arguments: &[&str]) -> Outcome<f64> {
    let server = Server::start_with(program, arguments)?;
    let _bots = KillOnDrop(server.join().arg(format!("--bots={CLIENTS}")).stdout(Stdio::null()).spawn()?);
    let deadline = Instant::now() + JOIN_TIMEOUT;
    while server.read()?.peers < CLIENTS && Instant::now() < deadline {
        sleep(Duration::from_millis(200));
    }
    sleep(Duration::from_secs(2));
    let first = server.read()?;
    sleep(ROUND);
    let last = server.read()?;
    if first.peers.min(last.peers) < CLIENTS {
        return Err(format!("not all bots of {} joined and stayed", program.display()).into());
    }
    Ok((last.processor_s - first.processor_s) / (last.at - first.at).as_secs_f64())
}

fn report_clients(earlier: &GroupCounters, later: &GroupCounters, peers_of_server: usize, table: &mut Table) {
    let connected = later.connected().min(peers_of_server);
    table.judge("Clients still connected", connected, CLIENTS, connected == CLIENTS);
    let min = later.rates_since(earlier).into_iter().fold(f64::MAX, f64::min);
    table.at_least("Updates a second at the worst-served client", min, MIN_UPDATES_PER_S);
}

fn report_server(first: &ServerStats, last: &ServerStats, readings: &[ServerStats], table: &Table) {
    let mean_ms = 1e3 * (last.ticking_s - first.ticking_s) / (last.ticks - first.ticks);
    let longest_ms = 1e3 * readings.iter().skip(2).map(|it| it.recent_longest_tick_s).fold(0.0, f64::max);
    table.note("The server's tick: mean, and longest", format!("{mean_ms:.2} ms, and {longest_ms:.1} ms"));
    let percent = 100.0 * (last.processor_s - first.processor_s) / (last.at - first.at).as_secs_f64();
    let mb = readings.iter().map(|it| it.memory_bytes).max().unwrap_or_default() / 1_000_000;
    table.note("Its share of a core, with QUIC and the kernel, and its memory", format!("{percent:.0}%, and {mb} MB"));
}
