//! The virtual-time driver. It moves bytes between nodes over emulated links, and tells them the time.

mod agenda;
mod simulation;

use std::sync::Arc;

use plugsync_links::Network;
use plugsync_refinery::Plan;
use plugsync_runtime::{Fault, Probe};
use plugsync_workspace_model::{Seed, Time};

pub use simulation::Simulation;

/// One run of a plan on a network.
#[derive(Debug, Clone)]
pub struct Trial {
    /// What runs.
    pub plan: Arc<Plan>,
    /// What lies between its nodes.
    pub network: Network,
    /// What fixes every random choice.
    pub seed: Seed,
    /// How long it lasts.
    pub duration: Time,
}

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
}

/// Runs a trial to its end in virtual time.
pub fn run(trial: &Trial, probe: &mut dyn Probe) -> Result<(), TrialError> {
    Simulation::start(Arc::clone(&trial.plan), trial.network.clone(), trial.seed, Some(probe))?
        .run_until(trial.duration)
}
