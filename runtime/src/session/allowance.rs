use plugsync_workspace_model::Time;

use super::Limits;

/// How many seconds' worth of traffic may come at once, as it does after an outage.
const BURST_S: f64 = 2.0;

/// How much of its limits a guest has used up. The debts drain at the allowed rates.
pub(super) struct Allowance {
    pub(super) limits: Limits,
    messages: f64,
    bytes: f64,
    reckoned: Time,
}

impl Allowance {
    pub(super) fn new(limits: Limits, now: Time) -> Self {
        Self { limits, messages: 0.0, bytes: 0.0, reckoned: now }
    }

    /// Counts one message. The error says which limit it breaks.
    pub(super) fn spend(&mut self, bytes: usize, now: Time) -> Result<(), String> {
        let Limits { message_bytes, messages_per_s, bytes_per_s, .. } = self.limits;
        let elapsed_s = (now - std::mem::replace(&mut self.reckoned, now)).secs();
        self.messages = (self.messages - elapsed_s * messages_per_s).max(0.0) + 1.0;
        self.bytes = (self.bytes - elapsed_s * bytes_per_s).max(0.0) + bytes as f64;
        if bytes > message_bytes {
            Err(format!("it sent a message of {bytes} bytes, and the limit is {message_bytes}"))
        } else if self.messages > messages_per_s * BURST_S {
            Err(format!("it sent more than {messages_per_s} messages a second"))
        } else if self.bytes > bytes_per_s * BURST_S {
            Err(format!("it sent more than {bytes_per_s} bytes a second"))
        } else {
            Ok(())
        }
    }
}
