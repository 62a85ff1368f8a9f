//! How much each node runs the rules in a frame, and how far it guesses.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Tick, Time, Turn};

const FRAME: Time = Time::from_secs(1.0 / 60.0);
/// A stock module runs 240 ticks at once. This has room to catch up by as many, to guess as many, and for operations.
const MOST_EVALUATIONS: usize = 600;

#[derive(Default)]
pub(crate) struct Workload {
    /// When each node's present frame began, and the evaluations since.
    frames: BTreeMap<NodeId, (Time, usize)>,
    /// The furthest tick that a player has guessed at, and when it first did.
    pub(crate) frontier: Option<(Tick, Time)>,
}

impl Workload {
    pub(crate) fn note_guess(&mut self, now: Time, turn: &Turn) {
        if let Turn::Step(tick) = *turn
            && self.frontier.is_none_or(|(furthest, _)| tick > furthest)
        {
            self.frontier = Some((tick, now));
        }
    }

    /// The error is the end of a sentence about the node.
    pub(crate) fn count(&mut self, now: Time, node: NodeId, turn: &Turn) -> Result<(), String> {
        let (began, evaluations) = self.frames.entry(node).or_insert((now, 0));
        if now - *began >= FRAME {
            (*began, *evaluations) = (now, 0);
        }
        *evaluations += usize::from(!matches!(turn, Turn::Refusal(..)));
        if *evaluations > MOST_EVALUATIONS {
            return Err(format!("runs the rules more than {MOST_EVALUATIONS} times in one frame"));
        }
        Ok(())
    }
}
