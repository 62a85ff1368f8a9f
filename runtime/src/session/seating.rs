//! Which guest runs which node.
//!
//! The *servers* are the host's workspace, those that hold an authority, and the gateways. The game starts once all their
//! declared instances are there. Instances of the other workspaces are *players*, who come and go.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Masters};
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId, limits};

use super::frame::{Application, check_wire_seeds};
use super::line::Line;
use super::options::is_same;
use super::player_key::{Nonce, nonce};
use super::regulars::{KeyHolder, Regulars};
use super::{Applicant, Connection, Hosting, Pass, Plays, Secret, Secrets};

pub(super) struct Seating {
    pub(super) host: NodeId,
    secrets: Secrets,
    seats: BTreeMap<NodeId, Connection>,
    /// Those that are running, or are waited for.
    servers: BTreeSet<WorkspaceId>,
    /// For each player: its party, and the other way round.
    parties: BTreeMap<WorkspaceId, Secret>,
    players: BTreeMap<Secret, WorkspaceId>,
    /// For each workspace, how many instances it has had. Their numbers are never used again, since ids hold them.
    instances: BTreeMap<u16, u32>,
    /// If the world is stored.
    pub(super) regulars: Option<Regulars>,
}

/// A node, and the actor on it that its game plays itself.
pub(super) type Seat = (NodeId, Option<ComponentId>);

impl Seating {
    pub(super) fn new(
        plan: &Plan,
        secrets: Secrets,
        hosting: &Hosting,
    ) -> Result<(Self, Option<ComponentId>), Problem> {
        let (host, plays) = seat_of_host(plan, hosting)?;
        let workspace = host.workspace();
        let (seats, parties, players) = Default::default();
        let servers = BTreeSet::from_iter(plan.instances().filter(|id| plan.is_server(id.index)).chain([workspace]));
        // In rising order, so that each workspace is left with the number after its highest.
        let taken = BTreeSet::from_iter(hosting.reserved.values().chain(&servers));
        let mut instances = BTreeMap::from_iter(taken.into_iter().map(|id| (id.index, id.instance.saturating_add(1))));
        for (index, had) in hosting.saved.iter().flat_map(|saved| &saved.instances) {
            instances.entry(*index).and_modify(|count| *count = *had.max(count)).or_insert(*had);
        }
        let regulars = hosting.saved.as_ref().map(Regulars::of);
        Ok((Self { host, secrets, seats, servers, parties, players, instances, regulars }, plays))
    }

    /// What an applicant is to sign, if it is a player with a key, and the world is stored.
    pub(super) fn nonce_for(&self, application: &Application<'_>, connection: Connection, now: Time) -> Option<Nonce> {
        let is_player = is_same(&self.secrets.players, &application.pass.secret);
        (is_player && application.has_key && self.regulars.is_some())
            .then(|| nonce(&self.secrets.servers, connection, now))
    }

    /// A connection on which a returning player is in the game already, perhaps one that has died without a word.
    pub(super) fn double_of(
        &self,
        player: WorkspaceId,
        application: &Application<'_>,
        plan: &Plan,
    ) -> Option<Connection> {
        self.parties.get(&player).filter(|party| !is_same(party, &application.pass.party))?;
        plan.nodes_of(player).find_map(|node| self.connection(node))
    }

    pub(super) fn is_server(&self, plan: &Plan, workspace: WorkspaceId) -> bool {
        workspace == self.host.workspace() || plan.is_server(workspace.index)
    }

    pub(super) fn servers(&self) -> impl Iterator<Item = WorkspaceId> {
        self.servers.iter().copied()
    }

    pub(super) fn players(&self) -> impl Iterator<Item = WorkspaceId> {
        self.parties.keys().copied()
    }

    pub(super) fn connection(&self, node: NodeId) -> Option<Connection> {
        self.seats.get(&node).copied()
    }

    /// Seats a guest, or says why not.
    pub(super) fn admit(
        &mut self,
        line: &Line,
        application: &Application<'_>,
        holder: Option<KeyHolder>,
        plan: &Plan,
        hosting: &mut Hosting,
    ) -> Result<Seat, Problem> {
        let Pass { secret, party } = application.pass;
        let is_trusted = is_same(&self.secrets.servers, &secret);
        if !is_trusted && !is_same(&self.secrets.players, &secret) {
            return Err(Problem::new(
                "the invite's secret is wrong",
                "ask for the invite again, as each start makes a new one",
            ));
        }
        if line.gateway.is_some() && is_trusted {
            return Err(Problem::new("a gateway takes only players", "use the servers' invite as it was printed"));
        } else if line.gateway.is_none() && !is_trusted && plan.gateways().is_some() {
            return Err(Problem::new("players join this game through its gateways", "use a gateway's invite"));
        }
        check_wire_seeds(plan.architecture().wire_seed(), application.wire_seed)?;
        let wanted = application.workspace.map(|name| plan.workspace_named(name)).transpose()?;
        let workspace = match self.players.get(&party) {
            Some(workspace) => *workspace,
            None if is_trusted => self.server_to_run(plan, wanted, hosting.reserved.get(&party))?,
            None => self.new_player(plan, wanted, holder.and_then(|it| it.instance), &party, hosting)?,
        };
        let name = &plan.architecture().workspaces[usize::from(workspace.index)].name;
        let free = plan.nodes_of(workspace).filter(|node| self.is_free(*node));
        let hint = |node: &NodeId| plan.role(RoleId::of(*node)).and_then(|role| role.hint.as_ref()).unwrap_or(name);
        if let Some(wanted) = application.node.filter(|it| plan.nodes_of(workspace).all(|node| hint(&node) != it)) {
            return Err(Problem::unknown("node", wanted, plan.nodes_of(workspace).map(|node| hint(&node))));
        }
        let fitting = free.filter(|node| application.node.is_none_or(|wanted| hint(node) == wanted));
        let seat = choose(plan, workspace, fitting, &application.plays)?;

        if !is_trusted {
            if let Some(gate) = &mut hosting.gate {
                let verdict = gate(&Applicant { workspace: name, credentials: application.credentials });
                verdict.map_err(|why| Problem::new("the server does not let this player in", why))?;
            }
            hosting.reserved.remove(&party);
            let is_first_node = self.parties.insert(workspace, party).is_none();
            if let Some((regulars, holder)) = self.regulars.as_mut().zip(holder).filter(|_| is_first_node) {
                regulars.seat(holder, workspace);
            }
            self.players.insert(party, workspace);
        } else if !self.parties.contains_key(&workspace) {
            self.servers.insert(workspace);
        }
        let count = self.instances.entry(workspace.index).or_default();
        *count = (*count).max(workspace.instance + 1);
        self.seats.insert(seat.0, line.connection);
        Ok(seat)
    }

    fn is_free(&self, node: NodeId) -> bool {
        node != self.host && !self.seats.contains_key(&node)
    }

    /// One that is missing, or else one more of a cluster's servers or of the gateways.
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
        regular: Option<WorkspaceId>,
        party: &Secret,
        hosting: &Hosting,
    ) -> Result<WorkspaceId, Problem> {
        if regular.zip(wanted).is_some_and(|(regular, wanted)| regular.index != wanted) {
            return Err(Problem::new("this player belongs to another workspace", "name none, or use another key"));
        }
        let wanted = regular.map(|regular| regular.index).or(wanted);
        let mut workspaces = wanted.map_or(0..plan.architecture().workspaces.len() as u16, |index| index..index + 1);
        // Another workspace than the host's own is the likelier wish.
        let is_open = |index: &u16| !plan.is_server(*index);
        let other = workspaces.clone().filter(is_open).find(|index| *index != self.host.workspace().index);
        let index = other.or_else(|| workspaces.find(is_open)).ok_or_else(|| {
            let help = "one that holds an authority needs the servers' invite";
            Problem::new("this invite gives no seat in that workspace", help)
        })?;
        let reserved =
            regular.as_ref().or(hosting.reserved.get(party)).filter(|id| id.index == index).map(|id| id.instance);
        let instance = reserved.or_else(|| self.instances.get(&index).copied()).unwrap_or_default();
        let are_masters = plan.architecture().syncs.iter().any(|sync| sync.terms.masters == Masters::Everyone);
        let most = hosting.limits.players.min(if are_masters { limits::MASTERS - 1 } else { usize::MAX });
        if self.parties.len() >= most || instance == u32::MAX {
            return Err(Problem::new(format!("the game has reached its limit of players, {most}"), "try again later"));
        }
        Ok(WorkspaceId { index, instance })
    }

    /// Frees the seats of a workspace instance, and returns who had them. Only a declared server that has never run is
    /// waited for again.
    pub(super) fn vacate(&mut self, plan: &Plan, workspace: WorkspaceId, has_run: bool) -> Vec<Connection> {
        if has_run || workspace.instance >= plan.architecture().workspaces[usize::from(workspace.index)].count {
            self.servers.remove(&workspace);
        }
        self.parties.remove(&workspace).and_then(|party| self.players.remove(&party));
        plan.nodes_of(workspace).filter_map(|node| self.seats.remove(&node)).collect()
    }
}

/// The host runs the node of an authority if it can, since then the fewest messages are relayed.
pub(super) fn seat_of_host(plan: &Plan, hosting: &Hosting) -> Result<Seat, Problem> {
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

/// The first of some nodes or, for a game that plays an actor, the one with that actor.
fn choose(
    plan: &Plan,
    workspace: WorkspaceId,
    mut nodes: impl Iterator<Item = NodeId>,
    plays: &Plays,
) -> Result<Seat, Problem> {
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
    node.map(|node| (node, actor))
        .ok_or_else(|| Problem::new(format!("that node of `{name}` is running already"), "name another, or none"))
}
