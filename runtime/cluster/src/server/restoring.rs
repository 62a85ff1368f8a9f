//! In a divided world that is saved: how a failover gets the dead servers' entities back from the disk.
//!
//! The oldest server has the disk, and ignores a server from the moment that it is dead. So once all survivors have
//! reported, a stored entity that none of them has is *lost*. The disk has every change to it that anyone has seen, except
//! that it may lack the latest movement.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use plugsync_cccm::{Context, DiskRequest};
use plugsync_persistence::Difference;
use plugsync_workspace_model::{Entity, EntityId, FieldId, FieldKind, Master, NodeId, Store, Time, Value, View, Write};

use super::state::ServerState;
use super::{MasteredItem, ZoneServer};
use crate::Saving;

#[derive(Default)]
pub(super) struct Restoration {
    /// The entities that a survivor has saved since its report, such as those that it has spawned since.
    pub(super) saved_by_survivors: BTreeSet<EntityId>,
    /// The highest epoch of any entity that any survivor knows of.
    pub(super) last_epoch: u32,
    /// The lost entities that had shadows here when the disk was asked. If it lacks one, that was despawned.
    shadowed: BTreeSet<EntityId>,
    /// The reads that the disk has yet to answer, and whether the last of them is of the current failover.
    reads_in_progress: usize,
    is_last_read_current: bool,
}

impl Restoration {
    pub(super) fn restart(&mut self) {
        self.saved_by_survivors.clear();
        self.is_last_read_current = false;
    }
}

impl ServerState {
    pub(super) fn read_back_lost_entities(&mut self, cx: &mut Context<'_>) {
        let (store, reported) = (cx.store(), self.failover.masters.keys().copied());
        let (shadowed, mut except): (BTreeSet<_>, _) =
            store.view().ids().iter().partition(|id| self.is_lost(**id, store));
        except.extend(reported.filter(|id| store.row(*id).is_none() && !self.is_lost(*id, store)));
        self.failover.restoration.shadowed = shadowed;
        self.failover.restoration.reads_in_progress += 1;
        self.failover.restoration.is_last_read_current = true;
        cx.host().ask_disk(DiskRequest::ReadBack(except));
    }

    fn is_lost(&self, id: EntityId, store: &Store) -> bool {
        if self.failover.restoration.saved_by_survivors.contains(&id) || self.tombstones.has(MasteredItem::Entity(id)) {
            return false;
        }
        let reported = self.failover.masters.get(&id).copied();
        match self.newest_master(id, store) {
            Some(master) if self.is_zone_server(master.node) => self.is_dead(master.node),
            // Only its home reports an entity that a player writes.
            Some(master) => reported != Some(master) && !store.row(id).is_some_and(|row| self.is_source(row, store)),
            None => true,
        }
    }

    /// The player who is the master of a lost entity. `None` if it is absent, or has yet to be given its entities back.
    fn writer_of(&self, id: EntityId) -> Option<NodeId> {
        let (player, home) = self.homes.range(id.owner().nodes()).next().filter(|_| self.is_players(id))?;
        (home.node != self.seat.node || self.clients.contains_key(&id.owner())).then_some(*player)
    }

    /// Whether a shadow is older than the stored entity. The disk got every change that matters here before any shadow did.
    fn is_behind(&self, shadow: Entity<'_>, stored: Entity<'_>, store: &Store) -> bool {
        let difference = Difference::new(store.view().schema(), shadow, stored);
        difference.fields().any(|field| !self.is_motion[field.0])
            || (self.saving == Saving::Awaited
                && self.unsaved.as_ref().is_some_and(|it| it.is_worth_saving(difference)))
    }
}

impl ZoneServer {
    pub(super) fn on_read_back(&mut self, stored: &View, cx: &mut Context<'_>) {
        let Restoration { reads_in_progress, is_last_read_current, .. } = &mut self.state.failover.restoration;
        *reads_in_progress = reads_in_progress.saturating_sub(1);
        if *reads_in_progress == 0 && *is_last_read_current {
            self.complete_failover(Some(stored), cx);
        }
    }

    /// Makes the lost entities what the disk has. Returns those whose master this server has become.
    pub(super) fn restore_lost_entities(&mut self, stored: &View, cx: &mut Context<'_>) -> Vec<EntityId> {
        let (node, now) = (self.seat.node, cx.now());
        let on_disk = BTreeSet::from_iter(stored.ids());
        for id in mem::take(&mut self.state.failover.restoration.shadowed) {
            if !on_disk.contains(&id) && self.state.is_lost(id, cx.store()) {
                self.merge_tombstone(MasteredItem::Entity(id), now, node, cx);
            }
        }
        self.with_module(cx, |module, cx| module.shadows().on_message(now, cx));
        let epoch =
            cx.store().masters().iter().fold(self.state.failover.restoration.last_epoch, |max, it| it.epoch.max(max));
        let mut orphans = Vec::new();
        for entity in stored.entities() {
            let id = entity.id();
            if !self.state.is_lost(id, cx.store()) {
                continue;
            }
            let writer = self.state.writer_of(id);
            let row = self.restore_entity(entity, Master { node: writer.unwrap_or(node), epoch }, cx);
            match writer {
                Some(player) if cx.store().masters()[row].node == player => {}
                Some(player) => {
                    _ = cx.store_mut().hand_over(row, Master { node: player, epoch: epoch.saturating_add(1) })
                }
                None => orphans.push(self.adopt_orphan(row, epoch, cx)),
            }
        }
        orphans
    }

    /// Merges a stored entity, and returns its row. A player's entity gets the earliest write times that will do, so that
    /// what the player sends again overrides it.
    fn restore_entity(&mut self, stored: Entity<'_>, master: Master, cx: &mut Context<'_>) -> usize {
        let (store, schema) = (cx.store(), Arc::clone(cx.store().view().schema()));
        let shadow = store.row(stored.id());
        let is_players = master.node != self.seat.node;
        if let Some(row) =
            shadow.filter(|row| is_players && !self.state.is_behind(store.view().entity(*row), stored, store))
        {
            return row;
        }
        let mut entity = View::new(Arc::clone(&schema));
        entity.append(stored);
        let mut restored = Store::new(Arc::clone(&schema));
        restored.overwrite(&entity, if is_players { Time::ZERO } else { cx.now() });
        if is_players && shadow.is_none() {
            // Dead reckoning would extrapolate from that early time.
            let fields = schema.fields().iter().enumerate();
            let rates = fields.filter(|(_, it)| matches!(it.kind, FieldKind::Velocity | FieldKind::Acceleration));
            let stops =
                rates.map(|(index, field)| Write::Set(stored.id(), FieldId(index), Value::initial(&field.kind)));
            restored.apply(&Vec::from_iter(stops), master, Time::ZERO);
        }
        let mut states = restored.states().clone();
        if let Some(row) = shadow {
            for (ours, shadows) in states.written.iter_mut().zip(&store.states().written) {
                ours[0] = ours[0].max(shadows[row] + Time::from_nanos(1));
            }
        }
        self.incoming = states;
        let row = shadow
            .unwrap_or_else(|| self.with_module(cx, |module, cx| module.shadows().insert(stored.id(), master, cx)));
        self.merge((0, row), self.seat.node, cx);
        row
    }
}
