//! The player's metrics over the last few seconds.

use std::collections::VecDeque;

use plugsync_metrics::{Definition, Observer, Period, Setup};
use plugsync_monitor::play::Dial;
use plugsync_workspace_model::{Schema, Time, WorkspaceId};

const PERIOD: Time = Time::from_ms(250.0);
const PERIODS: usize = 12;

pub(super) struct Window {
    definitions: Vec<Definition>,
    periods: VecDeque<Period>,
    end: Time,
}

impl Window {
    pub(super) const LENGTH_S: f64 = PERIOD.secs() * PERIODS as f64;

    pub(super) fn new(setup: &Setup) -> Self {
        let definitions = setup.metrics.iter().map(|metric| metric.definition()).collect();
        Self { definitions, periods: VecDeque::new(), end: Time::ZERO }
    }

    /// Moves on, if a period is over. Returns whether it did.
    pub(super) fn slide(&mut self, now: Time, observer: &mut Observer<'_>, player: WorkspaceId) -> bool {
        if now - self.end < PERIOD {
            return false;
        }
        self.periods.truncate(PERIODS - 1);
        self.periods.push_front(observer.take_period(player, self.end..now));
        self.end = now;
        true
    }

    /// The metrics that apply to a connector of that type.
    pub(super) fn dials(&self, observer: &Observer<'_>, connector: usize, schema: &Schema) -> Vec<Dial<'_>> {
        let values = self.definitions.iter().zip(observer.measure(connector, &self.periods));
        let values = values.filter(|(definition, _)| definition.applies_to(schema));
        values
            .map(|(Definition { name, label, unit, about, .. }, value)| Dial { name, label, unit, about, value })
            .collect()
    }
}
