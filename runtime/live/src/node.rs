//! A session, its transport and the local clock.

mod address;
mod clerk;
mod journal;
mod load;

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::vec;

use futures_util::future::OptionFuture;
use plugsync_links::LocalClock;
use plugsync_persistence::Outline;
use plugsync_refinery::Plan;
use plugsync_runtime::{ChannelBinding, Connection, Input, Notice, Output, Pass, Probe, Secret, Secrets, Session};
use plugsync_workspace_model::{Problem, Time, WorkspaceId};

use crate::{
    Arrival, BadInvite, HostOptions, Identity, Invite, JoinOptions, SetupError, Transport, TransportEvent, random_bytes,
};
use clerk::Clerk;
use journal::Journal;
pub use load::Load;
use load::Meter;

/// After this many arrivals the timers get their turn, so that a flood cannot stop the game.
const MOST_ARRIVALS_AT_ONCE: usize = 2048;

/// One node of a live game. Make it inside a tokio runtime, and then [`wait`](Self::wait) and [`work`](Self::work) in turn.
pub struct LiveNode {
    session: Session,
    transport: Transport,
    /// A gateway's listener. The session knows its connections by one more than their numbers, as 0 is that to the host.
    door: Option<Transport>,
    origin: Instant,
    /// Turns the time since `origin` into local time. Only an emulation makes them differ.
    clock: LocalClock,
    /// What ended the last wait.
    arrival: Option<Arrival>,
    /// Or else this did, from the disk.
    saved: Option<Result<(), String>>,
    clerk: Option<Clerk>,
    notices: Vec<Notice>,
    journal: Journal,
    meter: Meter,
}

/// The ways into a game.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Invites {
    /// For players.
    pub players: Invite,
    /// For the other nodes of the host's workspace, and those of other authorities. Whoever has it is trusted.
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
    /// Starts to listen for guests.
    pub fn host(plan: Arc<Plan>, options: HostOptions) -> Result<(Self, Invites), SetupError> {
        let HostOptions { mut session, listen, public_address, identity, secret, emulation, mut disk, .. } = options;
        let identity = identity.map_or_else(Identity::generate, Ok)?;
        let secrets = Secrets { players: secret.map_or_else(random_bytes, Ok)?, servers: random_bytes()? };
        let transport = Transport::listen(listen, &identity, emulation)?;
        let bound = transport.local_address().unwrap_or(listen);
        let address = address::public(bound, public_address.as_deref())?;
        // Loading may make a file, so it comes after the steps that a mistyped address fails.
        if let Some(disk) = &mut disk {
            session.saved = Some(disk.load(&Outline::of(plan.architecture())?).map_err(SetupError::World)?);
        }
        let session = Session::host(plan, secrets, session, Time::ZERO)?;

        let invite = |secret| Invite { address: address.clone(), fingerprint: identity.fingerprint(), secret };
        let invites = Invites {
            players: invite(secrets.players),
            servers: invite(secrets.servers),
            listener: bound,
            nearby: address::nearby(bound),
        };
        let clerk = disk.map(Clerk::start).transpose()?;
        Ok((Self { clerk, ..Self::new(session, transport, LocalClock::default()) }, invites))
    }

    /// Starts to connect. Whether that works is told by the notices.
    pub fn join(invite: &Invite, options: JoinOptions) -> Result<Self, SetupError> {
        let pass = Pass { secret: invite.secret, party: options.party.map_or_else(random_bytes, Ok)? };
        let clock = options.emulation.as_ref().map(|emulation| emulation.clock).unwrap_or_default();
        let transport = Transport::dial(&invite.address, invite.fingerprint, options.emulation);
        Ok(Self::new(Session::join(pass, options.session, clock.reading(Time::ZERO)), transport, clock))
    }

    fn new(session: Session, transport: Transport, clock: LocalClock) -> Self {
        let (origin, notices, journal) = (Instant::now(), Vec::new(), Journal::default());
        Self {
            session,
            transport,
            door: None,
            origin,
            clock,
            arrival: None,
            saved: None,
            clerk: None,
            notices,
            journal,
            meter: Meter::new(origin),
        }
    }

    /// Starts to listen for players, if this station has been seated as a gateway. The host then has a notice of it.
    pub fn open_gateway(&mut self, listen: SocketAddr, public_address: Option<&str>) -> Result<(), SetupError> {
        if self.session.seat().is_none_or(|(node, plan)| plan.gateways() != Some(node.workspace().index)) {
            return Ok(());
        }
        let identity = Identity::generate()?;
        let door = Transport::listen(listen, &identity, None)?;
        let address = address::public(door.local_address().unwrap_or(listen), public_address)?;
        // Only the host knows the players' secret.
        let invite = Invite { address, fingerprint: identity.fingerprint(), secret: Secret::default() };
        self.door = self.session.open_gateway(&invite.to_string()).then_some(door);
        self.carry_out();
        Ok(())
    }

    /// Has a server of a cluster give up all that it has. Only the host can.
    pub fn drain_server(&mut self, server: WorkspaceId) -> Result<(), Problem> {
        let outcome = self.session.drain_server(self.local(Instant::now()), server);
        self.carry_out();
        outcome
    }

    /// The session, to look at.
    pub fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// The time that the game's nodes share.
    pub fn now(&self) -> Time {
        self.session.shared_time(self.local(Instant::now()))
    }

    /// How long the station has existed.
    pub fn uptime(&self) -> Duration {
        self.origin.elapsed()
    }

    /// How hard the node works.
    pub fn load(&self) -> Load {
        self.meter.load()
    }

    /// Waits until there is work. It is cancel-safe, and never ends once the session has.
    pub async fn wait(&mut self) {
        // The transport's tasks may share this thread, and must get a turn even when there is always work.
        tokio::task::yield_now().await;
        if self.arrival.is_some() || self.saved.is_some() || !self.notices.is_empty() {
            return;
        }
        let Some(due) = self.due() else { return pending().await };
        let next = async {
            let Some(door) = &mut self.door else { return self.transport.next().await };
            tokio::select! {
                arrival = self.transport.next() => arrival,
                arrival = door.next() => visit(arrival),
            }
        };
        let saved = OptionFuture::from(self.clerk.as_mut().map(|clerk| clerk.outcomes.recv()));
        tokio::select! {
            biased;
            Some(Some(outcome)) = saved => self.saved = Some(outcome),
            arrival = tokio::time::timeout_at(due.into(), next) => self.arrival = arrival.ok(),
        }
    }

    fn try_next(&mut self) -> Option<Arrival> {
        self.arrival.take().or_else(|| self.transport.try_next()).or_else(|| self.door.as_mut()?.try_next().map(visit))
    }

    /// Handles what has arrived and what is due, and returns what came of it. It never waits.
    pub fn work(&mut self, mut probe: Option<&mut (dyn Probe + '_)>) -> vec::Drain<'_, Notice> {
        let began = Instant::now();
        if let Some(outcome) = self.saved.take().or_else(|| self.clerk.as_mut()?.outcomes.try_recv().ok()) {
            self.handle(began, Input::Saved(outcome.as_ref().copied().map_err(String::as_str)), probe.as_deref_mut());
        }
        for _ in 0..MOST_ARRIVALS_AT_ONCE {
            let Some(Arrival { at, connection, what }) = self.try_next() else {
                break;
            };
            let connection = Connection(connection);
            let input = match &what {
                TransportEvent::Opened(address) => {
                    self.journal.meet(connection, *address, &self.session);
                    Input::Opened(connection)
                }
                TransportEvent::Message(bytes) => Input::Message(connection, bytes),
                TransportEvent::Closed(why) => Input::Closed(connection, why),
            };
            self.handle(at, input, probe.as_deref_mut());
            if let Input::Opened(_) = input
                && let Some(binding) = self.channel_binding(connection)
            {
                self.handle(at, Input::Bound(connection, binding), probe.as_deref_mut());
            }
        }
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
        let outcome = self.session.evolve_observed(self.local(Instant::now()), next, probe);
        self.carry_out();
        outcome
    }

    /// Says goodbye, unless the session is over already. The word leaves while the station or its transport lives on.
    pub fn leave(&mut self, probe: Option<&mut (dyn Probe + '_)>) {
        self.handle(Instant::now(), Input::Leave, probe);
    }

    /// Leaves, and blocks until the world is on its disk, if it has one. Otherwise dropping the station does that.
    pub fn save_and_leave(&mut self) -> Result<(), Problem> {
        self.leave(None);
        self.clerk.as_mut().map_or(Ok(()), Clerk::finish)
    }

    /// Leaves, and waits for at most 3 s until the peers have heard.
    pub fn shut_down(mut self) -> impl Future<Output = ()> + Send {
        self.leave(None);
        let (transport, door) = (self.transport.shut_down(), OptionFuture::from(self.door.map(Transport::shut_down)));
        async { _ = tokio::join!(transport, door) }
    }

    pub(crate) fn handle(&mut self, at: Instant, input: Input<'_>, probe: Option<&mut (dyn Probe + '_)>) {
        self.session.handle_observed(self.local(at), input, probe);
        self.carry_out();
    }

    fn carry_out(&mut self) {
        let (transport, door, notices) = (&mut self.transport, &mut self.door, self.notices.len());
        let mut on = |Connection(number), act: &mut dyn FnMut(&mut Transport, u64)| match door {
            Some(door) if number > 0 => act(door, number - 1),
            _ => act(transport, number),
        };
        self.session.take_outputs(|output| match output {
            Output::Send(to, delivery, bytes) => on(to, &mut |transport, to| transport.send(to, delivery, bytes)),
            Output::Allow(from, most_bytes) => on(from, &mut |transport, from| transport.allow(from, most_bytes)),
            Output::Close(connection) => on(connection, &mut Transport::close),
            Output::Save(records) if let Some(clerk) = &self.clerk => clerk.write(records),
            Output::Notice(notice) => self.notices.push(notice),
            _ => {}
        });
        self.notices[notices..].iter().for_each(|notice| self.journal.note(notice, &self.session));
    }

    fn channel_binding(&self, Connection(number): Connection) -> Option<ChannelBinding> {
        match &self.door {
            Some(door) if number > 0 => door.channel_binding(number - 1),
            _ => self.transport.channel_binding(number),
        }
    }

    fn due(&self) -> Option<Instant> {
        self.origin.checked_add(duration(self.clock.reaches(self.session.next_tick()?)))
    }

    fn local(&self, at: Instant) -> Time {
        self.clock.reading(time(at.saturating_duration_since(self.origin)))
    }
}

fn visit(arrival: Arrival) -> Arrival {
    Arrival { connection: arrival.connection + 1, ..arrival }
}

pub(crate) fn time(duration: Duration) -> Time {
    Time::from_nanos(duration.as_nanos().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.nanos().try_into().unwrap_or(0))
}
