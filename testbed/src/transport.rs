//! The testbed's transport: models of QUIC connections between processes, over emulated links.

use std::collections::BTreeMap;

use plugsync_links::{Direction, Link, QuicConnection};
use plugsync_runtime::{Delivery, WireTraffic};
use plugsync_workspace_model::Time;

use crate::event_queue::{Event, EventQueue};
use crate::messages::{MAX_BYTES_IN_FLIGHT, Message, MessagePool, MessageStage};

pub(crate) struct EmulatedConnection {
    /// The processes at its ends, by the direction in which each sends.
    ends: [u32; 2],
    quic: QuicConnection<Message>,
    /// The `Timeout` event that counts. Any other for this connection is out of date.
    timeout: Option<Time>,
    /// Whether it is a link between two clients, which neither's session knows as a connection.
    pub(crate) is_direct: bool,
    /// Whether it is a direct link of a cluster, which the sessions have dialed.
    pub(crate) is_link: bool,
    /// Up to this time, or until its client starts, reliable messages on it take no time.
    pub(crate) instant_until: Time,
    /// Whether both its ends are running. Only then is its traffic measured.
    pub(crate) is_open: bool,
}

impl EmulatedConnection {
    pub(crate) fn sender(&self, direction: Direction) -> u32 {
        self.ends[direction as usize]
    }

    pub(crate) fn receiver(&self, direction: Direction) -> u32 {
        self.ends[direction.opposite() as usize]
    }

    pub(crate) fn direction_from(&self, process: u32) -> Direction {
        if self.sender(Direction::Up) == process { Direction::Up } else { Direction::Down }
    }
}

#[derive(Default)]
pub(crate) struct Transport {
    pub(crate) messages: MessagePool,
    connections: Vec<EmulatedConnection>,
    /// The connection between each two clients that have one, the lower process first.
    direct: BTreeMap<[u32; 2], u32>,
    /// The reliable bytes that all connections hold for retransmission.
    unacknowledged_bytes: usize,
}

impl Transport {
    /// Opens a connection, and returns its index.
    pub(crate) fn connect(&mut self, client: u32, server: u32, quic: QuicConnection<Message>) -> u32 {
        let mut ends = [client; 2];
        ends[Direction::Down as usize] = server;
        self.connections.push(EmulatedConnection {
            ends,
            quic,
            timeout: None,
            is_direct: false,
            is_link: false,
            instant_until: Time::MIN,
            is_open: true,
        });
        self.connections.len() as u32 - 1
    }

    /// The direct connection between two clients, the lower process first. It is opened on first use.
    pub(crate) fn direct(&mut self, pair: [u32; 2], links: impl FnOnce() -> [Link; 2], now: Time) -> u32 {
        if let Some(connection) = self.direct.get(&pair) {
            return *connection;
        }
        let index = self.connect(pair[0], pair[1], QuicConnection::new(links(), now).without_keep_alive());
        self.get_mut(index).is_direct = true;
        self.direct.insert(pair, index);
        index
    }

    #[inline]
    pub(crate) fn get(&self, connection: u32) -> &EmulatedConnection {
        &self.connections[connection as usize]
    }

    pub(crate) fn get_mut(&mut self, connection: u32) -> &mut EmulatedConnection {
        &mut self.connections[connection as usize]
    }

    pub(crate) fn len(&self) -> u32 {
        self.connections.len() as u32
    }

    /// Puts a message on its link.
    #[inline]
    pub(crate) fn send(&mut self, now: Time, message: Message, events: &mut EventQueue) {
        self.drive(message.connection, events, |quic, mut deliver| {
            let is_reliable = message.delivery == Delivery::Reliable;
            quic.send(now, message.direction, is_reliable, message.len(), message, &mut deliver);
        });
    }

    pub(crate) fn handle_timeout(&mut self, now: Time, connection: u32, events: &mut EventQueue) {
        if self.get_mut(connection).timeout.take_if(|timeout| *timeout == now).is_some() {
            self.drive(connection, events, |quic, mut deliver| quic.handle_timeout(now, &mut deliver));
        }
    }

    /// Calls a connection, and schedules the arrivals and the time-out that result.
    #[inline(always)]
    fn drive<T>(
        &mut self,
        index: u32,
        events: &mut EventQueue,
        call: impl FnOnce(&mut QuicConnection<Message>, &mut dyn FnMut(Time, Direction, Message)) -> T,
    ) -> T {
        let Self { messages, connections, unacknowledged_bytes, .. } = self;
        let EmulatedConnection { quic, timeout, .. } = &mut connections[index as usize];
        let held = quic.unacknowledged_bytes();
        let result = call(quic, &mut |at, _, message| {
            let slot = messages.insert(Message { stage: MessageStage::Link, ..message });
            events.schedule(at, Event::Message { slot });
        });
        *unacknowledged_bytes = (*unacknowledged_bytes + quic.unacknowledged_bytes()).saturating_sub(held);
        if let Some(next) = quic.next_timeout().filter(|next| timeout.is_none_or(|timeout| *next < timeout)) {
            *timeout = Some(next);
            events.schedule(next, Event::Timeout { connection: index });
        }
        result
    }

    /// Stops one end from retransmitting and acknowledging, as a crash does.
    pub(crate) fn stop_sending(&mut self, now: Time, connection: u32, direction: Direction, events: &mut EventQueue) {
        self.drive(connection, events, |quic, mut deliver| {
            quic.handle_timeout(now, &mut deliver);
            quic.stop_sending(direction);
        });
    }

    pub(crate) fn set_links(&mut self, now: Time, connection: u32, links: [Link; 2], events: &mut EventQueue) {
        self.drive(connection, events, |quic, mut deliver| {
            quic.handle_timeout(now, &mut deliver);
            quic.set_links(links);
        });
    }

    /// What a connection has carried since the last call.
    pub(crate) fn take_traffic(&mut self, now: Time, connection: u32, events: &mut EventQueue) -> WireTraffic {
        let traffic = self.drive(connection, events, |quic, _| quic.take_traffic(now));
        WireTraffic {
            bytes: traffic.bytes,
            packets: traffic.packets,
            dropped: traffic.dropped,
            delayed: traffic.delayed,
        }
    }

    #[inline]
    pub(crate) fn is_flooded(&self) -> bool {
        self.messages.bytes_in_flight() + self.unacknowledged_bytes > MAX_BYTES_IN_FLIGHT
    }
}
