//! The child processes that this process starts: for a workspace with several nodes, for a cluster, and for gateways.

use std::process::Child;
use std::time::{Duration, Instant};

use plugsync_workspace_model::document::Diagnostic;

use super::JoinCommand;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long children get to stop by themselves, once they have been told that the game is over.
const EXIT_GRACE: Duration = Duration::from_secs(4);

/// The child processes, each with the name of its node.
#[derive(Default)]
pub(super) struct ChildProcesses(Vec<(String, Child)>);

impl ChildProcesses {
    pub(super) fn start(&mut self, name: String, command: &JoinCommand) -> Result<(), Diagnostic> {
        self.0.retain_mut(|(_, child)| !matches!(child.try_wait(), Ok(Some(status)) if status.success()));
        let child = command.spawn().map_err(|error| {
            let message = format!("cannot start a process for {name}: {error}");
            Diagnostic::new(message, "use `--alone`, and start it yourself")
        })?;
        self.0.push((name, child));
        Ok(())
    }

    /// Waits for a child to fail, and returns the name of its node.
    pub(super) async fn failure(&mut self) -> String {
        loop {
            for (name, child) in &mut self.0 {
                if matches!(child.try_wait(), Ok(Some(status)) if !status.success()) {
                    return name.clone();
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub(super) async fn finish(self) {
        let deadline = Instant::now() + EXIT_GRACE;
        for (_, mut child) in self.0 {
            while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            // This fails if the child has already ended, which is fine.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
