use std::sync::Arc;

use plugsync_recordings::{Latency, LatencyOptions, TimeUnit, read_latency};
use plugsync_workspace_model::{Assets, FilePath, Positive, Problem};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Delay, Draw};
use crate::{Level, RecordedOutages};

/// Replays a user's latency file.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Trace {
    file: FilePath,
    sample_ms: Option<Positive>,
    host: Option<String>,
    #[serde(default)]
    one_way: bool,
    delay: Option<String>,
    delay_unit: Option<TimeUnit>,
    time: Option<String>,
    time_unit: Option<TimeUnit>,
    header: Option<Vec<String>>,
    #[serde(skip)]
    latency: Option<Arc<Latency>>,
}

#[typetag::serde]
impl Delay for Trace {
    fn load(&self, assets: &mut Assets) -> Result<Option<Box<dyn Delay>>, Problem> {
        let Self { file, sample_ms, host, one_way, delay, delay_unit, time, time_unit, header, .. } = self.clone();
        let options = LatencyOptions {
            sample_ms: sample_ms.map(Positive::get),
            host,
            one_way,
            delay,
            delay_unit,
            time,
            time_unit,
            header,
        };
        let name = file.path().display();
        let latency = assets.load(&file, &format!("{options:?}"), |bytes| {
            read_latency(bytes, &options).map_err(|error| Problem::new(error.in_file(&name), error.help))
        });
        let latency = latency.map_err(|problem| problem.at("file"))?;
        for warning in &latency.warnings {
            assets.warn(format!("{name}: {warning}"));
        }
        Ok(Some(Box::new(Self { latency: Some(latency), ..self.clone() })))
    }

    fn loss(&self) -> f64 {
        self.latency.as_ref().map_or(0.0, |latency| latency.one_way_loss())
    }

    fn outages(&self) -> Option<RecordedOutages> {
        self.latency.as_ref().and_then(|latency| RecordedOutages::new(&latency.outages, latency.duration_s))
    }

    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        let Some(latency) = &self.latency else { return 0.0 };
        let offset_s = draw.link.named("trace").random().random::<f64>() * latency.duration_s;
        latency.one_way_ms_at(offset_s + draw.sent.secs())
    }

    /// A trace ignores `correlation_ms`, because its file already has its own correlation.
    fn at_level_ms(&self, _: Level, draw: &mut Draw) -> f64 {
        self.draw_ms(draw)
    }
}
