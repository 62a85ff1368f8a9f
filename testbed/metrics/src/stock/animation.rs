//! How movement looks from one frame to the next.

use serde::{Deserialize, Serialize};

use super::{DISTANCE, RATE};
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AnimationRate {}

#[typetag::serde]
impl Metric for AnimationRate {
    fn definition(&self) -> Definition {
        let about = "The mean distance moved in a frame in which the entity moved. Lower is smoother.";
        Definition::new("animation_rate", DISTANCE, Summary::Mean, about)
            .called("mean step")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add_total(totals.steps.sum, totals.steps.count);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AnimationHz {}

#[typetag::serde]
impl Metric for AnimationHz {
    fn definition(&self) -> Definition {
        let about = "Frames a second in which the entity moved.";
        Definition::new("animation_hz", RATE, Summary::PerEntitySecond, about)
            .called("rate of frames with movement")
            .better(Better::Higher)
            .of_positions()
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add(totals.steps.count as f64);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Stutter {}

#[typetag::serde]
impl Metric for Stutter {
    fn definition(&self) -> Definition {
        let about = "How unevenly entities move: the root mean square difference between shown and true steps.";
        Definition::new("stutter", DISTANCE, Summary::RootMean, about)
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add_total(totals.slips_squared.sum, totals.slips_squared.count);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct JumpsHz {}

#[typetag::serde]
impl Metric for JumpsHz {
    fn definition(&self) -> Definition {
        let about =
            "Visible jumps a second, for each entity: frames whose step is off by more than the warp threshold.";
        Definition::new("jumps_hz", RATE, Summary::PerEntitySecond, about)
            .called("rate of visible jumps")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Totals)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Totals(totals) = sight {
            tally.add(totals.jumps);
        }
    }
}
