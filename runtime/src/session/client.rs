//! A client's side of a session. It joins, keeps the shared time, and sends through the host what has no direct link.

mod gateway;
mod links;
mod ownership;
mod pings;
mod receiving;

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::wire::{Malformed, append};
use plugsync_cccm::{Delivery, PeerEvent};
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::{ComponentId, Masters};
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId};

use super::audit::{AUDIT_PERIOD, BoundsAudit};
use super::events::{Connection, Ending, Input, Output};
use super::frame::{Frame, JoinRequest, PROTOCOL, sanitize};
use super::link_stats::PeerFigures;
use super::local_node::{LocalNode, MAX_TIMERS_AT_ONCE, NodeCall};
use super::messages::{BURST, MessageError, MessageLimiter, Recipient};
use super::options::{Joining, Limits, Pass};
use super::output_queue::InputContext;
use super::peer_connection::{Heartbeat, PeerConnection, Tunnel};
use super::rate_limiter::OwnershipLimit;
use super::stalls::{StallDetector, stall_reason};
use crate::clock::{ClockEstimate, idle_pause};
use crate::envelope::{Envelope, Lane};
use crate::link_budget::LinkBudgets;
use crate::{Fault, Node, contacts};
use gateway::Gateway;
use links::{DirectLinks, LinkContext, TunnelledPacket};
use pings::{HostPings, send_in_gateway_tunnel};

pub(super) struct ClientSession {
    pub(super) local: LocalNode,
    pass: Pass,
    joining: Joining,
    /// The connection to the host, or to a gateway that stands in for the host.
    server: Option<PeerConnection>,
    assignment: Option<Assignment>,
    clock: ClockEstimate,
    host_pings: HostPings,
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
    audit: BoundsAudit,
    /// `Time::MAX` unless this is a running server of a cluster, whose store has bounds.
    next_audit: Time,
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
            host_pings: HostPings::default(),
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
            audit: BoundsAudit::default(),
            next_audit: Time::MAX,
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
        let checks = self.links.next_check().min(self.gateway.as_ref().map_or(Time::MAX, Gateway::next_check));
        timer.min(ping).min(waiting).min(checks).min(self.next_audit).min(self.last_received + self.timeout)
    }

    pub(super) fn peers(&self, now: Time) -> Vec<PeerFigures> {
        let (Some(server), Some(assignment)) = (&self.server, &self.assignment) else { return Vec::new() };
        let host = server.figures(assignment.host, now, server.ping_pause(self.clock.pause(), self.timeout, now));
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
                Some(gateway) if self.is_listening => {
                    gateway.handle_player_input(input, &self.links, self.clock.shared(cx.now), cx);
                }
                None if self.is_listening && matches!(input, Input::Opened(_)) => self.handle_link_input(input, cx)?,
                _ => {}
            },
            Input::Direct(from, bytes) => self.deliver(from, bytes, cx)?,
            Input::Saved(_) => self.call_node(cx, Node::saved)?,
            Input::ReadBack(..) => {}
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

    #[inline]
    fn tick(&mut self, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        if cx.now >= self.clock.next_ping().min(self.last_received + self.timeout) {
            self.check_connection(cx)?;
        }
        if let Some(server) = &mut self.server {
            cx.out.send_heartbeat_if_due(server);
        }
        if let Some(gateway) = self.gateway.as_mut().filter(|gateway| cx.now >= gateway.next_check()) {
            gateway.check(&self.links, self.timeout, cx);
        }
        if cx.now >= self.links.next_check() {
            self.with_links(cx, DirectLinks::check);
            self.deliver_from_links(cx)?;
        }
        if cx.now >= self.next_audit {
            self.audit_cluster_stores(cx);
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

    /// Sends the host the flags of this server's entities, and schedules the next audit.
    fn audit_cluster_stores(&mut self, cx: &mut InputContext<'_, '_>) {
        self.next_audit = Time::MAX;
        let Some((node, host)) = self.local.node.as_ref().zip(self.server.as_mut()) else { return };
        let architecture = node.plan().architecture();
        let is_served_here = |store| {
            let connector = architecture.sync_of(store).map(|sync| &architecture.syncs[sync]);
            connector.is_some_and(|it| it.terms.masters == Masters::Servers && it.authority == store)
        };
        for flag in self.audit.run(node, is_served_here, self.clock.shared(cx.now)) {
            cx.out.send(host, &Frame::Flagged(Box::new(flag)));
        }
        if self.audit.has_bounds() {
            self.next_audit = cx.now + AUDIT_PERIOD;
        }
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
        if self.host_pings.may_spare_host(server, self.last_read, usual, cx.now) {
            send_in_gateway_tunnel(Heartbeat::Ping, server.connection, cx.out);
        } else {
            self.host_pings.on_sent(cx.now);
            server.heartbeat = Some((Heartbeat::Ping, server.heartbeat_deadline(usual, cx.now)));
        }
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

/// Whether a module has sent this message straight to another client's copy.
fn is_direct(message: &[u8]) -> bool {
    matches!(Envelope::open(message), Ok((Envelope { lane: Lane::Aside { .. }, .. }, _)))
}
