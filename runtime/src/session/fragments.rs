//! A long message travels in fragments, so that both ends can tell a slow transfer from a dead peer over any transport.

use plugsync_workspace_model::Time;

/// A reliable message longer than this is sent in fragments.
pub(super) const MAX_UNFRAGMENTED_BYTES: usize = 16 << 10;
/// The payload of one fragment. It leaves room for the header, so that a fragment is never fragmented again.
pub(super) const FRAGMENT_BYTES: usize = MAX_UNFRAGMENTED_BYTES - 16;
/// A peer with a backlog gets a `Progress` frame this many times within the time-out.
const REPORTS_PER_TIMEOUT: i64 = 5;

/// The fragments of one message that have arrived. It takes memory for bytes received, never for bytes announced.
#[derive(Default)]
pub(super) struct Reassembly(Vec<u8>);

impl Reassembly {
    /// Adds a fragment of a message of `length` bytes, and returns that message once it is complete.
    pub(super) fn add(&mut self, fragment: &[u8], length: usize, limit: usize) -> Result<Option<Vec<u8>>, String> {
        if length > limit {
            return Err(format!("a message of {length} bytes, and the limit is {limit}"));
        } else if self.0.len() + fragment.len() > length {
            return Err("more fragments than their message has".into());
        }
        self.0.extend_from_slice(fragment);
        Ok((self.0.len() == length).then(|| std::mem::take(&mut self.0)))
    }

    /// The start of the message that is arriving.
    pub(super) fn so_far(&self) -> &[u8] {
        &self.0
    }
}

/// Decides when to tell a peer that its backlog is being read. Heartbeats cannot do that, as they queue behind the backlog.
pub(super) struct ProgressReports {
    /// When the peer was last sent a sign of life, and the reliable bytes that have come from it since.
    reported: Time,
    bytes: usize,
}

impl ProgressReports {
    /// The state just after a sign of life has been sent.
    pub(super) fn reported_at(now: Time) -> Self {
        Self { reported: now, bytes: 0 }
    }

    /// Counts a reliable message, and returns whether to report now. No report is due while heartbeats get through.
    pub(super) fn is_due_after(&mut self, bytes: usize, now: Time, timeout: Time) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        let pause = Time::from_nanos(timeout.nanos() / REPORTS_PER_TIMEOUT);
        let is_due = self.bytes >= FRAGMENT_BYTES && now - self.reported >= pause;
        if is_due {
            *self = Self::reported_at(now);
        }
        is_due
    }
}
