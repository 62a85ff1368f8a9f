use std::sync::Arc;
use std::time::Duration;

use plugsync_refinery::Plan;
use plugsync_workspace_model::View;

use crate::PeerSnapshot;

/// One node at one instant.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// The plan that it runs, with each connector's present module.
    pub plan: Arc<Plan>,
    /// Its name, such as `server` or `client[2]`.
    pub node: String,
    /// Whether it can swap a module, which only the host can.
    pub can_swap: bool,
    /// How long it has run.
    pub uptime: Duration,
    /// The stores that it has a copy of.
    pub stores: Vec<StoreSnapshot>,
    /// The nodes that it is connected to.
    pub peers: Vec<PeerSnapshot>,
    /// At the host, the masters of the connectors that have several.
    pub masters: Vec<MasterSnapshot>,
    /// Where its time goes.
    pub ticks: Ticks,
}

/// One copy of a store.
#[derive(Debug, Clone)]
pub struct StoreSnapshot {
    /// Its full name, such as `server.villagers`.
    pub name: String,
    /// The sync connector that it is on.
    pub connector: Option<String>,
    /// How many entities it holds.
    pub entities: usize,
    /// Those that its module shows.
    pub view: View,
}

/// One of a connector's masters. The names of these fields are stable API.
#[derive(Debug, Clone, serde::Serialize)]
pub struct MasterSnapshot {
    /// Its node's name.
    pub name: String,
    /// The connector's.
    pub connector: String,
    /// The zones that it has, or shares.
    pub zones: Vec<usize>,
    /// Its writes and messages in a second.
    pub load: f64,
    /// Whether it is giving up all that it has.
    pub draining: bool,
    /// Whether it has done so.
    pub drained: bool,
}

/// The cost of ticks. A tick is one wake-up of the node's timers: its actors' frames and its modules' sends.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ticks {
    /// How many there have been.
    pub count: u64,
    /// The time that all of them took.
    pub total: Duration,
    /// The mean time of the recent ones.
    pub recent_mean: Duration,
    /// The time of the longest recent one.
    pub recent_longest: Duration,
    /// The share of the last second that was spent in the node, messages included.
    pub busy: f64,
}
