//! What a keeper sends its fellows.

use std::collections::BTreeSet;
use std::mem;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{Context, Delivery};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{Master, NodeId, Time};
use serde::{Deserialize, Serialize};

use super::Ward;
use super::lodging::Transfer;
use super::realm::Realm;
use crate::note::Note;

/// What follows the three lists of states of a bulletin: the present ones, the first of entities that are new, and the
/// last of those that are gone. A fellow takes in all of it at once, so it never holds half a trade.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Bulletin {
    pub(super) extent: Extent,
    /// If there is one, it is to be confirmed.
    pub(super) serial: Option<u64>,
    /// For each present state, its master, and whether it rests.
    pub(super) masters: Vec<(Master, bool)>,
    /// For each first state, its master.
    pub(super) first_masters: Vec<Master>,
    /// For each last state, its master, and how long before the bulletin its entity was despawned.
    pub(super) despawns: Vec<(Master, Time)>,
    /// Each with its transfer, until its new home is known to have that.
    pub(super) homes: Vec<(NodeId, Master, Option<Transfer>)>,
    pub(super) gone: Vec<Ward>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Extent {
    #[default]
    Changes,
    /// All that its sender knows, which is enough to start from.
    World,
    /// All that its sender knows, for the inquest of that chart, and whether that is enough to start from.
    Testimony(u64, bool),
}

impl Realm {
    /// One beat's news.
    pub(super) fn publish(&mut self, is_checkpoint: bool, cx: &mut Context<'_>) {
        self.gazette.sort_out(cx.store(), &self.atlas);
        if is_checkpoint {
            // Until a fellow has confirmed a change, every hand-over carries it, so that no crash splits a trade.
            let is_confirmed = self.atlas.confirms && !self.embargo.is_in_force();
            let is_known = |ward| match ward {
                _ if self.graves.has(ward) => true,
                Ward::Entity(id) => cx.store().row(id).is_some(),
                Ward::Player(player) => self.homes.contains_key(&player),
            };
            self.gazette.checkpoint(|ward| !is_confirmed && is_known(ward));
        }
        // A glimpse of an entity holds all its fields, and so could show one half of an operation.
        let may_lose_moves = self.seat.ownership != Ownership::Rules;
        for node in self.gazette.neighbours() {
            let Some(fellow) = self.gazette.fellow(node) else { continue };
            if !fellow.owed.is_empty() || !(may_lose_moves || fellow.moved.is_empty()) {
                self.send_bulletin(node, Bulletin::default(), cx);
            } else {
                let rows = Vec::from_iter(mem::take(&mut fellow.moved).into_iter().filter_map(|id| cx.store().row(id)));
                self.queue_glimpses(node, &rows, cx);
            }
        }
        self.glimpses.flush(cx);
    }

    /// Has the heir confirm what the tenants are waiting to be told.
    pub(super) fn tell_heir(&mut self, cx: &mut Context<'_>) {
        if let Some(heir) = self.embargo.is_in_force().then(|| self.gazette.free_heir()).flatten() {
            self.send_confirmed(heir, cx);
        }
    }

    pub(super) fn confirm(&mut self, from: NodeId, serial: u64, cx: &mut Context<'_>) {
        self.gazette.confirm(from, serial).into_iter().for_each(|serial| self.embargo.lift(serial, cx.parts().1));
    }

    pub(super) fn send_confirmed(&mut self, to: NodeId, cx: &mut Context<'_>) {
        let serial = Some(self.gazette.ask(to));
        self.send_bulletin(to, Bulletin { serial, ..Bulletin::default() }, cx);
    }

    pub(super) fn send_all(&mut self, to: NodeId, extent: Extent, cx: &mut Context<'_>) {
        if let Some(fellow) = self.gazette.fellow(to) {
            let entities = cx.store().view().ids().iter().copied().map(Ward::Entity);
            fellow.owed.extend(entities.chain(self.homes.keys().copied().map(Ward::Player)).chain(self.graves.all()));
            fellow.has_world |= extent == Extent::World;
        }
        self.send_bulletin(to, Bulletin { extent, ..Bulletin::default() }, cx);
    }

    /// Fills a bulletin with all that a fellow is owed, and sends it.
    fn send_bulletin(&mut self, to: NodeId, mut bulletin: Bulletin, cx: &mut Context<'_>) {
        let (store, mut rows) = (cx.store(), Vec::new());
        self.gazette.sort_out(store, &self.atlas);
        let Some(fellow) = self.gazette.fellow(to) else { return };
        let mut wards: BTreeSet<_> = mem::take(&mut fellow.owed);
        wards.extend(mem::take(&mut fellow.moved).into_iter().map(Ward::Entity));
        let lifetimes = self.lifetimes.borrow();
        let (first, last) = (lifetimes.first.store(), lifetimes.last.store());
        let (mut first_rows, mut last_rows) = (Vec::new(), Vec::new());
        for ward in wards {
            if let Ward::Entity(id) = ward {
                let despawned = lifetimes.last.time_of(id).filter(|_| self.graves.has(ward));
                if let Some((row, at)) = last.row(id).zip(despawned) {
                    last_rows.push(row);
                    bulletin.despawns.push((last.masters()[row], cx.now() - at));
                }
                if let Some(row) = first.row(id).filter(|_| despawned.is_some() || store.row(id).is_some()) {
                    first_rows.push(row);
                    bulletin.first_masters.push(first.masters()[row]);
                }
            }
            match ward {
                _ if self.graves.has(ward) => bulletin.gone.push(ward),
                Ward::Player(player) => {
                    let transfer = || self.transfers.get(&player).cloned();
                    bulletin.homes.extend(self.homes.get(&player).map(|home| (player, *home, transfer())));
                }
                Ward::Entity(id) => rows.extend(store.row(id)),
            }
        }
        let standing = |row: &usize| (store.masters()[*row], self.gazette.is_resting(store.view().ids()[*row]));
        bulletin.masters = rows.iter().map(standing).collect();
        let message = self.message.begin(&Note::Bulletin);
        for (store, rows) in [(store, rows), (first, first_rows), (last, last_rows)] {
            message.put_states(store.states(), &rows, cx.now());
        }
        cx.send(to, Delivery::Reliable, message.put(&bulletin));
    }

    fn queue_glimpses(&mut self, to: NodeId, rows: &[usize], cx: &Context<'_>) {
        if rows.is_empty() {
            return;
        }
        let length = self.message.begin(&Note::Glimpse).put_states(cx.store().states(), rows, cx.now()).bytes().len();
        if length <= Message::DATAGRAM || rows.len() == 1 {
            return self.glimpses.push([to], &self.message);
        }
        // With a tenth to spare, few pieces need cutting again.
        let fitting = (rows.len() * Message::DATAGRAM * 9 / 10 / length).max(1);
        rows.chunks(fitting).for_each(|piece| self.queue_glimpses(to, piece, cx));
    }
}
