//! What a run found, in a few sentences.

use std::fmt;

use crate::Results;
use crate::formatting::capitalized;
use crate::results::ResultCell;
use crate::sparse_recordings::RecordingSampling;

/// The headline metrics: accuracy, smoothness, responsiveness and bandwidth. The other metrics are left to the tables.
const HEADLINES: [&str; 4] = ["fidelity", "jumps_hz", "feedback_ms", "wire_bytes_per_s"];

/// A part of the conclusion. Except in `Code`, text between backticks is an identifier.
pub(crate) enum ConclusionBlock {
    /// The recommendation and the reason for it.
    Answer {
        headline: String,
        reason: String,
    },
    Text(String),
    List {
        lead: String,
        items: Vec<String>,
    },
    Code {
        lead: String,
        lines: Vec<String>,
    },
}

impl Results<'_> {
    /// The conclusion's paragraphs: the recommendation if there are requirements, and otherwise the best scheme by each
    /// headline metric.
    pub fn conclusion(&self) -> Vec<String> {
        self.conclusion_blocks().iter().map(ConclusionBlock::to_string).collect()
    }

    pub(crate) fn conclusion_blocks(&self) -> Vec<ConclusionBlock> {
        let sparse = Vec::from_iter(self.cells.iter().filter_map(|cell| self.too_sparse(cell)));
        let mut found = if let Some(game) = &self.study.measured {
            self.conclusion_of_measured(game.alternatives.as_ref())
        } else if self.study.requirements.is_empty() {
            self.conclusion_without_requirements()
        } else {
            self.recommendation()
        };
        if let Some(sampling) = sparse.first() {
            let reason = format!("{}. {}.", capitalized(&sampling.cause()), capitalized(&sampling.remedy()));
            if sparse.len() == self.cells.len() {
                found = vec![ConclusionBlock::Answer { headline: "The log cannot answer this.".into(), reason }];
            } else {
                found.insert(
                    0,
                    ConclusionBlock::Text(format!("The log cannot answer this for every setting. {reason}")),
                );
            }
        }
        self.regression_summary().map(ConclusionBlock::Text).into_iter().chain(found).collect()
    }

    fn too_sparse(&self, cell: &ResultCell<'_>) -> Option<RecordingSampling> {
        let connectors = 0..self.study.connectors().len();
        connectors
            .filter_map(|it| RecordingSampling::of(&cell.case.scheme.value.plan, it))
            .find(|it| it.is_too_sparse())
    }

    /// The pairs of connector and headline metric that are nonzero in at least one trial.
    pub(crate) fn headlines(&self) -> Vec<(usize, usize)> {
        let leads = |&(connector, metric): &(usize, usize)| {
            HEADLINES.contains(&self.metrics[metric].name.as_str()) && !self.is_zero_throughout(connector, metric)
        };
        self.defined_measures().into_iter().filter(leads).collect()
    }

    /// The headline metrics of the connectors in which the schemes differ.
    pub(super) fn deciding_headlines(&self) -> Vec<(usize, usize)> {
        let changed = self.changed_connectors();
        self.headlines().into_iter().filter(|(connector, _)| changed.contains(connector)).collect()
    }

    pub(crate) fn is_zero_throughout(&self, connector: usize, metric: usize) -> bool {
        self.cells.iter().flat_map(|cell| cell.values(connector, metric)).flatten().all(|value| value == 0.0)
    }

    /// A list of what a choice costs its players, on the connectors in which the schemes differ.
    pub(super) fn price_list(&self, whose: &str, cells: &[&ResultCell<'_>]) -> ConclusionBlock {
        let items =
            self.price_items(cells, &self.changed_connectors()).into_iter().map(|item| capitalized(&item) + ".");
        ConclusionBlock::List { lead: format!("{whose}{}:", self.span_note(cells)), items: items.collect() }
    }

    /// The conclusion of an experiment without requirements.
    fn conclusion_without_requirements(&self) -> Vec<ConclusionBlock> {
        let answer =
            |headline: &str, reason: &str| ConclusionBlock::Answer { headline: headline.into(), reason: reason.into() };
        let mut blocks = if self.study.schemes.len() < 2 {
            let hint = answer("One scheme ran.", "Add `schemes` to compare it, or `requirements` to judge it.");
            let price = self.price_list("Its price", &Vec::from_iter(&self.cells));
            if self.baseline.is_none() { vec![hint, price] } else { Vec::new() }
        } else if self.cells.iter().all(|cell| cell.replications.len() < 2) {
            vec![answer("One replication cannot tell schemes apart.", "Run at least two.")]
        } else {
            let is_swept = self.study.grid.origin().iter().any(Option::is_some);
            let hint = if is_swept {
                "That is at the first value of each swept path. Add `requirements` to have a setting recommended."
            } else {
                "Add `requirements` to have a scheme recommended by what your players can bear."
            };
            self.first_choice().into_iter().chain(self.leaders()).chain([ConclusionBlock::Text(hint.into())]).collect()
        };
        for scheme in self.cells.chunk_by(|a, b| a.indices.scheme == b.indices.scheme) {
            for flaw in self.worst_flaws(&Vec::from_iter(scheme)) {
                blocks.push(ConclusionBlock::Text(format!(
                    "{} {}.",
                    self.name_choice(flaw.cell),
                    self.describe_flaw(&flaw)
                )));
            }
        }
        blocks
    }
}

impl fmt::Display for ConclusionBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answer { headline, reason } => f.write_str(format!("{headline} {reason}").trim_end()),
            Self::Text(text) => f.write_str(text),
            Self::List { lead, items } => write!(f, "{lead}\n- {}", items.join("\n- ")),
            Self::Code { lead, lines } => write!(f, "{lead}\n    {}", lines.join("\n    ")),
        }
    }
}
