//! Applies what peer servers send.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Context, Delivery, Incoming, Replicated, last_written};
use plugsync_workspace_model::{Master, News, NodeId, States, Time, limits};

use super::batch::{BatchScope, ReplicationBatch};
use super::dirty_sets::ChangeUrgency;
use super::{MasteredItem, SCAN_LOCK, ZoneServer};
use crate::messages::ClusterMessage;

impl ZoneServer {
    pub(super) fn on_movement(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        if !self.state.with_movement(cx, |movement, cx| movement.receive(message, &mut self.incoming, cx))? {
            return Ok(());
        }
        self.with_module(cx, |module, cx| module.shadows().on_message(message.sent, cx));
        for index in 0..self.incoming.view.len() {
            let row = cx.store().row(self.incoming.view.ids()[index]);
            let shadow = row.filter(|row| cx.store().masters()[*row].node != self.seat.node);
            if let Some(row) = shadow {
                self.merge((index, row), message.from, cx);
            }
        }
        Ok(())
    }

    pub(super) fn on_batch(
        &mut self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let [mut present, mut first, mut last] = [(); 3].map(|()| States::new(Arc::clone(cx.store().view().schema())));
        for states in [&mut present, &mut first, &mut last] {
            decoder.take_states(states, message.sent)?;
        }
        let ReplicationBatch { scope, index, masters, first_masters, despawns, mut homes, mut gone, visits, scan_lock } =
            decoder.take_last()?;
        let is_current =
            |player: &NodeId| visits.get(player).copied().unwrap_or_default() >= self.state.visit_of(*player);
        homes.retain(|(player, ..)| is_current(player));
        gone.retain(|item| !matches!(item, MasteredItem::Player(player) if !is_current(player)));
        // A server that has joined since a player left must pass the news on as being of the same visit.
        self.state.visits.extend(Vec::from_iter(visits.iter().filter(|(player, _)| is_current(player))));
        let from = message.from;
        let ids = [&present, &first, &last].into_iter().flat_map(|states| states.view.ids());
        let new_entities = BTreeSet::from_iter(ids.filter(|id| cx.store().row(**id).is_none())).len();
        if [masters.len(), first_masters.len(), despawns.len()] != [&present, &first, &last].map(|it| it.view.len()) {
            return Err(Malformed("entities without masters"));
        } else if cx.store().view().len() + new_entities > limits::ENTITIES || self.state.homes.len() > limits::ENTITIES
        {
            return Err(Malformed("more entities than a store may hold"));
        }
        self.with_module(cx, |module, cx| module.shadows().on_message(message.sent, cx));
        self.merge_entities(first, first_masters.into_iter().map(|master| (master, false)), from, cx);
        self.merge_entities(last, despawns.iter().map(|(master, _)| (*master, false)), from, cx);
        for (index, (_, age)) in despawns.into_iter().enumerate() {
            self.merge_tombstone(MasteredItem::Entity(self.incoming.view.ids()[index]), message.sent - age, from, cx);
        }
        for item in gone {
            self.merge_tombstone(item, message.sent, from, cx);
        }
        self.merge_entities(present, masters, from, cx);
        for (player, home, hand_over_data) in homes {
            self.merge_home((player, home), hand_over_data, from, cx);
        }
        if let Some(master) = scan_lock.filter(|master| master.epoch > self.state.scan_lock.epoch) {
            self.state.scan_lock = master;
            if master.node == self.seat.node {
                self.state.transactions.on_arrived(SCAN_LOCK);
            }
        }
        if let Some(index) = index {
            cx.send(from, Delivery::Reliable, self.state.message.begin(&ClusterMessage::Confirm(index)));
        }
        match scope {
            BatchScope::World if !self.state.has_world => self.on_world_complete(cx),
            BatchScope::FailoverReport(failover, has_world) => self.on_failover_report(from, failover, has_world, cx),
            BatchScope::World | BatchScope::Changes => {}
        }
        Ok(())
    }

    /// Loads the entities that each of the first servers starts with.
    pub(super) fn load_first_state(&mut self, states: States, cx: &mut Context<'_>) {
        let master = Master::first(self.state.seat.authority);
        let count = states.view.len();
        self.merge_entities(states, vec![(master, true); count], master.node, cx);
        self.state.has_world = true;
    }

    /// Applies some states, each with its master and whether the entity is at rest.
    fn merge_entities(
        &mut self,
        states: States,
        masters_and_rests: impl IntoIterator<Item = (Master, bool)>,
        from: NodeId,
        cx: &mut Context<'_>,
    ) {
        self.incoming = states;
        for (index, master_and_rest) in masters_and_rests.into_iter().enumerate() {
            self.merge_entity(index, master_and_rest, from, cx);
        }
    }

    fn merge_tombstone(&mut self, item: MasteredItem, at: Time, from: NodeId, cx: &mut Context<'_>) {
        if !self.state.tombstones.add(item, cx.now()) {
            return;
        }
        self.relay(item, ChangeUrgency::Altered, from);
        match item {
            MasteredItem::Entity(id) => {
                self.state.dirty.set_resting(id);
                self.state.record_replicated(Replicated::Entity(id), cx);
                self.with_module(cx, |module, cx| module.shadows().remove(id, at, cx));
            }
            MasteredItem::Player(player) => {
                self.state.record_replicated(Replicated::Departure(player.workspace()), cx);
                self.state.homes.remove(&player);
                self.state.client_hand_overs.remove(&player);
            }
        }
    }

    fn merge_entity(&mut self, index: usize, (master, rests): (Master, bool), from: NodeId, cx: &mut Context<'_>) {
        let id = self.incoming.view.ids()[index];
        let node = self.seat.node;
        let known = cx.store().row(id).map(|row| (row, cx.store().masters()[row]));
        let is_ours = known.is_some_and(|(_, ours)| ours.node == node && ours.epoch >= master.epoch);
        if is_ours || self.state.tombstones.has(MasteredItem::Entity(id)) || self.state.is_ownerless(id) {
            return;
        }
        let row =
            known.map_or_else(|| self.with_module(cx, |module, cx| module.shadows().insert(id, master, cx)), |it| it.0);
        self.merge((index, row), from, cx);
        let is_newest = self.incoming.written.iter().any(|times| times[index] == last_written(cx.store(), row));
        if rests && is_newest && self.state.dirty.set_resting(id) {
            self.with_module(cx, |module, cx| module.shadows().rest(row, cx));
            self.relay(MasteredItem::Entity(id), ChangeUrgency::Rested, from);
        }
        if known.is_none() || cx.store_mut().hand_over(row, master) {
            self.relay(MasteredItem::Entity(id), ChangeUrgency::Altered, from);
            if master.node == node {
                self.become_master(row, cx);
            }
        }
    }

    /// Called when this server has become a row's master.
    pub(super) fn become_master(&mut self, row: usize, cx: &mut Context<'_>) {
        let id = cx.store().view().ids()[row];
        self.with_module(cx, |module, cx| module.shadows().become_master(row, cx));
        self.state.dirty.record_local_change(id, ChangeUrgency::Altered, cx.now());
        self.state.to_place.entry(id).or_default();
        self.state.transactions.on_arrived(id);
    }

    fn merge(&mut self, (index, row): (usize, usize), from: NodeId, cx: &mut Context<'_>) {
        let id = cx.store().view().ids()[row];
        let stamp = self.state.non_motion_stamp(cx.store(), row);
        let Self { module, seat, state, incoming, .. } = self;
        if crate::layer::with_layer(state, seat, cx, |cx| module.shadows().merge(incoming, (index, row), cx))
            == News::Stale
        {
            return;
        }
        state.dirty.set_moving(id);
        state.record_replicated(Replicated::Entity(id), cx);
        if state.clients.contains_key(&id.owner()) {
            state.to_place.entry(id).or_default();
        }
        let is_altered = stamp != state.non_motion_stamp(cx.store(), row);
        self.relay(
            MasteredItem::Entity(id),
            if is_altered { ChangeUrgency::Altered } else { ChangeUrgency::Moved },
            from,
        );
    }

    pub(super) fn relay(&mut self, item: MasteredItem, change: ChangeUrgency, from: NodeId) {
        if self.state.locator.routing.relays() {
            self.state.dirty.mark(item, change, Some(from));
        }
    }
}
