//! How a sender notes the [first and last states](Lifetimes) of entities, and sends them in its tick.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::{NodeId, Store, Time, Write, limits};

use super::{Due, Gone, Sender};
use crate::Context;
use crate::following::lifetimes::{Lifetimes, copy_row};
use crate::following::{last_written, source};

impl Sender {
    pub(in crate::following) fn share_lifetimes(&mut self) -> Rc<RefCell<Lifetimes>> {
        self.shares_lifetimes = true;
        Rc::clone(&self.lifetimes)
    }

    fn passes_on_from(&self, source: Option<NodeId>) -> bool {
        self.shares_lifetimes || self.has_peer_but(source)
    }

    pub(in crate::following) fn note_first_state(&mut self, row: usize, cx: &Context<'_>) {
        if self.shows_past && self.passes_on_from(source(row, cx)) {
            self.lifetimes.borrow_mut().first.note(cx.store(), row, cx.now(), cx.now());
        }
    }

    pub(in crate::following) fn note_last_state(&mut self, row: usize, despawned: Time, cx: &Context<'_>) {
        if self.passes_on_from(source(row, cx)) {
            self.lifetimes.borrow_mut().last.note(cx.store(), row, despawned, cx.now());
        }
    }

    /// Notes the first and last states of writes that have just been committed here.
    pub(in crate::following) fn note_lifetimes(
        &mut self,
        writes: &[Write],
        despawned: Option<&Store>,
        cx: &Context<'_>,
    ) {
        for write in writes {
            if let Write::Spawn(id) = write
                && let Some(row) = cx.store().row(*id)
            {
                self.note_first_state(row, cx);
            }
        }
        if let Some(despawned) = despawned.filter(|_| self.passes_on_from(None)) {
            for row in 0..despawned.view().len() {
                self.lifetimes.borrow_mut().last.note(despawned, row, cx.now(), cx.now());
            }
        }
    }

    /// Puts those of the entities that have gone back into the store whose last states the peers need, and returns them.
    ///
    /// They are then selected, hidden and coded like any other. They take the last rows, and only until the tick ends.
    #[inline]
    pub(super) fn restore_the_gone(&mut self, cx: &mut Context<'_>) -> Vec<Gone> {
        let mut restored = Vec::new();
        let last = &self.lifetimes.borrow().last.store;
        self.gone.retain(|gone| {
            let is_needed = self.shows_past || gone.last_sent.is_none();
            let has_room = cx.store().row(gone.id).is_none() && cx.store().view().len() < limits::ENTITIES;
            let Some(row) = last.row(gone.id).filter(|_| is_needed && has_room) else { return true };
            let row = copy_row(last, row, cx.store_mut());
            self.last_sent.push(gone.last_sent);
            // The last state of one that was announced goes reliably, like that of an entity which has stopped.
            if gone.last_sent.is_some() {
                self.rested.insert(gone.id, last_written(cx.store(), row));
            }
            restored.push(*gone);
            false
        });
        restored
    }

    pub(super) fn remove_again(&mut self, restored: Vec<Gone>, cx: &mut Context<'_>) {
        for gone in restored.iter().rev() {
            cx.store_mut().remove(gone.id);
            self.last_sent.pop();
            if let Some(gate) = &mut self.gate {
                gate.forget(gone.id);
            }
        }
        self.gone = restored;
        self.due.clear();
        self.update_interest(cx.store());
        self.send_due(cx);
    }

    /// Announces the new entities as they were when they came, if they have changed since. The usual spawn follows.
    ///
    /// The store holds those states meanwhile, so that a player is sent only what was in its interest.
    pub(super) fn send_first_states(&mut self, cx: &mut Context<'_>) {
        let mut rows = Vec::new();
        for &row in &self.due.new {
            let first = &self.lifetimes.borrow().first.store;
            // A feed leaves out a second spawn that its peer cannot tell from the first. To decide that here would
            // reveal a write to a hidden field.
            let is_needed = |first_row: &usize| {
                self.feeds.is_some() || last_written(first, *first_row) < last_written(cx.store(), row)
            };
            rows.extend(first.row(cx.store().view().ids()[row]).filter(is_needed).map(|first_row| (row, first_row)));
        }
        if rows.is_empty() {
            return;
        }
        self.swap_with_first_states(&rows, cx);
        self.update_interest(cx.store());
        let new = rows.iter().map(|(row, _)| *row).collect();
        let due = mem::replace(&mut self.due, Due { new, ..Due::default() });
        self.send_due(cx);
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
