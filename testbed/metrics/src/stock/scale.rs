//! Server load and response time in a large world. These metrics are measured only if an experiment lists them.

use plugsync_workspace_model::Count;
use serde::{Deserialize, Serialize};

use super::RATE;
use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
struct InterestWork {}

#[typetag::serde]
impl Metric for InterestWork {
    fn definition(&self) -> Definition {
        let about = "Tiles, entities and cells of the map that interest management examines a second.";
        Definition::new("interest_work", RATE, Summary::PerAuthoritySecond, about)
            .called("work of interest management")
            .better(Better::Lower)
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Search(work) = sight {
            tally.add(*work as f64);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct ResponseMs {
    /// The percentile to report. Without one, the metric is the mean.
    percentile: Option<Count<99>>,
}

#[typetag::serde]
impl Metric for ResponseMs {
    fn definition(&self) -> Definition {
        let (name, summary) = match self.percentile.map(Count::get) {
            Some(percentile) => {
                (format!("response_p{percentile}_ms"), Summary::Quantile(f64::from(percentile) / 100.0))
            }
            None => ("response_ms".into(), Summary::Mean),
        };
        let about = "The time from a player's operation until its final verdict is back, whatever the frame rate.";
        Definition::new(&name, "ms", summary, about)
            .called("response time")
            .better(Better::Lower)
            .of_rules()
            .only(Topic::Feedback)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Response(time) = sight {
            tally.add(time.ms());
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct ServerBytesPerS {}

#[typetag::serde]
impl Metric for ServerBytesPerS {
    fn definition(&self) -> Definition {
        let about = "Encoded bytes a second that all servers together receive and send.";
        Definition::new("server_bytes_per_s", "bytes per second", Summary::PerAuthoritySecond, about)
            .called("servers' payload")
            .better(Better::Lower)
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::ServerTraffic(bytes) = sight {
            tally.add(*bytes as f64);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct HandOversHz {}

#[typetag::serde]
impl Metric for HandOversHz {
    fn definition(&self) -> Definition {
        let about = "Entities and players that change masters in a second.";
        Definition::new("hand_overs_hz", RATE, Summary::PerAuthoritySecond, about)
            .called("rate of hand-overs")
            .better(Better::Lower)
            .only(Topic::Servers)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::HandOvers(count) = sight {
            tally.add(*count as f64);
        }
    }
}
