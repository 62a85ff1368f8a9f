//! What a run found, in a few sentences.

use std::fmt;

use super::phrases::capitalized;
use crate::Results;
use crate::results::Cell;
use crate::sparse_recordings::Sampling;

/// Accuracy, smoothness, response and cost. The tables have the rest.
const HEADLINES: [&str; 4] = ["fidelity", "jumps_hz", "feedback_ms", "wire_bytes_per_s"];

/// A part of the conclusion. In all but code, what stands between backticks is a name.
pub(crate) enum Block {
    /// The answer, and why.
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
    /// The recommendation if there are requirements, and else the best scheme by each leading metric, in paragraphs.
    pub fn conclusion(&self) -> Vec<String> {
        self.conclusion_blocks().iter().map(Block::to_string).collect()
    }

    pub(crate) fn conclusion_blocks(&self) -> Vec<Block> {
        let sparse = Vec::from_iter(self.cells.iter().filter_map(|cell| self.too_sparse(cell)));
        let mut found = if self.study.requirements.is_empty() { self.survey() } else { self.recommendation() };
        if let Some(sampling) = sparse.first() {
            let reason = format!("{}. {}.", capitalized(&sampling.cause()), capitalized(&sampling.remedy()));
            if sparse.len() == self.cells.len() {
                found = vec![Block::Answer { headline: "The log cannot answer this.".into(), reason }];
            } else {
                found.insert(0, Block::Text(format!("The log cannot answer this for every setting. {reason}")));
            }
        }
        self.regression_summary().map(Block::Text).into_iter().chain(found).collect()
    }

    fn too_sparse(&self, cell: &Cell<'_>) -> Option<Sampling> {
        let connectors = 0..self.study.connectors().len();
        connectors.filter_map(|it| Sampling::of(&cell.case.scheme.value.plan, it)).find(|it| it.is_too_sparse())
    }

    /// The leading metrics that are somewhere other than zero, by connector.
    pub(crate) fn headlines(&self) -> Vec<(usize, usize)> {
        let leads = |&(connector, metric): &(usize, usize)| {
            HEADLINES.contains(&self.metrics[metric].name.as_str()) && !self.is_zero_throughout(connector, metric)
        };
        self.defined_measures().into_iter().filter(leads).collect()
    }

    /// Those on the connectors in which the schemes differ.
    pub(super) fn deciding_headlines(&self) -> Vec<(usize, usize)> {
        let changed = self.changed_connectors();
        self.headlines().into_iter().filter(|(connector, _)| changed.contains(connector)).collect()
    }

    pub(crate) fn is_zero_throughout(&self, connector: usize, metric: usize) -> bool {
        self.cells.iter().flat_map(|cell| cell.values(connector, metric)).flatten().all(|value| value == 0.0)
    }

    /// What a choice costs on the connectors in which the schemes differ, with a line for each figure.
    pub(super) fn price_list(&self, whose: &str, cells: &[&Cell<'_>]) -> Block {
        let items =
            self.price_items(cells, &self.changed_connectors()).into_iter().map(|item| capitalized(&item) + ".");
        Block::List { lead: format!("{whose}{}:", self.span_note(cells)), items: items.collect() }
    }

    /// The conclusion of an experiment without requirements.
    fn survey(&self) -> Vec<Block> {
        let answer = |headline: &str, reason: &str| Block::Answer { headline: headline.into(), reason: reason.into() };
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
            self.first_choice().into_iter().chain(self.leaders()).chain([Block::Text(hint.into())]).collect()
        };
        for scheme in self.cells.chunk_by(|a, b| a.places.scheme == b.places.scheme) {
            for flaw in self.worst_flaws(&Vec::from_iter(scheme)) {
                blocks.push(Block::Text(format!("{} {}.", self.name_choice(flaw.cell), self.describe_flaw(&flaw))));
            }
        }
        blocks
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answer { headline, reason } => f.write_str(format!("{headline} {reason}").trim_end()),
            Self::Text(text) => f.write_str(text),
            Self::List { lead, items } => write!(f, "{lead}\n- {}", items.join("\n- ")),
            Self::Code { lead, lines } => write!(f, "{lead}\n    {}", lines.join("\n    ")),
        }
    }
}
