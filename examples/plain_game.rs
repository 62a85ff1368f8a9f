//! The simplest networked game, to try `plugsync measure` on. It uses none of plugsync's code.
//!
//! A dot moves in a straight line. The server sends its position over UDP, and a client draws the last one that came.
//! Run it as `server PORT LOG INTERVAL_TICKS` or `client ADDRESS LOG`.

#[path = "loggers/movement_log.rs"]
mod movement_log;

use std::collections::BTreeSet;
use std::error::Error;
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use movement_log::MovementLog;

type Outcome = Result<(), Box<dyn Error>>;

/// Both the server's tick and a client's frame.
const TICK: Duration = Duration::from_millis(10);
const SPEED: f32 = 100.0;

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["server", port, log, interval] => serve(port.parse()?, log, interval.parse()?),
        ["client", address, log] => play(address, log),
        _ => Err("give `server PORT LOG INTERVAL_TICKS` or `client ADDRESS LOG`".into()),
    }
}

fn serve(port: u16, log: &str, interval: u32) -> Outcome {
    let (socket, mut clients) = (UdpSocket::bind(("127.0.0.1", port))?, BTreeSet::new());
    socket.set_nonblocking(true)?;
    let mut log = MovementLog::create(log)?;
    every_tick(|tick| {
        while let Ok((_, client)) = socket.recv_from(&mut [0; 4]) {
            clients.insert(client);
        }
        let x = SPEED * (TICK * tick).as_secs_f32();
        for client in clients.iter().filter(|_| tick.is_multiple_of(interval)) {
            socket.send_to(&x.to_le_bytes(), client)?;
        }
        Ok(log.frame([("dot", [x, 0.0, 0.0])])?)
    })
}

fn play(address: &str, log: &str) -> Outcome {
    let (socket, mut x, mut packet) = (UdpSocket::bind("127.0.0.1:0")?, None, [0; 4]);
    socket.connect(address)?;
    socket.set_nonblocking(true)?;
    let mut log = MovementLog::create(log)?;
    every_tick(|_| {
        if x.is_none() {
            socket.send(b"join")?;
        }
        while socket.recv(&mut packet).is_ok() {
            x = Some(f32::from_le_bytes(packet));
        }
        Ok(log.frame(x.map(|x| ("dot", [x, 0.0, 0.0])))?)
    })
}

fn every_tick(mut run: impl FnMut(u32) -> Outcome) -> Outcome {
    let start = Instant::now();
    (0..).try_for_each(|tick| {
        std::thread::sleep((TICK * tick).saturating_sub(start.elapsed()));
        run(tick)
    })
}
