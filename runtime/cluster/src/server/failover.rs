//! The failover that follows a server's death.
//!
//! Once a shard map has removed a server, its messages are ignored. Every survivor sends the oldest survivor a *report*
//! of everything that it knows. An item in transit between two survivors is named in the report of one of them. So once
//! all have reported, an item whose master is still a dead server has no master, and the oldest may name the next.
//!
//! In a divided world, a report has the states only of what the oldest may have to take over. Of the survivor's own entities it
//! has just the masters, so that no server holds the whole world.

use std::collections::{BTreeMap, BTreeSet};
use std::{cmp, mem};

use plugsync_cccm::{Breakdown, Context, ReplicaEvent};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, Master, NodeId, Store, Time};
use serde::{Deserialize, Serialize};

use super::ZoneServer;
use super::batch::BatchScope;
use super::shadows::OVERLAP;
use super::state::ServerState;

/// A failover is numbered by the version of the shard map that has started it.
#[derive(Default)]
pub(super) struct Failover {
    /// The last failover that is known to be complete, and when this server learned of that.
    pub(super) completed: u64,
    completed_at: Option<Time>,
    /// The servers that have died since, each with its failover.
    pub(super) dead: BTreeMap<NodeId, u64>,
    /// In a divided world, the entities that those servers had sent here.
    pub(super) of_dead: BTreeSet<EntityId>,
    /// At the oldest server, during a failover: the servers that have not reported yet.
    awaited: Option<BTreeSet<NodeId>>,
    /// Whether any server that has reported here had the world.
    any_has_world: bool,
    /// The servers whose backups have reported here.
    protected: BTreeSet<NodeId>,
    /// The newest master of each entity that a report of this failover has named without its state.
    masters: BTreeMap<EntityId, Master>,
}

/// What a report says besides its items.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FailoverReport {
    failover: u64,
    has_world: bool,
    /// The servers whose backup the sender is.
    protected: BTreeSet<NodeId>,
    /// The entities that the sender answers for, and whose states the report leaves out.
    masters: Vec<(EntityId, Master)>,
}

impl Failover {
    pub(super) fn is_collecting_reports(&self) -> bool {
        self.awaited.is_some()
    }
}

impl ZoneServer {
    pub(super) fn start_failover(&mut self, cx: &mut Context<'_>) {
        let ServerState { locator, has_world, backups, failover, .. } = &mut self.state;
        let (servers, protected) = (&locator.shard_map.servers, backups.protected.clone());
        let report = FailoverReport {
            failover: locator.shard_map.failover,
            has_world: *has_world,
            protected,
            masters: Vec::new(),
        };
        match servers[0] {
            oldest if oldest == self.seat.node => {
                failover.awaited = Some(servers.iter().copied().collect());
                failover.masters.clear();
                self.on_failover_report(oldest, report, cx);
            }
            oldest => self.state.send_report(oldest, report, cx),
        }
    }

    pub(super) fn on_failover_report(&mut self, from: NodeId, report: FailoverReport, cx: &mut Context<'_>) {
        let ServerState { failover: Failover { awaited, any_has_world, protected, masters, .. }, locator, .. } =
            &mut self.state;
        *any_has_world |= report.has_world;
        protected.extend(report.protected);
        if report.failover != locator.shard_map.failover {
            return;
        }
        for (id, master) in report.masters {
            masters
                .entry(id)
                .and_modify(|known| *known = cmp::max_by_key(*known, master, |it| it.epoch))
                .or_insert(master);
        }
        if awaited.take_if(|awaited| awaited.remove(&from) && awaited.is_empty()).is_some() {
            self.complete_failover(cx);
        }
    }

    fn complete_failover(&mut self, cx: &mut Context<'_>) {
        let node = self.seat.node;
        let now = cx.now();
        let mut orphans = Vec::new();
        if self.state.has_lost_entities() {
            cx.break_down(Breakdown::WorldLost);
        }
        self.state.has_world = true;
        for (id, master) in mem::take(&mut self.state.failover.masters) {
            if let Some(row) = cx.store().row(id) {
                cx.store_mut().hand_over(row, master);
            }
        }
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
        let dead = Vec::from_iter(self.state.failover.dead.keys().copied());
        host.reporter().report(ReplicaEvent::Recovered { store, orphans: &orphans, dead: &dead });
        // If every server that knew a player has died, the player has no home at all.
        for player in Vec::from_iter(self.state.present.iter().copied().filter(|it| !self.state.is_zone_server(*it))) {
            self.state.homes.entry(player).or_insert(Master::first(self.state.seat.authority));
        }
        let homeless = self.state.homes.iter().filter(|(_, home)| self.state.is_dead(home.node));
        for (player, home) in Vec::from_iter(homeless.map(|(player, home)| (*player, *home))) {
            self.set_home(player, Master { node, epoch: home.epoch.saturating_add(1) }, None, cx);
        }
        self.state.failover.protected.clear();
        self.state.on_failover_completed(self.state.locator.shard_map.failover, now);
        self.state.send_world(&self.state.dirty.neighbours(), cx);
        self.admit_waiting_players(cx);
    }
}

impl ServerState {
    fn send_report(&mut self, to: NodeId, mut report: FailoverReport, cx: &mut Context<'_>) {
        let (store, mut in_full) = (cx.store(), Vec::new());
        for (row, (&id, &master)) in store.view().ids().iter().zip(store.masters()).enumerate() {
            if !self.locator.is_divided() || master.node == to || self.may_need_taking_over(row, store) {
                in_full.push(id);
            } else if self.answers_for(row, store) && self.is_zone_server(master.node) {
                report.masters.push((id, master));
            }
        }
        self.mark_dirty(to, in_full.into_iter());
        self.send_large_batch(to, BatchScope::FailoverReport(report), cx);
    }

    /// Whether a row's entity may have lost its master, or be of a player who has lost its home. Only a home knows for sure
    /// that it is one.
    fn may_need_taking_over(&self, row: usize, store: &Store) -> bool {
        let id = store.view().ids()[row];
        if self.is_dead(store.masters()[row].node) || self.failover.of_dead.contains(&id) {
            return true;
        }
        match self.answers_for(row, store) {
            true => id.is_of(id.owner()) && self.home_of(id.owner()).is_some_and(|home| home != self.seat.node),
            false => self.shadows.senders.of(id).is_empty(),
        }
    }

    fn is_dead(&self, node: NodeId) -> bool {
        self.is_zone_server(node) && node != self.seat.node && !self.dirty.knows(node)
    }

    /// Whether the reports lack some of the world. Without rules they cannot: an entity's owner still has it, or has
    /// gone too.
    fn has_lost_entities(&self) -> bool {
        let Failover { dead, any_has_world, protected, .. } = &self.failover;
        let lacks_backup = self.relies_on_backups() && dead.keys().any(|server| !protected.contains(server));
        self.seat.ownership == Ownership::Rules && (lacks_backup || !(self.has_world || *any_has_world))
    }

    pub(super) fn is_failover_pending(&self) -> bool {
        self.failover.completed < self.locator.shard_map.failover
    }

    /// A dead server's entities are kept where they are, until their new masters have sent them.
    pub(super) fn may_evict(&self, now: Time) -> bool {
        !self.is_failover_pending() && self.failover.completed_at.is_none_or(|at| now - at >= OVERLAP)
    }

    pub(super) fn on_failover_completed(&mut self, failover: u64, now: Time) {
        if failover > self.failover.completed {
            (self.failover.completed, self.failover.completed_at) = (failover, Some(now));
            for (server, _) in self.failover.dead.extract_if(.., |_, died| *died <= failover) {
                self.backups.protected.remove(&server);
            }
            if !self.is_failover_pending() {
                self.failover.of_dead.clear();
            }
            self.subscriptions.restart_rounds();
        }
    }
}
