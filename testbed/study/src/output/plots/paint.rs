//! Draws a figure that has been laid out.

use std::io;

use plotters::prelude::{Color, WHITE};
use plotters::style::text_anchor::HPos;

use super::figure::{At, Figure, Key, Mark};
use super::layout::{Block, Frame, KEY, Layout, Notch, Paper, TICK_ROOM, along};
use super::pen::{EM, LINE, Pen, Size, Spot};
use super::series::Series;
use super::style::{GRID, GUIDE, HAIRLINE, INK, LIMIT, STROKE, draw_published, draw_ring};

const TICK: i32 = EM / 4;
const SPECK: i32 = 14;
const BROAD: u32 = 36;
const LIMIT_STROKE: u32 = 11;
const BAND_OPACITY: f64 = 0.2;
/// The most labels that a panel tries to place.
pub(super) const MOST_LABELS: usize = 40;

impl Figure {
    pub(in crate::output) fn to_svg(&self, paper: Paper) -> io::Result<String> {
        let layout = Layout::of(self, paper);
        Pen::sheet((paper.width, layout.height), paper.width_mm, |pen| {
            layout.title.iter().for_each(|Block { lines, at }| pen.text(lines, *at, Size::Title, HPos::Left, INK));
            for (key, Block { lines, at }) in &layout.legend {
                draw_key(pen, *key, (at.0 - KEY, at.1));
                pen.text(lines, *at, Size::Normal, HPos::Left, INK);
            }
            layout
                .captions
                .iter()
                .for_each(|Block { lines, at }| pen.text(lines, *at, Size::Normal, HPos::Center, INK));
            layout.y_titles.iter().for_each(|Block { lines, at }| pen.upright_text(lines, *at, INK));
            for frame in &layout.frames {
                frame.draw_axes(pen);
                // Values come last, so that no line crosses one.
                let (values, others): (Vec<_>, Vec<_>) =
                    frame.panel.marks.iter().partition(|it| matches!(it, Mark::Value(..)));
                for mark in others.into_iter().chain(values) {
                    frame.draw_mark(pen, mark);
                }
                frame.draw_labels(pen);
            }
        })
    }
}

fn draw_key(pen: &mut Pen<'_>, key: Key, (x, y): Spot) {
    let (stroke, middle) = (vec![(x, y), (x + 2 * EM, y)], (x + EM, y));
    match key {
        Key::Line(series) | Key::LineWithSymbol(series) => pen.line(stroke, series.colour(), STROKE),
        Key::Dashes(series) => pen.dashes(stroke, series.colour(), STROKE),
        Key::Guide | Key::Front => pen.line(stroke, GUIDE, BROAD),
        Key::Limit => pen.dashes(stroke, LIMIT, LIMIT_STROKE),
        Key::Speck => pen.circle((x + 3 * EM / 2, y), SPECK, INK.filled()),
        Key::Published => draw_published(pen, (x + 3 * EM / 2, y)),
        Key::Symbol(_) => {}
    }
    match key {
        Key::Symbol(series) | Key::LineWithSymbol(series) => series.draw_symbol(pen, middle),
        Key::Front => draw_ring(pen, middle),
        _ => {}
    }
}

impl Frame<'_> {
    fn bottom(&self) -> i32 {
        self.top + self.height
    }

    fn right(&self) -> i32 {
        self.left + self.width
    }

    fn spot(&self, [x, y]: At) -> Spot {
        (self.left + along(&self.group.x, x, self.width), self.bottom() - along(&self.group.y, y, self.height))
    }

    fn spots(&self, points: &[At]) -> Vec<Spot> {
        let mut spots = Vec::from_iter(points.iter().map(|point| self.spot(*point)));
        spots.dedup();
        spots
    }

    fn draw_axes(&self, pen: &mut Pen<'_>) {
        let (left, top, right, bottom) = (self.left, self.top, self.right(), self.bottom());
        for Notch { along, shift, lines } in &self.x_ticks {
            let x = left + along;
            pen.line([(x, top), (x, bottom)], GRID, HAIRLINE);
            pen.line([(x, bottom), (x, bottom + TICK)], INK, HAIRLINE);
            pen.text(lines, (x + shift, bottom + TICK_ROOM + EM / 3), Size::Small, HPos::Center, INK);
        }
        for Notch { along, lines, .. } in &self.y_ticks {
            let y = bottom - along;
            if self.group.y.names().is_none() {
                pen.line([(left, y), (right, y)], GRID, HAIRLINE);
                pen.line([(left - TICK, y), (left, y)], INK, HAIRLINE);
            }
            let first = y - LINE * (lines.len() as i32 - 1) / 2;
            pen.text(lines, (left - TICK_ROOM + EM / 10, first), Size::Small, HPos::Right, INK);
        }
        pen.line([(left, top), (left, bottom), (right, bottom)], INK, HAIRLINE);

        let at = |place: f64, length: i32| (place * f64::from(length)) as i32;
        let x_gap = self.group.x.gap().map(|place| ((left + at(place, self.width), bottom), (12, 0), (12, -30)));
        let y_gap = self.group.y.gap().map(|place| ((left, bottom - at(place, self.height)), (0, 12), (30, -12)));
        for ((x, y), apart, slant) in x_gap.into_iter().chain(y_gap) {
            let [before, after] = [-1, 1].map(|side| (x + side * apart.0, y + side * apart.1));
            pen.line([before, after], WHITE, STROKE);
            for (x, y) in [before, after] {
                pen.line([(x - slant.0, y - slant.1), (x + slant.0, y + slant.1)], INK, HAIRLINE);
            }
        }
    }

    fn draw_mark(&self, pen: &mut Pen<'_>, mark: &Mark) {
        match mark {
            Mark::Line(series, points) => pen.line(self.spots(points), series.colour(), STROKE),
            Mark::Dashes(series, points) => pen.dashes(self.spots(points), series.colour(), STROKE),
            Mark::Band(series, intervals) => {
                let lower = intervals.iter().map(|(x, (low, _))| [*x, *low]);
                let outline = Vec::from_iter(lower.chain(intervals.iter().rev().map(|(x, (_, high))| [*x, *high])));
                pen.polygon(self.spots(&outline), series.colour().mix(BAND_OPACITY));
            }
            Mark::Symbol(series, at) => series.draw_symbol(pen, self.spot(*at)),
            Mark::Specks(series, points) => {
                let mut spots = self.spots(points);
                spots.dedup_by(|next, last| (next.0 - last.0).abs().max((next.1 - last.1).abs()) < SPECK);
                spots.into_iter().for_each(|spot| pen.circle(spot, SPECK, series.colour().filled()));
            }
            Mark::Bar(series, [value, row]) => {
                let ((from, _), (to, y)) = (self.spot([0.0, *row]), self.spot([*value, *row]));
                pen.rectangle((from.min(to), y - EM / 2), (from.max(to), y + EM / 2), series.colour());
            }
            Mark::Whisker(series, ends) => draw_whisker(pen, *series, ends.map(|end| self.spot(end))),
            Mark::Published(at) => {
                let (x, y) = self.spot(*at);
                draw_published(pen, (x, y - 4 * EM / 5));
            }
            Mark::Guide(points) => pen.line(self.spots(points), GUIDE, BROAD),
            Mark::Limit(axis, value) => {
                let (x, y) = self.spot([*value; 2]);
                let ends =
                    if *axis == 0 { [(x, self.top), (x, self.bottom())] } else { [(self.left, y), (self.right(), y)] };
                pen.dashes(ends.into(), LIMIT, LIMIT_STROKE);
            }
            Mark::Ring(at) => draw_ring(pen, self.spot(*at)),
            Mark::Value(at, text) => {
                let (x, y) = self.spot(*at);
                pen.rectangle((x + 2 * EM / 5, y - EM / 2), (x + EM / 2 + Size::Small.width(text), y + EM / 2), WHITE);
                pen.text(std::slice::from_ref(text), (x + EM / 2, y), Size::Small, HPos::Left, INK);
            }
            Mark::Label(..) => {}
        }
    }

    /// Each label takes the first corner or side of its point at which it covers no symbol and no other label.
    fn draw_labels(&self, pen: &mut Pen<'_>) {
        let (mut taken, mut labels) = (Vec::new(), Vec::new());
        for mark in &self.panel.marks {
            match mark {
                Mark::Symbol(_, at) => taken.push((self.spot(*at), (EM / 3, EM / 3))),
                Mark::Label(at, text) => labels.push((self.spot(*at), text)),
                _ => {}
            }
        }
        for ((x, y), text) in labels.into_iter().take(MOST_LABELS) {
            let reach = (Size::Small.width(text) / 2, EM / 2);
            let corners = [(-1, 1), (1, -1), (-1, -1), (1, 1), (0, -1), (0, 1), (1, 0), (-1, 0)];
            let corners =
                corners.map(|(across, down)| (x + across * (reach.0 + 2 * EM / 5), y + down * (reach.1 + EM / 3)));
            let is_free = |&(x, y): &Spot| {
                let is_clear = |(at, its): &(Spot, Spot)| {
                    (x - at.0).abs() >= reach.0 + its.0 || (y - at.1).abs() >= reach.1 + its.1
                };
                (self.left + reach.0..=self.right() - reach.0).contains(&x)
                    && (self.top + reach.1..=self.bottom() - reach.1).contains(&y)
                    && taken.iter().all(is_clear)
            };
            if let Some(at) = corners.into_iter().find(is_free) {
                pen.text(std::slice::from_ref(text), at, Size::Small, HPos::Center, INK);
                taken.push((at, reach));
            }
        }
    }
}

/// An interval too short to tell from its mean would only smudge the symbol there.
fn draw_whisker(pen: &mut Pen<'_>, series: Option<Series>, [from, to]: [Spot; 2]) {
    if (to.0 - from.0).abs() + (to.1 - from.1).abs() < series.map_or(SPECK, |_| EM / 2) {
        return;
    }
    let (across, down) = if from.1 == to.1 { (0, TICK) } else { (TICK, 0) };
    let cap = |(x, y): Spot| [(x - across, y - down), (x + across, y + down), (x, y)];
    let stroke = [&cap(from)[..], &[to], &cap(to)].concat();
    pen.line(stroke, series.map_or(INK, Series::colour), HAIRLINE + 2);
}
