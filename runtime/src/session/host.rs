//! The host's side of a session. It passes each input to the part that owns the state for it:
//!
//! | Part | Owns |
//! |---|---|
//! | [`ClientTable`] | The connections, their heartbeats and limits, the routes for relaying, and gateways' tunnels |
//! | [`Admission`] | The secrets, the slots and the keys of returning players |
//! | [`Membership`] | Which nodes are running, and the registry of a cluster |
//! | [`LinkTable`] | Which servers and gateways have direct links |
//! | [`FormerServers`] | The servers and zones that a cluster had under its last host |
//! | [`CurrentPlan`] | The plan, and its encodings for clients |
//! | [`LocalNode`] | The host's own node |

mod admission;
mod clients;
mod former_servers;
mod heartbeat;
mod lifecycle;
mod links;
mod membership;
mod plans;
mod receiving;
mod relay_queue;
mod returning_players;
mod slots;

use std::sync::Arc;

use plugsync_cccm::{Delivery, PeerEvent};
use plugsync_persistence::Saved;
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Problem, Seed, Time, WorkspaceId};

use super::audit::{BoundsAudit, FlagReporter};
use super::events::{Ending, Input, Notice};
use super::frame::{Frame, sanitize};
use super::link_stats::PeerFigures;
use super::local_node::{LocalNode, MAX_TIMERS_AT_ONCE, NodeCall};
use super::messages::{MessageError, Recipient, check_length};
use super::options::{Hosting, Limits, Secret, Secrets};
use super::output_queue::InputContext;
use super::peer_connection::PeerConnection;
use super::stalls::{StallDetector, stall_reason};
use crate::link_budget::LinkBudgets;
use crate::placement::is_store_divided;
use crate::{Fault, Node, Standing};
use admission::Admission;
use clients::ClientTable;
use former_servers::FormerServers;
pub(super) use heartbeat::max_ping_pause;
pub use heartbeat::ping_pause;
use links::LinkTable;
use membership::Membership;
use plans::CurrentPlan;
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
    former_servers: FormerServers,
    plan: CurrentPlan,
    stalls: StallDetector,
    /// The players whom the clients were last told that the game waits for.
    pub(super) awaited: Vec<WorkspaceId>,
    audit: BoundsAudit,
    flags: FlagReporter,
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
        // The registry too decides by the first plan which worlds are divided.
        for (store, stored) in hosting.saved.iter_mut().flat_map(|saved| &mut saved.stores) {
            stored.is_paged = is_store_divided(&plan, *store);
        }
        Ok(Self {
            former_servers: FormerServers::new(std::mem::take(&mut hosting.former_cluster), now),
            local: LocalNode::new(LinkBudgets::of_host()),
            clients: ClientTable::new(hosting.limits),
            admission: Admission::new(&plan, slot.node, secrets, &mut hosting),
            membership: Membership::new(&plan, !hosting.is_in_testbed, hosting.is_logged),
            links: LinkTable::default(),
            plan: CurrentPlan::new(plan),
            stalls: StallDetector::default(),
            awaited: Vec::new(),
            audit: BoundsAudit::default(),
            flags: FlagReporter::new(hosting.audit),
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
        self.clients.iter().filter_map(|it| Some(it.peer.figures(it.node()?, now, pause(&it.peer)))).collect()
    }

    pub(super) fn standings(&self) -> Vec<(usize, Standing)> {
        self.membership.registry.standings()
    }

    pub(super) fn address_of(&self, server: NodeId) -> Option<&str> {
        self.links.address_of(server)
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
            Input::ReadBack(store, entities) => {
                self.call_node_or_end(cx, |node, now, outbox, probe| {
                    node.restore(now, (store, entities), outbox, probe)
                });
            }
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

    pub(super) fn drop_node(&mut self, node: NodeId, why: &str, cx: &mut InputContext<'_, '_>) {
        if let Some(connection) = self.clients.connection_of(node) {
            self.disconnect(connection, String::from(why).into(), cx);
            self.publish_registry(cx);
        }
    }

    pub(super) fn gather_unsaved(&mut self, cx: &mut InputContext<'_, '_>) -> bool {
        let mut has_all = true;
        self.call_node_or_end(cx, |node, now, outbox, probe| {
            node.gather_unsaved(now, outbox, probe).map(|is_gathered| has_all = is_gathered)
        });
        has_all || cx.out.ending().is_some()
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
        self.flags.expire(now);
        for flag in self.audit.run(node, |_| true, now) {
            self.flags.report(&flag, self.slot.node, self.plan.get(), now, cx.out);
        }
        if self.membership.is_logged {
            node.watch_whole_world(now);
        }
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
        self.gather_unsaved(cx);
        self.call_node_or_end(cx, |node, now, outbox, _| {
            node.save_all(now, outbox);
            Ok(())
        });
    }
}
