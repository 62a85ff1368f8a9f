//! The thread behind a game: it runs the transport and, for a game that hosts, the server.

use std::pin::Pin;
use std::sync::{Arc, mpsc as sync_mpsc};
use std::thread::{self, JoinHandle};

use plugsync_refinery::Plan;
use plugsync_workspace_model::Problem;
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::reach;
use crate::{HostOptions, Invites, LiveNode, SetupError};

pub(super) struct Backstage {
    runtime: Handle,
    cues: UnboundedSender<Cue>,
    thread: Option<JoinHandle<()>>,
    /// The server's first plan, if there is a server.
    served: Option<Arc<Plan>>,
}

enum Cue {
    Serve(Arc<Plan>, Box<HostOptions>, sync_mpsc::Sender<Result<Invites, SetupError>>),
    Evolve(Box<Plan>),
    /// Ends the thread, once this has run.
    Finish(Pin<Box<dyn Future<Output = ()> + Send>>),
}

impl Backstage {
    pub(super) fn empty() -> Result<Self, SetupError> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(SetupError::Thread)?;
        let ((cues, received), handle) = (unbounded_channel(), runtime.handle().clone());
        let thread = thread::Builder::new().name("plugsync".into()).spawn(move || {
            runtime.block_on(follow(received));
            // A name that is still being resolved must not hold the game up.
            runtime.shutdown_background();
        });
        Ok(Self { runtime: handle, cues, thread: Some(thread.map_err(SetupError::Thread)?), served: None })
    }

    pub(super) fn serving(plan: Arc<Plan>, options: HostOptions) -> Result<(Self, Invites), SetupError> {
        let (mut backstage, (reply, invites)) = (Self::empty()?, sync_mpsc::channel());
        backstage.served = Some(Arc::clone(&plan));
        let _ = backstage.cues.send(Cue::Serve(plan, Box::new(options), reply));
        Ok((backstage, invites.recv().unwrap_or(Err(SetupError::NoRuntime))?))
    }

    pub(super) fn within<T>(&self, make: impl FnOnce() -> T) -> T {
        let _entered = self.runtime.enter();
        make()
    }

    pub(super) fn is_serving(&self) -> bool {
        self.served.is_some()
    }

    pub(super) fn evolve(&self, next: Plan) -> Result<(), Problem> {
        self.served.iter().try_for_each(|first| first.architecture().check_successor(next.architecture()))?;
        // If the server has ended, the game hears of that by its own session.
        let _ = self.cues.send(Cue::Evolve(Box::new(next)));
        Ok(())
    }

    pub(super) fn finish_with(&mut self, last: impl Future<Output = ()> + Send + 'static) {
        let _ = self.cues.send(Cue::Finish(Box::pin(last)));
        self.thread.take().map(JoinHandle::join);
    }
}

async fn follow(mut cues: UnboundedReceiver<Cue>) {
    let mut server: Option<LiveNode> = None;
    let last = loop {
        let cue = match &mut server {
            None => cues.recv().await,
            Some(server) => tokio::select! {
                cue = cues.recv() => cue,
                () = server.wait() => {
                    server.work(None);
                    continue;
                }
            },
        };
        match cue {
            Some(Cue::Serve(plan, options, reply)) => {
                let _ = reply.send(reach::host_alone(plan, *options).map(|(station, invites)| {
                    server = Some(station);
                    invites
                }));
            }
            Some(Cue::Evolve(next)) => {
                if let Some(Err(problem)) = server.as_mut().map(|server| server.evolve(&next, None)) {
                    tracing::warn!("{problem}");
                }
            }
            Some(Cue::Finish(last)) => break last,
            None => return,
        }
    };
    match server {
        Some(server) => drop(tokio::join!(last, server.shut_down())),
        None => last.await,
    }
}
