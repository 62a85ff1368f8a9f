//! Finds how large the field is. No architecture states that, and a view that grew during play would distract.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugsync_metrics::Setup;
use plugsync_testbed::{Simulation, Trial};
use plugsync_workspace_model::{DVec3, Time};

use super::player::Player;
use super::spectator::{Lookout, Spectator};

const GLANCE_S: f64 = 0.1;
const MOST_GLANCES: u32 = 1200;
const MOST_TIME: Duration = Duration::from_millis(300);

/// The least and the greatest x and y that entities reach while bots play alone for a while.
pub(super) fn survey(trial: &Trial, player: Player) -> Option<[[f64; 2]; 2]> {
    let setup = Setup { metrics: Vec::new(), warmup: Time::MAX, warp_threshold: 0.0 };
    let (start, spectator) = (Instant::now(), RefCell::new(Spectator::new(trial, &setup, player)));
    let mut lookout = Lookout(&spectator);
    let mut game =
        Simulation::start(Arc::clone(&trial.plan), trial.network.clone(), trial.seed, Some(&mut lookout)).ok()?;
    let mut corners: Option<[DVec3; 2]> = None;
    for glance in (1..=MOST_GLANCES).take_while(|_| start.elapsed() < MOST_TIME) {
        // The game that is played reports its own faults.
        let Ok(()) = game.run_until(Time::from_secs(f64::from(glance) * GLANCE_S)) else { break };
        for at in spectator.borrow().layers(Time::ZERO).iter().flat_map(|layer| layer.truth.positions()) {
            corners = Some(corners.map_or([*at; 2], |[least, most]| [least.min(*at), most.max(*at)]));
        }
    }
    corners.map(|corners| corners.map(|corner| corner.truncate().to_array()))
}
