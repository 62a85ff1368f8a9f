//! The manual's examples run, and its figures are those in `results/`.

use std::fs;
use std::path::Path;

use crate::support::{Measured, Sandbox, committed, project};

/// The README and each page of the manual.
fn pages() -> Vec<String> {
    let docs = Sandbox::new().files(project("docs").to_str().unwrap());
    let pages = docs.into_iter().filter(|(name, _)| name.ends_with(".md")).map(|(_, text)| text);
    pages.chain([fs::read_to_string(project("README.md")).unwrap()]).collect()
}

/// Each fenced code block of a page, as its language and its text.
fn all_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn blocks<'p>(page: &'p str, wanted: &str) -> Vec<&'p str> {
    all_blocks(page).filter(|(language, _)| *language == wanted).map(|(_, block)| block).collect()
}

fn run_ron(ron: &str, sandbox: &Sandbox) {
    let name = ron.lines().next().unwrap().strip_prefix("// ").unwrap();
    sandbox.write(name, ron);
    // Two replications may be too few to meet a requirement.
    let output = sandbox.output(&format!("run {name} --replications 2 --no-plots"));
    let is_unmet = output.status.code() == Some(1) && ron.contains("requirements:");
    assert!(output.status.success() || is_unmet, "{name}: {}", String::from_utf8_lossy(&output.stderr));
}

/// The text of each source file below a folder, leaving out `target` folders.
fn sources_in(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let sources = paths.flat_map(|path| match path.extension() {
        Some(extension) if ["rs", "c", "cs"].iter().any(|it| extension == *it) => {
            vec![fs::read_to_string(path).unwrap()]
        }
        _ if path.is_dir() && !path.ends_with("target") => sources_in(&path),
        _ => Vec::new(),
    });
    sources.collect()
}

/// The cells of each row of the tables in a text.
fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = text.lines().filter(|line| line.starts_with("| "));
    lines.map(|line| line.trim_matches('|').split('|').map(|cell| cell.trim().trim_matches('`')).collect())
}

#[track_caller]
fn assert_quotes(cell: &str, measured: Option<f64>) {
    let quoted = cell.split(' ').next().unwrap();
    let decimals = quoted.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    assert_eq!(measured.map_or("–".into(), |measured| format!("{measured:.decimals$}")), quoted);
}

#[test]
fn every_ron_example_and_every_command_runs() {
    let mut commands = 0;
    for page in pages() {
        let sandbox = Sandbox::with_stock_files();
        for file in ["villager/villager.ron", "villager/case-study.ron", "avatars/avatars.ron"] {
            sandbox.write(&format!("experiments/{file}"), sandbox.read(file.split_once('/').unwrap().1));
        }
        for file in ["examples/tag/tag.ron", "experiments/town/town.ron", "experiments/town/town.map.ron"] {
            sandbox.write(file, fs::read(project(file)).unwrap());
        }
        for table in blocks(&page, "csv") {
            sandbox.write("lap.csv", table);
        }
        for output in blocks(&page, "ping") {
            sandbox.write("ping.txt", output);
        }
        for (language, block) in all_blocks(&page) {
            if language == "ron" {
                run_ron(block, &sandbox);
            }
            for command in block.lines().filter_map(|line| line.strip_prefix("plugsync ")).filter(|_| language == "sh")
            {
                sandbox.ok(command.split(" > ").next().unwrap());
                commands += 1;
            }
        }
    }
    assert!(commands >= 10);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let anchor =
        |title: &str| title.to_lowercase().replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
    let mut broken = Vec::new();
    for page in pages.chain(["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(project)) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut titles = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
            let has_heading = heading.is_empty() || titles.any(|(_, title)| anchor(title).replace(' ', "-") == heading);
            broken.extend((!target.exists() || !has_heading).then(|| format!("{}: {link}", page.display())));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_guides_code_is_the_examples() {
    let sources = ["examples", "bindings"].map(|folder| sources_in(&project(folder))).concat();
    let pages = pages();
    let listings: Vec<_> =
        pages.iter().flat_map(|page| ["rust", "c", "cs"].map(|it| blocks(page, it))).flatten().collect();
    assert!(listings.len() >= 5);
    for listing in listings {
        assert!(sources.iter().any(|source| source.contains(listing)), "{listing}");
    }
}

#[test]
fn the_case_studys_page_quotes_the_committed_results() {
    let summary = Measured::from_rows(committed("case-study/summary.csv"));
    let page = fs::read_to_string(project("docs/measurements.md")).unwrap();
    let rows = page.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let (mut cells, mut close) = (0, 0);
    for row in rows.filter(|row| row.len() == 12 && ["none", "low", "medium"].contains(&row[2])) {
        for (metric, pair) in
            ["fidelity", "warps_hz", "warp_magnitude", "animation_rate"].iter().zip(row[3..].chunks(2))
        {
            let measured = summary.mean(&[row[1], row[2], metric]);
            assert_quotes(pair[0], Some(measured));
            cells += 1;
            close += usize::from((measured / pair[1].parse::<f64>().unwrap() - 1.0).abs() <= 0.25);
        }
    }
    assert!(cells == 36 && page.contains(&format!("{close} of the 36")), "{close} of {cells} are within 25%");
}

#[test]
fn the_drawing_in_the_docs_is_current() {
    let drawing = Sandbox::with_stock_files().ok("refine villager.ron --format svg");
    assert!(drawing == fs::read_to_string(project("docs/villager.svg")).unwrap(), "run the command in docs/ron.md");
}

#[test]
fn the_plot_for_choosing_a_module_is_current() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("run '{}' --out out", project("experiments/choosing/choosing.ron").display()));
    let (drawn, committed) = (sandbox.read("out/plots/tradeoff-low.svg"), project("docs/choosing.svg"));
    assert!(drawn == fs::read_to_string(committed).unwrap(), "run the commands in docs/modules.md");

    let paced = ["OptimizedPredictive", "Adaptive", "Smoothed(DeadReckoning)", "Interpolation"]
        .map(|it| format!("{it} / 125 ms"));
    let first = ["NonPredictive / 125 ms", "DeadReckoning / 125 ms", "DeadReckoning, compensated / 125 ms"];
    let schemes = first.into_iter().chain(["DeadReckoning, threshold / 1"]).chain(paced.iter().map(String::as_str));
    let (page, summary) = (fs::read_to_string(project("docs/modules.md")).unwrap(), sandbox.summary("out"));
    let table = Vec::from_iter(rows(&page));
    for (scheme, row) in schemes.chain(["Pessimistic", "Centralized"]).zip(&table[1..]) {
        for column in 1..5 {
            assert_quotes(row[column], Some(summary.mean(&[scheme, table[0][column]])));
        }
    }
}

#[test]
fn the_pages_on_large_and_stored_worlds_quote_the_committed_results() {
    let (pages, mut cells) = (
        ["sending", "clusters", "persistence"].map(|it| fs::read_to_string(project(&format!("docs/{it}.md"))).unwrap()),
        0,
    );
    for section in pages.iter().flat_map(|page| page.split("$ plugsync run experiments/").skip(1)) {
        let name = section.split(['/', '.']).nth(1).unwrap();
        let Some(table) = section.split("\n## ").next().unwrap().split("\n\n").find(|it| it.starts_with("| ")) else {
            continue;
        };
        let (table, summary) = (Vec::from_iter(rows(table)), committed(&format!("{name}/summary.csv")));
        // The columns before the first metric name a scheme, a workload or a swept value.
        let keys = table[0].iter().position(|head| summary.iter().any(|row| row[3] == *head)).unwrap();
        for (row, column) in table[1..].iter().flat_map(|row| (keys..row.len()).map(move |column| (row, column))) {
            let is_meant = |it: &&Vec<String>| {
                it[3] == table[0][column]
                    && row[..keys].iter().all(|key| *key == it[0] || it[8..].iter().any(|it| it == key))
            };
            assert_quotes(row[column], summary.iter().find(is_meant).unwrap()[4].parse().ok());
            cells += 1;
        }
    }
    assert!(cells > 120);
}

/// In `docs/games.md`, each table follows the command that gives it. Its columns are the scheme, any paths that are
/// set, and metrics.
#[test]
fn the_games_page_quotes_what_its_commands_give() {
    let (page, sandbox) = (fs::read_to_string(project("docs/games.md")).unwrap(), Sandbox::new());
    let mut cells = 0;
    for section in page.split("$ plugsync run ").skip(1) {
        let (command, table) = (section.lines().next().unwrap(), section.split("\n\n").find(|it| it.starts_with("| ")));
        let (table, mut last) = (Vec::from_iter(rows(table.unwrap())), None);
        let paths = table[0].iter().filter(|head| head.contains('.')).count();
        for row in &table[1..] {
            let settings = String::from_iter((1..=paths).map(|at| format!(" --set {}={}", table[0][at], row[at])));
            if last.replace(settings.clone()).as_ref() != Some(&settings) {
                let (file, flags) = command.split_once(' ').unwrap_or((command, ""));
                sandbox.ok(&format!("run '{}' {flags} {settings} --no-plots --out out", project(file).display()));
            }
            let (summary, connector) = (sandbox.summary("out"), sandbox.rows("out/summary.csv").remove(0).remove(2));
            for column in paths + 1..row.len() {
                assert_quotes(row[column], summary.row(&[row[0], &connector, table[0][column]])[0]);
                cells += 1;
            }
        }
    }
    assert!(cells > 100);
}
