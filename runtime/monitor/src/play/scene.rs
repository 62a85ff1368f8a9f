//! What is on the field at one moment.

use plugsync_refinery::Plan;
use plugsync_workspace_model::{Outcome, Time, Verdict, View, WorkspaceId};
use serde::Serialize;

/// One moment of the game.
#[derive(Debug)]
pub struct PlayScene<'a> {
    /// The running plan.
    pub plan: &'a Plan,
    /// The player's workspace instance, whose entities are drawn as the player's own.
    pub player: WorkspaceId,
    /// The workspace whose first entity the keys steer, if any. It need not be the player's.
    pub steered: Option<WorkspaceId>,
    /// The time since the start.
    pub now: Time,
    /// A layer for each sync connector, in declared order.
    pub layers: Vec<SceneLayer<'a>>,
    /// The latest verdicts, oldest first. Each should be repeated in several scenes, since a browser may skip scenes.
    pub news: &'a [VerdictEvent],
    /// Why the game has stopped, if it has.
    pub ending: Option<&'a str>,
}

/// The entities of one sync connector.
#[derive(Debug)]
pub struct SceneLayer<'a> {
    /// The player's last completed read.
    pub shown: &'a View,
    /// The entities as they truly are.
    pub truth: &'a View,
    /// How long the player's current read has been waiting, if a read is waiting.
    pub waiting: Option<Time>,
}

/// A verdict on one of the player's operations.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct VerdictEvent {
    /// A number that rises with each event.
    pub serial: u64,
    /// The index of the sync connector.
    pub connector: usize,
    /// The verdict that the player is shown.
    pub ruling: VerdictKind,
    /// The verdict that the player was first shown, if this event corrects it.
    pub overturns: Option<VerdictKind>,
}

/// A verdict without its details.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is named after its verdict")]
pub enum VerdictKind {
    Done,
    Won,
    Lost,
    Refused,
}

impl From<Verdict> for VerdictKind {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Ok(Outcome::Done) => Self::Done,
            Ok(Outcome::Won(_)) => Self::Won,
            Ok(Outcome::Lost) => Self::Lost,
            Err(_) => Self::Refused,
        }
    }
}
