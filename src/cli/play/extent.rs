//! Finds how large the field is. No architecture states that, and a view that grew during play would distract.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugsync_metrics::Setup;
use plugsync_testbed::{Simulation, Trial};
use plugsync_workspace_model::{DVec3, Time};

use super::player::LocalPlayer;
use super::probe::{PlayProbe, PlayProbeHandle};

const SAMPLE_PERIOD_S: f64 = 0.1;
const MAX_SAMPLES: u32 = 1200;
const MAX_TIME: Duration = Duration::from_millis(300);

/// The minimum and the maximum corner of the area that entities reach while bots play alone for a while.
pub(super) fn measure(trial: &Trial, player: LocalPlayer) -> Option<[[f64; 2]; 2]> {
    let setup = Setup { metrics: Vec::new(), warmup: Time::MAX, warp_threshold: 0.0 };
    let (start, probe) = (Instant::now(), RefCell::new(PlayProbe::new(trial, &setup, player)));
    let mut probe_handle = PlayProbeHandle(&probe);
    let mut game =
        Simulation::start(Arc::clone(&trial.plan), trial.network.clone(), trial.seed, Some(&mut probe_handle)).ok()?;
    let mut corners: Option<[DVec3; 2]> = None;
    for sample in (1..=MAX_SAMPLES).take_while(|_| start.elapsed() < MAX_TIME) {
        // An error is ignored here, since the real game will meet and report it.
        let Ok(()) = game.run_until(Time::from_secs(f64::from(sample) * SAMPLE_PERIOD_S)) else { break };
        for at in probe.borrow().layers(Time::ZERO).iter().flat_map(|layer| layer.truth.positions()) {
            corners = Some(corners.map_or([*at; 2], |[min, max]| [min.min(*at), max.max(*at)]));
        }
    }
    corners.map(|corners| corners.map(|corner| corner.truncate().to_array()))
}
