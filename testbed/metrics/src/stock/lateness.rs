//! Separates how late a reader's view is from how wrong it is. These metrics are measured only if an experiment lists
//! them.

use serde::{Deserialize, Serialize};

use super::DISTANCE;
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
struct LagMs {}

#[typetag::serde]
impl Metric for LagMs {
    fn definition(&self) -> Definition {
        let about = "How late the picture is: the delay of the truth that matches it best. Below zero, it is ahead.";
        Definition::new("lag_ms", "ms", Summary::Mean, about)
            .called("lateness")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Lag)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Lag { lag: Some(lag), entity_frames, .. } = *sight {
            tally.add_total(lag.ms() * entity_frames as f64, entity_frames);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct PathError {}

#[typetag::serde]
impl Metric for PathError {
    fn definition(&self) -> Definition {
        let about = "How wrong the picture is once its lateness is forgiven: the mean distance to the delayed truth.";
        Definition::new("path_error", DISTANCE, Summary::Mean, about)
            .called("error apart from lateness")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Lag)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Lag { error, entity_frames, .. } = *sight {
            tally.add_total(error * entity_frames as f64, entity_frames);
        }
    }
}
