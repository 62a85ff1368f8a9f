//! What a player's link carries.

use serde::{Deserialize, Serialize};

use super::RATE;
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct WireBytesPerS {}

#[typetag::serde]
impl Metric for WireBytesPerS {
    fn definition(&self) -> Definition {
        let about =
            "Bytes a second on a player's link, both ways, with headers, acknowledgements, heartbeats and repeats.";
        Definition::new("wire_bytes_per_s", "bytes per second", Summary::PerReplicaSecond, about)
            .called("traffic on the wire")
            .better(Better::Lower)
            .only(Topic::Wire)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Wire { bytes, .. } = sight {
            tally.add(*bytes);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PacketsPerS {}

#[typetag::serde]
impl Metric for PacketsPerS {
    fn definition(&self) -> Definition {
        let about = "UDP packets a second on a player's link, both ways.";
        Definition::new("packets_per_s", RATE, Summary::PerReplicaSecond, about)
            .called("rate of packets")
            .better(Better::Lower)
            .only(Topic::Wire)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Wire { packets, .. } = sight {
            tally.add(*packets);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LinkOverflow {}

#[typetag::serde]
impl Metric for LinkOverflow {
    fn definition(&self) -> Definition {
        let about = "The share of packets that found a player's link full.";
        Definition::new("link_overflow", "share", Summary::Mean, about)
            .called("share of packets that overflow the link")
            .better(Better::Lower)
            .only(Topic::Wire)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Queued { packets, overflowed } = sight {
            tally.add_total(*overflowed as f64, *packets as usize);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct DeferredUpdates {}

#[typetag::serde]
impl Metric for DeferredUpdates {
    fn definition(&self) -> Definition {
        let about = "The share of due updates that their sender held back, because the link was full.";
        Definition::new("deferred_updates", "share", Summary::Mean, about)
            .called("share of updates that wait for the link")
            .better(Better::Lower)
            .only(Topic::Wire)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Flushed { due, deferred } = sight {
            tally.add_total(*deferred as f64, *due);
        }
    }
}
