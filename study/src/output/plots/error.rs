//! Error over time: a line for each scheme, on one network.

use plugsync_workspace_model::Time;

use super::figure::{Figure, Group, Key, Mark, Panel, Series, Shape};
use super::scale::{Span, extent};
use super::settings::{ERROR, TIME};
use super::subject::{Subject, panel_name};
use crate::trace::{Journey, Sighting};

/// Any longer, and the teeth of each update run together.
const WINDOW_S: f64 = 12.0;

/// There is a journey for each workload.
pub(super) fn figure(subject: Subject<'_>, place: &str, journeys: &[Journey<'_>]) -> Option<Figure> {
    let group = |Journey { workload, paths, .. }: &Journey<'_>| {
        let (start, _) = extent(paths.iter().flat_map(|(_, path)| path).map(|(time, _)| time.secs()));
        let point = |(time, it): &(Time, Sighting)| [time.secs(), it.shown.distance(it.truth)];
        let line = |path: &[_]| Vec::from_iter(path.iter().map(point).filter(|[time, _]| *time <= start + WINDOW_S));
        let lines = Vec::from_iter(paths.iter().map(|(scheme, path)| (Series(*scheme), line(path))));
        let points = || lines.iter().flat_map(|(_, points)| points);

        let x = subject.quantity(TIME, Some("s")).between(start, extent(points().map(|[time, _]| *time)).1);
        let errors = Vec::from_iter(points().map(|[_, error]| *error));
        let y = subject.quantity(ERROR, Some("world units")).scale(Span::WithZero, &errors, &[]);
        let marks = lines.into_iter().map(|(series, points)| Mark::Line(series, points)).collect();
        Group { x, y, panels: vec![Panel { name: panel_name(*workload, None), marks }] }
    };
    let schemes = subject.results.study.schemes.iter().enumerate();
    let legend = schemes.map(|(place, scheme)| (Key::Line(Series(place)), scheme.name.clone())).collect();
    let title = format!("Error of one entity over time, on the network {place}");
    Figure::new(title, legend, Shape::Free, journeys.iter().map(group).collect())
}
