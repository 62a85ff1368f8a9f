//! One trial in real time, over loopback. Its nodes share a thread, so that the probe sees them by one true clock.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::pending;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::{Arc, Once};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use plugsync_runtime::{Ending, Notice, Observation, Probe};
use plugsync_testbed::joining::{hosting, joining, party};
use plugsync_testbed::{Change, OVERTIME_STEP, Topology, Trial, TrialError, TrueTime};
use plugsync_workspace_model::{NodeId, Time, WorkspaceId};
use tokio::sync::watch;
use tokio::time::sleep_until;

use crate::epoch::Epoch;
use crate::time_conversion::{duration, time};
use crate::{Emulation, HostOptions, Invite, Invites, JoinOptions, LiveNode};

/// Timers that fire later than this on average would show in the metrics.
const TOLERABLE_LATENESS: Duration = Duration::from_millis(4);
/// A machine that is too busy for one trial is too busy for hundreds, so the warning is given once.
static LATENESS_WARNING: Once = Once::new();

/// Runs a trial to its end in real time. Its clock starts when all its first nodes have joined.
pub fn run(trial: &Trial, probe: &mut dyn Probe) -> Result<(), TrialError> {
    run_until(trial, probe, pending())
}

/// Runs a trial as [`run`] does, but gives it up as soon as `stop` is ready. That is no error.
pub fn run_until(trial: &Trial, probe: &mut dyn Probe, stop: impl Future<Output = ()>) -> Result<(), TrialError> {
    let runtime = crate::current_thread_runtime().map_err(disconnected)?;
    let topology = Arc::new(Topology::new(Arc::clone(&trial.plan), trial.network.clone(), trial.seed));
    let stays = trial.stays();
    let restart = trial.changes.iter().find(|(_, change)| matches!(change, Change::Restart(_))).map(|(at, _)| *at);
    if let Some(at) = restart {
        let why = "the first server stops and restarts, which a trial can model only without `--live`";
        return Err(TrialError::Unfit(at, why.into()));
    }
    let live_trial = LiveTrial {
        trial,
        topology,
        stays,
        epoch: Epoch::default(),
        gateways: watch::Sender::default(),
        probe: RefCell::new(probe),
        links: RefCell::default(),
    };
    runtime.block_on(async {
        tokio::select! {
            biased;
            () = stop => Ok(()),
            outcome = live_trial.run() => outcome,
        }
    })
}

fn disconnected(why: impl ToString) -> TrialError {
    TrialError::Disconnected(why.to_string())
}

struct LiveTrial<'a> {
    trial: &'a Trial,
    topology: Arc<Topology>,
    stays: BTreeMap<WorkspaceId, Range<Time>>,
    /// When the host's node started.
    epoch: Epoch,
    /// The address of each gateway that has opened.
    gateways: watch::Sender<BTreeMap<NodeId, String>>,
    probe: RefCell<&'a mut dyn Probe>,
    /// The link of each client so far.
    links: RefCell<Vec<(NodeId, Emulation)>>,
}

impl LiveTrial<'_> {
    async fn run(&self) -> Result<(), TrialError> {
        let plan = &self.trial.plan;
        let session = hosting(self.trial.seed, self.trial.timeout, self.stays.keys().copied());
        let mut options = HostOptions { session, ..HostOptions::default() };
        options.session.least_players = plan.instances().filter(|id| !plan.is_server(id.index)).count();
        let (mut host, invites) = LiveNode::host(Arc::clone(plan), options).map_err(disconnected)?;

        let mut clients = FuturesUnordered::new();
        for workspace in self.stays.keys() {
            let nodes = plan.nodes_of(*workspace).filter(|node| *node != self.topology.host());
            clients.extend(nodes.map(|node| self.run_client(node, &invites)));
        }
        let first_failure = async {
            while let Some(outcome) = clients.next().await {
                outcome?;
            }
            pending().await
        };
        tokio::select! {
            outcome = self.run_host(&mut host) => outcome,
            failure = first_failure => failure,
            never = self.report_warm_up() => match never {},
        }
    }

    async fn report_warm_up(&self) -> Infallible {
        let warm_up = self.probe.borrow().warm_up().min(self.trial.duration);
        self.sleep_until_trial_time(warm_up).await;
        self.report_traffic(warm_up);
        pending().await
    }

    fn report_traffic(&self, now: Time) {
        for (node, link) in &*self.links.borrow() {
            self.probe.borrow_mut().carried(now, node.workspace(), link.traffic.take());
        }
    }

    async fn run_host(&self, host: &mut LiveNode) -> Result<(), TrialError> {
        for (at, change) in self.trial.changes.iter().filter(|(at, _)| *at < self.trial.duration) {
            self.work_until(host, self.sleep_until_trial_time(*at)).await?;
            match change {
                Change::Evolve(plan) => host.evolve(plan, Some(&mut &*self)).map_err(disconnected)?,
                Change::Drain(server) => host.drain_server(*server).map_err(disconnected)?,
                Change::Join(_) | Change::Leave(_) | Change::Crash(_) | Change::Restart(_) => {}
            }
        }
        self.work_until(host, self.sleep_until_trial_time(self.trial.duration)).await?;
        self.report_traffic(self.trial.duration);
        while self.probe.borrow().awaits_answers(self.now()) {
            self.work_until(host, self.sleep_until_trial_time(self.now() + OVERTIME_STEP)).await?;
        }
        let load = host.load();
        let lateness = load.lateness.div_f64(load.ticks.max(1) as f64);
        if lateness > TOLERABLE_LATENESS {
            let why = format!("a live trial's timers ran {lateness:.0?} late on average, which skews it");
            LATENESS_WARNING.call_once(|| tracing::warn!("{why}; lower `--jobs`"));
        }
        Ok(())
    }

    async fn run_client(&self, node: NodeId, invites: &Invites) -> Result<(), TrialError> {
        let (plan, workspace) = (&self.trial.plan, node.workspace());
        if !plan.instances().any(|first| first == workspace) {
            self.sleep_until_trial_time(self.stays[&workspace].start).await;
        }
        let later_plans = self.trial.changes.iter().filter_map(|(_, change)| change.plan());
        let session = joining(plan, [plan].into_iter().chain(later_plans).cloned().collect(), node);
        let mut options = JoinOptions { party: Some(party(workspace)), session, ..JoinOptions::default() };
        let link = Emulation::in_trial(&self.topology, [node, self.topology.server_of(node)], self.epoch.clone());
        self.links.borrow_mut().push((node, link.clone()));
        options.emulation = Some(link);
        let (topology, epoch) = (Arc::clone(&self.topology), self.epoch.clone());
        options.link_emulation =
            Some(Box::new(move |server| Emulation::in_trial(&topology, [node, server], epoch.clone())));
        let mut client = LiveNode::join(&self.invite(node, invites).await?, options).map_err(disconnected)?;

        let end = self.stays[&workspace].end;
        self.work_until(&mut client, async {
            if end < self.trial.duration { self.sleep_until_trial_time(end).await } else { pending().await }
        })
        .await?;
        client.shut_down().await;
        Ok(())
    }

    async fn invite(&self, node: NodeId, invites: &Invites) -> Result<Invite, TrialError> {
        let Some(gateway) = self.topology.gateway(node) else {
            return Ok(if self.topology.is_server(node) { &invites.servers } else { &invites.players }.clone());
        };
        let mut gateways = self.gateways.subscribe();
        let open = gateways.wait_for(|open| open.contains_key(&gateway)).await.map_err(disconnected)?;
        invites.through(&open[&gateway]).map_err(disconnected)
    }

    async fn work_until(&self, live_node: &mut LiveNode, end: impl Future<Output = ()>) -> Result<(), TrialError> {
        tokio::pin!(end);
        loop {
            tokio::select! {
                biased;
                () = &mut end => return Ok(()),
                () = live_node.wait() => self.work(live_node)?,
            }
        }
    }

    fn work(&self, live_node: &mut LiveNode) -> Result<(), TrialError> {
        let notices = Vec::from_iter(live_node.work(Some(&mut &*self)));
        if let Some(malformed) = live_node.session().protocol_error() {
            return Err(TrialError::Node { at: self.now(), fault: malformed.into() });
        }
        for notice in notices {
            match notice {
                Notice::Seated(_) => {
                    live_node.listen((Ipv4Addr::LOCALHOST, 0).into(), None, None).map(drop).map_err(disconnected)?
                }
                Notice::Gateway { node, address } => {
                    self.gateways.send_modify(|open| {
                        open.insert(node, address);
                    });
                }
                Notice::Started(_) => {
                    self.epoch.begin();
                }
                Notice::Ended(Ending::Fault(fault)) => return Err(TrialError::Node { at: self.now(), fault }),
                Notice::Ended(ending) if !ending.is_orderly() => {
                    // The game would wait for ever for a node that never started.
                    let node = live_node.session().node().ok_or_else(|| disconnected(ending))?;
                    self.probe.borrow_mut().disconnected(self.now(), node.id().workspace(), true);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The time of the trial. The first call starts the trial's clock, and the host's node makes that call.
    fn now(&self) -> Time {
        time(self.epoch.begin().elapsed())
    }

    async fn sleep_until_trial_time(&self, at: Time) {
        sleep_until((self.epoch.begun().await + duration(at)).into()).await;
    }
}

/// Passes on what the nodes report, at the true time.
impl Probe for &LiveTrial<'_> {
    fn observe(&mut self, estimate: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        TrueTime { now: self.now(), probe: *self.probe.borrow_mut() }.observe(estimate, node, connector, observation);
    }
}
