//! How a sender records the [first and last states](Lifetimes) of entities, and sends them in its tick.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{NodeId, Store, Time, Write, limits};

use super::{DueRows, StateSender, UnsentRemoval};
use crate::Context;
use crate::following::{last_written, source};
use crate::lifetimes::{Lifetimes, copy_row};
use crate::replication::FlushScope;

impl StateSender {
    pub(in crate::following) fn share_lifetimes(&mut self) -> Rc<RefCell<Lifetimes>> {
        self.shares_lifetimes = true;
        Rc::clone(&self.lifetimes)
    }

    fn forwards_from(&self, source: Option<NodeId>) -> bool {
        self.shares_lifetimes || self.has_peer_besides(source)
    }

    pub(in crate::following) fn record_first_state(&mut self, row: usize, cx: &Context<'_>) {
        if self.shows_past && self.forwards_from(source(row, cx)) {
            self.lifetimes.borrow_mut().first.record(cx.store(), row, cx.now(), cx.now());
        }
    }

    pub(in crate::following) fn record_last_state(&mut self, row: usize, despawned: Time, cx: &Context<'_>) {
        if self.forwards_from(source(row, cx)) {
            self.lifetimes.borrow_mut().last.record(cx.store(), row, despawned, cx.now());
        }
    }

    /// Records first and last states for writes that have just been committed here.
    pub(in crate::following) fn record_lifetimes(
        &mut self,
        writes: &[Write],
        despawned: Option<&Store>,
        cx: &Context<'_>,
    ) {
        for write in writes {
            if let Write::Spawn(id) = write
                && let Some(row) = cx.store().row(*id)
            {
                self.record_first_state(row, cx);
            }
        }
        if let Some(despawned) = despawned.filter(|_| self.forwards_from(None)) {
            for row in 0..despawned.view().len() {
                self.lifetimes.borrow_mut().last.record(despawned, row, cx.now(), cx.now());
            }
        }
    }

    /// Puts removed entities back into the store if the peers need their last states, and returns those entities.
    ///
    /// They are then filtered and encoded like any other entity. They take the last rows, and only until the tick ends.
    #[inline]
    pub(super) fn restore_removed(&mut self, cx: &mut Context<'_>) -> Vec<UnsentRemoval> {
        let mut restored = Vec::new();
        let last = &self.lifetimes.borrow().last.store;
        self.removed.retain(|removed| {
            let is_needed = self.shows_past || removed.last_sent.is_none();
            // An owner that has returned since the removal would refuse to be sent its own entity by another master.
            let is_owner = |peer: &NodeId| peer.workspace() == removed.entity.id.owner();
            let has_owner_returned = cx.seat().ownership == Ownership::Spawner
                && cx.seat().is_authority()
                && removed.entity.source.is_none()
                && self.peers.range(NodeId::new(removed.entity.id.owner(), 0)..).next().is_some_and(is_owner);
            let is_needed = is_needed && !has_owner_returned;
            let has_room = cx.store().row(removed.entity.id).is_none() && cx.store().view().len() < limits::ENTITIES;
            let Some(row) = last.row(removed.entity.id).filter(|_| is_needed && has_room) else { return true };
            let row = copy_row(last, row, cx.store_mut());
            self.last_sent.push(removed.last_sent);
            // If the entity's spawn has been sent, its last state is sent reliably, like that of an entity at rest.
            if removed.last_sent.is_some() {
                self.rested.insert(removed.entity.id, last_written(cx.store(), row));
            }
            restored.push(*removed);
            false
        });
        restored
    }

    pub(super) fn remove_again(&mut self, restored: Vec<UnsentRemoval>, cx: &mut Context<'_>) {
        for removed in restored.iter().rev() {
            cx.store_mut().remove(removed.entity.id);
            self.last_sent.pop();
            if let Some(filter) = &mut self.filter {
                filter.forget(removed.entity.id);
            }
        }
        self.removed = restored;
        self.due.clear();
        self.update_interest(cx.store());
        self.send_due(FlushScope::Spawns, cx);
    }

    /// Sends a spawn with the first state of each new entity that has changed since. The usual spawn follows.
    ///
    /// The first states are swapped into the store meanwhile, so that a player is sent only what was in its interest.
    pub(super) fn send_first_states(&mut self, cx: &mut Context<'_>) {
        let mut rows = Vec::new();
        for &row in &self.due.new {
            let first = &self.lifetimes.borrow().first.store;
            // The publisher omits a second spawn that its peer cannot tell from the first. Deciding that here, by write
            // times, would reveal a write to a hidden field.
            rows.extend(first.row(cx.store().view().ids()[row]).map(|first_row| (row, first_row)));
        }
        if rows.is_empty() {
            return;
        }
        self.swap_with_first_states(&rows, cx);
        self.update_interest(cx.store());
        let new = rows.iter().map(|(row, _)| *row).collect();
        let due = mem::replace(&mut self.due, DueRows { new, ..DueRows::default() });
        self.send_due(FlushScope::Spawns, cx);
        self.due = due;
        self.swap_with_first_states(&rows, cx);
    }

    fn swap_with_first_states(&self, rows: &[(usize, usize)], cx: &mut Context<'_>) {
        let first = &mut self.lifetimes.borrow_mut().first.store;
        for &(row, first_row) in rows {
            cx.store_mut().swap_state(row, first, first_row);
        }
    }
}
