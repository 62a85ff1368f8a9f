use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll};

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

type Listener = Box<dyn FnMut(&mut Context<'_>) -> Poll<Option<()>> + Send>;

/// The signals to stop: Ctrl-C, a service manager's request, and the closing of the terminal. None is missed once this
/// value exists.
pub(in crate::cli) struct StopSignals(Vec<Listener>);

impl StopSignals {
    #[cfg(unix)]
    pub(in crate::cli) fn catch() -> io::Result<Self> {
        // If SIGHUP is ignored, a handler for it would undo `nohup`, for this process and for those that it starts.
        let hang_up = (!is_hang_up_ignored()).then(SignalKind::hangup);
        let mut listeners = Vec::<Listener>::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hang_up) {
            let mut signal = signal(kind)?;
            listeners.push(Box::new(move |context| signal.poll_recv(context)));
        }
        Ok(Self(listeners))
    }

    /// After a close or a shutdown event, tokio keeps Windows waiting until the process exits or Windows times out.
    #[cfg(windows)]
    pub(in crate::cli) fn catch() -> io::Result<Self> {
        let (mut interrupt, mut pause, mut close, mut shutdown) =
            (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
        Ok(Self(vec![
            Box::new(move |context| interrupt.poll_recv(context)),
            Box::new(move |context| pause.poll_recv(context)),
            Box::new(move |context| close.poll_recv(context)),
            Box::new(move |context| shutdown.poll_recv(context)),
        ]))
    }

    pub(in crate::cli) async fn next(&mut self) {
        poll_fn(|context| {
            if self.0.iter_mut().any(|listener| listener(context).is_ready()) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

/// Whether this process ignores SIGHUP. Asking the system takes unsafe code. But a child inherits an ignored signal, so
/// this tests whether a child survives sending SIGHUP to itself.
#[cfg(unix)]
fn is_hang_up_ignored() -> bool {
    std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).output().is_ok_and(|it| it.status.success())
}
