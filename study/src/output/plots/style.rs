//! The colours and symbols that plots share with the replay.

use plotters::prelude::{Color, RGBColor, WHITE};

use super::figure::Series;
use super::pen::{Pen, Spot};

pub(super) const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub(super) const GUIDE: RGBColor = RGBColor(0xd2, 0xd2, 0xd2);
pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);
pub(super) const HAIRLINE: u32 = 7;
pub(super) const STROKE: u32 = 15;

/// Okabe and Ito's palette, which colour-blind readers can tell apart, with olive for a yellow too pale for lines.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x70, 0x70, 0x70),
];

const DIAMOND: [Spot; 4] = [(0, -38), (38, 0), (0, 38), (-38, 0)];
/// After the circle. They tell series apart in grey print, and each sticks out from under the others.
const SYMBOLS: [&[Spot]; 4] = [
    &[(-26, -26), (26, -26), (26, 26), (-26, 26)],
    &[(0, -38), (33, 22), (-33, 22)],
    &[(0, -34), (24, 0), (0, 34), (-24, 0)],
    &[(0, 38), (33, -22), (-33, -22)],
];

impl Series {
    pub(super) fn colour(self) -> RGBColor {
        PALETTE[self.0 % PALETTE.len()]
    }

    pub(in crate::output) fn css_colour(self) -> String {
        let RGBColor(red, green, blue) = self.colour();
        format!("#{red:02x}{green:02x}{blue:02x}")
    }

    pub(super) fn draw_symbol(self, pen: &mut Pen<'_>, at: Spot) {
        match (self.0 % (SYMBOLS.len() + 1)).checked_sub(1) {
            None => pen.circle(at, 34, self.colour().filled()),
            Some(symbol) => pen.polygon(moved(SYMBOLS[symbol], at), self.colour()),
        }
    }
}

pub(super) fn draw_published(pen: &mut Pen<'_>, at: Spot) {
    let corners = moved(&DIAMOND, at);
    pen.polygon(corners.clone(), WHITE);
    // It goes round a little more than once, which closes the last corner.
    pen.line([&corners[..], &corners[..2]].concat(), INK, 11);
}

pub(super) fn draw_ring(pen: &mut Pen<'_>, at: Spot) {
    pen.circle(at, 56, INK.stroke_width(HAIRLINE + 1));
}

fn moved(corners: &[Spot], (x, y): Spot) -> Vec<Spot> {
    corners.iter().map(|(across, down)| (x + across, y + down)).collect()
}
