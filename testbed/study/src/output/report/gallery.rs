//! The plots, as files and on the page.

use std::io::{self, Write};

use html_escape::encode_double_quoted_attribute;
use indexmap::IndexSet;

use super::html::{Allowance, foldable, heading, link, paragraph, prose};
use crate::Results;
use crate::output::folder::Stage;
use crate::output::plots::{self, Format, Interest, Plot};

/// So many leading plots of each section are unfolded.
const MOST_OPEN: usize = 2;
const OTHER_FORMATS: &str = "For PNG and PDF files, add `plots: Plots(formats: [Svg, Png, Pdf])` to the experiment.";

/// Writes each plot's files, and returns the markup of those for which the page has room.
pub(super) fn write(results: &Results<'_>, stage: &mut Stage, mut allowance: Allowance) -> io::Result<String> {
    let settings = &results.study.experiment.plots;
    let (paper, formats) = (settings.paper(), &settings.formats);
    let (mut markup, mut section, mut left_out) = (String::new(), String::new(), 0);
    let (mut opened, mut blank) = (0, IndexSet::new());
    for plot in plots::all(results) {
        let svg = plot.figure.to_svg(paper)?;
        for (format, content) in formats.iter().zip(plots::encode(&svg, formats, settings.dpi.get())?) {
            stage.create(&file(&plot, *format))?.write_all(&content)?;
        }
        if plot.interest == Interest::Blank {
            blank.insert(plot.topic);
            continue;
        }
        let for_phone = paper.for_phone().filter(|_| svg.len() <= allowance.bytes());
        let for_phone = for_phone.map(|paper| plot.figure.to_svg(paper)).transpose()?;
        let is_first = plot.section != section;
        let opened_before = if is_first { 0 } else { opened };
        let is_open = plot.interest == Interest::Leading && opened_before < MOST_OPEN;
        let heading = if is_first { heading(&plot.section) } else { String::new() };
        match allowance.admit(heading + &foldable(&plot.topic, is_open, &figure(&plot, svg, for_phone, formats))) {
            Some(figure) => {
                (markup, section, opened) = (markup + &figure, plot.section, opened_before + usize::from(is_open))
            }
            None => left_out += 1,
        }
    }
    let notes = [
        (!blank.is_empty())
            .then(|| format!("Zero in every trial, and so not shown: {}.", Vec::from_iter(blank).join("; "))),
        (left_out > 0).then(|| format!("The page has no room for {left_out} more, which are in `plots/`.")),
        (formats == &[Format::Svg]).then(|| OTHER_FORMATS.into()),
    ];
    Ok(markup + &String::from_iter(notes.iter().flatten().map(|note| paragraph("note", note))))
}

fn file(plot: &Plot, format: Format) -> String {
    format!("plots/{}.{}", plot.name, format.extension())
}

/// A phone is shown the same plot laid out anew, since shrinking it would leave its text too small to read.
fn figure(plot: &Plot, svg: String, for_phone: Option<String>, formats: &[Format]) -> String {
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
