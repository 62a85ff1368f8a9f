use super::limits::{MESSAGE_OVERHEAD, MOST_BACKLOG};

/// Judges whether a peer keeps up with its stream. One long message, such as a snapshot, is not held against it.
///
/// Places in the stream are measured in bytes from its start, with [`MESSAGE_OVERHEAD`] added for each message.
#[derive(Debug, Default)]
pub(super) struct Backlog {
    /// Where the last message ends.
    end: u64,
    /// Where the message that is not counted starts and ends.
    excused: (u64, u64),
}

impl Backlog {
    /// Adds a frame, and tells whether the backlog is still within bounds when the stream has got as far as `written`.
    pub(super) fn admits(&mut self, bytes: usize, written: u64) -> bool {
        let unwritten = |(start, end): (u64, u64)| end.saturating_sub(start.max(written));
        let frame = (self.end, self.end + (bytes + MESSAGE_OVERHEAD) as u64);
        self.end = frame.1;
        if unwritten(frame) > unwritten(self.excused) {
            self.excused = frame;
        }
        unwritten((0, self.end)) - unwritten(self.excused) <= MOST_BACKLOG as u64
    }
}
