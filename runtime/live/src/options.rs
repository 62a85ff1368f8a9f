use std::net::{Ipv4Addr, SocketAddr};

use plugsync_persistence::Disk;
use plugsync_runtime::{Hosting, Joining, Secret};

use crate::{Emulation, Identity};

/// How to host a game. By default only this machine can join it.
#[non_exhaustive]
pub struct HostOptions {
    /// The workspace, the limits, and a check of who may join.
    pub session: Hosting,
    /// Where to listen. By default that is loopback, on any free port.
    pub listen: SocketAddr,
    /// The `host` or `host:port` to put in the invite, if players reach this machine under another, as through a router.
    pub public_address: Option<String>,
    /// The certificate to show. By default a new one is made.
    pub identity: Option<Identity>,
    /// The players' secret. By default a new one is made.
    pub secret: Option<Secret>,
    /// A bad link to add, to every guest and in both directions.
    pub emulation: Option<Emulation>,
    /// Where to resume the world from, and to save it. By default nothing is saved.
    pub disk: Option<Box<dyn Disk>>,
    /// The [key](Joining::player_key) of a [`Game`](crate::Game) that is a player of its own server.
    pub player_key: Option<Secret>,
}

impl Default for HostOptions {
    fn default() -> Self {
        let (session, public_address, identity, secret, emulation, disk, player_key) = Default::default();
        Self {
            session,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            public_address,
            identity,
            secret,
            emulation,
            disk,
            player_key,
        }
    }
}

/// How to join a game.
#[derive(Default)]
#[non_exhaustive]
pub struct JoinOptions {
    /// The workspace, the credentials, and the files that behaviours may read.
    pub session: Joining,
    /// What the processes that run one workspace instance have in common. By default this one starts its own.
    pub party: Option<Secret>,
    /// A bad link to add, in both directions.
    pub emulation: Option<Emulation>,
}
