//! The handle of a game whose players write their own entities.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_runtime::{Delivery, Ending, MessageError, Notice, Recipient, Secret};
use plugsync_simulation::{Columns, Layout, State};
use plugsync_workspace_model::{EntityId, Time, View, WorkspaceId, Writes};

use crate::client::{Client, HostRole};
use crate::transport::Transport;
use crate::{Error, Link, Message, Options, To, message};

/// Something that has happened to [`Entities`] since the last frame.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum EntityEvent {
    /// This game has joined as this player, and can spawn. A returning player has their entities back.
    Started(WorkspaceId),
    /// Another player's entity is now shown.
    Appeared(EntityId),
    /// Another player's entity is no longer shown.
    Gone(EntityId),
    /// A message has arrived.
    Message(Message<WorkspaceId>),
    /// The game is over here, or could not be joined. No event follows.
    Ended(Ending),
}

/// A store of one type, in which each player spawns and moves their own entities, and is shown everyone else's.
///
/// Nothing is simulated, and players are trusted with their positions. For several kinds of entity, make `T` an enum.
pub struct Entities<T: State> {
    client: Client,
    /// This game's player and the store's fields, once the game has started.
    started: Option<(WorkspaceId, Columns)>,
    own: BTreeMap<EntityId, T>,
    others: BTreeMap<EntityId, T>,
    /// The last read and its time, from which the next frame's changes are taken.
    last_read: Option<(View, Time)>,
    /// How long the last frame took.
    frame_s: f64,
    /// The batches that the next frame sends first.
    batches: Vec<Writes>,
    teleported: BTreeSet<EntityId>,
    link: Link,
}

#[cfg(feature = "quic")]
impl<T: State> Entities<T> {
    /// Hosts a game over QUIC, and plays in it. Others need its [`invite`](Self::invite).
    pub fn host(options: Options) -> Result<Self, Error> {
        Client::host_quic((&options.architecture_of_entities::<T>(), usize::MAX), HostRole::Player, &options)
            .map(Self::new)
    }

    /// Hosts a game over QUIC, and takes no player's place.
    pub fn dedicated(options: Options) -> Result<Self, Error> {
        let architecture = options.architecture_of_entities::<T>();
        Client::host_quic((&architecture, usize::MAX), HostRole::Dedicated, &options).map(Self::new)
    }

    /// Starts to join a game over QUIC. [`EntityEvent::Started`] or [`EntityEvent::Ended`] tells how it went.
    pub fn join(invite: &str, options: Options) -> Result<Self, Error> {
        Client::join_quic(invite, &options).map(Self::new)
    }
}

impl<T: State> Entities<T> {
    /// Hosts a game on any transport, and plays in it. Others need its [`secret`](Self::secret).
    pub fn host_on(transport: impl Transport, options: Options) -> Result<Self, Error> {
        let architecture = options.architecture_of_entities::<T>();
        Client::host(transport, (&architecture, usize::MAX), HostRole::Player, &options).map(Self::new)
    }

    /// Starts to join the game at the other end of a transport's first connection.
    pub fn join_on(transport: impl Transport, secret: Secret, options: Options) -> Result<Self, Error> {
        Client::join(transport, secret, &options).map(Self::new)
    }

    fn new(client: Client) -> Self {
        Self {
            client,
            started: None,
            own: BTreeMap::new(),
            others: BTreeMap::new(),
            last_read: None,
            frame_s: 0.0,
            batches: Vec::new(),
            teleported: BTreeSet::new(),
            link: Link::default(),
        }
    }

    /// All that another player needs to [`join`](Self::join) over QUIC. It is empty on other transports.
    pub fn invite(&self) -> &str {
        self.client.invite.as_deref().unwrap_or_default()
    }

    /// The secret that another player needs to [`join_on`](Self::join_on) a transport.
    pub fn secret(&self) -> Secret {
        self.client.secret
    }

    /// This game's player, once it has started. It is the [owner](EntityId::owner) of what the game spawns.
    pub fn player(&self) -> Option<WorkspaceId> {
        self.started.as_ref().map(|(player, _)| *player)
    }

    /// Adds an entity of this player's. `None` until the game has started, and at a dedicated server.
    pub fn spawn(&mut self, entity: T) -> Option<EntityId> {
        let (_, columns) = self.started.as_ref()?;
        let (id, mut writes) = self.client.main.call(|participant, _| {
            let mut writes = Writes::new();
            Some((participant.actor()?.spawn(&mut writes), writes))
        })??;
        columns.write_one(id, None, &entity, &mut writes);
        self.batches.push(writes);
        self.own.insert(id, entity);
        Some(id)
    }

    /// Removes one of this player's entities, and returns it.
    pub fn despawn(&mut self, id: EntityId) -> Option<T> {
        let entity = self.own.remove(&id)?;
        self.batches.push_mut(Writes::new()).despawn(id);
        Some(entity)
    }

    /// Has the other players see one of this player's entities jump to where it is now, and not glide there.
    pub fn teleport(&mut self, id: EntityId) {
        if let Some((entity, (_, columns))) = self.own.get(&id).zip(self.started.as_ref()) {
            columns.write_teleport(id, entity, self.batches.push_mut(Writes::new()));
            self.teleported.insert(id);
        }
    }

    /// This player's entities, to change. The next [`update`](Self::update) sends the changes.
    pub fn own_mut(&mut self) -> impl Iterator<Item = (EntityId, &mut T)> {
        self.own.iter_mut().map(|(id, entity)| (*id, entity))
    }

    /// Every entity to draw: this player's as they are, and the others as the module shows them.
    pub fn shown(&self) -> impl Iterator<Item = (EntityId, &T)> {
        self.own.iter().chain(&self.others).map(|(id, entity)| (*id, entity))
    }

    /// The round trip and the loss.
    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Sends a message, which arrives once, and after this game's earlier reliable messages.
    pub fn send(&mut self, to: To<WorkspaceId>, message: &impl State) -> Result<(), MessageError> {
        self.client.send(recipient(to), Delivery::Reliable, message::encode(message))
    }

    /// Sends a message that may be lost, late or repeated.
    pub fn send_unreliably(&mut self, to: To<WorkspaceId>, message: &impl State) -> Result<(), MessageError> {
        self.client.send(recipient(to), Delivery::Datagram, message::encode(message))
    }

    /// Sends this player's changes, brings the others' entities up to date, and returns what has happened.
    pub fn update(&mut self) -> Vec<EntityEvent> {
        self.write_changes();
        let frame = self.client.frame(Vec::new(), mem::take(&mut self.batches));
        let mut events = Vec::new();
        if let Some(((player, now), worlds)) = frame.seat.zip(frame.worlds) {
            if self.started.is_none() {
                let Ok(columns) = Columns::bind(&Layout::of::<T>(), worlds.shown.schema()) else {
                    self.client.end();
                    return vec![EntityEvent::Ended(Ending::Refused("the server runs another game".into()))];
                };
                let returned = worlds.shown.entities().filter(|entity| entity.id().is_of(player));
                self.own.extend(returned.filter_map(|entity| Some((entity.id(), columns.read_one(entity)?))));
                self.started = Some((player, columns));
                events.push(EntityEvent::Started(player));
            }
            self.read(&worlds.shown, &mut events);
            self.frame_s = self.last_read.as_ref().map_or(0.0, |(_, earlier)| (now - *earlier).secs());
            self.last_read = Some((worlds.shown, now));
        }
        self.link = frame.link;
        events.extend(frame.notices.into_iter().filter_map(|notice| match notice {
            Notice::Message { from, bytes, .. } => {
                Some(EntityEvent::Message(Message { from: Some(from).filter(|it| Some(*it) != frame.server), bytes }))
            }
            Notice::Ended(why) => Some(EntityEvent::Ended(why)),
            _ => None,
        }));
        events
    }

    fn write_changes(&mut self) {
        let Some(((_, columns), (view, _))) = self.started.as_ref().zip(self.last_read.as_ref()) else { return };
        // An entity that is spawned or teleported in this frame is written whole, and has no velocity yet.
        let teleported = mem::take(&mut self.teleported);
        let written = BTreeMap::from_iter(
            view.entities().map(|entity| (entity.id(), entity)).filter(|it| self.own.contains_key(&it.0)),
        );
        let mut writes = Writes::new();
        for (id, entity) in &self.own {
            let old = written.get(id).filter(|_| !teleported.contains(id)).map(|old| (*old, self.frame_s));
            columns.write_one(*id, old, entity, &mut writes);
        }
        self.batches.push(writes);
    }

    fn read(&mut self, view: &View, events: &mut Vec<EntityEvent>) {
        let Some((player, columns)) = &self.started else { return };
        let others = view.entities().filter(|entity| !entity.id().is_of(*player));
        let others = BTreeMap::from_iter(others.filter_map(|entity| Some((entity.id(), columns.read_one(entity)?))));
        events.extend(self.others.keys().filter(|id| !others.contains_key(id)).copied().map(EntityEvent::Gone));
        events.extend(others.keys().filter(|id| !self.others.contains_key(id)).copied().map(EntityEvent::Appeared));
        self.others = others;
    }
}

fn recipient(to: To<WorkspaceId>) -> Recipient {
    match to {
        To::Server => Recipient::Server,
        To::Player(player) => Recipient::Player(player),
        To::Everyone => Recipient::Everyone,
    }
}
