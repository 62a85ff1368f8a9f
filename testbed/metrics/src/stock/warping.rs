//! Corrections that a player sees as snaps.

use serde::{Deserialize, Serialize};

use super::{DISTANCE, RATE};
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct WarpsHz {}

#[typetag::serde]
impl Metric for WarpsHz {
    fn definition(&self) -> Definition {
        let about =
            "Warps a second, for each entity: corrections that move it further than the warp threshold at once.";
        Definition::new("warps_hz", RATE, Summary::PerEntitySecond, about)
            .called("rate of warps")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Warp)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::WarpShown { is_own: false } = sight {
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
            .called("mean size of a warp")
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

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OwnWarpsHz {}

#[typetag::serde]
impl Metric for OwnWarpsHz {
    fn definition(&self) -> Definition {
        let about = "Warps a second of each of a player's own entities: its mispredictions.";
        Definition::new("own_warps_hz", RATE, Summary::PerOwnEntitySecond, about)
            .called("rate of own warps")
            .better(Better::Lower)
            .of_positions()
            .only(Topic::Warp)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::WarpShown { is_own: true } = sight {
            tally.add(1.0);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OwnWarpMagnitude {}

#[typetag::serde]
impl Metric for OwnWarpMagnitude {
    fn definition(&self) -> Definition {
        let about = "The mean size of a warp of a player's own entity.";
        Definition::new("own_warp_magnitude", DISTANCE, Summary::Mean, about)
            .called("mean size of an own warp")
            .better(Better::Lower)
            .of_mishaps()
            .of_positions()
            .only(Topic::Warp)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::OwnWarp(distance) = sight {
            tally.add(*distance);
        }
    }
}
