//! Holds 500 live clients on one `plugsync serve` of `crowd.ron`, and measures what they get and what that costs it.

mod audience;

use std::thread::sleep;
use std::time::Duration;

use crate::server::{Reading, Server};
use crate::support::Outcome;
use crate::table::Table;
use audience::{Audience, Reception};

const CLIENTS: usize = 500;
/// `crowd.ron` sends 20.
const LEAST_UPDATES_PER_S: f64 = 19.0;
/// The clients share one thread. With frames at a third of the file's rate, they leave the server a core of two.
const CLIENT_HZ: u32 = 20;
const MEASURED_S: u32 = 30;

pub fn run(table: &mut Table) -> Outcome<()> {
    let server = Server::start(&["bench/crowd.ron", &format!("--set=client.game.rate_hz={CLIENT_HZ}")])?;
    let audience = Audience::gather(&server.invite, CLIENTS)?;

    let (first, earlier) = (server.read()?, audience.reception());
    let mut readings = vec![first];
    // The monitor knows the longest tick of only the last second.
    for _ in 0..MEASURED_S {
        sleep(Duration::from_secs(1));
        readings.push(server.read()?);
    }
    let later = audience.reception();
    let last = readings.last().unwrap_or(&first);
    report_clients(&earlier, &later, last.peers, table);
    report_server(&first, last, &readings, table);
    Ok(())
}

fn report_clients(earlier: &Reception, later: &Reception, peers_of_server: usize, table: &mut Table) {
    let connected = later.connected().min(peers_of_server);
    table.judge("Clients still connected", connected, CLIENTS, connected == CLIENTS);
    let least = later.rates_since(earlier).into_iter().fold(f64::MAX, f64::min);
    table.at_least("Updates a second at the worst-served client", least, LEAST_UPDATES_PER_S);
}

fn report_server(first: &Reading, last: &Reading, readings: &[Reading], table: &Table) {
    let mean_ms = 1e3 * (last.ticking_s - first.ticking_s) / (last.ticks - first.ticks);
    let longest_ms = 1e3 * readings.iter().skip(2).map(|it| it.recent_longest_tick_s).fold(0.0, f64::max);
    table.note("The server's tick: mean, and longest", format!("{mean_ms:.2} ms, and {longest_ms:.1} ms"));
    let percent = 100.0 * (last.processor_s - first.processor_s) / (last.at - first.at).as_secs_f64();
    let mb = readings.iter().map(|it| it.memory_bytes).max().unwrap_or_default() / 1_000_000;
    table.note("Its share of a core, with QUIC and the kernel, and its memory", format!("{percent:.0}%, and {mb} MB"));
}
