//! Counts how often each node runs the rules in a frame, and how far ahead the first player predicts.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Tick, Time, Turn};

const FRAME: Time = Time::from_secs(1.0 / 60.0);
/// The most evaluations allowed in a frame. A stock module runs up to 240 ticks at once, so this leaves room to catch
/// up by 240, to predict 240 more, and to run operations.
const MAX_EVALUATIONS: usize = 600;

#[derive(Default)]
pub(crate) struct EvaluationCounter {
    /// When each node's current frame began, and its evaluations since then.
    frames: BTreeMap<NodeId, (Time, usize)>,
    /// The furthest tick that the first player has predicted, and when it first did so.
    pub(crate) furthest_prediction: Option<(Tick, Time)>,
}

impl EvaluationCounter {
    pub(crate) fn note_prediction(&mut self, now: Time, turn: &Turn) {
        if let Turn::Step(tick) = *turn
            && self.furthest_prediction.is_none_or(|(furthest, _)| tick > furthest)
        {
            self.furthest_prediction = Some((tick, now));
        }
    }

    /// Counts one evaluation. The error is the rest of a sentence that starts with the node's name.
    pub(crate) fn count(&mut self, now: Time, node: NodeId, turn: &Turn) -> Result<(), String> {
        let (began, evaluations) = self.frames.entry(node).or_insert((now, 0));
        if now - *began >= FRAME {
            (*began, *evaluations) = (now, 0);
        }
        *evaluations += usize::from(!matches!(turn, Turn::Refusal(..)));
        if *evaluations > MAX_EVALUATIONS {
            return Err(format!("runs the rules more than {MAX_EVALUATIONS} times in one frame"));
        }
        Ok(())
    }
}
