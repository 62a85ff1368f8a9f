//! The HTML report: a single page that needs no other file and no network.

mod conclusion;
mod drawings;
mod files;
mod gallery;
mod html;
mod replay;
mod scripts;
mod tables;

use std::io::{self, Write};

use html_escape::encode_text;

use super::analysis_tables;
use crate::Results;
use crate::folder::StagingDir;
use html::{SizeBudget, paragraph};

const STYLE: &str = include_str!("report/report.css");
/// The content security policy, which makes the browser refuse to fetch anything for the page.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

// The size budget of each section, which keeps the page of any study at about 5 MB.
const REPLAY: SizeBudget = SizeBudget::of_kilobytes(1700);
const TABLES: SizeBudget = SizeBudget::of_kilobytes(500);
const PLOTS: SizeBudget = SizeBudget::of_kilobytes(2000);
const DRAWINGS: SizeBudget = SizeBudget::of_kilobytes(200);
const EXPERIMENT: SizeBudget = SizeBudget::of_kilobytes(100);

/// Writes the plots, and the page that shows them.
pub(super) fn write(results: &Results<'_>, stage: &mut StagingDir, resolved: &str) -> io::Result<()> {
    let files = files::section(stage.names());
    let sections = [
        ("Conclusion", conclusion::section(results)),
        ("Replay", replay::section(results, REPLAY)?),
        ("Findings", analysis_tables::all(results).iter().map(tables::open).collect()),
        ("Measurements", tables::measurements(results, TABLES)),
        ("Plots", gallery::write(results, stage, PLOTS)?),
        ("Files", files),
        ("Architecture", drawings::section(results.study, DRAWINGS)),
        ("Provenance", provenance(results, resolved, EXPERIMENT)),
    ];
    stage.create("report.html")?.write_all(page(results.study.name(), &sections).as_bytes())
}

fn page(name: &str, sections: &[(&str, String)]) -> String {
    let (name, mut links, mut body) = (encode_text(name), String::new(), String::new());
    for (title, content) in sections.iter().filter(|(_, content)| !content.is_empty()) {
        let id = title.to_lowercase();
        links += &format!("<a href=\"#{id}\">{title}</a>\n");
        body += &format!("<section id=\"{id}\">\n<h2>{title}</h2>\n{content}</section>\n");
    }
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>{name}: plugsync report</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
         <header>\n<h1>{name}</h1>\n<nav>\n{links}</nav>\n</header>\n<main>\n{body}</main>\n{}</body>\n</html>\n",
        scripts::of_tables(),
    )
}

fn provenance(results: &Results<'_>, resolved: &str, mut budget: SizeBudget) -> String {
    let fact =
        |(name, value): (String, String)| format!("<dt>{}</dt><dd>{}</dd>\n", encode_text(&name), encode_text(&value));
    let facts = String::from_iter(results.study.provenance(resolved).into_iter().map(fact));
    let listing =
        format!("<details>\n<summary>The experiment</summary>\n<pre>{}</pre>\n</details>\n", encode_text(resolved));
    let purpose = match results.study.measured {
        Some(_) => "It has only the simulated schemes, on the movement of the first run.",
        None => "Running it repeats this run.",
    };
    let note = paragraph("note", &format!("`experiment.ron` has every default and override resolved. {purpose}"));
    format!("<dl>\n{facts}</dl>\n{note}{}", budget.charge(listing).unwrap_or_default())
}
