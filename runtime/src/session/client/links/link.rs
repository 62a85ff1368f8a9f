//! One direct link: its heartbeat, and the messages that wait for news from the host.

use std::collections::VecDeque;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::Time;

use crate::Packet;
use crate::session::frame::{Frame, PacketReader};
use crate::session::options::Limits;
use crate::session::output_queue::OutputQueue;
use crate::session::peer_connection::{Heartbeat, PeerConnection};

pub(super) struct Link {
    pub(super) peer: PeerConnection,
    /// The versions in the last [`Frame::After`] that was sent, and that was received.
    sent_version: u64,
    received_version: u64,
    /// The reliable messages that the node has not had yet, oldest first.
    waiting: VecDeque<WaitingMessage>,
    waiting_cost: usize,
    /// When the last ping that has been answered was sent.
    answered: Time,
}

struct WaitingMessage {
    version: u64,
    arrived: Time,
    bytes: Vec<u8>,
}

fn cost(message: &[u8]) -> usize {
    size_of::<WaitingMessage>() + message.len()
}

impl Link {
    pub(super) fn new(peer: PeerConnection) -> Self {
        Self {
            peer,
            sent_version: 0,
            received_version: 0,
            waiting: VecDeque::new(),
            waiting_cost: 0,
            answered: Time::MIN,
        }
    }

    /// Sends a message that the receiver must not handle before it has `version`.
    #[inline]
    pub(super) fn send(&mut self, packet: Packet<'_>, version: u64, out: &mut OutputQueue) {
        if packet.delivery == Delivery::Reliable && version > self.sent_version {
            self.sent_version = version;
            out.send(&mut self.peer, &Frame::After(version));
        }
        out.send_message(&mut self.peer, packet.delivery, None, packet.bytes);
    }

    /// Handles one frame. Returns its message if that came as a datagram, and so waits for nothing.
    pub(super) fn receive<'a>(
        &mut self,
        (frame, payload): (Frame<'_>, &'a [u8]),
        delivery: Delivery,
        now: Time,
    ) -> Result<Option<&'a [u8]>, Malformed> {
        match (frame, delivery) {
            (Frame::Data { far_end: None }, Delivery::Datagram) => {
                self.peer.on_message(now);
                return Ok(Some(payload));
            }
            (Frame::Data { far_end: None }, Delivery::Reliable) => self.enqueue(payload, now),
            (Frame::Fragment { length }, Delivery::Reliable) => {
                let whole = self.peer.reassembly.add(payload, length, Limits::TRUSTING.message_bytes);
                if let Some(whole) = whole.map_err(|_| Malformed("fragments that make no message"))? {
                    match PacketReader::new(&whole)?.next_frame()? {
                        Some((Frame::Data { far_end: None }, message)) => self.enqueue(message, now),
                        _ => return Err(Malformed("a message out of turn")),
                    }
                }
            }
            (Frame::After(version), Delivery::Reliable) => self.received_version = version,
            (Frame::Ping { sent, round_trip, report }, _) => {
                self.peer.on_report(report, now);
                self.peer.stats.adopt_round_trip(round_trip);
                // Only the host's pongs set clocks and pauses.
                let pong = Heartbeat::Pong { asked: sent - now, shared: Time::ZERO - now, pause: Time::ZERO };
                self.peer.heartbeat = Some((pong, now));
            }
            (Frame::Pong { asked, report, .. }, _) => {
                self.answered = self.answered.max(asked.min(now));
                self.peer.on_report(report, now);
                self.peer.stats.on_round_trip(now - asked.min(now));
            }
            (Frame::Feedback(feedback), _) => {
                self.peer.outgoing.on_feedback(feedback, now);
            }
            _ => return Err(Malformed("a message out of turn")),
        }
        Ok(None)
    }

    fn enqueue(&mut self, message: &[u8], now: Time) {
        self.peer.on_message(now);
        self.waiting_cost += cost(message);
        self.waiting.push_back(WaitingMessage { version: self.received_version, arrived: now, bytes: message.into() });
    }

    /// When the oldest waiting message arrived.
    pub(super) fn waiting_since(&self) -> Option<Time> {
        self.waiting.front().map(|message| message.arrived)
    }

    /// Takes the oldest waiting message, unless it needs a later version than this.
    pub(super) fn take_message(&mut self, version: u64) -> Option<Vec<u8>> {
        let message = self.waiting.pop_front_if(|message| message.version <= version)?.bytes;
        self.waiting_cost -= cost(&message);
        Some(message)
    }

    /// The memory that the waiting messages take, but for the newest, which may be as long as its sender's limit.
    pub(super) fn backlog(&self) -> usize {
        self.waiting_cost - self.waiting.back().map_or(0, |newest| cost(&newest.bytes))
    }

    /// Whether both ends have had feedback on every message, so that a ping would tell them nothing.
    pub(super) fn is_settled(&self) -> bool {
        self.answered > self.peer.last_message && self.peer.outgoing.unread() == 0
    }

    pub(super) fn ping(&mut self, out: &mut OutputQueue) {
        self.peer.heartbeat = Some((Heartbeat::Ping, out.now));
        out.send_heartbeat_if_due(&mut self.peer);
    }
}
