//! One connection.

use plugsync_workspace_model::Time;

use super::fragments::{Progress, Reassembly};
use super::link_stats::LinkStats;
use super::{ChannelBinding, Connection};

pub(super) struct Line {
    pub(super) connection: Connection,
    /// If it runs through a gateway: the connection to that, and its number there.
    pub(super) gateway: Option<(Connection, u64)>,
    pub(super) binding: Option<ChannelBinding>,
    pub(super) reassembly: Reassembly,
    pub(super) progress: Progress,
    pub(super) stats: LinkStats,
}

impl Line {
    pub(super) fn new(connection: Connection, now: Time) -> Self {
        Self {
            connection,
            gateway: None,
            binding: None,
            reassembly: Reassembly::default(),
            progress: Progress::reported_at(now),
            stats: LinkStats::new(now),
        }
    }
}
