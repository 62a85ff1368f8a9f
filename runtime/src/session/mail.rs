//! A session's outputs, until its driver takes them.

use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::append;
use plugsync_workspace_model::Time;

use super::frame::Frame;
use super::line::Line;
use super::{Connection, Ending, Notice, Output};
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

    pub(super) fn send_with(&mut self, line: &mut Line, frame: &Frame<'_>, content: &[u8]) {
        let start = self.bytes.len();
        append(frame, &mut self.bytes);
        self.bytes.extend_from_slice(content);
        line.count_sent(frame.delivery(), self.bytes.len() - start);
        self.queue.push(Queued::Message(line.connection, frame.delivery(), start..self.bytes.len()));
    }

    pub(super) fn say_bye(&mut self, mut line: Line, is_orderly: bool, why: &str) {
        self.send(&mut line, &Frame::Bye { is_orderly, why });
        self.push(Output::Close(line.connection));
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
