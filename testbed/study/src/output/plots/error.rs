//! Error over time: a line for each scheme, on one network.

use plugsync_workspace_model::Time;

use super::figure::{Figure, Group, Key, Mark, Panel, Shape};
use super::scale::{Span, extent};
use super::settings::{ERROR, TIME};
use super::subject::{Subject, panel_name};
use crate::trace::{Journey, Sighting};

/// Any longer, and the teeth of each update run together.
const WINDOW_S: f64 = 12.0;
/// The window starts no longer than this before the entity has left its first place.
const LEAD_S: f64 = 4.0;

/// There is a journey for each workload.
pub(super) fn figure(subject: Subject<'_>, place: &str, journeys: &[Journey<'_>]) -> Option<Figure> {
    let group = |journey: &Journey<'_>| {
        let (first, _) = extent(journey.paths.iter().flat_map(|(_, path)| path).map(|(time, _)| time.secs()));
        let start = journey.departure().map_or(first, |time| first.max(time.secs() - LEAD_S));
        let point = |(time, it): &(Time, Sighting)| {
            let error = it.shown?.distance(it.truth?);
            (start..=start + WINDOW_S).contains(&time.secs()).then_some([time.secs(), error])
        };
        let mut lines = Vec::new();
        for (scheme, path) in &journey.paths {
            let lives =
                path.chunk_by(|a, b| a.1.id == b.1.id).map(|life| Vec::from_iter(life.iter().filter_map(point)));
            lines.extend(lives.filter(|points| !points.is_empty()).map(|points| (subject.series[*scheme], points)));
        }
        let points = || lines.iter().flat_map(|(_, points)| points);

        let x = subject.quantity(TIME, Some("s")).between(start, extent(points().map(|[time, _]| *time)).1);
        let errors = Vec::from_iter(points().map(|[_, error]| *error));
        let y = subject.quantity(ERROR, Some("world units")).scale(Span::WithZero, &errors, &[]);
        let marks = lines.into_iter().map(|(series, points)| Mark::Line(series, points)).collect();
        Group { x, y, panels: vec![Panel { name: panel_name(journey.workload, None), marks }] }
    };
    let schemes = subject.results.study.schemes.iter().zip(subject.series);
    let legend = schemes.map(|(scheme, series)| (Key::Line(*series), scheme.name.clone())).collect();
    let title = format!("Error of one entity over time, on the network {place}");
    Figure::new(title, legend, Shape::Free, journeys.iter().map(group).collect())
}
