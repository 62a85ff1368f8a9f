//! Counts how often each copy gets news of each entity, while all of them keep moving.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_runtime::Node;
use plugsync_workspace_model::{DVec3, EntityId, NodeId, View};

/// An entity must be refreshed half as often as the mean of its owner's, less this allowance for random loss.
const ALLOWANCE: f64 = 10.0;

#[derive(Default)]
pub(crate) struct Refreshes(BTreeMap<(NodeId, EntityId), Sampled>);

#[derive(Default)]
struct Sampled {
    position: Option<DVec3>,
    /// In how many samples it had moved since the one before.
    refreshes: u32,
}

impl Refreshes {
    /// Looks at every copy. A module without copies has none that could fall behind.
    pub(crate) fn sample<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>, truth: &View) {
        for (node, copy) in nodes.filter_map(|node| Some((node.id(), node.store("things")?))) {
            for &id in truth.ids().iter().filter(|id| id.owner() != node.workspace()) {
                let position = copy.row(id).map(|row| copy.view().entity(row).position());
                let sampled = self.0.entry((node, id)).or_insert(Sampled { position, refreshes: 0 });
                sampled.refreshes += u32::from(position != sampled.position);
                sampled.position = position;
            }
        }
    }

    /// Checks that no entity has been starved. With a threshold, a module may rightly send none of them.
    pub(crate) fn check(&self, plan: &Plan, has_threshold: bool) -> Result<(), String> {
        let all = Vec::from_iter(self.0.iter().map(|(&(node, id), sampled)| (node, id, sampled.refreshes)));
        for of_one_owner in all.chunk_by(|one, next| (one.0, one.1.owner()) == (next.0, next.1.owner())) {
            let mean = of_one_owner.iter().map(|it| f64::from(it.2)).sum::<f64>() / of_one_owner.len() as f64;
            for &(node, id, refreshes) in of_one_owner {
                if (refreshes == 0 && !has_threshold) || f64::from(refreshes) <= mean / 2.0 - ALLOWANCE {
                    return Err(format!(
                        "the entity {id} is starved: the copy of {} has been refreshed {refreshes} times for it, and \
                         {mean:.0} times on average for those of its owner",
                        plan.node_name(node)
                    ));
                }
            }
        }
        Ok(())
    }
}
