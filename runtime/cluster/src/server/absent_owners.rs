//! In a saved world without rules, keeps a player's entities while the player is away, and gives them back.
//!
//! The player's last home becomes their master. The player returns to the server with the disk, which admits nobody
//! before it knows of that, and which no failover can replace. It acquires the entities, names the player their master, and keeps the player
//! until they have arrived.

use std::collections::BTreeSet;

use plugsync_cccm::{Call, CallId, Context};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, Master, NodeId};

use super::ZoneServer;
use super::dirty_sets::ChangeUrgency;
use super::state::ServerState;
use super::transactions::{Needs, Transaction};
use crate::Saving;
use crate::messages::ClusterMessage;

impl ServerState {
    pub(super) fn saves_players_entities(&self) -> bool {
        self.saving != Saving::Never && self.seat.ownership == Ownership::Spawner
    }

    /// Whether a player may have entities that a server is the master of.
    pub(super) fn is_returning_owner(&self, player: NodeId) -> bool {
        self.saves_players_entities() && self.visit_of(player) > 0
    }

    /// Makes output wait for a change that a client has made to its own entity, as it would for a server's own commit.
    pub(super) fn commit_clients_change(&mut self, change: ChangeUrgency, cx: &mut Context<'_>) {
        if self.saving != Saving::Never && self.needs_backup(change != ChangeUrgency::Altered) {
            self.require_backup(cx);
        }
    }
}

impl ZoneServer {
    /// Becomes the master of a departed player's entities, and stops them. If the player cannot return, despawns them.
    pub(super) fn inherit_from(&mut self, player: NodeId, cx: &mut Context<'_>) {
        let writer = player.workspace();
        let writes = self.with_module(cx, |_, cx| cx.inherit_from(writer));
        for row in Vec::from_iter(cx.store().owned_by(writer).filter_map(|id| cx.store().row(id))) {
            self.become_master(row, cx);
        }
        let id = CallId { node: self.seat.node, caller: 0 };
        self.with_module(cx, |module, cx| module.call(id, Call::Write { writer, writes: &writes }, cx));
    }

    /// Names a returning player the master of its entities. Returns `false` instead if some must be acquired first, and
    /// the player's admission is then tried again.
    pub(super) fn hand_back(&mut self, player: NodeId, cx: &mut Context<'_>) -> bool {
        let entities = BTreeSet::from_iter(cx.store().owned_by(player.workspace()));
        let needs = Needs { entities: entities.clone(), topics: BTreeSet::new() };
        if !self.state.reserve(player.workspace(), needs, || Transaction::Admission(player), cx.store(), cx.now()) {
            return false;
        }
        for (id, row) in Vec::from_iter(entities.into_iter().filter_map(|id| Some((id, cx.store().row(id)?)))) {
            let master = Master { node: player, epoch: cx.store().masters()[row].epoch.saturating_add(1) };
            cx.store_mut().hand_over(row, master);
            self.state.transactions.unpin(id);
            self.state.record_local_change(id, ChangeUrgency::Altered, cx.now());
        }
        true
    }

    /// Sends a client its own entities, except the sorted ones that it has `mastered` already.
    pub(super) fn send_own_entities(
        &mut self,
        player: NodeId,
        home_epoch: u32,
        mastered: &[EntityId],
        cx: &mut Context<'_>,
    ) {
        let store = cx.store();
        let lacking = store.owned_by(player.workspace()).filter(|id| mastered.binary_search(id).is_err());
        let rows =
            Vec::from_iter(lacking.filter_map(|id| store.row(id)).filter(|row| store.masters()[*row].node == player));
        self.with_module(cx, |module, cx| module.shadows().return_to_owner(player, &rows, cx));
        self.state.send_to_client(player, &ClusterMessage::OwnEntitiesSent { home_epoch }, cx);
    }
}
