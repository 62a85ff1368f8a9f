//! The stock examples, as `new` writes them.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use plugsync_experiments::{EXAMPLES, Example};

use super::output::NewFiles;

pub(super) fn parser() -> impl TypedValueParser<Value = Example> {
    let names = PossibleValuesParser::new(EXAMPLES.iter().map(|it| PossibleValue::new(it.name).help(it.about)));
    names.try_map(|name| EXAMPLES.iter().copied().find(|it| it.name == name).ok_or("there is no such example"))
}

/// The example's files. The file to run is renamed to the name that it has in any new study.
pub(super) fn files(example: Example) -> NewFiles {
    let mut files = Vec::from_iter(example.files.iter().map(|(name, text)| (*name, String::from(*text))));
    let is_experiment = files[0].1.lines().any(|line| line.starts_with("Experiment("));
    files[0].0 = if is_experiment { "experiment.ron" } else { "architecture.ron" };
    files
}
