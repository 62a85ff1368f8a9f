//! One connection of an endpoint, from its handshake to its end. It does no I/O.

mod incoming;
mod outgoing;

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use plugsync_runtime::ChannelBinding;
use quinn_proto::{ConnectionError, ConnectionEvent, Event, StreamEvent, Transmit};

use super::arrival_queue::QueuedArrival;
use super::close_reason::CloseReason;
use super::commands::Command;
use super::event::{Arrival, TransportEvent};
use super::handle::SharedConnectionState;
use super::keep_alive::KeepAlive;
use super::limits::{HANDSHAKE_TIMEOUT, LINGER};
use incoming::{StreamReader, read_datagrams};
use outgoing::Outgoing;

pub(super) struct Connection {
    pub(super) quic: quinn_proto::Connection,
    pub(super) shared: Arc<SharedConnectionState>,
    state: State,
    /// When the handshake, or the delivery of the last messages, is given up.
    give_up_at: Option<Instant>,
    keep_alive: Option<KeepAlive>,
    outgoing: Outgoing,
    reader: StreamReader,
    /// Whether the stream may have bytes to read.
    is_readable: bool,
    /// Why QUIC has ended. It is reported only after what had already arrived.
    lost: Option<ConnectionError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Handshaking,
    /// The transport knows the connection by `number`. If it `is_closing`, the transport has let go of it.
    Open {
        number: u64,
        is_closing: bool,
    },
    /// Only QUIC's last packets are left.
    Closed,
}

impl Connection {
    pub(super) fn new(
        quic: quinn_proto::Connection,
        shared: Arc<SharedConnectionState>,
        is_kept_alive: bool,
        now: Instant,
    ) -> Self {
        Self {
            quic,
            shared,
            state: State::Handshaking,
            give_up_at: Some(now + HANDSHAKE_TIMEOUT),
            keep_alive: is_kept_alive.then(|| KeepAlive::new(now)),
            outgoing: Outgoing::default(),
            reader: StreamReader::default(),
            is_readable: true,
            lost: None,
        }
    }

    pub(super) fn is_handshaking(&self) -> bool {
        self.state == State::Handshaking
    }

    pub(super) fn number(&self) -> Option<u64> {
        if let State::Open { number, .. } = self.state { Some(number) } else { None }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state == State::Closed
    }

    /// Returns the outcome of the handshake, once it has one. After a success, call [`open`](Self::open).
    pub(super) fn poll_handshake(&mut self, now: Instant) -> Option<Result<(), ConnectionError>> {
        let error = loop {
            match self.quic.poll() {
                Some(Event::Connected) => return Some(Ok(())),
                Some(Event::ConnectionLost { reason }) => break reason,
                Some(_) => {}
                None if self.give_up_at.is_some_and(|at| at <= now) => break ConnectionError::TimedOut,
                None => return None,
            }
        };
        self.end(&CloseReason::Undelivered, now, &mut Vec::new());
        Some(Err(error))
    }

    pub(super) fn open(&mut self, number: u64) {
        let mut binding = ChannelBinding::default();
        if self.quic.crypto_session().export_keying_material(&mut binding, b"EXPORTER-Channel-Binding", &[]).is_ok() {
            self.shared.binding.get_or_init(|| binding);
        }
        (self.state, self.give_up_at) = (State::Open { number, is_closing: false }, None);
    }

    pub(super) fn handle_packet(&mut self, event: ConnectionEvent, now: Instant) {
        self.quic.handle_event(event);
        if let Some(keep_alive) = &mut self.keep_alive {
            keep_alive.on_received(now);
        }
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) {
        self.quic.handle_timeout(now);
        if let (Some(keep_alive), State::Open { .. }) = (&mut self.keep_alive, self.state) {
            keep_alive.handle_timeout(&mut self.quic, now);
        }
    }

    pub(super) fn handle_command(&mut self, command: Command, now: Instant, arrivals: &mut Vec<QueuedArrival>) {
        match (command, &mut self.state) {
            (Command::Abort(reason), _) => self.end(&reason, now, arrivals),
            (Command::Close, State::Handshaking) => self.end(&CloseReason::Undelivered, now, arrivals),
            (_, State::Handshaking | State::Closed | State::Open { is_closing: true, .. }) => {}
            (Command::Datagram(datagram), _) => self.outgoing.push_datagram(&mut self.quic, datagram, now),
            (Command::Reliable(frame), _) => self.outgoing.push_frame(frame),
            (Command::ResumeReading, _) => self.is_readable = true,
            (Command::Close, State::Open { is_closing, .. }) => {
                (*is_closing, self.give_up_at) = (true, Some(now + LINGER));
            }
        }
    }

    /// Moves messages between QUIC and the queues, both ways.
    pub(super) fn exchange(&mut self, now: Instant, arrivals: &mut Vec<QueuedArrival>) {
        if let State::Open { number, is_closing } = self.state
            && let Err(reason) = self.try_exchange(number, is_closing, now, arrivals)
        {
            self.end(&reason, now, arrivals);
        }
    }

    fn try_exchange(
        &mut self,
        number: u64,
        is_closing: bool,
        now: Instant,
        arrivals: &mut Vec<QueuedArrival>,
    ) -> Result<(), CloseReason> {
        let mut deliver = |message: Bytes, is_datagram: bool| {
            let arrival = Arrival { at: now, connection: number, what: TransportEvent::Message(message) };
            arrivals.push(QueuedArrival { is_datagram, ..arrival.into() });
        };
        while let Some(event) = self.quic.poll() {
            match event {
                Event::Stream(StreamEvent::Opened { .. } | StreamEvent::Readable { .. }) => self.is_readable = true,
                Event::Stream(StreamEvent::Finished { .. }) => return Err(CloseReason::Delivered),
                Event::ConnectionLost { reason } => self.lost = Some(reason),
                _ => {}
            }
        }
        if self.is_readable {
            self.is_readable = !self.reader.read(&mut self.quic, &self.shared, |message| deliver(message, false))?;
        }
        read_datagrams(&mut self.quic, &self.shared, |message| deliver(message, true));
        if let Some(error) = self.lost.take_if(|_| !self.is_readable || is_closing) {
            return Err(CloseReason::Lost(error));
        } else if self.give_up_at.is_some_and(|at| at <= now) {
            return Err(CloseReason::Undelivered);
        } else if self.lost.is_none() {
            self.outgoing.write_stream(&mut self.quic, &self.shared, is_closing);
        }
        Ok(())
    }

    fn end(&mut self, reason: &CloseReason, now: Instant, arrivals: &mut Vec<QueuedArrival>) {
        if let Some(connection) = self.number() {
            arrivals.push(Arrival { at: now, connection, what: TransportEvent::Closed(reason.to_string()) }.into());
        }
        self.quic.close(now, reason.code(), Bytes::new());
        (self.state, self.give_up_at, self.outgoing) = (State::Closed, None, Outgoing::default());
    }

    /// Writes the next packets, at most `segments` of them, to `buffer`.
    pub(super) fn poll_transmit(&mut self, now: Instant, segments: usize, buffer: &mut Vec<u8>) -> Option<Transmit> {
        self.outgoing.write_datagrams(&mut self.quic, now);
        let transmit = self.quic.poll_transmit(now, segments, buffer)?;
        if let Some(keep_alive) = &mut self.keep_alive {
            keep_alive.on_sent(now);
        }
        Some(transmit)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub(super) fn deadline(&mut self) -> Option<Instant> {
        let keep_alive = self.keep_alive.as_ref().filter(|_| self.number().is_some() && self.lost.is_none());
        let ping = keep_alive.and_then(|keep_alive| keep_alive.deadline(&mut self.quic));
        [self.quic.poll_timeout(), self.give_up_at, ping].into_iter().flatten().min()
    }
}
