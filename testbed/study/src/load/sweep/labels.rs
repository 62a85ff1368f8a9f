//! What the output calls each value of a swept path.

use std::collections::BTreeSet;
use std::path::Path;

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use crate::grid::Label;
use crate::load::overrides::name_of;

/// A value that is longer goes by its name in tables and plots, if that tells it from the others.
const BRIEF_CHARS: usize = 24;
/// The most steps of a file's path that are shown to tell it from another.
const MOST_FOLDERS: usize = 16;

pub(super) fn of(values: &[Tree]) -> Result<Vec<Label>, Diagnostic> {
    let texts = |steps: usize| Vec::from_iter(values.iter().map(|value| text(value, steps)));
    let distinct = (1..MOST_FOLDERS).map(texts).find(|texts| first_repeat(texts).is_none());
    let texts = distinct.unwrap_or_else(|| texts(MOST_FOLDERS));
    if let Some(place) = first_repeat(&texts) {
        return Err(values[place].blame(Problem::new("this value is given twice", "remove one")));
    }
    let shorten = |(value, full): (&Tree, &String)| match value.name() {
        Some(name) if full.chars().count() > BRIEF_CHARS && !value.children().is_empty() => format!("{name}(…)"),
        _ => full.clone(),
    };
    let briefs = Vec::from_iter(values.iter().zip(&texts).map(shorten));
    let briefs = if first_repeat(&briefs).is_none() { briefs } else { texts.clone() };
    let labels = values.iter().zip(texts).zip(briefs);
    Ok(labels.map(|((value, full), brief)| Label { full, brief, number: value.number() }).collect())
}

/// A value on one line. A text goes without quotes, and a file by the last `steps` of its path.
fn text(value: &Tree, steps: usize) -> String {
    let tail = |file: &Path| {
        let all = Vec::from_iter(file.iter().map(|step| step.to_string_lossy()));
        all[all.len().saturating_sub(steps)..].join("/")
    };
    let bare = value.number().map(|number| number.to_string());
    let bare = bare.or_else(|| value.text().map(String::from)).or_else(|| value.file().map(|file| tail(&file)));
    let line = bare.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| value.on_one_line(&tail));
    name_of(&line.replace(char::is_control, " "))
}

fn first_repeat(texts: &[String]) -> Option<usize> {
    let mut seen = BTreeSet::new();
    texts.iter().position(|text| !seen.insert(text))
}
