//! Takes each message from one process to another: through its sender's queue, its link, and its receiver's queue.

use std::rc::Rc;

use plugsync_links::{Direction, QUIC_MAX_KEPT_ALIVE, QuicConnection};
use plugsync_runtime::{Connection, Delivery, Input, Probe, WireTraffic};
use plugsync_workspace_model::{NodeId, Time};

use crate::capacity::Capacity;
use crate::event_queue::{Event, EventQueue};
use crate::messages::{Message, MessageStage};
use crate::topology::Topology;
use crate::transport::Transport;

/// A process's place in the network.
struct Endpoint {
    id: NodeId,
    /// `None` if it needs no time for a message.
    capacity: Option<Capacity>,
    connections: Vec<u32>,
}

/// It knows processes by their indices, and nothing of their sessions.
#[derive(Default)]
pub(crate) struct Router {
    pub(crate) transport: Transport,
    endpoints: Vec<Endpoint>,
}

impl Router {
    /// Adds the process with the next index.
    pub(crate) fn add_process(&mut self, id: NodeId, topology: &Topology) {
        let capacity = topology.deployment(id).messages_per_s.map(Capacity::new);
        self.endpoints.push(Endpoint { id, capacity, connections: Vec::new() });
    }

    /// Connects a client to its server, and returns the connection. Its handshake takes no time until `start`.
    pub(crate) fn connect(&mut self, now: Time, [client, server]: [u32; 2], start: Time, topology: &Topology) -> u32 {
        let mut quic = QuicConnection::new(topology.links(self.id(client), self.id(server)), now);
        if self.endpoints[server as usize].connections.len() >= QUIC_MAX_KEPT_ALIVE {
            quic = quic.without_keep_alive();
        }
        let connection = self.transport.connect(client, server, quic);
        self.transport.get_mut(connection).instant_until = start;
        self.register(connection, [client, server]);
        connection
    }

    /// Connects a server or a gateway to a server, and returns the connection. Its handshake takes no time.
    pub(crate) fn link(&mut self, now: Time, ends: [u32; 2], topology: &Topology) -> u32 {
        let connection = self.connect(now, ends, now, topology);
        self.transport.get_mut(connection).is_link = true;
        connection
    }

    pub(crate) fn is_link(&self, connection: u32) -> bool {
        self.transport.get(connection).is_link
    }

    /// The direct connection between two clients. It is opened on first use.
    pub(crate) fn direct(&mut self, now: Time, one: u32, other: u32, topology: &Topology) -> u32 {
        let pair = [one.min(other), one.max(other)];
        let ([low, high], known) = (pair.map(|process| self.id(process)), self.transport.len());
        let connection = self.transport.direct(pair, || topology.links(low, high), now);
        if connection == known {
            self.register(connection, pair);
        }
        connection
    }

    fn register(&mut self, connection: u32, ends: [u32; 2]) {
        for end in ends {
            self.endpoints[end as usize].connections.push(connection);
        }
    }

    fn id(&self, process: u32) -> NodeId {
        self.endpoints[process as usize].id
    }

    /// Each connection of a process, with the process at its other end.
    pub(crate) fn peers_of(&self, process: u32) -> Vec<(u32, u32)> {
        let peer = |connection: &u32| {
            let ends = self.transport.get(*connection);
            (*connection, ends.receiver(ends.direction_from(process)))
        };
        self.endpoints[process as usize].connections.iter().map(peer).collect()
    }

    /// Starts a message on its way. With no bytes, it closes the connection.
    ///
    /// A frame of the joining handshake is returned instead, to be delivered at once, since a trial measures play and
    /// not the wait for it to start.
    #[inline]
    pub(crate) fn send(
        &mut self,
        now: Time,
        (sender, connection): (u32, u32),
        delivery: Delivery,
        bytes: Option<Rc<Vec<u8>>>,
        events: &mut EventQueue,
    ) -> Option<Message> {
        let ends = self.transport.get(connection);
        let direction = ends.direction_from(sender);
        let message = Message { connection, direction, delivery, stage: MessageStage::Sender, bytes };
        if now <= ends.instant_until && delivery == Delivery::Reliable {
            return Some(message);
        }
        if self.endpoints[sender as usize].capacity.is_some() {
            self.wait_for(now, sender, message, events);
        } else {
            self.transport.send(now, message, events);
        }
        None
    }

    /// From now on, every message on a connection takes its time.
    pub(crate) fn end_handshake(&mut self, connection: u32) {
        self.transport.get_mut(connection).instant_until = Time::MIN;
    }

    /// Moves the message in a slot on from the stage that it has been waiting in. Returns it if it has arrived.
    #[inline]
    pub(crate) fn advance(&mut self, now: Time, slot: u32, events: &mut EventQueue) -> Option<Message> {
        let message = self.transport.messages.remove(slot)?;
        let receiver = self.receiver(&message);
        match message.stage {
            MessageStage::Sender => self.transport.send(now, message, events),
            MessageStage::Link if self.endpoints[receiver as usize].capacity.is_some() => {
                self.wait_for(now, receiver, Message { stage: MessageStage::Receiver, ..message }, events);
            }
            MessageStage::Link | MessageStage::Receiver => return Some(message),
        }
        None
    }

    /// Queues a message at a process whose capacity is limited.
    fn wait_for(&mut self, now: Time, process: u32, message: Message, events: &mut EventQueue) {
        let capacity = self.endpoints[process as usize].capacity.as_mut();
        if let Some(done) = capacity.and_then(|capacity| capacity.enqueue(now, message.delivery)) {
            events.schedule(done, Event::Message { slot: self.transport.messages.insert(message) });
        }
    }

    #[inline]
    pub(crate) fn sender(&self, message: &Message) -> u32 {
        self.transport.get(message.connection).sender(message.direction)
    }

    #[inline]
    pub(crate) fn receiver(&self, message: &Message) -> u32 {
        self.transport.get(message.connection).receiver(message.direction)
    }

    /// A message that has arrived, as its receiver's session takes it.
    #[inline]
    pub(crate) fn input<'m>(&self, message: &'m Message) -> Input<'m> {
        let (ends, id) = (self.transport.get(message.connection), Connection(message.connection.into()));
        match &message.bytes {
            Some(bytes) if ends.is_direct => Input::Direct(self.id(ends.sender(message.direction)), bytes),
            Some(bytes) => Input::Message(id, bytes),
            None => Input::Closed(id, "it has closed the connection"),
        }
    }

    /// Stops a process from retransmitting and acknowledging, as a crash does.
    pub(crate) fn stop_sending(&mut self, now: Time, process: u32, events: &mut EventQueue) {
        for connection in &self.endpoints[process as usize].connections {
            let direction = self.transport.get(*connection).direction_from(process);
            self.transport.stop_sending(now, *connection, direction, events);
        }
    }

    /// Gives every connection the links of `topology`.
    pub(crate) fn refresh_links(&mut self, now: Time, topology: &Topology, events: &mut EventQueue) {
        for connection in 0..self.transport.len() {
            let [client, server] = self.ends(connection);
            self.transport.set_links(now, connection, topology.links(client, server), events);
        }
    }

    /// Tells the probe what each client's link has carried since the last call.
    pub(crate) fn report_traffic(&mut self, now: Time, probe: &mut (dyn Probe + '_), events: &mut EventQueue) {
        for connection in 0..self.transport.len() {
            self.report_traffic_on(now, connection, probe, events);
        }
    }

    pub(crate) fn take_traffic(&mut self, now: Time, events: &mut EventQueue) -> Vec<([NodeId; 2], WireTraffic)> {
        let connections = 0..self.transport.len();
        connections.map(|it| (self.ends(it), self.transport.take_traffic(now, it, events))).collect()
    }

    /// A connection's client, and its server.
    fn ends(&self, connection: u32) -> [NodeId; 2] {
        [Direction::Up, Direction::Down].map(|way| self.id(self.transport.get(connection).sender(way)))
    }

    /// Reports the traffic of a process's connections for the last time, because the process has stopped.
    pub(crate) fn close_all(
        &mut self,
        now: Time,
        process: u32,
        mut probe: Option<&mut (dyn Probe + '_)>,
        events: &mut EventQueue,
    ) {
        for (connection, _) in self.peers_of(process) {
            if let Some(probe) = probe.as_deref_mut() {
                self.report_traffic_on(now, connection, probe, events);
            }
            self.transport.get_mut(connection).is_open = false;
        }
    }

    fn report_traffic_on(&mut self, now: Time, connection: u32, probe: &mut (dyn Probe + '_), events: &mut EventQueue) {
        if !self.transport.get(connection).is_open {
            return;
        }
        let traffic = self.transport.take_traffic(now, connection, events);
        let ends = self.transport.get(connection);
        let clients = [Some(Direction::Up), ends.is_direct.then_some(Direction::Down)];
        for direction in clients.into_iter().flatten() {
            probe.carried(now, self.id(ends.sender(direction)).workspace(), traffic);
        }
    }
}
