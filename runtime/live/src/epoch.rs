use std::time::Instant;

use tokio::sync::watch;

/// The instant from which a trial or an emulated network counts its time. It is set once, and its clones share it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Epoch(watch::Sender<Option<Instant>>);

impl Epoch {
    /// Sets the epoch to now unless it is already set, and returns it.
    pub(crate) fn begin(&self) -> Instant {
        let now = Instant::now();
        self.0.send_if_modified(|start| {
            let was_unset = start.is_none();
            start.get_or_insert(now);
            was_unset
        });
        self.get().unwrap_or(now)
    }

    pub(crate) fn get(&self) -> Option<Instant> {
        *self.0.borrow()
    }

    /// Waits until the epoch is set.
    pub(crate) async fn begun(&self) -> Instant {
        // The wait fails only if no sender is left, and `self` is a sender.
        let _ = self.0.subscribe().wait_for(Option::is_some).await;
        self.begin()
    }
}
