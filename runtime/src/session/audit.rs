//! Holds a node's stores to the bounds that their types declare. Each server of a cluster audits its own entities, and the
//! host reports all their flags.

use std::collections::BTreeMap;

use plugsync_persistence::{Auditor, Breach, Flag};
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, NodeId, Time};

use super::events::Notice;
use super::frame::sanitize;
use super::options::AuditHook;
use super::output_queue::OutputQueue;
use crate::Node;

pub(super) const AUDIT_PERIOD: Time = Time::from_ms(100.0);
/// Two servers audit an entity while it is handed over. Their flags within this time are taken to be of one violation.
const DUPLICATES_WITHIN: Time = Time::from_secs(1.0);

#[derive(Default)]
pub(super) struct BoundsAudit {
    auditors: BTreeMap<ComponentId, Auditor>,
}

impl BoundsAudit {
    /// Checks the node's stores for which `is_audited` holds.
    pub(super) fn run(&mut self, node: &Node, is_audited: impl Fn(ComponentId) -> bool, now: Time) -> Vec<Flag> {
        let mut flags = Vec::new();
        for (id, store) in node.stores().filter(|(id, _)| is_audited(*id)) {
            let auditor = self.auditors.entry(id).or_insert_with(|| Auditor::new(node.plan().architecture(), id));
            auditor.examine_own(now, store, |row| node.is_audited_here(id, row), &mut |flag| flags.push(flag));
        }
        flags
    }

    /// Whether any store that has been checked has bounds.
    pub(super) fn has_bounds(&self) -> bool {
        self.auditors.values().any(Auditor::has_bounds)
    }
}

/// Tells the host's game of each violation once.
pub(super) struct FlagReporter {
    hook: Option<AuditHook>,
    /// When each recent violation was flagged, and by which server.
    recent: BTreeMap<Violation, (Time, NodeId)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Violation {
    entity: EntityId,
    store: String,
    field: String,
    is_of_rate: bool,
}

impl FlagReporter {
    pub(super) fn new(hook: Option<AuditHook>) -> Self {
        Self { hook, recent: BTreeMap::new() }
    }

    pub(super) fn report(&mut self, flag: &Flag, from: NodeId, plan: &Plan, now: Time, out: &mut OutputQueue) {
        let (store, field, is_of_rate) =
            (flag.store.clone(), flag.field.clone(), matches!(flag.breach, Breach::Rate(_)));
        let violation = Violation { entity: flag.entity, store, field, is_of_rate };
        if self.recent.get(&violation).is_some_and(|(_, first)| *first != from) {
            return;
        }
        self.recent.insert(violation, (now, from));
        if let Some(hook) = &mut self.hook {
            hook(flag);
        }
        out.notify(Notice::Flagged(sanitize(&flag.describe(&plan.workspace_name(flag.entity.owner())))));
    }

    pub(super) fn expire(&mut self, now: Time) {
        self.recent.retain(|_, (at, _)| now - *at < DUPLICATES_WITHIN);
    }
}
