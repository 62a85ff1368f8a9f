//! The settings of a host and of a client.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use plugsync_persistence::{Flag, Saved};
use plugsync_refinery::Plan;
use plugsync_workspace_model::{Assets, Seed, Time, WorkspaceId};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

/// Bytes that others cannot guess, from the operating system's generator.
pub type Secret = [u8; 16];

/// Compares in constant time.
pub(super) fn secrets_match(ours: &Secret, theirs: &Secret) -> bool {
    ours.ct_eq(theirs).into()
}

/// A check of who may join, besides the secret. Its error is shown to the applicant. It must not block.
pub type Gate = Box<dyn FnMut(&Applicant<'_>) -> Result<(), String> + Send>;

/// Is called for each field that leaves its declared bounds. It must not block.
pub type AuditHook = Box<dyn FnMut(&Flag) + Send>;

/// A client that knows the secret, and asks to join.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Applicant<'a> {
    /// The workspace that it would run.
    pub workspace: &'a str,
    /// What it gave as [`Joining::credentials`].
    pub credentials: &'a str,
}

impl Applicant<'_> {
    /// Compares the credentials in constant time.
    pub fn has_credentials(&self, expected: &str) -> bool {
        self.credentials.as_bytes().ct_eq(expected.as_bytes()).into()
    }
}

/// The actor whose place a game's own loop takes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Plays {
    /// None: each actor runs its behaviour.
    #[default]
    Nobody,
    /// The first actor of the workspace.
    FirstActor,
    /// The actor of that name in the workspace.
    Actor(String),
}

/// What a host allows each client. A client that exceeds a limit is dropped.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// How long a client or the host may stay silent before the other end drops the connection.
    pub timeout: Time,
    /// Players at once. Servers and gateways do not count.
    pub players: usize,
    /// The size of one message from a player, and of all that a player owns in one of the host's stores.
    pub message_bytes: usize,
    /// Messages a second from a player, on average. A burst of two seconds' worth is allowed.
    pub messages_per_s: f64,
    /// Bytes a second from a player, on average. A burst of two seconds' worth is allowed.
    pub bytes_per_s: f64,
    /// Entities that a player owns in one of the host's stores.
    pub entities: usize,
}

impl Limits {
    /// The range of [`timeout`](Self::timeout), in seconds.
    #[doc(hidden)]
    pub const TIMEOUT_S: RangeInclusive<f64> = 1.0..=120.0;

    /// The limits for the game's own servers, which may send a whole store in one message.
    #[doc(hidden)]
    pub const TRUSTING: Self = Self {
        timeout: Time::from_secs(10.0),
        players: usize::MAX,
        message_bytes: 64 << 20,
        messages_per_s: f64::MAX,
        bytes_per_s: f64::MAX,
        entities: usize::MAX,
    };
}

impl Default for Limits {
    fn default() -> Self {
        let (message_bytes, bytes_per_s) = (1 << 20, f64::from(4 << 20));
        Self { players: 1024, message_bytes, messages_per_s: 5000.0, bytes_per_s, entities: 10_000, ..Self::TRUSTING }
    }
}

/// The secrets that admit clients.
#[derive(Clone, Copy)]
pub struct Secrets {
    /// Admits a player.
    pub players: Secret,
    /// Admits a gateway, or a node of the host's workspace or of a workspace that holds an authority.
    pub servers: Secret,
}

/// What a client presents when it joins.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pass {
    /// One of the host's [`Secrets`].
    pub secret: Secret,
    /// Clients of the same party run the nodes of one workspace instance. Each player needs a party of their own.
    pub party: Secret,
}

/// What is known of a cluster from before its host took over.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct FormerCluster {
    /// The server that is now the host.
    pub host: FormerServer,
    /// The others, by the address that each gives to [`listen`](crate::Session::listen).
    pub others: BTreeMap<String, FormerServer>,
}

/// What is known of a cluster's server from before its host took over.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct FormerServer {
    /// Whether it is expected to join.
    pub is_alive: bool,
    /// Its zones, each after the index of its connector.
    pub zones: Vec<(usize, usize)>,
}

/// How to host a game.
#[non_exhaustive]
pub struct Hosting {
    /// The workspace to run. By default it is the authority's of the first sync connector.
    pub workspace: Option<String>,
    /// The actor that the hosting game plays itself.
    pub plays: Plays,
    /// The root of every node's random streams.
    pub seed: Seed,
    /// The game starts only once this many players are ready.
    pub least_players: usize,
    /// Whether the game starts only once all declared servers of its clusters, and all its gateways, have joined.
    pub awaits_cluster: bool,
    /// The servers that the cluster had under its last host.
    #[doc(hidden)]
    pub former_cluster: FormerCluster,
    /// Whether the session is logged. Where there are several masters, each then tells the host of the turns that it runs.
    pub is_logged: bool,
    /// The workspace instance that each of these [parties](Pass::party) gets, whatever the order in which they join.
    pub reserved: BTreeMap<Secret, WorkspaceId>,
    /// What each player is allowed.
    pub limits: Limits,
    /// How long the entities of a player who has dropped are kept, if the player has a [key](Joining::player_key). A
    /// stored world keeps them for good instead.
    pub grace: Time,
    /// A further check of each player.
    pub gate: Option<Gate>,
    /// What to do about a breach of a type's `bounds`, besides the notice.
    pub audit: Option<AuditHook>,
    /// The stored world to resume. With one, the driver must carry out each [`Output::Save`](crate::Output::Save).
    pub saved: Option<Saved>,
    /// Whether the testbed is the driver. The local clock is then the shared clock, any time-out is allowed, every node
    /// has a disk, and clients get no list of the players, since no game loop would read it.
    #[doc(hidden)]
    pub is_in_testbed: bool,
}

impl Default for Hosting {
    fn default() -> Self {
        Self {
            workspace: None,
            plays: Plays::Nobody,
            seed: Seed::new(1),
            least_players: 0,
            awaits_cluster: true,
            former_cluster: FormerCluster::default(),
            is_logged: false,
            reserved: BTreeMap::new(),
            limits: Limits::default(),
            grace: Time::from_secs(30.0),
            gate: None,
            audit: None,
            saved: None,
            is_in_testbed: false,
        }
    }
}

/// How to join a game.
#[non_exhaustive]
pub struct Joining {
    /// The workspace to run. By default it is the first with a free slot that the secret admits to.
    pub workspace: Option<String>,
    /// The `node` hint of the node to run. By default it is the workspace's first that is free.
    pub node: Option<String>,
    /// The actor that the joining game plays itself.
    pub plays: Plays,
    /// Text for the host's [`Gate`], such as a login ticket, of at most 2 KiB.
    pub credentials: String,
    /// A secret that the player keeps. The host recognises a returning player by it, and keeps their entities
    /// [while they are away](Hosting::grace). It never leaves this process.
    pub player_key: Option<Secret>,
    /// The `wire_seed` of this release of the game. It must be the host's.
    pub wire_seed: Option<u64>,
    /// What behaviours may read. By default that is nothing, since the host decides what they ask for.
    pub assets: Assets,
    /// The host's plans in order, if this process has them already. The RON that the host sends is then not parsed.
    pub known_plans: Vec<Arc<Plan>>,
    /// Whether the driver calls [`Session::listen`](crate::Session::listen) once it is [seated](crate::Notice::Seated). A
    /// server of a cluster then waits for that, and gets direct links. Otherwise the host relays for it.
    pub will_listen: bool,
    /// Whether the testbed is the driver. The client then has a disk, and direct links to other clients.
    #[doc(hidden)]
    pub is_in_testbed: bool,
    /// Whether the local clock is known to equal the host's, so that the client need not estimate the offset.
    #[doc(hidden)]
    pub has_shared_clock: bool,
}

impl Default for Joining {
    fn default() -> Self {
        Self {
            workspace: None,
            node: None,
            plays: Plays::Nobody,
            credentials: String::new(),
            player_key: None,
            wire_seed: None,
            assets: Assets::none(),
            known_plans: Vec::new(),
            will_listen: false,
            is_in_testbed: false,
            has_shared_clock: false,
        }
    }
}
