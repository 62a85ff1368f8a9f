//! The outcome of a search: the text for the terminal, and the winner's experiment file.

use std::io::Write;
use std::path::{Path, PathBuf};

use plugsync_metrics::{Better, Definition};
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::defaults::DefaultBound;
use super::evaluator::{Candidate, CandidateEvaluator, SearchStage};
use super::packing::Packing;
use crate::analysis::judgements::RequirementVerdict;
use crate::files::relative_path;
use crate::formatting::format_estimate;
use crate::output::{TableCell, TextTable};
use crate::requirements::RequirementBound;
use crate::sorting::sort_by;
use crate::{OutputFolder, Study};

/// The number of candidates reported: the winner and its runners-up.
pub(super) const FINALISTS: usize = 3;
const TUNED: &str = "tuned.ron";
/// This differs from the manifest of `run`, so that neither command replaces the other's files.
const MANIFEST: &str = ".plugsync-tuned-files";

/// A candidate, as measured on fresh seeds.
pub(super) struct Finalist {
    pub(super) candidate: Candidate,
    /// The goal's metric, signed so that less is better.
    pub(super) cost: f64,
    /// The verdict and the excess of the requirement on which the candidate does worst.
    standing: (RequirementVerdict, f64),
    /// That worst requirement in words. `None` if there are no requirements.
    closest: Option<String>,
    /// The candidate's cells in the table: the goal's metric, then each requirement.
    figures: Vec<String>,
    /// What the candidate costs its players, in words.
    price: String,
    method: String,
    experiment: Tree,
}

/// The outcome of a search.
pub struct Tuning {
    /// Sorted with the best first. Never empty.
    finalists: Vec<Finalist>,
    connector: String,
    /// The names of the goal's metric and of each requirement.
    columns: Vec<String>,
    /// The default bounds that the search added, each in words.
    defaults: Vec<String>,
    /// The packing of the experiment's first scheme.
    declared: Packing,
    better: Better,
    trials: usize,
    warnings: Vec<String>,
}

impl Finalist {
    pub(super) fn measure(
        evaluator: &CandidateEvaluator<'_>,
        candidate: &Candidate,
        stage: SearchStage,
    ) -> Option<Self> {
        evaluator.measure(candidate, stage, |results| {
            let estimate = evaluator.objective.estimate(results)?;
            let judgements = results.worst_judgements(&Vec::from_iter(&results.cells));
            let worst = judgements.iter().max_by(|a, b| a.order(b));
            let judged = judgements.iter().map(|it| format!("{}: {}", format_estimate(it.estimate), it.verdict));
            Some(Self {
                candidate: candidate.clone(),
                cost: evaluator.objective.better.cost(estimate.mean),
                standing: worst.map_or((RequirementVerdict::Met, 0.0), |worst| (worst.verdict, worst.excess)),
                closest: worst.map(|worst| results.explain(worst)),
                figures: [format_estimate(Some(estimate))].into_iter().chain(judged).collect(),
                price: results.price(&Vec::from_iter(&results.cells)),
                method: results.method(),
                experiment: results.study.resolved.clone(),
            })
        })
    }

    pub(super) fn meets_all(&self) -> bool {
        self.standing.0 == RequirementVerdict::Met
    }
}

impl Tuning {
    pub(super) fn new(
        evaluator: &CandidateEvaluator<'_>,
        mut finalists: Vec<Finalist>,
        defaults: &[DefaultBound],
    ) -> Self {
        let rank = |it: &Finalist| (it.standing.0, if it.meets_all() { it.cost } else { it.standing.1 });
        sort_by(&mut finalists, |a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        finalists.truncate(FINALISTS);
        let (study, connector) = (evaluator.study, evaluator.connector());
        let Definition { name: goal, better: usual, .. } = study.definitions().swap_remove(evaluator.objective.metric);
        let demands = study.requirements.iter().map(|it| study.name_requirement(it));

        let mut warnings = evaluator.template.warnings.clone();
        if usual.is_some_and(|usual| usual != evaluator.objective.better) {
            let flag = if usual == Some(Better::Lower) { "--minimize" } else { "--maximize" };
            warnings.push(format!("this search makes `{goal}` as bad as it can; `{flag}` would make it good"));
        }
        let failures = evaluator.failures();
        warnings.extend(failures.first_key_value().map(|(candidate, errors)| {
            format!("{} candidates could not run, such as `{candidate}`: {}", failures.len(), errors.summary())
        }));
        let (columns, better) = ([goal].into_iter().chain(demands).collect(), evaluator.objective.better);
        let defaults = defaults
            .iter()
            .map(|it| format!("{} {}: {}", it.metric, RequirementBound::AtMost(it.max), it.why))
            .collect();
        let (connector, declared, trials) = (connector.into(), Packing::of(evaluator.terms()), evaluator.trials());
        Self { finalists, connector, columns, defaults, declared, better, trials, warnings }
    }

    /// Warnings to show to the user.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the best finalist meets every requirement. Otherwise it is only the nearest miss.
    pub fn has_winner(&self) -> bool {
        self.finalists[0].meets_all()
    }

    /// The default bounds, the table of the finalists, the price of the best two, and the RON to paste.
    pub fn text(&self) -> String {
        let first = &self.finalists[0];
        let mut paragraphs = Vec::new();
        if !self.defaults.is_empty() {
            paragraphs.push(
                "The search kept to these bounds too. A requirement of your own on a metric replaces each:".into(),
            );
            paragraphs.push(indented(&self.defaults, ""));
        }
        paragraphs.push(self.table().to_text());
        let side = if self.better == Better::Lower { "lowest" } else { "highest" };
        paragraphs.push(match first.closest.as_ref().filter(|_| !self.has_winner()) {
            Some(why) => format!("Nothing that was tried meets every requirement. With the nearest, {why}. It is:"),
            None => format!("For the {side} `{}`, put this in the `Sync` named `{}`:", self.columns[0], self.connector),
        });
        paragraphs.push(indented(&first.candidate.attributes(&self.declared), ","));
        paragraphs.push(format!("Its price: {}.", first.price));
        paragraphs.extend(self.finalists.get(1).filter(|next| next.meets_all()).map(|next| {
            let attributes = next.candidate.attributes(&self.declared).join(", ");
            format!("The runner-up is `{attributes}`. Its price: {}.", next.price)
        }));
        paragraphs.join("\n\n")
    }

    /// The table of finalists. It has a column for each finalist, since the requirements are many and the finalists
    /// few.
    fn table(&self) -> TextTable {
        let row = |name: &str, entry: &dyn Fn(&Finalist) -> String| {
            Vec::from_iter([name.into()].into_iter().chain(self.finalists.iter().map(entry)))
        };
        let settings = [
            row("interval_ms", &|it| it.candidate.interval_ms.to_string()),
            row("coding", &|it| it.candidate.packing.to_string()),
        ];
        let figures = self.columns.iter().enumerate().map(|(index, name)| row(name, &|it| it.figures[index].clone()));
        TextTable {
            title: format!("The best of the leading modules on `{}`, after {} trials", self.connector, self.trials),
            note: format!(
                "The goal is the mean over all networks, and each requirement is shown where it is worst. All were \
                 measured on fresh seeds, and the first in this way: {}",
                self.finalists[0].method
            ),
            head: row("cccm", &|it| it.candidate.module.typetag_name().into()),
            rows: settings
                .into_iter()
                .chain(figures)
                .map(|row| row.into_iter().map(TableCell::from).collect())
                .collect(),
            keys: 1,
            ..TextTable::default()
        }
    }

    /// A warning for a search without a winner, if the folder still holds the winner of an earlier search.
    pub fn earlier_winner(folder: &OutputFolder) -> Option<String> {
        let path = folder.path().join(TUNED);
        path.exists().then(|| format!("{} is from an earlier search", path.display()))
    }

    /// Writes the winner's experiment, with the seed that it was confirmed on. Returns its path.
    pub fn write(&self, folder: &OutputFolder) -> Result<PathBuf, Diagnostic> {
        folder.replace(|stage| {
            let text = self.finalists[0].experiment.pretty(&|file| relative_path(folder.path(), file));
            stage.create(TUNED)?.write_all(text.as_bytes())
        })?;
        Ok(folder.path().join(TUNED))
    }
}

fn indented(lines: &[String], end: &str) -> String {
    Vec::from_iter(lines.iter().map(|line| format!("    {line}{end}"))).join("\n")
}

impl Study {
    /// Checks, before the search, that its outcome can go to `path`, or else to a folder named after the experiment.
    pub fn open_tuning_folder(&self, path: Option<&Path>) -> Result<OutputFolder, Diagnostic> {
        let path = path.map_or_else(|| format!("{}-tuned", self.default_folder(None).display()).into(), PathBuf::from);
        let folder = OutputFolder::open(&path, MANIFEST, &[TUNED])?;
        if self.is_read_from(&path.join(TUNED)) {
            return Err(self.own_input_error());
        }
        Ok(folder)
    }
}
