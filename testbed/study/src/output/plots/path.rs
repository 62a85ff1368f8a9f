//! True path against shown path: a panel for each scheme, on one network, all to one scale.

use plugsync_workspace_model::DVec3;

use super::figure::{Figure, Group, Key, Mark, Panel, Shape};
use super::scale::extent;
use super::settings::SPACE;
use super::subject::{Subject, panel_name};
use crate::trace::Journey;

/// How much wider than the paths a panel is.
const SLACK: f64 = 1.1;

/// There is a journey for each workload.
pub(super) fn figure(subject: Subject<'_>, place: &str, journeys: &[Journey<'_>]) -> Option<Figure> {
    let extents_of = |journey: &Journey<'_>| {
        let points =
            || journey.paths.iter().flat_map(|(_, path)| path).flat_map(|(_, it)| [it.shown, it.truth]).flatten();
        journey.plane.map(|axis| extent(points().map(|point| point[axis])))
    };
    let extents = Vec::from_iter(journeys.iter().map(extents_of));
    let shares = extents.iter().map(|[across, up]| (up.1 - up.0) / (across.1 - across.0));
    let share = shares.fold(0.4, f64::max).min(1.0);

    let group = |(journey, [across, up]): (&Journey<'_>, [(f64, f64); 2])| {
        let reach = SLACK * (across.1 - across.0).max((up.1 - up.0) / share) / 2.0;
        let scale = |axis: usize, (low, high): (f64, f64), reach: f64| {
            let middle = low.midpoint(high);
            subject.quantity(SPACE[axis], Some("world units")).between(middle - reach, middle + reach)
        };
        let project = |point: DVec3| journey.plane.map(|axis| point[axis]);
        // A scheme can change what happens, so each is drawn over its own truth.
        let panels = journey.paths.iter().map(|(scheme, path)| {
            let truths = Vec::from_iter(path.iter().filter_map(|(_, it)| Some((it.id, project(it.truth?)))));
            let lives =
                truths.chunk_by(|a, b| a.0 == b.0).map(|life| Mark::Guide(life.iter().map(|(_, at)| *at).collect()));
            let shown = Mark::Specks(
                subject.series[*scheme],
                path.iter().filter_map(|(_, it)| it.shown).map(project).collect(),
            );
            Panel {
                name: panel_name(journey.workload, Some(&subject.results.study.schemes[*scheme].name)),
                marks: lives.chain([shown]).collect(),
            }
        });
        let (x, y) = (scale(journey.plane[0], across, reach), scale(journey.plane[1], up, reach * share));
        Group { x, y, panels: panels.collect() }
    };
    let groups = journeys.iter().zip(extents).map(group).collect();
    let legend = vec![(Key::Guide, "true path under that scheme".into()), (Key::Speck, "shown positions".into())];
    Figure::new(format!("True and shown path of one entity, on the network {place}"), legend, Shape::Map(share), groups)
}
