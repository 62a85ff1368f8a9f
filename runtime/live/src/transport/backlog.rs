use super::limits::{MAX_BACKLOG_BYTES, MAX_BURST_BYTES, MESSAGE_OVERHEAD};

/// Checks whether a peer keeps up with its stream. One long burst, such as a joiner's world, is exempt from the limit.
///
/// Stream offsets are in bytes, with [`MESSAGE_OVERHEAD`] added for each message.
#[derive(Debug, Default)]
pub(super) struct SendBacklog {
    /// The number of the last burst.
    burst: u64,
    /// The offsets at which the last burst starts and ends.
    last: (u64, u64),
    /// The offsets at which the exempt burst starts and ends.
    exempt: (u64, u64),
}

impl SendBacklog {
    /// Adds a frame, and returns whether the backlog is still within bounds. QUIC has taken the stream up to the offset
    /// `written`.
    pub(super) fn try_add(&mut self, bytes: usize, burst: u64, written: u64) -> bool {
        let unwritten = |(start, end): (u64, u64)| end.saturating_sub(start.max(written));
        let start = if burst == self.burst { self.last.0 } else { self.last.1 };
        self.burst = burst;
        self.last = (start, self.last.1 + (bytes + MESSAGE_OVERHEAD) as u64);
        if unwritten(self.last) > unwritten(self.exempt) {
            self.exempt = self.last;
        }
        let exempt = unwritten(self.exempt).min(MAX_BURST_BYTES as u64);
        unwritten((0, self.last.1)) - exempt <= MAX_BACKLOG_BYTES as u64
    }
}
