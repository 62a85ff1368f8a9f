//! The bar chart of one metric: a panel for each network, and a bar for each scheme, with its interval and any
//! published figure.

use super::context::{PlotContext, WorkloadCells, means_and_ends, panel_name};
use super::figure::{Figure, LegendKey, Mark, PanelGroup, PanelShape, PlotPanel};
use super::limits::RequirementLines;
use super::scale::{AxisQuantity, AxisRange, AxisScale};
use super::series::SeriesStyle;
use crate::Estimate;
use crate::formatting::{UNDEFINED, round_like};
use crate::results::ResultCell;

struct Bar {
    scheme: usize,
    series: SeriesStyle,
    estimate: Option<Estimate>,
    published: Option<f64>,
}

pub(super) fn figure(context: PlotContext<'_>, metric: usize) -> Option<Figure> {
    let PlotContext { results, connector, held, .. } = context;
    let (schemes, mut limits) = (&results.study.schemes, RequirementLines::on(context, metric));
    let bar = |cell: &&ResultCell<'_>| Bar {
        scheme: cell.indices.scheme,
        series: context.series[cell.indices.scheme],
        estimate: context.estimate(cell, metric),
        published: results.reference(cell, connector, metric).filter(|figure| figure.is_finite()),
    };
    let (mut has_intervals, mut has_published) = (false, false);
    let group = |WorkloadCells { name, networks }| {
        let panels = Vec::from_iter(networks.values().map(|cells: &Vec<_>| Vec::from_iter(cells.iter().map(bar))));
        let [mut values, ends] = means_and_ends(panels.iter().flatten().filter_map(|bar| bar.estimate));
        let measured = values.len();
        values.extend(panels.iter().flatten().filter_map(|bar| bar.published));
        has_intervals |= !ends.is_empty();
        has_published |= values.len() > measured;

        let x = limits.scale(AxisRange::OnZero, &values, &ends);
        let y = AxisQuantity::default().names(schemes.iter().rev().map(|scheme| scheme.name.clone()).collect());
        let panels = networks.keys().zip(&panels).map(|(network, bars)| PlotPanel {
            name: panel_name(name, Some(&format!("network {network}"))),
            marks: bars.iter().flat_map(|bar| bar.marks(&x, schemes.len())).chain(limits.marks(&x, 0)).collect(),
        });
        PanelGroup { panels: panels.collect(), x, y }
    };
    let groups = context.workloads(held).into_iter().map(group).collect();
    let intervals = if has_intervals { ", with 95% intervals" } else { "" };
    let title = format!("{}{intervals}{}", context.title(metric), results.study.grid.describe(held));
    let legend = has_published.then(|| (LegendKey::Published, "published".into())).into_iter().chain(limits.legend());
    Figure::new(title, legend.collect(), PanelShape::Rows, groups)
}

impl Bar {
    fn marks(&self, x: &AxisScale, schemes: usize) -> Vec<Mark> {
        let (series, row) = (self.series, (schemes - 1 - self.scheme) as f64);
        let mean = self.estimate.map(|estimate| estimate.mean);
        // A logarithmic axis has no zero for a bar to stand on.
        let body = if x.is_log() { Mark::Symbol } else { Mark::Bar };
        let interval = self.estimate.and_then(Estimate::interval);
        let end = interval.map(|(_, high)| high).or(mean).unwrap_or(0.0).max(0.0);
        let marks = [
            mean.map(|mean| body(series, [mean, row])),
            self.published.map(|figure| Mark::Published([figure, row])),
            interval.map(|(low, high)| Mark::ErrorBar(None, [[low, row], [high, row]])),
            Some(Mark::Value([end, row], mean.map_or(UNDEFINED.into(), |mean| round_like(mean, mean)))),
        ];
        marks.into_iter().flatten().collect()
    }
}
