//! How sentences name the parts of a run.

use plugsync_metrics::Definition;

use super::judgements::{Judgement, Verdict};
use crate::grid::Point;
use crate::output::{entry, to_place_of};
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

pub(crate) fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A number to three digits, without zeros at the end of its fraction.
pub(crate) fn figure(number: f64) -> String {
    let text = to_place_of(number, number);
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{}%", figure(share * 100.0))
}

/// Such as `12.1 world units`.
pub(crate) fn in_units(value: f64, metric: &Definition) -> String {
    format!("{}{}", figure(value), unit_after(metric))
}

/// A metric's unit as it follows a number. A share or a count needs none.
pub(crate) fn unit_after(metric: &Definition) -> String {
    if ["share", "count", ""].contains(&metric.unit.as_str()) { String::new() } else { format!(" {}", metric.unit) }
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
    /// Such as: mean error (`fidelity`)
    pub(crate) fn name_metric(&self, connector: usize, metric: usize) -> String {
        let Definition { name, label, .. } = &self.metrics[metric];
        format!("{label} (`{}`)", self.study.name_measure(connector, name))
    }

    /// Such as `at most 10 world units`.
    pub(crate) fn name_bound(&self, requirement: &Requirement) -> String {
        format!("{}{}", requirement.bound, unit_after(&self.metrics[requirement.metric]))
    }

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

    /// Such as: the mean error (`fidelity`) on `low` is 12.1 ± 0.2 world units, and the experiment asks for at most 10
    pub(crate) fn explain(&self, judgement: &Judgement<'_>) -> String {
        let Judgement { cell, requirement, reader, estimate, verdict, .. } = *judgement;
        let metric = &self.metrics[requirement.metric];
        let subject = self.name_metric(requirement.connector, requirement.metric);
        let reader = reader.map_or(String::new(), |reader| format!(" for `{reader}`"));
        let place = self.name_at(cell.network, &cell.surroundings());
        let value = match (estimate, judgement.reader) {
            (Some(_), _) => entry(estimate) + &unit_after(metric),
            (None, Some(_)) => "undefined, since that reader sees nothing".into(),
            (None, None) if requirement.is_on_each_reader => "undefined, since no reader has a value of its own".into(),
            (None, None) => "undefined".into(),
        };
        let doubt = match estimate {
            Some(estimate) if estimate.margin.is_none() => ", which one replication cannot decide",
            Some(_) if verdict == Verdict::Undecided => ", which more replications may decide",
            _ => "",
        };
        format!("the {subject}{reader} on {place} is {value}, and the experiment asks for {}{doubt}", requirement.bound)
    }
}
