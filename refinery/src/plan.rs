use std::collections::BTreeMap;

use plugsync_workspace_model::architecture::{ComponentId, Masters, ValidKind};
use plugsync_workspace_model::{NodeId, Problem, WorkspaceId};

use crate::Valid;

/// The implementation architecture: which kinds of node there are, and the parts that each one runs.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) architecture: Valid,
    pub(crate) roles: BTreeMap<RoleId, Role>,
    /// Roles that run nothing under the current modules. Their nodes stand by, since a swap may give them a copy.
    pub(crate) idle_roles: BTreeMap<RoleId, Role>,
    /// The role that each component was allocated to, keyed by the part that the component was first allocated as.
    pub(crate) homes: BTreeMap<PartId, RoleId>,
    pub(crate) epochs: Vec<u32>,
    pub(crate) parts: BTreeMap<PartId, Part>,
    pub(crate) steps: Vec<RefinementStep>,
}

/// A kind of node: one part of a workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoleId {
    pub(crate) workspace: u16,
    pub(crate) part: u16,
}

impl RoleId {
    /// The role that a node plays.
    pub fn of(node: NodeId) -> Self {
        Self { workspace: node.workspace().index, part: node.part() }
    }

    /// The node that plays this role for one instance of the workspace.
    pub fn node(self, instance: u32) -> NodeId {
        NodeId::new(WorkspaceId { index: self.workspace, instance }, self.part)
    }

    /// Whether two roles belong to one workspace.
    pub fn shares_workspace_with(self, other: Self) -> bool {
        self.workspace == other.workspace
    }
}

/// The description of a kind of node.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Role {
    /// The workspace's name, followed by `@` and the `node` hint if there is one.
    pub name: String,
    /// The `node` hint.
    pub hint: Option<String>,
    /// How many nodes play the role at the start.
    pub count: u32,
}

/// A part's id in its plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartId(pub u32);

/// One box of the implementation architecture.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Part {
    /// The kind of node that runs the part.
    pub role: RoleId,
    /// The actor that the part is or serves, or the store that the part is or guards.
    pub component: ComponentId,
    /// What the part does, and which parts it calls.
    pub kind: PartKind,
}

/// The kinds of part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PartKind {
    /// Game code.
    Actor {
        /// For each store in the actor's wiring, the first part that a call to that store goes to.
        calls: Vec<PartId>,
    },
    /// One copy of some entities.
    Store {
        /// The sync connector that the store is on.
        sync: Option<usize>,
    },
    /// The module in front of a replicated store.
    Cccm {
        /// The sync connector whose module this is.
        sync: usize,
        /// The copy that the module guards.
        store: PartId,
    },
    /// Sends an actor's calls to another node.
    Transmitter {
        /// The receiver on the other node.
        receiver: PartId,
    },
    /// Makes a remote actor's calls on its behalf.
    Receiver {
        /// The store or module that the receiver calls.
        target: PartId,
    },
}

impl PartKind {
    /// The sync connector of a store or a module.
    pub fn sync(&self) -> Option<usize> {
        match *self {
            Self::Store { sync } => sync,
            Self::Cccm { sync, .. } => Some(sync),
            _ => None,
        }
    }

    /// The parts that this one calls.
    pub fn callees(&self) -> &[PartId] {
        match self {
            Self::Actor { calls } => calls,
            Self::Store { .. } => &[],
            Self::Cccm { store: next, .. } | Self::Transmitter { receiver: next } | Self::Receiver { target: next } => {
                std::slice::from_ref(next)
            }
        }
    }
}

/// One application of a rule.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefinementStep {
    /// The rule's name.
    pub rule: &'static str,
    /// What the rule did.
    pub effect: String,
}

impl Plan {
    pub(crate) fn empty(architecture: Valid) -> Self {
        Self {
            epochs: vec![0; architecture.syncs.len()],
            architecture,
            roles: BTreeMap::new(),
            idle_roles: BTreeMap::new(),
            homes: BTreeMap::new(),
            parts: BTreeMap::new(),
            steps: Vec::new(),
        }
    }

    /// The conceptual architecture that the plan implements.
    #[doc(hidden)]
    pub fn architecture(&self) -> &Valid {
        &self.architecture
    }

    /// The kinds of node.
    #[doc(hidden)]
    pub fn roles(&self) -> &BTreeMap<RoleId, Role> {
        &self.roles
    }

    /// A kind of node, even one that has nothing to run under the current modules.
    #[doc(hidden)]
    pub fn role(&self, id: RoleId) -> Option<&Role> {
        self.roles.get(&id).or_else(|| self.idle_roles.get(&id))
    }

    /// The kind of node that a component is on or, for a store that is centralized elsewhere, would be on.
    #[doc(hidden)]
    pub fn home(&self, component: ComponentId) -> RoleId {
        self.homes[&self.allocated(component)]
    }

    /// The parts.
    #[doc(hidden)]
    pub fn parts(&self) -> &BTreeMap<PartId, Part> {
        &self.parts
    }

    /// The applications of rules that produced the plan, in order.
    #[doc(hidden)]
    pub fn steps(&self) -> &[RefinementStep] {
        &self.steps
    }

    /// The workspace instances that exist at the start.
    pub fn instances(&self) -> impl Iterator<Item = WorkspaceId> {
        let workspaces = self.architecture.workspaces.iter().zip(0..);
        workspaces
            .flat_map(|(workspace, index)| (0..workspace.count).map(move |instance| WorkspaceId { index, instance }))
    }

    /// The nodes that run one workspace instance.
    pub fn nodes_of(&self, workspace: WorkspaceId) -> impl Iterator<Item = NodeId> {
        let roles = (0..).map(move |part| RoleId { workspace: workspace.index, part });
        roles.take_while(|role| self.role(*role).is_some()).map(move |role| role.node(workspace.instance))
    }

    /// A workspace instance's display name. It includes the instance's number only if there are several.
    ///
    /// An id from a peer or a file may be of a workspace that the plan lacks, whose name is `unknown`.
    pub fn workspace_name(&self, id: WorkspaceId) -> String {
        let Some(workspace) = self.architecture.workspaces.get(usize::from(id.index)) else { return "unknown".into() };
        let is_alone = workspace.count == 1 && id.instance == 0;
        if is_alone { workspace.name.clone() } else { format!("{}[{}]", workspace.name, id.instance) }
    }

    /// The index of the workspace with that name.
    pub fn workspace_named(&self, name: &str) -> Result<u16, Problem> {
        let names = || self.architecture.workspaces.iter().map(|workspace| &workspace.name);
        let index = names().position(|known| known == name);
        index.map(|index| index as u16).ok_or_else(|| Problem::unknown("workspace", name, names()))
    }

    /// Splits a name such as `client[2]` into the workspace's name and the instance's number, if there is one.
    #[doc(hidden)]
    pub fn split_instance(text: &str) -> (&str, Option<u32>) {
        let numbered = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
        numbered.and_then(|(name, number)| Some((name, Some(number.trim().parse().ok()?)))).unwrap_or((text, None))
    }

    /// A node's display name, such as `client[2]@cache`.
    pub fn node_name(&self, id: NodeId) -> String {
        if id == NodeId::REGISTRY {
            return "the registry".into();
        }
        let hint = self.role(RoleId::of(id)).and_then(|role| role.hint.as_ref());
        self.workspace_name(id.workspace()) + &hint.map_or(String::new(), |hint| format!("@{hint}"))
    }

    /// Whether a workspace holds the authority of a connector.
    #[doc(hidden)]
    pub fn has_authority(&self, workspace: u16) -> bool {
        self.authorities_of(workspace).next().is_some()
    }

    /// Whether a workspace holds an authority or runs the gateways, and so is not for players.
    pub fn is_server(&self, workspace: u16) -> bool {
        self.has_authority(workspace) || self.gateways() == Some(workspace)
    }

    /// Whether a workspace's instances are the servers of a cluster, which can be added and drained.
    pub fn is_cluster(&self, workspace: u16) -> bool {
        self.has_authority(workspace) && self.authorities_of(workspace).all(|masters| masters == Masters::Servers)
    }

    /// Whether each server holds only a part of the store on a sync connector.
    #[doc(hidden)]
    pub fn is_divided(&self, sync: usize) -> bool {
        let connector = &self.architecture.syncs[sync];
        let store = connector.authority;
        let calls_store = |kind: &_| matches!(kind, ValidKind::Actor(actor) if actor.calls.contains(&store));
        let has_server_actors =
            self.architecture.components().any(|(id, it)| id.workspace == store.workspace && calls_store(&it.kind));
        connector.placement.divides(connector.routing, &connector.terms, has_server_actors)
    }

    /// Whether a workspace holds an authority that no other node can take over.
    #[doc(hidden)]
    pub fn is_irreplaceable(&self, workspace: u16) -> bool {
        self.authorities_of(workspace).any(|masters| masters == Masters::Authority)
    }

    /// The workspace whose instances stand between the players and the servers.
    pub fn gateways(&self) -> Option<u16> {
        self.architecture.workspaces.iter().position(|it| it.deployment.is_gateway).map(|index| index as u16)
    }

    fn authorities_of(&self, workspace: u16) -> impl Iterator<Item = Masters> {
        let held =
            self.architecture.syncs.iter().filter(move |sync| sync.authority.workspace == usize::from(workspace));
        held.map(|sync| sync.terms.masters)
    }

    /// The store part at the end of a chain of calls.
    #[doc(hidden)]
    pub fn store_behind(&self, mut part: PartId) -> PartId {
        while let Some(next) = self.parts[&part].kind.callees().first() {
            part = *next;
        }
        part
    }

    /// The store part that holds the authority's copy on a sync connector.
    #[doc(hidden)]
    pub fn authority(&self, sync: usize) -> PartId {
        self.allocated(self.architecture.syncs[sync].authority)
    }

    /// The part that a component was first allocated as. Parts are numbered in the order of declaration.
    #[doc(hidden)]
    pub fn allocated(&self, id: ComponentId) -> PartId {
        let before: usize = self.architecture.workspaces[..id.workspace].iter().map(|w| w.components.len()).sum();
        PartId((before + id.component) as u32)
    }

    /// Adds a part under a new id. The id of a component's part is never reused, even if a rule has removed that part.
    pub(crate) fn add(&mut self, part: Part) -> PartId {
        let end = ComponentId { workspace: self.architecture.workspaces.len(), component: 0 };
        let id = self.parts.keys().next_back().map_or(PartId(0), |last| PartId(last.0 + 1)).max(self.allocated(end));
        self.parts.insert(id, part);
        id
    }

    /// Makes every actor that calls the part `from` call the part `to` instead.
    pub(crate) fn redirect(&mut self, from: PartId, to: PartId) {
        for part in self.parts.values_mut() {
            if let PartKind::Actor { calls } = &mut part.kind {
                for call in calls.iter_mut().filter(|call| **call == from) {
                    *call = to;
                }
            }
        }
    }
}
