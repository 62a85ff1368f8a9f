use indexmap::IndexMap;
use plugsync_workspace_model::{NonNegative, Problem, Time, limits, suggest};
use serde::{Deserialize, Serialize};

use crate::delay::check_ms;

/// The one-way delays between sites, in milliseconds. A pair that is given once has that delay both ways.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct SiteDelays(IndexMap<String, IndexMap<String, NonNegative>>);

impl SiteDelays {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn between(&self, from: &str, to: &str) -> Option<Time> {
        let stated = |from: &str, to: &str| Some(Time::from_ms(self.0.get(from)?.get(to)?.get()));
        stated(from, to).or_else(|| stated(to, from)).or((from == to).then_some(Time::ZERO))
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let delays =
            self.0.iter().flat_map(|(from, row)| row.iter().map(move |(to, ms)| (from, check_ms(to, ms.get()))));
        let delays = delays.map(|(from, check)| check.map_err(|problem| problem.under(&[&"sites", from])));
        delays
            .chain([Problem::unless_within("sites", self.0.len(), 0..=limits::PARTS)])
            .filter_map(Result::err)
            .collect()
    }

    /// Checks that there is a delay between two sites, unless the network ignores sites altogether.
    pub(crate) fn check_pair(&self, one: &str, other: &str) -> Result<(), Problem> {
        let known = || self.0.iter().flat_map(|(from, row)| row.keys().chain([from]));
        if self.is_empty() || self.between(one, other).is_some() {
            return Ok(());
        }
        Err(match [one, other].into_iter().find(|site| known().all(|name| name != site)) {
            Some(unknown) => {
                let help = suggest(unknown, known());
                Problem::new(format!("a workspace stands at `{unknown}`, and no delay to it is given"), help)
            }
            None => {
                let message = format!("no delay is given between `{one}` and `{other}`");
                Problem::new(message, format!("add one in milliseconds, as in `{one:?}: {{{other:?}: 40}}`"))
            }
        }
        .at("sites"))
    }
}
