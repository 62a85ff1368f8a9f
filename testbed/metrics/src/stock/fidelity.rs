//! How far the shown entities are from the true ones.

use serde::{Deserialize, Serialize};

use super::DISTANCE;
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Fidelity {}

#[typetag::serde]
impl Metric for Fidelity {
    fn definition(&self) -> Definition {
        let about = "The mean distance from shown to true position. Lower is better.";
        Definition::new("fidelity", DISTANCE, Summary::Mean, about)
            .called("mean error")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add_total(totals.errors.sum, totals.errors.count);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FidelityP95 {}

#[typetag::serde]
impl Metric for FidelityP95 {
    fn definition(&self) -> Definition {
        let about = "The 95th percentile of the distance from shown to true position.";
        Definition::new("fidelity_p95", DISTANCE, Summary::Quantile(0.95), about)
            .called("95th-percentile error")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Frame)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Frame(frame) = sight {
            tally.add_all(frame.errors);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Missing {}

#[typetag::serde]
impl Metric for Missing {
    fn definition(&self) -> Definition {
        let about = "The share of entity-frames with an entity that is wrongly shown, or wrongly not.";
        Definition::new("missing", "share", Summary::Mean, about)
            .called("share of entities missing or left over")
            .better(Better::Lower)
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add_total(totals.missing.sum, totals.missing.count);
        }
    }
}
