//! Links to the other output files in the report's folder.

use super::html::link;

const CONTENTS: [(&str, &str); 12] = [
    ("summary.csv", "every metric, with its 95% interval"),
    ("requirements.csv", "the verdict on each requirement"),
    ("comparisons.csv", "the difference between each two schemes, in every metric"),
    ("ratios.csv", "each scheme's ratio to the first, across the workloads"),
    ("baseline.csv", "the changes from the baseline"),
    ("replications.csv", "the figures of each trial"),
    ("readers.csv", "the figures of each reader"),
    ("frames.csv", "every frame of the first replication"),
    ("true-movement.csv", "the movement in the server's log, which the simulated schemes replay"),
    ("tables.md", "the conclusion and the tables, as Markdown"),
    ("tables.tex", "the tables, as LaTeX"),
    ("experiment.ron", "the experiment, with every default spelt out"),
];

pub(super) fn section(written: &[String]) -> String {
    let present = CONTENTS.iter().filter(|(file, _)| written.iter().any(|name| name == file));
    let items = present.map(|(file, content)| format!("<li>{}: {content}</li>\n", link(file, file)));
    format!("<ul>\n{}</ul>\n", String::from_iter(items))
}
