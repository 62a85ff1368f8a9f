//! Real clients, each with its own socket and QUIC connection, on one thread of this process.

use std::thread;
use std::time::{Duration, Instant};

// The clients run a stock behaviour, and the linker drops the registrations of a crate that nothing names.
use plugsync_experiments as _;
use plugsync_live::{Invite, JoinOptions, LiveNode};
use plugsync_workspace_model::Store;
use tokio::sync::watch::Sender;
use tokio::task::LocalSet;

use crate::support::Outcome;

const TIME_TO_JOIN: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(100);

/// Its clients stay until the process ends.
pub struct Audience {
    tallies: Vec<Sender<Tally>>,
}

/// What the clients have had until one moment.
pub struct Reception {
    at: Instant,
    tallies: Vec<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// How many datagrams have been merged into the client's store.
    merges: u64,
    /// How many of them make an update of every entity. It is 0 until the first has come.
    merges_per_update: u64,
    is_gone: bool,
}

impl Audience {
    /// Returns once every client has its entities.
    pub fn gather(invite: &Invite, clients: usize) -> Outcome<Self> {
        let audience = Self { tallies: (0..clients).map(|_| Sender::default()).collect() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (invite, tallies) = (invite.clone(), audience.tallies.clone());
        thread::spawn(move || {
            let tasks = LocalSet::new();
            tallies.into_iter().for_each(|tally| drop(tasks.spawn_local(attend(invite.clone(), tally))));
            runtime.block_on(tasks);
        });

        let deadline = Instant::now() + TIME_TO_JOIN;
        loop {
            let reception = audience.reception();
            let joined = reception.tallies.iter().filter(|tally| tally.merges_per_update > 0).count();
            if joined == clients {
                return Ok(audience);
            }
            if reception.connected() < clients || reception.at > deadline {
                return Err(format!("only {joined} clients could join").into());
            }
            thread::sleep(GLANCE);
        }
    }

    pub fn reception(&self) -> Reception {
        Reception { at: Instant::now(), tallies: self.tallies.iter().map(|tally| *tally.borrow()).collect() }
    }
}

impl Reception {
    pub fn connected(&self) -> usize {
        self.tallies.iter().filter(|tally| !tally.is_gone).count()
    }

    /// Each client's updates a second. A lost datagram costs its part of one.
    pub fn rates_since(&self, earlier: &Self) -> Vec<f64> {
        let updates = |(now, then): (&Tally, &Tally)| (now.merges - then.merges) as f64 / now.merges_per_update as f64;
        let seconds = (self.at - earlier.at).as_secs_f64();
        self.tallies.iter().zip(&earlier.tallies).map(|pair| updates(pair) / seconds).collect()
    }
}

async fn attend(invite: Invite, tally: Sender<Tally>) {
    let why = match LiveNode::join(&invite, JoinOptions::default()) {
        Ok(station) => watch(station, &tally).await,
        Err(error) => error.to_string(),
    };
    eprintln!("a client is gone: {why}");
    tally.send_modify(|tally| tally.is_gone = true);
}

/// Keeps the tally of what is merged into the client's store, until its session ends. Returns why it did.
async fn watch(mut station: LiveNode, tally: &Sender<Tally>) -> String {
    loop {
        station.wait().await;
        drop(station.work(None));
        if let Some(ending) = station.session().ending() {
            return ending.to_string();
        }
        if let Some(store) = station.session().node().and_then(|node| node.store("walkers")) {
            tally.send_replace(Tally {
                merges: store.revision(),
                merges_per_update: merges_per_update(store),
                is_gone: false,
            });
        }
    }
}

/// An update comes in several datagrams. Merging each raises the store's revision by one, and stamps its rows with it.
fn merges_per_update(store: &Store) -> u64 {
    let starts_a_merge = |row: &usize| *row == 0 || store.revision_of(*row) != store.revision_of(row - 1);
    (0..store.view().len()).filter(starts_a_merge).count() as u64
}
