//! One page with everything on it, which needs no other file and no network.

use std::io::{self, Write};

use html_escape::{encode_double_quoted_attribute, encode_text};

use super::folder::Stage;
use super::plots::{self, Plot};
use super::table::{Row, Table, entry, legend, swept_in, swept_paths, tables};
use crate::Results;

const STYLE: &str = include_str!("report.css");
const SWEEP_STYLE: &str = include_str!("sweep.css");
/// Past this, only `readers.csv` has them.
const MOST_READER_ROWS: usize = 500;
const READER_METRICS: usize = 4;

/// Writes the plots, and the page that shows them.
pub(super) fn write(results: &Results<'_>, stage: &mut Stage, resolved: &str) -> io::Result<()> {
    let plots = plots::draw(results).map_err(io::Error::other)?;
    for plot in &plots {
        stage.create(&format!("plots/{}.svg", plot.name))?.write_all(plot.svg.as_bytes())?;
    }
    stage.create("report.html")?.write_all(page(results, &plots, resolved).as_bytes())
}

fn page(results: &Results<'_>, plots: &[Plot], resolved: &str) -> String {
    let name = encode_text(results.study.name());
    let mut body = format!("<h1>{name}</h1>\n<p>{}</p>\n", encode_text(&legend(results)));
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        body += &format!("<h2>Connector {}</h2>\n", encode_text(name));
        body.extend(tables(results, connector).iter().map(table));
        body += &readers(results, connector);
        let plots = Vec::from_iter(plots.iter().filter(|plot| plot.connector == connector));
        for section in plots.chunk_by(|a, b| a.section == b.section) {
            body.extend(section[0].section.iter().map(|heading| format!("<h3>{}</h3>\n", encode_text(heading))));
            body +=
                &format!("<div class=\"plots\">\n{}</div>\n", String::from_iter(section.iter().copied().map(figure)));
        }
    }
    let sweep_style = if results.study.grid.axes.is_empty() { "" } else { SWEEP_STYLE };
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{name}: plugsync report</title>\n<style>\n{STYLE}{sweep_style}</style>\n</head>\n<body>\n{body}\
         <h2>The experiment</h2>\n<p>Running this gives the same results.</p>\n<pre>{}</pre>\n</body>\n</html>\n",
        encode_text(resolved),
    )
}

fn table(table: &Table<'_>) -> String {
    let row = |row: &Row<'_>| {
        let published = |figure: Option<f64>| figure.map_or(String::new(), |figure| format!(" <i>[{figure}]</i>"));
        let entries = row.entries.iter().map(|(measured, figure)| format!("{measured}{}", published(*figure)));
        table_row(&[&[row.scheme, row.network], &row.swept[..]].concat(), entries)
    };
    // In a sweep, a rule parts each scheme and network from the next.
    let rule = if table.paths.is_empty() { "" } else { "</tbody><tbody>\n" };
    let blocks = Vec::from_iter(table.blocks().map(|block| String::from_iter(block.iter().map(row))));
    grid(&[&["scheme", "network"], &table.paths[..]].concat(), &table.metrics, blocks.join(rule))
}

/// The leading metrics for each reader, if there are several.
fn readers(results: &Results<'_>, connector: usize) -> String {
    let metrics: Vec<_> = results.defined_metrics(connector).into_iter().take(READER_METRICS).collect();
    let mut rows = Vec::new();
    for cell in &results.cells {
        for (reader, values) in cell.readers.iter().filter(|(reader, _)| reader.connector == connector) {
            let estimates: Vec<_> = metrics.iter().map(|metric| values[*metric].estimate()).collect();
            if estimates.iter().any(Option::is_some) {
                let keys = [vec![cell.scheme, cell.network], swept_in(results, cell), vec![&reader.name]].concat();
                rows.push(table_row(&keys, estimates.into_iter().map(entry)));
            }
            if rows.len() > MOST_READER_ROWS {
                return "<p>The figures for each reader are in <code>readers.csv</code>.</p>\n".into();
            }
        }
    }
    if rows.len() <= results.cells.len() {
        return String::new();
    }
    let names: Vec<_> = metrics.iter().map(|metric| results.metrics[*metric].name.as_str()).collect();
    let table =
        grid(&[vec!["scheme", "network"], swept_paths(results), vec!["reader"]].concat(), &names, rows.concat());
    format!("<details>\n<summary>For each reader</summary>\n{table}</details>\n")
}

fn grid(keys: &[&str], metrics: &[&str], rows: String) -> String {
    // A long path may break after each of its steps.
    let key = |key: &&str| format!("<th scope=\"col\">{}</th>", encode_text(key).replace('.', ".<wbr>"));
    let keys: String = keys.iter().map(key).collect();
    let heading = |metric: &&str| format!("<th scope=\"col\" class=\"metric\">{}</th>", encode_text(metric));
    let metrics: String = metrics.iter().map(heading).collect();
    format!(
        "<div class=\"scrolls\"><table>\n<thead><tr>{keys}{metrics}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n"
    )
}

fn table_row(keys: &[&str], entries: impl Iterator<Item = String>) -> String {
    let keys: String = keys.iter().map(|key| format!("<th scope=\"row\">{}</th>", encode_text(key))).collect();
    format!("<tr>{keys}{}</tr>\n", entries.map(|entry| format!("<td>{entry}</td>")).collect::<String>())
}

fn figure(plot: &Plot) -> String {
    let (label, caption) = (encode_double_quoted_attribute(&plot.name), encode_text(&plot.caption));
    format!("<figure aria-label=\"{label}\">\n{}<figcaption>{caption}</figcaption>\n</figure>\n", plot.svg)
}
