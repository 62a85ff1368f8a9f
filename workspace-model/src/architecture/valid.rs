use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Architecture, Bounds, Deployment, Hints, Migration, Terms};
use crate::{Behaviour, FieldId, PlugIn, Prepared, Schema, Time, Wiring};

/// An architecture that has passed validation: names are resolved, and behaviours prepared.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Valid<H: Hints> {
    /// The architecture's name.
    pub name: String,
    /// The workspaces, in declared order.
    pub workspaces: Vec<ValidWorkspace>,
    /// The sync connectors, in declared order.
    pub syncs: Vec<ValidSync<H>>,
    /// The stores that are saved, each with its strategy.
    pub persistent: BTreeMap<ComponentId, H::Persistence>,
    pub(super) declared: Architecture<H>,
}

impl<H: Hints> Valid<H> {
    /// The component with that id.
    pub fn component(&self, id: ComponentId) -> &ValidComponent {
        &self.workspaces[id.workspace].components[id.component]
    }

    /// The actor with that id, if there is one.
    pub fn actor(&self, id: ComponentId) -> Option<&ValidActor> {
        match &self.workspaces.get(id.workspace)?.components.get(id.component)?.kind {
            ValidKind::Actor(actor) => Some(actor),
            ValidKind::Store(_) => None,
        }
    }

    /// The type of the store with that id, if there is one.
    pub fn schema(&self, id: ComponentId) -> Option<&Arc<Schema>> {
        match &self.workspaces.get(id.workspace)?.components.get(id.component)?.kind {
            ValidKind::Store(schema) => Some(schema),
            ValidKind::Actor(_) => None,
        }
    }

    /// The seed that shuffles the order of fields on the wire, if there is one.
    pub fn wire_seed(&self) -> Option<u64> {
        self.declared.wire_seed
    }

    /// The bounds that a type declares.
    pub fn bounds(&self, schema: &Schema) -> Vec<(FieldId, Bounds)> {
        let declared = self.declared.types.get(schema.name()).into_iter().flat_map(|declared| &declared.bounds);
        declared.filter_map(|(field, bounds)| Some((schema.field(field)?, *bounds))).collect()
    }

    /// For each field of a type, the type of the entities that it names, if that is declared.
    pub fn reference_targets(&self, schema: &Schema) -> Vec<Option<String>> {
        let declared = self.declared.types.get(schema.name());
        schema.fields().iter().map(|field| declared?.references.get(&field.name).cloned()).collect()
    }

    /// The migrations that a type declares, oldest first.
    pub fn migrations(&self, schema: &Schema) -> &[Migration] {
        self.declared.types.get(schema.name()).map_or(&[], |declared| &declared.migrations)
    }

    /// The index of the sync connector that a store is on.
    pub fn sync_of(&self, store: ComponentId) -> Option<usize> {
        self.syncs.iter().position(|sync| sync.stores.contains(&store))
    }

    /// The sync connector whose entities are the players' eyes on the connector `sync`, if that is another one.
    pub fn eyes_of(&self, sync: usize) -> Option<usize> {
        let name = self.syncs[sync].terms.sending.interest.as_ref()?.eyes()?;
        self.syncs.iter().position(|other| other.terms.name == name)
    }

    /// Every component, in declared order.
    pub fn components(&self) -> impl Iterator<Item = (ComponentId, &ValidComponent)> {
        self.workspaces.iter().enumerate().flat_map(|(workspace, valid)| {
            let components = valid.components.iter().enumerate();
            components.map(move |(component, valid)| (ComponentId { workspace, component }, valid))
        })
    }

    /// A component's full name, such as `server.game`.
    pub fn full_name(&self, id: ComponentId) -> String {
        format!("{}.{}", self.workspaces[id.workspace].name, self.component(id).name)
    }
}

/// Identifies a component within its architecture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ComponentId {
    /// The index of the workspace.
    pub workspace: usize,
    /// The index of the component within the workspace.
    pub component: usize,
}

/// A validated workspace: a group of actors and stores.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ValidWorkspace {
    /// The workspace's name.
    pub name: String,
    /// The number of instances.
    pub count: u32,
    /// The actors and stores, in declared order.
    pub components: Vec<ValidComponent>,
    /// Where the workspace's nodes are located, and how much load they can handle.
    pub deployment: Deployment,
}

/// An actor or a store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ValidComponent {
    /// The component's name within its workspace.
    pub name: String,
    /// The node that the component asks to run on, or `None` for its workspace's default node.
    pub node: Option<String>,
    /// Whether it is an actor or a store, with the details of each.
    pub kind: ValidKind,
}

/// The two kinds of component.
#[derive(Debug, Clone)]
pub enum ValidKind {
    /// An actor, which runs a loop of its own.
    Actor(ValidActor),
    /// A store of entities of this type.
    Store(Arc<Schema>),
}

/// An actor that is ready to start.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ValidActor {
    /// The behaviour as it was declared.
    pub behaviour: PlugIn<dyn Behaviour>,
    /// The behaviour, prepared.
    pub prepared: Prepared,
    /// The frame rate.
    pub rate_hz: f64,
    /// The stores that the actor calls, as game code sees them.
    pub wiring: Wiring,
    /// The ids of the stores in `wiring`, in the same order.
    pub calls: Vec<ComponentId>,
}

impl ValidActor {
    /// The time from one frame to the next.
    pub fn period(&self) -> Time {
        Time::from_secs(1.0 / self.rate_hz)
    }
}

/// A sync connector.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ValidSync<H: Hints> {
    /// What the connector's module is told.
    pub terms: Terms,
    /// The connector's stores, each from a different workspace.
    pub stores: Vec<ComponentId>,
    /// The store that is authoritative by default. Its workspace has one instance, unless it is a cluster.
    pub authority: ComponentId,
    /// The consistency module.
    pub cccm: H::Cccm,
    /// Which nodes are the masters of the entities.
    pub placement: H::Placement,
    /// How updates are routed between the masters.
    pub routing: Option<H::Routing>,
}
