//! What makes a scheme unfit to ship, however good its other figures are.

use plugsync_workspace_model::Time;

use crate::Results;
use crate::formatting::{figure, percent};
use crate::results::ResultCell;

/// An entity is starved if a reader lacks a change for this much longer than network disruptions can account for.
const STARVED_AFTER: Time = Time::from_secs(6.0);
/// A module with a threshold holds small changes back on purpose, so it is allowed its heartbeat period plus this time.
const AFTER_HEARTBEAT: Time = Time::from_secs(1.0);
/// In a short trial, an entity is starved if a reader lacks a change for this fraction of the trial.
const STARVED_SHARE: f64 = 0.9;
/// A link is full if more than this fraction of the packets overflow it.
const FULL_LINK: f64 = 0.01;
/// A link is also full if more than this fraction of the updates wait for it. A few wait while its rate is being found.
const MANY_DEFERRED: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FlawKind {
    Disconnects,
    Stalls,
    Starves,
    LeavesUnanswered,
    BreaksInvariants,
    FillsLink,
    DefersUpdates,
}

/// A flaw in one cell.
#[derive(Clone, Copy)]
pub(crate) struct Flaw<'r> {
    pub(crate) kind: FlawKind,
    pub(crate) cell: &'r ResultCell<'r>,
    pub(crate) connector: usize,
    /// The value of the metric that shows this kind of flaw.
    value: f64,
}

impl FlawKind {
    pub(crate) const ALL: [Self; 7] = [
        Self::Disconnects,
        Self::Stalls,
        Self::Starves,
        Self::LeavesUnanswered,
        Self::BreaksInvariants,
        Self::FillsLink,
        Self::DefersUpdates,
    ];

    /// The metric that shows the flaw. A requirement on that metric replaces the check for the flaw.
    pub(crate) fn metric(self) -> &'static str {
        match self {
            Self::Disconnects => "disconnects",
            Self::Stalls => "stall_ms",
            Self::Starves => "stalest_ms",
            Self::LeavesUnanswered => "unanswered",
            Self::BreaksInvariants => "violations",
            Self::FillsLink => "link_overflow",
            Self::DefersUpdates => "deferred_updates",
        }
    }

    /// Whether the flaw disqualifies a scheme. A full link is only reported, since its effects show in the other
    /// metrics.
    pub(crate) fn rules_out(self) -> bool {
        !self.is_full_link()
    }

    pub(crate) fn is_full_link(self) -> bool {
        matches!(self, Self::FillsLink | Self::DefersUpdates)
    }

    /// A verb phrase for what a scheme with this flaw does.
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Disconnects => "loses players",
            Self::Stalls => "stalls",
            Self::Starves => "starves entities",
            Self::LeavesUnanswered => "leaves operations unanswered",
            Self::BreaksInvariants => "breaks the rules' invariants",
            Self::FillsLink => "sends more than the link carries",
            Self::DefersUpdates => "has more to send than the link carries",
        }
    }
}

impl Flaw<'_> {
    /// A clause that says how bad the flaw is.
    pub(crate) fn evidence(&self) -> String {
        let value = self.value;
        match self.kind {
            FlawKind::Disconnects => format!("{} of them were disconnected", percent(value)),
            FlawKind::Stalls => format!("the picture waits for {} ms of each second", figure(value)),
            FlawKind::Starves => format!("a change had still not reached a player after {} s", figure(value / 1e3)),
            FlawKind::LeavesUnanswered => format!("{} of them had no answer after 10 s", percent(value)),
            FlawKind::BreaksInvariants => format!("a trial has {} breaches on average", figure(value)),
            FlawKind::FillsLink => format!("the link is full, and {} of the packets do not fit", percent(value)),
            FlawKind::DefersUpdates => format!("the link is full, and {} of the updates have to wait", percent(value)),
        }
    }
}

impl ResultCell<'_> {
    /// The `stalest_ms` above which a replication of this cell has starved an entity.
    pub(crate) fn starvation_limit_ms(&self, connector: usize, replication: usize) -> f64 {
        self.min_starvation_ms(connector) + self.case.trial(replication).longest_disruption().ms()
    }

    fn min_starvation_ms(&self, connector: usize) -> f64 {
        let usual = STARVED_AFTER.ms().min(self.params.duration_s * 1e3 * STARVED_SHARE);
        self.heartbeat(connector).map_or(usual, |heartbeat| usual.max(heartbeat.ms() + AFTER_HEARTBEAT.ms()))
    }

    /// The heartbeat period of the connector's module, if the module sends by a threshold.
    pub(super) fn heartbeat(&self, connector: usize) -> Option<Time> {
        let sync = self.case.scheme.value.plan.architecture().syncs.get(connector)?;
        sync.cccm.follower(&sync.terms)?.heartbeat()
    }
}

impl Results<'_> {
    /// A cell's flaw of one kind, whether or not a requirement allows it.
    pub(crate) fn flaw<'r>(&self, cell: &'r ResultCell<'r>, connector: usize, kind: FlawKind) -> Option<Flaw<'r>> {
        let metric = self.metric(kind.metric())?;
        let mean = cell.estimate(connector, metric)?.mean;
        let value = match kind {
            FlawKind::Starves => cell.values(connector, metric).enumerate().find_map(|(replication, value)| {
                let value = value.filter(|ms| *ms > cell.min_starvation_ms(connector));
                value.filter(|ms| *ms > cell.starvation_limit_ms(connector, replication))
            }),
            FlawKind::FillsLink => (mean > FULL_LINK).then_some(mean),
            FlawKind::DefersUpdates => (mean > MANY_DEFERRED).then_some(mean),
            _ => (mean > 0.0).then_some(mean),
        };
        Some(Flaw { kind, cell, connector, value: value? })
    }

    /// The worst instance of each kind of flaw among `cells`, except where a requirement on its metric replaces the
    /// check.
    pub(crate) fn worst_flaws<'r>(&self, cells: &[&'r ResultCell<'r>]) -> Vec<Flaw<'r>> {
        let worst = |kind: FlawKind| {
            let is_required = |connector: &usize| {
                let mut required = self.study.requirements.iter().map(|it| (it.connector, Some(it.metric)));
                kind.rules_out() && required.any(|it| it == (*connector, self.metric(kind.metric())))
            };
            let connectors = (0..self.study.connectors().len()).filter(|connector| !is_required(connector));
            let flaws =
                connectors.flat_map(|connector| cells.iter().filter_map(move |it| self.flaw(it, connector, kind)));
            flaws.max_by(|a, b| a.value.total_cmp(&b.value))
        };
        FlawKind::ALL.into_iter().filter_map(worst).collect()
    }

    /// For example: stalls: on `3g`, the picture waits for 930 ms of each second (`stall_ms`)
    pub(crate) fn describe_flaw(&self, flaw: &Flaw<'_>) -> String {
        let situation = self.name_at(flaw.cell.network, &flaw.cell.conditions_and_workload());
        let metric = self.study.name_measure(flaw.connector, flaw.kind.metric());
        format!("{}: on {situation}, {} (`{metric}`)", flaw.kind.verb(), flaw.evidence())
    }
}
