//! The driver of `--live`, under which the first trial to fail ends them all.

use std::sync::LazyLock;

use plugsync_runtime::Probe;
use plugsync_testbed::{Trial, TrialError};
use tokio::sync::watch;

/// A driver is a plain function, and a process runs one study.
static HAS_FAILED: LazyLock<watch::Sender<bool>> = LazyLock::new(watch::Sender::default);

/// A trial that is cut short has no error of its own. Its figures go unused, since the study fails with the other's.
pub(super) fn run(trial: &Trial, probe: &mut dyn Probe) -> Result<(), TrialError> {
    let another_fails = async { drop(HAS_FAILED.subscribe().wait_for(|has_failed| *has_failed).await) };
    plugsync_live::run_until(trial, probe, another_fails).inspect_err(|_| HAS_FAILED.send_modify(|it| *it = true))
}
