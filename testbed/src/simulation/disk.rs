//! The server's disk, and a restart from what is on it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use plugsync_persistence::{Key, Record, Saved};
use plugsync_runtime::{Delivery, Node, Registry};
use plugsync_workspace_model::{NodeId, WorkspaceId};

use super::Simulation;
use crate::TrialError;
use crate::agenda::{Agenda, Letter};

/// The sender of the word that a transaction is durable. No node has this id.
pub(super) const DISK: NodeId = NodeId::new(WorkspaceId { index: u16::MAX, instance: u32::MAX }, 0);

#[derive(Default)]
pub(super) struct Disk {
    pub(super) saved: Saved,
    /// The transactions that a crash would lose, each with its station.
    under_way: Vec<(u32, Vec<Record>)>,
}

impl Simulation<'_> {
    /// What is durable.
    pub fn saved(&self) -> &Saved {
        &self.disk.saved
    }

    /// Starts the server again from its disk, after it has [crashed](Self::crash). Every player comes back at once.
    pub fn restart(&mut self) -> Result<(), TrialError> {
        let server = self.plan.nodes_of(self.layout.host().workspace());
        let nodes = Vec::from_iter(BTreeSet::from_iter(self.nodes().map(Node::id).chain(server)));
        for id in nodes.iter().map(|node| node.workspace()) {
            self.disk.saved.apply(&Record::Player { id, key: Some(key_of(id)) });
        }
        self.disk.saved.time = self.now;
        self.disk.under_way.clear();
        (self.stations, self.station_of, self.pings) = Default::default();
        (self.agenda, self.registry) = (Agenda::default(), Registry::new(Arc::clone(&self.plan)));
        self.add(&nodes, true)
    }

    #[cold]
    pub(super) fn start_writing(&mut self, station: u32, records: Vec<Record>) {
        let to = self.stations[station as usize].id;
        let (delivery, bytes) = (Delivery::Reliable, Rc::default());
        let word = Letter { from: DISK, to, delivery, station, is_received: false, bytes };
        self.agenda.post(self.now + self.layout.deployment(to).disk, word);
        self.disk.under_way.push((station, records));
    }

    pub(super) fn finish_writing(&mut self, station: u32) -> Result<(), TrialError> {
        let is_running = self.stations[station as usize].node.is_some();
        let done = self.disk.under_way.extract_if(.., |(of, _)| *of == station).filter(|_| is_running);
        done.flat_map(|(_, records)| records).for_each(|record| self.disk.saved.apply(&record));
        self.drive(station, Node::saved)
    }
}

fn key_of(WorkspaceId { index, instance }: WorkspaceId) -> Key {
    let mut key = Key::default();
    key[..8].copy_from_slice(&(u64::from(index) << 32 | u64::from(instance)).to_le_bytes());
    key
}
