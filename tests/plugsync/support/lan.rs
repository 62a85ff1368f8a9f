//! Sessions on machines with clocks of their own, joined by emulated links, in virtual time.

use std::collections::{BTreeMap, VecDeque};
use std::iter::successors;
use std::sync::Arc;

use plugsync::model::{NodeId, Seed, Time};
use plugsync::persistence::Saved;
use plugsync::runtime::*;
use plugsync_cccm::wire::Decoder;
use plugsync_links::{Direction, Link, Network};

use super::game::network;
use plugsync_runtime::Probe;
use plugsync_storage::LogWriter;

use super::{Game, Reads};

pub const SECRETS: Secrets = Secrets { players: [1; 16], servers: [2; 16] };

/// The first byte of a frame that carries a message from one node to another, and of a ping.
const NODE_MESSAGE: u8 = 8;
const PING: u8 = 10;
/// The bytes before a datagram's first frame.
const DATAGRAM_HEADER_BYTES: usize = 3;
/// A reliable message travels in packets of this many bytes, each of which can be lost.
const PACKET_BYTES: usize = 1100;
/// How long after its last try a lost packet of a reliable message is sent again.
const RETRY_INTERVAL: Time = Time::from_ms(100.0);
/// A link that loses a packet this often never recovers, which fails the test.
const MAX_RETRIES: usize = 10_000;
/// Direct links have connections from this number on.
const FIRST_DIRECT: usize = 1000;

pub struct Lan {
    /// The host comes first. A guest's index is also the number of its connection.
    pub machines: Vec<Machine>,
    pub now: Time,
    /// Every read, stamped with the reading node's own estimate of the shared time.
    pub reads: Reads,
    /// If there is one, it is the host's probe, in place of `reads`.
    pub log: Option<LogWriter>,
    /// Every message that has been sent.
    pub sent: Vec<LanMessage>,
    /// What the host has saved. Its disk takes no time.
    pub saved: Saved,
    /// The links that servers and gateways have dialed. An address is a machine's index.
    pub direct: Vec<DirectLink>,
    network: Network,
    in_flight: BTreeMap<(Time, usize), LanMessage>,
    /// What is on the direct links: the receiver, the connection and the bytes.
    direct_in_flight: VecDeque<(usize, Connection, Vec<u8>)>,
}

/// It takes no time, and so overtakes all that comes from the host.
pub struct DirectLink {
    pub ends: [usize; 2],
    pub is_cut: bool,
    pub bytes: usize,
}

pub struct Machine {
    pub session: Session,
    /// The session's notices, each with its true time.
    pub notices: Vec<(Time, Notice)>,
    /// The local clock's reading at true time zero, and its rate.
    pub clock: (Time, f64),
    /// A dead machine handles no input, and its peers are not told.
    pub is_dead: bool,
    /// Until this time nothing passes between this machine and the host. Reliable messages wait, and datagrams are
    /// lost.
    pub cut_until: Time,
    pub ignores_reliable: bool,
    /// How long this machine delays its node's messages. Its heartbeats and pings are sent at once.
    pub withholds_for: Time,
    /// The machine that this one connects to: the host, or a gateway.
    upstream: usize,
    /// The link to the host, and the link from the host.
    links: [LanLink; 2],
}

/// One direction of a connection. Session tests need only an ordered stream, so this does not model QUIC's timing.
struct LanLink {
    link: Link,
    /// When the latest reliable message arrives.
    last_reliable_arrival: Time,
}

impl LanLink {
    /// Sends a reliable message, and returns when it is delivered: once its packets and all earlier ones have arrived.
    fn send_reliable(&mut self, now: Time, bytes: &[u8]) -> Time {
        for packet in bytes.chunks(PACKET_BYTES) {
            // Retries go as pings, which leave the link unchanged. A datagram with a future time would hold up the queue.
            let retries = successors(Some(now + RETRY_INTERVAL), |at| Some(*at + RETRY_INTERVAL));
            let first_try = self.link.datagram(now, packet.len()).first();
            let arrival = first_try.or_else(|| retries.take(MAX_RETRIES).find_map(|at| self.link.ping(at)));
            self.last_reliable_arrival = self.last_reliable_arrival.max(arrival.unwrap());
        }
        self.last_reliable_arrival
    }
}

#[derive(Debug, Clone)]
pub struct LanMessage {
    pub guest: usize,
    pub is_for_host: bool,
    pub delivery: Delivery,
    pub bytes: Vec<u8>,
}

impl LanMessage {
    /// The packet's frames.
    pub fn frames(&self) -> &[u8] {
        &self.bytes[if self.delivery == Delivery::Datagram { DATAGRAM_HEADER_BYTES } else { 0 }..]
    }

    /// If a ping shares this packet with other frames, moves those to a packet of their own.
    fn split_off_after_ping(&mut self) -> Option<Self> {
        type Report = (u64, Option<u16>, u32, Option<(u32, u32)>);
        type Feedback = (u8, u8, u32, bool, u64, bool);
        let mut decoder = Decoder::new(self.frames().strip_prefix(&[PING])?);
        decoder.take::<(Time, Option<(u32, u32)>, Report, Feedback)>().unwrap();
        let rest = Some(decoder.rest().len()).filter(|rest| *rest > 0)?;
        let frames = self.bytes.split_off(self.bytes.len() - rest);
        Some(Self { bytes: [&self.bytes[..DATAGRAM_HEADER_BYTES], &frames].concat(), ..self.clone() })
    }
}

impl Machine {
    pub fn local(&self, now: Time) -> Time {
        self.clock.0 + Time::from_nanos((now.nanos() as f64 * self.clock.1) as i64)
    }

    fn due(&self) -> Option<Time> {
        let local = self.session.next_tick().filter(|_| !self.is_dead)?;
        Some(Time::from_nanos(((local - self.clock.0).nanos() as f64 / self.clock.1) as i64 + 2))
    }

    pub fn node(&self) -> NodeId {
        self.session.node().unwrap().id()
    }

    /// The checksum and the number of entities of this machine's copy of `things`.
    pub fn copy(&self) -> Option<(u64, usize)> {
        self.session.node()?.store("things").map(|store| (store.checksum(), store.view().len()))
    }

    #[track_caller]
    pub fn ending(&self) -> String {
        self.session.ending().unwrap().to_string()
    }

    pub fn time_of(&self, matches: impl Fn(&Notice) -> bool) -> Option<f64> {
        self.notices.iter().find(|(_, notice)| matches(notice)).map(|(at, _)| at.secs())
    }
}

impl Lan {
    pub fn new(game: &Game<'_>, on: &str) -> Self {
        Self::hosting(game.plan(), Hosting::default(), on)
    }

    pub fn hosting(plan: Arc<Plan>, hosting: Hosting, on: &str) -> Self {
        let mut lan = Self {
            machines: Vec::new(),
            now: Time::ZERO,
            reads: Reads::default(),
            log: None,
            sent: Vec::new(),
            saved: Saved::default(),
            network: network(on),
            in_flight: BTreeMap::new(),
            direct: Vec::new(),
            direct_in_flight: VecDeque::new(),
        };
        lan.add((Time::from_secs(77.0), 1.0), |now| Session::host(plan, SECRETS, hosting, now).unwrap());
        lan
    }

    /// Adds a player in a party of their own.
    pub fn join(&mut self) -> usize {
        self.join_with(SECRETS.players, self.machines.len() as u8, |_| {})
    }

    pub fn join_with(&mut self, secret: Secret, party: u8, adjust: impl FnOnce(&mut Joining)) -> usize {
        self.join_at(0, secret, party, adjust)
    }

    /// Adds one more node of a workspace of servers or of gateways.
    pub fn add_server(&mut self, workspace: &str) -> usize {
        self.join_with(SECRETS.servers, self.machines.len() as u8, |joining| joining.workspace = Some(workspace.into()))
    }

    pub fn join_at(&mut self, upstream: usize, secret: Secret, party: u8, adjust: impl FnOnce(&mut Joining)) -> usize {
        let mut joining = Joining::default();
        adjust(&mut joining);
        // Each guest's clock is far off, and runs a little fast or slow.
        let index = self.machines.len();
        let sign = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        let clock = (Time::from_secs(1000.0 * sign * index as f64), 1.0 + sign * 100e-6);
        self.add(clock, |now| Session::join(Pass { secret, party: [party; 16] }, joining, now));
        self.machines[index].upstream = upstream;
        for machine in [upstream, index] {
            self.input(machine, Input::Opened(Connection(index as u64)));
        }
        index
    }

    fn add(&mut self, clock: (Time, f64), start: impl FnOnce(Time) -> Session) {
        let seed = Seed::new(self.machines.len() as u64);
        self.machines.push(Machine {
            session: start(clock.0 + Time::from_nanos((self.now.nanos() as f64 * clock.1) as i64)),
            notices: Vec::new(),
            clock,
            is_dead: false,
            cut_until: Time::ZERO,
            ignores_reliable: false,
            withholds_for: Time::ZERO,
            upstream: 0,
            links: [Direction::Up, Direction::Down].map(|way| LanLink {
                link: Link::new(self.network.conditions(way, &[]), seed.numbered(way as u64)),
                last_reliable_arrival: Time::MIN,
            }),
        });
    }

    pub fn evolve(&mut self, next: &Plan) {
        let now = self.machines[0].local(self.now);
        self.machines[0].session.evolve_observed(now, next, Some(&mut self.reads)).unwrap();
        self.collect(0);
    }

    pub fn run_until(&mut self, seconds: f64) {
        loop {
            while let Some((to, connection, bytes)) = self.direct_in_flight.pop_front() {
                self.input(to, Input::Message(connection, &bytes));
            }
            let tick = self.machines.iter().enumerate().filter_map(|(index, it)| Some((it.due()?, Some(index)))).min();
            let arrival = self.in_flight.keys().next().map(|(at, _)| (*at, None));
            let Some((at, due_machine)) = tick.into_iter().chain(arrival).min().filter(|(at, _)| at.secs() < seconds)
            else {
                break;
            };
            self.now = self.now.max(at);
            match due_machine {
                Some(machine) => self.input(machine, Input::Tick),
                None => {
                    if let Some((_, message)) = self.in_flight.pop_first() {
                        self.deliver(&message);
                    }
                }
            }
        }
        self.now = Time::from_secs(seconds);
    }

    pub fn deliver(&mut self, message: &LanMessage) {
        let to = if message.is_for_host { self.machines[message.guest].upstream } else { message.guest };
        if !(self.machines[to].ignores_reliable && message.delivery == Delivery::Reliable) {
            self.input(to, Input::Message(Connection(message.guest as u64), &message.bytes));
        }
    }

    pub fn input(&mut self, index: usize, input: Input<'_>) {
        let machine = &mut self.machines[index];
        if !machine.is_dead {
            let (now, mut log) = (machine.local(self.now), self.log.as_mut().filter(|_| index == 0));
            let probe = log.as_deref_mut().map_or(&mut self.reads as &mut dyn Probe, |log| log);
            machine.session.handle_observed(now, input, Some(probe));
            if let Some((log, node)) = log.zip(machine.session.node()) {
                log.poll(machine.session.shared_time(now), node);
            }
            self.collect(index);
        }
    }

    fn collect(&mut self, index: usize) {
        let is_withholding = self.machines[index].withholds_for > Time::ZERO;
        let (mut messages, Machine { session, notices, .. }) = (Vec::new(), &mut self.machines[index]);
        let (mut transactions, mut reads, mut dials) = (0, Vec::new(), Vec::new());
        session.take_outputs(|output| match output {
            Output::Dial(node, address) => dials.push((node, address)),
            Output::Send(connection, _, bytes)
                if let Some(link) = (connection.0 as usize).checked_sub(FIRST_DIRECT) =>
            {
                let DirectLink { ends, is_cut, bytes: total } = &mut self.direct[link];
                *total += bytes.len();
                let to = ends[usize::from(ends[0] == index)];
                self.direct_in_flight.extend((!*is_cut).then(|| (to, connection, bytes.into())));
            }
            Output::Send(Connection(guest), delivery, bytes) => {
                let guest = guest as usize;
                let mut message = LanMessage { guest, is_for_host: index == guest, delivery, bytes: bytes.into() };
                let withheld = is_withholding.then(|| message.split_off_after_ping()).flatten();
                messages.push(message);
                messages.extend(withheld);
            }
            Output::Save(records) => {
                for record in &records {
                    self.saved.apply(record);
                }
                transactions += 1;
            }
            Output::ReadBack(read) => reads.push((read.store, self.saved.read_back(&read).unwrap())),
            Output::Notice(notice) => notices.push((self.now, notice)),
            _ => {}
        });
        for message in messages {
            let Machine { links, cut_until, withholds_for, .. } = &mut self.machines[message.guest];
            let outgoing = &mut links[usize::from(!message.is_for_host)];
            let arrival = match message.delivery {
                Delivery::Datagram => {
                    outgoing.link.datagram(self.now, message.bytes.len()).next().filter(|_| self.now >= *cut_until)
                }
                Delivery::Reliable => Some(outgoing.send_reliable(self.now.max(*cut_until), &message.bytes)),
            };
            let delay =
                if message.is_for_host && message.frames()[0] == NODE_MESSAGE { *withholds_for } else { Time::ZERO };
            self.in_flight.extend(arrival.map(|at| ((at + delay, self.sent.len()), message.clone())));
            self.sent.push(message);
        }
        for _ in 0..transactions {
            self.input(index, Input::Saved(Ok(())));
        }
        for (store, entities) in reads {
            self.input(index, Input::ReadBack(store, &entities));
        }
        for (node, address) in dials {
            let connection = Connection((FIRST_DIRECT + self.direct.len()) as u64);
            let listener = address.parse().ok();
            self.direct.push(DirectLink { ends: [index, listener.unwrap_or(index)], is_cut: false, bytes: 0 });
            self.input(index, Input::Dialed(node, connection));
            // Nobody answers at any other address.
            for end in listener.map(|listener| [listener, index]).into_iter().flatten() {
                self.input(end, Input::Opened(connection));
            }
        }
    }

    /// The longest time since `from_s` in which a machine's node completed no read.
    pub fn longest_stall_s(&self, machine: usize, from_s: f64) -> f64 {
        let node = self.machines[machine].node();
        let times = self.reads.0.iter().filter(|(_, reader, _)| *reader == node).map(|(at, ..)| at.secs());
        let times =
            Vec::from_iter([from_s].into_iter().chain(times.filter(|at| *at > from_s)).chain([self.now.secs()]));
        times.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max)
    }
}
