//! Where values lie along an axis, and which of them get a tick.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::settings::AxisSettings;

/// Unless the experiment says otherwise, an axis that may be logarithmic is so if its ends differ by this factor.
const LOGARITHMIC_FROM: f64 = 20.0;
/// The share of an axis that is left empty at either end, which keeps a line of zeros off the frame.
const INSET: f64 = 0.04;
/// Where the logarithms start on an axis that has a stop for zero before them, and where it is broken.
const AFTER_ZERO: f64 = 0.18;
const BREAK: f64 = 0.11;
/// Further out, the length of an axis would overflow.
const LARGEST: f64 = 1e200;
const MOST_POWERS: f64 = 200.0;

pub(super) struct Scale {
    pub(super) title: String,
    kind: Kind,
    /// The values that get the ticks, if not round ones.
    marked: Option<Vec<Tick>>,
}

#[derive(Clone, Copy)]
enum Kind {
    Linear {
        from: f64,
        to: f64,
    },
    /// `from` and `to` are powers of ten. Zero has no logarithm, so it gets a stop of its own, with this text.
    Log {
        from: f64,
        to: f64,
        stop: Option<&'static str>,
    },
    /// The values 0, 1 and so on, up to this many.
    Names(usize),
}

#[derive(Clone)]
pub(super) struct Tick {
    pub(super) value: f64,
    pub(super) text: String,
}

/// What an axis measures.
#[derive(Default)]
pub(super) struct Quantity {
    pub(super) name: String,
    pub(super) unit: Option<String>,
    pub(super) settings: AxisSettings,
}

/// How an axis treats zero, unless the experiment asks for logarithms.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Span {
    /// Bars stand on it.
    OnZero,
    /// It is in sight.
    WithZero,
    /// The axis spans only its values, by their logarithms if they are far apart.
    Fitted,
}

impl Quantity {
    fn title(&self, is_log: bool) -> String {
        let notes = Vec::from_iter(self.unit.as_deref().into_iter().chain(is_log.then_some("log scale")));
        let usual = if notes.is_empty() { self.name.clone() } else { format!("{} ({})", self.name, notes.join(", ")) };
        self.settings.label.clone().unwrap_or(usual)
    }

    /// An axis with room for some values, and for the `ends` of their intervals.
    pub(super) fn scale(&self, span: Span, values: &[f64], ends: &[f64]) -> Scale {
        let all = || values.iter().chain(ends).copied();
        let (least, most) = extent(values.iter().copied());
        let positive = Vec::from_iter(values.iter().copied().filter(|value| *value > 0.0));
        let spans_far = positive.len() > 2 && positive.iter().any(|value| most >= LOGARITHMIC_FROM * value);
        let is_wide = span == Span::Fitted && least >= 0.0 && spans_far;
        let is_log = self.settings.log.unwrap_or(is_wide) && values.iter().any(|value| *value > 0.0);
        let kind = if is_log {
            let (low, high) = extent(
                all().filter(|value| *value > 0.0).map(libm::log10).map(|power| power.clamp(-MOST_POWERS, MOST_POWERS)),
            );
            let stop = (least <= 0.0).then_some(if least < 0.0 { "≤ 0" } else { "0" });
            let start = if stop.is_some() { AFTER_ZERO } else { INSET };
            let (from, to) = padded((low, high), start);
            Kind::Log { from, to, stop }
        } else {
            let (low, high) = extent(all().chain((span != Span::Fitted).then_some(0.0)));
            // An interval that reaches below zero is cut there, unless a value does too.
            let is_grounded = span == Span::OnZero && least >= 0.0;
            let (from, to) = if is_grounded { padded((0.0, high), 0.0) } else { padded((low, high), INSET) };
            Kind::Linear { from, to }
        };
        Scale { title: self.title(is_log), kind, marked: None }
    }

    /// A linear axis with exactly these ends.
    pub(super) fn between(&self, from: f64, to: f64) -> Scale {
        let (from, to) = extent([from, to].into_iter());
        Scale { title: self.title(false), kind: Kind::Linear { from, to }, marked: None }
    }

    pub(super) fn names(&self, names: Vec<String>) -> Scale {
        let kind = Kind::Names(names.len());
        let ticks = names.into_iter().zip(0..).map(|(text, place)| Tick { value: f64::from(place), text });
        Scale { title: self.title(false), kind, marked: Some(ticks.collect()) }
    }
}

impl Scale {
    pub(super) fn with_ticks(self, mut ticks: Vec<Tick>) -> Self {
        ticks.sort_by(|a, b| a.value.total_cmp(&b.value));
        Self { marked: Some(ticks), ..self }
    }

    pub(super) fn is_log(&self) -> bool {
        matches!(self.kind, Kind::Log { .. })
    }

    /// The names on an axis that is not of numbers.
    pub(super) fn names(&self) -> Option<&[Tick]> {
        self.marked.as_deref().filter(|_| matches!(self.kind, Kind::Names(_)))
    }

    /// Where the axis is broken between zero and the logarithms.
    pub(super) fn gap(&self) -> Option<f64> {
        matches!(self.kind, Kind::Log { stop: Some(_), .. }).then_some(BREAK)
    }

    /// From 0 to 1. What is off the axis is at its end.
    pub(super) fn place(&self, value: f64) -> f64 {
        let place = self.extended_place(value);
        if place.is_nan() { 0.0 } else { place.clamp(0.0, 1.0) }
    }

    /// Whether a value is on the axis.
    pub(super) fn reaches(&self, value: f64) -> bool {
        (0.0..=1.0).contains(&self.extended_place(value))
    }

    fn extended_place(&self, value: f64) -> f64 {
        match self.kind {
            Kind::Linear { from, to } => (value - from) / (to - from),
            Kind::Log { stop, .. } if value <= 0.0 => stop.map_or(f64::NEG_INFINITY, |_| INSET),
            Kind::Log { from, to, .. } => (libm::log10(value) - from) / (to - from),
            Kind::Names(count) => (value + 0.5) / count as f64,
        }
    }

    /// In rising order: the marked values, or else about `most` round ones.
    pub(super) fn ticks(&self, most: usize) -> Vec<Tick> {
        let round =
            |values: Vec<f64>| Vec::from_iter(values.into_iter().map(|value| Tick { value, text: text(value) }));
        match (&self.marked, self.kind) {
            (Some(ticks), _) => ticks.clone(),
            (None, Kind::Linear { from, to }) => round(RangedCoordf64::from(from..to).key_points(most)),
            (None, Kind::Log { from, to, stop }) => {
                let first = if stop.is_some() { from + (AFTER_ZERO - INSET / 2.0) * (to - from) } else { from };
                let zero = stop.map(|text| Tick { value: 0.0, text: text.into() });
                zero.into_iter().chain(round(round_on_log_axis(first, to, most))).collect()
            }
            (None, Kind::Names(_)) => Vec::new(),
        }
    }
}

/// The ends of an axis on which `low` lies at the place `start`, and `high` just before the end.
fn padded((low, high): (f64, f64), start: f64) -> (f64, f64) {
    let length = (high - low) / (1.0 - start - INSET);
    (low - start * length, high + INSET * length)
}

/// The densest of the usual series that has at most `most` values between two powers of ten.
fn round_on_log_axis(from: f64, to: f64, most: usize) -> Vec<f64> {
    let series = |digits: &[f64], step: i32| {
        let powers = (from.floor() as i32..=to.ceil() as i32).filter(|power| power % step == 0);
        let values = powers.flat_map(|power| digits.iter().map(move |digit| digit * libm::exp10(power.into())));
        Vec::from_iter(values.filter(|value| (from..=to).contains(&libm::log10(*value))))
    };
    let dense = [&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0][..], &[1.0, 2.0, 5.0], &[1.0, 3.0]].map(|digits| series(digits, 1));
    if dense[0].len() < 3 {
        return RangedCoordf64::from(libm::exp10(from)..libm::exp10(to)).key_points(most);
    }
    let mut all = dense.into_iter().chain((1..1000).map(|step| series(&[1.0], step)));
    all.find(|values| values.len() <= most).unwrap_or_default()
}

fn text(value: f64) -> String {
    // Ticks are sums of decimal steps, so their last digits are noise.
    let rounded = format!("{value:.10e}").parse::<f64>().unwrap_or(value) + 0.0;
    let is_plain = rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs());
    if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }.replace('-', "−")
}

/// The least and the greatest of some values, moved apart if an axis could not tell them from each other.
pub(in crate::output) fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let values = values.filter(|value| value.abs() < LARGEST);
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    match high - low {
        _ if low > high => (0.0, 1.0),
        span if span > 1e-9 * low.abs().max(1.0) => (low, high),
        _ => (low, low + (1e-3 * low.abs()).max(1.0)),
    }
}
