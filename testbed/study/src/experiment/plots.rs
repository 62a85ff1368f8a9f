//! An experiment's `plots`.

use indexmap::IndexMap;
use plugsync_metrics::Definition;
use plugsync_workspace_model::{Count, Positive, Problem};
use serde::{Deserialize, Serialize};

use super::page::{EM, MIN_HEIGHT, MIN_WIDTH, PageSize};
use crate::grid::SweepGrid;
use crate::scope::EXPERIMENT_FIELDS;

const MM_PER_PT: f64 = 25.4 / 72.0;
const MAX_MM: f64 = 1000.0;
const MAX_TRADEOFFS: usize = 16;
/// The names by which `axes` refers to the axes of the error and path plots.
pub(crate) const ERROR: &str = "error";
pub(crate) const TIME: &str = "time";
pub(crate) const SPACE: [&str; 3] = ["x", "y", "z"];

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename = "Plots", default)]
pub(crate) struct PlotSettings {
    pub(crate) formats: Vec<PlotFormat>,
    /// The width of a whole plot.
    width_mm: Positive,
    /// The height of each panel of a line plot.
    height_mm: Option<Positive>,
    font_pt: Positive,
    pub(crate) dpi: Count<1200>,
    titles: bool,
    /// Axis settings by metric or swept path.
    axes: IndexMap<String, AxisSettings>,
    pub(crate) tradeoffs: Vec<Tradeoff>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Format")]
pub(crate) enum PlotFormat {
    Svg,
    Png,
    Pdf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename = "Axis")]
pub(crate) struct AxisSettings {
    pub(crate) label: Option<String>,
    pub(crate) log: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tradeoff {
    pub(crate) x: String,
    pub(crate) y: String,
}

impl Default for PlotSettings {
    fn default() -> Self {
        Self {
            formats: vec![PlotFormat::Svg],
            width_mm: Positive::clamped(180.0),
            height_mm: None,
            font_pt: Positive::clamped(9.0),
            dpi: Count::clamped(300),
            titles: true,
            axes: IndexMap::new(),
            tradeoffs: vec![Tradeoff { x: "wire_bytes_per_s".into(), y: "fidelity".into() }],
        }
    }
}

impl PlotFormat {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Png => "png",
            Self::Pdf => "pdf",
        }
    }
}

impl PlotSettings {
    pub(crate) fn axis(&self, name: &str) -> AxisSettings {
        self.axes.get(name).cloned().unwrap_or_default()
    }

    /// The page that the plot files are drawn on.
    pub(crate) fn page(&self) -> PageSize {
        let units = |mm: Positive| (mm.get() / self.mm_per_unit()).round() as i32;
        PageSize {
            width: units(self.width_mm),
            width_mm: self.width_mm.get(),
            panel_height: self.height_mm.map(units),
            has_title: self.titles,
        }
    }

    fn mm_per_unit(&self) -> f64 {
        self.font_pt.get() * MM_PER_PT / f64::from(EM)
    }

    pub(crate) fn problems(&self, metrics: &[Definition]) -> Vec<Problem> {
        let mut checks = vec![self.check_formats(), self.check_size()];
        let axes = self.axes.iter();
        checks
            .extend(axes.map(|(name, axis)| check_axis(name, axis, metrics).map_err(|it| it.under(&[&"axes", name]))));
        if self.tradeoffs.len() > MAX_TRADEOFFS {
            let message = format!("there are {} trade-offs, and the limit is {MAX_TRADEOFFS}", self.tradeoffs.len());
            checks.push(Err(Problem::new(message, "remove some").at("tradeoffs")));
        }
        for (item, Tradeoff { x, y }) in self.tradeoffs.iter().enumerate().take(MAX_TRADEOFFS) {
            let same = Problem::new(format!("`{y}` is on both axes"), "choose another metric for one").at("y");
            let sides = [check_side("x", x, metrics), if x == y { Err(same) } else { check_side("y", y, metrics) }];
            checks.extend(sides.map(|check| check.map_err(|problem| problem.under(&[&"tradeoffs", &item]))));
        }
        checks.into_iter().filter_map(Result::err).collect()
    }

    /// Warns of axes for paths that are not swept. That is not an error, since `--set` takes a path out of the sweep.
    pub(crate) fn warnings(&self, grid: &SweepGrid) -> impl Iterator<Item = String> {
        let unswept = self.axes.keys().filter(|name| is_path(name) && grid.axes.iter().all(|it| it.path != **name));
        unswept.map(|path| format!("`plots` sets an axis for `{path}`, which is not swept, so no plot has it"))
    }

    fn check_formats(&self) -> Result<(), Problem> {
        if self.formats.is_empty() {
            let help = "list any of `Svg`, `Png` and `Pdf`, or run with `--no-plots`";
            return Err(Problem::new("there is no format", help).at("formats"));
        }
        let repeat = (0..self.formats.len()).find(|item| self.formats[..*item].contains(&self.formats[*item]));
        repeat.map_or(Ok(()), |item| {
            Err(Problem::new("this format is given twice", "remove one").under(&[&"formats", &item]))
        })
    }

    fn check_size(&self) -> Result<(), Problem> {
        let font_pt = self.font_pt.get();
        Problem::unless_within("font_pt", font_pt, 4.0..=72.0)?;
        for (field, mm, min) in
            [("width_mm", Some(self.width_mm), MIN_WIDTH), ("height_mm", self.height_mm, MIN_HEIGHT)]
        {
            let (Some(mm), min) = (mm.map(Positive::get), (f64::from(min) * self.mm_per_unit()).ceil()) else {
                continue;
            };
            if mm < min {
                let message = format!("`{field}` is {mm}, which is too little for text of {font_pt} pt");
                return Err(Problem::new(message, format!("use at least {min}, or lower `font_pt`")).at(field));
            }
            Problem::unless_within(field, mm, min..=MAX_MM)?;
        }
        Ok(())
    }
}

fn is_path(name: &str) -> bool {
    name.contains('.') || EXPERIMENT_FIELDS.contains(&name)
}

fn check_axis(name: &str, axis: &AxisSettings, metrics: &[Definition]) -> Result<(), Problem> {
    let known = metrics.iter().map(|metric| metric.name.as_str()).chain([ERROR, TIME]).chain(SPACE);
    if !is_path(name) && known.clone().all(|known| known != name) {
        return Err(Problem::unknown("metric", name, known).in_key());
    }
    if axis.log == Some(true) && (name == TIME || SPACE.contains(&name)) {
        return Err(Problem::new(format!("`{name}` has no logarithmic axis"), "remove `log`").at("log"));
    }
    if let Some(label) = &axis.label {
        Problem::unless_printable(label).map_err(|problem| problem.at("label"))?;
    }
    Ok(())
}

fn check_side(side: &str, name: &str, metrics: &[Definition]) -> Result<(), Problem> {
    let problem = match metrics.iter().find(|metric| metric.name == name) {
        Some(Definition { better: Some(_), .. }) => return Ok(()),
        Some(_) => Problem::new(
            format!("`{name}` has no better side, so it has no Pareto front"),
            "give its definition one, as in `.better(Better::Lower)`",
        ),
        None => Problem::unknown("metric", name, metrics.iter().map(|metric| &metric.name)),
    };
    Err(problem.at(side))
}
