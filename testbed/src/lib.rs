//! The virtual-time driver. It moves bytes between nodes over emulated links, and tells them the time.

mod agenda;
mod capacity;
mod own_clock;
mod simulation;
mod station;
mod topology;
mod trial;
mod true_time;
mod wire_meter;

use std::sync::Arc;

use plugsync_runtime::{Fault, Probe};
use plugsync_workspace_model::Time;

pub use simulation::{OVERTIME_STEP, Simulation};
pub use topology::Topology;
pub use trial::{Change, Trial};
pub use true_time::TrueTime;

/// Why a trial could not finish.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TrialError {
    /// A plug-in misbehaved.
    #[error("at {:.3} s, {fault}", at.secs())]
    Node {
        /// When.
        at: Time,
        /// How.
        fault: Fault,
    },
    /// Messages pile up faster than they arrive.
    #[error("at {:.3} s, more than {} MiB of messages are on their way", .0.secs(), agenda::MOST_BYTES_IN_FLIGHT >> 20)]
    Flooded(Time),
    /// Events cause each other without time passing.
    #[error("at {:.3} s, modules answer each other without end", .0.secs())]
    Frozen(Time),
    /// A change does not fit the game as it is by then.
    #[error("at {:.3} s, {}", .0.secs(), .1)]
    Unfit(Time, String),
    /// A driver with real sockets could not keep the trial's nodes connected.
    #[error("{0}")]
    Disconnected(String),
}

/// Runs a trial to its end in virtual time, and on for as long as the probe awaits an answer.
pub fn run(trial: &Trial, probe: &mut dyn Probe) -> Result<(), TrialError> {
    let mut warm_up = Some(probe.warm_up());
    let mut simulation = Simulation::start(Arc::clone(&trial.plan), trial.network.clone(), trial.seed, Some(probe))?;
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
