use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use plugsync_links::Network;
use plugsync_refinery::Plan;
use plugsync_workspace_model::{Seed, Time, WorkspaceId};

/// One run of a plan on a network.
#[derive(Debug, Clone)]
pub struct Trial {
    /// What runs at the start.
    pub plan: Arc<Plan>,
    /// What changes on the way, in order of time.
    pub changes: Vec<(Time, Change)>,
    /// What lies between its nodes.
    pub network: Network,
    /// What fixes every random choice.
    pub seed: Seed,
    /// How long it lasts.
    pub duration: Time,
}

/// A change to a game that is running.
#[derive(Debug, Clone)]
pub enum Change {
    /// A workspace instance starts that has not run before.
    Join(WorkspaceId),
    /// A workspace instance stops, unless it has crashed, and its peers learn of that.
    Leave(WorkspaceId),
    /// A workspace instance stops, and its peers learn of that only when it leaves.
    Crash(WorkspaceId),
    /// The server, which has crashed, starts again from its disk, and every player comes back.
    Restart(WorkspaceId),
    /// A server of a cluster gives up all that it has, and then leaves.
    Drain(WorkspaceId),
    /// Modules, rules or behaviours are replaced.
    Evolve(Arc<Plan>),
}

impl Change {
    /// The plan that it changes to, if it does.
    pub fn plan(&self) -> Option<&Arc<Plan>> {
        match self {
            Self::Evolve(plan) => Some(plan),
            _ => None,
        }
    }
}

impl Trial {
    /// What every driver gives the nodes, so that they all meet the same movement.
    pub fn nodes_seed(&self) -> Seed {
        self.seed.named("nodes")
    }

    /// Every workspace instance that takes part, and from when until when.
    pub fn stays(&self) -> BTreeMap<WorkspaceId, Range<Time>> {
        let mut stays: BTreeMap<_, _> = self.plan.instances().map(|id| (id, Time::ZERO..self.duration)).collect();
        for (at, change) in self.changes.iter().filter(|(at, _)| *at < self.duration) {
            match change {
                Change::Join(id) => drop(stays.insert(*id, *at..self.duration)),
                Change::Leave(id) | Change::Crash(id) => {
                    stays.get_mut(id).into_iter().for_each(|stay| stay.end = stay.end.min(*at));
                }
                Change::Restart(id) => stays.get_mut(id).into_iter().for_each(|stay| stay.end = self.duration),
                Change::Drain(_) | Change::Evolve(_) => {}
            }
        }
        stays
    }
}
