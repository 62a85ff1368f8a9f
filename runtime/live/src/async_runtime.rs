//! A tokio runtime whose timers are accurate to a millisecond on every system.

use std::io;
use std::sync::Arc;

use plugsync_timer::{ARE_TIMEOUTS_COARSE, HighResolutionTimer};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

/// A runtime that runs on the thread that blocks on it.
pub fn current_thread_runtime() -> io::Result<Runtime> {
    build(&mut Builder::new_current_thread())
}

/// A runtime with one thread of its own.
pub fn quic_thread_runtime() -> io::Result<Runtime> {
    build(Builder::new_multi_thread().worker_threads(1).thread_name("plugsync-quic"))
}

fn build(builder: &mut Builder) -> io::Result<Runtime> {
    let runtime = builder.enable_all().build()?;
    if ARE_TIMEOUTS_COARSE {
        // A runtime fires the timers that are due whenever a task wakes it.
        let (woken, wake) = (Arc::new(Notify::new()), |woken: Arc<Notify>| move || woken.notify_one());
        let timer = HighResolutionTimer::start(wake(Arc::clone(&woken)))?;
        runtime.spawn(async move {
            let _timer = timer;
            loop {
                woken.notified().await;
            }
        });
    }
    Ok(runtime)
}
