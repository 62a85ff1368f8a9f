//! Compares the testbed's `wire_bytes_per_s` with the UDP packets between real `serve` and `join` processes.

use std::net::{SocketAddr, UdpSocket};
use std::process::Stdio;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use crate::server::{KillOnDrop, Server};
use crate::support::{Outcome, means, program, timed};
use crate::table::Table;

const WITHIN: f64 = 0.15;
/// The time for the players to join, which is not measured.
const SETTLING: Duration = Duration::from_secs(5);
const MEASURED: Duration = Duration::from_secs(15);
/// The bytes of the IPv4 and UDP headers.
const HEADER_BYTES: u64 = 28;
/// The network between the players and the server, both in the testbed and live.
const NETWORK: &str = "--network=Network(delay: Constant(ms: 20))";
/// Two figures that differ by less than this share count as a tie when rankings are compared.
const TIE_SHARE: f64 = 0.03;

const WALKERS: (&str, u32) = ("experiments/choosing/bodies.ron", 1);
const ARENA: (&str, u32) = ("experiments/arena/game.ron", 4);
const CASES: [((&str, u32), &[&str]); 7] = [
    (WALKERS, &["--cccm=DeadReckoning", "--set=bodies.interval_ms=50"]),
    (WALKERS, &["--cccm=DeadReckoning", "--set=bodies.interval_ms=500"]),
    (WALKERS, &["--cccm=Interpolation", "--set=bodies.interval_ms=50", "--set=bodies.deltas=true"]),
    (ARENA, &["--cccm=arena=Interpolation"]),
    (ARENA, &["--cccm=arena=ClientPrediction"]),
    (ARENA, &["--cccm=arena=Lockstep"]),
    (ARENA, &["--cccm=arena=Rollback"]),
];

pub fn run(table: &mut Table) -> Outcome<()> {
    let mut pairs = Vec::new();
    for ((file, players), flags) in CASES {
        let (modelled, counted) = (modelled(file, players, flags)?, counted(file, players, flags)?);
        let (name, share) = (flags.join(" "), modelled / counted - 1.0);
        let figure = format!("`{file} {name}`: {modelled:.0} B/s in the testbed, against {counted:.0}");
        table.judge(figure, format!("{:+.1}%", 100.0 * share), "Within 15%", share.abs() <= WITHIN);
        pairs.push((modelled, counted));
    }
    let is_reversed = |a: &(f64, f64), b: &(f64, f64)| a.1 < b.1 * (1.0 - TIE_SHARE) && a.0 > b.0;
    let reversed = pairs.iter().flat_map(|a| pairs.iter().filter(move |b| is_reversed(a, b))).count();
    table.at_most("Pairs of them that the two rank differently", reversed as f64, 0.0);
    Ok(())
}

fn modelled(file: &str, players: u32, flags: &[&str]) -> Outcome<f64> {
    let (out, mut command) = (tempfile::tempdir()?, program());
    command.args(["run", file, NETWORK, "--duration-s=20", "--no-plots", &format!("--set=client.count={players}")]);
    timed(command.args(flags).arg("--out").arg(out.path()))?;
    Ok(means(out.path(), "wire_bytes_per_s")?.iter().sum())
}

/// The mean bytes a second of a live player, counted by a UDP relay for each player.
fn counted(file: &str, players: u32, flags: &[&str]) -> Outcome<f64> {
    let server = Server::start(&[&[file, NETWORK], flags].concat())?;
    let invite = server.invite.to_string();
    let address = invite.split_once(':').and_then(|(_, rest)| rest.split_once('/')).ok_or("no address")?.0;
    let (target, bytes, start) = (address.parse()?, AtomicU64::new(0), Instant::now());
    thread::scope(|scope| {
        let mut clients = Vec::new();
        for _ in 0..players {
            let socket = UdpSocket::bind("127.0.0.1:0")?;
            socket.set_read_timeout(Some(Duration::from_millis(100)))?;
            let through_relay = invite.replace(address, &socket.local_addr()?.to_string());
            let bytes = &bytes;
            scope.spawn(move || relay(&socket, target, start, bytes));
            let mut join = program();
            clients.push(KillOnDrop(
                join.args(["join", &through_relay]).env("PLUGSYNC_LOG", "off").stdout(Stdio::null()).spawn()?,
            ));
        }
        thread::sleep(SETTLING + MEASURED);
        Outcome::Ok(())
    })?;
    Ok(bytes.into_inner() as f64 / MEASURED.as_secs_f64() / f64::from(players))
}

/// Forwards packets between one client and the server, and counts their bytes during the measured time.
fn relay(socket: &UdpSocket, server: SocketAddr, start: Instant, bytes: &AtomicU64) {
    let (mut packet, mut client) = ([0; 2048], None);
    while start.elapsed() < SETTLING + MEASURED {
        let Ok((length, from)) = socket.recv_from(&mut packet) else { continue };
        let to = if from == server { client } else { Some(server) };
        client = client.or(Some(from));
        if to.is_some_and(|to| socket.send_to(&packet[..length], to).is_ok()) && start.elapsed() >= SETTLING {
            bytes.fetch_add(length as u64 + HEADER_BYTES, Relaxed);
        }
    }
}
