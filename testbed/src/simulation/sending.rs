//! The way of a message: through its sender's queue, over a link, perhaps through a gateway, and through another queue.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr;
use std::rc::Rc;

use plugsync_links::Direction;
use plugsync_runtime::{Delivery, Packet};
use plugsync_workspace_model::{NodeId, Time};

use super::Simulation;
use super::disk::DISK;
use crate::agenda::{Agenda, Letter};
use crate::station::Station;
use crate::{Topology, TrialError};

/// What a message needs to leave a station.
struct Post<'a> {
    now: Time,
    stations: &'a mut [Station],
    station_of: &'a BTreeMap<NodeId, u32>,
    layout: &'a Topology,
    agenda: &'a mut Agenda,
}

impl Simulation<'_> {
    /// Empties the outbox, which a station's node has filled.
    pub(super) fn send(&mut self, station: u32) -> Result<(), TrialError> {
        let Self { now, stations, station_of, layout, agenda, outbox, registry, .. } = self;
        let (from, mut has_reported) = (stations[station as usize].id, false);
        let mut post = Post { now: *now, stations, station_of, layout, agenda };
        let mut last: Option<(&[u8], Rc<Vec<u8>>)> = None;
        for packet in outbox.packets() {
            if packet.to == NodeId::REGISTRY {
                registry.hear(from, packet.bytes).map_err(|why| TrialError::Node { at: *now, fault: why.into() })?;
                has_reported = true;
                continue;
            }
            post.dispatch(station, from, packet, |agenda| {
                last.take_if(|(original, _)| !ptr::eq(*original, packet.bytes));
                Rc::clone(&last.get_or_insert_with(|| (packet.bytes, agenda.copy(packet.bytes))).1)
            });
        }
        let records = outbox.take_records();
        outbox.clear();
        if !records.is_empty() {
            self.start_writing(station, records);
        }
        if has_reported { self.publish() } else { Ok(()) }
    }

    /// Has a letter wait until its station has the time for it or, at a gateway, sends it on.
    #[cold]
    pub(super) fn hold_up(&mut self, letter: Letter) -> Result<(), TrialError> {
        if letter.from == DISK {
            return self.finish_writing(letter.station);
        }
        let Self { now, stations, station_of, layout, agenda, .. } = self;
        match &mut stations[letter.station as usize] {
            Station { node: None, .. } => {}
            Station { capacity: Some(capacity), .. } if !letter.is_received => {
                let received = capacity.take(*now, letter.delivery);
                received.into_iter().for_each(|at| agenda.post(at, Letter { is_received: true, ..letter.clone() }));
            }
            _ => {
                let packet = Packet { to: letter.to, delivery: letter.delivery, bytes: &letter.bytes };
                let mut post = Post { now: *now, stations, station_of, layout, agenda };
                post.dispatch(letter.station, letter.from, packet, |_| Rc::clone(&letter.bytes));
            }
        }
        Ok(())
    }
}

impl Post<'_> {
    #[inline(always)]
    fn dispatch(
        &mut self,
        station: u32,
        from: NodeId,
        packet: Packet<'_>,
        mut bytes: impl FnMut(&mut Agenda) -> Rc<Vec<u8>>,
    ) {
        let (Packet { to, delivery, .. }, length) = (packet, packet.bytes.len());
        let Station { id, links, detours, capacity, .. } = &mut self.stations[station as usize];
        let Some(leaves) = capacity.as_mut().map_or(Some(self.now), |it| it.take(self.now, delivery)) else { return };
        let next = detours.get(&to).copied().unwrap_or(to);
        let (sender, leaves_workspace) = (station as usize, id.workspace() != next.workspace());
        let (link, station) = match links.entry(next) {
            Entry::Occupied(laid) => laid.into_mut(),
            // The way to a gateway or from it, or that of a module which sends aside.
            Entry::Vacant(place) => match self.station_of.get(&next) {
                Some(station) => place.insert((self.layout.link(*id, next), *station)),
                None => return,
            },
        };
        let arrivals = match delivery {
            Delivery::Datagram => link.datagram(leaves, length),
            Delivery::Reliable => link.reliable(leaves, length).into(),
        };
        let (station, fate) = (*station, (arrivals.first(), link.take_troubles()));
        for (end, direction) in [(sender, Direction::Up), (station as usize, Direction::Down)] {
            if let Some(meter) = self.stations[end].meter.as_mut().filter(|_| leaves_workspace) {
                meter.message(self.now, direction, (delivery, length), fate);
            }
        }
        let is_received = self.stations[station as usize].capacity.is_none();
        for at in arrivals {
            let bytes = bytes(self.agenda);
            self.agenda.post(at, Letter { from, to, delivery, station, is_received, bytes });
        }
    }
}
