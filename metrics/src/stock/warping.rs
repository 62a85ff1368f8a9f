//! Corrections that a player sees as snaps.

use serde::{Deserialize, Serialize};

use super::{DISTANCE, RATE};
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct WarpsHz {}

#[typetag::serde]
impl Metric for WarpsHz {
    fn definition(&self) -> Definition {
        let about = "Warps a second, for each entity and reader.";
        Definition::new("warps_hz", RATE, Summary::PerEntitySecond, about)
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Warp)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Warp(_) = sight {
            tally.add(1.0);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct WarpMagnitude {}

#[typetag::serde]
impl Metric for WarpMagnitude {
    fn definition(&self) -> Definition {
        let about = "The mean size of a warp.";
        Definition::new("warp_magnitude", DISTANCE, Summary::Mean, about)
            .better(Better::Lower)
            .of_mishaps()
            .of_positions()
            .only(Topic::Warp)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Warp(distance) = sight {
            tally.add(*distance);
        }
    }
}
