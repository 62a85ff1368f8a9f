//! New shard maps, and the failover that follows a server's death.
//!
//! Once a shard map has removed a server, its messages are ignored. Every survivor sends the oldest survivor a *report*
//! of everything that it knows. An item in transit between two survivors is named in the report of one of them. So once
//! all have reported, an item whose master is still a dead server has no master, and the oldest may name the next.

use std::collections::BTreeSet;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{Breakdown, CommitReader, Context, ReplicaEvent};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{Master, NodeId, Time};

use super::ZoneServer;
use super::batch::BatchScope;
use super::state::ServerState;
use crate::shard_map::ShardMap;

#[derive(Default)]
pub(super) struct Failover {
    /// At the oldest server, during a failover: the servers that have not reported yet.
    awaited: Option<BTreeSet<NodeId>>,
    /// The servers that have died since the last failover that was completed here.
    dead: Vec<NodeId>,
    /// Whether any server that has reported here had the world.
    any_has_world: bool,
}

impl ZoneServer {
    pub(super) fn on_shard_map(&mut self, shard_map: ShardMap, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let node = self.seat.node;
        let own_index = shard_map
            .servers
            .iter()
            .position(|server| *server == node)
            .ok_or(Malformed("a shard map that lacks this server"))?;
        let state = &mut self.state;
        let is_first = shard_map.version == 1;
        let has_deaths = shard_map.failover == shard_map.version;
        state
            .failover
            .dead
            .extend(state.locator.shard_map.servers.iter().filter(|server| !shard_map.servers.contains(server)));
        // Under `Peers`, each player is its own home, so that a failover handles its departure when it dies.
        for peer in
            Vec::from_iter(shard_map.servers.iter().filter(|server| !state.is_server_workspace(server.workspace())))
        {
            state.homes.entry(*peer).or_insert(Master::first(*peer));
        }
        state.locator.shard_map = shard_map;
        let new_neighbours = state.dirty.apply_shard_map(&state.locator, own_index, state.disk_node());
        state.movement.expire(|peer| state.dirty.knows(peer), Time::MIN, cx.store());
        state.transactions.reset_claims();
        for id in cx.store().view().ids() {
            state.to_place.entry(*id).or_default();
        }
        if state.dirty.backup().is_none() {
            // The last server has nobody to wait for.
            let log = cx.host().commit_log();
            log.mark_safe(CommitReader::Backup, log.head());
        }
        if let Some(first_state) = self.first_state.take().filter(|_| is_first) {
            self.load_first_state(first_state.states().clone(), cx);
        } else if self.state.has_world {
            for neighbour in new_neighbours {
                self.state.send_all(neighbour, BatchScope::World, cx);
            }
        }
        if is_first {
            for player in Vec::from_iter(self.state.present.iter().copied()) {
                self.assign_first_home(player, cx);
            }
        }
        let ShardMap { servers, failover, .. } = &self.state.locator.shard_map;
        let has_world = self.state.has_world;
        match (has_deaths, servers[0], *failover) {
            (false, ..) => {}
            (true, oldest, failover) if oldest == node => {
                self.state.failover.awaited = Some(servers.iter().copied().collect());
                self.on_failover_report(node, failover, has_world, cx);
            }
            (true, oldest, failover) => {
                self.state.send_all(oldest, BatchScope::FailoverReport(failover, has_world), cx)
            }
        }
        Ok(())
    }

    pub(super) fn on_failover_report(&mut self, from: NodeId, failover: u64, has_world: bool, cx: &mut Context<'_>) {
        self.state.failover.any_has_world |= has_world;
        let ServerState { failover: Failover { awaited, .. }, locator, .. } = &mut self.state;
        let is_last = |awaited: &mut BTreeSet<_>| {
            failover == locator.shard_map.failover && awaited.remove(&from) && awaited.is_empty()
        };
        if awaited.take_if(is_last).is_some() {
            self.complete_failover(cx);
        }
    }

    fn complete_failover(&mut self, cx: &mut Context<'_>) {
        let node = self.seat.node;
        let now = cx.now();
        let mut orphans = Vec::new();
        // Without rules nothing is lost: an entity's owner still has it, or has gone too.
        if self.seat.ownership == Ownership::Rules && !self.state.has_world && !self.state.failover.any_has_world {
            cx.break_down(Breakdown::WorldLost);
        }
        self.state.has_world = true;
        for row in 0..cx.store().view().len() {
            let master = cx.store().masters()[row];
            let id = cx.store().view().ids()[row];
            if self.state.is_dead(master.node) {
                cx.store_mut().hand_over(row, Master { node, epoch: master.epoch.saturating_add(1) });
                // The dead server's players may have been shown later states than any survivor has.
                cx.store_mut().restamp(row, now);
                self.become_master(row, cx);
                orphans.push(id);
            }
        }
        if self.state.is_dead(self.state.scan_lock.node) {
            self.state.scan_lock = Master { node, epoch: self.state.scan_lock.epoch.saturating_add(1) };
        }
        let (store, host) = cx.parts();
        let dead = std::mem::take(&mut self.state.failover.dead);
        host.reporter().report(ReplicaEvent::Recovered { store, orphans: &orphans, dead: &dead });
        // If every server that knew a player has died, the player has no home at all.
        for player in Vec::from_iter(self.state.present.iter().copied().filter(|it| !self.state.is_zone_server(*it))) {
            self.state.homes.entry(player).or_insert(Master::first(self.state.seat.authority));
        }
        let homeless = self.state.homes.iter().filter(|(_, home)| self.state.is_dead(home.node));
        for (player, home) in Vec::from_iter(homeless.map(|(player, home)| (*player, *home))) {
            self.set_home(player, Master { node, epoch: home.epoch.saturating_add(1) }, None, cx);
        }
        self.on_world_complete(cx);
    }

    /// Passes the world on, and admits the players who have been waiting for it.
    pub(super) fn on_world_complete(&mut self, cx: &mut Context<'_>) {
        self.state.has_world = true;
        for neighbour in self.state.dirty.neighbours() {
            self.state.send_all(neighbour, BatchScope::World, cx);
        }
        for player in std::mem::take(&mut self.state.awaiting_world) {
            self.admit_new_player(player, cx);
        }
    }
}

impl ServerState {
    fn is_dead(&self, node: NodeId) -> bool {
        self.is_zone_server(node) && node != self.seat.node && !self.dirty.knows(node)
    }
}
