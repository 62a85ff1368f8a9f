//! What a plot shows, at no particular size. Each kind of plot makes one, and all are laid out and painted alike.

use super::scale::Scale;
use super::series::Series;

/// More could not be read.
const MOST_PANELS: usize = 48;

/// A place in a panel, in the values of its two scales.
pub(super) type At = [f64; 2];

pub(in crate::output) struct Figure {
    pub(super) title: String,
    pub(super) legend: Vec<(Key, String)>,
    pub(super) shape: Shape,
    /// At least one.
    pub(super) groups: Vec<Group>,
    /// What had to be left out.
    pub(super) notice: Option<String>,
}

/// What sets the height of a panel.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// The experiment may.
    Free,
    /// It has a row for each name on its y axis.
    Rows,
    /// It is a map, whose height is this share of its width.
    Map(f64),
}

/// The panels of one workload. They share their scales, which another workload's world would not fit.
pub(super) struct Group {
    pub(super) x: Scale,
    pub(super) y: Scale,
    /// At least one.
    pub(super) panels: Vec<Panel>,
}

pub(super) struct Panel {
    pub(super) name: String,
    /// From back to front.
    pub(super) marks: Vec<Mark>,
}

pub(super) enum Mark {
    Line(Series, Vec<At>),
    Dashes(Series, Vec<At>),
    /// For each x, the ends of an interval.
    Band(Series, Vec<(f64, (f64, f64))>),
    Symbol(Series, At),
    /// Many small dots.
    Specks(Series, Vec<At>),
    /// From zero, along its row.
    Bar(Series, At),
    /// An interval between two ends, in ink or in the colour of a series.
    Whisker(Option<Series>, [At; 2]),
    /// Above its row, where the value of the bar is not taken for its own.
    Published(At),
    /// A broad pale line behind the data.
    Guide(Vec<At>),
    /// A requirement's bound, as a line across the panel at this value of an axis: 0 for x, and 1 for y.
    Limit(usize, f64),
    Ring(At),
    /// Beside a point, if there is room.
    Label(At, String),
    /// Just to the right of a point.
    Value(At, String),
}

/// What stands beside a name in the legend.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Line(Series),
    Dashes(Series),
    Symbol(Series),
    LineWithSymbol(Series),
    Speck,
    Published,
    Guide,
    Front,
    Limit,
}

impl Figure {
    /// `None` if there is nothing to show.
    pub(super) fn new(title: String, legend: Vec<(Key, String)>, shape: Shape, mut groups: Vec<Group>) -> Option<Self> {
        let all: usize = groups.iter().map(|group| group.panels.len()).sum();
        let mut room = MOST_PANELS;
        groups.retain_mut(|group| {
            group.panels.truncate(room);
            room -= group.panels.len();
            !group.panels.is_empty()
        });
        let notice = (all > MOST_PANELS).then(|| format!("These are the first {MOST_PANELS} of {all} panels."));
        (!groups.is_empty()).then_some(Self { title, legend, shape, groups, notice })
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.groups.iter().flat_map(|group| &group.panels).flat_map(|panel| &panel.marks)
    }
}
