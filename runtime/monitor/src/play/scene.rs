//! What is on the field at one moment.

use plugsync_refinery::Plan;
use plugsync_workspace_model::{Outcome, Time, Verdict, View, WorkspaceId};
use serde::Serialize;

/// One moment of the game.
#[derive(Debug)]
pub struct Scene<'a> {
    /// What runs.
    pub plan: &'a Plan,
    /// Whose entities are the player's own.
    pub player: WorkspaceId,
    /// The workspace whose first entity the keys steer, if any. It need not be the player's.
    pub steered: Option<WorkspaceId>,
    /// The time since the start.
    pub now: Time,
    /// One for each sync connector, in declared order.
    pub layers: Vec<Layer<'a>>,
    /// The latest verdicts, oldest first. Several scenes should repeat each, since a browser may skip some.
    pub news: &'a [News],
    /// Why the game has stopped, if it has.
    pub ending: Option<&'a str>,
}

/// The entities of one sync connector.
#[derive(Debug)]
pub struct Layer<'a> {
    /// The player's last completed read.
    pub shown: &'a View,
    /// The entities as they truly are.
    pub truth: &'a View,
    /// How long the player's present read has been waiting, if one is.
    pub waiting: Option<Time>,
}

/// A verdict on one of the player's operations.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct News {
    /// Rises with each.
    pub serial: u64,
    /// The sync connector's place.
    pub connector: usize,
    /// What the player is told.
    pub ruling: Ruling,
    /// What the player was first shown, if this corrects that.
    pub overturns: Option<Ruling>,
}

/// A verdict without its details.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is named after its verdict")]
pub enum Ruling {
    Done,
    Won,
    Lost,
    Refused,
}

impl From<Verdict> for Ruling {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Ok(Outcome::Done) => Self::Done,
            Ok(Outcome::Won(_)) => Self::Won,
            Ok(Outcome::Lost) => Self::Lost,
            Err(_) => Self::Refused,
        }
    }
}
