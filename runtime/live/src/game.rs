//! A game with a main loop of its own, as one actor of a live architecture.

mod asset_paths;
mod error;
mod event;
mod network_thread;
mod single_node;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use plugsync_runtime::{Gate, Input, Notice, PlayedActor, Plays, Snapshot};
use plugsync_workspace_model::{EntityId, Outcome, Sighting, Ticket, Time, WorkspaceId, Writes};
use serde::Serialize;

use crate::{HostOptions, Invite, JoinOptions, LiveNode, random_bytes};
use asset_paths::AssetPaths;
pub use error::GameError;
pub use event::Event;
use network_thread::NetworkThread;

/// A game's handle to a live world. No method waits for the network, and none is `async`.
///
/// Call [`update`](Self::update) once in each frame. The node runs only within these methods, so a game that stops
/// calling them for longer than the time-out is dropped. Dropping the handle says goodbye, which takes up to 3 s.
///
/// ```
/// # mod plugsync { pub use {plugsync_live as live, plugsync_workspace_model as model}; }
/// use plugsync::live::{Event, Game, GameError, HostOptions};
/// use plugsync::model::{DVec3, Writes};
///
/// let architecture = r#"Architecture(
///     name: "arena",
///     types: {"Ship": Type(fields: {"position": Position})},
///     workspaces: {
///         "server": Workspace(components: {"ships": Store(of: "Ship")}),
///         "client": Workspace(components: {
///             "game": Actor(behaviour: External, rate_hz: 60),
///             "ships": Store(of: "Ship"),
///         }),
///     },
///     connectors: [
///         Call(from: "client.game", to: "client.ships"),
///         Sync(name: "ships", stores: ["server.ships", "client.ships"], authority: "server.ships",
///              ownership: Spawner, interval_ms: 50, cccm: Pessimistic),
///     ],
/// )"#;
/// let mut game = Game::host(architecture, HostOptions::default())?;
/// println!("Others join with {}", game.invite());
///
/// let mut writes = Writes::new();
/// 'frames: loop {
///     for event in game.update() {
///         match event {
///             Event::Started(_) => {
///                 let ship = game.spawn(&mut writes)?;
///                 writes.teleport(ship, DVec3::X);
///                 game.write("ships", &mut writes)?;
///             }
///             Event::EntityAppeared { .. } | Event::Ended(_) => break 'frames,
///             _ => {}
///         }
///     }
///     std::thread::sleep(std::time::Duration::from_millis(16));
/// }
/// assert_eq!(game.read("ships")?.positions(), [DVec3::X]);
/// # Ok::<(), GameError>(())
/// ```
pub struct Game {
    /// `None` only while the game is being dropped.
    live_node: Option<LiveNode>,
    network_thread: NetworkThread,
    invite: Invite,
    asset_paths: AssetPaths,
    /// `None` until the game has started.
    actor: Option<PlayedActor>,
    players: BTreeSet<WorkspaceId>,
    /// The latest time that [`now`](Self::now) has returned.
    latest_time: Cell<Time>,
    /// Whether the game joined with a party key, with which other processes can run the other nodes of its workspace.
    has_party: bool,
    has_ended: bool,
}

impl Game {
    /// Hosts an architecture, given in RON, in this process, and takes part in it.
    ///
    /// By default the server runs on a thread of its own, whatever the frames do, and this game is its first player. If
    /// `options.session.plays` names an actor, this game is that actor of the server instead.
    ///
    /// The server must be a single node, since a game starts no other process. Paths are relative to the
    /// working folder.
    pub fn host(architecture: &str, mut options: HostOptions) -> Result<Self, GameError> {
        let asset_paths = AssetPaths::default();
        let plan = Arc::new(asset_paths.read_plan(architecture)?);
        if options.session.plays != Plays::Nobody {
            let network_thread = NetworkThread::start()?;
            let (live_node, invites) = network_thread.in_runtime(|| single_node::host_alone(plan, options))?;
            return Ok(Self::new(live_node, network_thread, invites.players, false));
        }
        let mut own = JoinOptions::default();
        own.session.credentials = hex::encode(random_bytes::<16>()?);
        options.session.gate = options.session.gate.map(|gate| admit_own_player(own.session.credentials.clone(), gate));
        own.session.assets = asset_paths.assets_by_name();
        own.session.wire_seed = plan.architecture().wire_seed();
        own.session.player_key = options.player_key;

        let (network_thread, invites) = NetworkThread::start_with_server(plan, options)?;
        let nearby = Invite { address: invites.nearby, ..invites.players.clone() };
        let mut game = Self::join_from(network_thread, &nearby, own)?;
        game.invite = invites.players;
        game.asset_paths = asset_paths;
        Ok(game)
    }

    /// Starts to join a game, as the first actor of its workspace unless `options.session.plays` names another.
    ///
    /// The architecture comes from the server. [`Event::Started`] or [`Event::Ended`] tells how it went. If `node`
    /// hints split the workspace, give `options.party`, and run each other node with `plugsync join --party`.
    pub fn join(invite: &str, options: JoinOptions) -> Result<Self, GameError> {
        Self::join_from(NetworkThread::start()?, &invite.parse()?, options)
    }

    fn join_from(network_thread: NetworkThread, invite: &Invite, mut options: JoinOptions) -> Result<Self, GameError> {
        if options.session.plays == Plays::Nobody {
            options.session.plays = Plays::FirstActor;
        }
        let has_party = options.party.is_some();
        let live_node = network_thread.in_runtime(|| LiveNode::join(invite, options))?;
        Ok(Self::new(live_node, network_thread, invite.clone(), has_party))
    }

    fn new(live_node: LiveNode, network_thread: NetworkThread, invite: Invite, has_party: bool) -> Self {
        Self {
            live_node: Some(live_node),
            network_thread,
            invite,
            asset_paths: AssetPaths::default(),
            actor: None,
            players: BTreeSet::new(),
            latest_time: Cell::default(),
            has_party,
            has_ended: false,
        }
    }

    /// What other players need to join.
    pub fn invite(&self) -> &Invite {
        &self.invite
    }

    /// This game's player, once it has started. It is the [owner](EntityId::owner) of what the game spawns.
    pub fn player(&self) -> Option<WorkspaceId> {
        Some(self.live_node.as_ref()?.session().node()?.id().workspace())
    }

    /// The players who are in the game.
    pub fn players(&self) -> impl Iterator<Item = WorkspaceId> {
        self.players.iter().copied()
    }

    /// The time that all players share. It is zero until the game has started, and never goes back.
    pub fn now(&self) -> Time {
        // A pong that arrived before the previous reading, but is handled after it, can move the clock back.
        let running = self.live_node.as_ref().filter(|_| self.player().is_some());
        self.latest_time
            .update(|latest_time| running.map_or(latest_time, |live_node| latest_time.max(live_node.now())));
        self.latest_time.get()
    }

    /// The name of a sync connector's current module, for display.
    pub fn module(&self, connector: &str) -> Option<&'static str> {
        let (_, plan) = self.live_node.as_ref()?.session().seat()?;
        let sync = plan.architecture().syncs.iter().find(|sync| sync.terms.name == connector)?;
        Some(sync.cccm.typetag_name())
    }

    /// Handles what has arrived, sends what is due, and reads each of the actor's stores.
    ///
    /// Player events come before entity events.
    pub fn update(&mut self) -> Vec<Event> {
        if self.has_ended {
            return Vec::new();
        }
        let notices = Vec::from_iter(self.live_node.iter_mut().flat_map(|live_node| live_node.work(None)));
        let mut events = Vec::new();
        let mut ending = None;
        for notice in notices {
            match notice {
                Notice::Seated(_) if !self.has_party => {
                    ending = self.live_node.as_mut().and_then(single_node::leave_if_split)
                }
                Notice::Started(node) => {
                    self.actor = self.live_node.as_mut().and_then(|live_node| {
                        let now = live_node.now();
                        PlayedActor::attach(live_node.session_mut(), now)
                    });
                    events.push(Event::Started(node.workspace()));
                }
                Notice::PlayerJoined(player) if self.players.insert(player) => events.push(Event::PlayerJoined(player)),
                Notice::PlayerLeft(player) if self.players.remove(&player) => events.push(Event::PlayerLeft(player)),
                Notice::Ended(why) => ending = Some(why),
                _ => {}
            }
        }
        if let Some(actor) = &self.actor {
            actor.request_reads();
        }
        self.run_actor();
        if let Some(actor) = &self.actor {
            actor.report_changes(|store, sighting| {
                events.push(match sighting {
                    Sighting::Appeared(entity) => Event::EntityAppeared { store: Rc::clone(store), entity },
                    Sighting::Disappeared(entity) => Event::EntityGone { store: Rc::clone(store), entity },
                });
            });
        }
        self.has_ended = ending.is_some();
        events.extend(ending.map(Event::Ended));
        events
    }

    /// A store as of the last [`update`](Self::update), [`write`](Self::write) or [`submit`](Self::submit).
    ///
    /// If the module makes the read wait, the snapshot is that of the last completed read, and is marked stale.
    pub fn read(&self, store: &str) -> Result<Snapshot, GameError> {
        let actor = self.actor()?;
        Ok(actor.snapshot(actor.store_index(store)?)?)
    }

    /// Adds a spawn to `writes`, and returns the new entity's id.
    pub fn spawn(&self, writes: &mut Writes) -> Result<EntityId, GameError> {
        Ok(self.actor()?.spawn(writes))
    }

    /// Applies `writes` to a store atomically, after all earlier writes to that store. It leaves `writes` empty.
    pub fn write(&mut self, store: &str, writes: &mut Writes) -> Result<Ticket, GameError> {
        let actor = self.actor()?;
        let ticket = actor.write(actor.store_index(store)?, std::mem::take(writes));
        self.run_actor();
        Ok(ticket)
    }

    /// Submits an operation to a store whose type has rules. Lag compensation judges it against the current snapshot.
    pub fn submit(&mut self, store: &str, operation: &impl Serialize) -> Result<Ticket<Outcome>, GameError> {
        let actor = self.actor()?;
        let ticket = actor.submit(actor.store_index(store)?, Time::ZERO, operation);
        self.run_actor();
        Ok(ticket)
    }

    /// Changes a hosted game to another architecture, which may differ in modules, intervals, rules, behaviours and
    /// rates, and in `deltas`, `quantize`, `visibility`, `budget` and `interest`.
    pub fn evolve(&mut self, architecture: &str) -> Result<(), GameError> {
        let next = self.asset_paths.read_plan(architecture)?;
        match &mut self.live_node {
            Some(live_node) if !self.network_thread.is_serving() => Ok(live_node.evolve(&next, None)?),
            _ => Ok(self.network_thread.evolve(next)?),
        }
    }

    fn actor(&self) -> Result<&PlayedActor, GameError> {
        self.actor.as_ref().ok_or(GameError::NotStarted)
    }

    fn run_actor(&mut self) {
        if let Some(live_node) = &mut self.live_node {
            live_node.handle(Instant::now(), Input::Frame, None);
        }
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        if let Some(live_node) = self.live_node.take() {
            self.network_thread.finish_with(live_node.shut_down());
        }
    }
}

/// Wraps a gate so that it admits the hosting game, which joins as any player does but should not be checked.
fn admit_own_player(own_credentials: String, mut gate: Gate) -> Gate {
    Box::new(move |applicant| if applicant.has_credentials(&own_credentials) { Ok(()) } else { gate(applicant) })
}
