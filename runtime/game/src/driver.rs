//! Drives a session over a [`Transport`], in real time.

use std::collections::VecDeque;

use plugsync_runtime::{Input, Notice, Output, Session};
use plugsync_workspace_model::{Problem, Time};
use web_time::Instant;

use crate::transport::Transport;
use crate::{Backend, Error, Job, Participant, SessionCall, SessionDriver};

/// If a game stops calling `update`, messages beyond this many are dropped.
const MAX_WAITING_MESSAGES: usize = 65_536;

struct Driver {
    session: Session,
    transport: Box<dyn Transport>,
    origin: Instant,
    notices: VecDeque<Notice>,
}

impl Driver {
    fn new(session: Session, transport: Box<dyn Transport>) -> Self {
        Self { session, transport, origin: Instant::now(), notices: VecDeque::new() }
    }

    fn now(&self) -> Time {
        Time::from_secs(self.origin.elapsed().as_secs_f64())
    }

    /// Handles what has arrived and what is due.
    fn work(&mut self) {
        let (session, origin) = (&mut self.session, self.origin);
        self.transport.poll(&mut |input| session.handle(Time::from_secs(origin.elapsed().as_secs_f64()), input));
        if self.session.next_tick().is_some_and(|due| due <= self.now()) {
            self.session.handle(self.now(), Input::Tick);
        }
        self.carry_out_outputs();
    }

    fn carry_out_outputs(&mut self) {
        self.session.take_outputs(|output| match output {
            Output::Send(to, delivery, bytes) => self.transport.send(to, delivery, bytes),
            Output::Allow(from, max_bytes) => self.transport.allow(from, max_bytes),
            Output::Close(connection) => self.transport.close(connection),
            Output::Notice(Notice::Message { .. }) if self.notices.len() >= MAX_WAITING_MESSAGES => {}
            Output::Notice(Notice::Parted { .. }) => {}
            Output::Notice(notice) => self.notices.push_back(notice),
            _ => {}
        });
        self.transport.flush();
    }
}

impl SessionDriver for Driver {
    fn with_session(&mut self, call: &mut SessionCall) {
        let now = self.now();
        call(&mut self.session, now, None);
        self.carry_out_outputs();
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        self.notices.drain(..).collect()
    }
}

impl Drop for Driver {
    /// Says goodbye, unless the game has panicked.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.session.handle(self.now(), Input::Leave);
            self.carry_out_outputs();
        }
    }
}

/// Runs a session on a thread of its own. Dropping it waits for that thread to say goodbye.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn start(
    make_session: impl FnOnce() -> Result<Session, Problem> + Send + 'static,
    transport: Box<dyn Transport>,
) -> Result<Box<dyn Backend>, Error> {
    use std::sync::mpsc::{self, RecvTimeoutError, Sender};
    use std::thread::{self, JoinHandle};
    use std::time::Duration;

    use plugsync_timer::{ARE_TIMEOUTS_COARSE, HighResolutionTimer};

    /// A transport has no way to wake the thread, so it is polled this often.
    const POLL_PERIOD: Time = Time::from_ms(1.0);

    struct SessionThread(Option<(Sender<Job>, Option<HighResolutionTimer>, JoinHandle<()>)>);

    impl Backend for SessionThread {
        fn run(&mut self, job: Job) {
            if let Some((jobs, ..)) = &self.0 {
                drop(jobs.send(job));
            }
        }
    }

    impl Drop for SessionThread {
        fn drop(&mut self) {
            if let Some((jobs, timer, thread)) = self.0.take() {
                drop((jobs, timer));
                // A panic on the thread has been reported already.
                drop(thread.join());
            }
        }
    }

    let ((jobs, received), (report, outcome)) = (mpsc::channel::<Job>(), mpsc::channel());
    let thread = thread::Builder::new().name("plugsync".into()).spawn(move || {
        let mut driver = match make_session() {
            Ok(session) => Driver::new(session, transport),
            Err(problem) => return drop(report.send(problem)),
        };
        drop(report);
        let mut participant = Participant::default();
        loop {
            let wait = driver.session.next_tick().map_or(POLL_PERIOD, |due| (due - driver.now()).min(POLL_PERIOD));
            let job = received.recv_timeout(Duration::from_secs_f64(wait.secs().max(0.0)));
            driver.work();
            match job {
                Ok(job) => job(&mut participant, &mut driver),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    });
    let empty_jobs = jobs.clone();
    let wake = move || drop(empty_jobs.send(Box::new(|_, _| {})));
    let timer = ARE_TIMEOUTS_COARSE.then(|| HighResolutionTimer::start(wake)).transpose()?;
    let backend = SessionThread(Some((jobs, timer, thread?)));
    outcome.recv().map_or(Ok(Box::new(backend)), |problem| Err(problem.into()))
}

/// Runs a session within the game's own frames.
#[cfg(target_family = "wasm")]
pub(crate) fn start(
    make_session: impl FnOnce() -> Result<Session, Problem> + Send + 'static,
    transport: Box<dyn Transport>,
) -> Result<Box<dyn Backend>, Error> {
    struct InFrames(Participant, Driver);

    impl Backend for InFrames {
        fn run(&mut self, job: Job) {
            self.1.work();
            job(&mut self.0, &mut self.1);
        }
    }

    Ok(Box::new(InFrames(Participant::default(), Driver::new(make_session()?, transport))))
}
