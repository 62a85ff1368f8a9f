//! Starts the game and each workspace instance once they are ready, and removes those that leave.

use std::sync::Arc;

use plugsync_cccm::PeerEvent;
use plugsync_workspace_model::{NodeId, WorkspaceId};

use super::HostSession;
use super::clients::{ClientState, Disconnect};
use super::membership::Membership;
use crate::session::events::{Connection, Ending};
use crate::session::frame::Frame;
use crate::session::output_queue::InputContext;
use crate::{Fault, Node, Outbox};

impl HostSession {
    /// Starts a workspace instance whose nodes are all ready. If the game has not started, starts the game once it can.
    pub(super) fn start_if_ready(&mut self, workspace: WorkspaceId, cx: &mut InputContext<'_, '_>) {
        if cx.out.ending().is_some() {
            return;
        }
        let has_routes = |node| match self.clients.gateway_of(node) {
            Some((gateway, _)) => self.links.has_routes_through(gateway),
            None => !self.links.is_dialing(node),
        };
        let is_node_ready = |node| {
            (self.clients.is_ready(node) && has_routes(node)) || (node == self.slot.node && !self.local.is_started())
        };
        let is_ready = |workspace: &WorkspaceId| self.plan.get().nodes_of(*workspace).all(is_node_ready);
        if let Some(node) = &self.local.node {
            if is_ready(&workspace) && !node.is_departure_pending(workspace) {
                self.start_instances(&[workspace], cx);
            }
            return;
        }
        let slots = &self.admission.slots;
        let has_servers =
            slots.servers().all(|it| is_ready(&it)) && !self.former_servers.are_awaited(&self.links, cx.now);
        if slots.players().len() < self.min_players || !has_servers {
            return;
        }
        let players = Vec::from_iter(slots.players().filter(is_ready));
        if players.len() >= self.min_players {
            let mut instances = Vec::from_iter(slots.servers());
            match self.start_own_node(cx) {
                Ok(node) => instances.extend(players.into_iter().filter(|player| !node.is_departure_pending(*player))),
                Err(fault) => return self.end(fault.into(), cx),
            }
            self.start_instances(&instances, cx);
        }
    }

    fn start_own_node(&mut self, cx: &mut InputContext<'_, '_>) -> Result<&Node, Fault> {
        let (seat, now) = ((self.plan.get(), self.slot.node, self.seed), self.shared_time(cx.now));
        let node = self.local.start(seat, self.slot.plays, self.saved.take().as_ref(), now, cx)?;
        if self.membership.is_logged {
            node.report_operations(self.slot.node);
        }
        Ok(node)
    }

    fn start_instances(&mut self, instances: &[WorkspaceId], cx: &mut InputContext<'_, '_>) {
        let (plan, now) = (Arc::clone(self.plan.get()), self.shared_time(cx.now));
        for instance in instances {
            if !self.admission.slots.is_server(&plan, *instance) {
                self.membership.add_player(*instance, &mut self.clients, cx.out);
            }
            if let (Some(visit), Some(node)) = (self.admission.visit(&plan, *instance, now), &mut self.local.node) {
                node.receive_visit(visit);
                if self.admission.has_grace_for(*instance) {
                    node.keep_for_return(*instance, true);
                }
                self.membership.add_visit(visit);
            }
        }
        let nodes = Vec::from_iter(instances.iter().flat_map(|instance| plan.nodes_of(*instance)));
        for node in &nodes {
            let zones = self.former_servers.zones_of(*node, self.slot.node, &self.links);
            self.membership.registry.give_back(*node, zones);
        }
        self.links.note_change();
        for peer in self.membership.start(&nodes, &self.links, &mut self.clients, cx.out) {
            self.notify_own_node(PeerEvent::Joined(peer), cx);
        }
    }

    /// Closes a connection, and those of the other nodes of its workspace instance.
    pub(super) fn disconnect(&mut self, connection: Connection, reason: Disconnect, cx: &mut InputContext<'_, '_>) {
        if let Some(malformed) = reason.malformed {
            cx.out.note_protocol_error(malformed);
        }
        let Some(client) = self.clients.remove(connection, &reason, cx.out) else { return };
        let Some(node) = client.node else { return };
        let (plan, instance) = (Arc::clone(self.plan.get()), node.workspace());
        let name = plan.node_name(node);
        let why =
            if reason.is_orderly { format!("{name} has stopped") } else { format!("{name} is gone: {}", reason.why) };
        let is_needed = instance == self.slot.node.workspace() || !self.membership.registry.can_spare(instance);
        if client.was_started && is_needed {
            return self.end(if reason.is_orderly { Ending::GameOver(why) } else { Ending::Failed(why) }, cx);
        }
        for player in self.clients.behind(connection) {
            self.disconnect(player, String::from("its gateway is gone").into(), cx);
        }
        self.admission.slots.vacate(&plan, instance, client.was_started);
        self.admission.on_departure(instance, reason.is_orderly, cx.now);
        if let Some(node) =
            self.local.node.as_mut().filter(|_| reason.is_orderly && self.admission.has_grace_for(instance))
        {
            node.keep_for_return(instance, false);
        }
        let reason = Disconnect::new(why, reason.is_orderly);
        let siblings = Vec::from_iter(plan.nodes_of(instance).filter_map(|node| self.clients.connection_of(node)));
        let siblings = Vec::from_iter(siblings.into_iter().filter_map(|it| self.clients.remove(it, &reason, cx.out)));
        for gone in siblings.into_iter().chain([client]) {
            Membership::notify_peers(&gone, &mut self.clients, cx.out);
            if let Some(node) = gone.node {
                self.notify_own_node(PeerEvent::Left(node), cx);
                self.membership.registry.leave(node);
                self.local.budgets().forget(node);
                self.links.remove(node);
                self.links.note_change();
            }
        }
        self.membership.remove_player(instance, &mut self.clients, cx.out);
    }

    /// Lets the drained servers go, and sends the registry's new shard maps to the servers.
    pub(super) fn publish_registry(&mut self, cx: &mut InputContext<'_, '_>) {
        let host = self.slot.node;
        for server in self.membership.registry.drained().into_iter().filter(|server| *server != host.workspace()) {
            let nodes = Vec::from_iter(self.plan.get().nodes_of(server));
            for node in &nodes {
                self.clients.send_to(*node, &Frame::Drained, &[], cx.out);
            }
            if let Some(connection) = nodes.iter().find_map(|node| self.clients.connection_of(*node)) {
                self.disconnect(connection, Disconnect::new("it has been drained".into(), true), cx);
            }
        }
        let mut news = Outbox::default();
        self.membership.registry.publish(self.shared_time(cx.now), &mut news);
        // The clients get a shard map first, since what the host's node then sends may refer to it.
        for packet in news.packets() {
            self.clients.send_message(packet, Some(NodeId::REGISTRY), cx.out);
            self.links.note_change();
        }
        self.links.publish_version(&mut self.clients, cx.out);
        for packet in news.packets().filter(|packet| packet.to == host) {
            self.call_node_or_end(cx, |node, now, outbox, probe| {
                node.receive(now, NodeId::REGISTRY, packet.bytes, outbox, probe)
            });
        }
    }

    /// A node waits for its links, and a returning player until the rules have handled their last departure.
    pub(super) fn start_waiting_clients(&mut self, cx: &mut InputContext<'_, '_>) {
        let waiting = self.clients.iter().filter(|client| client.state == ClientState::Ready);
        for node in Vec::from_iter(waiting.filter_map(|client| client.node())) {
            self.start_if_ready(node.workspace(), cx);
        }
    }
}
