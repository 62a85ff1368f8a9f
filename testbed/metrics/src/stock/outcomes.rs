//! The outcomes of the players' operations.

use plugsync_workspace_model::Outcome;
use serde::{Deserialize, Serialize};

use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Disagreement {}

#[typetag::serde]
impl Metric for Disagreement {
    fn definition(&self) -> Definition {
        let about = "The share of outcomes that a player was shown, and that were then decided otherwise.";
        Definition::new("disagreement", "share", Summary::Mean, about)
            .called("share of overturned outcomes")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Verdict)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        match sight {
            Sight::Verdict { shown: Ok(Outcome::Done), truth: Ok(Outcome::Done) } => {}
            Sight::Verdict { shown, truth } => tally.add(f64::from(shown != truth)),
            _ => {}
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Success {}

#[typetag::serde]
impl Metric for Success {
    fn definition(&self) -> Definition {
        let about = "The share that were won, of the operations that were won or lost: for shots, the hit rate.";
        Definition::new("success", "share", Summary::Mean, about)
            .called("share of attempts won")
            .better(Better::Higher)
            .of_rules()
            .only(Topic::Verdict)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Verdict { truth: Ok(outcome @ (Outcome::Won(_) | Outcome::Lost)), .. } = sight {
            tally.add(f64::from(*outcome != Outcome::Lost));
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Refused {}

#[typetag::serde]
impl Metric for Refused {
    fn definition(&self) -> Definition {
        let about = "The share of operations that were refused.";
        Definition::new("refused", "share", Summary::Mean, about)
            .called("share of refused operations")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Verdict)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Verdict { truth, .. } = sight {
            tally.add(f64::from(truth.is_err()));
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Violations {}

#[typetag::serde]
impl Metric for Violations {
    fn definition(&self) -> Definition {
        let about = "Breaches of the rules' invariants that arose in the authority's copy, in a whole trial.";
        Definition::new("violations", "count", Summary::Total, about)
            .called("count of broken invariants")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Rules)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Violations(count) = sight {
            tally.add(*count as f64);
        }
    }
}
