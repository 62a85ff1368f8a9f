//! The colours and marks that belong to no scheme.

use plotters::prelude::{Color, RGBColor, WHITE};

use super::canvas::{PagePoint, SvgCanvas};

pub(super) const TEXT_COLOUR: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub(super) const GUIDE: RGBColor = RGBColor(0xd2, 0xd2, 0xd2);
pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);
pub(super) const HAIRLINE: u32 = 7;
pub(super) const STROKE: u32 = 15;
pub(super) const LIMIT: RGBColor = RGBColor(0xb0, 0x00, 0x20);

const DIAMOND: [PagePoint; 4] = [(0, -38), (38, 0), (0, 38), (-38, 0)];

pub(super) fn draw_published(canvas: &mut SvgCanvas<'_>, at: PagePoint) {
    let corners = translated(&DIAMOND, at);
    canvas.polygon(corners.clone(), WHITE);
    // The outline overlaps its start, so that the last corner is joined too.
    canvas.line([&corners[..], &corners[..2]].concat(), TEXT_COLOUR, 11);
}

pub(super) fn draw_ring(canvas: &mut SvgCanvas<'_>, at: PagePoint) {
    canvas.circle(at, 56, TEXT_COLOUR.stroke_width(HAIRLINE + 1));
}

pub(super) fn translated(corners: &[PagePoint], (x, y): PagePoint) -> Vec<PagePoint> {
    corners.iter().map(|(across, down)| (x + across, y + down)).collect()
}
