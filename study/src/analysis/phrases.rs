//! How sentences name the parts of a run.

use super::judgements::{Judgement, Verdict};
use crate::grid::Point;
use crate::output::entry;
use crate::requirements::Requirement;
use crate::results::Cell;
use crate::{Results, Study};

/// A longer list ends in a count.
const MOST_LISTED: usize = 6;

/// Such as `a, b and c`.
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > MOST_LISTED => {
            format!("{} and {} more", items[..MOST_LISTED - 1].join(", "), items.len() + 1 - MOST_LISTED)
        }
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

impl Study {
    /// A metric, with its connector if there are several.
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
    /// A scheme, with its swept settings.
    pub(crate) fn name_choice(&self, cell: &Cell<'_>) -> String {
        self.name_at(cell.scheme, &cell.setting)
    }

    /// A network, with the swept values that are no scheme's to choose.
    pub(crate) fn name_situation(&self, cell: &Cell<'_>) -> String {
        self.name_at(cell.network, &cell.conditions)
    }

    pub(crate) fn name_at(&self, name: &str, point: &Point) -> String {
        self.study.grid.values_at(point).map_or_else(|| format!("`{name}`"), |values| format!("`{name}` ({values})"))
    }

    /// Such as: `fidelity` on `low` is 12.1 ± 0.2, and must be at most 10.
    pub(crate) fn explain(&self, judgement: &Judgement<'_>) -> String {
        let Judgement { cell, requirement, reader, estimate, verdict, .. } = *judgement;
        let subject = self.study.name_measure(requirement.connector, &self.metrics[requirement.metric].name);
        let reader = reader.map_or(String::new(), |reader| format!(" for `{reader}`"));
        let place = self.name_at(cell.network, &cell.surroundings());
        let value = match (estimate, judgement.reader) {
            (Some(_), _) => entry(estimate),
            (None, Some(_)) => "undefined, since that reader sees nothing".into(),
            (None, None) if requirement.is_on_each_reader => "undefined, since no reader has a value of its own".into(),
            (None, None) => "undefined".into(),
        };
        let doubt = match estimate {
            Some(estimate) if estimate.margin.is_none() => "; one replication cannot decide that",
            Some(_) if verdict == Verdict::Undecided => "; more replications may decide that",
            _ => "",
        };
        format!("`{subject}`{reader} on {place} is {value}, and must be {}{doubt}", requirement.bound)
    }
}
