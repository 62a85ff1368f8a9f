//! What stands for one process of a live game: a session, with its clock.

use plugsync_links::LocalClock;
use plugsync_runtime::{Input, Node, Probe, Session};
use plugsync_workspace_model::{NodeId, Time};

use crate::true_time::TrueTime;

/// Its methods take and give true times.
pub(crate) struct Process {
    pub(crate) id: NodeId,
    /// `None` once the process has stopped.
    pub(crate) session: Option<Box<Session>>,
    /// Whether it has stopped for any reason but a crash or an outage of the host. Such a player does not return after a restart.
    pub(crate) has_left: bool,
    /// `None` if it has the true time.
    pub(crate) clock: Option<LocalClock>,
    /// The `Tick` event that counts. Any other for this process is out of date.
    pub(crate) tick: Option<Time>,
}

impl Process {
    /// The process's node, while that is running.
    pub(crate) fn node(&self) -> Option<&Node> {
        self.session.as_ref()?.node()
    }

    /// Gives the session an input, unless the process has stopped.
    #[inline(always)]
    pub(crate) fn handle(&mut self, now: Time, input: Input<'_>, probe: Option<&mut (dyn Probe + '_)>) {
        let Some(session) = &mut self.session else { return };
        let Some(clock) = self.clock else { return session.handle_observed(now, input, probe) };
        let mut probe = probe.map(|probe| TrueTime { now, probe });
        session.handle_observed(clock.reading(now), input, probe.as_mut().map(|probe| probe as &mut dyn Probe));
    }

    /// When the session's next timer is due.
    #[inline(always)]
    pub(crate) fn next_tick(&self, now: Time) -> Option<Time> {
        let due = self.session.as_ref()?.next_tick()?;
        Some(self.clock.map_or(due, |clock| clock.reaches(due)).max(now))
    }
}
