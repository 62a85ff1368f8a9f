//! The thread that owns a test's sessions and its probe. It runs only while the test waits for it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use plugsync_game::{Backend, Job, Participant, SessionCall, SessionDriver};
use plugsync_links::Network;
use plugsync_metrics::{Observer, Period, Setup, metrics_of_kind, stock_metrics};
use plugsync_refinery::Plan;
use plugsync_runtime::{Notice, Observation, Probe, WireTraffic};
use plugsync_testbed::{Simulation, SimulationOptions, TrialError};
use plugsync_workspace_model::{FieldKind, NodeId, Seed, Time, WorkspaceId};

use crate::{Metrics, fail};

/// Players who join beyond this many after the first are not measured.
const MAX_LATER_CLIENTS: u32 = 256;

#[derive(Clone)]
pub(crate) struct TrialSettings {
    pub(crate) plan: Arc<Plan>,
    pub(crate) network: Network,
    pub(crate) seed: Seed,
    pub(crate) frame: Time,
    pub(crate) warp_threshold: f64,
}

/// Returns whether the trial can go on, which it cannot after a panic.
type Command = Box<dyn for<'p, 's> FnOnce(&mut Trial<'p, 's>) -> bool + Send>;

/// The thread ends when this and all its backends are dropped.
#[derive(Clone)]
pub(crate) struct TrialThread(Sender<Command>);

struct Trial<'p, 's> {
    simulation: Simulation<'p>,
    observer: &'p RefCell<Observer<'s>>,
    setup: &'s Setup,
    kinds: Vec<String>,
    participants: BTreeMap<NodeId, Participant>,
    /// For the server and each client that is running, when its current period began.
    period_starts: BTreeMap<WorkspaceId, Time>,
    periods: Vec<Period>,
    now: Time,
    failure: Option<TrialError>,
}

fn client(index: usize) -> WorkspaceId {
    WorkspaceId { index: 1, instance: index as u32 }
}

/// Lets a test read the metrics while the trial runs, and tells them the frame rate, which only the test knows.
struct SharedObserver<'p, 's> {
    observer: &'p RefCell<Observer<'s>>,
    frame: Time,
}

impl Probe for SharedObserver<'_, '_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, mut observation: Observation<'_>) {
        if let Observation::Read { period, .. } = &mut observation {
            *period = Some(self.frame);
        }
        self.observer.borrow_mut().observe(now, node, connector, observation);
    }

    fn wants_shifts(&self, now: Time) -> bool {
        self.observer.borrow().wants_shifts(now)
    }

    fn carried(&mut self, now: Time, player: WorkspaceId, traffic: WireTraffic) {
        self.observer.borrow_mut().carried(now, player, traffic);
    }
}

impl TrialThread {
    pub(crate) fn start(settings: TrialSettings) -> Self {
        let (commands, received) = mpsc::channel::<Command>();
        // The name shows which test a panic in the game's own step belongs to.
        let name = format!("{} (TestNet)", thread::current().name().unwrap_or_default());
        let spawned = thread::Builder::new().name(name).spawn(move || {
            let TrialSettings { plan, network, seed, frame, warp_threshold } = settings;
            let kinds = kinds_of(&plan);
            let metrics = stock_metrics().into_iter().chain(kinds.iter().flat_map(|kind| metrics_of_kind(kind)));
            let setup = Setup { metrics: metrics.collect(), warmup: Time::ZERO, warp_threshold };
            let first = Vec::from_iter(plan.instances());
            let later = (first.len() - 1..).map(client).take(MAX_LATER_CLIENTS as usize);
            let stays = first.iter().copied().chain(later).map(|id| (id, Time::ZERO..Time::MAX)).collect();
            let observer = RefCell::new(Observer::new(&plan, stays, &setup, None));
            let mut probe = SharedObserver { observer: &observer, frame };
            let options = SimulationOptions { is_played: true, ..SimulationOptions::default() };
            let simulation = Simulation::start_with(options, plan, network, seed, Some(&mut probe));
            let mut trial = Trial {
                simulation: simulation.unwrap_or_else(|error| fail(error)),
                observer: &observer,
                setup: &setup,
                kinds,
                participants: BTreeMap::new(),
                period_starts: first.into_iter().map(|id| (id, Time::ZERO)).collect(),
                periods: Vec::new(),
                now: Time::ZERO,
                failure: None,
            };
            for command in received {
                if !command(&mut trial) {
                    break;
                }
            }
        });
        spawned.map_or_else(|error| fail(error), |_| Self(commands))
    }

    /// Runs a command, and fails the test if the trial has failed. A panic in the game's own code becomes the test's.
    fn call<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Trial<'_, '_>) -> Result<T, TrialError> + Send + 'static,
    ) -> T {
        let (reply, result) = mpsc::sync_channel(1);
        let command: Command = Box::new(move |trial| {
            let outcome = catch_unwind(AssertUnwindSafe(|| trial.failure.take().map_or_else(|| command(trial), Err)));
            let can_go_on = outcome.is_ok();
            drop(reply.send(outcome));
            can_go_on
        });
        drop(self.0.send(command));
        match result.recv() {
            Ok(Ok(Ok(value))) => value,
            Ok(Ok(Err(error))) => fail(error),
            Ok(Err(panic)) => resume_unwind(panic),
            Err(_) => fail("the test net has stopped, after an earlier panic"),
        }
    }

    /// The backend of a client's game, or else of the server's.
    pub(crate) fn backend(&self, index: Option<usize>) -> Box<dyn Backend> {
        Box::new(NodeBackend { thread: self.clone(), node: index.map(|index| NodeId::new(client(index), 0)) })
    }

    pub(crate) fn run_until(&self, end: Time) {
        self.call(move |trial| {
            trial.now = end;
            trial.simulation.run_until(end)
        });
    }

    pub(crate) fn join(&self, index: usize) {
        self.call(move |trial| {
            trial.period_starts.insert(client(index), trial.now);
            trial.simulation.join(client(index))
        });
    }

    pub(crate) fn rejoin(&self, index: usize) {
        self.call(move |trial| {
            trial.forget(client(index));
            // What the player did not see while away does not count.
            trial.observer.borrow_mut().take_period(client(index), trial.now..trial.now);
            trial.period_starts.insert(client(index), trial.now);
            trial.simulation.rejoin(client(index))
        });
    }

    pub(crate) fn leave(&self, index: usize) {
        self.call(move |trial| {
            trial.forget(client(index));
            trial.simulation.leave(client(index))
        });
    }

    pub(crate) fn crash(&self, index: usize) {
        self.call(move |trial| {
            trial.forget(client(index));
            trial.simulation.crash(client(index));
            Ok(())
        });
    }

    pub(crate) fn set_network(&self, network: Network) {
        self.call(move |trial| {
            trial.simulation.set_network(network);
            Ok(())
        });
    }

    pub(crate) fn reset_metrics(&self) {
        self.call(|trial| {
            trial.end_periods();
            trial.periods.clear();
            Ok(())
        });
    }

    pub(crate) fn metrics(&self) -> Metrics {
        self.call(|trial| {
            trial.end_periods();
            let names = trial.setup.metrics.iter().map(|metric| metric.definition().name);
            let values = trial.observer.borrow().measure(0, &trial.periods);
            let values = names.zip(values).map(|(name, value)| (name, value.unwrap_or(f64::NAN))).collect();
            Ok(Metrics::new(values, trial.kinds.clone()))
        })
    }
}

/// The kinds of entity, without the bookkeeping rows, whose names are in parentheses.
fn kinds_of(plan: &Plan) -> Vec<String> {
    let fields = plan.architecture().syncs.iter().flat_map(|sync| sync.terms.schema.fields());
    let choices =
        fields.filter_map(|field| if let FieldKind::Enum(choices) = &field.kind { Some(choices) } else { None });
    choices.flatten().filter(|kind| !kind.starts_with('(')).cloned().collect()
}

impl Trial<'_, '_> {
    fn end_periods(&mut self) {
        self.simulation.report_traffic();
        for (workspace, start) in &mut self.period_starts {
            let span = std::mem::replace(start, self.now)..self.now;
            self.periods.push(self.observer.borrow_mut().take_period(*workspace, span));
        }
    }

    fn forget(&mut self, player: WorkspaceId) {
        self.end_periods();
        self.period_starts.remove(&player);
        self.participants.remove(&NodeId::new(player, 0));
        self.simulation.take_notices(NodeId::new(player, 0));
    }
}

struct NodeBackend {
    thread: TrialThread,
    /// `None` for the host.
    node: Option<NodeId>,
}

impl Backend for NodeBackend {
    fn run(&mut self, job: Job) {
        let node = self.node;
        let command: Command = Box::new(move |trial| {
            let Trial { simulation, participants, failure, .. } = trial;
            let node = node.unwrap_or(simulation.host());
            job(participants.entry(node).or_default(), &mut NodeDriver { simulation, node, failure });
            true
        });
        drop(self.thread.0.send(command));
    }
}

struct NodeDriver<'a, 'p> {
    simulation: &'a mut Simulation<'p>,
    node: NodeId,
    failure: &'a mut Option<TrialError>,
}

impl SessionDriver for NodeDriver<'_, '_> {
    fn with_session(&mut self, call: &mut SessionCall) {
        if let Err(error) = self.simulation.with_session(self.node, call) {
            self.failure.get_or_insert(error);
        }
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        self.simulation.take_notices(self.node)
    }
}
