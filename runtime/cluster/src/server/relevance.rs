//! Which peers each change goes to and, in a divided world, which shadows are no longer needed.

use std::{mem, slice};

use plugsync_cccm::Context;
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{Entity, EntityId, NodeId, Store, WorkspaceId};

use super::dirty_sets::{ChangeUrgency, Distance};
use super::state::ServerState;
use super::{MasteredItem, ZoneServer};
use crate::Saving;
use crate::messages::Topic;

impl ServerState {
    /// Adds each new change to the dirty sets of the peers that must get it from this server.
    pub(super) fn distribute(&mut self, store: &Store) {
        let mut near = mem::take(&mut self.near);
        for ((item, source), change) in self.dirty.take_undistributed() {
            near.clear();
            match item {
                MasteredItem::Entity(id) if self.locator.is_divided() && self.tombstones.has(item) => {
                    self.distribute_despawn(id, source, &mut near);
                }
                MasteredItem::Entity(id) if self.locator.is_divided() => {
                    if let Some(row) = store.row(id).filter(|row| self.answers_for(*row, store)) {
                        self.distribute_to_holders(store.view().entity(row), change, &mut near);
                    }
                }
                MasteredItem::Entity(id) if change < ChangeUrgency::Altered => {
                    if let Some(row) = store.row(id) {
                        self.find_near(store.view().entity(row), &mut near);
                        near.sort_unstable();
                        self.dirty.add_for_neighbours(id, change, source, &near);
                    }
                }
                _ => self.dirty.add_for_all(item, source),
            }
        }
        self.near = near;
    }

    fn distribute_to_holders(&mut self, entity: Entity<'_>, change: ChangeUrgency, near: &mut Vec<NodeId>) {
        let id = entity.id();
        self.find_interested(entity, near);
        // Under rules, a backup has been sent the last movement reliably, and shows it to no player.
        let is_news_to_backups = change != ChangeUrgency::Rested || self.seat.ownership != Ownership::Rules;
        let first_backup = near.len();
        self.add_backups(id, near);
        let (holders, watchers) = (self.shadows.holders.of(id), self.subscriptions.subscribers(Topic::Everything));
        for &peer in near.iter().chain(watchers).chain(holders) {
            let is_far = watchers.contains(&peer) && !near.contains(&peer);
            let change = match holders.contains(&peer) {
                false => ChangeUrgency::Altered,
                true if !is_news_to_backups && near.iter().position(|it| *it == peer) >= Some(first_backup) => continue,
                true => change,
            };
            self.dirty.add(peer, id, change, if is_far { Distance::Far } else { Distance::Near });
        }
        if holders.iter().any(|peer| !near.contains(peer)) {
            self.shadows.to_review.insert(id);
        }
        if change == ChangeUrgency::Altered {
            self.journal_change(id);
        }
    }

    /// Every server that learns of a despawn passes it on to those that it has exchanged the entity with. The master may
    /// not know that they have it.
    fn distribute_despawn(&mut self, id: EntityId, source: Option<NodeId>, receivers: &mut Vec<NodeId>) {
        if source.is_none() {
            let lifetimes = self.lifetimes.borrow();
            match lifetimes.last.store().row(id) {
                Some(row) => self.find_near(lifetimes.last.store().view().entity(row), receivers),
                None => self.add_backups(id, receivers),
            }
            drop(lifetimes);
            receivers.extend(self.subscriptions.subscribers(Topic::Everything));
            self.journal_change(id);
        }
        receivers.extend(self.shadows.forget(id));
        for &peer in receivers.iter().filter(|peer| Some(**peer) != source) {
            self.dirty.add_entity(peer, id);
        }
    }

    fn journal_change(&mut self, id: EntityId) {
        if self.saving == Saving::Never && self.dirty.backup().is_some() && !self.is_players(id) {
            self.backups.record_change(id);
        }
    }

    /// Fills `near` with the servers that need each change of an entity at the next interval. Some may be named twice.
    pub(super) fn find_near(&self, entity: Entity<'_>, near: &mut Vec<NodeId>) {
        self.find_interested(entity, near);
        self.add_backups(entity.id(), near);
    }

    /// Fills `servers` with those that need an entity for their players, steps or operations.
    fn find_interested(&self, entity: Entity<'_>, servers: &mut Vec<NodeId>) {
        servers.clear();
        self.locator.add_near_servers(entity, |zone| self.subscriptions.subscribers(Topic::Zone(zone)), servers);
        if self.locator.is_divided() {
            self.add_interested_by_id(entity.id(), servers);
        }
    }

    fn add_backups(&self, id: EntityId, servers: &mut Vec<NodeId>) {
        // A player sends its own entities again to its next server.
        let has_other_backup = self.relies_on_disk() || (self.relies_on_backups() && self.is_players(id));
        if !has_other_backup {
            servers.extend(self.dirty.backup().iter().chain(&self.backups.former));
        }
    }

    /// Adds the servers that need an entity wherever it is.
    fn add_interested_by_id(&self, id: EntityId, servers: &mut Vec<NodeId>) {
        servers.extend(self.subscriptions.subscribers(Topic::Entity(id)));
        if id.is_of(id.owner()) {
            servers.extend(self.subscriptions.subscribers(Topic::Owner(id.owner())));
            servers.extend(self.home_of(id.owner()));
        }
    }

    /// The server that runs a workspace's operations and writes, and so holds all of its entities.
    pub(super) fn home_of(&self, owner: WorkspaceId) -> Option<NodeId> {
        if self.is_server_workspace(owner) {
            return Some(NodeId::new(owner, self.seat.node.part()));
        }
        self.homes.range(owner.nodes()).next().map(|(_, home)| home.node)
    }

    /// Whether an entity is written by a player, who is its master while present.
    pub(super) fn is_players(&self, id: EntityId) -> bool {
        self.seat.ownership == Ownership::Spawner && !self.is_server_workspace(id.owner())
    }

    /// Whether a row's changes reach the other servers from this one.
    pub(super) fn is_source(&self, row: usize, store: &Store) -> bool {
        let master = store.masters()[row].node;
        master == self.seat.node || self.clients.contains_key(&master.workspace())
    }

    pub(super) fn answers_for(&self, row: usize, store: &Store) -> bool {
        self.is_source(row, store) || self.shadows.is_handed_over(store.view().ids()[row])
    }

    /// For each row, whether it is another master's, and beyond the border of this server's zones and its players' zones.
    /// Steps leave those out, so that their cost divides and their result does not depend on what else a server holds.
    pub(super) fn far_rows(&self, store: &Store) -> Vec<bool> {
        if !self.locator.is_divided() {
            return vec![false; store.view().len()];
        }
        let server = self.seat.node;
        let subscribers = |zone| if self.subscriptions.has(Topic::Zone(zone)) { slice::from_ref(&server) } else { &[] };
        let mut near = Vec::new();
        let mut is_near = |entity| {
            near.clear();
            self.locator.add_near_servers(entity, subscribers, &mut near);
            near.contains(&server)
        };
        let rows = store.view().entities().zip(store.masters());
        rows.map(|(entity, master)| master.node != server && !is_near(entity)).collect()
    }

    /// Whether this server needs an entity wherever it is.
    pub(super) fn needs_by_id(&self, id: EntityId) -> bool {
        let is_of_owner = id.is_of(id.owner());
        [Topic::Everything, Topic::Entity(id)].into_iter().any(|topic| self.subscriptions.has(topic))
            || (is_of_owner && self.subscriptions.has(Topic::Owner(id.owner())))
            || (is_of_owner && self.home_of(id.owner()) == Some(self.seat.node))
    }

    /// Has some entities sent to the peers that now need them, and withdrawn from those that no longer do.
    pub(super) fn redistribute(&mut self, ids: impl Iterator<Item = EntityId>) {
        for id in ids.filter(|_| self.locator.is_divided()) {
            self.dirty.mark(MasteredItem::Entity(id), ChangeUrgency::Unchanged, None);
            self.shadows.to_review.insert(id);
        }
    }

    /// Withdraws an entity from the peers that no longer need it. Returns whether this server still needs it.
    fn review(&mut self, id: EntityId, store: &Store) -> bool {
        let Some(row) = store.row(id) else {
            self.shadows.forget(id);
            return true;
        };
        if self.shadows.is_handed_over(id) {
            return true;
        }
        let is_source = self.is_source(row, store);
        let is_needed = is_source || !self.shadows.senders.of(id).is_empty() || self.needs_by_id(id);
        let mut kept = mem::take(&mut self.near);
        kept.clear();
        if is_source {
            self.find_near(store.view().entity(row), &mut kept);
        } else if is_needed {
            // Such a peer keeps the entity even if it is withdrawn, and the master may not know that peer yet. So a
            // despawn must still reach it from here.
            self.add_interested_by_id(id, &mut kept);
        }
        kept.extend(self.subscriptions.subscribers(Topic::Everything).iter().filter(|_| is_needed));
        for peer in self.shadows.holders.remove_if(id, |peer| !kept.contains(&peer)) {
            self.dirty.withdraw(peer, id);
        }
        self.near = kept;
        is_needed
    }
}

impl ZoneServer {
    /// Withdraws some entities from the peers that no longer need them, and evicts those that this server does not.
    pub(super) fn review_shadows(&mut self, ids: impl IntoIterator<Item = EntityId>, cx: &mut Context<'_>) {
        if !self.state.may_evict(cx.now()) {
            return self.state.shadows.to_review.extend(ids);
        }
        self.state.distribute(cx.store());
        for id in ids {
            if !self.state.review(id, cx.store()) {
                self.state.dirty.set_resting(id);
                self.state.exchange.forget(id);
                self.with_module(cx, |module, cx| module.shadows().evict(id, cx));
            }
        }
    }
}
