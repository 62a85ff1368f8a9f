//! What a choice costs its players, in plain words.

use std::collections::BTreeSet;

use crate::Results;
use crate::formatting::{figure, listed, percent};
use crate::results::ResultCell;

/// A lag smaller than this, early or late, is described as on time.
const ON_TIME_MS: f64 = 0.5;
/// A smaller fraction of missing entities is not worth a mention.
const NOTABLY_MISSING: f64 = 0.02;

impl Results<'_> {
    /// The lag, error, jumps and bandwidth of a choice, as clauses joined by semicolons.
    pub(crate) fn price(&self, cells: &[&ResultCell<'_>]) -> String {
        self.price_items(cells, &Vec::from_iter(0..self.study.connectors().len())).join("; ") + &self.span_note(cells)
    }

    /// A note, with a leading space, on what the ranges in a price vary over. It is empty for a single cell, which has
    /// no ranges.
    pub(super) fn span_note(&self, cells: &[&ResultCell<'_>]) -> String {
        let networks = BTreeSet::from_iter(cells.iter().map(|cell| cell.indices.network)).len();
        let workloads = BTreeSet::from_iter(cells.iter().map(|cell| self.study.grid.workload_of(&cell.point))).len();
        let spans = [
            (networks > 1, "networks"),
            (workloads > 1, "workloads"),
            (cells.len() > networks * workloads, "swept values"),
        ];
        let spanned = Vec::from_iter(spans.into_iter().filter(|(varies, _)| *varies).map(|(_, name)| name.into()));
        if spanned.is_empty() { String::new() } else { format!(" (ranges span the {})", listed(&spanned)) }
    }

    /// The clauses of the price on `connectors`. Each figure is given as its range over the cells.
    pub(super) fn price_items(&self, cells: &[&ResultCell<'_>], connectors: &[usize]) -> Vec<String> {
        let (names, mut items) = (self.study.connectors(), Vec::new());
        for &connector in connectors {
            let lead = if names.len() > 1 { format!("for `{}`, ", names[connector]) } else { String::new() };
            items.extend(self.price_clauses(cells, connector).iter().map(|clause| format!("{lead}{clause}")));
        }
        items
    }

    fn price_clauses(&self, cells: &[&ResultCell<'_>], connector: usize) -> Vec<String> {
        let span = |name: &str| {
            let metric = self.metric(name)?;
            let means = cells.iter().filter_map(|cell| cell.estimate(connector, metric)).map(|it| (it.mean, it.mean));
            means.reduce(|(low, high), (mean, _)| (low.min(mean), high.max(mean)))
        };
        let nonzero = |name: &str| span(name).filter(|(_, high)| *high > 0.0);
        let lag = span("lag_ms").map(|(low, high)| match (low, high) {
            _ if low > -ON_TIME_MS && high < ON_TIME_MS => "on time".into(),
            _ if low >= 0.0 => format!("{} ms late", range((low, high), figure)),
            _ if high <= 0.0 => format!("{} ms ahead", range((-high, -low), figure)),
            _ => format!("from {} ms ahead to {} ms late", figure(-low), figure(high)),
        });
        let error = match span("path_error") {
            Some(error) => Some(format!("{} world units off the true path", range(error, figure))),
            None => span("fidelity").map(|error| format!("{} world units from the truth", range(error, figure))),
        };
        // Under a threshold, the oldest unsent change is one too small to matter, so its age says nothing about lag.
        let has_threshold = cells.iter().any(|cell| cell.heartbeat(connector).is_some());
        let age = nonzero("stalest_ms").filter(|_| !has_threshold);
        let lateness = [
            lag.map(|lag| format!("the picture is typically {lag}")),
            age.map(|age| format!("the slowest news of a trial takes {} ms", range(age, figure))),
        ];
        let lateness = lateness.into_iter().flatten().reduce(|typical, worst| format!("{typical}, and {worst}"));
        let clauses = [
            lateness,
            error.map(|error| format!("on average, the picture is {error}")),
            span("jumps_hz").map(|jumps| format!("an entity {}", how_often(jumps, "visibly jumps"))),
            nonzero("own_warps_hz").map(|warps| format!("a player's own entity {}", how_often(warps, "snaps"))),
            nonzero("feedback_ms").map(|wait| format!("an action shows after {} ms", range(wait, figure))),
            nonzero("disagreement").map(|share| {
                format!("{} of the outcomes that a player is shown are overturned", range(share, percent))
            }),
            nonzero("stall_ms").map(|wait| format!("the picture waits for {} ms of each second", range(wait, figure))),
            span("missing")
                .filter(|(_, high)| *high > NOTABLY_MISSING)
                .map(|share| format!("{} of the entities are missing or left over", range(share, percent))),
            span("wire_bytes_per_s")
                .map(|bytes| format!("a player's link carries {} bytes a second", range(bytes, figure))),
        ];
        clauses.into_iter().flatten().collect()
    }
}

fn range((low, high): (f64, f64), show: fn(f64) -> String) -> String {
    let (low, high) = (show(low), show(high));
    if low == high { low } else { format!("{low} to {high}") }
}

fn how_often((low, high): (f64, f64), verb: &str) -> String {
    if high == 0.0 { format!("never {verb}") } else { format!("{verb} {} times a second", range((low, high), figure)) }
}
