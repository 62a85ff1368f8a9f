//! The processes that this one starts, for a workspace whose hints span nodes, for a cluster, and for gateways.

use std::process::Child;
use std::time::{Duration, Instant};

use plugsync_workspace_model::document::Diagnostic;

use super::JoinCommand;

const GLANCE: Duration = Duration::from_millis(20);
/// How long children get to stop by themselves, once they have been told that the game is over.
const GRACE: Duration = Duration::from_secs(4);

/// Each with the name of its node.
#[derive(Default)]
pub(super) struct Children(Vec<(String, Child)>);

impl Children {
    pub(super) fn start(&mut self, name: String, command: &JoinCommand) -> Result<(), Diagnostic> {
        self.0.retain_mut(|(_, child)| !matches!(child.try_wait(), Ok(Some(status)) if status.success()));
        let child = command.spawn().map_err(|error| {
            let message = format!("cannot start a process for {name}: {error}");
            Diagnostic::new(message, "use `--alone`, and start it yourself")
        })?;
        self.0.push((name, child));
        Ok(())
    }

    /// Waits for a child to fail, and names it.
    pub(super) async fn failure(&mut self) -> String {
        loop {
            for (name, child) in &mut self.0 {
                if matches!(child.try_wait(), Ok(Some(status)) if !status.success()) {
                    return name.clone();
                }
            }
            tokio::time::sleep(GLANCE).await;
        }
    }

    pub(super) async fn finish(self) {
        let deadline = Instant::now() + GRACE;
        for (_, mut child) in self.0 {
            while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
                tokio::time::sleep(GLANCE).await;
            }
            // A child that has ended already makes this fail, which is as good.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
