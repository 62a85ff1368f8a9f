//! A bottleneck that sends one packet at a time, and the queue in front of it.

use plugsync_workspace_model::Time;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Bandwidth {
    kbps: f64,
    max_wait: Time,
}

/// A first-in, first-out queue, of which only the time at which it will be empty is kept.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BottleneckQueue(Time);

impl BottleneckQueue {
    pub(crate) const EMPTY: Self = Self(Time::MIN);
}

impl Bandwidth {
    /// Returns `None` for 0 kbit/s, which means no limit.
    pub(crate) fn new(kbps: f64, max_wait: Time) -> Option<Self> {
        (kbps > 0.0).then_some(Self { kbps, max_wait })
    }

    /// Queues a packet however long the queue is, and returns when its last bit leaves.
    pub(crate) fn send(self, queue: &mut BottleneckQueue, now: Time, bytes: usize) -> Time {
        queue.0 = queue.0.max(now) + Time::from_ms(bytes as f64 * 8.0 / self.kbps);
        queue.0
    }

    /// Queues a packet as `send` does, but drops it if it would wait longer than `max_wait`.
    pub(crate) fn offer(self, queue: &mut BottleneckQueue, now: Time, bytes: usize) -> Option<Time> {
        (!self.is_full(*queue, now)).then(|| self.send(queue, now, bytes))
    }

    pub(crate) fn is_full(self, queue: BottleneckQueue, now: Time) -> bool {
        queue.0 > now + self.max_wait
    }
}
