//! Detects starvation: counts how often each copy gets an update of each entity, while all entities keep moving.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_runtime::Node;
use plugsync_workspace_model::{DVec3, EntityId, NodeId, View};

/// An entity must be refreshed half as often as the mean over its owner's entities, less this allowance for random
/// loss.
const LOSS_ALLOWANCE: f64 = 10.0;

#[derive(Default)]
pub(crate) struct RefreshCounter(BTreeMap<(NodeId, EntityId), RefreshCount>);

#[derive(Default)]
struct RefreshCount {
    position: Option<DVec3>,
    /// The number of samples in which the entity had moved since the previous sample.
    refreshes: u32,
    /// Where the entity truly was at the first sample, and whether it has left that place. Under a module whose calls
    /// wait, a slow link can keep its owner from writing for the whole time.
    first_truth: DVec3,
    has_moved: bool,
}

impl RefreshCounter {
    /// Samples every node's copy. A module that keeps no copies has nothing that could fall behind.
    pub(crate) fn sample<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>, truth: &View) {
        for (node, copy) in nodes.filter_map(|node| Some((node.id(), node.store("things")?))) {
            for entity in truth.entities().filter(|entity| entity.id().owner() != node.workspace()) {
                let id = entity.id();
                let position = copy.row(id).map(|row| copy.view().entity(row).position());
                let first = RefreshCount { position, first_truth: entity.position(), ..RefreshCount::default() };
                let sampled = self.0.entry((node, id)).or_insert(first);
                sampled.has_moved |= entity.position() != sampled.first_truth;
                sampled.refreshes += u32::from(position != sampled.position);
                sampled.position = position;
            }
        }
    }

    /// Checks that no entity has been starved. A module with a threshold may rightly send no updates at all.
    pub(crate) fn check(&self, plan: &Plan, has_threshold: bool) -> Result<(), String> {
        let moved = self.0.iter().filter(|(_, sampled)| sampled.has_moved);
        let all = Vec::from_iter(moved.map(|(&(node, id), sampled)| (node, id, sampled.refreshes)));
        for of_one_owner in all.chunk_by(|one, next| (one.0, one.1.owner()) == (next.0, next.1.owner())) {
            let mean = of_one_owner.iter().map(|it| f64::from(it.2)).sum::<f64>() / of_one_owner.len() as f64;
            for &(node, id, refreshes) in of_one_owner {
                if (refreshes == 0 && !has_threshold) || f64::from(refreshes) <= mean / 2.0 - LOSS_ALLOWANCE {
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
