//! The bounds that requirements put on a metric, as lines in its plots.

use super::context::PlotContext;
use super::figure::{LegendKey, Mark};
use super::scale::{AxisQuantity, AxisRange, AxisScale};

/// An axis is not extended to a bound more than this many times its largest value, since the data would become
/// unreadable.
const MAX_BOUND_RATIO: f64 = 10.0;

pub(super) struct RequirementLines {
    quantity: AxisQuantity,
    limits: Vec<RequirementLine>,
}

struct RequirementLine {
    value: f64,
    text: String,
    is_drawn: bool,
}

impl RequirementLines {
    pub(super) fn on(context: PlotContext<'_>, metric: usize) -> Self {
        let results = context.results;
        let own =
            results.study.requirements.iter().filter(|it| (it.connector, it.metric) == (context.connector, metric));
        let limits = own.map(|it| {
            let whose = if it.is_on_each_reader { " of each reader" } else { "" };
            let text = format!("required{whose}: {}", results.name_bound(it));
            RequirementLine { value: it.bound.value(), text, is_drawn: false }
        });
        Self { quantity: context.metric(metric), limits: limits.collect() }
    }

    /// The metric's axis, with room for `values`, the `ends` of their intervals, and any bounds near them.
    pub(super) fn scale(&self, span: AxisRange, values: &[f64], ends: &[f64]) -> AxisScale {
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let near = self
            .limits
            .iter()
            .map(|it| it.value)
            .filter(|bound| largest == 0.0 || bound.abs() <= MAX_BOUND_RATIO * largest);
        self.quantity.scale(span, values, &Vec::from_iter(ends.iter().copied().chain(near)))
    }

    /// A line for each bound that is within `scale`. `axis` is 0 if the scale is a panel's x axis, and 1 for its y
    /// axis.
    pub(super) fn marks(&mut self, scale: &AxisScale, axis: usize) -> Vec<Mark> {
        let mut marks = Vec::new();
        for limit in self.limits.iter_mut().filter(|limit| scale.contains(limit.value)) {
            limit.is_drawn = true;
            marks.push(Mark::Limit(axis, limit.value));
        }
        marks
    }

    pub(super) fn legend(self) -> impl Iterator<Item = (LegendKey, String)> {
        self.limits.into_iter().map(|it| (LegendKey::Limit, it.text + if it.is_drawn { "" } else { ", off the scale" }))
    }
}
