//! The plot of error over time: a line for each scheme, on one network.

use plugsync_workspace_model::Time;

use super::context::{PlotContext, panel_name};
use super::figure::{Figure, LegendKey, Mark, PanelGroup, PanelShape, PlotPanel};
use super::scale::{AxisRange, extent};
use crate::experiment::plots::{ERROR, TIME};
use crate::output::trajectory::Trajectory;
use crate::trace::TracedPosition;

/// The length of the plotted period. In a longer one, the sawtooth of each update could not be made out.
const WINDOW_S: f64 = 12.0;
/// The plotted period starts at most this long before the entity leaves its starting position.
const LEAD_S: f64 = 4.0;

/// `trajectories` has one entry for each workload.
pub(super) fn figure(context: PlotContext<'_>, network_name: &str, trajectories: &[Trajectory<'_>]) -> Option<Figure> {
    let group = |trajectory: &Trajectory<'_>| {
        let (first, _) = extent(trajectory.paths.iter().flat_map(|(_, path)| path).map(|(time, _)| time.secs()));
        let start = trajectory.departure().map_or(first, |time| first.max(time.secs() - LEAD_S));
        let point = |(time, it): &(Time, TracedPosition)| {
            let error = it.shown?.distance(it.truth?);
            (start..=start + WINDOW_S).contains(&time.secs()).then_some([time.secs(), error])
        };
        let mut lines = Vec::new();
        for (scheme, path) in &trajectory.paths {
            let lives =
                path.chunk_by(|a, b| a.1.id == b.1.id).map(|life| Vec::from_iter(life.iter().filter_map(point)));
            lines.extend(lives.filter(|points| !points.is_empty()).map(|points| (context.series[*scheme], points)));
        }
        let points = || lines.iter().flat_map(|(_, points)| points);

        let x = context.quantity(TIME, Some("s")).between(start, extent(points().map(|[time, _]| *time)).1);
        let errors = Vec::from_iter(points().map(|[_, error]| *error));
        let y = context.quantity(ERROR, Some("world units")).scale(AxisRange::WithZero, &errors, &[]);
        let marks = lines.into_iter().map(|(series, points)| Mark::Line(series, points)).collect();
        PanelGroup { x, y, panels: vec![PlotPanel { name: panel_name(trajectory.workload, None), marks }] }
    };
    let schemes = context.results.study.schemes.iter().zip(context.series);
    let legend = schemes.map(|(scheme, series)| (LegendKey::Line(*series), scheme.name.clone())).collect();
    let title = format!("Error of one entity over time, on the network {network_name}");
    Figure::new(title, legend, PanelShape::Free, trajectories.iter().map(group).collect())
}
