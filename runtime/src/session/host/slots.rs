//! Assigns each client the node that it runs.
//!
//! The *servers* are the host's workspace instance, the instances that hold an authority, and the gateways. The game
//! starts once all declared servers have joined. Instances of the other workspaces are *players*, who come and go.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Masters};
use plugsync_workspace_model::{NodeId, Problem, WorkspaceId, limits};

use crate::require_first_server;
use crate::session::frame::JoinRequest;
use crate::session::options::{Hosting, Plays, Secret, secrets_match};

/// A node, and the actor on it that the game's own loop plays.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) node: NodeId,
    pub(super) plays: Option<ComponentId>,
}

pub(super) struct Slots {
    host: NodeId,
    occupied: BTreeSet<NodeId>,
    /// The servers that are running, or that the game waits for.
    servers: BTreeSet<WorkspaceId>,
    parties: BTreeMap<WorkspaceId, Secret>,
    /// The inverse of `parties`.
    players: BTreeMap<Secret, WorkspaceId>,
    reserved: BTreeMap<Secret, WorkspaceId>,
    /// For each workspace, the number of its next instance. Numbers are never reused, since entity ids contain them.
    instances: BTreeMap<u16, u32>,
    max_players: usize,
}

impl Slots {
    pub(super) fn new(plan: &Plan, host: NodeId, hosting: &Hosting) -> Self {
        let may_join_later = |index: u16| plan.is_cluster(index) || plan.gateways() == Some(index);
        let is_awaited = |index| plan.is_server(index) && (hosting.awaits_cluster || !may_join_later(index));
        let declared = plan.instances().filter(|id| is_awaited(id.index));
        let servers = BTreeSet::from_iter(declared.chain([host.workspace()]));
        // In rising order, so that each workspace is left with the number after its highest.
        let taken = BTreeSet::from_iter(hosting.reserved.values().chain(&servers));
        let mut instances = BTreeMap::from_iter(taken.into_iter().map(|id| (id.index, id.instance.saturating_add(1))));
        for (index, had) in hosting.saved.iter().flat_map(|saved| &saved.instances) {
            instances.entry(*index).and_modify(|count| *count = *had.max(count)).or_insert(*had);
        }
        Self {
            host,
            occupied: BTreeSet::from([host]),
            servers,
            parties: BTreeMap::new(),
            players: BTreeMap::new(),
            reserved: hosting.reserved.clone(),
            instances,
            max_players: hosting.limits.players,
        }
    }

    pub(super) fn reserve(&mut self, party: Secret, workspace: WorkspaceId) {
        self.reserved.insert(party, workspace);
    }

    /// Whether a player is in the game under a party other than this one.
    pub(super) fn is_taken_by_another(&self, player: WorkspaceId, party: &Secret) -> bool {
        self.parties.get(&player).is_some_and(|present| !secrets_match(present, party))
    }

    pub(super) fn is_server(&self, plan: &Plan, workspace: WorkspaceId) -> bool {
        workspace == self.host.workspace() || plan.is_server(workspace.index)
    }

    pub(super) fn servers(&self) -> impl Iterator<Item = WorkspaceId> {
        self.servers.iter().copied()
    }

    pub(super) fn players(&self) -> impl ExactSizeIterator<Item = WorkspaceId> {
        self.parties.keys().copied()
    }

    /// Finds a free slot for a client. `returning` is the instance that the client had in a stored world, if any.
    pub(super) fn find(
        &self,
        plan: &Plan,
        request: &JoinRequest<'_>,
        is_trusted: bool,
        returning: Option<WorkspaceId>,
    ) -> Result<Slot, Problem> {
        let party = &request.pass.party;
        let wanted = request.workspace.map(|name| plan.workspace_named(name)).transpose()?;
        let workspace = match self.players.get(party) {
            Some(workspace) => *workspace,
            None if is_trusted => self.server_to_run(plan, wanted, self.reserved.get(party))?,
            None => self.new_player(plan, wanted, returning, party)?,
        };
        let name = &plan.architecture().workspaces[usize::from(workspace.index)].name;
        let free = plan.nodes_of(workspace).filter(|node| self.is_free(*node));
        let hint = |node: &NodeId| plan.role(RoleId::of(*node)).and_then(|role| role.hint.as_ref()).unwrap_or(name);
        if let Some(wanted) = request.node.filter(|it| plan.nodes_of(workspace).all(|node| hint(&node) != it)) {
            return Err(Problem::unknown("node", wanted, plan.nodes_of(workspace).map(|node| hint(&node))));
        }
        let fitting = free.filter(|node| request.node.is_none_or(|wanted| hint(node) == wanted));
        choose(plan, workspace, fitting, &request.plays)
    }

    /// Takes a slot that [`find`](Self::find) has given. Returns whether it is the first node of a new player.
    pub(super) fn occupy(&mut self, node: NodeId, party: Secret, is_trusted: bool) -> bool {
        let workspace = node.workspace();
        let count = self.instances.entry(workspace.index).or_default();
        *count = (*count).max(workspace.instance + 1);
        self.occupied.insert(node);
        if is_trusted {
            if !self.parties.contains_key(&workspace) {
                self.servers.insert(workspace);
            }
            return false;
        }
        self.reserved.remove(&party);
        self.players.insert(party, workspace);
        self.parties.insert(workspace, party).is_none()
    }

    fn is_free(&self, node: NodeId) -> bool {
        !self.occupied.contains(&node)
    }

    /// A declared server that has not joined, or else a further server of a cluster or a further gateway.
    fn server_to_run(
        &self,
        plan: &Plan,
        wanted: Option<u16>,
        reserved: Option<&WorkspaceId>,
    ) -> Result<WorkspaceId, Problem> {
        let is_wanted = |index: &u16| wanted.is_none_or(|wanted| wanted == *index);
        let mut servers = reserved.into_iter().copied().chain(self.servers()).filter(|server| is_wanted(&server.index));
        let vacant = servers
            .find(|server| self.is_server(plan, *server) && plan.nodes_of(*server).any(|node| self.is_free(node)));
        let clusters = (0..plan.architecture().workspaces.len() as u16).filter(|index| plan.is_cluster(*index));
        let has_room = |index: &u16| self.servers().filter(|server| server.index == *index).count() < limits::MASTERS;
        let further = clusters.chain(plan.gateways()).filter(is_wanted).find(has_room);
        let further = further
            .map(|index| WorkspaceId { index, instance: self.instances.get(&index).copied().unwrap_or_default() });
        vacant.or(further).ok_or(Problem::new(
            "this invite is for the game's servers, and none is missing",
            "use the players' invite",
        ))
    }

    fn new_player(
        &self,
        plan: &Plan,
        wanted: Option<u16>,
        returning: Option<WorkspaceId>,
        party: &Secret,
    ) -> Result<WorkspaceId, Problem> {
        if returning.zip(wanted).is_some_and(|(returning, wanted)| returning.index != wanted) {
            return Err(Problem::new("this player belongs to another workspace", "name none, or use another key"));
        }
        let wanted = returning.map(|returning| returning.index).or(wanted);
        let mut workspaces = wanted.map_or(0..plan.architecture().workspaces.len() as u16, |index| index..index + 1);
        // A player who names no workspace most likely wants one other than the host's.
        let is_open = |index: &u16| !plan.is_server(*index);
        let other = workspaces.clone().filter(is_open).find(|index| *index != self.host.workspace().index);
        let index = other.or_else(|| workspaces.find(is_open)).ok_or_else(|| {
            let help = "one that holds an authority needs the servers' invite";
            Problem::new("this invite gives no seat in that workspace", help)
        })?;
        let reserved =
            returning.as_ref().or(self.reserved.get(party)).filter(|id| id.index == index).map(|id| id.instance);
        let instance = reserved.or_else(|| self.instances.get(&index).copied()).unwrap_or_default();
        let are_masters = plan.architecture().syncs.iter().any(|sync| sync.terms.masters == Masters::Everyone);
        let limit = self.max_players.min(if are_masters { limits::MASTERS - 1 } else { usize::MAX });
        if self.parties.len() >= limit || instance == u32::MAX {
            return Err(Problem::new(format!("the game has reached its limit of players, {limit}"), "try again later"));
        }
        Ok(WorkspaceId { index, instance })
    }

    /// Frees the slots of a workspace instance. The game waits for it again only if it is a declared server that has
    /// never run.
    pub(super) fn vacate(&mut self, plan: &Plan, workspace: WorkspaceId, has_run: bool) {
        if has_run || workspace.instance >= plan.architecture().workspaces[usize::from(workspace.index)].count {
            self.servers.remove(&workspace);
        }
        if let Some(party) = self.parties.remove(&workspace) {
            self.players.remove(&party);
        }
        for node in plan.nodes_of(workspace).filter(|node| *node != self.host) {
            self.occupied.remove(&node);
        }
    }
}

impl Hosting {
    /// The node that would host a plan.
    #[doc(hidden)]
    pub fn node_of_host(&self, plan: &Plan) -> Result<NodeId, Problem> {
        Ok(slot_of_host(plan, self)?.node)
    }

    /// Why the node that would host a plan could not save its world, if it could not.
    #[doc(hidden)]
    pub fn obstacle_to_saving(&self, plan: &Plan) -> Option<Problem> {
        require_first_server(plan, self.node_of_host(plan).ok()?, "a stored world").err()
    }
}

/// The host runs the node of an authority if it can, since then the fewest messages are relayed.
pub(super) fn slot_of_host(plan: &Plan, hosting: &Hosting) -> Result<Slot, Problem> {
    let authorities = Vec::from_iter(plan.architecture().syncs.iter().map(|sync| plan.home(sync.authority).node(0)));
    let workspace = match &hosting.workspace {
        Some(name) => WorkspaceId { index: plan.workspace_named(name)?, instance: 0 },
        None => authorities.first().map_or(WorkspaceId { index: 0, instance: 0 }, |node| node.workspace()),
    };
    let nodes = authorities.into_iter().filter(|node| node.workspace() == workspace).chain(plan.nodes_of(workspace));
    if plan.gateways() == Some(workspace.index) {
        return Err(Problem::new("a gateway cannot be the host", "host a server; the gateways join it"));
    }
    choose(plan, workspace, nodes, &hosting.plays)
}

/// The first of `nodes` or, if the game's own loop plays an actor, the node that has that actor.
fn choose(
    plan: &Plan,
    workspace: WorkspaceId,
    mut nodes: impl Iterator<Item = NodeId>,
    plays: &Plays,
) -> Result<Slot, Problem> {
    let architecture = plan.architecture();
    let components = || architecture.components().filter(|(id, _)| id.workspace == usize::from(workspace.index));
    let actors = || components().filter(|(id, _)| architecture.actor(*id).is_some());
    let name = &architecture.workspaces[usize::from(workspace.index)].name;
    let actor = match plays {
        Plays::Nobody => None,
        Plays::FirstActor => Some(actors().next().ok_or_else(|| {
            Problem::new(format!("`{name}` has no actor to play"), "declare one, with `behaviour: External`")
        })?),
        Plays::Actor(wanted) => Some(
            (actors().find(|(_, actor)| actor.name == *wanted))
                .ok_or_else(|| Problem::unknown("actor", wanted, actors().map(|(_, actor)| &actor.name)))?,
        ),
    };
    let actor = actor.map(|(id, _)| id);
    let node = nodes.find(|node| actor.is_none_or(|actor| plan.home(actor) == RoleId::of(*node)));
    node.map(|node| Slot { node, plays: actor })
        .ok_or_else(|| Problem::new(format!("that node of `{name}` is running already"), "name another, or none"))
}
