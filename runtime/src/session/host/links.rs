//! Which servers and gateways have direct links, so that the host need not relay between them.
//!
//! A server of a cluster listens. Each gateway dials it, and so does each later server. A pair's route is fixed before
//! the later of the two starts, so no message overtakes another by changing routes. If the dial fails, the host relays.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_workspace_model::{NodeId, Time};

use super::clients::ClientTable;
use crate::session::events::Notice;
use crate::session::frame::{Frame, LinkTunnel};
use crate::session::output_queue::OutputQueue;

/// A node's start waits this long for its links.
const DIAL_TIMEOUT: Time = Time::from_secs(3.0);
/// Reports of lost links are collected for this long, to find the one node that they have in common.
const REPORT_WINDOW: Time = Time::from_secs(1.0);
/// Both ends of a lost link are to blame, and the one that may be unable to report a little more.
const BLAME_OF_REPORTER: usize = 2;
const BLAME_OF_REPORTED: usize = 3;

#[derive(Default)]
pub(super) struct LinkTable {
    /// The servers that have given an address, with it.
    addresses: BTreeMap<NodeId, String>,
    /// The servers and gateways that take part, numbered from 1 in the order in which they became ready.
    numbers: BTreeMap<NodeId, u64>,
    last_number: u64,
    /// By dialer and listener, the dials that have had no answer, each with its deadline.
    dials: BTreeMap<(NodeId, NodeId), Time>,
    /// Each open link, in both orders.
    open: BTreeSet<(NodeId, NodeId)>,
    /// Who has lost the link to whom, and when the first of these reports came.
    lost: BTreeSet<(NodeId, NodeId)>,
    first_lost: Time,
    /// See [`Frame::Version`].
    version: u64,
    is_version_stale: bool,
}

impl LinkTable {
    pub(super) fn on_address(&mut self, server: NodeId, address: String) {
        self.addresses.insert(server, address);
    }

    pub(super) fn address_of(&self, server: NodeId) -> Option<&str> {
        self.addresses.get(&server).map(String::as_str)
    }

    /// Whether a server that listens at an address is ready to start.
    pub(super) fn is_ready_at(&self, address: &str) -> bool {
        self.addresses.iter().any(|(server, its)| its == address && self.numbers.contains_key(server))
    }

    /// Has a gateway or a listening server that is ready linked to the earlier ones.
    pub(super) fn on_ready(
        &mut self,
        node: NodeId,
        is_gateway: bool,
        clients: &mut ClientTable,
        out: &mut OutputQueue,
    ) {
        if !is_gateway && !self.addresses.contains_key(&node) {
            return;
        }
        let earlier = Vec::from_iter(self.numbers.keys().copied());
        self.last_number += 1;
        self.numbers.insert(node, self.last_number);
        if !is_gateway {
            clients.send_to(node, &Frame::Version(self.version), &[], out);
        }
        for other in earlier {
            let (dialer, listener) = if self.addresses.contains_key(&other) { (node, other) } else { (other, node) };
            let Some((address, &number)) = self.addresses.get(&listener).zip(self.numbers.get(&listener)) else {
                continue;
            };
            self.dials.insert((dialer, listener), out.now + DIAL_TIMEOUT);
            clients.send_to(dialer, &Frame::Dial { node: listener, number, address }, &[], out);
        }
    }

    pub(super) fn on_dialed(&mut self, (dialer, listener): (NodeId, NodeId), is_open: bool, out: &mut OutputQueue) {
        match self.dials.remove(&(dialer, listener)) {
            Some(_) if is_open => self.open.extend([(dialer, listener), (listener, dialer)]),
            Some(_) => out.notify(Notice::Relaying { from: dialer, to: listener }),
            None => {}
        }
    }

    /// Gives up the dials that are overdue.
    pub(super) fn expire_dials(&mut self, out: &mut OutputQueue) {
        let overdue = self.dials.iter().filter(|(_, deadline)| **deadline <= out.now);
        for pair in Vec::from_iter(overdue.map(|(pair, _)| *pair)) {
            self.on_dialed(pair, false, out);
        }
    }

    /// Whether the routes of a node, or of the players behind it, are not known yet.
    pub(super) fn is_dialing(&self, node: NodeId) -> bool {
        self.dials.keys().any(|(dialer, listener)| *dialer == node || *listener == node)
    }

    /// Whether a gateway has been ready, and has had an answer to each of its dials.
    pub(super) fn has_routes_through(&self, gateway: NodeId) -> bool {
        self.numbers.contains_key(&gateway) && !self.is_dialing(gateway)
    }

    /// What tells `near` of its direct link to a new peer, if the two have one.
    pub(super) fn route(&self, near: NodeId, far: NodeId, clients: &ClientTable) -> Option<Frame<'static>> {
        if self.open.is_empty() {
            return None;
        }
        let is_open = |one, other| self.open.contains(&(one, other));
        let tunnel = match (clients.gateway_of(near), clients.gateway_of(far)) {
            (None, None) if is_open(near, far) => None,
            (None, Some((gateway, id))) if is_open(near, gateway) => Some(LinkTunnel { gateway: Some(gateway), id }),
            (Some((gateway, _)), None) if is_open(gateway, far) => {
                Some(LinkTunnel { gateway: None, id: *self.numbers.get(&far)? })
            }
            _ => return None,
        };
        Some(Frame::Link { node: far, tunnel })
    }

    pub(super) fn on_lost(&mut self, reporter: NodeId, other: NodeId, now: Time) {
        if self.lost.is_empty() {
            self.first_lost = now;
        }
        self.lost.extend(self.open.get(&(reporter, other)));
    }

    /// The node to drop for the links that have been lost, once their other ends have had time to report too.
    ///
    /// It is the one with the most such links. Of two, it is the one that has not reported, and otherwise the later.
    pub(super) fn culprit(&self, now: Time) -> Option<NodeId> {
        let mut blame = BTreeMap::<NodeId, usize>::new();
        for (reporter, other) in self.lost.iter().filter(|_| now - self.first_lost >= REPORT_WINDOW) {
            *blame.entry(*reporter).or_default() += BLAME_OF_REPORTER;
            *blame.entry(*other).or_default() += BLAME_OF_REPORTED;
        }
        blame.into_iter().max_by_key(|(node, blame)| (*blame, self.numbers.get(node))).map(|(node, _)| node)
    }

    pub(super) fn remove(&mut self, node: NodeId) {
        self.addresses.remove(&node);
        if self.numbers.remove(&node).is_some() {
            let is_of_others = |(one, other): &(NodeId, NodeId)| *one != node && *other != node;
            self.dials.retain(|pair, _| is_of_others(pair));
            self.open.retain(is_of_others);
            self.lost.retain(is_of_others);
        }
    }

    /// Notes that servers may have been told of a peer, a plan or a shard map.
    pub(super) fn note_change(&mut self) {
        self.is_version_stale = true;
    }

    /// Ends the changes since the last call with a new version.
    pub(super) fn publish_version(&mut self, clients: &mut ClientTable, out: &mut OutputQueue) {
        if std::mem::take(&mut self.is_version_stale) {
            self.version += 1;
            for server in self.addresses.keys() {
                clients.send_to(*server, &Frame::Version(self.version), &[], out);
            }
        }
    }
}
