//! The bounds that requirements put on a metric, as lines in its plots.

use super::figure::{Key, Mark};
use super::scale::{Quantity, Scale, Span};
use super::subject::Subject;

/// An axis is not stretched to a bound that is this many times its largest value, since the data could not be read.
const FAR: f64 = 10.0;

pub(super) struct Limits {
    quantity: Quantity,
    limits: Vec<Limit>,
}

struct Limit {
    value: f64,
    text: String,
    is_drawn: bool,
}

impl Limits {
    pub(super) fn on(subject: Subject<'_>, metric: usize) -> Self {
        let results = subject.results;
        let own =
            results.study.requirements.iter().filter(|it| (it.connector, it.metric) == (subject.connector, metric));
        let limits = own.map(|it| {
            let whose = if it.is_on_each_reader { " of each reader" } else { "" };
            let text = format!("required{whose}: {}", results.name_bound(it));
            Limit { value: it.bound.value(), text, is_drawn: false }
        });
        Self { quantity: subject.metric(metric), limits: limits.collect() }
    }

    /// The metric's axis, with room for some values, the `ends` of their intervals, and the bounds that are near them.
    pub(super) fn scale(&self, span: Span, values: &[f64], ends: &[f64]) -> Scale {
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let near = self.limits.iter().map(|it| it.value).filter(|bound| largest == 0.0 || bound.abs() <= FAR * largest);
        self.quantity.scale(span, values, &Vec::from_iter(ends.iter().copied().chain(near)))
    }

    /// A line for each bound that lies on a scale, which is a panel's x `axis` (0) or its y axis (1).
    pub(super) fn marks(&mut self, scale: &Scale, axis: usize) -> Vec<Mark> {
        let mut marks = Vec::new();
        for limit in self.limits.iter_mut().filter(|limit| scale.reaches(limit.value)) {
            limit.is_drawn = true;
            marks.push(Mark::Limit(axis, limit.value));
        }
        marks
    }

    pub(super) fn legend(self) -> impl Iterator<Item = (Key, String)> {
        self.limits.into_iter().map(|it| (Key::Limit, it.text + if it.is_drawn { "" } else { ", off the scale" }))
    }
}
