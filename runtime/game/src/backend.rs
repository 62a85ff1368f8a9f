//! How a handle reaches its session.

use std::sync::mpsc;

use plugsync_runtime::{Notice, Probe, Session};
use plugsync_workspace_model::Time;

use crate::Participant;

/// Work for the place where a session runs.
pub type Job = Box<dyn FnOnce(&mut Participant, &mut dyn SessionDriver) + Send>;

/// Runs jobs for one session, in order.
#[cfg(not(target_family = "wasm"))]
pub trait Backend: Send + Sync {
    /// The job is dropped if the session's thread has ended.
    fn run(&mut self, job: Job);
}

/// Runs jobs for one session, in order.
#[cfg(target_family = "wasm")]
pub trait Backend {
    /// Runs the job at once.
    fn run(&mut self, job: Job);
}

/// What a job does with the session, given the local time and the driver's probe.
pub type SessionCall<'a> = dyn FnMut(&mut Session, Time, Option<&mut (dyn Probe + '_)>) + 'a;

/// A session's driver, as a job sees it.
pub trait SessionDriver {
    /// Calls the session with the local time, if its process is running, and carries out what results.
    fn with_session(&mut self, call: &mut SessionCall);

    /// The notices since the last call.
    fn take_notices(&mut self) -> Vec<Notice>;
}

impl dyn Backend {
    /// Runs a job, and waits for its result. `None` if the game's own code has panicked on the session's thread.
    pub(crate) fn call<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&mut Participant, &mut dyn SessionDriver) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, result) = mpsc::sync_channel(1);
        self.run(Box::new(move |participant, driver| drop(reply.send(job(participant, driver)))));
        result.recv().ok()
    }
}

impl dyn SessionDriver + '_ {
    /// `None` if the session's process is not running.
    pub(crate) fn call<T>(
        &mut self,
        call: impl FnOnce(&mut Session, Time, Option<&mut (dyn Probe + '_)>) -> T,
    ) -> Option<T> {
        let (mut call, mut result) = (Some(call), None);
        self.with_session(&mut |session, now, probe| result = call.take().map(|call| call(session, now, probe)));
        result
    }
}
