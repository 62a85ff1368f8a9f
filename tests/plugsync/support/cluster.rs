//! A game of several masters.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe, ReplicaEvent};
use plugsync_testbed::{Simulation, SimulationOptions};
use plugsync_workspace_model::{EntityId, FieldId, NodeId, OperationId, Seed, Store, Time, Value, View, WorkspaceId};

use super::{Game, Measured, network, plan_of};

#[derive(Debug, Clone, Copy)]
pub struct Cluster<'a> {
    /// The game, whose `attributes` hold the placement.
    pub game: Game<'a>,
    pub servers: u32,
    /// Further workspaces, as RON with a comma after each. They are added after the game's own.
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

    pub fn ron_without_server_actors(&self) -> String {
        let ron = Self { game: Game { server: "Viewer", ..self.game }, ..*self }.ron();
        let actor = format!("\"game\": Actor(behaviour: Viewer, rate_hz: {}),", self.game.server_hz);
        ron.replacen(&actor, "", 1).replace(r#"Call(from: "server.game", to: "server.things"),"#, "")
    }

    pub fn saved_by(&self, strategy: &str, disk_ms: u32) -> String {
        super::game::with_disk(&self.ron(), strategy, disk_ms.into())
    }

    pub fn plan(&self) -> Arc<Plan> {
        plan_of(&self.ron())
    }

    /// Measures two replications of 12 s, including a warm-up of 2 s. `fields` are further fields of the experiment.
    pub fn measure(&self, on: &str, fields: &str) -> Measured {
        Measured::of(&self.experiment(on, fields))
    }

    pub fn experiment(&self, on: &str, fields: &str) -> String {
        let start = format!("duration_s: 12, warmup_s: 2, replications: 2, networks: {{\"n\": Network(delay: {on})}}");
        format!("Experiment(name: \"e\", {start},\narchitecture: {},\n{fields})", self.ron())
    }

    pub fn start<'p>(&self, on: &str, seed: u64, probe: Option<&'p mut dyn Probe>) -> Simulation<'p> {
        Simulation::start(self.plan(), network(on), Seed::new(seed), probe).unwrap()
    }

    /// Starts the game with a host that only relays, so that every server can stop without ending the game.
    pub fn start_with_separate_host<'p>(
        &self,
        on: &str,
        seed: u64,
        probe: Option<&'p mut dyn Probe>,
    ) -> Simulation<'p> {
        let workspaces = r#""host": Workspace(components: {"unused": Store(of: "Unused")}),"#;
        let ron = Self { workspaces, ..*self }.ron();
        let plan = plan_of(&ron.replace("types: {", r#"types: {"Unused": Type(fields: {"x": Position}), "#));
        let options = SimulationOptions { host: Some(2), ..SimulationOptions::default() };
        Simulation::start_with(options, plan, network(on), Seed::new(seed), probe).unwrap()
    }
}

pub fn server(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 0, instance }
}

pub fn client(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

/// For each entity, the running node that considers itself the master. Panics if two nodes do.
#[track_caller]
pub fn masters(simulation: &Simulation<'_>) -> BTreeMap<EntityId, WorkspaceId> {
    let mut masters = BTreeMap::new();
    // A server that the host has removed runs on until it is told so, but every other server ignores it by then.
    let standings = simulation.standings();
    let members = simulation.nodes().filter(|node| standings.iter().any(|(_, it)| it.node == node.id()));
    for (node, store) in members.filter_map(|node| Some((node.id(), node.store("things")?))) {
        for (id, _) in store.view().ids().iter().zip(store.masters()).filter(|(_, master)| master.node == node) {
            assert_eq!(masters.insert(*id, node.workspace()), None, "{id} has {node:?} as a second master");
        }
    }
    masters
}

/// A probe that records which node decides each operation, and panics if an operation is decided twice.
#[derive(Default)]
pub struct Decisions {
    pub deciders: BTreeMap<OperationId, WorkspaceId>,
    pub hand_overs: usize,
    pub reads: Vec<(Time, WorkspaceId, View)>,
}

impl Probe for Decisions {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        match observation {
            Observation::Decided { turn, .. } => {
                if let Some(id) = turn.decides() {
                    assert_eq!(self.deciders.insert(id, node.workspace()), None, "{id:?} runs again at {node:?}");
                }
            }
            Observation::ReplicaEvent(ReplicaEvent::HandedOver(count)) => self.hand_overs += count,
            Observation::Read { view, .. } => self.reads.push((now, node.workspace(), view.clone())),
            _ => {}
        }
    }
}

impl Decisions {
    pub fn reads_of(&self, reader: WorkspaceId) -> impl Iterator<Item = (f64, &View)> {
        self.reads.iter().filter(move |(_, id, _)| *id == reader).map(|(at, _, view)| (at.secs(), view))
    }
}

/// Every entity, as its master has it.
pub fn mastered_world(simulation: &Simulation<'_>) -> Store {
    let mut world = simulation.nodes().find_map(|node| node.store("things")).unwrap().emptied();
    for (node, store) in simulation.nodes().filter_map(|node| Some((node.id(), node.store("things")?))) {
        let rows = (0..store.view().len()).filter(|row| store.masters()[*row].node == node).map(|row| row..row + 1);
        let mut own = View::new(Arc::clone(store.view().schema()));
        own.copy_from(store.view(), &Vec::from_iter(rows));
        world.overwrite(&own, Time::ZERO);
    }
    world
}

fn state(store: &Store, id: EntityId) -> Option<Vec<Value>> {
    let row = store.row(id)?;
    Some((0..store.view().columns().len()).map(|field| store.view().entity(row).get(FieldId(field))).collect())
}

/// Asserts that a node's `copy` equals `world`, and names the first entity that differs.
#[track_caller]
pub fn assert_same(node: NodeId, copy: &Store, world: &Store) {
    for id in copy.view().ids().iter().chain(world.view().ids()) {
        assert_eq!(state(copy, *id), state(world, *id), "{id} at {node:?}");
    }
}

/// Asserts that no node holds a stale or despawned entity, and that each player holds all within `radius` of its own.
#[track_caller]
pub fn assert_shadows_match(simulation: &Simulation<'_>, world: &Store, radius: f64) {
    for (node, copy) in simulation.nodes().filter_map(|node| Some((node.id(), node.store("things")?))) {
        let is_eye = |id: EntityId| node.workspace().index == 1 && id.is_of(node.workspace());
        let eyes = Vec::from_iter(world.view().entities().filter(|it| is_eye(it.id())).map(|it| it.position()));
        let in_sight = world.view().entities().filter(|it| eyes.iter().any(|eye| eye.distance(it.position()) < radius));
        for id in copy.view().ids().iter().copied().chain(in_sight.map(|it| it.id())) {
            assert_eq!(state(copy, id), state(world, id), "{id} at {node:?}");
        }
    }
}
