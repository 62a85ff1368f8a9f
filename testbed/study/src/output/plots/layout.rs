//! Fits a figure to a width: how many panels go side by side, and where each part of it lies.

use super::figure::{Figure, Group, Key, Mark, Panel, Shape};
use super::pen::{EM, LINE, Size, Spot};
use super::scale::{Scale, Tick};

pub(super) const LEAST_WIDTH: i32 = 22 * EM;
pub(super) const LEAST_HEIGHT: i32 = 6 * EM;
pub(super) const MARGIN: i32 = EM / 2;
/// The length of a key in the legend, with the space after it.
pub(super) const KEY: i32 = 2 * EM + EM / 2;
/// From an axis to the text at its ticks.
pub(super) const TICK_ROOM: i32 = EM / 2;
/// Between panels.
const GAP: i32 = EM + EM / 2;

/// What a figure is drawn on. Lengths are in the pen's units.
#[derive(Clone, Copy)]
pub(in crate::output) struct Paper {
    pub(super) width: i32,
    pub(super) width_mm: f64,
    pub(super) panel_height: Option<i32>,
    pub(super) has_title: bool,
}

impl Paper {
    /// On a phone, its text is about 11 pixels high.
    const PHONE: Self = Self { width: 31 * EM, width_mm: 90.0, panel_height: None, has_title: true };

    /// What to show on a phone instead, if this is too wide.
    pub(in crate::output) fn for_phone(self) -> Option<Self> {
        (self.width > Self::PHONE.width).then_some(Self { has_title: self.has_title, ..Self::PHONE })
    }
}

/// Lines of text, with the middle of the first at a spot.
pub(super) struct Block {
    pub(super) lines: Vec<String>,
    pub(super) at: Spot,
}

#[derive(Default)]
pub(super) struct Layout<'f> {
    pub(super) height: i32,
    pub(super) title: Option<Block>,
    /// Each key lies before its text.
    pub(super) legend: Vec<(Key, Block)>,
    pub(super) frames: Vec<Frame<'f>>,
    /// Centred: the names of panels, and the titles of x axes.
    pub(super) captions: Vec<Block>,
    pub(super) y_titles: Vec<Block>,
}

/// The rectangle of a panel's data.
pub(super) struct Frame<'f> {
    pub(super) group: &'f Group,
    pub(super) panel: &'f Panel,
    pub(super) left: i32,
    pub(super) top: i32,
    pub(super) width: i32,
    pub(super) height: i32,
    pub(super) x_ticks: Vec<Notch>,
    /// Only the first panel of those with one scale has their text.
    pub(super) y_ticks: Vec<Notch>,
}

/// A tick, at its distance from the left or from the bottom.
pub(super) struct Notch {
    pub(super) along: i32,
    /// How far the text is moved along the axis, to stay clear of the next panel.
    pub(super) shift: i32,
    pub(super) lines: Vec<String>,
}

/// The measures that all the panels of a figure share.
#[derive(Clone, Copy)]
struct Grid {
    columns: usize,
    /// Whether each panel is a group of its own, with its own y axis.
    are_separate: bool,
    /// For the text of a y axis.
    gutter: i32,
    /// For the values of the longest bars, which stand out to the right.
    values: i32,
    width: i32,
    height: i32,
}

impl<'f> Layout<'f> {
    pub(super) fn of(figure: &'f Figure, paper: Paper) -> Self {
        let mut layout = Self { height: MARGIN, ..Self::default() };
        let title = Vec::from_iter(paper.has_title.then_some(&figure.title).into_iter().chain(&figure.notice));
        let lines = Vec::from_iter(title.iter().flat_map(|text| Size::Title.wrap(text, paper.width - 2 * MARGIN)));
        if !lines.is_empty() {
            let at = (MARGIN, layout.take_lines(lines.len()));
            layout.title = Some(Block { lines, at });
            layout.height += EM / 3;
        }
        layout.add_legend(figure, paper.width);

        let grid = Grid::of(figure, paper);
        let panels = |group: &'f Group| Vec::from_iter(group.panels.iter().map(|panel| (group, panel)));
        let groups = Vec::from_iter(figure.groups.iter().map(panels));
        let groups = if grid.are_separate { vec![groups.concat()] } else { groups };
        for panels in &groups {
            let mut rows = panels.chunks(grid.columns).peekable();
            while let Some(row) = rows.next() {
                layout.add_row(row, grid, paper);
                if grid.are_separate || rows.peek().is_none() {
                    layout.add_x_titles(row, grid);
                }
            }
        }
        layout.height += MARGIN;
        layout
    }

    /// Makes room for some lines of text, and returns the middle of the first.
    fn take_lines(&mut self, lines: usize) -> i32 {
        let middle = self.height + LINE / 2;
        self.height += LINE * lines as i32;
        middle
    }

    fn add_legend(&mut self, figure: &Figure, width: i32) {
        let (mut x, mut y) = (width, 0);
        for (key, name) in &figure.legend {
            let lines = Size::Normal.wrap(name, width - 2 * MARGIN - KEY);
            let needs = if lines.len() > 1 { width } else { KEY + Size::Normal.widest(&lines) };
            if x + needs > width - MARGIN {
                (x, y) = (MARGIN, self.take_lines(lines.len()));
                self.height += EM / 6;
            }
            self.legend.push((*key, Block { lines, at: (x + KEY, y) }));
            x += needs + EM;
        }
    }

    fn add_row(&mut self, row: &[(&'f Group, &'f Panel)], grid: Grid, paper: Paper) {
        let Grid { are_separate, gutter, width, height, .. } = grid;
        self.height += if self.frames.is_empty() { EM / 2 } else { EM };
        let names = row.iter().map(|(_, panel)| Size::Normal.wrap(&panel.name, width + GAP / 2));
        self.add_captions(names.zip((0..).map(|column| grid.left(column) + width / 2)).collect());

        let top = self.height + EM / 4;
        let mut tick_lines = 1;
        for (column, &(group, panel)) in row.iter().enumerate() {
            let (x_ticks, mut y_ticks) = (x_notches(&group.x, width), y_notches(&group.y, height, paper));
            tick_lines = x_ticks.iter().map(|notch| notch.lines.len()).fold(tick_lines, usize::max);
            if are_separate || column == 0 {
                let at = (grid.left(column) - gutter + LINE / 2, top + height / 2);
                self.y_titles.push(Block { lines: y_title(&group.y, height), at });
            } else {
                y_ticks.iter_mut().for_each(|notch| notch.lines.clear());
            }
            self.frames.push(Frame { group, panel, left: grid.left(column), top, width, height, x_ticks, y_ticks });
        }
        self.height = top + height + TICK_ROOM + LINE * tick_lines as i32;
    }

    /// Panels with one scale have one title, under their last row.
    fn add_x_titles(&mut self, row: &[(&Group, &Panel)], grid: Grid) {
        let sharing = if grid.are_separate { 1 } else { row.len() };
        let titles = row.iter().enumerate().step_by(sharing).map(|(column, (group, _))| {
            let (from, to) = (grid.left(column), grid.left(column + sharing - 1) + grid.width);
            (Size::Normal.wrap(&group.x.title, to - from + GAP), from.midpoint(to))
        });
        self.add_captions(titles.collect());
    }

    /// Texts side by side, each with its centre.
    fn add_captions(&mut self, captions: Vec<(Vec<String>, i32)>) {
        let y = self.take_lines(captions.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0));
        self.captions.extend(captions.into_iter().map(|(lines, x)| Block { lines, at: (x, y) }));
    }
}

impl Grid {
    /// As many columns as fit, in rows of about the same length.
    fn of(figure: &Figure, paper: Paper) -> Self {
        let longest = figure.groups.iter().map(|group| group.panels.len()).max().unwrap_or(1);
        let panels = if longest == 1 { figure.groups.len() } else { longest };
        let names = figure.groups.iter().filter_map(|group| group.x.names());
        let named = names.flat_map(|all| {
            all.iter().map(|it| (Size::Small.width(&it.text) + EM / 2).saturating_mul(all.len() as i32))
        });
        let least_width = match figure.shape {
            Shape::Free => named.fold(if longest == 1 { 18 * EM } else { 13 * EM }, i32::max),
            Shape::Rows => 10 * EM,
            Shape::Map(_) => 14 * EM,
        };
        let with = |columns| Self::with(figure, paper, columns, longest == 1);
        let fitting = (2..=panels).take_while(|columns| with(*columns).width >= least_width).last().unwrap_or(1);
        with(panels.div_ceil(panels.div_ceil(fitting)))
    }

    fn left(self, column: usize) -> i32 {
        let pitch = self.width + self.values + GAP + if self.are_separate { self.gutter } else { 0 };
        MARGIN + self.gutter + pitch * column as i32
    }

    fn with(figure: &Figure, paper: Paper, columns: usize, are_separate: bool) -> Self {
        let scales = || figure.groups.iter().map(|group| &group.y);
        let values = figure.marks().filter_map(|mark| if let Mark::Value(_, text) = mark { Some(text) } else { None });
        let values = values.map(|text| Size::Small.width(text) - GAP / 4).fold(0, i32::max);
        let has_published = figure.marks().any(|mark| matches!(mark, Mark::Published(_)));
        let (count, between_rows) = (columns as i32, if has_published { 6 * EM / 5 } else { EM / 2 });
        let sized = |gutter: i32| {
            let gutters = if are_separate { count * gutter } else { gutter };
            let width = ((paper.width - 2 * MARGIN - gutters - count * GAP + GAP / 2) / count - values).max(EM);
            let height = match figure.shape {
                Shape::Free => paper.panel_height.unwrap_or((width * 2 / 3).clamp(12 * EM, 22 * EM)),
                Shape::Rows => scales().map(|scale| height_of_rows(scale, between_rows, paper)).max().unwrap_or(0),
                Shape::Map(share) => (f64::from(width) * share) as i32,
            };
            Self { columns, are_separate, gutter, values, width, height }
        };
        // The text of a y axis depends on its height, which depends on the width that the text leaves.
        let height = sized(5 * EM).height;
        let gutter = |scale: &Scale| {
            let ticks = y_notches(scale, height, paper).iter().map(|notch| Size::Small.widest(&notch.lines)).max();
            let title = y_title(scale, height).len() as i32;
            LINE * title + title.signum() * EM / 3 + ticks.unwrap_or(0) + TICK_ROOM
        };
        sized(scales().map(gutter).max().unwrap_or(0))
    }
}

fn y_title(scale: &Scale, height: i32) -> Vec<String> {
    Size::Normal.wrap(&scale.title, height + 3 * EM)
}

fn y_text(tick: &Tick, paper: Paper) -> Vec<String> {
    Size::Small.wrap(&tick.text, paper.width * 2 / 5)
}

fn height_of_rows(scale: &Scale, between: i32, paper: Paper) -> i32 {
    let names = scale.names().unwrap_or_default();
    let lines = names.iter().map(|name| y_text(name, paper).len()).max().unwrap_or(1);
    names.len() as i32 * (LINE * lines as i32 + between)
}

/// The distance of a value along an axis.
pub(super) fn along(scale: &Scale, value: f64, length: i32) -> i32 {
    (scale.place(value) * f64::from(length)).round() as i32
}

fn y_notches(scale: &Scale, height: i32, paper: Paper) -> Vec<Notch> {
    let notch = |tick: &Tick| Notch { along: along(scale, tick.value, height), shift: 0, lines: y_text(tick, paper) };
    scale.ticks((height / (2 * EM)).clamp(3, 8) as usize).iter().map(notch).collect()
}

/// The most round values whose texts all have room. Of marked values, those that have room.
fn x_notches(scale: &Scale, width: i32) -> Vec<Notch> {
    let room = scale.names().map_or(width, |names| (width / names.len().max(1) as i32 - EM / 2).max(5 * EM));
    let mut notches = Vec::new();
    for most in (3..=(width / (3 * EM)).clamp(5, 10) as usize).rev() {
        let (ticks, mut taken_to) = (scale.ticks(most), i32::MIN);
        let notch = |tick: &Tick| {
            let (along, lines) = (along(scale, tick.value, width), Size::Small.wrap(&tick.text, room));
            let half = Size::Small.widest(&lines) / 2;
            let centre = along.max(half - GAP / 2).min(width + GAP / 2 - half);
            (centre - half >= taken_to).then(|| {
                taken_to = centre + half + EM / 3;
                Notch { along, shift: centre - along, lines }
            })
        };
        notches = Vec::from_iter(ticks.iter().filter_map(notch));
        if notches.len() == ticks.len() {
            break;
        }
    }
    notches
}
