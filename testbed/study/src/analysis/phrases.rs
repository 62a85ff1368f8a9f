//! The phrases by which the output names metrics, requirements, schemes and networks.

use plugsync_metrics::Definition;

use super::judgements::{Judgement, RequirementVerdict};
use crate::formatting::{figure, format_estimate};
use crate::grid::GridPoint;
use crate::requirements::Requirement;
use crate::results::ResultCell;
use crate::{Results, Study};

/// A value with its unit, such as `12.1 world units`.
pub(crate) fn in_units(value: f64, metric: &Definition) -> String {
    format!("{}{}", figure(value), unit_after(metric))
}

/// A metric's unit with a leading space, to follow a number. It is empty for a share or a count.
pub(crate) fn unit_after(metric: &Definition) -> String {
    if ["share", "count", ""].contains(&metric.unit.as_str()) { String::new() } else { format!(" {}", metric.unit) }
}

impl Study {
    /// A metric's name, prefixed with its connector if there are several connectors.
    pub(crate) fn name_measure(&self, connector: usize, metric: &str) -> String {
        match &self.connectors()[..] {
            [_] => metric.into(),
            connectors => format!("{}.{metric}", connectors[connector]),
        }
    }

    pub(crate) fn name_requirement(&self, requirement: &Requirement) -> String {
        format!("{} {}", self.name_measure(requirement.connector, &requirement.subject), requirement.bound)
    }
}

impl Results<'_> {
    /// For example: mean error (`fidelity`)
    pub(crate) fn name_metric(&self, connector: usize, metric: usize) -> String {
        let Definition { name, label, .. } = &self.metrics[metric];
        format!("{label} (`{}`)", self.study.name_measure(connector, name))
    }

    /// A bound with its unit, such as `at max 10 world units`.
    pub(crate) fn name_bound(&self, requirement: &Requirement) -> String {
        format!("{}{}", requirement.bound, unit_after(&self.metrics[requirement.metric]))
    }

    /// A cell's scheme, with its swept netcode settings.
    pub(crate) fn name_choice(&self, cell: &ResultCell<'_>) -> String {
        self.name_at(cell.scheme, &cell.setting)
    }

    /// A cell's network, with its swept conditions.
    pub(crate) fn name_situation(&self, cell: &ResultCell<'_>) -> String {
        self.name_at(cell.network, &cell.conditions)
    }

    pub(crate) fn name_at(&self, name: &str, point: &GridPoint) -> String {
        self.study.grid.values_at(point).map_or_else(|| format!("`{name}`"), |values| format!("`{name}` ({values})"))
    }

    /// For example: the mean error (`fidelity`) on `low` is 12.1 ± 0.2 world units, and the experiment asks for at most
    /// 10
    pub(crate) fn explain(&self, judgement: &Judgement<'_>) -> String {
        let Judgement { cell, requirement, reader, estimate, verdict, .. } = *judgement;
        let metric = &self.metrics[requirement.metric];
        let subject = self.name_metric(requirement.connector, requirement.metric);
        let reader = reader.map_or(String::new(), |reader| format!(" for `{reader}`"));
        let situation = self.name_at(cell.network, &cell.conditions_and_workload());
        let value = match (estimate, judgement.reader) {
            (Some(_), _) => format_estimate(estimate) + &unit_after(metric),
            (None, Some(_)) => "undefined, since that reader sees nothing".into(),
            (None, None) if requirement.is_on_each_reader => "undefined, since no reader has a value of its own".into(),
            (None, None) => "undefined".into(),
        };
        let doubt = match estimate {
            Some(estimate) if estimate.margin.is_none() => ", which one replication cannot decide",
            Some(_) if verdict == RequirementVerdict::Undecided => ", which more replications may decide",
            _ => "",
        };
        format!(
            "the {subject}{reader} on {situation} is {value}, and the experiment asks for {}{doubt}",
            requirement.bound
        )
    }
}
