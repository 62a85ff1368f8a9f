//! A session, its transport and the local clock.

mod address;
mod disk_writer;
mod load;
mod notice_logger;
mod quic_thread;
mod transports;

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::vec;

use plugsync_links::LocalClock;
use plugsync_persistence::DiskJob;
use plugsync_refinery::Plan;
use plugsync_runtime::{Connection, Input, Notice, Output, Pass, Probe, Secret, Secrets, Session, outline_of};
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};
use tokio::time::{Sleep, sleep_until, timeout};

use crate::time_conversion::{duration, time};
use crate::{
    Arrival, BadInvite, HostOptions, Identity, Invite, JoinOptions, LinkEmulation, SetupError, Transport,
    TransportEvent, random_bytes,
};
pub use address::public as public_address;
use disk_writer::{DiskOutcome, DiskWriter};
pub use load::Load;
use load::LoadMeter;
use notice_logger::NoticeLogger;
use quic_thread::QuicThread;
use transports::Transports;

/// After this many arrivals the timers get their turn, so that a flood cannot stop the game.
const MAX_ARRIVALS_AT_ONCE: usize = 2048;
/// The answers to this many arrivals go to the transport together.
const ARRIVALS_IN_BATCH: usize = 128;
const GATHER_WITHIN: Duration = Duration::from_secs(1);

/// One node of a live game. Make it inside a tokio runtime, and then [`wait`](Self::wait) and [`work`](Self::work) in turn.
pub struct LiveNode {
    session: Session,
    transports: Transports,
    link_emulation: Option<LinkEmulation>,
    /// The thread of the listener. A client's one connection costs less on the caller's runtime.
    quic_thread: Option<QuicThread>,
    /// Wakes the node for the session's next tick. It is made at the first wait.
    timer: Option<Pin<Box<Sleep>>>,
    origin: Instant,
    /// Turns the time since `origin` into local time. Only an emulation makes them differ.
    clock: LocalClock,
    /// The arrival that ended the last wait, until it is handled.
    arrival: Option<Arrival>,
    /// The result of the disk's job that ended the last wait, until it is handled.
    disk_outcome: Option<DiskOutcome>,
    disk_writer: Option<DiskWriter>,
    notices: Vec<Notice>,
    logger: NoticeLogger,
    meter: LoadMeter,
}

/// The invites and addresses by which other processes join a game.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Invites {
    /// The invite for players.
    pub players: Invite,
    /// The invite for the other nodes of the host's workspace, and for those of other authorities. Whoever has it is
    /// trusted.
    pub servers: Invite,
    /// Where the host really listens, whatever address the invites give.
    pub listener: SocketAddr,
    /// The address for processes on this machine, which may not be able to reach the public one.
    pub nearby: String,
}

impl Invites {
    /// The players' invite for a gateway, from the address in its notice.
    pub fn through(&self, gateway: &str) -> Result<Invite, BadInvite> {
        Ok(Invite { secret: self.players.secret, ..gateway.parse()? })
    }
}

impl LiveNode {
    /// Starts to listen for clients.
    pub fn host(plan: Arc<Plan>, options: HostOptions) -> Result<(Self, Invites), SetupError> {
        let HostOptions { mut session, listen, public_address, identity, secret, emulation, mut disk, .. } = options;
        let identity = identity.map_or_else(Identity::generate, Ok)?;
        let secrets = Secrets { players: secret.map_or_else(random_bytes, Ok)?, servers: random_bytes()? };
        let (transport, quic_thread) = QuicThread::listen(listen, &identity, emulation)?;
        let bound = transport.local_address().unwrap_or(listen);
        let address = address::public(bound, public_address.as_deref())?;
        // Loading may create a file, so it comes after the steps that fail on a mistyped address.
        if let Some(disk) = &mut disk {
            session.saved = Some(disk.load(&outline_of(&plan)?).map_err(SetupError::World)?);
        }
        let session = Session::host(plan, secrets, session, Time::ZERO)?;

        let invite = |secret| Invite { address: address.clone(), fingerprint: identity.fingerprint(), secret };
        let invites = Invites {
            players: invite(secrets.players),
            servers: invite(secrets.servers),
            listener: bound,
            nearby: address::nearby(bound),
        };
        let disk_writer = disk.map(DiskWriter::start).transpose()?;
        Ok((Self { disk_writer, quic_thread, ..Self::new(session, transport, LocalClock::default()) }, invites))
    }

    /// Starts to connect. A later [`Notice`] reports success or failure.
    pub fn join(invite: &Invite, options: JoinOptions) -> Result<Self, SetupError> {
        let pass = Pass { secret: invite.secret, party: options.party.map_or_else(random_bytes, Ok)? };
        let clock = options.emulation.as_ref().map(|emulation| emulation.clock).unwrap_or_default();
        let transport = Transport::dial(&invite.address, invite.fingerprint, options.emulation);
        let session = Session::join(pass, options.session, clock.reading(Time::ZERO));
        Ok(Self { link_emulation: options.link_emulation, ..Self::new(session, transport, clock) })
    }

    fn new(session: Session, transport: Transport, clock: LocalClock) -> Self {
        let origin = Instant::now();
        Self {
            session,
            transports: Transports::new(transport),
            link_emulation: None,
            quic_thread: None,
            timer: None,
            origin,
            clock,
            arrival: None,
            disk_outcome: None,
            disk_writer: None,
            notices: Vec::new(),
            logger: NoticeLogger::default(),
            meter: LoadMeter::new(origin),
        }
    }

    /// Starts to listen, if this node has been seated as a gateway or as a server of a cluster. Returns its invite, without
    /// a secret. The host gets a [`Notice`] of a gateway's. By default it makes an identity.
    pub fn listen(
        &mut self,
        listen: SocketAddr,
        public_address: Option<&str>,
        identity: Option<&Identity>,
    ) -> Result<Option<Invite>, SetupError> {
        if !self.session.is_listener() {
            return Ok(None);
        }
        let identity = identity.cloned().map_or_else(Identity::generate, Ok)?;
        let (listener, quic_thread) = QuicThread::listen(listen, &identity, None)?;
        let address = address::public(listener.local_address().unwrap_or(listen), public_address)?;
        let invite = Invite { address, fingerprint: identity.fingerprint(), secret: Secret::default() };
        self.transports.listener = self.session.listen(&invite.to_string()).then_some(listener);
        self.quic_thread = quic_thread;
        self.apply_outputs();
        Ok(Some(invite))
    }

    /// See [`Session::ask_to_be_drained`].
    pub fn ask_to_be_drained(&mut self) -> bool {
        let has_asked = self.session.ask_to_be_drained(self.local_time(Instant::now()));
        self.apply_outputs();
        has_asked
    }

    /// Makes a server of a cluster hand over all its zones. Only the host can.
    pub fn drain_server(&mut self, server: WorkspaceId) -> Result<(), Problem> {
        let outcome = self.session.drain_server(self.local_time(Instant::now()), server);
        self.apply_outputs();
        outcome
    }

    /// At the host, treats a node as dead, and tells it why.
    pub fn drop_node(&mut self, node: NodeId, why: &str, probe: Option<&mut (dyn Probe + '_)>) {
        self.session.drop_node(self.local_time(Instant::now()), node, why, probe);
        self.apply_outputs();
    }

    /// If the node is a server of a cluster, has it hold the whole world for the next few seconds.
    pub fn watch_whole_world(&mut self) {
        let now = self.now();
        if let Some(node) = self.session.node_mut() {
            node.watch_whole_world(now);
        }
    }

    /// The node's session.
    pub fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// The time that the game's nodes share.
    pub fn now(&self) -> Time {
        self.session.shared_time(self.local_time(Instant::now()))
    }

    /// How long the node has existed.
    pub fn uptime(&self) -> Duration {
        self.origin.elapsed()
    }

    /// The node's load statistics.
    pub fn load(&self) -> Load {
        self.meter.load()
    }

    /// Waits until there is work. It is cancel-safe. Once the session has ended, it never returns.
    pub async fn wait(&mut self) {
        let mut has_waited = false;
        poll_fn(|context| {
            let poll = self.poll_work(context);
            has_waited |= poll.is_pending();
            poll
        })
        .await;
        // The transport's task may share this thread, and must get a turn even when there is always work.
        if !has_waited {
            tokio::task::yield_now().await;
        }
    }

    fn poll_work(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if self.arrival.is_some() || self.disk_outcome.is_some() || !self.notices.is_empty() {
            return Poll::Ready(());
        }
        let Some(due) = self.due().map(tokio::time::Instant::from) else { return Poll::Pending };
        if let Some(Poll::Ready(Some(outcome))) = self.disk_writer.as_mut().map(|it| it.outcomes.poll_recv(context)) {
            self.disk_outcome = Some(outcome);
        } else if let Some(arrival) = self.transports.poll_next(context) {
            self.arrival = Some(arrival);
        } else {
            let timer = self.timer.get_or_insert_with(|| Box::pin(sleep_until(due)));
            if timer.deadline() != due {
                timer.as_mut().reset(due);
            }
            return timer.as_mut().poll(context);
        }
        Poll::Ready(())
    }

    /// Handles what has arrived and what is due, and returns the resulting notices. It never waits.
    pub fn work(&mut self, mut probe: Option<&mut (dyn Probe + '_)>) -> vec::Drain<'_, Notice> {
        let began = Instant::now();
        if let Some(outcome) = self.disk_outcome.take().or_else(|| self.disk_writer.as_mut()?.outcomes.try_recv().ok())
        {
            self.handle(began, outcome.as_input(), probe.as_deref_mut());
        }
        for count in 1..=MAX_ARRIVALS_AT_ONCE {
            let Some(Arrival { at, connection, what }) = self.arrival.take().or_else(|| self.transports.try_next())
            else {
                break;
            };
            let connection = Connection(connection);
            let input = match &what {
                TransportEvent::Opened(address) => {
                    self.logger.on_opened(connection, *address, &self.session);
                    Input::Opened(connection)
                }
                TransportEvent::Message(bytes) => Input::Message(connection, bytes),
                TransportEvent::Closed(why) => Input::Closed(connection, why),
            };
            self.session.handle_observed(self.local_time(at), input, probe.as_deref_mut());
            if let Input::Opened(_) = input
                && let Some(binding) =
                    self.transports.find(connection).and_then(|(it, number)| it.channel_binding(number))
            {
                self.handle(at, Input::Bound(connection, binding), probe.as_deref_mut());
            }
            if count % ARRIVALS_IN_BATCH == 0 {
                self.apply_outputs();
            }
        }
        self.apply_outputs();
        let now = Instant::now();
        if let Some(due) = self.due().filter(|due| *due <= now) {
            self.handle(now, Input::Tick, probe);
            self.meter.count_tick(now - due, now.elapsed());
        }
        self.meter.count_work(began, Instant::now());
        self.notices.drain(..)
    }

    /// Changes every node to the modules, rules and behaviours of `next`. Only the host can.
    pub fn evolve(&mut self, next: &Plan, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Problem> {
        let outcome = self.session.evolve_observed(self.local_time(Instant::now()), next, probe);
        self.apply_outputs();
        outcome
    }

    /// At the host of a saved cluster, runs on until the other servers have sent the movement that is not saved yet, for at
    /// most a second. Call it before leaving. It drops the notices.
    pub async fn gather_unsaved(&mut self, mut probe: Option<&mut (dyn Probe + '_)>) {
        let gathering = async {
            while !self.session.gather_unsaved(self.local_time(Instant::now())) {
                self.apply_outputs();
                self.wait().await;
                self.work(probe.as_deref_mut());
            }
        };
        if timeout(GATHER_WITHIN, gathering).await.is_err() {
            tracing::warn!("a server has not answered, so the movement since its last save is lost");
        }
    }

    /// Says goodbye, unless the session has already ended. The goodbye is transmitted only while the node or its
    /// transport exists.
    pub fn leave(&mut self, probe: Option<&mut (dyn Probe + '_)>) {
        self.handle(Instant::now(), Input::Leave, probe);
    }

    /// Leaves, and blocks until the world is saved, if the node has a disk. Without this call, dropping the node blocks
    /// instead. At a cluster's host, [gather](Self::gather_unsaved) first.
    pub fn save_and_leave(&mut self) -> Result<(), Problem> {
        self.leave(None);
        self.disk_writer.as_mut().map_or(Ok(()), DiskWriter::finish)
    }

    /// Leaves, and waits for at most 3 s until the peers have received the goodbye.
    pub fn shut_down(mut self) -> impl Future<Output = ()> + Send {
        self.leave(None);
        let (transports, quic_thread) = (self.transports, self.quic_thread);
        async {
            transports.shut_down().await;
            drop(quic_thread);
        }
    }

    pub(crate) fn handle(&mut self, at: Instant, input: Input<'_>, probe: Option<&mut (dyn Probe + '_)>) {
        self.session.handle_observed(self.local_time(at), input, probe);
        self.apply_outputs();
    }

    fn apply_outputs(&mut self) {
        if !self.session.has_outputs() {
            return;
        }
        let (first_new, mut dials) = (self.notices.len(), Vec::new());
        self.session.take_outputs(|output| match output {
            Output::Send(to, delivery, bytes) if let Some((transport, to)) = self.transports.find(to) => {
                transport.queue(to, delivery, bytes);
            }
            Output::Allow(from, max_bytes) if let Some((transport, from)) = self.transports.find(from) => {
                transport.allow(from, max_bytes);
            }
            Output::Close(connection) => self.transports.close(connection),
            Output::Dial(server, address) => dials.push((server, address)),
            Output::Save(records) if let Some(disk_writer) = &self.disk_writer => {
                disk_writer.queue(DiskJob::Write(records))
            }
            Output::ReadBack(read) if let Some(disk_writer) = &self.disk_writer => {
                disk_writer.queue(DiskJob::ReadBack(read))
            }
            Output::Notice(notice) => self.notices.push(notice),
            _ => {}
        });
        self.transports.flush();
        for notice in &self.notices[first_new..] {
            self.logger.log(notice, &self.session);
        }
        for (server, address) in dials {
            self.dial(server, &address);
        }
    }

    /// Opens a direct link. The host gives up on an address that is no invite, and relays.
    fn dial(&mut self, server: NodeId, address: &str) {
        let Ok(Invite { address, fingerprint, .. }) = address.parse() else { return };
        let emulation = self.link_emulation.as_ref().map(|emulation_to| emulation_to(server));
        let connection = self.transports.add_dialed(Transport::dial(&address, fingerprint, emulation));
        self.session.handle(self.local_time(Instant::now()), Input::Dialed(server, connection));
    }

    fn due(&self) -> Option<Instant> {
        self.origin.checked_add(duration(self.clock.reaches(self.session.next_tick()?)))
    }

    fn local_time(&self, at: Instant) -> Time {
        self.clock.reading(time(at.saturating_duration_since(self.origin)))
    }
}
