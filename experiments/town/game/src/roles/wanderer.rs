use plugsync_workspace_model::Random;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::{Intention, Operation, Role, Situation};

/// The probability of saying a line, in each frame.
const REMARK_PROBABILITY: f64 = 0.005;

/// Walks from one random place to the next, and now and then says one of its lines.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Wanderer {
    #[serde(default)]
    lines: Vec<String>,
}

#[typetag::serde]
impl Role for Wanderer {
    fn decide(&self, _: &Situation<'_>, random: &mut Random) -> Intention {
        let line = self.lines.choose(random).filter(|_| random.random_bool(REMARK_PROBABILITY));
        line.map_or(Intention::Roam, |line| Intention::Do(Operation::Say { text: line.clone() }))
    }
}
