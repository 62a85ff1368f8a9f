use plugsync::metrics::{Better, Definition, Metric, Sight, Summary, Tally};
use plugsync::model::Positive;
use serde::{Deserialize, Serialize};

/// How often a shot at the shown position would hit.
#[derive(Debug, Serialize, Deserialize)]
struct NearShare {
    radius: Positive,
}

#[typetag::serde]
impl Metric for NearShare {
    fn definition(&self) -> Definition {
        let about = "The share of entity-frames that are shown within the radius of the truth.";
        Definition::new("near_share", "share", Summary::Mean, about).better(Better::Higher).of_positions()
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Frame(frame) = sight {
            for error in frame.errors {
                tally.add(f64::from(*error <= self.radius.get()));
            }
        }
    }
}
