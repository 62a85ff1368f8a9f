//! The ways to host or join a simulation.

use plugsync_runtime::Secret;
use plugsync_simulation::{Definition, Simulation, WorldTypes};

use super::Game;
use crate::client::{Client, HostRole};
use crate::transport::Transport;
use crate::{Error, Options};

/// The part that a process takes in a game. `K` is what it joins with: an invite, or a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role<K> {
    /// It hosts and plays.
    Host,
    /// It hosts, and takes no player's place.
    Dedicated,
    /// It joins.
    Join(K),
}

#[cfg(feature = "quic")]
impl<S: Simulation> Game<S> {
    /// Hosts a game over QUIC, and plays in it. Others need its [`invite`](Self::invite).
    pub fn host(options: Options) -> Result<Self, Error> {
        Self::start(&Definition::of_simulation(), Role::Host, options)
    }

    /// Hosts a game over QUIC, and takes no player's place. The game shows the confirmed world.
    pub fn dedicated(options: Options) -> Result<Self, Error> {
        Self::start(&Definition::of_simulation(), Role::Dedicated, options)
    }

    /// Starts to join a game over QUIC. [`Started`](crate::Event::Started) or [`Ended`](crate::Event::Ended) tells how it went.
    pub fn join(invite: &str, options: Options) -> Result<Self, Error> {
        Self::start(&Definition::of_simulation(), Role::Join(invite), options)
    }
}

impl<S: Simulation> Game<S> {
    /// Hosts a game on any transport, and plays in it. Others need its [`secret`](Self::secret).
    pub fn host_on(transport: impl Transport, options: Options) -> Result<Self, Error> {
        Self::start_on(transport, &Definition::of_simulation(), Role::Host, options)
    }

    /// Hosts a game on any transport, and takes no player's place.
    pub fn dedicated_on(transport: impl Transport, options: Options) -> Result<Self, Error> {
        Self::start_on(transport, &Definition::of_simulation(), Role::Dedicated, options)
    }

    /// Starts to join the game at the other end of a transport's first connection.
    pub fn join_on(transport: impl Transport, secret: Secret, options: Options) -> Result<Self, Error> {
        Self::start_on(transport, &Definition::of_simulation(), Role::Join(secret), options)
    }
}

impl<W: WorldTypes> Game<W> {
    /// Hosts or joins any definition's game over QUIC.
    #[cfg(feature = "quic")]
    pub fn start(definition: &Definition<W>, role: Role<&str>, mut options: Options) -> Result<Self, Error> {
        let game = options.definition.insert(definition.erased().clone()).clone();
        let host = |role| Client::host_quic((&options.architecture_of_game(&game, 1), game.players()), role, &options);
        let client = match role {
            Role::Host => host(HostRole::Player),
            Role::Dedicated => host(HostRole::Dedicated),
            Role::Join(invite) => Client::join_quic(invite, &options),
        };
        Ok(Self::new(client?, role == Role::Dedicated))
    }

    /// Hosts or joins any definition's game on any transport.
    pub fn start_on(
        transport: impl Transport,
        definition: &Definition<W>,
        role: Role<Secret>,
        mut options: Options,
    ) -> Result<Self, Error> {
        let game = options.definition.insert(definition.erased().clone()).clone();
        let hosted = (&*options.architecture_of_game(&game, 1), game.players());
        let client = match role {
            Role::Host => Client::host(transport, hosted, HostRole::Player, &options),
            Role::Dedicated => Client::host(transport, hosted, HostRole::Dedicated, &options),
            Role::Join(secret) => Client::join(transport, secret, &options),
        };
        Ok(Self::new(client?, role == Role::Dedicated))
    }
}
