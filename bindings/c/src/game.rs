//! One process's part in a game, with or without a step.

use std::collections::{BTreeMap, VecDeque};

use plugsync::game::Role;
use plugsync::model::WorkspaceId;
use plugsync::prelude::{Entities, EntityEvent, Event, Game, Link, Options, To};

use crate::ffi::{EventHeader, EventKind, PLUGSYNC_CONFIRMED, PLUGSYNC_EVERYONE, PLUGSYNC_PREDICTED};
use crate::ffi::{PLUGSYNC_SERVER, PLUGSYNC_SHOWN, Status};
use crate::world::{Record, item};
use crate::{Entity, Input, PLUGSYNC_OWNED, PLUGSYNC_TELEPORTED, Shape, StepFailure, World};

/// The workspace of the players, in the architecture of [`Entities`].
const CLIENTS: u16 = 1;
/// A game that never takes its events must not fill its memory with them.
const MAX_WAITING_EVENTS: usize = 16_384;

pub(crate) enum Connection {
    Stepped(Box<Game<World>>, StepFailure),
    /// Each entity has the id that its owner gave it.
    Written(Box<Entities<(u32, Record)>>),
}

pub(crate) struct OpenGame {
    pub(crate) shape: Shape,
    pub(crate) connection: Connection,
    /// The events that have not been taken, with each one's data.
    pub(crate) events: VecDeque<(EventHeader, Vec<u8>)>,
    /// Whether a test net owns the game.
    pub(crate) is_lent: bool,
    has_ended: bool,
}

impl Connection {
    pub(crate) fn without_step(role: Role<&str>, options: Options) -> Result<Self, plugsync::game::Error> {
        let entities = match role {
            Role::Host => Entities::host(options),
            Role::Dedicated => Entities::dedicated(options),
            Role::Join(invite) => Entities::join(invite, options),
        };
        entities.map(|entities| Self::Written(Box::new(entities)))
    }
}

fn header(kind: EventKind, player: Option<usize>) -> EventHeader {
    EventHeader { kind, player: player.map_or(PLUGSYNC_SERVER, |player| player as i32), id: 0, size: 0 }
}

impl OpenGame {
    pub(crate) fn new(shape: Shape, connection: Connection) -> Self {
        Self { shape, connection, events: VecDeque::new(), is_lent: false, has_ended: false }
    }

    pub(crate) fn stepped(&mut self) -> Result<&mut Game<World>, String> {
        match &mut self.connection {
            Connection::Stepped(game, _) => Ok(game),
            Connection::Written(_) => Err("this needs a game whose config has a `step`".into()),
        }
    }

    pub(crate) fn set_input(&mut self, input: Input) -> Result<(), String> {
        self.stepped().map(|game| game.set_input(input.into()))
    }

    pub(crate) fn invite(&self) -> &str {
        match &self.connection {
            Connection::Stepped(game, _) => game.invite(),
            Connection::Written(entities) => entities.invite(),
        }
    }

    pub(crate) fn update(&mut self) {
        let ended = |why: String| (header(EventKind::Ended, None), why.into_bytes());
        let found: Vec<_> = match &mut self.connection {
            _ if self.has_ended => return,
            Connection::Stepped(game, failure) => {
                let events = game.update();
                match failure.get() {
                    Some(why) => {
                        // The others must not go on with a world that no longer steps.
                        if !self.is_lent {
                            **game = Game::offline();
                        }
                        [ended(why.clone())].into()
                    }
                    None => events.into_iter().filter_map(event_of_simulation).collect(),
                }
            }
            Connection::Written(entities) => entities.update().into_iter().filter_map(event_of_entities).collect(),
        };
        self.has_ended = found.iter().any(|(header, _)| header.kind == EventKind::Ended);
        self.events.drain(..self.events.len().saturating_sub(MAX_WAITING_EVENTS));
        self.events.extend(found);
    }

    fn world(&mut self, which: u32) -> Result<&World, String> {
        let game = self.stepped()?;
        match which {
            PLUGSYNC_SHOWN => Ok(game.shown()),
            PLUGSYNC_PREDICTED => Ok(game.predicted()),
            PLUGSYNC_CONFIRMED => Ok(game.confirmed()),
            _ => {
                Err(format!("{which} is no world; give `PLUGSYNC_SHOWN`, `PLUGSYNC_PREDICTED` or `PLUGSYNC_CONFIRMED`"))
            }
        }
    }

    pub(crate) fn world_data(&mut self, which: u32) -> Result<&[u8], String> {
        Ok(&self.world(which)?.data)
    }

    /// Each entity, with its data.
    pub(crate) fn entities(&mut self, which: u32) -> Result<Vec<(Entity, &[u8])>, String> {
        if which != PLUGSYNC_SHOWN || matches!(self.connection, Connection::Stepped(..)) {
            return Ok(self.world(which)?.entities.iter().map(|(id, it)| (it.entity(*id), &*it.data)).collect());
        }
        let Connection::Written(entities) = &self.connection else { return Ok(Vec::new()) };
        // The owner is taken from the store's own id, which no player can forge.
        let shown = entities.shown().map(|(stored, (id, record))| {
            (Entity { flags: PLUGSYNC_OWNED, owner: stored.owner().instance, ..record.entity(*id) }, &*record.data)
        });
        Ok(shown.collect())
    }

    /// Replaces this player's entities. If one is faulty, none changes.
    pub(crate) fn write(&mut self, written: &[Entity], data: &[u8]) -> Result<(), String> {
        let Connection::Written(entities) = &mut self.connection else {
            return Err("a game with a `step` changes its entities there".into());
        };
        if entities.player().is_none() {
            return Err("the game has not started; wait for `PLUGSYNC_EVENT_KIND_STARTED`".into());
        }
        let mut new = BTreeMap::new();
        for (index, entity) in written.iter().enumerate() {
            if !entity.position.iter().chain(&entity.rotation).all(|number| number.is_finite()) {
                return Err(format!("entity {} has a NaN or an infinity", entity.id));
            }
            let record = Record::new(entity, &data[item(index, self.shape.entity_size)])?;
            if new.insert(entity.id, (record, entity.flags & PLUGSYNC_TELEPORTED != 0)).is_some() {
                return Err(format!("two entities have the id {}", entity.id));
            }
        }
        let (mut gone, mut teleported) = (Vec::new(), Vec::new());
        for (stored, (id, record)) in entities.own_mut() {
            match new.remove(id) {
                Some((changed, has_teleported)) => {
                    *record = changed;
                    teleported.extend(has_teleported.then_some(stored));
                }
                None => gone.push(stored),
            }
        }
        gone.into_iter().for_each(|stored| drop(entities.despawn(stored)));
        teleported.into_iter().for_each(|stored| entities.teleport(stored));
        if !new.into_iter().all(|(id, (record, _))| entities.spawn((id, record)).is_some()) {
            return Err("only a player can write entities".into());
        }
        Ok(())
    }

    pub(crate) fn send(&mut self, to: i32, message: &[u8], is_reliable: bool) -> Result<(), String> {
        fn recipient<P>(to: i32, player: impl FnOnce(u32) -> P) -> Result<To<P>, String> {
            match to {
                PLUGSYNC_SERVER => Ok(To::Server),
                PLUGSYNC_EVERYONE => Ok(To::Everyone),
                _ => to.try_into().map(player).map(To::Player).map_err(|_| format!("{to} is no player's number")),
            }
        }
        let (message, number) = (message.to_vec(), |number: u32| number as usize);
        let workspace = |instance| WorkspaceId { index: CLIENTS, instance };
        let sent = match (&mut self.connection, is_reliable) {
            (Connection::Stepped(game, _), true) => game.send(recipient(to, number)?, &message),
            (Connection::Stepped(game, _), false) => game.send_unreliably(recipient(to, number)?, &message),
            (Connection::Written(game), true) => game.send(recipient(to, workspace)?, &message),
            (Connection::Written(game), false) => game.send_unreliably(recipient(to, workspace)?, &message),
        };
        sent.map_err(|error| error.to_string())
    }

    pub(crate) fn status(&self) -> Status {
        let (player, ticks, link): (_, _, &Link) = match &self.connection {
            Connection::Stepped(game, _) => (game.player(), [game.tick(), game.confirmed_tick()], game.link()),
            Connection::Written(game) => (game.player().map(|it| it.instance as usize), [0; 2], game.link()),
        };
        let [round_trip_ms, jitter_ms, silence_ms] =
            [link.round_trip, link.jitter, link.silence].map(|time| time.map_or(0.0, |time| time.ms() as f32));
        Status {
            tick: ticks[0],
            confirmed_tick: ticks[1],
            player: player.map_or(PLUGSYNC_SERVER, |player| player as i32),
            waiting_for: link.waiting_for.first().map_or(PLUGSYNC_SERVER, |player| *player as i32),
            round_trip_ms,
            jitter_ms,
            silence_ms,
            loss: link.loss.unwrap_or_default() as f32,
        }
    }
}

fn event_of_simulation(event: Event<Vec<u8>>) -> Option<(EventHeader, Vec<u8>)> {
    let emitted = |kind, id: plugsync::prelude::EventId| EventHeader { id: id.into(), ..header(kind, None) };
    Some(match event {
        Event::Started(player) => (header(EventKind::Started, Some(player)), Vec::new()),
        Event::Joined(player) => (header(EventKind::Joined, Some(player)), Vec::new()),
        Event::Left(player) => (header(EventKind::Left, Some(player)), Vec::new()),
        Event::Predicted(id, data) => (emitted(EventKind::Predicted, id), data),
        Event::Confirmed(id, data) => (emitted(EventKind::Confirmed, id), data),
        Event::Cancelled(id, data) => (emitted(EventKind::Cancelled, id), data),
        Event::Message(message) => (header(EventKind::Message, message.from), message.read()?),
        Event::Ended(why) => (header(EventKind::Ended, None), why.to_string().into_bytes()),
        _ => return None,
    })
}

fn event_of_entities(event: EntityEvent) -> Option<(EventHeader, Vec<u8>)> {
    let number = |player: WorkspaceId| player.instance as usize;
    Some(match event {
        EntityEvent::Started(player) => (header(EventKind::Started, Some(number(player))), Vec::new()),
        EntityEvent::Message(message) => (header(EventKind::Message, message.from.map(number)), message.read()?),
        EntityEvent::Ended(why) => (header(EventKind::Ended, None), why.to_string().into_bytes()),
        _ => return None,
    })
}
