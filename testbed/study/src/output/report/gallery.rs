//! The plots, as files and on the page.

use std::io::{self, Write};

use html_escape::encode_double_quoted_attribute;
use indexmap::IndexSet;

use super::html::{SizeBudget, collapsible, heading, link, paragraph, prose};
use crate::Results;
use crate::experiment::plots::PlotFormat;
use crate::folder::StagingDir;
use crate::output::plots::{self, Plot, Prominence};

/// This many leading plots of each section start expanded.
const MAX_OPEN: usize = 2;
const OTHER_FORMATS: &str = "For PNG and PDF files, add `plots: Plots(formats: [Svg, Png, Pdf])` to the experiment.";

/// Writes each plot's files, and returns the markup of the plots that fit the page's size budget.
pub(super) fn write(results: &Results<'_>, stage: &mut StagingDir, mut budget: SizeBudget) -> io::Result<String> {
    let settings = &results.study.experiment.plots;
    let (page, formats) = (settings.page(), &settings.formats);
    let (mut markup, mut section, mut left_out) = (String::new(), String::new(), 0);
    let (mut opened, mut blank) = (0, IndexSet::new());
    for plot in plots::all(results) {
        let svg = plot.figure.to_svg(page)?;
        for (format, content) in formats.iter().zip(plots::encode(&svg, formats, settings.dpi.get())?) {
            stage.create(&file(&plot, *format))?.write_all(&content)?;
        }
        if plot.prominence == Prominence::Blank {
            blank.insert(plot.topic);
            continue;
        }
        let for_phone = page.for_phone().filter(|_| svg.len() <= budget.bytes());
        let for_phone = for_phone.map(|page| plot.figure.to_svg(page)).transpose()?;
        let is_first = plot.section != section;
        let opened_before = if is_first { 0 } else { opened };
        let is_open = plot.prominence == Prominence::Leading && opened_before < MAX_OPEN;
        let heading = if is_first { heading(&plot.section) } else { String::new() };
        match budget.charge(heading + &collapsible(&plot.topic, is_open, &figure(&plot, svg, for_phone, formats))) {
            Some(figure) => {
                markup += &figure;
                section = plot.section;
                opened = opened_before + usize::from(is_open);
            }
            None => left_out += 1,
        }
    }
    let notes = [
        (!blank.is_empty())
            .then(|| format!("Zero in every trial, and so not shown: {}.", Vec::from_iter(blank).join("; "))),
        (left_out > 0).then(|| format!("The page has no room for {left_out} more, which are in `plots/`.")),
        (formats == &[PlotFormat::Svg]).then(|| OTHER_FORMATS.into()),
    ];
    Ok(markup + &String::from_iter(notes.iter().flatten().map(|note| paragraph("note", note))))
}

fn file(plot: &Plot, format: PlotFormat) -> String {
    format!("plots/{}.{}", plot.name, format.extension())
}

/// A plot's markup. A phone gets the plot laid out again for its width, since shrinking would make the text too small
/// to read.
fn figure(plot: &Plot, svg: String, for_phone: Option<String>, formats: &[PlotFormat]) -> String {
    let pictures = match for_phone {
        Some(narrow) => format!("<div class=\"wide\">{svg}</div><div class=\"narrow\">{narrow}</div>"),
        None => format!("<div class=\"column\">{svg}</div>"),
    };
    let (label, caption) = (encode_double_quoted_attribute(&plot.name), prose(&plot.caption));
    let links =
        formats.iter().map(|format| format!(" {}", link(&file(plot, *format), &format.extension().to_uppercase())));
    let links = String::from_iter(links);
    format!("<figure aria-label=\"{label}\">\n{pictures}\n<figcaption>{caption}{links}</figcaption>\n</figure>\n")
}
