//! Whether every change reaches its readers, and every request is answered.

use serde::{Deserialize, Serialize};

use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StalestMs {}

#[typetag::serde]
impl Metric for StalestMs {
    fn definition(&self) -> Definition {
        let about = "The greatest age of a change that a reader should have had, and had not got.";
        Definition::new("stalest_ms", "ms", Summary::Max, about)
            .called("age of the oldest missed change")
            .better(Better::Lower)
            .only(Topic::Stale)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Stale(age) = sight {
            tally.add(age.ms());
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Unanswered {}

#[typetag::serde]
impl Metric for Unanswered {
    fn definition(&self) -> Definition {
        let about = "The share of writes and operations that had no answer after 10 s.";
        Definition::new("unanswered", "share", Summary::Mean, about)
            .called("share of unanswered requests")
            .better(Better::Lower)
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add_total(totals.late_answers.sum, totals.late_answers.count);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Disconnects {}

#[typetag::serde]
impl Metric for Disconnects {
    fn definition(&self) -> Definition {
        let about = "The share of players who lost their connection to the game.";
        Definition::new("disconnects", "share", Summary::Mean, about)
            .called("share of disconnected players")
            .better(Better::Lower)
            .only(Topic::Answer)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Departure { was_disconnected } = sight {
            tally.add(f64::from(*was_disconnected));
        }
    }
}
