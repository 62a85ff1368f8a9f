//! A bottleneck that sends one packet at a time, and the queue in front of it.

use plugsync_workspace_model::Time;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Bandwidth {
    kbps: f64,
    longest_wait: Time,
}

/// All that matters of a first-in, first-out queue: when it will be empty.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Queue(Time);

impl Queue {
    pub(crate) const EMPTY: Self = Self(Time::MIN);
}

impl Bandwidth {
    /// `None` for 0, which stands for no limit.
    pub(crate) fn new(kbps: f64, longest_wait: Time) -> Option<Self> {
        (kbps > 0.0).then_some(Self { kbps, longest_wait })
    }

    pub(crate) fn time_for(self, bytes: usize) -> Time {
        Time::from_ms(bytes as f64 * 8.0 / self.kbps)
    }

    /// Queues a packet however long the queue is, and returns when its last bit leaves.
    pub(crate) fn send(self, queue: &mut Queue, now: Time, bytes: usize) -> Time {
        queue.0 = queue.0.max(now) + self.time_for(bytes);
        queue.0
    }

    /// The same, unless the packet would wait too long for its turn.
    pub(crate) fn offer(self, queue: &mut Queue, now: Time, bytes: usize) -> Option<Time> {
        (!self.is_full(*queue, now)).then(|| self.send(queue, now, bytes))
    }

    pub(crate) fn is_full(self, queue: Queue, now: Time) -> bool {
        queue.0 > now + self.longest_wait
    }
}
