//! A game of several masters.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe, Remark};
use plugsync_study::read_file;
use plugsync_testbed::Simulation;
use plugsync_workspace_model::{Assets, EntityId, NodeId, OperationId, Seed, Time, View, WorkspaceId};

use super::{Game, network};

#[derive(Debug, Clone, Copy)]
pub struct Cluster<'a> {
    /// Its `attributes` hold the placement.
    pub game: Game<'a>,
    pub servers: u32,
    /// Further workspaces, as RON with a comma after each. They come last.
    pub workspaces: &'a str,
}

impl<'a> Cluster<'a> {
    pub fn of(servers: u32, game: Game<'a>) -> Self {
        Self { game, servers, workspaces: "" }
    }

    pub fn ron(&self) -> String {
        let servers = format!("\"server\": Workspace(count: {}, ", self.servers);
        let ron = self.game.ron().replace("\"server\": Workspace(", &servers);
        ron.replace("    },\n    connectors", &format!("{}    }},\n    connectors", self.workspaces))
    }

    pub fn plan(&self) -> Arc<Plan> {
        let plan = Plan::from_ron("test", &self.ron(), &mut Assets::new(read_file));
        Arc::new(plan.unwrap_or_else(|errors| panic!("{errors}")))
    }

    pub fn start<'p>(&self, on: &str, seed: u64, probe: Option<&'p mut dyn Probe>) -> Simulation<'p> {
        Simulation::start(self.plan(), network(on), Seed::new(seed), probe).unwrap()
    }
}

pub fn server(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 0, instance }
}

pub fn client(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

/// The running node that takes itself for each entity's master. It panics if two do.
#[track_caller]
pub fn masters(simulation: &Simulation<'_>) -> BTreeMap<EntityId, WorkspaceId> {
    let mut masters = BTreeMap::new();
    for (node, store) in simulation.nodes().filter_map(|node| Some((node.id(), node.store("things")?))) {
        for (id, _) in store.view().ids().iter().zip(store.masters()).filter(|(_, master)| master.node == node) {
            assert_eq!(masters.insert(*id, node.workspace()), None, "{id} has {node:?} as a second master");
        }
    }
    masters
}

/// A probe that notes who decides each operation, and panics if one is decided twice.
#[derive(Default)]
pub struct Decisions {
    pub deciders: BTreeMap<OperationId, WorkspaceId>,
    pub hand_overs: usize,
    pub reads: Vec<(Time, WorkspaceId, View)>,
}

impl Probe for Decisions {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        match observation {
            Observation::Decided { turn, .. } => turn.decides().into_iter().for_each(|id| {
                assert_eq!(self.deciders.insert(id, node.workspace()), None, "{id:?} runs again at {node:?}");
            }),
            Observation::Remark(Remark::HandedOver(count)) => self.hand_overs += count,
            Observation::Read { view, .. } => self.reads.push((now, node.workspace(), view.clone())),
            _ => {}
        }
    }
}
