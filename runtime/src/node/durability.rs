//! Keeps a crash from undoing what a player has been told.
//!
//! Each master has one [commit log](plugsync_cccm::CommitLog), whose readers are the disk, a second server and the
//! session log. Each has one commit gate too, which holds output until the commit that it depends on is safe with
//! every reader that must have that commit.
//!
//! | Reader | Must have | Marks commits safe in |
//! |---|---|---|
//! | The disk | Every commit, under `Synchronous` | [`DiskReader`] |
//! | A second server | Every commit but movement, in a cluster that `confirms` | The cluster's zone server |
//! | The session log | Nothing. It is a probe, and the game goes on without it | |
//!
//! The gate holds messages to players. Messages between servers pass, since they are how a second server reads the log.
//! In a cluster that is saved, that second server is the one with the disk, and only messages to it pass.

mod commit_gate;
mod disk_reader;

use std::collections::BTreeMap;

use plugsync_cluster::Saving;
use plugsync_persistence::SaveBatcher;
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{NodeId, Time};

use super::copies::{StoreCopies, StoreCopy};
use super::events::EventQueues;
use super::io::NodeIo;
use super::verdict::AddressedVerdict;
use super::visit::Visit;
use crate::{Fault, Outbox, Packet};
use commit_gate::{CommitGate, GatedOutput};
use disk_reader::DiskReader;

pub(super) struct Durability {
    /// One gate for each copy that is saved or is a server of a cluster, by the copy's index.
    gates: BTreeMap<usize, CommitGate>,
    /// `None` on a node that saves nothing.
    disk: Option<Box<DiskReader>>,
}

impl Durability {
    pub(super) fn start(plan: &Plan, node: NodeId, copies: &StoreCopies, now: Time, events: &mut EventQueues) -> Self {
        let is_cluster_server = |sync: usize| {
            let connector = &plan.architecture().syncs[sync];
            connector.terms.masters == Masters::Servers && plan.home(connector.authority) == RoleId::of(node)
        };
        let has_reader = |copy: &&StoreCopy| copy.batcher().is_some() || copy.sync().is_some_and(is_cluster_server);
        Self {
            gates: copies.iter().filter(has_reader).map(|copy| (copy.index(), CommitGate::default())).collect(),
            disk: DiskReader::start(copies, now, events).map(Box::new),
        }
    }

    /// Whether any output of this node can have to wait, or any of its stores is saved.
    #[inline]
    pub(super) fn is_enabled(&self) -> bool {
        !self.gates.is_empty()
    }

    pub(super) fn add_player(&mut self, visit: Visit) {
        if let Some(disk) = &mut self.disk {
            disk.add_player(visit);
        }
    }

    /// Drops the held messages for a peer that has left, because the peer may come back under the same id.
    pub(super) fn forget(&mut self, peer: NodeId) {
        for gate in self.gates.values_mut() {
            gate.drop_messages_to(peer);
        }
    }

    /// Holds a final verdict for one of the server's own actors, if its store's strategy waits for the disk. Any other
    /// verdict is returned for delivery. A second server alone is no reason to wait, since the actor dies with this one.
    pub(super) fn pass_or_hold(&mut self, verdict: AddressedVerdict, copies: &StoreCopies) -> Option<AddressedVerdict> {
        let copy = &copies[verdict.copy];
        let must_wait = verdict.update.is_final
            && (copy.batcher().is_some_and(SaveBatcher::is_awaited) || copy.cluster_saving() == Saving::Awaited);
        let Some(gate) = self.gates.get_mut(&verdict.copy).filter(|_| must_wait) else { return Some(verdict) };
        gate.hold(GatedOutput::Verdict(verdict), copy.commit_log());
        None
    }

    /// Runs at the end of each event. It saves what is due, and moves the messages that must wait from the outbox to
    /// their gates. So a message waits for every commit of its event, even one that the module made after sending it.
    pub(super) fn finish_event(&mut self, copies: &mut StoreCopies, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        if let Some(disk) = &mut self.disk {
            disk.save_due(copies, events, io);
        }
        let servers = io.node.workspace().index;
        for (&copy, gate) in &mut self.gates {
            let (log, disk_node) = (copies[copy].commit_log(), copies[copy].cluster_disk_node());
            let is_gated = |to: NodeId| {
                to != NodeId::REGISTRY && disk_node.map_or(to.workspace().index != servers, |disk_node| to != disk_node)
            };
            if let Some(sync) = copies[copy].sync().filter(|_| !gate.is_open(log)) {
                for packet in io.outbox.withhold(sync, is_gated) {
                    gate.hold_message(packet, log);
                }
            }
            if gate.has_disk_hung(log) {
                events.report_fault(Fault::DiskHangs);
            }
        }
    }

    /// Starts a transaction with everything that is unsaved, whatever the strategies say.
    pub(super) fn save_all(&mut self, now: Time, copies: &mut StoreCopies, outbox: &mut Outbox) {
        if let Some(disk) = &mut self.disk {
            disk.save_all(now, copies, outbox);
        }
    }

    /// Ends the transaction in progress, which the driver has made durable.
    pub(super) fn on_saved(&mut self, copies: &mut StoreCopies) {
        if let Some(disk) = &mut self.disk {
            disk.on_saved(copies);
        }
    }

    /// Releases the held output whose commits are safe, in order. Messages go to the outbox. At a verdict, this stops
    /// and returns it, so call this until it returns `None`.
    pub(super) fn release_until_verdict(
        &mut self,
        copies: &mut StoreCopies,
        outbox: &mut Outbox,
    ) -> Option<AddressedVerdict> {
        for (&copy, gate) in &mut self.gates {
            let log = copies[copy].commit_log_mut();
            while let Some(output) = gate.pop_safe(log) {
                match output {
                    GatedOutput::Message { to, delivery, bytes } => {
                        outbox.release(Packet { to, delivery, bytes: &bytes })
                    }
                    GatedOutput::Verdict(verdict) => return Some(verdict),
                }
            }
            log.set_backlogged(gate.is_backlogged(log));
        }
        None
    }
}
