//! A client's side of a session. It joins, keeps the shared time, and sends through the host what has no direct link.

mod gateway;
mod links;
mod ownership;

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::wire::{Malformed, append};
use plugsync_cccm::{Delivery, PeerEvent};
use plugsync_persistence::Saved;
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId, limits};

use super::events::{Connection, Ending, Input, Notice, Output};
use super::feedback::decode_rate;
use super::frame::{Frame, JoinRequest, PROTOCOL, PacketReader, TunnelEvent, check_wire_seeds, sanitize};
use super::link_stats::PeerFigures;
use super::local_node::{LocalNode, MAX_TIMERS_AT_ONCE, NodeCall};
use super::messages::{BURST, MessageError, MessageLimiter, Recipient};
use super::options::{Joining, Limits, Pass};
use super::output_queue::InputContext;
use super::peer_connection::{Heartbeat, PeerConnection, Tunnel};
use super::plan_transfer::EncodedPlan;
use super::player_key::{KeyProof, ProofContext};
use super::rate_limiter::OwnershipLimit;
use super::stalls::{StallDetector, stall_reason};
use crate::clock::{ClockEstimate, idle_pause};
use crate::envelope::{Envelope, Lane};
use crate::link_budget::LinkBudgets;
use crate::{Fault, Node, Visit, contacts};
use gateway::Gateway;
use links::{DirectLinks, LinkContext, TunnelledPacket};

pub(super) struct ClientSession {
    pub(super) local: LocalNode,
    pass: Pass,
    joining: Joining,
    /// The connection to the host, or to a gateway that stands in for the host.
    server: Option<PeerConnection>,
    assignment: Option<Assignment>,
    clock: ClockEstimate,
    has_sent_ready: bool,
    peers: BTreeSet<NodeId>,
    players: BTreeSet<WorkspaceId>,
    timeout: Time,
    last_received: Time,
    /// When a reliable packet last arrived.
    last_read: Time,
    /// Finds stalls only if this client holds an authority, since no other client waits for its peers.
    stalls: StallDetector,
    messages: MessageLimiter,
    pub(super) awaited: Vec<WorkspaceId>,
    /// `Some` once this client has been admitted as a gateway.
    gateway: Option<Gateway>,
    links: DirectLinks,
    is_listening: bool,
    /// At a server of a cluster, what each player may own.
    ownership_limit: Option<OwnershipLimit>,
}

/// What the host's `Welcome` says.
struct Assignment {
    node: NodeId,
    host: NodeId,
    plays: Option<ComponentId>,
    seed: Seed,
    plan: Arc<Plan>,
}

/// Why a client cannot go on.
enum ClientError {
    Ended(Ending),
    Malformed(Malformed),
}

impl From<Ending> for ClientError {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

impl From<Fault> for ClientError {
    fn from(fault: Fault) -> Self {
        Self::Ended(fault.into())
    }
}

impl From<Malformed> for ClientError {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

impl ClientSession {
    pub(super) fn new(pass: Pass, joining: Joining, now: Time) -> Self {
        Self {
            local: LocalNode::new(LinkBudgets::of_client()),
            pass,
            clock: ClockEstimate::new(now, joining.has_shared_clock),
            joining,
            server: None,
            assignment: None,
            has_sent_ready: false,
            peers: BTreeSet::new(),
            players: BTreeSet::new(),
            // Longer than the transport's time-out for connecting, since the transport can say better why it failed.
            timeout: Limits::TRUSTING.timeout + Limits::TRUSTING.timeout,
            last_received: now,
            last_read: now,
            stalls: StallDetector::default(),
            messages: MessageLimiter::default(),
            awaited: Vec::new(),
            gateway: None,
            links: DirectLinks::new(pass.secret),
            is_listening: false,
            ownership_limit: None,
        }
    }

    pub(super) fn seat(&self) -> Option<(NodeId, &Arc<Plan>)> {
        self.assignment.as_ref().map(|assignment| (assignment.node, &assignment.plan))
    }

    pub(super) fn plays(&self) -> Option<ComponentId> {
        self.assignment.as_ref()?.plays
    }

    pub(super) fn shared_time(&self, now: Time) -> Time {
        self.clock.shared(now)
    }

    pub(super) fn add_known_plan(&mut self, plan: Arc<Plan>) {
        self.joining.known_plans.push(plan);
    }

    #[inline]
    pub(super) fn next_tick(&self) -> Time {
        let timer = self.local.next_tick().map_or(Time::MAX, |at| self.clock.local(at));
        let ping = if self.assignment.is_some() { self.clock.next_ping() } else { Time::MAX };
        let waiting = self.server.as_ref().and_then(|server| server.heartbeat).map_or(Time::MAX, |(_, at)| at);
        timer.min(ping).min(waiting).min(self.links.next_check()).min(self.last_received + self.timeout)
    }

    pub(super) fn peers(&self, now: Time) -> Vec<PeerFigures> {
        let (Some(server), Some(assignment)) = (&self.server, &self.assignment) else { return Vec::new() };
        let host = server.stats.figures(assignment.host, now, server.ping_pause(self.clock.pause(), self.timeout, now));
        [host].into_iter().chain(self.links.figures(now, self.clock.pause())).collect()
    }

    #[inline]
    pub(super) fn handle(&mut self, input: Input<'_>, cx: &mut InputContext<'_, '_>) {
        match self.try_handle(input, cx) {
            Ok(()) => {}
            Err(ClientError::Ended(ending)) => self.end(ending, cx),
            Err(ClientError::Malformed(malformed)) => {
                cx.out.note_protocol_error(malformed);
                self.end(Ending::Failed(format!("the server sent {}", malformed.0)), cx);
            }
        }
    }

    #[inline]
    fn try_handle(&mut self, input: Input<'_>, cx: &mut InputContext<'_, '_>) -> Result<(), ClientError> {
        let to_server = self.server.as_ref().map(|server| server.connection);
        match input {
            Input::Frame => self.call_node(cx, Node::frame)?,
            _ if cx.out.ending().is_some() => {}
            Input::Tick => self.tick(cx)?,
            Input::Message(connection, bytes) if to_server == Some(connection) => self.receive(bytes, cx)?,
            Input::Opened(connection) if to_server.is_none() => self.send_hello(connection, cx),
            Input::Bound(connection, binding)
                if let Some(server) = self.server.as_mut().filter(|_| to_server == Some(connection)) =>
            {
                server.binding = Some(binding);
            }
            Input::Closed(connection, why) if to_server.is_none_or(|it| it == connection) => {
                return Err(self.lost(sanitize(why)).into());
            }
            Input::Dialed(node, connection) => self.links.on_dialed(node, connection),
            Input::Opened(connection)
            | Input::Bound(connection, _)
            | Input::Message(connection, _)
            | Input::Closed(connection, _) => match &mut self.gateway {
                _ if self.links.has_connection(connection) => self.handle_link_input(input, cx)?,
                Some(gateway) if self.is_listening => gateway.handle_player_input(input, &self.links, cx),
                None if self.is_listening && matches!(input, Input::Opened(_)) => self.handle_link_input(input, cx)?,
                _ => {}
            },
            Input::Direct(from, bytes) => self.deliver(from, bytes, cx)?,
            Input::Saved(_) => self.call_node(cx, Node::saved)?,
            Input::Leave => return Err(Ending::Left.into()),
        }
        Ok(())
    }

    /// Lends the links what they need, unless the session is over.
    fn with_links(&mut self, cx: &mut InputContext<'_, '_>, call: impl FnOnce(&mut DirectLinks, &mut LinkContext<'_>)) {
        if let Some(host) = &mut self.server {
            let (shared_now, pause, timeout) = (self.clock.shared(cx.now), self.clock.pause(), self.timeout);
            let budgets = self.local.budgets();
            call(&mut self.links, &mut LinkContext { host, budgets, out: cx.out, shared_now, pause, timeout });
        }
    }

    /// Handles an input on a connection to another server or a gateway.
    fn handle_link_input(&mut self, input: Input<'_>, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        match (input, &self.assignment) {
            (Input::Opened(connection), Some(assignment)) => self.links.on_opened(connection, assignment.node, cx.out),
            (Input::Closed(connection, _), _) => self.with_links(cx, |links, cx| links.close(connection, cx)),
            (Input::Message(carrier, bytes), _) => {
                let mut tunnelled = None;
                self.with_links(cx, |links, cx| tunnelled = links.receive(carrier, bytes, cx));
                match (tunnelled, self.gateway.as_ref().zip(self.links.node_at(carrier))) {
                    (Some(packet), Some((gateway, server))) => gateway.forward(server, packet, cx.out),
                    (Some(TunnelledPacket { player: id, bytes, .. }), None) => {
                        self.with_links(cx, |links, cx| links.receive_in_tunnel(Tunnel { carrier, id }, bytes, cx));
                    }
                    (None, _) => {}
                }
            }
            _ => {}
        }
        self.deliver_from_links(cx)
    }

    #[inline]
    fn deliver_from_links(&mut self, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        if !self.links.has_arrivals() {
            return Ok(());
        }
        if let Some(((server, why), assignment)) = self.links.failure.take().zip(self.assignment.as_ref()) {
            return Err(Ending::Failed(format!("the link to {} has failed: {why}", assignment.plan.node_name(server))));
        }
        let pause = idle_pause(self.clock.pause(), self.timeout);
        let hears_host = cx.now - self.last_received <= pause + pause;
        while let Some((from, message)) = self.links.next_message(|node| self.peers.contains(&node), hears_host) {
            self.deliver(from, &message, cx)?;
        }
        Ok(())
    }

    pub(super) fn is_listener(&self) -> bool {
        self.gateway.is_some() || self.is_cluster_server()
    }

    fn is_cluster_server(&self) -> bool {
        self.seat().is_some_and(|(node, plan)| plan.is_cluster(node.workspace().index))
    }

    /// Starts to accept connections, if this client is a gateway or a server of a cluster. Returns whether it is.
    pub(super) fn listen(&mut self, address: &str, cx: &mut InputContext<'_, '_>) -> bool {
        // A server that is ready already has its routes.
        self.is_listening = self.gateway.is_some() || (self.is_cluster_server() && !self.has_sent_ready);
        if let Some(server) = self.server.as_mut().filter(|_| self.is_listening) {
            cx.out.send(server, &Frame::Address(address));
            self.send_ready_once_synchronized(cx);
        }
        self.is_listening
    }

    /// Asks the host to drain this node, if it is a running server of a cluster. Returns whether it is.
    pub(super) fn ask_to_be_drained(&mut self, cx: &mut InputContext<'_, '_>) -> bool {
        let is_cluster = self.is_cluster_server();
        let server = self.server.as_mut().filter(|_| is_cluster && self.local.is_started());
        server.map(|server| cx.out.send(server, &Frame::DrainMe)).is_some()
    }

    pub(super) fn send_message(
        &mut self,
        to: Recipient,
        delivery: Delivery,
        bytes: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), MessageError> {
        let server = self.server.as_mut().ok_or(MessageError::NotRunning)?;
        self.messages.spend(bytes, BURST, cx.now)?;
        cx.out.send_as(server, delivery, &Frame::Message { from: None, to }, bytes);
        Ok(())
    }

    fn send_hello(&mut self, connection: Connection, cx: &mut InputContext<'_, '_>) {
        cx.out.push(Output::Allow(connection, Limits::TRUSTING.message_bytes));
        let request = JoinRequest {
            pass: self.pass,
            workspace: self.joining.workspace.as_deref(),
            node: self.joining.node.as_deref(),
            plays: self.joining.plays.clone(),
            credentials: &self.joining.credentials,
            has_key: self.joining.player_key.is_some(),
            wire_seed: self.joining.wire_seed,
        };
        let mut payload = Vec::new();
        append(&request, &mut payload);
        let server = self.server.insert(PeerConnection::new(connection, cx.now));
        cx.out.send_with(server, &Frame::Hello { protocol: PROTOCOL }, &payload);
        self.last_received = cx.now;
    }

    fn receive(&mut self, bytes: &[u8], cx: &mut InputContext<'_, '_>) -> Result<(), ClientError> {
        let Some(server) = &mut self.server else { return Ok(()) };
        let mut packet = PacketReader::new(bytes)?;
        let (delivery, carrier) = (packet.delivery(), server.connection);
        if self.gateway.is_none() && packet.is_tunnelled() {
            let Some((Frame::Tunnel { id, event: TunnelEvent::Message { .. } }, inner)) = packet.next_frame()? else {
                return Err(Malformed("a message out of turn").into());
            };
            self.with_links(cx, |links, cx| links.receive_in_tunnel(Tunnel { carrier, id }, inner, cx));
            return Ok(self.deliver_from_links(cx)?);
        }
        self.last_received = cx.now;
        server.on_packet(&packet, bytes.len(), cx.now, self.clock.pause(), self.timeout);
        // After an outage the host may be about to drop this client, and must learn at once that it reads again.
        let is_overdue = delivery == Delivery::Reliable
            && (cx.now - std::mem::replace(&mut self.last_read, cx.now)).nanos() > self.timeout.nanos() / 2;
        while let Some((frame, payload)) = packet.next_frame()? {
            match frame {
                Frame::Fragment { length } => self.receive_fragment(payload, length, cx)?,
                frame => self.handle_frame(frame, delivery, payload, cx)?,
            }
        }
        if let Some(server) = self.server.as_mut().filter(|server| is_overdue || server.incoming.is_urgent(cx.now)) {
            cx.out.send_feedback(server);
        }
        Ok(self.deliver_from_links(cx)?)
    }

    fn receive_fragment(
        &mut self,
        part: &[u8],
        length: usize,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), ClientError> {
        let Some(server) = &mut self.server else { return Ok(()) };
        let whole = server.reassembly.add(part, length, Limits::TRUSTING.message_bytes);
        if let Some(whole) = whole.map_err(|what| Ending::Failed(format!("the server sent {what}")))?
            && let Some((frame, payload)) = PacketReader::new(&whole)?.next_frame()?
        {
            self.handle_frame(frame, Delivery::Reliable, payload, cx)?;
        }
        Ok(())
    }

    fn handle_frame(
        &mut self,
        frame: Frame<'_>,
        delivery: Delivery,
        payload: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), ClientError> {
        let Some(server) = &mut self.server else { return Ok(()) };
        self.links.versions.has_part_of_next |= frame.is_news();
        match (frame, &self.assignment, self.local.is_started()) {
            (Frame::Data { far_end }, Some(assignment), true) => {
                server.last_message = cx.now;
                self.deliver(far_end.unwrap_or(assignment.host), payload, cx)?
            }
            // A datagram can overtake the `Start` frame.
            (Frame::Data { .. } | Frame::RelayRate { .. } | Frame::Message { .. }, Some(_), false)
                if delivery == Delivery::Datagram => {}
            (Frame::Tunnel { id, event }, ..) if let Some(gateway) = &mut self.gateway => {
                gateway.handle_host_event(Connection(id), &event, payload, cx);
            }
            (Frame::Bye { is_orderly: true, why }, ..) => return Err(Ending::GameOver(sanitize(why)).into()),
            (Frame::Bye { why, .. }, None, _) => return Err(Ending::Refused(sanitize(why)).into()),
            (Frame::Bye { why, .. }, Some(_), _) => return Err(Ending::Dropped(sanitize(why)).into()),
            (Frame::Welcome { node, host, plays, seed, timeout, plan }, None, _) => {
                let plan = plan.decode(&mut self.joining).map_err(|why| Ending::Refused(sanitize(&why)))?;
                check_wire_seeds(plan.architecture().wire_seed(), self.joining.wire_seed)
                    .map_err(|problem| Ending::Refused(problem.to_string()))?;
                let plays = plays.map(|component| ComponentId { workspace: node.workspace().index.into(), component });
                if [node, host].iter().any(|node| plan.role(RoleId::of(*node)).is_none()) {
                    return Err(Malformed("a node that its plan does not have").into());
                }
                self.links.versions.swaps = swaps_of(&plan);
                self.gateway =
                    (plan.gateways() == Some(node.workspace().index)).then(|| Gateway::new(server.connection));
                self.assignment = Some(Assignment { node, host, plays, seed, plan });
                self.timeout = timeout;
                cx.out.notify(Notice::Seated(node));
                self.send_ready_once_synchronized(cx);
            }
            (Frame::Identify(nonce), None, _) if let Some(key) = &self.joining.player_key => {
                let context = ProofContext { nonce, binding: server.binding, invite: self.pass.secret };
                let proof =
                    KeyProof::new(key, &context).ok_or(Ending::Refused("the player's key cannot sign".into()))?;
                let mut payload = Vec::new();
                append(&proof, &mut payload);
                cx.out.send_with(server, &Frame::Proof, &payload);
            }
            (Frame::Message { from: Some(from), to }, _, true) => {
                cx.out.notify(Notice::Message { from, to, bytes: payload.into() });
            }
            (Frame::Awaited(players), _, true) => self.awaited = players,
            (Frame::Drained, Some(_), _) => return Err(Ending::Drained.into()),
            (Frame::Challenge, Some(_), _) => {}
            (Frame::OwnershipLimit(limit), Some(_), _) => self.ownership_limit = Some(limit),
            (Frame::Dial { node, number, address }, Some(_), _) if self.is_listening || self.gateway.is_some() => {
                if let Some(gateway) = &mut self.gateway {
                    gateway.add_server(number, node);
                }
                cx.out.push(Output::Dial(node, address.into()));
            }
            (Frame::Link { node, tunnel }, Some(_), _) => {
                self.check_node_can_exist(node, self.links.route_count())?;
                self.with_links(cx, |links, cx| links.add_route(node, tunnel, cx));
            }
            (Frame::Version(version), Some(_), _) => {
                (self.links.versions.host, self.links.versions.has_part_of_next) = (version, false);
            }
            (Frame::Feedback(feedback), assignment, _) => {
                if server.outgoing.on_feedback(feedback, cx.now)
                    && let Some(assignment) = assignment
                {
                    self.local.budgets().set_capacity(assignment.host, server.capacity(), self.clock.shared(cx.now));
                }
            }
            (Frame::RelayRate { to, rate }, _, true) => {
                if self.peers.contains(&to) {
                    self.local.budgets().set_relay_rate(to, decode_rate(rate), self.clock.shared(cx.now));
                }
            }
            (Frame::Pong { asked, shared, report, pause_ms }, Some(_), _) => {
                // The host's clock measures how long it has held the answer, and may run faster than this one.
                let (asked, pause) = (asked.min(cx.now), Time::from_ms(pause_ms.into()));
                server.on_report(report, cx.now);
                server.stats.on_round_trip(cx.now - asked);
                self.clock.set_pause(pause.min(self.timeout));
                self.clock.on_pong(asked, shared, cx.now);
                self.send_ready_once_synchronized(cx);
            }
            (Frame::Start { peers, players, first, visits }, Some(assignment), false) if self.has_sent_ready => {
                self.clock.start();
                let Assignment { node: id, seed, plan, plays, .. } = assignment;
                let saved = self.joining.is_in_testbed.then(Saved::default);
                let now = self.clock.shared(cx.now);
                let mut node = Node::start(Arc::clone(plan), *id, *seed, now, saved.as_ref(), cx.probe.as_deref_mut())?;
                // The played actor's declared behaviour must not run before the game's own loop replaces it.
                if let Some(actor) = plays {
                    node.take_over(now, *actor, |_| async { Ok(()) })?;
                }
                for visit in visits.into_iter().chain([Visit { workspace: id.workspace(), key: None, first }]) {
                    node.receive_visit(visit);
                }
                self.local.node = Some(node);
                cx.out.notify(Notice::Started(*id));
                for first_node in players {
                    self.update_player(first_node, true, cx)?;
                }
                for peer in peers {
                    self.update_peer(peer, true, cx)?;
                }
            }
            (Frame::Logged, ..) if let Some(node) = &mut self.local.node => node.report_operations(),
            (Frame::Evolve(plan), Some(_), _) => self.evolve(plan, cx)?,
            (Frame::Peer { node, is_here }, _, true) => self.update_peer(node, is_here, cx)?,
            (Frame::Visitor { node: peer, visit }, _, true) if let Some(node) = &mut self.local.node => {
                node.receive_visit(visit);
                self.update_peer(peer, true, cx)?;
            }
            (Frame::Player { first_node, is_here }, _, true) => self.update_player(first_node, is_here, cx)?,
            _ => return Err(Malformed("a message out of turn").into()),
        }
        Ok(())
    }

    fn send_ready_once_synchronized(&mut self, cx: &mut InputContext<'_, '_>) {
        let must_listen_first = self.joining.will_listen && self.is_cluster_server() && !self.is_listening;
        if let Some(server) = &mut self.server
            && self.clock.is_synchronized()
            && !must_listen_first
            && !self.has_sent_ready
        {
            self.has_sent_ready = true;
            cx.out.send(server, &Frame::Ready);
        }
    }

    /// Gives the node a message. A malformed one ends the session if this node depends on its sender, and otherwise
    /// gets the sender reported to the host.
    fn deliver(&mut self, from: NodeId, bytes: &[u8], cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        let before =
            self.ownership_limit.zip(self.local.node.as_ref()).map(|(limit, node)| (limit, node.entity_count()));
        let outcome = self.call_node(cx, |node, now, outbox, probe| node.receive(now, from, bytes, outbox, probe));
        // The periodic check comes too late for a burst of spawns, which could fill a store.
        if let (Some((limit, before)), Some(node), Some(server)) = (before, &self.local.node, &mut self.server)
            && node.entity_count() > before
            && from != NodeId::REGISTRY
            && !node.plan().is_server(from.workspace().index)
            && let Err(why) = limit.check(node, from.workspace())
        {
            cx.out.send(server, &Frame::Report { node: from, why: &why });
        }
        let (Err(Fault::Malformed(malformed)), Some(assignment), Some(server)) =
            (&outcome, &self.assignment, &mut self.server)
        else {
            return Ok(outcome?);
        };
        cx.out.note_protocol_error(*malformed);
        let Assignment { node, host, plan, .. } = assignment;
        if from == *host || from == NodeId::REGISTRY || contacts(plan, *node).contains(&from) {
            return Err(Ending::Failed(format!("{} sent {}", plan.node_name(from), malformed.0)));
        }
        cx.out.send(server, &Frame::Report { node: from, why: &format!("it sent {}", malformed.0) });
        Ok(())
    }

    fn evolve(&mut self, plan: EncodedPlan<'_>, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        let plan = plan.decode(&mut self.joining).map_err(|why| Ending::Failed(sanitize(&why)))?;
        let Some(assignment) = &mut self.assignment else { return Ok(()) };
        assignment.plan.architecture().check_successor(plan.architecture()).map_err(|_| Fault::NotASuccessor)?;
        assignment.plan = Arc::clone(&plan);
        self.links.versions.swaps = swaps_of(&plan);
        self.call_node(cx, |node, now, outbox, probe| node.evolve(now, plan, outbox, probe))?;
        cx.out.notify(Notice::Evolved);
        Ok(())
    }

    fn update_peer(&mut self, peer: NodeId, is_here: bool, cx: &mut InputContext<'_, '_>) -> Result<(), ClientError> {
        self.check_node_can_exist(peer, self.peers.len())?;
        let event = if is_here {
            self.peers.insert(peer);
            PeerEvent::Joined(peer)
        } else {
            self.peers.remove(&peer);
            PeerEvent::Left(peer)
        };
        self.call_node(cx, |node, now, outbox, probe| node.peer(now, event, outbox, probe))?;
        if !is_here {
            self.with_links(cx, |links, cx| links.remove_route(peer, cx));
            self.local.budgets().forget(peer);
        }
        Ok(())
    }

    fn update_player(
        &mut self,
        first_node: NodeId,
        is_here: bool,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Malformed> {
        self.check_node_can_exist(first_node, self.players.len())?;
        match (is_here, first_node.workspace()) {
            (true, player) if self.players.insert(player) => cx.out.notify(Notice::PlayerJoined(player)),
            (false, player) if self.players.remove(&player) => cx.out.notify(Notice::PlayerLeft(player)),
            _ => {}
        }
        Ok(())
    }

    /// Bounds the memory that a host can make this client spend on `known` nodes.
    fn check_node_can_exist(&self, node: NodeId, known: usize) -> Result<(), Malformed> {
        let is_in_plan = self.seat().is_some_and(|(_, plan)| plan.role(RoleId::of(node)).is_some());
        let is_possible = is_in_plan && known <= limits::INSTANCES as usize;
        if is_possible { Ok(()) } else { Err(Malformed("news of a node that cannot exist")) }
    }

    #[inline]
    fn tick(&mut self, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        if cx.now >= self.clock.next_ping().min(self.last_received + self.timeout) {
            self.check_connection(cx)?;
        }
        if let Some(server) = &mut self.server {
            cx.out.send_heartbeat_if_due(server);
        }
        if cx.now >= self.links.next_check() {
            self.with_links(cx, DirectLinks::check);
            self.deliver_from_links(cx)?;
        }
        let shared_now = self.clock.shared(cx.now);
        for _ in 0..MAX_TIMERS_AT_ONCE {
            if self.local.next_tick().is_none_or(|at| at > shared_now) {
                break;
            }
            self.call_node(cx, Node::tick)?;
        }
        Ok(())
    }

    /// Applies the time-outs, and sends a ping if one is due.
    fn check_connection(&mut self, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        let timeout_s = self.timeout.ms() / 1e3;
        if self.local.is_started() && cx.now >= self.clock.next_ping() + self.timeout {
            return Err(Ending::Dropped(format!("it stood still for more than {timeout_s} s")));
        }
        if cx.now >= self.last_received + self.timeout {
            return Err(self.lost(format!("it did not answer within {timeout_s} s")));
        }
        let (Some(server), Some(_)) = (&mut self.server, &self.assignment) else { return Ok(()) };
        // A stall is checked at each ping, so a connection that a stall has silenced must not count as idle.
        let (usual, shared_now) = (self.clock.pause(), self.clock.shared(cx.now));
        let mut is_stalled = false;
        if let Some(node) = &self.local.node {
            node.awaited_peers(shared_now, |_, _| is_stalled = true);
        }
        self.clock
            .on_ping_sent(cx.now, if is_stalled { usual } else { server.ping_pause(usual, self.timeout, cx.now) });
        server.stats.update_rates(cx.now);
        server.heartbeat = Some((Heartbeat::Ping, server.heartbeat_deadline(usual, cx.now)));
        if let Some(node) = &self.local.node {
            for peer in
                self.stalls.offenders(node, shared_now, (self.clock.next_ping() - cx.now, self.timeout), |_| false)
            {
                cx.out.send(server, &Frame::Report { node: peer, why: &stall_reason(self.timeout) });
            }
            for (peer, why) in self.ownership_limit.iter().flat_map(|it| ownership::offenders(*it, node, &self.peers)) {
                cx.out.send(server, &Frame::Report { node: peer, why: &why });
            }
        }
        Ok(())
    }

    fn lost(&self, why: String) -> Ending {
        if self.assignment.is_some() { Ending::Lost(why) } else { Ending::Refused(why) }
    }

    /// Calls the node, if it has started, and sends its messages.
    #[inline]
    fn call_node(&mut self, cx: &mut InputContext<'_, '_>, call: impl NodeCall) -> Result<(), Fault> {
        let Self { local, server, assignment, joining, clock, links, .. } = self;
        local.call(clock.shared(cx.now), cx, call, |node, packet, out| {
            let (Some(server), Some(assignment)) = (&mut *server, &assignment) else { return };
            if links.send(packet, out) {
                return;
            }
            if node.has_peer(packet.to) {
                let far_end = Some(packet.to).filter(|to| *to != assignment.host);
                out.send_message(server, packet.delivery, far_end, packet.bytes);
            } else if joining.is_in_testbed && is_direct(packet.bytes) {
                // A module sends this to save the hop through the host, so it is useless without a direct link.
                out.send_direct(packet.to, packet.bytes);
            }
        })
    }

    #[cold]
    fn end(&mut self, ending: Ending, cx: &mut InputContext<'_, '_>) {
        if let Some(server) = self.server.take() {
            let why = match &ending {
                Ending::Refused(why) | Ending::Failed(why) => format!("it says: {why}"),
                Ending::Fault(fault) => format!("it says: {fault}"),
                _ => "it has left".into(),
            };
            cx.out.close(server, ending.is_orderly(), &why);
        }
        if let Some(gateway) = self.gateway.take() {
            gateway.close(ending.is_orderly(), cx);
        }
        self.links.close_all(cx.out);
        cx.out.end(ending);
        // Failing a call is not answering it, so the probe sees none of what follows.
        cx.probe = None;
        // This fails the calls that the actors wait for. An actor may stop with an error, but the session is over anyway.
        for peer in std::mem::take(&mut self.peers) {
            let _ = self.call_node(cx, |node, now, outbox, probe| node.peer(now, PeerEvent::Left(peer), outbox, probe));
        }
    }
}

fn swaps_of(plan: &Plan) -> u64 {
    plan.epochs().iter().copied().map(u64::from).sum()
}

/// Whether a module has sent this message straight to another client's copy.
fn is_direct(message: &[u8]) -> bool {
    matches!(Envelope::open(message), Ok((Envelope { lane: Lane::Aside { .. }, .. }, _)))
}
