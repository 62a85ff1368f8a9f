//! A process's `messages_per_s`.

use plugsync_runtime::Delivery;
use plugsync_workspace_model::Time;

/// A datagram that would wait longer than this for a process is dropped, as a full socket would drop it.
const MAX_WAIT: Time = Time::from_secs(10.0);

/// A process that receives or sends one message at a time, first come first served. Every message takes the same time.
pub(crate) struct Capacity {
    cost: Time,
    busy_until: Time,
}

impl Capacity {
    pub(crate) fn new(messages_per_s: f64) -> Self {
        Self { cost: Time::from_secs(1.0 / messages_per_s), busy_until: Time::MIN }
    }

    /// Queues a message, and returns when the process is done with it. `None` if it is dropped.
    pub(crate) fn enqueue(&mut self, now: Time, delivery: Delivery) -> Option<Time> {
        let start = self.busy_until.max(now);
        (delivery == Delivery::Reliable || start - now <= MAX_WAIT).then(|| {
            self.busy_until = start + self.cost;
            self.busy_until
        })
    }
}
