//! Maps values to positions along an axis, and chooses the ticks.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use crate::experiment::plots::AxisSettings;
use crate::sorting::sort_by;

/// A fitted axis is logarithmic if its ends differ by at least this factor, unless the experiment says otherwise.
const LOGARITHMIC_FROM: f64 = 20.0;
/// The fraction of an axis that is left empty at each end, which keeps a line of zeros off the frame.
const INSET: f64 = 0.04;
/// On a logarithmic axis with a separate position for zero: where the logarithmic part starts, and where the break is
/// drawn.
const AFTER_ZERO: f64 = 0.18;
const BREAK: f64 = 0.11;
/// Larger values are ignored, because the length of their axis would overflow.
const MAX_VALUE: f64 = 1e200;
const MAX_POWERS: f64 = 200.0;

pub(super) struct AxisScale {
    pub(super) title: String,
    kind: ScaleKind,
    /// Fixed ticks, to use instead of round values.
    fixed_ticks: Option<Vec<AxisTick>>,
}

#[derive(Clone, Copy)]
enum ScaleKind {
    Linear {
        from: f64,
        to: f64,
    },
    /// `from` and `to` are base-10 exponents. Zero has no logarithm, so if it occurs it gets a separate position,
    /// labelled `stop`.
    Log {
        from: f64,
        to: f64,
        stop: Option<&'static str>,
    },
    /// This many categories, at the values 0, 1 and so on.
    Names(usize),
}

#[derive(Clone)]
pub(super) struct AxisTick {
    pub(super) value: f64,
    pub(super) text: String,
}

/// What an axis measures.
#[derive(Default)]
pub(super) struct AxisQuantity {
    pub(super) name: String,
    pub(super) unit: Option<String>,
    pub(super) settings: AxisSettings,
}

/// How an axis treats zero, unless the experiment asks for logarithms.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AxisRange {
    /// The axis starts at zero, for bars to stand on.
    OnZero,
    /// The axis includes zero.
    WithZero,
    /// The axis spans only its values, and is logarithmic if they are far apart.
    Fitted,
}

impl AxisQuantity {
    fn title(&self, is_log: bool) -> String {
        let notes = Vec::from_iter(self.unit.as_deref().into_iter().chain(is_log.then_some("log scale")));
        let usual = if notes.is_empty() { self.name.clone() } else { format!("{} ({})", self.name, notes.join(", ")) };
        self.settings.label.clone().unwrap_or(usual)
    }

    /// An axis with room for `values`, and for the `ends` of their intervals.
    pub(super) fn scale(&self, span: AxisRange, values: &[f64], ends: &[f64]) -> AxisScale {
        let all = || values.iter().chain(ends).copied();
        let (smallest, largest) = extent(values.iter().copied());
        let positive = Vec::from_iter(values.iter().copied().filter(|value| *value > 0.0));
        let spans_far = positive.len() > 2 && positive.iter().any(|value| largest >= LOGARITHMIC_FROM * value);
        let is_wide = span == AxisRange::Fitted && smallest >= 0.0 && spans_far;
        let is_log = self.settings.log.unwrap_or(is_wide) && values.iter().any(|value| *value > 0.0);
        let kind = if is_log {
            let (low, high) = extent(
                all().filter(|value| *value > 0.0).map(libm::log10).map(|power| power.clamp(-MAX_POWERS, MAX_POWERS)),
            );
            let stop = (smallest <= 0.0).then_some(if smallest < 0.0 { "≤ 0" } else { "0" });
            let start = if stop.is_some() { AFTER_ZERO } else { INSET };
            let (from, to) = padded((low, high), start);
            ScaleKind::Log { from, to, stop }
        } else {
            let (low, high) = extent(all().chain((span != AxisRange::Fitted).then_some(0.0)));
            // An interval that reaches below zero is cut off at zero, unless a value is negative too.
            let is_grounded = span == AxisRange::OnZero && smallest >= 0.0;
            let (from, to) = if is_grounded { padded((0.0, high), 0.0) } else { padded((low, high), INSET) };
            ScaleKind::Linear { from, to }
        };
        AxisScale { title: self.title(is_log), kind, fixed_ticks: None }
    }

    /// A linear axis with exactly these ends.
    pub(super) fn between(&self, from: f64, to: f64) -> AxisScale {
        let (from, to) = extent([from, to].into_iter());
        AxisScale { title: self.title(false), kind: ScaleKind::Linear { from, to }, fixed_ticks: None }
    }

    pub(super) fn names(&self, names: Vec<String>) -> AxisScale {
        let kind = ScaleKind::Names(names.len());
        let ticks = names.into_iter().zip(0..).map(|(text, position)| AxisTick { value: f64::from(position), text });
        AxisScale { title: self.title(false), kind, fixed_ticks: Some(ticks.collect()) }
    }
}

impl AxisScale {
    pub(super) fn with_ticks(self, mut ticks: Vec<AxisTick>) -> Self {
        sort_by(&mut ticks, |a, b| a.value.total_cmp(&b.value));
        Self { fixed_ticks: Some(ticks), ..self }
    }

    pub(super) fn is_log(&self) -> bool {
        matches!(self.kind, ScaleKind::Log { .. })
    }

    /// The categories of a categorical axis. `None` for a numeric axis.
    pub(super) fn names(&self) -> Option<&[AxisTick]> {
        self.fixed_ticks.as_deref().filter(|_| matches!(self.kind, ScaleKind::Names(_)))
    }

    /// The position of the break between zero and the logarithmic part, if the axis has one.
    pub(super) fn gap(&self) -> Option<f64> {
        matches!(self.kind, ScaleKind::Log { stop: Some(_), .. }).then_some(BREAK)
    }

    /// A value's position along the axis, from 0 to 1. Values off the axis are clamped to its ends.
    pub(super) fn position(&self, value: f64) -> f64 {
        let position = self.unclamped_position(value);
        if position.is_nan() { 0.0 } else { position.clamp(0.0, 1.0) }
    }

    /// Whether a value is on the axis.
    pub(super) fn contains(&self, value: f64) -> bool {
        (0.0..=1.0).contains(&self.unclamped_position(value))
    }

    fn unclamped_position(&self, value: f64) -> f64 {
        match self.kind {
            ScaleKind::Linear { from, to } => (value - from) / (to - from),
            ScaleKind::Log { stop, .. } if value <= 0.0 => stop.map_or(f64::NEG_INFINITY, |_| INSET),
            ScaleKind::Log { from, to, .. } => (libm::log10(value) - from) / (to - from),
            ScaleKind::Names(count) => (value + 0.5) / count as f64,
        }
    }

    /// The ticks in rising order: the fixed ticks, or else about `max_count` round values.
    pub(super) fn ticks(&self, max_count: usize) -> Vec<AxisTick> {
        let round =
            |values: Vec<f64>| Vec::from_iter(values.into_iter().map(|value| AxisTick { value, text: text(value) }));
        match (&self.fixed_ticks, self.kind) {
            (Some(ticks), _) => ticks.clone(),
            (None, ScaleKind::Linear { from, to }) => round(RangedCoordf64::from(from..to).key_points(max_count)),
            (None, ScaleKind::Log { from, to, stop }) => {
                let first = if stop.is_some() { from + (AFTER_ZERO - INSET / 2.0) * (to - from) } else { from };
                let zero = stop.map(|text| AxisTick { value: 0.0, text: text.into() });
                zero.into_iter().chain(round(round_on_log_axis(first, to, max_count))).collect()
            }
            (None, ScaleKind::Names(_)) => Vec::new(),
        }
    }
}

/// The ends of an axis on which `low` is at the position `start`, and `high` is just before the end.
fn padded((low, high): (f64, f64), start: f64) -> (f64, f64) {
    let length = (high - low) / (1.0 - start - INSET);
    (low - start * length, high + INSET * length)
}

/// The densest of the usual tick series that has at most `max_count` values between the exponents `from` and `to`.
fn round_on_log_axis(from: f64, to: f64, max_count: usize) -> Vec<f64> {
    let series = |digits: &[f64], step: i32| {
        let powers = (from.floor() as i32..=to.ceil() as i32).filter(|power| power % step == 0);
        let values = powers.flat_map(|power| digits.iter().map(move |digit| digit * libm::exp10(power.into())));
        Vec::from_iter(values.filter(|value| (from..=to).contains(&libm::log10(*value))))
    };
    let dense = [&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0][..], &[1.0, 2.0, 5.0], &[1.0, 3.0]].map(|digits| series(digits, 1));
    if dense[0].len() < 3 {
        return RangedCoordf64::from(libm::exp10(from)..libm::exp10(to)).key_points(max_count);
    }
    let mut all = dense.into_iter().chain((1..1000).map(|step| series(&[1.0], step)));
    all.find(|values| values.len() <= max_count).unwrap_or_default()
}

fn text(value: f64) -> String {
    // Ticks are sums of decimal steps, so their last digits are rounding noise.
    let rounded = format!("{value:.10e}").parse::<f64>().unwrap_or(value) + 0.0;
    let is_plain = rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs());
    if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }.replace('-', "−")
}

/// The minimum and maximum of the values, moved apart if they are too close for an axis to separate.
pub(in crate::output) fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let values = values.filter(|value| value.abs() < MAX_VALUE);
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    match high - low {
        _ if low > high => (0.0, 1.0),
        span if span > 1e-9 * low.abs().max(1.0) => (low, high),
        _ => (low, low + (1e-3 * low.abs()).max(1.0)),
    }
}
