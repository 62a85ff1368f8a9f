//! True path against shown path: a panel for each scheme, on one network, all to one scale.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};
use plugsync_workspace_model::DVec3;

use super::Paths;
use super::style::{self, INK, Key, LINE, PADDING, PlotError, TEXT, TRUTH, font};

/// The side of a panel's square of data, in pixels.
const SIDE: i32 = 290;
const AXES: [&str; 3] = ["x (world units)", "y (world units)", "z (world units)"];

pub(super) fn draw(network: &str, paths: &Paths<'_>) -> Result<String, PlotError> {
    let moments = || paths.iter().flat_map(|(_, path)| path);
    let extents =
        [0, 1, 2].map(|axis| style::extent(moments().flat_map(|moment| [moment.shown[axis], moment.truth[axis]])));
    let [across, up] = plane(moments().map(|moment| moment.truth));
    let reach = 0.54 * [across, up].iter().map(|axis| extents[*axis].1 - extents[*axis].0).fold(0.0, f64::max);
    let ranges = [across, up].map(|axis| extents[axis].0.midpoint(extents[axis].1)).map(|mid| mid - reach..mid + reach);
    let project = |point: DVec3| (point[across], point[up]);

    // A scheme whose reads wait has few frames, too few to draw the truth from.
    let finest = paths.iter().map(|(_, path)| &path[..]).max_by_key(|path| path.len()).unwrap_or_default();

    let columns = if paths.len() <= 4 { paths.len().min(2) } else { 3 };
    let rows = paths.len().div_ceil(columns);
    let names: Vec<_> = paths.iter().map(|(scheme, _)| style::wrap(scheme, TEXT, SIDE + 40)).collect();
    let heading = 10 + LINE * names.iter().map(Vec::len).max().unwrap_or(1) as i32;
    let [left, top, right, bottom] = PADDING;
    let size = (columns as i32 * (left + SIDE + right), rows as i32 * (heading + top + SIDE + bottom));

    let legend = [(Key::Stroke(TRUTH.into()), "true path"), (Key::Dot(INK.into()), "shown positions")];
    style::canvas(&format!("True and shown path of one entity, on the network {network}"), &legend, size, |area| {
        for (place, (panel, (_, path))) in area.split_evenly((rows, columns)).iter().zip(paths).enumerate() {
            style::draw_lines(panel, &names[place], &font(TEXT, (HPos::Center, VPos::Top)), (left + SIDE / 2, 12))?;
            let panel = panel.margin(heading, 0, 0, 0);
            let mut chart = style::chart(&panel, ranges.clone(), [AXES[across], AXES[up]], 5)?;
            let truth = finest.iter().map(|moment| project(moment.truth));
            chart.draw_series(LineSeries::new(truth, TRUTH.stroke_width(2)))?;
            let mut dots: Vec<_> = path.iter().map(|moment| project(moment.shown)).collect();
            dots.dedup_by_key(|dot| chart.backend_coord(dot));
            chart.draw_series(dots.into_iter().map(|dot| Circle::new(dot, 2, style::colour(place).filled())))?;
        }
        Ok(())
    })
}

/// The two axes along which the points spread most. Games differ on which axis is up.
fn plane(points: impl Iterator<Item = DVec3>) -> [usize; 2] {
    let (low, high) = points.fold((DVec3::MAX, DVec3::MIN), |(low, high), point| (low.min(point), high.max(point)));
    match high - low {
        spread if spread.z <= spread.x.min(spread.y) => [0, 1],
        spread if spread.y <= spread.x => [0, 2],
        _ => [1, 2],
    }
}
