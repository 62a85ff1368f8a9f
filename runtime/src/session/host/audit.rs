//! Holds the host's stores to the bounds that their types declare.

use std::collections::BTreeMap;

use plugsync_persistence::Auditor;
use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::ComponentId;

use crate::Node;
use crate::session::events::Notice;
use crate::session::options::AuditHook;
use crate::session::output_queue::OutputQueue;

pub(super) struct BoundsAudit {
    auditors: BTreeMap<ComponentId, Auditor>,
    hook: Option<AuditHook>,
}

impl BoundsAudit {
    pub(super) fn new(hook: Option<AuditHook>) -> Self {
        Self { auditors: BTreeMap::new(), hook }
    }

    pub(super) fn has_bounds(&self, store: ComponentId) -> bool {
        self.auditors.get(&store).is_some_and(Auditor::has_bounds)
    }

    pub(super) fn run(&mut self, node: &Node, now: Time, out: &mut OutputQueue) {
        let plan = node.plan();
        for (id, store) in node.stores() {
            let auditor = self.auditors.entry(id).or_insert_with(|| Auditor::new(plan.architecture(), id));
            auditor.examine_all(now, store, &mut |flag| {
                if let Some(hook) = &mut self.hook {
                    hook(&flag);
                }
                out.notify(Notice::Flagged(flag.describe(&plan.workspace_name(flag.entity.owner()))));
            });
        }
    }
}
