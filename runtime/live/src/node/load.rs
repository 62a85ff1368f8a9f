use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(1);

/// How hard a node works. A tick is one wake-up of its timers: its actors' frames and its modules' sends.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Load {
    /// How many ticks there have been.
    pub ticks: u64,
    /// The time that they took.
    pub total: Duration,
    /// The longest of them.
    pub longest: Duration,
    /// How much later than due they began, in all.
    pub lateness: Duration,
    /// The mean tick of the last whole second.
    pub recent_mean: Duration,
    /// The longest tick of that second.
    pub recent_longest: Duration,
    /// The share of that second that went to ticks and to arrivals. The transport's own work is not in it.
    pub busy: f64,
}

pub(super) struct Meter {
    load: Load,
    window: Window,
}

struct Window {
    start: Instant,
    ticks: u32,
    ticking: Duration,
    longest: Duration,
    working: Duration,
}

impl Window {
    fn new(start: Instant) -> Self {
        Self { start, ticks: 0, ticking: Duration::ZERO, longest: Duration::ZERO, working: Duration::ZERO }
    }
}

impl Meter {
    pub(super) fn new(now: Instant) -> Self {
        Self { load: Load::default(), window: Window::new(now) }
    }

    pub(super) fn load(&self) -> Load {
        self.load
    }

    pub(super) fn count_tick(&mut self, late: Duration, took: Duration) {
        let Self { load, window } = self;
        (load.ticks, load.total, load.longest) = (load.ticks + 1, load.total + took, load.longest.max(took));
        load.lateness += late;
        (window.ticks, window.ticking, window.longest) =
            (window.ticks + 1, window.ticking + took, window.longest.max(took));
    }

    pub(super) fn count_work(&mut self, began: Instant, ended: Instant) {
        let Self { load, window } = self;
        window.working += ended - began;
        if ended - window.start >= WINDOW {
            load.recent_mean = window.ticking / window.ticks.max(1);
            load.recent_longest = window.longest;
            load.busy = window.working.div_duration_f64(ended - window.start);
            *window = Window::new(ended);
        }
    }
}
