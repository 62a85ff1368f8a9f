//! The content of a plot, independent of its size. Every kind of plot makes a `Figure`, and all figures are laid out
//! and painted alike.

use super::scale::AxisScale;
use super::series::SeriesStyle;

/// More panels would not be readable.
const MAX_PANELS: usize = 48;

/// A position in a panel, in the units of its two axes.
pub(super) type DataPoint = [f64; 2];

pub(in crate::output) struct Figure {
    pub(super) title: String,
    pub(super) legend: Vec<(LegendKey, String)>,
    pub(super) shape: PanelShape,
    /// Never empty.
    pub(super) groups: Vec<PanelGroup>,
    /// A note on the panels that had to be left out.
    pub(super) notice: Option<String>,
}

/// Determines the height of a panel.
#[derive(Clone, Copy)]
pub(super) enum PanelShape {
    /// The experiment may set the height.
    Free,
    /// The panel has a row for each name on its y axis.
    Rows,
    /// The panel is a map, whose height is this fraction of its width.
    Map(f64),
}

/// The panels of one workload. They share their scales, while another workload's world may need other scales.
pub(super) struct PanelGroup {
    pub(super) x: AxisScale,
    pub(super) y: AxisScale,
    /// Never empty.
    pub(super) panels: Vec<PlotPanel>,
}

pub(super) struct PlotPanel {
    pub(super) name: String,
    /// In drawing order, from back to front.
    pub(super) marks: Vec<Mark>,
}

pub(super) enum Mark {
    Line(SeriesStyle, Vec<DataPoint>),
    Dashes(SeriesStyle, Vec<DataPoint>),
    /// For each x, the ends of an interval.
    Band(SeriesStyle, Vec<(f64, (f64, f64))>),
    Symbol(SeriesStyle, DataPoint),
    /// Many small dots.
    Dots(SeriesStyle, Vec<DataPoint>),
    /// A horizontal bar from zero to a value.
    Bar(SeriesStyle, DataPoint),
    /// An interval between two ends, in the text colour or in the colour of a series.
    ErrorBar(Option<SeriesStyle>, [DataPoint; 2]),
    /// A published figure. It is drawn above its row, so that the bar's value label is not mistaken for its own.
    Published(DataPoint),
    /// A broad pale line behind the data.
    Guide(Vec<DataPoint>),
    /// A requirement's bound, as a line across the panel at this value of an axis: 0 for x, and 1 for y.
    Limit(usize, f64),
    Ring(DataPoint),
    /// A text beside a point, drawn only if there is room.
    Label(DataPoint, String),
    /// A text just to the right of a point.
    Value(DataPoint, String),
}

/// The sample drawn beside a name in the legend.
#[derive(Clone, Copy)]
pub(super) enum LegendKey {
    Line(SeriesStyle),
    Dashes(SeriesStyle),
    Symbol(SeriesStyle),
    LineWithSymbol(SeriesStyle),
    Dot,
    Published,
    Guide,
    Front,
    Limit,
}

impl Figure {
    /// Keeps at most `MAX_PANELS` panels. `None` if there is nothing to show.
    pub(super) fn new(
        title: String,
        legend: Vec<(LegendKey, String)>,
        shape: PanelShape,
        mut groups: Vec<PanelGroup>,
    ) -> Option<Self> {
        let all: usize = groups.iter().map(|group| group.panels.len()).sum();
        let mut room = MAX_PANELS;
        groups.retain_mut(|group| {
            group.panels.truncate(room);
            room -= group.panels.len();
            !group.panels.is_empty()
        });
        let notice = (all > MAX_PANELS).then(|| format!("These are the first {MAX_PANELS} of {all} panels."));
        (!groups.is_empty()).then_some(Self { title, legend, shape, groups, notice })
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.groups.iter().flat_map(|group| &group.panels).flat_map(|panel| &panel.marks)
    }
}
