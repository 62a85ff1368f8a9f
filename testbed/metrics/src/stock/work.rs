//! How often the rules run.

use serde::{Deserialize, Serialize};

use super::RATE;
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RollbacksHz {}

#[typetag::serde]
impl Metric for RollbacksHz {
    fn definition(&self) -> Definition {
        let about = "Times a second that a replica goes back, and runs again what it had predicted.";
        Definition::new("rollbacks_hz", RATE, Summary::PerReplicaSecond, about)
            .called("rate of rollbacks")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Rules)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Rollback { .. } = sight {
            tally.add(1.0);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RollbackTicks {}

#[typetag::serde]
impl Metric for RollbackTicks {
    fn definition(&self) -> Definition {
        let about = "The mean number of ticks that a rollback goes back.";
        Definition::new("rollback_ticks", "ticks", Summary::Mean, about)
            .called("depth of a rollback")
            .better(Better::Lower)
            .of_mishaps()
            .of_rules()
            .only(Topic::Rules)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Rollback { ticks } = sight {
            tally.add(*ticks as f64);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ServerEvaluationsHz {}

#[typetag::serde]
impl Metric for ServerEvaluationsHz {
    fn definition(&self) -> Definition {
        let about = "Operations and steps that the rules run a second, at the authority.";
        Definition::new("server_evaluations_hz", RATE, Summary::PerAuthoritySecond, about)
            .called("work of the server's rules")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Rules)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Evaluation { is_authority: true } = sight {
            tally.add(1.0);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ClientEvaluationsHz {}

#[typetag::serde]
impl Metric for ClientEvaluationsHz {
    fn definition(&self) -> Definition {
        let about = "Operations and steps that the rules run a second, at each other replica.";
        Definition::new("client_evaluations_hz", RATE, Summary::PerReplicaSecond, about)
            .called("work of a client's rules")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Rules)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Evaluation { is_authority: false } = sight {
            tally.add(1.0);
        }
    }
}
