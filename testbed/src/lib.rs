//! The virtual-time driver. It runs a session for each node, moves their bytes over emulated links, and tells them the time.

mod capacity;
mod disk;
mod error;
mod event_loop;
mod event_queue;
pub mod joining;
mod messages;
mod outages;
mod process;
mod router;
mod simulation;
mod topology;
mod transport;
mod trial;
mod true_time;

use std::sync::Arc;

use plugsync_runtime::Probe;
use plugsync_workspace_model::Time;

pub use error::TrialError;
pub use outages::Outage;
pub use simulation::{OVERTIME_STEP, Simulation, SimulationOptions};
pub use topology::Topology;
pub use trial::{Change, Trial};
pub use true_time::TrueTime;

/// Runs a trial to its end in virtual time, and on for as long as the probe awaits an answer.
pub fn run(trial: &Trial, probe: &mut dyn Probe) -> Result<(), TrialError> {
    let mut warm_up = Some(probe.warm_up());
    let options = SimulationOptions { timeout: trial.timeout, ..SimulationOptions::default() };
    let mut simulation =
        Simulation::start_with(options, Arc::clone(&trial.plan), trial.network.clone(), trial.seed, Some(probe))?;
    let mut run_until = |simulation: &mut Simulation<'_>, end: Time| {
        if let Some(warm_up) = warm_up.take_if(|warm_up| *warm_up <= end) {
            simulation.run_until(warm_up)?;
            simulation.report_traffic();
        }
        simulation.run_until(end)
    };
    for (at, change) in trial.changes.iter().filter(|(at, _)| *at < trial.duration) {
        run_until(&mut simulation, *at)?;
        match change {
            Change::Join(workspace) => simulation.join(*workspace)?,
            Change::Leave(workspace) => simulation.leave(*workspace)?,
            Change::Crash(workspace) => simulation.crash(*workspace),
            Change::Restart(_) => simulation.restart()?,
            Change::Drain(workspace) => simulation.drain(*workspace)?,
            Change::Evolve(plan) => simulation.evolve(plan)?,
        }
    }
    run_until(&mut simulation, trial.duration)?;
    simulation.report_traffic();
    simulation.run_overtime()
}
