//! What a scheme costs its players and its network.

use serde::{Deserialize, Serialize};

use super::RATE;
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FeedbackMs {}

#[typetag::serde]
impl Metric for FeedbackMs {
    fn definition(&self) -> Definition {
        let about = "The mean time from the start of a write or an operation until its own actor is shown it.";
        Definition::new("feedback_ms", "ms", Summary::Mean, about)
            .called("wait for feedback")
            .better(Better::Lower)
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add_total(totals.feedback_ms.sum, totals.feedback_ms.count);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct BytesPerS {}

#[typetag::serde]
impl Metric for BytesPerS {
    fn definition(&self) -> Definition {
        let about = "Encoded bytes a second, in both directions, for each replica.";
        Definition::new("bytes_per_s", "bytes per second", Summary::PerReplicaSecond, about)
            .called("payload")
            .better(Better::Lower)
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add(totals.bytes);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct UpdatesPerS {}

#[typetag::serde]
impl Metric for UpdatesPerS {
    fn definition(&self) -> Definition {
        let about = "Entity states sent a second, in both directions, for each replica.";
        Definition::new("updates_per_s", RATE, Summary::PerReplicaSecond, about)
            .called("rate of updates")
            .better(Better::Lower)
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add(totals.states);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StallMs {}

#[typetag::serde]
impl Metric for StallMs {
    fn definition(&self) -> Definition {
        let about = "Milliseconds of each second in which a reader waits for a read.";
        Definition::new("stall_ms", "ms per second", Summary::PerReaderSecond, about)
            .called("time spent stalled")
            .better(Better::Lower)
            .only(Topic::Stall)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Stall(time) = sight {
            tally.add(time.ms());
        }
    }
}
