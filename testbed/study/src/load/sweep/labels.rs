//! The labels that the output shows for the values of a swept path.

use std::collections::BTreeSet;
use std::path::Path;

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use crate::grid::AxisLabel;
use crate::load::overrides::name_of;

/// In tables and plots, a value longer than this is abbreviated to its type's name, if the abbreviations are distinct.
const MAX_SHORT_CHARS: usize = 24;
/// The maximum number of path components shown to distinguish one file from another.
const MAX_FOLDERS: usize = 16;

pub(super) fn of(values: &[Tree]) -> Result<Vec<AxisLabel>, Diagnostic> {
    let texts = |steps: usize| Vec::from_iter(values.iter().map(|value| text(value, steps)));
    let distinct = (1..MAX_FOLDERS).map(texts).find(|texts| first_repeat(texts).is_none());
    let texts = distinct.unwrap_or_else(|| texts(MAX_FOLDERS));
    if let Some(index) = first_repeat(&texts) {
        return Err(values[index].blame(Problem::new("this value is given twice", "remove one")));
    }
    let shorten = |(value, full): (&Tree, &String)| match value.name() {
        Some(name) if full.chars().count() > MAX_SHORT_CHARS && !value.children().is_empty() => format!("{name}(…)"),
        _ => full.clone(),
    };
    let shorts = Vec::from_iter(values.iter().zip(&texts).map(shorten));
    let shorts = if first_repeat(&shorts).is_none() { shorts } else { texts.clone() };
    let labels = values.iter().zip(texts).zip(shorts);
    Ok(labels.map(|((value, full), short)| AxisLabel { full, short, number: value.number() }).collect())
}

/// A value on one line. A string has no quotes, and a file is shown by the last `steps` components of its path.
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
