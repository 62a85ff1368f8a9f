//! The colour and the symbol of each scheme, which are the same in every plot and in the replay.

use indexmap::IndexMap;
use plotters::prelude::{Color, HSLColor, RGBColor};

use super::canvas::{PagePoint, SvgCanvas};
use super::style::translated;
use crate::Study;

/// Schemes whose names are equal up to this separator form one family.
const FAMILY_MARK: &str = " / ";
/// How much darker the last member of a family is than the first.
const DARKEST: f64 = 0.55;
/// The golden angle as a fraction of a turn. Hues this far apart never repeat, and consecutive hues differ most.
const GOLDEN_TURN: f64 = 0.381_966;

/// Okabe and Ito's palette, which colour-blind readers can tell apart, with olive instead of a yellow too pale for
/// lines. Four dark colours follow.
const PALETTE: [RGBColor; 12] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x70, 0x70, 0x70),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x11, 0x55, 0x22),
    RGBColor(0x7a, 0x4a, 0x14),
];

/// The symbols used after the circle. They tell series apart in greyscale, and each stays visible under the others.
const SYMBOLS: [&[PagePoint]; 4] = [
    &[(-26, -26), (26, -26), (26, 26), (-26, 26)],
    &[(0, -38), (33, 22), (-33, 22)],
    &[(0, -34), (24, 0), (0, 34), (-24, 0)],
    &[(0, 38), (33, -22), (-33, -22)],
];

/// How a scheme is drawn. A family has one hue and one symbol, and each of its members a shade of its own.
#[derive(Clone, Copy)]
pub(in crate::output) struct SeriesStyle {
    /// The index of the scheme's family.
    pub(super) family: usize,
    colour: RGBColor,
}

impl SeriesStyle {
    /// The style of each scheme.
    pub(in crate::output) fn all(study: &Study) -> Vec<Self> {
        let (mut sizes, mut members) = (IndexMap::<&str, u32>::new(), Vec::new());
        for scheme in &study.schemes {
            let entry = sizes.entry(family_and_rest(&scheme.name).0);
            let family = entry.index();
            let size = entry.or_default();
            members.push((family, *size));
            *size += 1;
        }
        let shaded = |(family, member): (usize, u32)| {
            let brightness = 1.0 - DARKEST * f64::from(member) / f64::from((sizes[family] - 1).max(1));
            let RGBColor(red, green, blue) = Self::of_family(family).colour;
            let [red, green, blue] = [red, green, blue].map(|part| (f64::from(part) * brightness).round() as u8);
            Self { family, colour: RGBColor(red, green, blue) }
        };
        members.into_iter().map(shaded).collect()
    }

    /// The style of a family's first member.
    pub(super) fn of_family(family: usize) -> Self {
        let colour = PALETTE.get(family).copied().unwrap_or_else(|| {
            let (red, green, blue) = HSLColor((family as f64 * GOLDEN_TURN).fract(), 0.55, 0.55).rgb();
            RGBColor(red, green, blue)
        });
        Self { family, colour }
    }

    pub(super) fn colour(self) -> RGBColor {
        self.colour
    }

    pub(in crate::output) fn css_colour(self) -> String {
        let RGBColor(red, green, blue) = self.colour;
        format!("#{red:02x}{green:02x}{blue:02x}")
    }

    pub(super) fn draw_symbol(self, canvas: &mut SvgCanvas<'_>, at: PagePoint) {
        match (self.family % (SYMBOLS.len() + 1)).checked_sub(1) {
            None => canvas.circle(at, 34, self.colour.filled()),
            Some(symbol) => canvas.polygon(translated(SYMBOLS[symbol], at), self.colour),
        }
    }
}

/// Splits a scheme's name into its family and the rest.
pub(super) fn family_and_rest(scheme: &str) -> (&str, Option<&str>) {
    scheme.split_once(FAMILY_MARK).map_or((scheme, None), |(family, rest)| (family, Some(rest)))
}
