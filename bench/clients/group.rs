//! Real clients, each with its own socket and QUIC connection, on one thread of this process.

use std::thread;
use std::time::{Duration, Instant};

// The clients run a stock behaviour, and the linker drops the plug-in registrations of a crate that no code names.
use plugsync_experiments as _;
use plugsync_live::{Invite, JoinOptions, LiveNode};
use plugsync_workspace_model::Store;
use tokio::sync::watch::Sender;
use tokio::task::LocalSet;

use crate::support::Outcome;

const JOIN_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A group of clients, which stay connected until the process ends.
pub struct ClientGroup {
    per_client: Vec<Sender<ClientCounters>>,
}

/// The counters of all clients at one moment.
pub struct GroupCounters {
    at: Instant,
    per_client: Vec<ClientCounters>,
}

#[derive(Clone, Copy, Default)]
struct ClientCounters {
    /// How many datagrams have been merged into the client's store.
    merges: u64,
    /// How many datagrams make up one update of every entity. It is 0 until the first update has arrived.
    merges_per_update: u64,
    is_gone: bool,
}

impl ClientGroup {
    /// Connects the clients, and returns once every client has its entities.
    pub fn connect(invite: &Invite, clients: usize) -> Outcome<Self> {
        let group = Self { per_client: (0..clients).map(|_| Sender::default()).collect() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (invite, per_client) = (invite.clone(), group.per_client.clone());
        thread::spawn(move || {
            let tasks = LocalSet::new();
            for client in per_client {
                tasks.spawn_local(run_client(invite.clone(), client));
            }
            runtime.block_on(tasks);
        });

        let deadline = Instant::now() + JOIN_TIMEOUT;
        loop {
            let counters = group.counters();
            let joined = counters.per_client.iter().filter(|client| client.merges_per_update > 0).count();
            if joined == clients {
                return Ok(group);
            }
            if counters.connected() < clients || counters.at > deadline {
                return Err(format!("only {joined} clients could join").into());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn counters(&self) -> GroupCounters {
        GroupCounters {
            at: Instant::now(),
            per_client: self.per_client.iter().map(|client| *client.borrow()).collect(),
        }
    }
}

impl GroupCounters {
    pub fn connected(&self) -> usize {
        self.per_client.iter().filter(|client| !client.is_gone).count()
    }

    /// Each client's updates a second. A lost datagram counts as a fraction of an update.
    pub fn rates_since(&self, earlier: &Self) -> Vec<f64> {
        let updates = |(now, then): (&ClientCounters, &ClientCounters)| {
            (now.merges - then.merges) as f64 / now.merges_per_update as f64
        };
        let seconds = (self.at - earlier.at).as_secs_f64();
        self.per_client.iter().zip(&earlier.per_client).map(|pair| updates(pair) / seconds).collect()
    }
}

async fn run_client(invite: Invite, client: Sender<ClientCounters>) {
    let why = match LiveNode::join(&invite, JoinOptions::default()) {
        Ok(live_node) => watch(live_node, &client).await,
        Err(error) => error.to_string(),
    };
    eprintln!("a client is gone: {why}");
    client.send_modify(|client| client.is_gone = true);
}

/// Counts the merges into the client's store until its session ends. Returns the reason for the end.
async fn watch(mut live_node: LiveNode, client: &Sender<ClientCounters>) -> String {
    loop {
        live_node.wait().await;
        live_node.work(None);
        if let Some(ending) = live_node.session().ending() {
            return ending.to_string();
        }
        if let Some(store) = live_node.session().node().and_then(|node| node.store("walkers")) {
            client.send_replace(ClientCounters {
                merges: store.revision(),
                merges_per_update: merges_per_update(store),
                is_gone: false,
            });
        }
    }
}

/// An update comes in several datagrams. Each merge raises the store's revision by one and stamps the merged rows with
/// it, so the runs of equal revisions count the datagrams.
fn merges_per_update(store: &Store) -> u64 {
    let starts_a_merge = |row: &usize| *row == 0 || store.revision_of(*row) != store.revision_of(row - 1);
    (0..store.view().len()).filter(starts_a_merge).count() as u64
}
