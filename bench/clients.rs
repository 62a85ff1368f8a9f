//! Holds 500 live clients on one `plugsync serve` of `crowd.ron`, and measures what they get and what that costs it.
//!
//! `cargo bench --bench clients` prints the table that `docs/measurements.md` quotes, and fails if a target is missed.
//! It reads the server's use of processor and memory from `/proc`, and so needs Linux.

#[path = "clients/audience.rs"]
mod audience;
mod support;

use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use audience::{Audience, Reception};
use support::server::{Reading, Server};
use support::{Outcome, exit_code, verdict};

const CLIENTS: usize = 500;
/// The pace that `crowd.ron` sets.
const UPDATES_PER_S: f64 = 20.0;
const LEAST_UPDATES_PER_S: f64 = 19.0;
/// The clients share one thread. With frames at a third of the file's rate, they leave the server a core of two.
const CLIENT_HZ: u32 = 20;
const MEASURED_S: u32 = 30;

fn main() -> Outcome<ExitCode> {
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

    let seconds = (last.at - first.at).as_secs_f64();
    println!("{CLIENTS} clients with frames at {CLIENT_HZ} Hz, for {seconds:.1} s\n");
    println!("| Figure | Measured | Target |\n|---|---|---|");
    let met = report_clients(&earlier, &later, last.peers);
    report_server(&first, last, readings.iter().skip(2).map(|it| it.recent_longest_tick_s).fold(0.0, f64::max));
    println!("| Server's peak memory | {:.1} MB | |", server.peak_bytes()? / 1e6);
    Ok(exit_code(met))
}

fn report_clients(earlier: &Reception, later: &Reception, peers_of_server: usize) -> bool {
    let (connected, rates) = (later.connected().min(peers_of_server), later.rates_since(earlier));
    let (mean, least) = (rates.iter().sum::<f64>() / CLIENTS as f64, rates.iter().copied().fold(f64::MAX, f64::min));
    let (are_all_there, are_all_served) = (connected == CLIENTS, least >= LEAST_UPDATES_PER_S);

    println!("| Clients still connected | {connected} | {CLIENTS}: {} |", verdict(are_all_there));
    println!("| Updates a second received, mean | {mean:.2} | |");
    println!("| Updates a second received, least | {least:.2} | {LEAST_UPDATES_PER_S}: {} |", verdict(are_all_served));
    are_all_there && are_all_served
}

fn report_server(first: &Reading, last: &Reading, longest_tick_s: f64) {
    let seconds = (last.at - first.at).as_secs_f64();
    let (ticks, ticking_s) = (last.ticks - first.ticks, last.ticking_s - first.ticking_s);
    let (processor_s, sends) = (last.processor_s - first.processor_s, UPDATES_PER_S * seconds);

    println!("| Tick, mean of {:.0} a second | {:.2} ms | |", ticks / seconds, 1e3 * ticking_s / ticks);
    println!("| Tick, longest | {:.2} ms | |", 1e3 * longest_tick_s);
    // The other ticks are so short that charging them to the sends changes little.
    println!("| Send tick, mean, at most | {:.2} ms | |", 1e3 * ticking_s / sends);
    println!("| Processor time for each send, with QUIC and the kernel | {:.1} ms | |", 1e3 * processor_s / sends);
    println!("| Server's share of one core | {:.0}% | |", 100.0 * processor_s / seconds);
}
