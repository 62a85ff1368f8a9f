//! The colours and marks that belong to no scheme.

use plotters::prelude::{Color, RGBColor, WHITE};

use super::pen::{Pen, Spot};

pub(super) const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub(super) const GUIDE: RGBColor = RGBColor(0xd2, 0xd2, 0xd2);
pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);
pub(super) const HAIRLINE: u32 = 7;
pub(super) const STROKE: u32 = 15;
pub(super) const LIMIT: RGBColor = RGBColor(0xb0, 0x00, 0x20);

const DIAMOND: [Spot; 4] = [(0, -38), (38, 0), (0, 38), (-38, 0)];

pub(super) fn draw_published(pen: &mut Pen<'_>, at: Spot) {
    let corners = moved(&DIAMOND, at);
    pen.polygon(corners.clone(), WHITE);
    // It goes round a little more than once, which closes the last corner.
    pen.line([&corners[..], &corners[..2]].concat(), INK, 11);
}

pub(super) fn draw_ring(pen: &mut Pen<'_>, at: Spot) {
    pen.circle(at, 56, INK.stroke_width(HAIRLINE + 1));
}

pub(super) fn moved(corners: &[Spot], (x, y): Spot) -> Vec<Spot> {
    corners.iter().map(|(across, down)| (x + across, y + down)).collect()
}
