use std::sync::Arc;
use std::time::Duration;

use plugsync_refinery::Plan;
use plugsync_workspace_model::View;

use crate::PeerSnapshot;

/// One node at one instant.
#[derive(Debug, Clone)]
pub struct NodeSnapshot {
    /// The plan that the node runs, with each connector's current module.
    pub plan: Arc<Plan>,
    /// The node's name, such as `server` or `client[2]`.
    pub node: String,
    /// Whether the node can swap a module, which only the host can.
    pub can_swap: bool,
    /// How long the node has run.
    pub uptime: Duration,
    /// The stores that the node has a copy of.
    pub stores: Vec<StoreSnapshot>,
    /// The nodes that this node is connected to.
    pub peers: Vec<PeerSnapshot>,
    /// The masters of the connectors that have several. Only the host lists them.
    pub masters: Vec<MasterSnapshot>,
    /// The time that the node spends in ticks.
    pub ticks: TickStats,
}

/// One copy of a store.
#[derive(Debug, Clone)]
pub struct StoreSnapshot {
    /// The store's full name, such as `server.villagers`.
    pub name: String,
    /// The sync connector that the store is on.
    pub connector: Option<String>,
    /// How many entities the copy holds.
    pub entities: usize,
    /// The entities as the store's module shows them.
    pub view: View,
}

/// One of a connector's masters. The names of these fields are stable API.
#[derive(Debug, Clone, serde::Serialize)]
pub struct MasterSnapshot {
    /// The name of the master's node.
    pub name: String,
    /// The name by which to drain the master, such as `server[0]`. Only a cluster's servers have one.
    pub server: Option<String>,
    /// The connector's name.
    pub connector: String,
    /// The zones that the master has, alone or shared.
    pub zones: Vec<usize>,
    /// The master's writes and messages a second.
    pub load: f64,
    /// Whether the master is handing over all that it has.
    pub draining: bool,
    /// Whether the master has finished draining.
    pub drained: bool,
}

/// The cost of ticks. A tick is one wake-up of the node's timers: its actors' frames and its modules' sends.
#[derive(Debug, Clone, Copy, Default)]
pub struct TickStats {
    /// How many ticks there have been.
    pub count: u64,
    /// The time that all ticks took.
    pub total: Duration,
    /// The mean time of the recent ticks.
    pub recent_mean: Duration,
    /// The time of the longest recent tick.
    pub recent_longest: Duration,
    /// The share of the last second that was spent in the node, messages included.
    pub busy: f64,
}
