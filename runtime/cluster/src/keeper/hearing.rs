//! Takes in what fellows send.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Context, Delivery, Incoming, last_written};
use plugsync_workspace_model::{Master, News, NodeId, States, Time, limits};

use super::bulletin::{Bulletin, Extent};
use super::gazette::Change;
use super::{Keeper, Ward};
use crate::note::Note;

impl Keeper {
    pub(super) fn take_glimpse(
        &mut self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        decoder.take_states(&mut self.incoming, message.sent)?;
        decoder.finish()?;
        self.inside(cx, |module, cx| module.shadows().hear(message.sent, cx));
        for place in 0..self.incoming.view.len() {
            let row = cx.store().row(self.incoming.view.ids()[place]);
            let shadow = row.filter(|row| cx.store().masters()[*row].node != self.seat.node);
            shadow.into_iter().for_each(|row| self.merge((place, row), message.from, cx));
        }
        Ok(())
    }

    pub(super) fn take_bulletin(
        &mut self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let [mut present, mut first, mut last] = [(); 3].map(|()| States::new(Arc::clone(cx.store().view().schema())));
        for states in [&mut present, &mut first, &mut last] {
            decoder.take_states(states, message.sent)?;
        }
        let Bulletin { extent, serial, masters, first_masters, despawns, homes, gone } = decoder.take_last()?;
        let from = message.from;
        let ids = [&present, &first, &last].into_iter().flat_map(|states| states.view.ids());
        let newcomers = BTreeSet::from_iter(ids.filter(|id| cx.store().row(**id).is_none())).len();
        if [masters.len(), first_masters.len(), despawns.len()] != [&present, &first, &last].map(|it| it.view.len()) {
            return Err(Malformed("entities without masters"));
        } else if cx.store().view().len() + newcomers > limits::ENTITIES || self.realm.homes.len() > limits::ENTITIES {
            return Err(Malformed("more entities than a store may hold"));
        }
        self.inside(cx, |module, cx| module.shadows().hear(message.sent, cx));
        self.take_entities(first, first_masters.into_iter().map(|master| (master, false)), from, cx);
        self.take_entities(last, despawns.iter().map(|(master, _)| (*master, false)), from, cx);
        for (place, (_, age)) in despawns.into_iter().enumerate() {
            self.hear_of_death(Ward::Entity(self.incoming.view.ids()[place]), message.sent - age, from, cx);
        }
        for ward in gone {
            self.hear_of_death(ward, message.sent, from, cx);
        }
        self.take_entities(present, masters, from, cx);
        homes.into_iter().for_each(|(player, home, transfer)| self.take_home((player, home), transfer, from, cx));
        if let Some(serial) = serial {
            cx.send(from, Delivery::Reliable, self.realm.message.begin(&Note::Confirm(serial)));
        }
        match extent {
            Extent::World if !self.realm.is_informed => self.realm.inform_neighbours(cx),
            Extent::Testimony(inquest, is_informed) => self.take_testimony(from, inquest, is_informed, cx),
            Extent::World | Extent::Changes => {}
        }
        Ok(())
    }

    /// Takes in the entities that every first keeper starts with.
    pub(super) fn found(&mut self, states: States, cx: &mut Context<'_>) {
        let (master, count) = (Master::first(self.realm.seat.authority), states.view.len());
        self.take_entities(states, vec![(master, true); count], master.node, cx);
        self.realm.is_informed = true;
    }

    /// Takes in some states, each with its master and whether it rests.
    fn take_entities(
        &mut self,
        states: States,
        standings: impl IntoIterator<Item = (Master, bool)>,
        from: NodeId,
        cx: &mut Context<'_>,
    ) {
        self.incoming = states;
        for (place, standing) in standings.into_iter().enumerate() {
            self.take_entity(place, standing, from, cx);
        }
    }

    fn hear_of_death(&mut self, ward: Ward, at: Time, from: NodeId, cx: &mut Context<'_>) {
        if !self.realm.graves.add(ward, cx.now()) {
            return;
        }
        self.pass_on(ward, Change::Altered, from);
        match ward {
            Ward::Entity(id) => {
                self.realm.gazette.set_resting(id);
                self.inside(cx, |module, cx| module.shadows().remove(id, at, cx));
            }
            Ward::Player(player) => _ = (self.realm.homes.remove(&player), self.realm.transfers.remove(&player)),
        }
    }

    fn take_entity(&mut self, place: usize, (master, rests): (Master, bool), from: NodeId, cx: &mut Context<'_>) {
        let (id, node) = (self.incoming.view.ids()[place], self.seat.node);
        let known = cx.store().row(id).map(|row| (row, cx.store().masters()[row]));
        let is_ours = known.is_some_and(|(_, ours)| ours.node == node && ours.epoch >= master.epoch);
        if is_ours || self.realm.graves.has(Ward::Entity(id)) || self.realm.is_ownerless(id) {
            return;
        }
        let row =
            known.map_or_else(|| self.inside(cx, |module, cx| module.shadows().insert(id, master, cx)), |it| it.0);
        self.merge((place, row), from, cx);
        let is_newest = self.incoming.written.iter().any(|times| times[place] == last_written(cx.store(), row));
        if rests && is_newest && self.realm.gazette.set_resting(id) {
            self.inside(cx, |module, cx| module.shadows().rest(row, cx));
            self.pass_on(Ward::Entity(id), Change::Rested, from);
        }
        if known.is_none() || cx.store_mut().hand_over(row, master) {
            self.pass_on(Ward::Entity(id), Change::Altered, from);
            if master.node == node {
                self.claim(row, cx);
            }
        }
    }

    /// Acts on having become a row's master.
    pub(super) fn claim(&mut self, row: usize, cx: &mut Context<'_>) {
        let id = cx.store().view().ids()[row];
        self.inside(cx, |module, cx| module.shadows().claim(row, cx));
        self.realm.gazette.author(id, Change::Altered, cx.now());
        self.realm.stirred.entry(id).or_default();
        self.realm.errands.receive(id);
    }

    fn merge(&mut self, (place, row): (usize, usize), from: NodeId, cx: &mut Context<'_>) {
        let (id, steady) = (cx.store().view().ids()[row], self.realm.steady_part(cx.store(), row));
        let Self { module, seat, realm, incoming, .. } = self;
        if crate::layer::through(realm, seat, cx, |cx| module.shadows().merge(incoming, (place, row), cx))
            == News::Stale
        {
            return;
        }
        realm.gazette.set_moving(id);
        if realm.tenants.contains_key(&id.owner()) {
            realm.stirred.entry(id).or_default();
        }
        let is_altered = steady != realm.steady_part(cx.store(), row);
        self.pass_on(Ward::Entity(id), if is_altered { Change::Altered } else { Change::Moved }, from);
    }

    pub(super) fn pass_on(&mut self, ward: Ward, change: Change, from: NodeId) {
        if self.realm.atlas.routing.relays() {
            self.realm.gazette.note(ward, change, Some(from));
        }
    }
}
