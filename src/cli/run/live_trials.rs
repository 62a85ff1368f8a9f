use plugsync_runtime::Probe;
use plugsync_testbed::{Trial, TrialError};
use tokio::sync::watch;

/// The driver of `--live`, under which the first trial to fail ends all the others.
///
/// A trial that is cut short has no error of its own. Its figures go unused, since the study fails with the first
/// trial's error.
pub(super) fn driver() -> impl Fn(&Trial, &mut dyn Probe) -> Result<(), TrialError> + Sync {
    let has_failed = watch::Sender::new(false);
    move |trial, probe| {
        let another_fails = async {
            // Waiting fails only if the sender is dropped, and this closure owns the sender.
            let _ = has_failed.subscribe().wait_for(|has_failed| *has_failed).await;
        };
        plugsync_live::run_until(trial, probe, another_fails).inspect_err(|_| has_failed.send_modify(|it| *it = true))
    }
}
