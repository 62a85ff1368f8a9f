//! The plots, as files and on the page.

use std::io::{self, Write};

use html_escape::{encode_double_quoted_attribute, encode_text};

use super::html::{Allowance, heading, paragraph};
use crate::Results;
use crate::output::folder::Stage;
use crate::output::plots::{self, Format, Plot};

const OTHER_FORMATS: &str = "For PNG and PDF files, add `plots: Plots(formats: [Svg, Png, Pdf])` to the experiment.";

/// Writes each plot's files, and returns the markup of those for which the page has room.
pub(super) fn write(results: &Results<'_>, stage: &mut Stage, mut allowance: Allowance) -> io::Result<String> {
    let settings = &results.study.experiment.plots;
    let (paper, formats) = (settings.paper(), &settings.formats);
    let (mut markup, mut section, mut left_out) = (String::new(), String::new(), 0);
    for plot in plots::all(results) {
        let svg = plot.figure.to_svg(paper)?;
        for (format, content) in formats.iter().zip(plots::encode(&svg, formats, settings.dpi.get())?) {
            stage.create(&file(&plot, *format))?.write_all(&content)?;
        }
        let for_phone = paper.for_phone().filter(|_| svg.len() <= allowance.bytes());
        let for_phone = for_phone.map(|paper| plot.figure.to_svg(paper)).transpose()?;
        let heading = if plot.section == section { String::new() } else { heading(&plot.section) };
        match allowance.admit(heading + &figure(&plot, svg, for_phone, formats)) {
            Some(figure) => (markup, section) = (markup + &figure, plot.section),
            None => left_out += 1,
        }
    }
    let rest = (left_out > 0).then(|| format!("The page has no room for {left_out} more, which are in `plots/`."));
    let notes = rest.as_deref().into_iter().chain((formats == &[Format::Svg]).then_some(OTHER_FORMATS));
    Ok(notes.map(|note| paragraph("note", note)).chain([markup]).collect())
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
    let link = |format: &Format| {
        let text = format.extension().to_uppercase();
        format!(" <a href=\"{}\">{text}</a>", encode_double_quoted_attribute(&file(plot, *format)))
    };
    let (label, caption) = (encode_double_quoted_attribute(&plot.name), encode_text(&plot.caption));
    let links = String::from_iter(formats.iter().map(link));
    format!("<figure aria-label=\"{label}\">\n{pictures}\n<figcaption>{caption}{links}</figcaption>\n</figure>\n")
}
