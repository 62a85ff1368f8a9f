//! A session's outputs, until its driver takes them.

use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::append;
use plugsync_workspace_model::Time;

use super::fragments::{FRAGMENT_BYTES, LONGEST_WHOLE};
use super::frame::{Frame, Visit};
use super::line::Line;
use super::{Connection, Ending, Limits, Notice, Output};
use crate::Probe;

/// A node that is this many timers behind gets on with its messages before it fires more.
pub(super) const MOST_TIMERS_AT_ONCE: usize = 10_000;

/// What a session lends to its side for one input.
pub(super) struct Cx<'a, 'p> {
    /// Local time.
    pub(super) now: Time,
    pub(super) mail: &'a mut Mail,
    pub(super) probe: Option<&'a mut (dyn Probe + 'p)>,
}

#[derive(Default)]
pub(super) struct Mail {
    bytes: Vec<u8>,
    queue: Vec<Queued>,
    ending: Option<Ending>,
}

enum Queued {
    Message(Connection, Delivery, Range<usize>),
    Other(Output<'static>),
}

impl Mail {
    pub(super) fn send(&mut self, line: &mut Line, frame: &Frame<'_>) {
        self.send_with(line, frame, &[]);
    }

    /// Sends a frame and what follows it, in fragments if that is long.
    pub(super) fn send_with(&mut self, line: &mut Line, frame: &Frame<'_>, content: &[u8]) {
        let (start, delivery) = (self.bytes.len(), frame.delivery());
        if let Some((_, visitor)) = line.gateway {
            let step = Visit::Message { is_reliable: delivery == Delivery::Reliable };
            append(&Frame::Visit { visitor, step }, &mut self.bytes);
        }
        let inside = self.bytes.len();
        append(frame, &mut self.bytes);
        self.bytes.extend_from_slice(content);
        let length = self.bytes.len() - inside;
        if delivery == Delivery::Reliable && length > LONGEST_WHOLE {
            let whole = self.bytes.split_off(inside);
            self.bytes.truncate(start);
            for fragment in whole.chunks(FRAGMENT_BYTES) {
                self.send_with(line, &Frame::Fragment { length }, fragment);
            }
            return;
        }
        line.stats.count_sent(delivery, length);
        let connection = line.gateway.map_or(line.connection, |(gateway, _)| gateway);
        self.queue.push(Queued::Message(connection, delivery, start..self.bytes.len()));
    }

    /// Sends a step of a visit, whole. It counts on the player's line, if at all, and not on the gateway's.
    pub(super) fn send_visit(&mut self, (to, visitor): (Connection, u64), step: Visit<'_>, content: &[u8]) {
        let (start, frame) = (self.bytes.len(), Frame::Visit { visitor, step });
        append(&frame, &mut self.bytes);
        self.bytes.extend_from_slice(content);
        self.queue.push(Queued::Message(to, frame.delivery(), start..self.bytes.len()));
    }

    /// Learns of a frame from a peer, and tells that peer if its backlog has kept the heartbeats from it for long.
    pub(super) fn report_progress(
        &mut self,
        line: &mut Line,
        (frame, bytes): (&Frame<'_>, usize),
        now: Time,
        timeout: Time,
    ) {
        if frame.delivery() == Delivery::Reliable && line.progress.is_due_after(bytes, now, timeout) {
            self.send(line, &Frame::Progress);
        }
    }

    /// Sends a frame that is encoded already.
    pub(super) fn forward(&mut self, to: Connection, delivery: Delivery, frame: &[u8]) {
        self.queue.push(Queued::Message(to, delivery, self.bytes.len()..self.bytes.len() + frame.len()));
        self.bytes.extend_from_slice(frame);
    }

    pub(super) fn allow(&mut self, line: &Line, Limits { message_bytes, messages_per_s, bytes_per_s, .. }: Limits) {
        match line.gateway {
            Some(visit) => self.send_visit(visit, Visit::Allow { message_bytes, messages_per_s, bytes_per_s }, &[]),
            None => self.push(Output::Allow(line.connection, message_bytes)),
        }
    }

    pub(super) fn say_bye(&mut self, mut line: Line, is_orderly: bool, why: &str) {
        self.send(&mut line, &Frame::Bye { is_orderly, why });
        match line.gateway {
            Some(visit) => self.send_visit(visit, Visit::Closed(""), &[]),
            None => self.push(Output::Close(line.connection)),
        }
    }

    pub(super) fn push(&mut self, output: Output<'static>) {
        self.queue.push(Queued::Other(output));
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        self.push(Output::Notice(notice));
    }

    /// Only the first ending counts.
    pub(super) fn end(&mut self, ending: Ending) {
        if self.ending.is_none() {
            self.ending = Some(ending.clone());
            self.notify(Notice::Ended(ending));
        }
    }

    pub(super) fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(Output<'_>)) {
        for queued in self.queue.drain(..) {
            take(match queued {
                Queued::Message(connection, delivery, range) => Output::Send(connection, delivery, &self.bytes[range]),
                Queued::Other(output) => output,
            });
        }
        self.bytes.clear();
    }
}
