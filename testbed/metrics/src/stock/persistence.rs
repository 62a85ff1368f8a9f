//! What saving a store costs, and what a crash loses. These metrics are measured only if an experiment lists them.

use serde::{Deserialize, Serialize};

use super::{DISTANCE, RATE};
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
struct DiskWritesHz {}

#[typetag::serde]
impl Metric for DiskWritesHz {
    fn definition(&self) -> Definition {
        let about = "Entities that the server writes to its disk, or removes from it, in a second.";
        Definition::new("disk_writes_hz", RATE, Summary::PerAuthoritySecond, about)
            .called("rate of disk writes")
            .better(Better::Lower)
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Saving(writes) = sight {
            tally.add(*writes as f64);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct DiskCommitsHz {}

#[typetag::serde]
impl Metric for DiskCommitsHz {
    fn definition(&self) -> Definition {
        let about = "Transactions that the server makes durable in a second.";
        Definition::new("disk_commits_hz", RATE, Summary::PerAuthoritySecond, about)
            .called("rate of disk commits")
            .better(Better::Lower)
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Saving(_) = sight {
            tally.add(1.0);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct RecoveryError {}

#[typetag::serde]
impl Metric for RecoveryError {
    fn definition(&self) -> Definition {
        let about = "How far an entity is after a restart from where it was at the crash.";
        Definition::new("recovery_error", DISTANCE, Summary::Mean, about)
            .called("error after a restart")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Setback(distance) = sight {
            tally.add(*distance);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct RecoveryLosses {}

#[typetag::serde]
impl Metric for RecoveryLosses {
    fn definition(&self) -> Definition {
        let about = "Entities that a restart loses, brings back, or changes in more than their movement.";
        Definition::new("recovery_losses", "entities", Summary::Mean, about)
            .called("loss at a restart")
            .better(Better::Lower)
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Losses(count) = sight {
            tally.add(*count as f64);
        }
    }
}
