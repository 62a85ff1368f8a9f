//! Error against bandwidth on one network. Schemes whose names are the same up to a ` / ` make one line.

use indexmap::IndexMap;
use plotters::prelude::*;

use super::style::{self, Key, PlotError};
use crate::Results;
use crate::grid::Point;

/// `None` unless at least two cells have both figures. `varies` tells the title of the path that is not `held`.
pub(super) fn draw(
    results: &Results<'_>,
    connector: usize,
    network: &str,
    held: &Point,
    varies: &str,
) -> Result<Option<String>, PlotError> {
    let mut families: IndexMap<&str, Vec<(f64, f64)>> = IndexMap::new();
    for cell in results.cells_at(held).filter(|cell| cell.network == network) {
        let mean = |name| Some(cell.estimate(connector, results.metrics.iter().position(|it| it.name == name)?)?.mean);
        if let Some(point) = mean("bytes_per_s").filter(|bytes| *bytes > 0.0).zip(mean("fidelity")) {
            families.entry(cell.scheme.split(" / ").next().unwrap_or_default()).or_default().push(point);
        }
    }
    families.values_mut().for_each(|points| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let points = || families.values().flatten();
    if points().count() < 2 {
        return Ok(None);
    }
    let (least, most) = style::extent(points().map(|(bytes, _)| *bytes));
    let (_, worst) = style::extent(points().map(|(_, error)| *error).chain([0.0]));
    let legend = families.iter().zip(0..).map(|((name, points), place)| {
        (if points.len() > 1 { Key::Stroke(style::colour(place)) } else { Key::Dot(style::colour(place)) }, *name)
    });

    let title =
        format!("Error against bandwidth, on the network {network}{varies}{}", results.study.grid.describe(held));
    let svg = style::canvas(&title, &Vec::from_iter(legend), (760, 480), |area| {
        // The x axis counts doublings, so that its ticks fall on powers of two.
        let ranges = [libm::log2(least).floor() - 0.1..libm::log2(most).ceil() + 0.1, -0.03 * worst..1.05 * worst];
        let doublings = (ranges[0].end - ranges[0].start) as usize;
        let labels = ["bytes a second for each replica (log scale)", "mean error (world units)"];
        let mut chart =
            style::chart_with(area, ranges, labels, (doublings + 1).min(8), &|it| format!("{:.0}", libm::exp2(*it)))?;
        for (points, colour) in families.values().zip((0..).map(style::colour)) {
            let points = || points.iter().map(|(bytes, error)| (libm::log2(*bytes), *error));
            chart.draw_series(LineSeries::new(points(), colour.stroke_width(2)))?;
            chart.draw_series(points().map(|point| Circle::new(point, 5, colour.filled())))?;
        }
        Ok(())
    });
    svg.map(Some)
}
