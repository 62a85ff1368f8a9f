//! A game with a main loop of its own, as one actor of a live architecture.

mod backstage;
mod desk;
mod error;
mod files;
mod orders;
mod reach;
mod shelf;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use plugsync_runtime::{Ending, Gate, Input, Notice, Plays};
use plugsync_workspace_model::{EntityId, Outcome, Spawner, Submitter, Ticket, Time, WorkspaceId, Writes};
use serde::Serialize;
use subtle::ConstantTimeEq;

use crate::{HostOptions, Invite, JoinOptions, LiveNode, random_bytes};
use backstage::Backstage;
use desk::Desk;
pub use error::GameError;
use files::Files;
pub use shelf::Snapshot;

/// A game's hold on a live world. Nothing on it waits for the network, and none of it is `async`.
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
    /// `None` only while it is dropped.
    station: Option<LiveNode>,
    backstage: Backstage,
    invite: Invite,
    files: Files,
    desk: Rc<RefCell<Desk>>,
    hands: Option<(Spawner, Submitter)>,
    players: BTreeSet<WorkspaceId>,
    latest: Cell<Time>,
    /// Whether other processes know how to run the other nodes of this game's workspace.
    has_party: bool,
    has_ended: bool,
}

/// Something that has happened since the last frame.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The game is in, as this player. From now on it can read and write.
    Started(WorkspaceId),
    /// A player has come, or was there already. This game's own is among them.
    PlayerJoined(WorkspaceId),
    /// A player has gone, and their entities go too.
    PlayerLeft(WorkspaceId),
    /// An entity has come into a store's snapshot: it was spawned, or is now in this player's interest.
    EntityAppeared {
        /// The store's name.
        store: Rc<str>,
        /// The entity.
        entity: EntityId,
    },
    /// An entity is no longer in a store's snapshot.
    EntityGone {
        /// The store's name.
        store: Rc<str>,
        /// The entity.
        entity: EntityId,
    },
    /// The game is out, or never got in. No event follows.
    Ended(Ending),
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
        let files = Files::default();
        let plan = Arc::new(files.read_plan(architecture)?);
        if options.session.plays != Plays::Nobody {
            let backstage = Backstage::empty()?;
            let (station, invites) = backstage.within(|| reach::host_alone(plan, options))?;
            return Ok(Self::new(station, backstage, invites.players, false));
        }
        let mut own = JoinOptions::default();
        own.session.credentials = hex::encode(random_bytes::<16>()?);
        options.session.gate = options.session.gate.map(|gate| open_to(own.session.credentials.clone(), gate));
        (own.session.assets, own.session.wire_seed) = (files.lend(), plan.architecture().wire_seed());
        own.session.player_key = options.player_key;

        let (backstage, invites) = Backstage::serving(plan, options)?;
        let nearby = Invite { address: invites.nearby, ..invites.players.clone() };
        let mut game = Self::join_from(backstage, &nearby, own)?;
        (game.invite, game.files) = (invites.players, files);
        Ok(game)
    }

    /// Starts to join a game, as the first actor of its workspace unless `options.session.plays` names another.
    ///
    /// The architecture comes from the server. [`Event::Started`] or [`Event::Ended`] tells how it went. If `node`
    /// hints split the workspace, give `options.party`, and run each other node with `plugsync join --party`.
    pub fn join(invite: &str, options: JoinOptions) -> Result<Self, GameError> {
        Self::join_from(Backstage::empty()?, &invite.parse()?, options)
    }

    fn join_from(backstage: Backstage, invite: &Invite, mut options: JoinOptions) -> Result<Self, GameError> {
        if options.session.plays == Plays::Nobody {
            options.session.plays = Plays::FirstActor;
        }
        let has_party = options.party.is_some();
        let station = backstage.within(|| LiveNode::join(invite, options))?;
        Ok(Self::new(station, backstage, invite.clone(), has_party))
    }

    fn new(station: LiveNode, backstage: Backstage, invite: Invite, has_party: bool) -> Self {
        let (files, desk, hands, players, latest, has_ended) = Default::default();
        Self { station: Some(station), backstage, invite, files, desk, hands, players, latest, has_party, has_ended }
    }

    /// What other players need to join.
    pub fn invite(&self) -> &Invite {
        &self.invite
    }

    /// This game's player, once it has started. It is the [owner](EntityId::owner) of what the game spawns.
    pub fn player(&self) -> Option<WorkspaceId> {
        Some(self.station.as_ref()?.session().node()?.id().workspace())
    }

    /// The players who are in the game.
    pub fn players(&self) -> impl Iterator<Item = WorkspaceId> {
        self.players.iter().copied()
    }

    /// The time that all players share. It is zero until the game has started, and never goes back.
    pub fn now(&self) -> Time {
        // An answer that arrived before the last reading, and is handled after it, can correct the clock from then on.
        let running = self.station.as_ref().filter(|_| self.player().is_some());
        self.latest.update(|latest| running.map_or(latest, |station| latest.max(station.now())));
        self.latest.get()
    }

    /// The name of a sync connector's present module, for showing to people.
    pub fn module(&self, connector: &str) -> Option<&'static str> {
        let (_, plan) = self.station.as_ref()?.session().seat()?;
        let sync = plan.architecture().syncs.iter().find(|sync| sync.terms.name == connector)?;
        Some(sync.cccm.typetag_name())
    }

    /// Handles what has arrived, sends what is due, and reads each of the actor's stores.
    ///
    /// Among the events, those of players come before those of entities.
    pub fn update(&mut self) -> Vec<Event> {
        if self.has_ended {
            return Vec::new();
        }
        let notices = Vec::from_iter(self.station.iter_mut().flat_map(|station| station.work(None)));
        let (mut events, mut ending) = (Vec::new(), None);
        for notice in notices {
            match notice {
                Notice::Seated(_) if !self.has_party => ending = self.station.as_mut().and_then(reach::leave_if_split),
                Notice::Started(node) => {
                    self.take_seat();
                    events.push(Event::Started(node.workspace()));
                }
                Notice::PlayerJoined(player) if self.players.insert(player) => events.push(Event::PlayerJoined(player)),
                Notice::PlayerLeft(player) if self.players.remove(&player) => events.push(Event::PlayerLeft(player)),
                Notice::Ended(why) => ending = Some(why),
                _ => {}
            }
        }
        self.desk.borrow_mut().shelves.iter_mut().for_each(|shelf| shelf.ask());
        self.run_actor();
        self.desk.borrow_mut().shelves.iter_mut().for_each(|shelf| shelf.tell_changes(&mut events));
        self.has_ended = ending.is_some();
        events.extend(ending.map(Event::Ended));
        events
    }

    /// A store as of the last [`update`](Self::update), [`write`](Self::write) or [`submit`](Self::submit).
    ///
    /// If the module makes that read wait, this is the last one that completed, marked stale.
    pub fn read(&self, store: &str) -> Result<Snapshot, GameError> {
        let desk = self.desk.borrow();
        Ok(desk.shelves[self.find(store)?].snapshot()?)
    }

    /// Adds a spawn to `writes`, and returns the new entity's id.
    pub fn spawn(&self, writes: &mut Writes) -> Result<EntityId, GameError> {
        self.hands.as_ref().map(|(spawner, _)| spawner.spawn(writes)).ok_or(GameError::NotStarted)
    }

    /// Applies `writes` to a store, all or none, after all earlier ones to that store. It leaves them empty.
    pub fn write(&mut self, store: &str, writes: &mut Writes) -> Result<Ticket, GameError> {
        let store = self.find(store)?;
        let ticket = self.desk.borrow_mut().queue(store, std::mem::take(writes));
        self.run_actor();
        Ok(ticket)
    }

    /// Submits an operation to a store whose type has rules. Lag compensation judges it against the present snapshot.
    pub fn submit(&mut self, store: &str, operation: &impl Serialize) -> Result<Ticket<Outcome>, GameError> {
        let (store, (_, submitter)) = (self.find(store)?, self.hands.as_ref().ok_or(GameError::NotStarted)?);
        let ticket = {
            let shelf = &mut self.desk.borrow_mut().shelves[store];
            shelf.ask();
            submitter.submit(shelf.handle, &shelf.view, operation)
        };
        self.run_actor();
        Ok(ticket)
    }

    /// Changes a hosted game to another architecture, which may differ in modules, intervals, rules, behaviours and rates.
    pub fn evolve(&mut self, architecture: &str) -> Result<(), GameError> {
        let next = self.files.read_plan(architecture)?;
        match &mut self.station {
            Some(station) if !self.backstage.is_serving() => Ok(station.evolve(&next, None)?),
            _ => Ok(self.backstage.evolve(next)?),
        }
    }

    fn find(&self, store: &str) -> Result<usize, GameError> {
        self.hands.as_ref().ok_or(GameError::NotStarted)?;
        Ok(self.desk.borrow().find(store)?)
    }

    fn take_seat(&mut self) {
        let Some(station) = &mut self.station else { return };
        let (now, session) = (station.now(), station.session_mut());
        let Some((played, node)) = session.played_actor().zip(session.node_mut()) else { return };
        let Some(declared) = node.plan().architecture().actor(played) else { return };
        self.desk = Rc::new(RefCell::new(Desk::new(&declared.wiring)));
        let taken = node.take_over(now, played, |actor| {
            self.hands = Some((actor.spawner(), actor.submitter()));
            desk::serve(actor, Rc::clone(&self.desk))
        });
        debug_assert!(taken.is_ok(), "the session has checked the actor");
    }

    fn run_actor(&mut self) {
        self.station.iter_mut().for_each(|station| station.handle(Instant::now(), Input::Frame, None));
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.station.take().into_iter().for_each(|station| self.backstage.finish_with(station.shut_down()));
    }
}

/// The hosting game joins as any player does, but a gate is meant for the others.
fn open_to(own_credentials: String, mut gate: Gate) -> Gate {
    Box::new(move |applicant| {
        let is_own = applicant.credentials.as_bytes().ct_eq(own_credentials.as_bytes());
        if is_own.into() { Ok(()) } else { gate(applicant) }
    })
}
