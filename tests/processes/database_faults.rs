//! Three servers, two gateways and PostgreSQL are killed, paused and cut off at random, while six players trade.
//!
//! `PLUGSYNC_FAULTS` is how many faults there are. Each process reaches the database, and is reached by the others,
//! through proxies of its own, and pausing those cuts it off.

use std::net::SocketAddr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use plugsync::model::Seed;
use plugsync::rand::RngExt;
use plugsync::rand::seq::SliceRandom;

use crate::support::{Folder, ITEMS, MARKET, Postgres, Process, Traders, free_address, wait_until};

const LEASE_S: u64 = 2;

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill,
    Pause,
    CutOff,
}

#[derive(Debug, Clone, Copy)]
enum Victim {
    Host,
    OtherServer,
    Gateway,
    Database,
}

struct Member {
    command: String,
    process: Process,
    public_address: SocketAddr,
    to_listener: Process,
    to_database: Process,
}

impl Member {
    fn start(folder: &Folder, postgres: &Postgres, workspace: &str) -> Self {
        let proxy = |flags: String| {
            let proxy = folder.start(&format!("proxy --network none {flags}"));
            let address: SocketAddr = proxy.line_with("Listening on ").rsplit(' ').next().unwrap().parse().unwrap();
            (proxy, address)
        };
        let listen = free_address();
        let (to_listener, public_address) = proxy(format!("--to {listen}"));
        let (to_database, database) = proxy(format!("--tcp --to {}", postgres.address));
        let command = format!(
            "serve market.ron --workspace {workspace} --database {} --timeout-s {LEASE_S} --listen {listen} \
             --public-address {public_address}",
            Postgres::url_at(database)
        );
        Self { process: folder.start(&command), command, public_address, to_listener, to_database }
    }

    fn is_host(&self, postgres: &Postgres) -> bool {
        let host = postgres.query("SELECT host FROM plugsync_worlds").unwrap_or_default();
        host.contains(&format!("{}/", self.public_address))
    }

    fn set_fault(&mut self, fault: Fault, is_on: bool, folder: &Folder) {
        match fault {
            Fault::Kill if is_on => self.process.kill(),
            Fault::Kill => self.process = folder.start(&self.command),
            Fault::Pause => self.process.set_paused(is_on),
            Fault::CutOff => {
                self.to_listener.set_paused(is_on);
                self.to_database.set_paused(is_on);
            }
        }
    }
}

#[track_caller]
fn assert_each_item_is_stored_once(postgres: &Postgres) {
    let statement = "SELECT count(*), count(DISTINCT item) FROM plugsync_records,
        jsonb_array_elements(value::jsonb -> 'items') AS item WHERE section LIKE 'entities %'";
    assert_eq!(postgres.query(statement).unwrap(), format!("{ITEMS}|{ITEMS}"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_fault_of_any_process_loses_an_acknowledged_trade() {
    let count = std::env::var("PLUGSYNC_FAULTS").map_or(12, |count| count.parse().unwrap());
    let (folder, mut postgres) = (Folder::new().with("market.ron", MARKET), Postgres::start());
    let mut members =
        ["server", "server", "server", "gateway", "gateway"].map(|it| Member::start(&folder, &postgres, it));
    let traders = Traders::start(members[3..].iter().map(|gateway| gateway.process.invite()).collect());
    traders.wait_for_trades();

    let random = &mut Seed::new(count as u64).random();
    let victims = [Victim::Host, Victim::OtherServer, Victim::Gateway, Victim::Database];
    let kinds = victims.into_iter().flat_map(|it| [Fault::Kill, Fault::Pause, Fault::CutOff].map(|fault| (it, fault)));
    let mut faults = Vec::from_iter(kinds.cycle().take(count));
    faults.shuffle(random);
    for (victim, fault) in faults {
        sleep(Duration::from_millis(random.random_range(0..1000)));
        wait_until("there is a host", || members.iter().any(|member| member.is_host(&postgres)));
        let host = members.iter().position(|member| member.is_host(&postgres)).unwrap_or_default();
        let index = match victim {
            Victim::Host => Some(host),
            Victim::OtherServer => Some((host + random.random_range(1..3)) % 3),
            Victim::Gateway => Some(random.random_range(3..5)),
            Victim::Database => None,
        };
        let mut set_fault = |is_on| match (index, fault) {
            (Some(index), _) => members[index].set_fault(fault, is_on, &folder),
            (None, Fault::Kill) if is_on => postgres.kill(),
            (None, Fault::Kill) => postgres.restart(),
            (None, Fault::Pause) => postgres.set_paused(is_on),
            (None, Fault::CutOff) => {
                for member in &members {
                    member.to_database.set_paused(is_on);
                }
            }
        };
        set_fault(true);
        // Play must resume without a lost process, but can only wait for a lost database.
        if index.is_none() {
            sleep(Duration::from_millis(random.random_range(500..3000 * LEASE_S)));
            set_fault(false);
        }
        let start = Instant::now();
        traders.wait_for_trades();
        println!("{victim:?} {fault:?}: all trade again after {:.1} s", start.elapsed().as_secs_f64());
        if index.is_some() {
            set_fault(false);
        }
        traders.wait_for_trades();
        assert_each_item_is_stored_once(&postgres);
        assert!(members.iter().all(|member| !member.process.is_over()), "a process has ended by itself");
    }
    println!("{} trades were acknowledged", traders.trades().iter().sum::<usize>());
}
