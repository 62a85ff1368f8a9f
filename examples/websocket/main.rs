//! The villager over WebSockets, in place of plugsync's own transport.
//!
//! **There is no TLS here.** Anyone on the path can read the secret and change the game. Beyond one machine, put
//! `wss://` under it.
//!
//! `cargo run --example websocket` hosts on loopback, and prints the command that joins.

mod driver;

use std::error::Error;
use std::net::TcpListener;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use plugsync::model::{Assets, Time};
use plugsync::runtime::{Hosting, Joining, Notice, Pass, Plan, Secrets, Session, random_bytes};

use driver::Driver;

const ARCHITECTURE: &str = include_str!("../../experiments/villager/villager.ron");
const USAGE: &str = "give nothing or an IP:PORT to host, and an IP:PORT and a secret to join";

fn main() -> ExitCode {
    let driver = match Vec::from_iter(std::env::args().skip(1)).as_slice() {
        [] => host("127.0.0.1:0"),
        [address] => host(address),
        [address, secret] => join(address, secret),
        _ => Err(USAGE.into()),
    };
    driver.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::from(2)
        },
        watch,
    )
}

fn host(address: &str) -> Result<Driver, Box<dyn Error>> {
    let plan = Plan::from_ron("villager.ron", ARCHITECTURE, &mut Assets::none())?;
    let secrets = Secrets { players: random_bytes()?, servers: random_bytes()? };
    let session = Session::host(Arc::new(plan), secrets, Hosting::default(), Time::ZERO)?;

    let (listener, secret) = (TcpListener::bind(address)?, u128::from_be_bytes(secrets.players));
    println!("To join, without TLS: cargo run --example websocket -- {} {secret:032x}", listener.local_addr()?);
    Ok(Driver::listen(listener, session))
}

fn join(address: &str, secret: &str) -> Result<Driver, Box<dyn Error>> {
    let secret = u128::from_str_radix(secret, 16).map_err(|_| "the secret is not 32 hexadecimal digits")?;
    let pass = Pass { secret: secret.to_be_bytes(), party: random_bytes()? };
    Driver::dial(address, Session::join(pass, Joining::default(), Time::ZERO))
}

/// Runs the node until its session ends, and prints the position of its copy of the villager once a second.
fn watch(mut driver: Driver) -> ExitCode {
    let mut next_report = Time::ZERO;
    loop {
        for notice in driver.work() {
            if let Notice::Ended(ending) = notice {
                eprintln!("{ending}");
                return ExitCode::from(u8::from(!ending.is_orderly()));
            }
            println!("{notice:?}");
        }
        if driver.now() >= next_report {
            next_report = driver.now() + Time::from_secs(1.0);
            let store = driver.session.node().and_then(|node| node.store("villagers"));
            if let Some(store) = store {
                for at in store.view().positions() {
                    println!("The villager is at {at:.0}");
                }
            }
        }
        // A server would sleep until a socket is ready, or until `next_tick`.
        sleep(Duration::from_millis(1));
    }
}
