//! What a zone server does when a new shard map adds or removes servers or moves zones, or a swap changes the borders.

use std::collections::BTreeSet;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{CommitReader, Context, Delivery};
use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{Master, NodeId, Time};

use super::ZoneServer;
use super::state::ServerState;
use crate::messages::ClusterMessage;
use crate::shard_map::ShardMap;

impl ZoneServer {
    pub(super) fn on_shard_map(&mut self, shard_map: ShardMap, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let own_index = shard_map.servers.iter().position(|server| *server == self.seat.node);
        let own_index = own_index.ok_or(Malformed("a shard map that lacks this server"))?;
        let (is_first, has_deaths) = (shard_map.version == 1, shard_map.failover == shard_map.version);
        let old_zones = BTreeSet::from_iter(self.state.locator.zones_of(self.seat.node));
        let old_backup = self.state.dirty.backup();
        let new_neighbours = self.state.adopt_shard_map(shard_map, own_index, cx);
        let ServerState { backups, dirty, .. } = &mut self.state;
        for (dead, journals) in backups.retain_peers(|peer| dirty.knows(peer)) {
            for journal in journals {
                self.state.failover.of_dead.extend(journal.states.view.ids());
                self.merge_journal(journal, dead, cx);
            }
        }
        let first_state = self.first_state.take().filter(|_| is_first);
        let needs_world = if first_state.is_none() && self.state.has_world { &new_neighbours[..] } else { &[] };
        match first_state {
            Some(first_state) => self.load_first_state(first_state.states().clone(), cx),
            None => {
                let gained = self.state.locator.zones_of(self.seat.node).filter(|zone| !old_zones.contains(zone));
                let gained = Vec::from_iter(gained);
                if !gained.is_empty() || self.state.must_empty() {
                    self.state.start_barrier(gained, cx.now());
                }
            }
        }
        self.state.subscribe_to_views(cx.store(), cx.now());
        for id in cx.store().view().ids() {
            self.state.to_place.entry(*id).or_default();
        }
        self.state.redistribute(cx.store().view().ids().iter().copied());
        self.state.change_backup(old_backup, cx);
        self.state.send_world(needs_world, cx);
        if is_first {
            for player in Vec::from_iter(self.state.present.iter().copied()) {
                self.assign_first_home(player, cx);
            }
        }
        if has_deaths && !self.state.awaits_stored_world() {
            self.start_failover(cx);
        }
        if self.state.locator.is_divided() {
            // A zone's new server needs its border before it is handed the zone's players.
            self.state.publish(false, cx);
        }
        Ok(())
    }

    /// Passes the world on, and admits the players who have been waiting for it.
    pub(super) fn on_world_received(&mut self, cx: &mut Context<'_>) {
        self.state.has_world = true;
        self.state.subscriptions.restart_rounds();
        if !self.state.locator.is_divided() {
            self.state.send_world(&self.state.dirty.neighbours(), cx);
        } else if self.state.relies_on_disk() {
            // The peers may have yet to send what this server needs of the last page.
            self.state.start_barrier(Vec::new(), cx.now());
            if self.state.is_failover_pending() {
                self.start_failover(cx);
            }
        }
        self.admit_waiting_players(cx);
    }
}

impl ServerState {
    /// Adopts the attributes and rules of a swap.
    pub(super) fn set_terms(&mut self, terms: &Terms, cx: &Context<'_>) {
        self.exchange.set_terms(terms, &self.seat);
        if self.locator.set_terms(terms) {
            self.redistribute(cx.store().view().ids().iter().copied());
            self.start_barrier(self.locator.zones_of(self.seat.node).collect(), cx.now());
        }
    }

    /// Returns the peers that have become neighbours.
    fn adopt_shard_map(&mut self, shard_map: ShardMap, own_index: usize, cx: &mut Context<'_>) -> Vec<NodeId> {
        let dead = self.locator.shard_map.servers.iter().filter(|server| !shard_map.servers.contains(server));
        self.failover.dead.extend(dead.map(|server| (*server, shard_map.version)));
        // Under `Peers`, each player is its own home, so that a failover handles its departure when it dies.
        for peer in Vec::from_iter(shard_map.servers.iter().filter(|it| !self.is_server_workspace(it.workspace()))) {
            self.homes.entry(*peer).or_insert(Master::first(*peer));
        }
        // An empty server needs no backup, so any survivor can answer for it.
        self.backups
            .protected
            .extend(shard_map.emptied.iter().filter(|server| self.failover.dead.contains_key(server)));
        self.locator.set_shard_map(shard_map, cx.now());
        let new_neighbours = self.dirty.apply_shard_map(&self.locator, own_index, self.disk_node());
        self.exchange.expire(|peer| self.dirty.knows(peer), Time::MIN, cx.store());
        self.failover.of_dead.extend(self.shadows.senders.keys_with(|sender| !self.dirty.knows(sender)));
        self.shadows.retain_peers(|peer| self.dirty.knows(peer));
        self.subscriptions.retain_peers(|peer| self.dirty.knows(peer));
        self.transactions.reset_claims();
        for &peer in &new_neighbours {
            if let Some(change) = self.subscriptions.add_peer(peer) {
                cx.send(peer, Delivery::Reliable, self.message.begin(&ClusterMessage::Subscribe(change)));
            }
        }
        // A new server has no entities yet, so its backup has them all.
        let ShardMap { servers, newcomers, .. } = &self.locator.shard_map;
        let newcomers = servers.iter().enumerate().skip(servers.len().saturating_sub(*newcomers));
        let protected = newcomers.filter(|(index, _)| self.locator.backup_of(*index) == Some(self.seat.node));
        self.backups.protected.extend(protected.map(|(_, server)| *server));
        new_neighbours
    }

    /// In a divided world, sends a new backup every entity of this server's.
    fn change_backup(&mut self, old: Option<NodeId>, cx: &mut Context<'_>) {
        let new = self.dirty.backup();
        if new.is_none() {
            // The last server has nobody to wait for.
            let log = cx.host().commit_log();
            log.mark_safe(CommitReader::Backup, log.head());
        }
        if new == old || !self.relies_on_backups() {
            return;
        }
        self.backups.replace(old.filter(|old| self.dirty.knows(*old)), new);
        if let Some(new) = new {
            self.mark_dirty(new, [].into_iter());
            self.send_confirmed(new, cx);
        }
    }
}
