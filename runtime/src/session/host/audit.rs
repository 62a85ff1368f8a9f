//! Holds the host's stores to the bounds that their types declare.

use plugsync_persistence::Auditor;

use super::Host;
use crate::Node;
use crate::session::Notice;
use crate::session::mail::Cx;

impl Host {
    pub(super) fn audit(&mut self, cx: &mut Cx<'_, '_>) {
        let (now, plan) = (self.shared_time(cx.now), &self.plan);
        for (id, store) in self.node.iter().flat_map(Node::stores) {
            let auditor = self.auditors.entry(id).or_insert_with(|| Auditor::new(plan.architecture(), id));
            auditor.examine_all(now, store, &mut |flag| {
                self.hosting.audit.iter_mut().for_each(|hook| hook(&flag));
                cx.mail.notify(Notice::Flagged(flag.describe(&plan.workspace_name(flag.entity.owner()))));
            });
        }
    }
}
