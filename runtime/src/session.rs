//! A node among real processes: joining, heartbeats, time-outs, the shared clock, routing and new plans.
//!
//! One node is the *host*. Every other is a *guest* with one connection, to the host, which relays between guests.
//! If the game has gateways, those are guests too, and each carries its players' connections over its own.

mod allowance;
mod door;
mod edition;
mod fragments;
mod frame;
mod guest;
mod host;
mod line;
mod link_stats;
mod mail;
mod options;
mod player_key;
mod regulars;
mod seating;
mod stalls;

use std::sync::Arc;

use plugsync_cccm::Delivery;
use plugsync_persistence::Record;
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use crate::{Fault, Node, Probe, Standing};
use guest::Guest;
use host::Host;
pub use link_stats::PeerFigures;
use mail::{Cx, Mail};
pub use options::{Applicant, AuditHook, Gate, Hosting, Joining, Limits, Pass, Plays, Secret, Secrets};

/// A driver's name for one connection. It is never used for another, and is below 2⁶³.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Connection(pub u64);

/// A value that the two ends of one connection share, and that no other connection has, even if a peer wants it to.
///
/// Over TLS 1.3 it is the `tls-exporter` of RFC 9266. Each end must get it from its own transport, never from the peer.
pub type ChannelBinding = [u8; 32];

/// What a driver tells a session.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A guest has connected to this host or this gateway, or this guest to its host.
    Opened(Connection),
    /// Follows `Opened`, at both ends or at neither. It keeps a server from passing a player's proof on to another world.
    Bound(Connection, ChannelBinding),
    /// A message has arrived, by either delivery.
    Message(Connection, &'a [u8]),
    /// The connection has ended or could not be made, for this reason.
    Closed(Connection, &'a str),
    /// It is the time that [`Session::next_tick`] named, or later.
    Tick,
    /// The game's own loop starts a frame: see [`Node::take_over`].
    Frame,
    /// The oldest [`Output::Save`] is durable, or else has failed for this reason.
    Saved(Result<(), &'a str>),
    /// The user wants to stop.
    Leave,
}

/// What a session asks of its driver.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Output<'a> {
    /// Send these bytes as one message. A transport without datagrams sends all reliably.
    Send(Connection, Delivery, &'a [u8]),
    /// From now on, messages of up to this many bytes may come. The session checks that too, but only once it has them.
    Allow(Connection, usize),
    /// Deliver what has been sent, and close.
    Close(Connection),
    /// Write these in one transaction, after all earlier ones. The last comes as the session ends.
    Save(Vec<Record>),
    /// Tell the user or the game.
    Notice(Notice),
}

/// Something that has happened in a session.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// This guest has been let in as that node, and has the plan. It starts once the nodes that it needs are there.
    Seated(NodeId),
    /// This node is running.
    Started(NodeId),
    /// An instance of a workspace that the game can do without is running, perhaps this node's own.
    PlayerJoined(WorkspaceId),
    /// Such an instance is gone.
    PlayerLeft(WorkspaceId),
    /// The host has ended a connection, or found it ended.
    Parted {
        /// Which one.
        connection: Connection,
        /// The node behind it, if it had been let in.
        node: Option<NodeId>,
        /// Why, for people.
        why: String,
        /// Whether the guest chose to go.
        is_orderly: bool,
    },
    /// A gateway of this host takes players.
    Gateway {
        /// Its node.
        node: NodeId,
        /// What it gave to [`Session::open_gateway`].
        address: String,
    },
    /// The host's audit has found a field outside its bounds. This says which and how, for people.
    Flagged(String),
    /// The node has a new plan.
    Evolved,
    /// The session is over. From now on its node's calls to other nodes fail.
    Ended(Ending),
}

/// Why a session is over.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Ending {
    /// It was told to leave.
    #[error("this node has left the game")]
    Left,
    /// Another process that it needs has stopped in good order.
    #[error("the game is over: {0}")]
    GameOver(String),
    /// It has handed over all that it had, as the host asked.
    #[error("this server has been drained")]
    Drained,
    /// It did not get in.
    #[error("cannot join: {0}")]
    Refused(String),
    /// The host has put it out.
    #[error("the server dropped this node: {0}")]
    Dropped(String),
    /// The host is gone without a word.
    #[error("the server is gone: {0}")]
    Lost(String),
    /// A plug-in on this node has misbehaved.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// It cannot go on, for a reason that lies with another node.
    #[error("{0}")]
    Failed(String),
}

impl Ending {
    /// Whether somebody meant it.
    pub fn is_orderly(&self) -> bool {
        matches!(self, Self::Left | Self::GameOver(_) | Self::Drained)
    }
}

/// One process's part in a live game. Like its [`Node`], it does no I/O.
///
/// A driver passes each [`Input`] to [`handle`](Self::handle), and then [takes the outputs](Self::take_outputs). Times are
/// local: they may start anywhere, and need not agree between processes.
pub struct Session {
    side: Side,
    mail: Mail,
    now: Time,
}

enum Side {
    Host(Box<Host>),
    Guest(Box<Guest>),
}

impl Session {
    /// Hosts a game. Its node starts as soon as the nodes that the game needs have joined.
    pub fn host(plan: Arc<Plan>, secrets: Secrets, hosting: Hosting, now: Time) -> Result<Self, Problem> {
        Ok(Self { side: Side::Host(Box::new(Host::new(plan, secrets, hosting, now)?)), mail: Mail::default(), now })
    }

    /// Joins the game at the other end of the first connection that is opened.
    pub fn join(pass: Pass, joining: Joining, now: Time) -> Self {
        Self { side: Side::Guest(Box::new(Guest::new(pass, joining, now))), mail: Mail::default(), now }
    }

    /// Handles one input. A time that is earlier than the last counts as the last.
    pub fn handle(&mut self, now: Time, input: Input<'_>) {
        self.handle_observed(now, input, None);
    }

    #[doc(hidden)]
    pub fn handle_observed(&mut self, now: Time, input: Input<'_>, probe: Option<&mut (dyn Probe + '_)>) {
        self.now = self.now.max(now);
        let cx = &mut Cx { now: self.now, mail: &mut self.mail, probe };
        match &mut self.side {
            Side::Host(host) => host.handle(input, cx),
            Side::Guest(guest) => guest.handle(input, cx),
        }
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
        self.now = self.now.max(now);
        match &mut self.side {
            Side::Host(host) => host.evolve(next, &mut Cx { now: self.now, mail: &mut self.mail, probe }),
            Side::Guest(_) => Err(Problem::new("only the server can change the game", "change it there")),
        }
    }

    /// Has a server of a cluster give up all that it has, and then stop, unless it is the host. Only the host can.
    pub fn drain_server(&mut self, now: Time, server: WorkspaceId) -> Result<(), Problem> {
        self.now = self.now.max(now);
        match &mut self.side {
            Side::Host(host) => host.drain_server(server, &mut Cx { now: self.now, mail: &mut self.mail, probe: None }),
            Side::Guest(_) => Err(Problem::new("only the first server can drain another", "ask there")),
        }
    }

    /// At the host, how each master stands on the connectors that have several, each with its connector's place.
    pub fn standings(&self) -> Vec<(usize, Standing)> {
        if let Side::Host(host) = &self.side { host.registry.standings() } else { Vec::new() }
    }

    /// If this guest is seated as a gateway, tells the host its `address`, and takes every further connection as a
    /// player's. Returns whether it is.
    pub fn open_gateway(&mut self, address: &str) -> bool {
        let cx = &mut Cx { now: self.now, mail: &mut self.mail, probe: None };
        if let Side::Guest(guest) = &mut self.side { guest.open_door(address, cx) } else { false }
    }

    /// Hands over what the inputs so far have led to, in order.
    pub fn take_outputs(&mut self, take: impl FnMut(Output<'_>)) {
        self.mail.drain(take);
    }

    /// When the next [`Input::Tick`] is due. `None` once the session is over.
    pub fn next_tick(&self) -> Option<Time> {
        match &self.side {
            _ if self.ending().is_some() => None,
            Side::Host(host) => Some(host.next_tick()),
            Side::Guest(guest) => Some(guest.next_tick()),
        }
    }

    /// The time that the game's nodes share, at a local time. It never goes back.
    pub fn shared_time(&self, now: Time) -> Time {
        match &self.side {
            Side::Host(host) => host.shared_time(now.max(self.now)),
            Side::Guest(guest) => guest.shared_time(now.max(self.now)),
        }
    }

    /// Why the session is over, if it is.
    pub fn ending(&self) -> Option<&Ending> {
        self.mail.ending()
    }

    /// Whether this is the host.
    pub fn is_host(&self) -> bool {
        matches!(self.side, Side::Host(_))
    }

    /// This process's node, and the newest plan. A guest has them once it is seated.
    pub fn seat(&self) -> Option<(NodeId, &Arc<Plan>)> {
        match &self.side {
            Side::Host(host) => Some(host.seat()),
            Side::Guest(guest) => guest.seat(),
        }
    }

    /// The actor that this process [plays](Plays) itself, once it is seated.
    #[doc(hidden)]
    pub fn played_actor(&self) -> Option<ComponentId> {
        match &self.side {
            Side::Host(host) => host.plays,
            Side::Guest(guest) => guest.plays(),
        }
    }

    /// The node, once it has started.
    pub fn node(&self) -> Option<&Node> {
        match &self.side {
            Side::Host(host) => host.node.as_ref(),
            Side::Guest(guest) => guest.node.as_ref(),
        }
    }

    /// The node, to [take over](Node::take_over) an actor. Everything else is the session's to do.
    pub fn node_mut(&mut self) -> Option<&mut Node> {
        match &mut self.side {
            Side::Host(host) => host.node.as_mut(),
            Side::Guest(guest) => guest.node.as_mut(),
        }
    }

    /// How each connection is doing.
    pub fn peers(&self) -> Vec<PeerFigures> {
        match &self.side {
            Side::Host(host) => host.peers(self.now),
            Side::Guest(guest) => guest.peers(self.now),
        }
    }
}
