//! As a divided world resumes, runs the rules' `pause` or `leave` for the players who were present when its last run ended.
//!
//! A departure goes with the first page that has an entity of its player, to that entity's server, so that no server gathers
//! all players' entities. The server with the disk keeps each until it hears that it has run, and takes over those of a server
//! that dies. It hears of that in the batch that has the departure's writes, so none runs twice.

use std::collections::BTreeMap;

use plugsync_cccm::Context;
use plugsync_workspace_model::{NodeId, Turn, WorkspaceId};

use super::ZoneServer;

/// By the players' nodes.
#[derive(Default)]
pub(super) struct StoredDepartures {
    /// Those that this server is to run. Each stays until the rules have run it.
    own: BTreeMap<NodeId, Turn>,
    /// Those that it has given to other servers.
    delegated: BTreeMap<NodeId, (Turn, NodeId)>,
}

impl StoredDepartures {
    pub(super) fn extend(&mut self, departures: impl IntoIterator<Item = (NodeId, Turn)>) {
        self.own.extend(departures);
    }

    pub(super) fn has_own(&self) -> bool {
        !self.own.is_empty()
    }

    pub(super) fn is_pending(&self, player: WorkspaceId) -> bool {
        self.own.range(player.nodes()).next().is_some() || self.delegated.range(player.nodes()).next().is_some()
    }

    /// Leaves a player's departure to another server, and returns what to send it. `None` unless the departure is this one's.
    pub(super) fn delegate(&mut self, player: WorkspaceId, to: NodeId) -> Option<(NodeId, Turn)> {
        let (node, turn) = self.take_own(player)?;
        self.delegated.insert(node, (turn.clone(), to));
        Some((node, turn))
    }

    /// Records that a departure has run here, and returns the player's node if it was a stored one.
    pub(super) fn on_run_here(&mut self, player: WorkspaceId) -> Option<NodeId> {
        self.take_own(player).map(|(node, _)| node)
    }

    fn take_own(&mut self, player: WorkspaceId) -> Option<(NodeId, Turn)> {
        self.own.extract_if(player.nodes(), |_, _| true).next()
    }

    pub(super) fn on_run_elsewhere(&mut self, player: NodeId) {
        self.delegated.remove(&player);
    }
}

impl ZoneServer {
    pub(super) fn run_stored_departures(&mut self, cx: &mut Context<'_>) {
        for turn in Vec::from_iter(self.state.departures.own.values().cloned()) {
            self.with_module(cx, |module, cx| module.play(&turn, cx));
        }
    }

    /// Called as a failover completes.
    pub(super) fn take_over_stored_departures(&mut self, cx: &mut Context<'_>) {
        let (departures, dirty) = (&mut self.state.departures, &self.state.dirty);
        let orphans = Vec::from_iter(departures.delegated.extract_if(.., |_, (_, server)| !dirty.knows(*server)));
        for (player, (turn, _)) in orphans {
            self.state.departures.own.insert(player, turn.clone());
            if self.state.loading.is_complete {
                self.with_module(cx, |module, cx| module.play(&turn, cx));
            }
        }
    }
}
