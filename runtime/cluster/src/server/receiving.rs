//! Applies what peer servers send.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Context, Delivery, DiskRequest, Incoming, last_written};
use plugsync_workspace_model::{EntityId, Master, News, NodeId, States, Store, Time, View, limits};

use super::backups::Journal;
use super::batch::{BatchScope, DividedPart, EntityStatus, ReplicationBatch};
use super::dirty_sets::ChangeUrgency;
use super::state::ServerState;
use super::{MasteredItem, SCAN_LOCK, ZoneServer};
use crate::Saving;
use crate::messages::ClusterMessage;

impl ServerState {
    pub(super) fn check_room_for(&self, new_entities: usize, store: &Store) -> Result<(), Malformed> {
        // A server of a divided world can come to hold the parts of all others.
        let max_entities = limits::ENTITIES * if self.locator.is_divided() { limits::MASTERS } else { 1 };
        if store.view().len() + new_entities > max_entities || self.homes.len() > limits::ENTITIES {
            return Err(Malformed("more entities than a store may hold"));
        }
        Ok(())
    }
}

impl ZoneServer {
    pub(super) fn on_movement(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        if !self.state.with_movement(cx, |exchange, cx| exchange.receive_movement(message, &mut self.incoming, cx))? {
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
        let present = self.state.exchange.take_batch(&mut decoder, message, cx.store())?;
        let [mut first, mut last, mut journal] = [(); 3].map(|()| States::new(Arc::clone(cx.store().view().schema())));
        for states in [&mut first, &mut last, &mut journal] {
            decoder.take_states(states, message.sent)?;
        }
        let mut saved_hand_overs: Vec<EntityId> =
            if self.state.saving == Saving::Never { Vec::new() } else { decoder.take()? };
        let mut saved = None;
        if self.state.is_disk_node() {
            let mut entities = View::new(Arc::clone(cx.store().view().schema()));
            decoder.take_view(&mut entities)?;
            saved = Some((entities, decoder.take()?));
        }
        let ReplicationBatch {
            scope,
            index,
            statuses,
            first_masters,
            despawns,
            mut homes,
            mut gone,
            visits,
            scan_lock,
            completed_failover,
            divided,
        } = decoder.take_last()?;
        let is_current =
            |player: &NodeId| visits.get(player).copied().unwrap_or_default() >= self.state.visit_of(*player);
        homes.retain(|(player, ..)| is_current(player));
        gone.retain(|item| !matches!(item, MasteredItem::Player(player) if !is_current(player)));
        // A server that has joined since a player left must pass the news on as being of the same visit.
        self.state.visits.extend(Vec::from_iter(visits.iter().filter(|(player, _)| is_current(player))));
        let from = message.from;
        let ids = [&present, &first, &last].into_iter().flat_map(|states| states.view.ids());
        let new_entities = BTreeSet::from_iter(ids.filter(|id| cx.store().row(**id).is_none())).len();
        let journal_masters = divided.as_ref().map_or(0, |part| part.journal_masters.len());
        let lengths = [&present, &first, &last, &journal].map(|it| it.view.len());
        if [statuses.len(), first_masters.len(), despawns.len(), journal_masters] != lengths {
            return Err(Malformed("entities without masters"));
        }
        self.state.check_room_for(new_entities, cx.store())?;
        // News of a hand-over may have come by another route, and the entity may have moved here since.
        let is_ours = |id: &EntityId| self.state.master_of(*id, cx.store()).is_some_and(|it| it.node == self.seat.node);
        saved_hand_overs.retain(|id| !is_ours(id));
        if let Some((entities, part)) = saved {
            self.state.on_saved_part(from, &entities, &part, cx);
        }
        self.with_module(cx, |module, cx| module.shadows().on_message(message.sent, cx));
        self.merge_entities(first, first_masters.into_iter().map(|master| (master, None)), from, cx);
        self.merge_entities(last, despawns.iter().map(|(master, _)| (*master, None)), from, cx);
        for (index, (_, age)) in despawns.into_iter().enumerate() {
            self.merge_tombstone(MasteredItem::Entity(self.incoming.view.ids()[index]), message.sent - age, from, cx);
        }
        for item in gone {
            self.merge_tombstone(item, message.sent, from, cx);
        }
        let rests = statuses.iter().map(|it| (it.master(from), it.rest.map(|age| message.sent - age)));
        self.merge_entities(present, rests, from, cx);
        self.state.skip_saving(&saved_hand_overs);
        self.state.exchange.accept_batch(from, cx.store());
        if divided.is_some() {
            self.record_shadows(from, &statuses, cx);
        }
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
        self.state.on_failover_completed(completed_failover, cx.now());
        if let Some(part) = divided {
            self.on_divided_part(part, journal, from, cx);
        }
        match scope {
            BatchScope::World if !self.state.has_world => self.on_world_received(cx),
            BatchScope::FailoverReport(report) => self.on_failover_report(from, report, cx),
            BatchScope::World | BatchScope::Changes => {}
        }
        Ok(())
    }

    /// Records who has sent the states that were last merged. The sender keeps an entity that it names this server the
    /// master of until it gets that back, and it may not know of a despawn.
    fn record_shadows(&mut self, from: NodeId, statuses: &[EntityStatus], cx: &Context<'_>) {
        for (&id, master) in self.incoming.view.ids().iter().zip(statuses.iter().map(|it| it.master(from))) {
            let is_held = cx.store().row(id).is_some();
            if is_held {
                self.state.shadows.on_received(id, from, master.epoch, cx.now());
            }
            if !is_held || master.node == self.seat.node {
                self.state.dirty.add_entity(from, id);
            }
        }
    }

    fn on_divided_part(&mut self, part: DividedPart, states: States, from: NodeId, cx: &mut Context<'_>) {
        let DividedPart { withdrawn, answered, is_for_backup, journal_masters, journal_gone, progress } = part;
        let (backups, (last_change, confirmed)) = (&mut self.state.backups, progress);
        backups.keep_journal(
            from,
            Journal { last_change, states, masters: journal_masters, gone: journal_gone },
            confirmed,
        );
        if is_for_backup {
            backups.protected.insert(from);
        } else {
            backups.protected.remove(&from);
        }
        self.state.subscriptions.on_answer(from, answered);
        for id in &withdrawn {
            self.state.shadows.senders.remove_if(*id, |sender| sender == from);
        }
        self.review_shadows(withdrawn.iter().copied(), cx);
        // The sender may have despawned an entity before it learned that this server still needs it. If so, it answers
        // with the tombstone.
        for id in withdrawn.into_iter().filter(|id| self.state.shadows.senders.of(*id).is_empty()) {
            if cx.store().row(id).is_some_and(|row| !self.state.answers_for(row, cx.store()))
                && self.state.needs_by_id(id)
            {
                self.state.dirty.add_entity(from, id);
            }
        }
    }

    /// Applies the changes that a dead server's backup may lack.
    pub(super) fn merge_journal(&mut self, journal: Journal, from: NodeId, cx: &mut Context<'_>) {
        for id in journal.gone {
            self.merge_tombstone(MasteredItem::Entity(id), cx.now(), from, cx);
        }
        self.merge_entities(journal.states, journal.masters.into_iter().map(|master| (master, None)), from, cx);
    }

    /// Loads the entities that each of the first servers starts with.
    pub(super) fn load_first_state(&mut self, states: States, cx: &mut Context<'_>) {
        let master = Master::first(self.state.seat.authority);
        self.merge_at_rest(states, master, cx);
        self.state.has_world = true;
        // It is as if the first master had sent them to all the others.
        let (peers, is_divided) = (self.state.dirty.neighbours(), self.state.locator.is_divided());
        for &id in cx.store().view().ids().iter().filter(|_| is_divided) {
            if master.node == self.seat.node {
                for peer in &peers {
                    self.state.shadows.holders.add(id, *peer);
                }
            } else if peers.contains(&master.node) {
                self.state.shadows.senders.add(id, master.node);
            }
        }
    }

    /// Applies the states of some entities that `master` has not written since.
    pub(super) fn merge_at_rest(&mut self, states: States, master: Master, cx: &mut Context<'_>) {
        let last_write = |row| states.written.iter().map(|times| times[row]).max();
        let rests = Vec::from_iter((0..states.view.len()).map(|row| (master, last_write(row))));
        self.merge_entities(states, rests, master.node, cx);
    }

    /// Applies some states, each with its master and, if the entity is at rest, the time of its last write.
    fn merge_entities(
        &mut self,
        states: States,
        masters_and_rests: impl IntoIterator<Item = (Master, Option<Time>)>,
        from: NodeId,
        cx: &mut Context<'_>,
    ) {
        self.incoming = states;
        for (index, master_and_rest) in masters_and_rests.into_iter().enumerate() {
            self.merge_entity(index, master_and_rest, from, cx);
        }
    }

    pub(super) fn merge_tombstone(&mut self, item: MasteredItem, at: Time, from: NodeId, cx: &mut Context<'_>) {
        if self.state.tombstones.has(item) {
            return;
        }
        self.state.tombstones.insert(item, (), cx.now());
        self.relay(item, ChangeUrgency::Altered, from);
        match item {
            MasteredItem::Entity(id) => {
                if self.state.locator.is_divided() {
                    self.state.dirty.mark(item, ChangeUrgency::Altered, Some(from));
                }
                self.state.dirty.set_resting(id);
                if let Some(unsaved) = &mut self.state.unsaved {
                    unsaved.record_remote_despawn(id);
                }
                self.with_module(cx, |module, cx| module.shadows().remove(id, at, cx));
            }
            MasteredItem::Player(player) => {
                cx.host().ask_disk(DiskRequest::SaveDeparture(player.workspace()));
                self.state.departures.on_run_elsewhere(player);
                self.state.homes.remove(&player);
                self.state.client_hand_overs.remove(&player);
                self.state.redistribute(cx.store().owned_by(player.workspace()));
            }
        }
    }

    fn merge_entity(
        &mut self,
        index: usize,
        (master, rested): (Master, Option<Time>),
        from: NodeId,
        cx: &mut Context<'_>,
    ) {
        let id = self.incoming.view.ids()[index];
        let node = self.seat.node;
        let master = self.state.shadows.successors.get(id).filter(|next| next.epoch > master.epoch).unwrap_or(master);
        let known = cx.store().row(id).map(|row| (row, cx.store().masters()[row]));
        let is_ours = known.is_some_and(|(_, ours)| ours.node == node && ours.epoch >= master.epoch);
        if is_ours || self.state.tombstones.has(MasteredItem::Entity(id)) || self.state.is_ownerless(id) {
            return;
        }
        let row =
            known.map_or_else(|| self.with_module(cx, |module, cx| module.shadows().insert(id, master, cx)), |it| it.0);
        self.merge((index, row), from, cx);
        if rested == Some(last_written(cx.store(), row)) && self.state.dirty.set_resting(id) {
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
        self.state.take_over_saving(id, cx);
    }

    pub(super) fn merge(&mut self, (index, row): (usize, usize), from: NodeId, cx: &mut Context<'_>) {
        let id = cx.store().view().ids()[row];
        let stamp = self.state.non_motion_stamp(cx.store(), row);
        let Self { module, seat, state, incoming, .. } = self;
        if crate::layer::with_layer(state, seat, cx, |cx| module.shadows().merge(incoming, (index, row), cx))
            == News::Stale
        {
            return;
        }
        state.dirty.set_moving(id);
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
