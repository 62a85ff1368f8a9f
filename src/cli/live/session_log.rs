//! Keeps the session log, if there is one, informed of what a live node does.

use plugsync_live::LiveNode;
use plugsync_refinery::Plan;
use plugsync_runtime::Probe;
use plugsync_storage::LogWriter;
use plugsync_workspace_model::Problem;

pub(super) fn probe_of(log: &mut Option<LogWriter>) -> Option<&mut dyn Probe> {
    log.as_mut().map(|log| log as _)
}

/// Changes the game to a plan that follows its current one, and records the change in the session log.
pub(super) fn evolve(live_node: &mut LiveNode, next: &Plan, log: &mut Option<LogWriter>) -> Result<(), Problem> {
    if let Some(log) = log {
        log.log_next_plan(next);
    }
    live_node.evolve(next, probe_of(log))
}
