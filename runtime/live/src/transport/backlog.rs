use super::limits::{LONGEST_BURST, MESSAGE_OVERHEAD, MOST_BACKLOG};

/// Judges whether a peer keeps up with its stream. One long burst, such as a joiner's world, is not held against it.
///
/// Places in the stream are measured in bytes from its start, with [`MESSAGE_OVERHEAD`] added for each message.
#[derive(Debug, Default)]
pub(super) struct Backlog {
    /// The number of the last burst.
    burst: u64,
    /// Where that burst starts and ends.
    last: (u64, u64),
    /// Where the burst that is not counted starts and ends.
    excused: (u64, u64),
}

impl Backlog {
    /// Adds a frame, and tells whether the backlog is still within bounds when the stream has got as far as `written`.
    pub(super) fn admits(&mut self, bytes: usize, burst: u64, written: u64) -> bool {
        let unwritten = |(start, end): (u64, u64)| end.saturating_sub(start.max(written));
        let start = if burst == self.burst { self.last.0 } else { self.last.1 };
        (self.burst, self.last) = (burst, (start, self.last.1 + (bytes + MESSAGE_OVERHEAD) as u64));
        if unwritten(self.last) > unwritten(self.excused) {
            self.excused = self.last;
        }
        let excused = unwritten(self.excused).min(LONGEST_BURST as u64);
        unwritten((0, self.last.1)) - excused <= MOST_BACKLOG as u64
    }
}
