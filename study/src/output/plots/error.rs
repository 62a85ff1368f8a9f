//! Error over time: a line for each scheme, on one network.

use plotters::prelude::*;

use super::Paths;
use super::style::{self, Key, PlotError};
use crate::trace::Moment;

/// Any longer, and the teeth of each update run together.
const WINDOW_S: f64 = 12.0;

pub(super) fn draw(network: &str, paths: &Paths<'_>) -> Result<String, PlotError> {
    let (start, _) = style::extent(paths.iter().flat_map(|(_, path)| path).map(|moment| moment.time.secs()));
    let point = |moment: &Moment| (moment.time.secs(), moment.shown.distance(moment.truth));
    let line =
        |path: &[Moment]| -> Vec<_> { path.iter().map(point).filter(|(time, _)| *time <= start + WINDOW_S).collect() };
    let lines: Vec<_> = paths.iter().map(|(_, path)| line(path)).collect();
    let (_, end) = style::extent(lines.iter().flatten().map(|(time, _)| *time));
    let (_, worst) = style::extent(lines.iter().flatten().map(|(_, error)| *error).chain([0.0]));

    let legend: Vec<_> =
        paths.iter().zip(0..).map(|((scheme, _), place)| (Key::Stroke(style::colour(place)), *scheme)).collect();
    style::canvas(&format!("Error of one entity over time, on the network {network}"), &legend, (760, 400), |area| {
        // A little room below zero keeps a line of no error off the axis.
        let ranges = [start..end, -0.02 * worst..1.05 * worst];
        let mut chart = style::chart(area, ranges, ["time (s)", "error (world units)"], 8)?;
        for (line, place) in lines.into_iter().zip(0..) {
            chart.draw_series(LineSeries::new(line, style::colour(place).stroke_width(2)))?;
        }
        Ok(())
    })
}
