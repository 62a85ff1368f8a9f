//! An experiment's `requirements`: bounds on metrics that a scheme must meet.

use std::fmt;

use indexmap::IndexMap;
use plugsync_metrics::Definition;
use plugsync_refinery::Valid;
use plugsync_workspace_model::Problem;
use serde::{Deserialize, Serialize};

/// A prefix for a metric's name, which applies the requirement to each reader rather than to the mean over readers.
pub(crate) const WORST_READER: &str = "worst_reader.";

/// Bounds by connector name and metric name, as written in the file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct DeclaredRequirements(IndexMap<String, IndexMap<String, RequirementBound>>);

/// What a requirement asks of its metric.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum RequirementBound {
    /// No more than this.
    AtMost(f64),
    /// No less than this.
    AtLeast(f64),
}

/// One bound, with the indices of its connector and its metric.
#[derive(Debug, Clone)]
pub(crate) struct Requirement {
    /// The metric as it was written, with any prefix.
    pub(crate) subject: String,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) is_on_each_reader: bool,
    pub(crate) bound: RequirementBound,
}

impl DeclaredRequirements {
    /// Looks up each requirement's connector and metric. An error says why a requirement could never be judged.
    pub(crate) fn resolve(&self, architecture: &Valid, metrics: &[Definition]) -> Vec<Result<Requirement, Problem>> {
        let connectors = Vec::from_iter(architecture.syncs.iter().map(|sync| sync.terms.name.as_str()));
        let mut resolved = Vec::new();
        for (name, bounds) in &self.0 {
            let Some(connector) = connectors.iter().position(|known| known == name) else {
                resolved.push(Err(Problem::unknown("sync connector", name, &connectors).in_key().at(name)));
                continue;
            };
            for (subject, &bound) in bounds {
                let bare = subject.strip_prefix(WORST_READER);
                let requirement =
                    find_metric(bare.unwrap_or(subject), connector, architecture, metrics).map(|metric| Requirement {
                        subject: subject.clone(),
                        connector,
                        metric,
                        is_on_each_reader: bare.is_some(),
                        bound,
                    });
                resolved.push(requirement.map_err(|problem| problem.in_key().under(&[name, subject])));
            }
        }
        resolved
    }
}

/// The index of the named metric. It is an error if the metric cannot have a value on the connector.
pub(crate) fn find_metric(
    name: &str,
    connector: usize,
    architecture: &Valid,
    metrics: &[Definition],
) -> Result<usize, Problem> {
    let Some(index) = metrics.iter().position(|metric| metric.name == name) else {
        let prefix = if name.contains('.') { WORST_READER } else { "" };
        return Err(Problem::unknown("metric", name, metrics.iter().map(|metric| format!("{prefix}{}", metric.name))));
    };
    let terms = &architecture.syncs[connector].terms;
    if metrics[index].applies_to(&terms.schema) {
        return Ok(index);
    }
    let Definition { needs_rules, needs_orientation, .. } = metrics[index];
    let need = match (needs_rules, needs_orientation) {
        (true, _) if terms.schema.rules().is_none() => "rules",
        (_, true) if terms.schema.orientation().is_none() => "an `Angle` or a `Rotation` field",
        _ => "a `Position` field",
    };
    let message = format!("`{name}` has no value on `{}`, whose type lacks {need}", terms.name);
    Err(Problem::new(message, "choose another metric; `plugsync modules` lists them"))
}

impl RequirementBound {
    pub(crate) fn value(self) -> f64 {
        let (Self::AtMost(value) | Self::AtLeast(value)) = self;
        value
    }

    pub(crate) fn is_zero(self) -> bool {
        matches!(self, Self::AtMost(0.0) | Self::AtLeast(0.0))
    }

    /// How far a value is beyond the bound, as a fraction of the bound. It is negative for a value within the bound.
    pub(crate) fn excess(self, value: f64) -> f64 {
        let (past, bound) = match self {
            Self::AtMost(bound) => (value - bound, bound),
            Self::AtLeast(bound) => (bound - value, bound),
        };
        if bound == 0.0 { past } else { past / bound.abs() }
    }
}

impl fmt::Display for RequirementBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(bound) => write!(f, "at most {bound}"),
            Self::AtLeast(bound) => write!(f, "at least {bound}"),
        }
    }
}
