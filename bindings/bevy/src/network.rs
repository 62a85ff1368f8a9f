//! The connection, and its work in each frame.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use plugsync::game::transport::Transport;
use plugsync::game::{Definition, Error, Role};
use plugsync::prelude::{Event as GameEvent, Game, Link, Options};
use plugsync::runtime::Secret;

use crate::mirror::Mirror;
use crate::registry::Registry;
use crate::snapshot::Encoded;
use crate::{Ended, PlayerInput, PlayerJoined, PlayerLeft, SendFailed, Snapshot, Started};

/// Hosts, joins and leaves games. It exists from `Startup` on.
#[derive(Resource)]
pub struct Network<I: PlayerInput> {
    pub(crate) definition: Definition<Snapshot<I>>,
    pub(crate) game: Game<Snapshot<I>>,
}

impl<I: PlayerInput> Network<I> {
    /// Hosts or joins a game over QUIC, and leaves any other. [`Started`] or [`Ended`] tells how it went.
    pub fn start(&mut self, role: Role<&str>, options: Options) -> Result<(), Error> {
        self.leave();
        Game::start(&self.definition, role, options).map(|game| self.game = game)
    }

    /// Likewise, on any transport.
    pub fn start_on(&mut self, transport: impl Transport, role: Role<Secret>, options: Options) -> Result<(), Error> {
        self.leave();
        Game::start_on(transport, &self.definition, role, options).map(|game| self.game = game)
    }

    /// Says goodbye. The replicated entities are despawned in the next frame.
    pub fn leave(&mut self) {
        self.game = Game::offline();
    }

    /// All that another player needs to join over QUIC.
    pub fn invite(&self) -> &str {
        self.game.invite()
    }

    /// The secret that another player needs to join on another transport.
    pub fn secret(&self) -> Secret {
        self.game.secret()
    }

    /// This app's player. `None` until [`Started`], and at a dedicated server.
    pub fn player(&self) -> Option<usize> {
        self.game.player()
    }

    /// The round trip, the loss, and whom the game is waiting for.
    pub fn link(&self) -> &Link {
        self.game.link()
    }

    /// At the host, changes every player to another module while the game runs.
    pub fn set_module(&mut self, module: &str) -> Result<(), Error> {
        self.game.set_module(module)
    }
}

/// The main world's copy of the shown world.
#[derive(Resource)]
pub(crate) struct ShownWorld {
    pub(crate) registry: Arc<Registry>,
    pub(crate) mirror: Mirror,
}

/// Sends the input and the messages, and brings the main world up to date.
pub(crate) fn exchange<I: PlayerInput>(world: &mut World) {
    let input = world.resource::<I>().clone();
    world.resource_scope(|world, mut shown: Mut<'_, ShownWorld>| {
        let ShownWorld { registry, mirror } = &mut *shown;
        let outgoing = Vec::from_iter(registry.messages.iter().flat_map(|entry| (entry.take)(world, &mirror.map)));
        let game = &mut world.resource_mut::<Network<I>>().into_inner().game;
        let send = |(to, message, is_reliable): (_, Encoded, _)| match is_reliable {
            true => game.send(to, &message).err(),
            false => game.send_unreliably(to, &message).err(),
        };
        let failures = Vec::from_iter(outgoing.into_iter().filter_map(send).map(SendFailed));
        game.set_input(input);
        // The world is copied so that `Network` can stay in place, for observers that ask it who is playing.
        let (events, saved) = (game.update(), game.shown().0.clone());

        mirror.apply(world, (&saved, registry), |placed| saved.blended(placed));
        world.write_message_batch(failures);
        for event in events {
            report(world, event, registry, mirror);
        }
    });
}

/// What does not decode is ignored, since any player can send anything.
fn report(world: &mut World, event: GameEvent<Encoded>, registry: &Registry, mirror: &Mirror) -> Option<()> {
    match event {
        GameEvent::Started(player) => world.write_message(Started(player)).map(drop),
        GameEvent::Joined(player) => world.write_message(PlayerJoined(player)).map(drop),
        GameEvent::Left(player) => world.write_message(PlayerLeft(player)).map(drop),
        GameEvent::Ended(why) => world.write_message(Ended(why)).map(drop),
        GameEvent::Message(message) => {
            let content = message.read::<Encoded>()?;
            (registry.messages.get(usize::from(content.index))?.put)(world, &(message.from, content), &mirror.map)
        }
        GameEvent::Predicted(_, ref it) | GameEvent::Confirmed(_, ref it) | GameEvent::Cancelled(_, ref it) => {
            (registry.events.get(usize::from(it.index))?.put)(world, &event, &mirror.map)
        }
        _ => None,
    }
}
