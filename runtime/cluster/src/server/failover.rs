//! The failover that follows a server's death.
//!
//! Once a shard map has removed a server, its messages are ignored. Every survivor sends the oldest survivor a *report*
//! of everything that it knows. An item in transit between two survivors is named in the report of one of them. So once
//! all have reported, an item whose master is still a dead server has no master, and the oldest may name the next.
//!
//! In a divided world, a report has the states only of what the oldest may have to take over. Of the survivor's own entities it
//! has just the masters, so that no server holds the whole world. If that world is saved, the oldest then
//! [restores](super::restoring) the rest from the disk.

use std::cmp;
use std::collections::{BTreeMap, BTreeSet};

use plugsync_cccm::{Breakdown, Context, ReplicaEvent};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, Master, NodeId, Store, Time, View};
use serde::{Deserialize, Serialize};

use super::ZoneServer;
use super::batch::BatchScope;
use super::restoring::Restoration;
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
    /// The newest master of each entity that a report of this failover has named apart from its state.
    pub(super) masters: BTreeMap<EntityId, Master>,
    pub(super) restoration: Restoration,
}

/// What a report says besides its items.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FailoverReport {
    failover: u64,
    has_world: bool,
    /// The servers whose backup the sender is.
    protected: BTreeSet<NodeId>,
    /// In a divided world, the entities that the sender answers for, and those that it has lately handed over.
    masters: Vec<(EntityId, Master)>,
    /// The highest epoch of any entity that the sender knows of.
    last_epoch: u32,
}

impl Failover {
    /// Whether this server is collecting reports, or is waiting for the disk after the last.
    pub(super) fn is_leading(&self) -> bool {
        self.awaited.is_some()
    }

    pub(super) fn has_report_of(&self, server: NodeId) -> bool {
        self.awaited.as_ref().is_some_and(|awaited| !awaited.contains(&server))
    }
}

impl ZoneServer {
    pub(super) fn start_failover(&mut self, cx: &mut Context<'_>) {
        let report = self.state.failover_report(cx.store(), cx.now());
        let ServerState { locator, failover, .. } = &mut self.state;
        let servers = &locator.shard_map.servers;
        match servers[0] {
            oldest if oldest == self.seat.node => {
                failover.awaited = Some(servers.iter().copied().collect());
                failover.masters.clear();
                failover.restoration.restart();
                self.on_failover_report(oldest, report, cx);
            }
            oldest => self.state.send_report(oldest, report, cx),
        }
    }

    pub(super) fn on_failover_report(&mut self, from: NodeId, report: FailoverReport, cx: &mut Context<'_>) {
        let ServerState {
            failover: Failover { awaited, any_has_world, protected, masters, restoration, .. },
            locator,
            ..
        } = &mut self.state;
        *any_has_world |= report.has_world;
        protected.extend(report.protected);
        if report.failover != locator.shard_map.failover {
            return;
        }
        restoration.last_epoch = restoration.last_epoch.max(report.last_epoch);
        for (id, master) in report.masters {
            masters
                .entry(id)
                .and_modify(|known| *known = cmp::max_by_key(*known, master, |it| it.epoch))
                .or_insert(master);
        }
        if awaited.as_mut().is_some_and(|awaited| awaited.remove(&from) && awaited.is_empty()) {
            match self.state.relies_on_disk() {
                true => self.state.read_back_lost_entities(cx),
                false => self.complete_failover(None, cx),
            }
        }
    }

    /// Takes over what the dead servers had. `stored` is what has been read back from the disk, if anything.
    pub(super) fn complete_failover(&mut self, stored: Option<&View>, cx: &mut Context<'_>) {
        let node = self.seat.node;
        let now = cx.now();
        if self.state.has_lost_entities() {
            cx.break_down(Breakdown::WorldLost);
        }
        self.state.has_world = true;
        let mut orphans = stored.map_or_else(Vec::new, |stored| self.restore_lost_entities(stored, cx));
        for row in 0..cx.store().view().len() {
            let master = self.state.newest_master(cx.store().view().ids()[row], cx.store());
            if let Some(master) = master.filter(|master| self.state.is_dead(master.node)) {
                orphans.push(self.adopt_orphan(row, master.epoch, cx));
            }
        }
        self.state.failover.awaited = None;
        self.state.failover.masters.clear();
        self.state.failover.restoration.restart();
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
        self.take_over_stored_departures(cx);
        self.admit_waiting_players(cx);
    }

    /// Becomes the master of a row's entity, whose master until now had at most `last_epoch`.
    pub(super) fn adopt_orphan(&mut self, row: usize, last_epoch: u32, cx: &mut Context<'_>) -> EntityId {
        let (id, now) = (cx.store().view().ids()[row], cx.now());
        cx.store_mut().hand_over(row, Master { node: self.seat.node, epoch: last_epoch.saturating_add(1) });
        // The dead server's players may have been shown later states than any survivor has.
        cx.store_mut().restamp(row, now);
        self.become_master(row, cx);
        id
    }
}

impl ServerState {
    fn failover_report(&self, store: &Store, now: Time) -> FailoverReport {
        let held = store.view().ids().iter().copied().zip(store.masters().iter().copied());
        let is_answered_for = |row: usize, master: Master| match self.is_zone_server(master.node) {
            true => self.locator.is_divided() && self.answers_for(row, store),
            false => self.relies_on_disk() && self.is_source(row, store),
        };
        let own = held.enumerate().filter(|(row, (_, master))| is_answered_for(*row, *master)).map(|(_, it)| it);
        let masters = store.masters().iter().copied().chain(self.shadows.successors.values());
        FailoverReport {
            failover: self.locator.shard_map.failover,
            has_world: self.has_world,
            protected: self.backups.protected.clone(),
            masters: own.chain(self.shadows.successors.young(now)).collect(),
            last_epoch: masters.map(|master| master.epoch).max().unwrap_or_default(),
        }
    }

    /// An entity's master, by this server's copy and the reports. A reported master is never stored with a copy: that may be
    /// older than the hand-over, and a server that was sent both would take it for the state that it is handed.
    pub(super) fn newest_master(&self, id: EntityId, store: &Store) -> Option<Master> {
        let known = [self.failover.masters.get(&id).copied(), self.master_of(id, store)];
        known.into_iter().flatten().max_by_key(|master| master.epoch)
    }

    fn send_report(&mut self, to: NodeId, report: FailoverReport, cx: &mut Context<'_>) {
        let (store, mut in_full) = (cx.store(), Vec::new());
        for (row, (&id, &master)) in store.view().ids().iter().zip(store.masters()).enumerate() {
            if !self.locator.is_divided() || master.node == to || self.may_need_taking_over(row, store) {
                in_full.push(id);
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

    pub(super) fn is_dead(&self, node: NodeId) -> bool {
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
