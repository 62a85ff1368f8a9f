//! The time that `plugsync proxy` adds to a datagram beyond its model's delay, at 20,000 packets a second.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, UdpSocket};
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use crate::server::KillOnDrop;
use crate::support::{Outcome, program};
use crate::table::Table;

const DELAY_MS: f64 = 20.0;
const GAP: Duration = Duration::from_micros(50);
const PACKETS: u32 = 200_000;
const PACKET_BYTES: usize = 200;
const CLIENTS: usize = 10;

pub fn run(table: &mut Table) -> Outcome<()> {
    let server = UdpSocket::bind("127.0.0.1:0")?;
    server.set_read_timeout(Some(Duration::from_secs(1)))?;
    let mut command = program();
    command.args(["proxy", &format!("--network=Network(delay: Constant(ms: {DELAY_MS}))")]);
    let mut proxy = KillOnDrop(command.arg(format!("--to={}", server.local_addr()?)).stdout(Stdio::piped()).spawn()?);
    let mut line = String::new();
    BufReader::new(proxy.0.stdout.take().ok_or("no output")?).read_line(&mut line)?;
    let address = line.trim().trim_start_matches("Listening on ").parse()?;

    let (direct, relayed) = (delays_ms(&server, server.local_addr()?)?, delays_ms(&server, address)?);
    // A packet that never came counts as the slowest.
    let percentile =
        |delays: &[f64], percent| delays.get(PACKETS as usize * percent / 100).copied().unwrap_or(f64::INFINITY);
    let added = |percent| percentile(&relayed, percent) - DELAY_MS - percentile(&direct, percent);
    table.note(
        "Packets lost, and the median that it adds",
        format!("{}, and {:.2} ms", PACKETS as usize - relayed.len(), added(50)),
    );
    table.at_most("What it adds at the 99th percentile, in ms", added(99), 1.0);
    Ok(())
}

/// The sorted delays of the packets that reach `server` when they are sent `to` an address.
fn delays_ms(server: &UdpSocket, to: SocketAddr) -> Outcome<Vec<f64>> {
    let clients = (0..CLIENTS).map(|_| UdpSocket::bind("127.0.0.1:0")).collect::<Result<Vec<_>, _>>()?;
    let (start, mut delays) = (Instant::now(), Vec::new());
    let send = || {
        clients.iter().cycle().zip(0..PACKETS).try_for_each(|(client, number)| {
            sleep((GAP * number).saturating_sub(start.elapsed()));
            let mut packet = [0; PACKET_BYTES];
            packet[..8].copy_from_slice(&start.elapsed().as_secs_f64().to_le_bytes());
            client.send_to(&packet, to).map(drop)
        })
    };
    let sent = thread::scope(|scope| {
        let (sender, mut packet) = (scope.spawn(send), [[0; 8]; PACKET_BYTES / 8]);
        while server.recv(packet.as_flattened_mut()).is_ok() {
            delays.push(1e3 * (start.elapsed().as_secs_f64() - f64::from_le_bytes(packet[0])));
        }
        sender.join()
    });
    sent.map_err(|_| "the sender panicked")??;
    delays.sort_by(f64::total_cmp);
    Ok(delays)
}
