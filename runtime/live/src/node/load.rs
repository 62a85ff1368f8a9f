use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(1);

/// A node's load statistics. A tick is one wake-up of its timers: its actors' frames and its modules' sends.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Load {
    /// How many ticks there have been.
    pub ticks: u64,
    /// The total time of all ticks.
    pub total: Duration,
    /// The longest tick.
    pub longest: Duration,
    /// The total time by which ticks began later than they were due.
    pub lateness: Duration,
    /// The mean tick of the last whole second.
    pub recent_mean: Duration,
    /// The longest tick of the last whole second.
    pub recent_longest: Duration,
    /// The fraction of the last whole second that was spent on ticks and arrivals. It excludes the transport's own
    /// work.
    pub busy: f64,
}

pub(super) struct LoadMeter {
    load: Load,
    window: LoadWindow,
}

struct LoadWindow {
    start: Instant,
    ticks: u32,
    tick_time: Duration,
    longest: Duration,
    busy_time: Duration,
}

impl LoadWindow {
    fn new(start: Instant) -> Self {
        Self { start, ticks: 0, tick_time: Duration::ZERO, longest: Duration::ZERO, busy_time: Duration::ZERO }
    }
}

impl LoadMeter {
    pub(super) fn new(now: Instant) -> Self {
        Self { load: Load::default(), window: LoadWindow::new(now) }
    }

    pub(super) fn load(&self) -> Load {
        self.load
    }

    pub(super) fn count_tick(&mut self, late: Duration, took: Duration) {
        let Self { load, window } = self;
        load.ticks += 1;
        load.total += took;
        load.longest = load.longest.max(took);
        load.lateness += late;
        window.ticks += 1;
        window.tick_time += took;
        window.longest = window.longest.max(took);
    }

    pub(super) fn count_work(&mut self, began: Instant, ended: Instant) {
        let Self { load, window } = self;
        window.busy_time += ended - began;
        if ended - window.start >= WINDOW {
            load.recent_mean = window.tick_time / window.ticks.max(1);
            load.recent_longest = window.longest;
            load.busy = window.busy_time.div_duration_f64(ended - window.start);
            *window = LoadWindow::new(ended);
        }
    }
}
