//! The host's side of a session. It passes each input to the part that owns the state for it:
//!
//! | Part | Owns |
//! |---|---|
//! | [`ClientTable`] | The connections, their heartbeats and limits, the routes for relaying, and gateways' tunnels |
//! | [`Admission`] | The secrets, the slots and the keys of returning players |
//! | [`Membership`] | Which nodes are running, and the registry of a cluster |
//! | [`LinkTable`] | Which servers and gateways have direct links |
//! | [`CurrentPlan`] | The plan, and its encodings for clients |
//! | [`LocalNode`] | The host's own node |

mod admission;
mod audit;
mod clients;
mod heartbeat;
mod links;
mod membership;
mod plans;
mod relay_queue;
mod returning_players;
mod slots;

use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Delivery, PeerEvent};
use plugsync_persistence::Saved;
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Problem, Seed, Time, WorkspaceId};

use super::events::{ChannelBinding, Connection, Ending, GATEWAY_IS_GONE, Input, Notice, REPLACED};
use super::frame::{Frame, JoinRequest, PacketReader, TunnelEvent, sanitize};
use super::link_stats::PeerFigures;
use super::local_node::{LocalNode, MAX_TIMERS_AT_ONCE, NodeCall};
use super::messages::{BURST, MessageError, Recipient, check_length};
use super::options::{Hosting, Limits, Secret, Secrets};
use super::output_queue::InputContext;
use super::peer_connection::{Heartbeat, PeerConnection, Tunnel};
use super::stalls::{StallDetector, stall_reason};
use crate::envelope::{Envelope, Lane};
use crate::link_budget::LinkBudgets;
use crate::{Fault, Node, Observation, Outbox, Packet, Standing};
use admission::Admission;
use audit::BoundsAudit;
use clients::{ClientState, ClientTable, Disconnect, NOT_A_PEER};
pub use heartbeat::ping_pause;
use links::LinkTable;
use membership::Membership;
use plans::CurrentPlan;
use returning_players::KeyHolder;
use slots::{Slot, slot_of_host};

/// How often the host checks its clients for time-outs, and audits its stores.
const CHECK_PERIOD: Time = Time::from_ms(100.0);
/// A shorter wait for a player is taken to be that player's latency.
const NOTICEABLE_WAIT: Time = Time::from_ms(500.0);

pub(super) struct HostSession {
    pub(super) local: LocalNode,
    clients: ClientTable,
    admission: Admission,
    membership: Membership,
    links: LinkTable,
    plan: CurrentPlan,
    stalls: StallDetector,
    /// The players whom the clients were last told that the game waits for.
    pub(super) awaited: Vec<WorkspaceId>,
    audit: BoundsAudit,
    slot: Slot,
    seed: Seed,
    /// The game starts once this many players are ready.
    min_players: usize,
    /// The stored world, until the node starts from it.
    saved: Option<Saved>,
    /// The local time at which the shared clock read zero.
    origin: Time,
    next_check: Time,
}

impl HostSession {
    pub(super) fn new(plan: Arc<Plan>, secrets: Secrets, mut hosting: Hosting, now: Time) -> Result<Self, Problem> {
        let slot = slot_of_host(&plan, &hosting)?;
        let mut origin = Time::ZERO;
        if !hosting.is_in_testbed {
            Problem::unless_within("timeout_s", hosting.limits.timeout.ms() / 1e3, Limits::TIMEOUT_S)?;
            if let Some(problem) = hosting.saved.as_ref().and_then(|_| hosting.obstacle_to_saving(&plan)) {
                return Err(problem);
            }
            origin = now - hosting.saved.as_ref().map_or(Time::ZERO, Saved::resumes_at);
        }
        Ok(Self {
            local: LocalNode::new(LinkBudgets::of_host()),
            clients: ClientTable::new(hosting.limits),
            admission: Admission::new(&plan, slot.node, secrets, &mut hosting),
            membership: Membership::new(&plan, !hosting.is_in_testbed, hosting.is_logged),
            links: LinkTable::default(),
            plan: CurrentPlan::new(plan),
            stalls: StallDetector::default(),
            awaited: Vec::new(),
            audit: BoundsAudit::new(hosting.audit),
            slot,
            seed: hosting.seed,
            min_players: hosting.least_players,
            saved: hosting.saved,
            origin,
            next_check: now,
        })
    }

    pub(super) fn seat(&self) -> (NodeId, &Arc<Plan>) {
        (self.slot.node, self.plan.get())
    }

    pub(super) fn plays(&self) -> Option<ComponentId> {
        self.slot.plays
    }

    pub(super) fn shared_time(&self, now: Time) -> Time {
        now - self.origin
    }

    #[inline]
    pub(super) fn next_tick(&self) -> Time {
        self.local.next_tick().map_or(self.next_check, |at| self.next_check.min(at + self.origin))
    }

    pub(super) fn peers(&self, now: Time) -> Vec<PeerFigures> {
        let pause = |peer: &PeerConnection| peer.ping_pause(self.clients.ping_pause(), self.clients.timeout(), now);
        self.clients.iter().filter_map(|it| Some(it.peer.stats.figures(it.node()?, now, pause(&it.peer)))).collect()
    }

    pub(super) fn standings(&self) -> Vec<(usize, Standing)> {
        self.membership.registry.standings()
    }

    pub(super) fn reserve(&mut self, party: Secret, workspace: WorkspaceId) {
        self.admission.slots.reserve(party, workspace);
    }

    #[inline]
    pub(super) fn handle(&mut self, input: Input<'_>, cx: &mut InputContext<'_, '_>) {
        match input {
            Input::Frame => self.call_node_or_end(cx, Node::frame),
            Input::Opened(connection) => self.clients.open(PeerConnection::new(connection, cx.now), cx),
            _ if cx.out.ending().is_some() => {}
            Input::Bound(connection, binding) => self.bind(connection, binding),
            Input::Message(connection, bytes) => self.receive(connection, bytes, cx),
            Input::Closed(connection, why) => self.disconnect(connection, sanitize(why).into(), cx),
            Input::Tick => self.tick(cx),
            Input::Saved(Ok(())) => self.call_node_or_end(cx, Node::saved),
            Input::Saved(Err(why)) => self.end(Ending::Failed(why.into()), cx),
            Input::Leave => self.end(Ending::Left, cx),
            Input::Dialed(..) | Input::Direct(..) => {}
        }
        if self.membership.registry.has_connectors() {
            self.publish_registry(cx);
        }
    }

    pub(super) fn evolve(&mut self, next: &Plan, cx: &mut InputContext<'_, '_>) -> Result<(), Problem> {
        self.plan.evolve(next)?;
        // The clients get the plan first, since the messages of the node's swaps refer to it.
        for client in self.clients.iter_mut() {
            if let Some(slot) = client.slot {
                cx.out.send(&mut client.peer, &Frame::Evolve(self.plan.encoded_for(slot)));
            }
        }
        let plan = Arc::clone(self.plan.get());
        self.membership.on_new_plan(&plan, &mut self.clients, cx.out);
        self.call_node_or_end(cx, |node, now, outbox, probe| node.evolve(now, plan, outbox, probe));
        cx.out.notify(Notice::Evolved);
        self.links.note_change();
        self.links.publish_version(&mut self.clients, cx.out);
        Ok(())
    }

    pub(super) fn drain_server(&mut self, server: WorkspaceId, cx: &mut InputContext<'_, '_>) -> Result<(), Problem> {
        self.membership.registry.drain(server)?;
        self.publish_registry(cx);
        Ok(())
    }

    pub(super) fn stop_waiting_for_players(&mut self, cx: &mut InputContext<'_, '_>) {
        self.min_players = 0;
        self.start_if_ready(self.slot.node.workspace(), cx);
        self.publish_registry(cx);
    }

    pub(super) fn send_message(
        &mut self,
        to: Recipient,
        delivery: Delivery,
        bytes: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), MessageError> {
        check_length(bytes).map(|()| self.pass_on_message(self.slot.node.workspace(), (to, delivery), bytes, cx))
    }

    /// Gives a message of the game's own to the game loops that it is for.
    fn pass_on_message(
        &mut self,
        from: WorkspaceId,
        (to, delivery): (Recipient, Delivery),
        bytes: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) {
        let is_for = |node: NodeId| to == Recipient::Everyone || to == Recipient::Player(node.workspace());
        if to == Recipient::Server || is_for(self.slot.node) {
            cx.out.notify(Notice::Message { from, to, bytes: bytes.into() });
        }
        for client in self.clients.game_loops().filter(|client| client.node().is_some_and(is_for)) {
            cx.out.send_as(&mut client.peer, delivery, &Frame::Message { from: Some(from), to }, bytes);
        }
    }

    fn bind(&mut self, connection: Connection, binding: ChannelBinding) {
        if let Some(client) = self.clients.get_mut(connection) {
            client.peer.binding = Some(binding);
        }
    }

    fn receive(&mut self, connection: Connection, bytes: &[u8], cx: &mut InputContext<'_, '_>) {
        if let Err(reason) = self.try_receive(connection, bytes, cx) {
            self.disconnect(connection, reason, cx);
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
        let Some(client) = self.clients.get_mut(connection) else { return Ok(()) };
        let is_gateway = |node: NodeId| self.plan.get().gateways() == Some(node.workspace().index);
        if let Frame::Data { .. } = frame {
            client.peer.last_message = cx.now;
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
                if let Some((connector, turn, verdict)) = self.membership.registry.hear(from, payload)?
                    && let Some(probe) = &mut cx.probe
                {
                    probe.observe(
                        shared_now,
                        self.slot.node,
                        connector,
                        Observation::DecidedElsewhere { turn: &turn, verdict },
                    );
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
                let pong = Heartbeat::Pong { asked: sent - cx.now, shared: shared_now - cx.now, pause };
                let earlier = client.peer.heartbeat.map_or(Time::MAX, |(_, deadline)| deadline);
                client.peer.heartbeat = Some((pong, earlier.min(client.peer.heartbeat_deadline(pause, cx.now))));
            }
            (Frame::Feedback(feedback), _, Some(node)) => {
                if client.peer.outgoing.on_feedback(feedback, cx.now) {
                    client.read_check.on_feedback(&client.peer, pause, timeout, cx.now);
                    if client.read_check.challenge(pause, timeout, cx.now) && client.peer.outgoing.unread() == 0 {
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

    /// Starts a workspace instance whose nodes are all ready. If the game has not started, starts the game once it can.
    fn start_if_ready(&mut self, workspace: WorkspaceId, cx: &mut InputContext<'_, '_>) {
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
        if slots.players().len() < self.min_players || !slots.servers().all(|server| is_ready(&server)) {
            return;
        }
        let players = Vec::from_iter(slots.players().filter(is_ready));
        if players.len() >= self.min_players {
            let instances = Vec::from_iter(slots.servers().chain(players));
            match self.start_own_node(cx) {
                Ok(()) => self.start_instances(&instances, cx),
                Err(fault) => self.end(fault.into(), cx),
            }
        }
    }

    fn start_own_node(&mut self, cx: &mut InputContext<'_, '_>) -> Result<(), Fault> {
        let (plan, now, saved) = (Arc::clone(self.plan.get()), self.shared_time(cx.now), self.saved.take());
        let mut node = Node::start(plan, self.slot.node, self.seed, now, saved.as_ref(), cx.probe.as_deref_mut())?;
        // The played actor's declared behaviour must not run before the game's own loop replaces it.
        if let Some(actor) = self.slot.plays {
            node.take_over(now, actor, |_| async { Ok(()) })?;
        }
        self.local.node = Some(node);
        cx.out.notify(Notice::Started(self.slot.node));
        Ok(())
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
        self.links.note_change();
        for peer in self.membership.start(&nodes, &self.links, &mut self.clients, cx.out) {
            self.notify_own_node(PeerEvent::Joined(peer), cx);
        }
    }

    /// Closes a connection, and those of the other nodes of its workspace instance.
    fn disconnect(&mut self, connection: Connection, reason: Disconnect, cx: &mut InputContext<'_, '_>) {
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
            self.disconnect(player, String::from(GATEWAY_IS_GONE).into(), cx);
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
    fn publish_registry(&mut self, cx: &mut InputContext<'_, '_>) {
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

    #[inline]
    fn tick(&mut self, cx: &mut InputContext<'_, '_>) {
        if cx.now >= self.next_check {
            self.next_check = self.next_check.next_tick_after(cx.now, CHECK_PERIOD);
            self.run_checks(cx);
        }
        for _ in 0..MAX_TIMERS_AT_ONCE {
            if cx.out.ending().is_some() || self.next_tick() > cx.now {
                break;
            }
            self.call_node_or_end(cx, Node::tick);
        }
    }

    fn run_checks(&mut self, cx: &mut InputContext<'_, '_>) {
        let (now, timeout) = (self.shared_time(cx.now), self.clients.timeout());
        // Looking one period ahead keeps the wait for a dead client within the time-out.
        let mut offenders = self.clients.check(self.local.node.as_ref(), CHECK_PERIOD, cx);
        if let Some(node) = &self.local.node {
            let client_of = |peer| self.clients.get(self.clients.connection_of(peer)?);
            // A client that stops reading its backlog is dropped for that.
            let is_downloading = |peer| client_of(peer).is_some_and(|client| client.peer.outgoing.has_backlog());
            for peer in self.stalls.offenders(node, now, (CHECK_PERIOD, timeout), is_downloading) {
                offenders
                    .extend(self.clients.connection_of(peer).map(|connection| (connection, stall_reason(timeout))));
            }
        }
        self.links.expire_dials(cx.out);
        let cut_off = self.links.culprit(cx.now).and_then(|node| self.clients.connection_of(node));
        offenders.extend(cut_off.map(|connection| (connection, "its direct links to other servers are broken".into())));
        for (connection, why) in offenders {
            self.disconnect(connection, why.into(), cx);
        }
        let Some(node) = &mut self.local.node else { return self.start_if_ready(self.slot.node.workspace(), cx) };
        self.audit.run(node, now, cx.out);
        node.watch_whole_world(now, |store| self.membership.is_logged || self.audit.has_bounds(store));
        let node = &*node;
        let mut awaited = Vec::new();
        node.awaited_peers(now, |peer, since| {
            awaited.extend((now - since > NOTICEABLE_WAIT).then_some(peer.workspace()))
        });
        awaited.sort_unstable();
        awaited.dedup();
        if awaited != self.awaited {
            for client in self.clients.game_loops() {
                cx.out.send(&mut client.peer, &Frame::Awaited(awaited.clone()));
            }
            self.awaited = awaited;
        }
        for player in self.admission.take_overdue(cx.now, |player| node.is_departure_pending(player)) {
            self.call_node_or_end(cx, |node, now, outbox, probe| node.give_up_on(now, player, outbox, probe));
        }
        self.start_waiting_clients(cx);
    }

    /// A node waits for its links, and a returning player until the rules have handled their last departure.
    fn start_waiting_clients(&mut self, cx: &mut InputContext<'_, '_>) {
        let waiting = self.clients.iter().filter(|client| client.state == ClientState::Ready);
        for node in Vec::from_iter(waiting.filter_map(|client| client.node())) {
            self.start_if_ready(node.workspace(), cx);
        }
    }

    fn notify_own_node(&mut self, event: PeerEvent, cx: &mut InputContext<'_, '_>) {
        self.call_node_or_end(cx, |node, now, outbox, probe| node.peer(now, event, outbox, probe));
    }

    /// Calls the host's own node, if it has started, and sends its messages.
    #[inline]
    fn call_node(&mut self, cx: &mut InputContext<'_, '_>, call: impl NodeCall) -> Result<(), Fault> {
        let Self { local, clients, membership, origin, .. } = self;
        let mut reported = Ok(());
        local.call(cx.now - *origin, cx, call, |node, packet, out| {
            if packet.to == NodeId::REGISTRY {
                reported = reported.and(membership.registry.hear(node.id(), packet.bytes).map(drop));
            } else {
                clients.send_message(packet, None, out);
            }
        })?;
        Ok(reported?)
    }

    #[inline]
    fn call_node_or_end(&mut self, cx: &mut InputContext<'_, '_>, call: impl NodeCall) {
        if let Err(fault) = self.call_node(cx, call) {
            self.end(fault.into(), cx);
        }
    }

    #[cold]
    fn end(&mut self, ending: Ending, cx: &mut InputContext<'_, '_>) {
        if cx.out.ending().is_some() {
            return;
        }
        let why = match &ending {
            Ending::GameOver(why) => why.clone(),
            Ending::Left => "the server has stopped".into(),
            _ => format!("the server cannot go on: {ending}"),
        };
        let nodes = self.clients.remove_all(ending.is_orderly(), &why, cx.out);
        self.membership = Membership::new(self.plan.get(), false, false);
        cx.out.end(ending);
        for node in nodes {
            self.notify_own_node(PeerEvent::Left(node), cx);
        }
        self.call_node_or_end(cx, |node, now, outbox, _| {
            node.save_all(now, outbox);
            Ok(())
        });
    }
}
