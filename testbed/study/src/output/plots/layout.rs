//! Fits a figure to a width: decides how many panels go side by side, and where each element goes.

use super::canvas::{FontSize, LINE_HEIGHT, PagePoint};
use super::figure::{Figure, LegendKey, Mark, PanelGroup, PanelShape, PlotPanel};
use super::scale::{AxisScale, AxisTick};
use crate::experiment::page::{EM, PageSize};

pub(super) const MARGIN: i32 = EM / 2;
/// The length of a key in the legend, with the space after it.
pub(super) const LEGEND_KEY_WIDTH: i32 = 2 * EM + EM / 2;
/// The distance from an axis to its tick labels.
pub(super) const TICK_LABEL_GAP: i32 = EM / 2;
/// The distance between panels.
const GAP: i32 = EM + EM / 2;

/// Lines of text. `at` gives the vertical middle of the first line.
pub(super) struct TextBlock {
    pub(super) lines: Vec<String>,
    pub(super) at: PagePoint,
}

#[derive(Default)]
pub(super) struct FigureLayout<'f> {
    pub(super) height: i32,
    pub(super) title: Option<TextBlock>,
    /// Each key is drawn to the left of its text.
    pub(super) legend: Vec<(LegendKey, TextBlock)>,
    pub(super) frames: Vec<PlotArea<'f>>,
    /// Centred texts: the names of panels, and the titles of x axes.
    pub(super) captions: Vec<TextBlock>,
    pub(super) y_titles: Vec<TextBlock>,
}

/// The plotting area of a panel, with its ticks.
pub(super) struct PlotArea<'f> {
    pub(super) group: &'f PanelGroup,
    pub(super) panel: &'f PlotPanel,
    pub(super) left: i32,
    pub(super) top: i32,
    pub(super) width: i32,
    pub(super) height: i32,
    pub(super) x_ticks: Vec<PlacedTick>,
    /// Among panels that share a scale, only the first in a row has labels on these ticks.
    pub(super) y_ticks: Vec<PlacedTick>,
}

/// A tick, at its distance from the left or the bottom of the plotting area.
pub(super) struct PlacedTick {
    pub(super) along: i32,
    /// How far the label is moved along the axis, to stay clear of the next panel.
    pub(super) shift: i32,
    pub(super) lines: Vec<String>,
}

/// The dimensions that all the panels of a figure share.
#[derive(Clone, Copy)]
struct PanelGrid {
    columns: usize,
    /// Whether each panel is a group of its own, with its own y axis.
    are_separate: bool,
    /// The width reserved for the labels and title of a y axis.
    gutter: i32,
    /// The width reserved for the value labels of the longest bars, which stick out to the right.
    values: i32,
    width: i32,
    height: i32,
}

impl<'f> FigureLayout<'f> {
    pub(super) fn of(figure: &'f Figure, page: PageSize) -> Self {
        let mut layout = Self { height: MARGIN, ..Self::default() };
        let title = Vec::from_iter(page.has_title.then_some(&figure.title).into_iter().chain(&figure.notice));
        let lines = Vec::from_iter(title.iter().flat_map(|text| FontSize::Title.wrap(text, page.width - 2 * MARGIN)));
        if !lines.is_empty() {
            let at = (MARGIN, layout.take_lines(lines.len()));
            layout.title = Some(TextBlock { lines, at });
            layout.height += EM / 3;
        }
        layout.add_legend(figure, page.width);

        let grid = PanelGrid::of(figure, page);
        let panels = |group: &'f PanelGroup| Vec::from_iter(group.panels.iter().map(|panel| (group, panel)));
        let groups = Vec::from_iter(figure.groups.iter().map(panels));
        let groups = if grid.are_separate { vec![groups.concat()] } else { groups };
        for panels in &groups {
            let mut rows = panels.chunks(grid.columns).peekable();
            while let Some(row) = rows.next() {
                layout.add_row(row, grid, page);
                if grid.are_separate || rows.peek().is_none() {
                    layout.add_x_titles(row, grid);
                }
            }
        }
        layout.height += MARGIN;
        layout
    }

    /// Reserves height for some lines of text, and returns the vertical middle of the first line.
    fn take_lines(&mut self, lines: usize) -> i32 {
        let middle = self.height + LINE_HEIGHT / 2;
        self.height += LINE_HEIGHT * lines as i32;
        middle
    }

    fn add_legend(&mut self, figure: &Figure, width: i32) {
        let (mut x, mut y) = (width, 0);
        for (key, name) in &figure.legend {
            let lines = FontSize::Normal.wrap(name, width - 2 * MARGIN - LEGEND_KEY_WIDTH);
            let needs = if lines.len() > 1 { width } else { LEGEND_KEY_WIDTH + FontSize::Normal.widest(&lines) };
            if x + needs > width - MARGIN {
                x = MARGIN;
                y = self.take_lines(lines.len());
                self.height += EM / 6;
            }
            self.legend.push((*key, TextBlock { lines, at: (x + LEGEND_KEY_WIDTH, y) }));
            x += needs + EM;
        }
    }

    fn add_row(&mut self, row: &[(&'f PanelGroup, &'f PlotPanel)], grid: PanelGrid, page: PageSize) {
        let PanelGrid { are_separate, gutter, width, height, .. } = grid;
        self.height += if self.frames.is_empty() { EM / 2 } else { EM };
        let names = row.iter().map(|(_, panel)| FontSize::Normal.wrap(&panel.name, width + GAP / 2));
        self.add_captions(names.zip((0..).map(|column| grid.left(column) + width / 2)).collect());

        let top = self.height + EM / 4;
        let mut tick_lines = 1;
        for (column, &(group, panel)) in row.iter().enumerate() {
            let (x_ticks, mut y_ticks) = (place_x_ticks(&group.x, width), place_y_ticks(&group.y, height, page));
            tick_lines = x_ticks.iter().map(|placed| placed.lines.len()).fold(tick_lines, usize::max);
            if are_separate || column == 0 {
                let at = (grid.left(column) - gutter + LINE_HEIGHT / 2, top + height / 2);
                self.y_titles.push(TextBlock { lines: y_title(&group.y, height), at });
            } else {
                for placed in &mut y_ticks {
                    placed.lines.clear();
                }
            }
            self.frames.push(PlotArea { group, panel, left: grid.left(column), top, width, height, x_ticks, y_ticks });
        }
        self.height = top + height + TICK_LABEL_GAP + LINE_HEIGHT * tick_lines as i32;
    }

    /// Panels that share a scale share one x title, under their last row.
    fn add_x_titles(&mut self, row: &[(&PanelGroup, &PlotPanel)], grid: PanelGrid) {
        let sharing = if grid.are_separate { 1 } else { row.len() };
        let titles = row.iter().enumerate().step_by(sharing).map(|(column, (group, _))| {
            let (from, to) = (grid.left(column), grid.left(column + sharing - 1) + grid.width);
            (FontSize::Normal.wrap(&group.x.title, to - from + GAP), from.midpoint(to))
        });
        self.add_captions(titles.collect());
    }

    /// Adds a row of texts, each given with the x of its centre.
    fn add_captions(&mut self, captions: Vec<(Vec<String>, i32)>) {
        let y = self.take_lines(captions.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0));
        self.captions.extend(captions.into_iter().map(|(lines, x)| TextBlock { lines, at: (x, y) }));
    }
}

impl PanelGrid {
    /// Uses as many columns as fit, and then balances the rows to about the same length.
    fn of(figure: &Figure, page: PageSize) -> Self {
        let longest = figure.groups.iter().map(|group| group.panels.len()).max().unwrap_or(1);
        let panels = if longest == 1 { figure.groups.len() } else { longest };
        let names = figure.groups.iter().filter_map(|group| group.x.names());
        let named = names.flat_map(|all| {
            all.iter().map(|it| (FontSize::Small.width(&it.text) + EM / 2).saturating_mul(all.len() as i32))
        });
        let min_width = match figure.shape {
            PanelShape::Free => named.fold(if longest == 1 { 18 * EM } else { 13 * EM }, i32::max),
            PanelShape::Rows => 10 * EM,
            PanelShape::Map(_) => 14 * EM,
        };
        let with = |columns| Self::with(figure, page, columns, longest == 1);
        let fitting = (2..=panels).take_while(|columns| with(*columns).width >= min_width).last().unwrap_or(1);
        with(panels.div_ceil(panels.div_ceil(fitting)))
    }

    fn left(self, column: usize) -> i32 {
        let pitch = self.width + self.values + GAP + if self.are_separate { self.gutter } else { 0 };
        MARGIN + self.gutter + pitch * column as i32
    }

    fn with(figure: &Figure, page: PageSize, columns: usize, are_separate: bool) -> Self {
        let scales = || figure.groups.iter().map(|group| &group.y);
        let values = figure.marks().filter_map(|mark| if let Mark::Value(_, text) = mark { Some(text) } else { None });
        let values = values.map(|text| FontSize::Small.width(text) - GAP / 4).fold(0, i32::max);
        let has_published = figure.marks().any(|mark| matches!(mark, Mark::Published(_)));
        let (count, between_rows) = (columns as i32, if has_published { 6 * EM / 5 } else { EM / 2 });
        let sized = |gutter: i32| {
            let gutters = if are_separate { count * gutter } else { gutter };
            let width = ((page.width - 2 * MARGIN - gutters - count * GAP + GAP / 2) / count - values).max(EM);
            let height = match figure.shape {
                PanelShape::Free => page.panel_height.unwrap_or((width * 2 / 3).clamp(12 * EM, 22 * EM)),
                PanelShape::Rows => scales().map(|scale| height_of_rows(scale, between_rows, page)).max().unwrap_or(0),
                PanelShape::Map(share) => (f64::from(width) * share) as i32,
            };
            Self { columns, are_separate, gutter, values, width, height }
        };
        // The labels of a y axis depend on its height, which depends on the width that the labels leave. A first guess
        // at their width breaks the circle.
        let height = sized(5 * EM).height;
        let gutter = |scale: &AxisScale| {
            let ticks =
                place_y_ticks(scale, height, page).iter().map(|placed| FontSize::Small.widest(&placed.lines)).max();
            let title = y_title(scale, height).len() as i32;
            LINE_HEIGHT * title + title.signum() * EM / 3 + ticks.unwrap_or(0) + TICK_LABEL_GAP
        };
        sized(scales().map(gutter).max().unwrap_or(0))
    }
}

fn y_title(scale: &AxisScale, height: i32) -> Vec<String> {
    FontSize::Normal.wrap(&scale.title, height + 3 * EM)
}

fn y_text(tick: &AxisTick, page: PageSize) -> Vec<String> {
    FontSize::Small.wrap(&tick.text, page.width * 2 / 5)
}

fn height_of_rows(scale: &AxisScale, between: i32, page: PageSize) -> i32 {
    let names = scale.names().unwrap_or_default();
    let lines = names.iter().map(|name| y_text(name, page).len()).max().unwrap_or(1);
    names.len() as i32 * (LINE_HEIGHT * lines as i32 + between)
}

/// The distance of a value along an axis.
pub(super) fn along(scale: &AxisScale, value: f64, length: i32) -> i32 {
    (scale.position(value) * f64::from(length)).round() as i32
}

fn place_y_ticks(scale: &AxisScale, height: i32, page: PageSize) -> Vec<PlacedTick> {
    let placed =
        |tick: &AxisTick| PlacedTick { along: along(scale, tick.value, height), shift: 0, lines: y_text(tick, page) };
    scale.ticks((height / (2 * EM)).clamp(3, 8) as usize).iter().map(placed).collect()
}

/// The densest set of round ticks whose labels all fit. If the scale has fixed ticks, those whose labels fit.
fn place_x_ticks(scale: &AxisScale, width: i32) -> Vec<PlacedTick> {
    let room = scale.names().map_or(width, |names| (width / names.len().max(1) as i32 - EM / 2).max(5 * EM));
    let mut notches = Vec::new();
    for max_count in (3..=(width / (3 * EM)).clamp(5, 10) as usize).rev() {
        let (ticks, mut taken_to) = (scale.ticks(max_count), i32::MIN);
        let placed = |tick: &AxisTick| {
            let (along, lines) = (along(scale, tick.value, width), FontSize::Small.wrap(&tick.text, room));
            let half = FontSize::Small.widest(&lines) / 2;
            let centre = along.max(half - GAP / 2).min(width + GAP / 2 - half);
            (centre - half >= taken_to).then(|| {
                taken_to = centre + half + EM / 3;
                PlacedTick { along, shift: centre - along, lines }
            })
        };
        notches = Vec::from_iter(ticks.iter().filter_map(placed));
        if notches.len() == ticks.len() {
            break;
        }
    }
    notches
}
