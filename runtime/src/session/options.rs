//! What a host and a guest are started with.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_persistence::{Flag, Saved};
use plugsync_refinery::Plan;
use plugsync_workspace_model::{Assets, Problem, Seed, Time, WorkspaceId};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::seating::seat_of_host;
use crate::require_sole_authority;

/// Bytes that others cannot guess, from the operating system's generator.
pub type Secret = [u8; 16];

pub(super) fn is_same(ours: &Secret, theirs: &Secret) -> bool {
    ours.ct_eq(theirs).into()
}

/// A check of who may join, besides the secret. Its error is shown to the applicant. It must not block.
pub type Gate = Box<dyn FnMut(&Applicant<'_>) -> Result<(), String> + Send>;

/// Hears of each field that leaves its declared bounds. It must not block.
pub type AuditHook = Box<dyn FnMut(&Flag) + Send>;

/// A guest that knows the secret, and wants a seat.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Applicant<'a> {
    /// The workspace that it would run.
    pub workspace: &'a str,
    /// What it gave as [`Joining::credentials`].
    pub credentials: &'a str,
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

/// What a host allows each guest. A guest that goes past a limit is dropped.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// How long a guest, or the host, may leave the other without an answer.
    pub timeout: Time,
    /// Instances of workspaces at once, besides those that the game needs.
    pub players: usize,
    /// The size of one message from a player, and of all that a player owns in one of the host's stores.
    pub message_bytes: usize,
    /// Messages from a player, on average. Two seconds' worth may come at once.
    pub messages_per_s: f64,
    /// Bytes from a player, likewise.
    pub bytes_per_s: f64,
    /// Entities that a player owns in one of the host's stores.
    pub entities: usize,
}

impl Limits {
    /// For nodes that are the game's own. A message can be a whole store.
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

/// What guests must know to get in.
#[derive(Clone, Copy)]
pub struct Secrets {
    /// For a player's seat.
    pub players: Secret,
    /// For a node of the host's workspace or of another that holds an authority, and for a gateway.
    pub servers: Secret,
}

/// What a guest shows to get in.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pass {
    /// One of the host's [`Secrets`].
    pub secret: Secret,
    /// Guests of the same party run the nodes of one workspace instance. Each player needs a party of their own.
    pub party: Secret,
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
    /// Instances that are kept for these [parties](Pass::party), in whatever order they come.
    pub reserved: BTreeMap<Secret, WorkspaceId>,
    /// What each player is allowed.
    pub limits: Limits,
    /// A further check of each player.
    pub gate: Option<Gate>,
    /// What to do about a breach of a type's `bounds`, besides the notice.
    pub audit: Option<AuditHook>,
    /// The stored world to go on from. With one, the driver must carry out each [`Output::Save`](super::Output::Save).
    pub saved: Option<Saved>,
}

impl Hosting {
    /// Why the node that would host a plan could not save its world, if it could not.
    #[doc(hidden)]
    pub fn obstacle_to_saving(&self, plan: &Plan) -> Option<Problem> {
        require_sole_authority(plan, seat_of_host(plan, self).ok()?.0, "a stored world").err()
    }
}

impl Default for Hosting {
    fn default() -> Self {
        let (workspace, plays, least_players, reserved, limits, gate, audit, saved) = Default::default();
        Self { workspace, plays, seed: Seed::new(1), least_players, reserved, limits, gate, audit, saved }
    }
}

/// How to join a game.
#[non_exhaustive]
pub struct Joining {
    /// The workspace to run. By default it is the first that the secret gives a free seat in.
    pub workspace: Option<String>,
    /// The `node` hint of the node to run. By default it is the workspace's first that is free.
    pub node: Option<String>,
    /// The actor that the joining game plays itself.
    pub plays: Plays,
    /// Text for the host's [`Gate`], such as a login ticket, of at most 2 KiB.
    pub credentials: String,
    /// A secret that the player keeps. A stored world knows them again by it, and keeps what they own meanwhile.
    /// It never leaves this process.
    pub player_key: Option<Secret>,
    /// The `wire_seed` of this release of the game. It must be the host's.
    pub wire_seed: Option<u64>,
    /// What behaviours may read. By default that is nothing, since the host decides what they ask for.
    pub assets: Assets,
    /// The host's plans in order, if this process has them already. Then the host's RON is not read.
    pub known_plans: Vec<Arc<Plan>>,
}

impl Default for Joining {
    fn default() -> Self {
        let (workspace, node, plays, credentials, player_key, wire_seed, known_plans) = Default::default();
        Self { workspace, node, plays, credentials, player_key, wire_seed, assets: Assets::none(), known_plans }
    }
}
