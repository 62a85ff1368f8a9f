//! Keeps 500 live clients connected to one `plugsync serve` of `crowd.ron`, and measures the updates that they get and
//! the server's load.

mod group;

use std::thread::sleep;
use std::time::Duration;

use crate::server::{Server, ServerStats};
use crate::support::Outcome;
use crate::table::Table;
use group::{ClientGroup, GroupCounters};

const CLIENTS: usize = 500;
/// `crowd.ron` sends 20 updates a second.
const MIN_UPDATES_PER_S: f64 = 19.0;
/// The clients share one thread. Their frame rate is a third of the file's, so that one of two cores is left for the
/// server.
const CLIENT_HZ: u32 = 20;
const MEASURED_S: u32 = 30;

pub fn run(table: &mut Table) -> Outcome<()> {
    let server = Server::start(&["bench/crowd.ron", &format!("--set=client.game.rate_hz={CLIENT_HZ}")])?;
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
