//! What the host does with each frame that a client sends.

use std::sync::Arc;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_workspace_model::{NodeId, Time};

use super::HostSession;
use super::clients::{ClientState, Disconnect, NOT_A_PEER};
use super::returning_players::KeyHolder;
use crate::envelope::{Envelope, Lane};
use crate::session::events::{ChannelBinding, Connection, Notice, REPLACED};
use crate::session::frame::{Frame, JoinRequest, PacketReader, TunnelEvent, sanitize};
use crate::session::messages::BURST;
use crate::session::output_queue::InputContext;
use crate::session::peer_connection::{Heartbeat, Pings, Tunnel};
use crate::{Fault, Node, Observation, Packet};

impl HostSession {
    pub(super) fn bind(&mut self, connection: Connection, binding: ChannelBinding) {
        if let Some(client) = self.clients.get_mut(connection) {
            client.peer.binding = Some(binding);
        }
    }

    pub(super) fn receive(&mut self, connection: Connection, bytes: &[u8], cx: &mut InputContext<'_, '_>) {
        if let Err(reason) = self.try_receive(connection, bytes, cx) {
            self.disconnect(connection, Disconnect { is_for_message: true, ..reason }, cx);
        }
    }

    fn try_receive(
        &mut self,
        connection: Connection,
        bytes: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Disconnect> {
        let (timeout, pause) = (self.clients.timeout(), self.clients.ping_pause());
        let Some(client) = self.clients.get_mut(connection) else { return Ok(()) };
        client.limiter.spend(bytes.len(), cx.now)?;
        let mut packet = PacketReader::new(bytes)?;
        client.peer.on_packet(&packet, bytes.len(), cx.now, pause, timeout);
        let mut has_message = false;
        while let Some((frame, payload)) = packet.next_frame()? {
            // The packet itself has paid for its heartbeat and for one message.
            if !frame.is_heartbeat()
                && std::mem::replace(&mut has_message, true)
                && let Some(client) = self.clients.get_mut(connection)
            {
                client.limiter.spend(0, cx.now)?;
            }
            match frame {
                Frame::Fragment { length } => self.receive_fragment(connection, payload, length, cx)?,
                frame => self.handle_frame(connection, frame, packet.delivery(), payload, cx)?,
            }
        }
        if let Some(client) = self.clients.get_mut(connection).filter(|client| client.slot.is_some()) {
            cx.out.send_heartbeat_if_due(&mut client.peer);
            if client.peer.incoming.is_urgent(cx.now) {
                cx.out.send_feedback(&mut client.peer);
            }
        }
        Ok(())
    }

    fn receive_fragment(
        &mut self,
        connection: Connection,
        part: &[u8],
        length: usize,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Disconnect> {
        let Some(client) = self.clients.get_mut(connection) else { return Ok(()) };
        let whole = client.peer.reassembly.add(part, length, client.limiter.limits.message_bytes);
        if let Some(whole) = whole.map_err(|what| format!("it sent {what}"))?
            && let Some((frame, payload)) = PacketReader::new(&whole)?.next_frame()?
        {
            self.handle_frame(connection, frame, Delivery::Reliable, payload, cx)?;
        }
        Ok(())
    }

    fn handle_frame(
        &mut self,
        connection: Connection,
        frame: Frame<'_>,
        delivery: Delivery,
        payload: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Disconnect> {
        let (shared_now, timeout, pause) =
            (self.shared_time(cx.now), self.clients.timeout(), self.clients.ping_pause());
        let pause_behind_gateway = self.clients.pause_behind_gateway();
        let Some(client) = self.clients.get_mut(connection) else { return Ok(()) };
        let is_gateway = |node: NodeId| self.plan.get().gateways() == Some(node.workspace().index);
        if let Frame::Data { .. } = frame {
            client.peer.on_message(cx.now);
        }
        match (frame, client.state, client.node()) {
            (Frame::Data { far_end: None }, ClientState::Started, Some(from)) => {
                if !client.node_peers.contains_key(&self.slot.node) {
                    return Err(NOT_A_PEER.into());
                }
                let has_entity_limit = client.has_entity_limit();
                self.deliver(connection, from, payload, has_entity_limit, cx)?;
            }
            (Frame::Data { far_end: Some(NodeId::REGISTRY) }, ClientState::Started, Some(from)) => {
                if let Some((connector, run)) = self.membership.registry.hear(from, payload)?
                    && let Some(probe) = &mut cx.probe
                {
                    probe.observe(shared_now, self.slot.node, connector, Observation::Ran(&run));
                }
            }
            (Frame::Data { far_end: Some(to) }, ClientState::Started, Some(from)) => {
                let packet = Packet { to, delivery, bytes: payload };
                self.clients.relay(from, packet, self.local.budgets(), shared_now, cx.out)?;
                self.observe_relayed(payload, cx);
            }
            (Frame::Tunnel { id, event }, _, Some(node)) if is_gateway(node) => {
                self.handle_tunnel_event(Tunnel { carrier: connection, id }, &event, payload, cx);
            }
            (Frame::Address(address), _, Some(node)) if is_gateway(node) => {
                cx.out.notify(Notice::Gateway { node, address: sanitize(address) });
            }
            (Frame::Address(address), ClientState::Admitted, Some(node)) if client.is_server => {
                self.links.on_address(node, sanitize(address));
            }
            (Frame::Dialed { node, is_open }, _, Some(dialer)) if client.is_server => {
                self.links.on_dialed((dialer, node), is_open, cx.out);
                self.start_waiting_clients(cx);
            }
            (Frame::LinkLost(other), _, Some(node)) if client.is_server => self.links.on_lost(node, other, cx.now),
            (Frame::Bye { is_orderly, why }, ..) => return Err(Disconnect::new(sanitize(why), is_orderly)),
            (Frame::Hello { protocol }, ClientState::AwaitingHello, _) => {
                if let Some(request) = self.admission.on_hello(client, protocol, payload, cx)? {
                    self.welcome(connection, &request, None, cx)?;
                }
            }
            (Frame::Proof, ClientState::AwaitingProof, _) => {
                let (holder, request) = self.admission.on_proof(client, payload)?;
                self.welcome(connection, &Decoder::new(&request).take_last()?, Some(holder), cx)?;
            }
            (Frame::Ping { sent, round_trip, report }, _, Some(_)) => {
                client.peer.on_report(report, cx.now);
                client.peer.stats.adopt_round_trip(round_trip);
                let longer = pause_behind_gateway
                    .filter(|_| client.peer.tunnel.is_some() && client.state == ClientState::Started);
                client.peer.pings = if longer.is_some() { Pings::UntilIdle } else { Pings::Always };
                let pong = Heartbeat::Pong {
                    asked: sent - cx.now,
                    shared: shared_now - cx.now,
                    pause: longer.unwrap_or(pause),
                };
                let earlier = client.peer.heartbeat.map_or(Time::MAX, |(_, deadline)| deadline);
                client.peer.heartbeat = Some((pong, earlier.min(client.peer.heartbeat_deadline(pause, cx.now))));
            }
            (Frame::Feedback(feedback), _, Some(node)) => {
                if client.peer.outgoing.on_feedback(feedback, cx.now) {
                    client.read_check.on_feedback(&client.peer, pause, timeout, cx.now);
                    // A challenge would have the client ping the host again.
                    if !client.peer.have_pings_stopped(cx.now)
                        && client.read_check.challenge(pause, timeout, cx.now)
                        && client.peer.outgoing.unread() == 0
                    {
                        cx.out.send(&mut client.peer, &Frame::Challenge);
                    }
                    self.local.budgets().set_capacity(node, client.peer.capacity(), shared_now);
                    self.clients.relay_waiting(node, cx.out);
                }
            }
            (Frame::Message { from: None, to }, ClientState::Started, Some(node)) => {
                // An outage makes a player's messages arrive together.
                let spent = client.messages.spend(payload, BURST + timeout + timeout, cx.now);
                spent.map_err(|error| error.to_string())?;
                self.pass_on_message(node.workspace(), (to, delivery), payload, cx);
            }
            (Frame::Ready, ClientState::Admitted, Some(node)) => {
                client.state = ClientState::Ready;
                self.links.on_ready(node, is_gateway(node), &mut self.clients, cx.out);
                self.start_if_ready(node.workspace(), cx);
            }
            (Frame::DrainMe, ClientState::Started, Some(node)) if client.is_server => {
                // A server that no other can take over from has nothing to wait for.
                if self.membership.registry.drain(node.workspace()).is_err() {
                    cx.out.send(&mut client.peer, &Frame::Drained);
                }
            }
            (Frame::Flagged(flag), ClientState::Started, Some(from)) if client.is_server => {
                self.flags.report(&flag, from, self.plan.get(), shared_now, cx.out);
            }
            (Frame::Report { node, why }, ClientState::Started, Some(from)) => {
                // Only a node that the reported one depends on can have it dropped.
                if let Some(reported) = self.clients.at_node(node).filter(|it| it.node_peers.get(&from) == Some(&true))
                {
                    let connection = reported.peer.connection;
                    self.disconnect(connection, sanitize(why).into(), cx);
                }
            }
            _ => return Err(Malformed("a message out of turn").into()),
        }
        Ok(())
    }

    fn observe_relayed(&self, message: &[u8], cx: &mut InputContext<'_, '_>) {
        if let Some(probe) = &mut cx.probe
            && let Ok((Envelope { lane: Lane::Sync { connector, .. }, .. }, _)) = Envelope::open(message)
            && usize::from(connector) < self.plan.get().epochs().len()
        {
            let relayed = Observation::Relayed { bytes: message.len() };
            probe.observe(cx.now - self.origin, self.slot.node, connector.into(), relayed);
        }
    }

    /// Gives the host's own node a client's message.
    fn deliver(
        &mut self,
        connection: Connection,
        from: NodeId,
        message: &[u8],
        has_entity_limit: bool,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Disconnect> {
        let before = self.local.node.as_ref().filter(|_| has_entity_limit).map(Node::entity_count);
        match self.call_node(cx, |node, now, outbox, probe| node.receive(now, from, message, outbox, probe)) {
            Err(Fault::Malformed(malformed)) => return Err(malformed.into()),
            Err(fault) => self.end(fault.into(), cx),
            Ok(()) => {}
        }
        // The periodic check comes too late for a burst of spawns, which could fill a store.
        if let (Some(before), Some(node)) = (before, &self.local.node)
            && node.entity_count() > before
            && let Some(client) = self.clients.get(connection)
        {
            client.check_ownership(node)?;
        }
        Ok(())
    }

    fn handle_tunnel_event(
        &mut self,
        tunnel: Tunnel,
        event: &TunnelEvent<'_>,
        payload: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) {
        match (event, self.clients.in_tunnel(tunnel)) {
            (TunnelEvent::Opened, None) => self.clients.open_tunnel(tunnel, cx),
            (TunnelEvent::Bound(binding), Some(connection)) => self.bind(connection, *binding),
            (TunnelEvent::Message { .. }, Some(connection)) => self.receive(connection, payload, cx),
            (TunnelEvent::Closed(why), Some(connection)) => self.disconnect(connection, sanitize(why).into(), cx),
            _ => {}
        }
    }

    fn welcome(
        &mut self,
        connection: Connection,
        request: &JoinRequest<'_>,
        holder: Option<KeyHolder>,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Disconnect> {
        let plan = Arc::clone(self.plan.get());
        // A returning player replaces their old connection, which may have died unnoticed.
        if let Some(player) = holder.and_then(|holder| holder.instance)
            && self.admission.slots.is_taken_by_another(player, &request.pass.party)
            && let Some(old) = plan.nodes_of(player).find_map(|node| self.clients.connection_of(node))
        {
            self.disconnect(old, String::from(REPLACED).into(), cx);
        }
        let Some(client) = self.clients.get(connection) else { return Ok(()) };
        let admitted = self.admission.admit(&plan, request, holder, client.peer.tunnel.is_some());
        let slot = admitted.map_err(|problem| problem.to_string())?;
        if let Some(gateway) = client.peer.tunnel.and_then(|tunnel| self.clients.get(tunnel.carrier)?.node()) {
            self.local.budgets().add_link(slot.node, Some(gateway));
        }
        let welcome = Frame::Welcome {
            node: slot.node,
            host: self.slot.node,
            plays: slot.plays.map(|actor| actor.component),
            seed: self.seed,
            timeout: self.clients.timeout(),
            plan: self.plan.encoded_for(slot),
        };
        let is_server = self.admission.slots.is_server(&plan, slot.node.workspace());
        self.clients.admit(connection, slot, is_server, &welcome, cx);
        if let Some(limit) =
            self.clients.players_ownership_limit().filter(|_| plan.is_cluster(slot.node.workspace().index))
        {
            self.clients.send_to(slot.node, &Frame::OwnershipLimit(limit), &[], cx.out);
        }
        Ok(())
    }
}
