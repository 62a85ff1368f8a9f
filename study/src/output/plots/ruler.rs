//! Where the values of a swept path lie along an axis, and what is written under them.

use super::style::{self, TEXT};
use crate::grid::Axis;

/// Positive numbers whose ends differ by this factor get a logarithmic axis.
const LOGARITHMIC_FROM: f64 = 20.0;
/// The narrowest column of text under a value that is not a number, in pixels.
const NARROWEST: i32 = 70;
const GAP: i32 = 8;
const UNITS: [(&str, &str); 8] = [
    ("_ms", "ms"),
    (".ms", "ms"),
    ("_hz", "Hz"),
    ("_kbps", "kbit/s"),
    ("_deg", "degrees"),
    ("_s", "s"),
    (".speed", "world units/s"),
    ("warp_threshold", "world units"),
];

pub(super) struct Ruler {
    /// For each value, its place from 0 to 1.
    pub(super) places: Vec<f64>,
    /// The values that have room for their text: the place of each, and its lines.
    pub(super) ticks: Vec<(f64, Vec<String>)>,
    pub(super) title: String,
}

impl Ruler {
    /// The length at which no value's text would need a second line.
    pub(super) fn wanted_pixels(axis: &Axis) -> i32 {
        let widest = axis.values.iter().map(|value| style::text_width(&value.brief, TEXT - 1)).max().unwrap_or(0);
        widest.saturating_mul(axis.values.len() as i32)
    }

    pub(super) fn new(axis: &Axis, pixels: i32) -> Self {
        let count = axis.values.len();
        let numbers: Option<Vec<f64>> = axis.values.iter().map(|value| value.number).collect();
        let (least, most) = style::extent(numbers.iter().flatten().copied());
        let is_logarithmic = count > 2 && least > 0.0 && most >= LOGARITHMIC_FROM * least;
        let (places, room): (Vec<f64>, i32) = match numbers {
            Some(numbers) => {
                let scale = |number: f64| if is_logarithmic { libm::log(number) } else { number };
                let place = |number| 0.06 + 0.88 * (scale(number) - scale(least)) / (scale(most) - scale(least));
                (numbers.into_iter().map(place).collect(), pixels)
            }
            None => {
                let places = (0..count).map(|value| (value as f64 + 0.5) / count as f64);
                (places.collect(), (pixels / count as i32).max(NARROWEST))
            }
        };

        let mut in_order = Vec::from_iter(places.iter().zip(&axis.values));
        in_order.sort_by(|a, b| a.0.total_cmp(b.0));
        let (mut ticks, mut taken_to) = (Vec::new(), i32::MIN);
        for (place, value) in in_order {
            let lines = style::wrap(&value.brief, TEXT - 1, room);
            let half =
                lines.iter().map(|line| style::text_width(line, TEXT - 1)).max().unwrap_or(0).min(room - 2 * GAP) / 2;
            let centre = (place * f64::from(pixels)) as i32;
            if centre - half >= taken_to {
                ticks.push((*place, lines));
                taken_to = centre + half + GAP;
            }
        }

        let unit = UNITS.iter().find(|(ending, _)| axis.path.ends_with(ending) && !axis.path.ends_with("_per_s"));
        let notes =
            Vec::from_iter(unit.map(|(_, unit)| *unit).into_iter().chain(is_logarithmic.then_some("log scale")));
        let title = if notes.is_empty() { axis.path.clone() } else { format!("{} ({})", axis.path, notes.join(", ")) };
        Self { places, ticks, title }
    }
}
