//! The state that either end keeps for one connection.

use plugsync_workspace_model::Time;

use super::events::{ChannelBinding, Connection};
use super::fragments::{ProgressReports, Reassembly};
use super::link_stats::LinkStats;

/// The route of a player's connection that ends at a gateway.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tunnel {
    /// The connection between the gateway and the host.
    pub(super) carrier: Connection,
    /// The gateway's id for its connection to the player.
    pub(super) id: u64,
}

pub(super) struct PeerConnection {
    pub(super) connection: Connection,
    pub(super) tunnel: Option<Tunnel>,
    pub(super) binding: Option<ChannelBinding>,
    pub(super) reassembly: Reassembly,
    pub(super) progress: ProgressReports,
    pub(super) stats: LinkStats,
}

impl PeerConnection {
    pub(super) fn new(connection: Connection, now: Time) -> Self {
        Self {
            connection,
            tunnel: None,
            binding: None,
            reassembly: Reassembly::default(),
            progress: ProgressReports::reported_at(now),
            stats: LinkStats::new(now),
        }
    }
}
