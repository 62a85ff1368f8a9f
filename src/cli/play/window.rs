//! The player's metrics over the last few seconds.

use std::collections::VecDeque;

use plugsync_metrics::{Definition, Observer, Period, Setup};
use plugsync_monitor::play::MetricReading;
use plugsync_workspace_model::{Schema, Time, WorkspaceId};

const PERIOD: Time = Time::from_ms(250.0);
const PERIODS: usize = 12;

pub(super) struct MetricWindow {
    definitions: Vec<Definition>,
    periods: VecDeque<Period>,
    end: Time,
}

impl MetricWindow {
    pub(super) const LENGTH_S: f64 = PERIOD.secs() * PERIODS as f64;

    pub(super) fn new(setup: &Setup) -> Self {
        let definitions = setup.metrics.iter().map(|metric| metric.definition()).collect();
        Self { definitions, periods: VecDeque::new(), end: Time::ZERO }
    }

    /// Slides the window on if a period is over. Returns whether it did.
    pub(super) fn slide(&mut self, now: Time, observer: &mut Observer<'_>, player: WorkspaceId) -> bool {
        if now - self.end < PERIOD {
            return false;
        }
        self.periods.truncate(PERIODS - 1);
        self.periods.push_front(observer.take_period(player, self.end..now));
        self.end = now;
        true
    }

    /// The current values of the metrics that apply to a connector with that schema.
    pub(super) fn readings(
        &self,
        observer: &Observer<'_>,
        connector: usize,
        schema: &Schema,
    ) -> Vec<MetricReading<'_>> {
        let values = self.definitions.iter().zip(observer.measure(connector, &self.periods));
        let values = values.filter(|(definition, _)| definition.applies_to(schema));
        values
            .map(|(Definition { name, label, unit, about, .. }, value)| MetricReading {
                name,
                label,
                unit,
                about,
                value,
            })
            .collect()
    }
}
