//! The queue from the transport to the endpoint's task.

use std::collections::VecDeque;

use bytes::Bytes;
use tokio::sync::mpsc;

use super::close_reason::CloseReason;

/// The endpoint's task starts on a long burst once it has this many commands, while the rest are being made.
const MAX_BATCH: usize = 1024;
/// How many datagrams are remembered for sharing, and the length below which a copy is cheaper than the search.
const RECENT_DATAGRAMS: usize = 8;
const MIN_SHARED_BYTES: usize = 256;

/// Where the endpoint keeps a connection. An index is used again, so the number tells whether it is still the same.
#[derive(Debug, Clone, Copy)]
pub(super) struct ConnectionKey {
    pub(super) index: usize,
    pub(super) number: u64,
}

#[derive(Debug)]
pub(super) enum Command {
    Datagram(Bytes),
    /// A message with its length in front.
    Reliable(Bytes),
    /// The transport has taken enough arrivals for the stream to be read again.
    ResumeReading,
    /// Deliver what has been sent, and close.
    Close,
    Abort(CloseReason),
}

pub(super) type CommandReceiver = mpsc::UnboundedReceiver<Vec<(ConnectionKey, Command)>>;

/// Collects commands, and hands them over in batches. Dropping it closes every connection.
#[derive(Debug)]
pub(super) struct CommandQueue {
    batch: Vec<(ConnectionKey, Command)>,
    sender: mpsc::UnboundedSender<Vec<(ConnectionKey, Command)>>,
    recent: VecDeque<Bytes>,
}

impl CommandQueue {
    pub(super) fn new() -> (Self, CommandReceiver) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { batch: Vec::new(), sender, recent: VecDeque::new() }, receiver)
    }

    pub(super) fn push(&mut self, key: ConnectionKey, command: Command) {
        // A batch ends between two connections, so that one peer's messages can share packets.
        if self.batch.len() >= MAX_BATCH && self.batch.last().is_some_and(|(last, _)| last.number != key.number) {
            self.flush();
        }
        self.batch.push((key, command));
    }

    /// A copy of a datagram. One that goes to many peers is copied only once.
    pub(super) fn share(&mut self, datagram: &[u8]) -> Bytes {
        if datagram.len() < MIN_SHARED_BYTES {
            return Bytes::copy_from_slice(datagram);
        } else if let Some(equal) = self.recent.iter().find(|recent| **recent == datagram) {
            return equal.clone();
        }
        let copy = Bytes::copy_from_slice(datagram);
        self.recent.truncate(RECENT_DATAGRAMS - 1);
        self.recent.push_front(copy.clone());
        copy
    }

    pub(super) fn flush(&mut self) {
        if !self.batch.is_empty() {
            // If the task has ended, it has already reported the end of each connection.
            let _ = self.sender.send(std::mem::take(&mut self.batch));
        }
    }
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        self.flush();
    }
}
