//! A node among other processes: joining, heartbeats, time-outs, the shared clock, routing and new plans.
//!
//! One node is the *host*. Every other is a *client* with one connection, to the host, which relays between clients.
//! If the game has gateways, those are clients too, and each tunnels its players' connections over its own. The servers
//! of a cluster have direct links to each other and to the gateways, and the host relays nothing for those.
//!
//! The testbed and live games both run this code. They differ only in the driver, which moves bytes and tells the time.

mod audit;
mod client;
mod events;
mod feedback;
mod fragments;
mod frame;
mod host;
mod link_rate;
mod link_stats;
mod local_node;
mod messages;
mod options;
mod output_queue;
mod peer_connection;
mod plan_transfer;
mod player_key;
mod rate_limiter;
mod stalls;

use std::sync::Arc;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use crate::{Node, Probe, Standing};
use client::ClientSession;
pub use events::{ChannelBinding, Connection, Ending, Input, Notice, Output};
use host::HostSession;
pub use host::ping_pause;
pub use link_stats::PeerFigures;
pub use local_node::MAX_TIMERS_AT_ONCE;
pub use messages::{MessageError, Recipient};
pub use options::{
    Applicant, AuditHook, FormerCluster, FormerServer, Gate, Hosting, Joining, Limits, Pass, Plays, Secret, Secrets,
};
use output_queue::{InputContext, OutputQueue};
pub use player_key::stored_key;

/// One process's part in a game. Like its [`Node`], it does no I/O.
///
/// A driver passes each [`Input`] to [`handle`](Self::handle), and then [takes the outputs](Self::take_outputs). Times are
/// local: they may start anywhere, and need not agree between processes.
pub struct Session {
    side: Side,
    out: OutputQueue,
    now: Time,
}

enum Side {
    Host(Box<HostSession>),
    Client(Box<ClientSession>),
}

impl Session {
    /// Hosts a game. The host's node starts as soon as the nodes that the game needs have joined.
    pub fn host(plan: Arc<Plan>, secrets: Secrets, hosting: Hosting, now: Time) -> Result<Self, Problem> {
        let host = HostSession::new(plan, secrets, hosting, now)?;
        Ok(Self { side: Side::Host(Box::new(host)), out: OutputQueue::default(), now })
    }

    /// Joins the game at the other end of the first connection that is opened.
    pub fn join(pass: Pass, joining: Joining, now: Time) -> Self {
        Self { side: Side::Client(Box::new(ClientSession::new(pass, joining, now))), out: OutputQueue::default(), now }
    }

    /// Handles one input. If `now` is earlier than the time of the last call, that later time is used.
    pub fn handle(&mut self, now: Time, input: Input<'_>) {
        self.handle_observed(now, input, None);
    }

    #[doc(hidden)]
    pub fn handle_observed(&mut self, now: Time, input: Input<'_>, probe: Option<&mut (dyn Probe + '_)>) {
        match self.at(now, probe) {
            (Side::Host(host), mut cx) => host.handle(input, &mut cx),
            (Side::Client(client), mut cx) => client.handle(input, &mut cx),
        }
    }

    /// Advances the time, and lends out what a side needs to act.
    #[inline]
    fn at<'a, 'p>(
        &'a mut self,
        now: Time,
        probe: Option<&'a mut (dyn Probe + 'p)>,
    ) -> (&'a mut Side, InputContext<'a, 'p>) {
        self.now = self.now.max(now);
        self.out.now = self.now;
        (&mut self.side, InputContext { now: self.now, out: &mut self.out, probe })
    }

    /// Changes every node to the modules, rules and behaviours of `next`. Only the host can.
    pub fn evolve(&mut self, now: Time, next: &Plan) -> Result<(), Problem> {
        self.evolve_observed(now, next, None)
    }

    #[doc(hidden)]
    pub fn evolve_observed(
        &mut self,
        now: Time,
        next: &Plan,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Problem> {
        match self.at(now, probe) {
            (Side::Host(host), mut cx) => host.evolve(next, &mut cx),
            _ => Err(Problem::new("only the server can change the game", "change it there")),
        }
    }

    /// Sends a message of the game's own. It arrives as a [`Notice::Message`].
    pub fn send_message(
        &mut self,
        now: Time,
        to: Recipient,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<(), MessageError> {
        if self.node().is_none() || self.ending().is_some() {
            return Err(MessageError::NotRunning);
        }
        match self.at(now, None) {
            (Side::Host(host), mut cx) => host.send_message(to, delivery, bytes, &mut cx),
            (Side::Client(client), mut cx) => client.send_message(to, delivery, bytes, &mut cx),
        }
    }

    /// The players whom a module has kept everyone waiting for, for longer than a slow link explains. A client is told
    /// only if it [plays](Plays) an actor.
    pub fn awaited_players(&self) -> &[WorkspaceId] {
        match &self.side {
            Side::Host(host) => &host.awaited,
            Side::Client(client) => &client.awaited,
        }
    }

    /// Has a server of a cluster hand over all its entities and players. That server then stops, unless it is the host.
    /// Only the host can ask for this.
    pub fn drain_server(&mut self, now: Time, server: WorkspaceId) -> Result<(), Problem> {
        self.drain_server_observed(now, server, None)
    }

    #[doc(hidden)]
    pub fn drain_server_observed(
        &mut self,
        now: Time,
        server: WorkspaceId,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Problem> {
        match self.at(now, probe) {
            (Side::Host(host), mut cx) => host.drain_server(server, &mut cx),
            _ => Err(Problem::new("only the first server can drain another", "ask there")),
        }
    }

    /// Asks the host to drain this server, which then ends with [`Ending::Drained`]. Returns `false` instead if this is the
    /// host, or no running server of a cluster.
    pub fn ask_to_be_drained(&mut self, now: Time) -> bool {
        match self.at(now, None) {
            (Side::Client(client), mut cx) => client.ask_to_be_drained(&mut cx),
            _ => false,
        }
    }

    /// At the host, treats a node as dead, and tells it why.
    #[doc(hidden)]
    pub fn drop_node(&mut self, now: Time, node: NodeId, why: &str, probe: Option<&mut (dyn Probe + '_)>) {
        if let (Side::Host(host), mut cx) = self.at(now, probe) {
            host.drop_node(node, why, &mut cx);
        }
    }

    /// At the host of a saved cluster, has the other servers send the movement that is not saved yet. Returns whether they all
    /// have. Before [`Input::Leave`], run on until it returns `true`, or for a second.
    pub fn gather_unsaved(&mut self, now: Time) -> bool {
        match self.at(now, None) {
            (Side::Host(host), mut cx) => cx.out.ending().is_some() || host.gather_unsaved(&mut cx),
            _ => true,
        }
    }

    /// At the host, lifts [`Hosting::least_players`], so that the game starts as soon as its servers are ready.
    #[doc(hidden)]
    pub fn stop_waiting_for_players(&mut self, now: Time, probe: Option<&mut (dyn Probe + '_)>) {
        if let (Side::Host(host), mut cx) = self.at(now, probe) {
            host.stop_waiting_for_players(&mut cx);
        }
    }

    /// At the host, adds to [`Hosting::reserved`].
    #[doc(hidden)]
    pub fn reserve(&mut self, party: Secret, workspace: WorkspaceId) {
        if let Side::Host(host) = &mut self.side {
            host.reserve(party, workspace);
        }
    }

    /// At a client, adds to [`Joining::known_plans`].
    #[doc(hidden)]
    pub fn add_known_plan(&mut self, plan: Arc<Plan>) {
        if let Side::Client(client) = &mut self.side {
            client.add_known_plan(plan);
        }
    }

    /// At the host, the zones and load of each master on the connectors that have several, with the connector's index.
    pub fn standings(&self) -> Vec<(usize, Standing)> {
        if let Side::Host(host) = &self.side { host.standings() } else { Vec::new() }
    }

    /// At the host, the address that another server has given to [`listen`](Self::listen).
    #[doc(hidden)]
    pub fn address_of(&self, server: NodeId) -> Option<&str> {
        if let Side::Host(host) = &self.side { host.address_of(server) } else { None }
    }

    /// Whether this client has been admitted as a gateway or a server of a cluster, and so should [`listen`](Self::listen).
    pub fn is_listener(&self) -> bool {
        matches!(&self.side, Side::Client(client) if client.is_listener())
    }

    /// At a [listener](Self::is_listener), tells the host its `address`, and accepts further connections: a gateway its
    /// players', and a server its direct links. Returns whether this is a listener.
    pub fn listen(&mut self, address: &str) -> bool {
        match self.at(self.now, None) {
            (Side::Client(client), mut cx) => client.listen(address, &mut cx),
            _ => false,
        }
    }

    /// Whether [`take_outputs`](Self::take_outputs) has anything to hand over.
    #[doc(hidden)]
    #[inline]
    pub fn has_outputs(&self) -> bool {
        !self.out.is_empty()
    }

    /// Hands over the outputs of all inputs so far, in order. Consecutive messages for one peer share a packet, so a
    /// driver that handles several inputs before this call sends fewer packets.
    pub fn take_outputs(&mut self, take: impl FnMut(Output<'_>)) {
        self.out.drain(take);
    }

    /// When the next [`Input::Tick`] is due. `None` once the session is over.
    #[inline]
    pub fn next_tick(&self) -> Option<Time> {
        match &self.side {
            _ if self.ending().is_some() => None,
            Side::Host(host) => Some(host.next_tick()),
            Side::Client(client) => Some(client.next_tick()),
        }
    }

    /// The time that the game's nodes share, at a local time. It never goes back.
    pub fn shared_time(&self, now: Time) -> Time {
        match &self.side {
            Side::Host(host) => host.shared_time(now.max(self.now)),
            Side::Client(client) => client.shared_time(now.max(self.now)),
        }
    }

    /// Why the session is over, if it is.
    #[inline]
    pub fn ending(&self) -> Option<&Ending> {
        self.out.ending()
    }

    /// The first malformed message that a peer has sent. A live game drops that peer. In a trial it is a module's bug.
    #[doc(hidden)]
    #[inline]
    pub fn protocol_error(&self) -> Option<Malformed> {
        self.out.protocol_error()
    }

    /// Whether this is the host.
    pub fn is_host(&self) -> bool {
        matches!(self.side, Side::Host(_))
    }

    /// This process's node, and the newest plan. A client has them once it is admitted.
    pub fn seat(&self) -> Option<(NodeId, &Arc<Plan>)> {
        match &self.side {
            Side::Host(host) => Some(host.seat()),
            Side::Client(client) => client.seat(),
        }
    }

    /// The actor that this process [plays](Plays) itself, once it is admitted.
    #[doc(hidden)]
    pub fn played_actor(&self) -> Option<ComponentId> {
        match &self.side {
            Side::Host(host) => host.plays(),
            Side::Client(client) => client.plays(),
        }
    }

    /// The node, once it has started.
    pub fn node(&self) -> Option<&Node> {
        match &self.side {
            Side::Host(host) => host.local.node.as_ref(),
            Side::Client(client) => client.local.node.as_ref(),
        }
    }

    /// The node, to [take over](Node::take_over) an actor. Leave all other changes of the node to the session.
    pub fn node_mut(&mut self) -> Option<&mut Node> {
        match &mut self.side {
            Side::Host(host) => host.local.node.as_mut(),
            Side::Client(client) => client.local.node.as_mut(),
        }
    }

    /// The round trip, loss and traffic of each connection.
    pub fn peers(&self) -> Vec<PeerFigures> {
        match &self.side {
            Side::Host(host) => host.peers(self.now),
            Side::Client(client) => client.peers(self.now),
        }
    }
}
