use plugsync_runtime::Delivery;
use plugsync_workspace_model::Time;

/// A datagram that would wait longer than this for a node is dropped, as a full socket would drop it.
const LONGEST_WAIT: Time = Time::from_secs(10.0);

/// A node that receives or sends one message at a time, each in the same time, and in the order in which they come up.
pub(crate) struct Capacity {
    cost: Time,
    busy_until: Time,
}

impl Capacity {
    pub(crate) fn new(messages_per_s: f64) -> Self {
        Self { cost: Time::from_secs(1.0 / messages_per_s), busy_until: Time::MIN }
    }

    /// When it is done with a message that comes up now, unless it drops it.
    pub(crate) fn take(&mut self, now: Time, delivery: Delivery) -> Option<Time> {
        let start = self.busy_until.max(now);
        (delivery == Delivery::Reliable || start - now <= LONGEST_WAIT).then(|| {
            self.busy_until = start + self.cost;
            self.busy_until
        })
    }
}
