use std::net::{Ipv4Addr, SocketAddr};

use plugsync_persistence::Disk;
use plugsync_runtime::{Hosting, Joining, Secret};
use plugsync_workspace_model::NodeId;

use crate::{Emulation, Identity};

/// How to host a game. By default only this machine can join it.
#[non_exhaustive]
pub struct HostOptions {
    /// The workspace, the limits, and a check of who may join.
    pub session: Hosting,
    /// Where to listen. The default is loopback, on any free port.
    pub listen: SocketAddr,
    /// The `host` or `host:port` to put in the invite, if players reach this machine at another address, as through a
    /// router.
    pub public_address: Option<String>,
    /// The certificate to show. By default a new one is made.
    pub identity: Option<Identity>,
    /// The players' secret. By default a new one is made.
    pub secret: Option<Secret>,
    /// Network conditions to emulate, for every client and in both directions.
    pub emulation: Option<Emulation>,
    /// Where to resume the world from, and to save it. By default nothing is saved.
    pub disk: Option<Box<dyn Disk>>,
    /// The [key](Joining::player_key) of a [`Game`](crate::Game) that is a player of its own server.
    pub player_key: Option<Secret>,
}

impl Default for HostOptions {
    fn default() -> Self {
        Self {
            session: Hosting::default(),
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            public_address: None,
            identity: None,
            secret: None,
            emulation: None,
            disk: None,
            player_key: None,
        }
    }
}

/// How to join a game.
#[derive(Default)]
#[non_exhaustive]
pub struct JoinOptions {
    /// The workspace, the credentials, and the files that behaviours may read.
    pub session: Joining,
    /// The key that the processes which run one workspace instance share. By default this process starts a new party.
    pub party: Option<Secret>,
    /// Network conditions to emulate, in both directions.
    pub emulation: Option<Emulation>,
    /// Likewise for each direct link that a server or a gateway opens.
    pub link_emulation: Option<LinkEmulation>,
}

/// Gives the conditions of the direct link to a server.
pub type LinkEmulation = Box<dyn Fn(NodeId) -> Emulation + Send>;
