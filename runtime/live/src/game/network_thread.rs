//! A game's background thread. It runs the transport and, if the game hosts, the server.

use std::pin::Pin;
use std::sync::{Arc, mpsc as sync_mpsc};
use std::thread::{self, JoinHandle};

use plugsync_refinery::Plan;
use plugsync_workspace_model::Problem;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::single_node;
use crate::{HostOptions, Invites, LiveNode, SetupError};

pub(super) struct NetworkThread {
    runtime: Handle,
    commands: UnboundedSender<ThreadCommand>,
    thread: Option<JoinHandle<()>>,
    /// The server's first plan, if there is a server.
    first_plan: Option<Arc<Plan>>,
}

enum ThreadCommand {
    Serve(Arc<Plan>, Box<HostOptions>, sync_mpsc::Sender<Result<Invites, SetupError>>),
    Evolve(Box<Plan>),
    /// Runs this future, and then ends the thread.
    Finish(Pin<Box<dyn Future<Output = ()> + Send>>),
}

impl NetworkThread {
    pub(super) fn start() -> Result<Self, SetupError> {
        let runtime = crate::current_thread_runtime().map_err(SetupError::Thread)?;
        let (commands, received) = unbounded_channel();
        let handle = runtime.handle().clone();
        let thread = thread::Builder::new().name("plugsync".into()).spawn(move || {
            runtime.block_on(run_commands(received));
            // A DNS look-up that is still in progress must not hold the game up.
            runtime.shutdown_background();
        });
        Ok(Self { runtime: handle, commands, thread: Some(thread.map_err(SetupError::Thread)?), first_plan: None })
    }

    pub(super) fn start_with_server(plan: Arc<Plan>, options: HostOptions) -> Result<(Self, Invites), SetupError> {
        let mut network_thread = Self::start()?;
        let (reply, invites) = sync_mpsc::channel();
        network_thread.first_plan = Some(Arc::clone(&plan));
        let _ = network_thread.commands.send(ThreadCommand::Serve(plan, Box::new(options), reply));
        Ok((network_thread, invites.recv().unwrap_or(Err(SetupError::NoRuntime))?))
    }

    /// Calls `make` inside the thread's tokio runtime, so that the tasks which it spawns run on the thread.
    pub(super) fn in_runtime<T>(&self, make: impl FnOnce() -> T) -> T {
        let _entered = self.runtime.enter();
        make()
    }

    pub(super) fn is_serving(&self) -> bool {
        self.first_plan.is_some()
    }

    pub(super) fn evolve(&self, next: Plan) -> Result<(), Problem> {
        if let Some(first) = &self.first_plan {
            first.architecture().check_successor(next.architecture())?;
        }
        // If the server has ended, the game learns that from its own session.
        let _ = self.commands.send(ThreadCommand::Evolve(Box::new(next)));
        Ok(())
    }

    pub(super) fn finish_with(&mut self, last: impl Future<Output = ()> + Send + 'static) {
        let _ = self.commands.send(ThreadCommand::Finish(Box::pin(last)));
        if let Some(thread) = self.thread.take() {
            // A panic on the thread has been reported already.
            let _ = thread.join();
        }
    }
}

async fn run_commands(mut commands: UnboundedReceiver<ThreadCommand>) {
    let mut server: Option<LiveNode> = None;
    let last = loop {
        let command = match &mut server {
            None => commands.recv().await,
            Some(server) => tokio::select! {
                command = commands.recv() => command,
                () = server.wait() => {
                    server.work(None);
                    continue;
                }
            },
        };
        match command {
            Some(ThreadCommand::Serve(plan, options, reply)) => {
                let _ = reply.send(single_node::host_alone(plan, *options).map(|(live_node, invites)| {
                    server = Some(live_node);
                    invites
                }));
            }
            Some(ThreadCommand::Evolve(next)) => {
                if let Some(Err(problem)) = server.as_mut().map(|server| server.evolve(&next, None)) {
                    tracing::warn!("{problem}");
                }
            }
            Some(ThreadCommand::Finish(last)) => break last,
            None => return,
        }
    };
    match server {
        Some(server) => {
            tokio::join!(last, server.shut_down());
        }
        None => last.await,
    }
}
