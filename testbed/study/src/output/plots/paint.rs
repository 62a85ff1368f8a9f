//! Draws a figure that has been laid out.

use std::io;

use plotters::prelude::{Color, WHITE};
use plotters::style::text_anchor::HPos;

use super::canvas::{FontSize, LINE_HEIGHT, PagePoint, SvgCanvas};
use super::figure::{DataPoint, Figure, LegendKey, Mark};
use super::layout::{FigureLayout, LEGEND_KEY_WIDTH, PlacedTick, PlotArea, TICK_LABEL_GAP, TextBlock, along};
use super::series::SeriesStyle;
use super::style::{GRID, GUIDE, HAIRLINE, LIMIT, STROKE, TEXT_COLOUR, draw_published, draw_ring};
use crate::experiment::page::{EM, PageSize};

const TICK_LENGTH: i32 = EM / 4;
const DOT_RADIUS: i32 = 14;
const GUIDE_STROKE: u32 = 36;
const LIMIT_STROKE: u32 = 11;
const BAND_OPACITY: f64 = 0.2;
/// The maximum number of labels that a panel tries to place.
pub(super) const MAX_LABELS: usize = 40;

impl Figure {
    pub(in crate::output) fn to_svg(&self, page: PageSize) -> io::Result<String> {
        let layout = FigureLayout::of(self, page);
        SvgCanvas::render((page.width, layout.height), page.width_mm, |canvas| {
            if let Some(TextBlock { lines, at }) = &layout.title {
                canvas.text(lines, *at, FontSize::Title, HPos::Left, TEXT_COLOUR);
            }
            for (key, TextBlock { lines, at }) in &layout.legend {
                draw_key(canvas, *key, (at.0 - LEGEND_KEY_WIDTH, at.1));
                canvas.text(lines, *at, FontSize::Normal, HPos::Left, TEXT_COLOUR);
            }
            for TextBlock { lines, at } in &layout.captions {
                canvas.text(lines, *at, FontSize::Normal, HPos::Center, TEXT_COLOUR);
            }
            for TextBlock { lines, at } in &layout.y_titles {
                canvas.rotated_text(lines, *at, TEXT_COLOUR);
            }
            for frame in &layout.frames {
                frame.draw_axes(canvas);
                // Value labels are drawn last, so that no line crosses them.
                let (values, others): (Vec<_>, Vec<_>) =
                    frame.panel.marks.iter().partition(|it| matches!(it, Mark::Value(..)));
                for mark in others.into_iter().chain(values) {
                    frame.draw_mark(canvas, mark);
                }
                frame.draw_labels(canvas);
            }
        })
    }
}

fn draw_key(canvas: &mut SvgCanvas<'_>, key: LegendKey, (x, y): PagePoint) {
    let (stroke, middle) = (vec![(x, y), (x + 2 * EM, y)], (x + EM, y));
    match key {
        LegendKey::Line(series) | LegendKey::LineWithSymbol(series) => canvas.line(stroke, series.colour(), STROKE),
        LegendKey::Dashes(series) => canvas.dashes(stroke, series.colour(), STROKE),
        LegendKey::Guide | LegendKey::Front => canvas.line(stroke, GUIDE, GUIDE_STROKE),
        LegendKey::Limit => canvas.dashes(stroke, LIMIT, LIMIT_STROKE),
        LegendKey::Dot => canvas.circle((x + 3 * EM / 2, y), DOT_RADIUS, TEXT_COLOUR.filled()),
        LegendKey::Published => draw_published(canvas, (x + 3 * EM / 2, y)),
        LegendKey::Symbol(_) => {}
    }
    match key {
        LegendKey::Symbol(series) | LegendKey::LineWithSymbol(series) => series.draw_symbol(canvas, middle),
        LegendKey::Front => draw_ring(canvas, middle),
        _ => {}
    }
}

impl PlotArea<'_> {
    fn bottom(&self) -> i32 {
        self.top + self.height
    }

    fn right(&self) -> i32 {
        self.left + self.width
    }

    fn page_point(&self, [x, y]: DataPoint) -> PagePoint {
        (self.left + along(&self.group.x, x, self.width), self.bottom() - along(&self.group.y, y, self.height))
    }

    fn page_points(&self, points: &[DataPoint]) -> Vec<PagePoint> {
        let mut page_points = Vec::from_iter(points.iter().map(|point| self.page_point(*point)));
        page_points.dedup();
        page_points
    }

    fn draw_axes(&self, canvas: &mut SvgCanvas<'_>) {
        let (left, top, right, bottom) = (self.left, self.top, self.right(), self.bottom());
        for PlacedTick { along, shift, lines } in &self.x_ticks {
            let x = left + along;
            canvas.line([(x, top), (x, bottom)], GRID, HAIRLINE);
            canvas.line([(x, bottom), (x, bottom + TICK_LENGTH)], TEXT_COLOUR, HAIRLINE);
            canvas.text(
                lines,
                (x + shift, bottom + TICK_LABEL_GAP + EM / 3),
                FontSize::Small,
                HPos::Center,
                TEXT_COLOUR,
            );
        }
        for PlacedTick { along, lines, .. } in &self.y_ticks {
            let y = bottom - along;
            if self.group.y.names().is_none() {
                canvas.line([(left, y), (right, y)], GRID, HAIRLINE);
                canvas.line([(left - TICK_LENGTH, y), (left, y)], TEXT_COLOUR, HAIRLINE);
            }
            let first = y - LINE_HEIGHT * (lines.len() as i32 - 1) / 2;
            canvas.text(lines, (left - TICK_LABEL_GAP + EM / 10, first), FontSize::Small, HPos::Right, TEXT_COLOUR);
        }
        canvas.line([(left, top), (left, bottom), (right, bottom)], TEXT_COLOUR, HAIRLINE);

        let at = |position: f64, length: i32| (position * f64::from(length)) as i32;
        let x_gap = self.group.x.gap().map(|position| ((left + at(position, self.width), bottom), (12, 0), (12, -30)));
        let y_gap = self.group.y.gap().map(|position| ((left, bottom - at(position, self.height)), (0, 12), (30, -12)));
        for ((x, y), apart, slant) in x_gap.into_iter().chain(y_gap) {
            let [before, after] = [-1, 1].map(|side| (x + side * apart.0, y + side * apart.1));
            canvas.line([before, after], WHITE, STROKE);
            for (x, y) in [before, after] {
                canvas.line([(x - slant.0, y - slant.1), (x + slant.0, y + slant.1)], TEXT_COLOUR, HAIRLINE);
            }
        }
    }

    fn draw_mark(&self, canvas: &mut SvgCanvas<'_>, mark: &Mark) {
        match mark {
            Mark::Line(series, points) => canvas.line(self.page_points(points), series.colour(), STROKE),
            Mark::Dashes(series, points) => canvas.dashes(self.page_points(points), series.colour(), STROKE),
            Mark::Band(series, intervals) => {
                let lower = intervals.iter().map(|(x, (low, _))| [*x, *low]);
                let outline = Vec::from_iter(lower.chain(intervals.iter().rev().map(|(x, (_, high))| [*x, *high])));
                canvas.polygon(self.page_points(&outline), series.colour().mix(BAND_OPACITY));
            }
            Mark::Symbol(series, at) => series.draw_symbol(canvas, self.page_point(*at)),
            Mark::Dots(series, points) => {
                let mut page_points = self.page_points(points);
                page_points.dedup_by(|next, last| (next.0 - last.0).abs().max((next.1 - last.1).abs()) < DOT_RADIUS);
                for page_point in page_points {
                    canvas.circle(page_point, DOT_RADIUS, series.colour().filled());
                }
            }
            Mark::Bar(series, [value, row]) => {
                let ((from, _), (to, y)) = (self.page_point([0.0, *row]), self.page_point([*value, *row]));
                canvas.rectangle((from.min(to), y - EM / 2), (from.max(to), y + EM / 2), series.colour());
            }
            Mark::ErrorBar(series, ends) => draw_error_bar(canvas, *series, ends.map(|end| self.page_point(end))),
            Mark::Published(at) => {
                let (x, y) = self.page_point(*at);
                draw_published(canvas, (x, y - 4 * EM / 5));
            }
            Mark::Guide(points) => canvas.line(self.page_points(points), GUIDE, GUIDE_STROKE),
            Mark::Limit(axis, value) => {
                let (x, y) = self.page_point([*value; 2]);
                let ends =
                    if *axis == 0 { [(x, self.top), (x, self.bottom())] } else { [(self.left, y), (self.right(), y)] };
                canvas.dashes(ends.into(), LIMIT, LIMIT_STROKE);
            }
            Mark::Ring(at) => draw_ring(canvas, self.page_point(*at)),
            Mark::Value(at, text) => {
                let (x, y) = self.page_point(*at);
                canvas.rectangle(
                    (x + 2 * EM / 5, y - EM / 2),
                    (x + EM / 2 + FontSize::Small.width(text), y + EM / 2),
                    WHITE,
                );
                canvas.text(std::slice::from_ref(text), (x + EM / 2, y), FontSize::Small, HPos::Left, TEXT_COLOUR);
            }
            Mark::Label(..) => {}
        }
    }

    /// Places each label at the first corner or side of its point where it covers no symbol and no other label.
    fn draw_labels(&self, canvas: &mut SvgCanvas<'_>) {
        let (mut taken, mut labels) = (Vec::new(), Vec::new());
        for mark in &self.panel.marks {
            match mark {
                Mark::Symbol(_, at) => taken.push((self.page_point(*at), (EM / 3, EM / 3))),
                Mark::Label(at, text) => labels.push((self.page_point(*at), text)),
                _ => {}
            }
        }
        for ((x, y), text) in labels.into_iter().take(MAX_LABELS) {
            let reach = (FontSize::Small.width(text) / 2, EM / 2);
            let corners = [(-1, 1), (1, -1), (-1, -1), (1, 1), (0, -1), (0, 1), (1, 0), (-1, 0)];
            let corners =
                corners.map(|(across, down)| (x + across * (reach.0 + 2 * EM / 5), y + down * (reach.1 + EM / 3)));
            let is_free = |&(x, y): &PagePoint| {
                let is_clear = |(at, its): &(PagePoint, PagePoint)| {
                    (x - at.0).abs() >= reach.0 + its.0 || (y - at.1).abs() >= reach.1 + its.1
                };
                (self.left + reach.0..=self.right() - reach.0).contains(&x)
                    && (self.top + reach.1..=self.bottom() - reach.1).contains(&y)
                    && taken.iter().all(is_clear)
            };
            if let Some(at) = corners.into_iter().find(is_free) {
                canvas.text(std::slice::from_ref(text), at, FontSize::Small, HPos::Center, TEXT_COLOUR);
                taken.push((at, reach));
            }
        }
    }
}

/// Draws an error bar, unless it is so short that it would only smudge the symbol at its mean.
fn draw_error_bar(canvas: &mut SvgCanvas<'_>, series: Option<SeriesStyle>, [from, to]: [PagePoint; 2]) {
    if (to.0 - from.0).abs() + (to.1 - from.1).abs() < series.map_or(DOT_RADIUS, |_| EM / 2) {
        return;
    }
    let (across, down) = if from.1 == to.1 { (0, TICK_LENGTH) } else { (TICK_LENGTH, 0) };
    let cap = |(x, y): PagePoint| [(x - across, y - down), (x + across, y + down), (x, y)];
    let stroke = [&cap(from)[..], &[to], &cap(to)].concat();
    canvas.line(stroke, series.map_or(TEXT_COLOUR, SeriesStyle::colour), HAIRLINE + 2);
}
