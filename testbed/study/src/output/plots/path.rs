//! The plot of true against shown path: a panel for each scheme, on one network, all to one scale.

use plugsync_workspace_model::DVec3;

use super::context::{PlotContext, panel_name};
use super::figure::{Figure, LegendKey, Mark, PanelGroup, PanelShape, PlotPanel};
use super::scale::extent;
use crate::experiment::plots::SPACE;
use crate::output::trajectory::Trajectory;

/// The ratio of a panel's width to the width of the paths.
const PADDING: f64 = 1.1;

/// `trajectories` has one entry for each workload.
pub(super) fn figure(context: PlotContext<'_>, network_name: &str, trajectories: &[Trajectory<'_>]) -> Option<Figure> {
    let extents_of = |trajectory: &Trajectory<'_>| {
        let points =
            || trajectory.paths.iter().flat_map(|(_, path)| path).flat_map(|(_, it)| [it.shown, it.truth]).flatten();
        trajectory.plane.map(|axis| extent(points().map(|point| point[axis])))
    };
    let extents = Vec::from_iter(trajectories.iter().map(extents_of));
    let shares = extents.iter().map(|[across, up]| (up.1 - up.0) / (across.1 - across.0));
    let share = shares.fold(0.4, f64::max).min(1.0);

    let group = |(trajectory, [across, up]): (&Trajectory<'_>, [(f64, f64); 2])| {
        let reach = PADDING * (across.1 - across.0).max((up.1 - up.0) / share) / 2.0;
        let scale = |axis: usize, (low, high): (f64, f64), reach: f64| {
            let middle = low.midpoint(high);
            context.quantity(SPACE[axis], Some("world units")).between(middle - reach, middle + reach)
        };
        let project = |point: DVec3| trajectory.plane.map(|axis| point[axis]);
        // A scheme can change what happens in the game, so each scheme is drawn over its own true path.
        let panels = trajectory.paths.iter().map(|(scheme, path)| {
            let truths = Vec::from_iter(path.iter().filter_map(|(_, it)| Some((it.id, project(it.truth?)))));
            let lives =
                truths.chunk_by(|a, b| a.0 == b.0).map(|life| Mark::Guide(life.iter().map(|(_, at)| *at).collect()));
            let shown =
                Mark::Dots(context.series[*scheme], path.iter().filter_map(|(_, it)| it.shown).map(project).collect());
            PlotPanel {
                name: panel_name(trajectory.workload, Some(&context.results.study.schemes[*scheme].name)),
                marks: lives.chain([shown]).collect(),
            }
        });
        let (x, y) = (scale(trajectory.plane[0], across, reach), scale(trajectory.plane[1], up, reach * share));
        PanelGroup { x, y, panels: panels.collect() }
    };
    let groups = trajectories.iter().zip(extents).map(group).collect();
    let legend =
        vec![(LegendKey::Guide, "true path under that scheme".into()), (LegendKey::Dot, "shown positions".into())];
    Figure::new(
        format!("True and shown path of one entity, on the network {network_name}"),
        legend,
        PanelShape::Map(share),
        groups,
    )
}
