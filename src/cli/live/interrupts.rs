use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC, ctrl_c};

/// Ctrl-C and, where there is one, a service manager's request to stop. None is missed from the time it is made.
pub(in crate::cli) struct Interrupts {
    #[cfg(unix)]
    signals: [Signal; 2],
    #[cfg(windows)]
    ctrl_c: CtrlC,
}

#[cfg(unix)]
impl Interrupts {
    pub(in crate::cli) fn catch() -> io::Result<Self> {
        Ok(Self { signals: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
    }

    pub(in crate::cli) async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.signals;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
impl Interrupts {
    pub(in crate::cli) fn catch() -> io::Result<Self> {
        Ok(Self { ctrl_c: ctrl_c()? })
    }

    pub(in crate::cli) async fn next(&mut self) {
        self.ctrl_c.recv().await;
    }
}
