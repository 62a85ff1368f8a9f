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
use plugsync_refinery::RoleId;
use plugsync_runtime::{Ending, Limits, Notice, Observation, Probe, Secret};
use plugsync_testbed::{Change, OVERTIME_STEP, Topology, Trial, TrialError, TrueTime};
use plugsync_workspace_model::{NodeId, Time, WorkspaceId};
use tokio::sync::watch;
use tokio::time::sleep_until;

use crate::epoch::Epoch;
use crate::station::{duration, time};
use crate::{Emulation, HostOptions, Invite, Invites, JoinOptions, LiveNode, random_bytes};

/// A trial has no dead peer to find, and its network may be very bad.
const TIMEOUT: Time = Time::from_secs(120.0);
/// Timers that fire later than this on average would show in the metrics.
const TOLERABLE_LATENESS: Duration = Duration::from_millis(4);
/// A machine that is too busy for one trial is so for hundreds.
static LATENESS_WARNING: Once = Once::new();

/// Runs a trial to its end in real time. Its clock starts when all its first nodes have joined.
pub fn run(trial: &Trial, probe: &mut dyn Probe) -> Result<(), TrialError> {
    run_until(trial, probe, pending())
}

/// Runs a trial as [`run`] does, but gives it up as soon as `stop` is ready. That is no error.
pub fn run_until(trial: &Trial, probe: &mut dyn Probe, stop: impl Future<Output = ()>) -> Result<(), TrialError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(disconnected)?;
    let layout = Topology::new(Arc::clone(&trial.plan), trial.network.clone(), trial.seed);
    let (stays, (epoch, gateways)) = (trial.stays(), Default::default());
    let restart = trial.changes.iter().find(|(_, change)| matches!(change, Change::Restart(_))).map(|(at, _)| *at);
    let end = stays.get(&layout.host().workspace()).map(|stay| stay.end).filter(|end| *end < trial.duration);
    if let Some(at) = end.or(restart) {
        let why = "the first server stops, which a game outlasts only without `--live`";
        return Err(TrialError::Unfit(at, why.into()));
    }
    let (probe, links) = (RefCell::new(probe), RefCell::default());
    let stage = Stage { trial, layout, stays, epoch, gateways, probe, links };
    runtime.block_on(async {
        tokio::select! {
            biased;
            () = stop => Ok(()),
            outcome = stage.run() => outcome,
        }
    })
}

fn disconnected(why: impl ToString) -> TrialError {
    TrialError::Disconnected(why.to_string())
}

struct Stage<'a> {
    trial: &'a Trial,
    layout: Topology,
    stays: BTreeMap<WorkspaceId, Range<Time>>,
    /// When the host's node started.
    epoch: Epoch,
    /// The address of each that has opened.
    gateways: watch::Sender<BTreeMap<NodeId, String>>,
    probe: RefCell<&'a mut dyn Probe>,
    /// The link of each guest so far.
    links: RefCell<Vec<(NodeId, Emulation)>>,
}

impl Stage<'_> {
    async fn run(&self) -> Result<(), TrialError> {
        let plan = &self.trial.plan;
        let mut options = HostOptions::default();
        (options.session.seed, options.session.limits) = (self.trial.nodes_seed(), Limits::TRUSTING);
        options.session.limits.timeout = TIMEOUT;
        options.session.least_players = plan.instances().filter(|id| !plan.is_server(id.index)).count();
        // Each player gets the instance that its links and its clock are meant for.
        let parties = self.stays.keys().map(|workspace| Ok((random_bytes().map_err(disconnected)?, *workspace)));
        let parties = parties.collect::<Result<Vec<_>, _>>()?;
        options.session.reserved = parties.iter().copied().collect();
        let (mut host, invites) = LiveNode::host(Arc::clone(plan), options).map_err(disconnected)?;

        let mut guests = FuturesUnordered::new();
        for (party, workspace) in parties {
            let nodes = plan.nodes_of(workspace).filter(|node| *node != self.layout.host());
            guests.extend(nodes.map(|node| self.attend(node, party, &invites)));
        }
        let first_failure = async {
            while let Some(outcome) = guests.next().await {
                outcome?;
            }
            pending().await
        };
        tokio::select! {
            outcome = self.lead(&mut host) => outcome,
            failure = first_failure => failure,
            never = self.report_warm_up() => match never {},
        }
    }

    async fn report_warm_up(&self) -> Infallible {
        let warm_up = self.probe.borrow().warm_up().min(self.trial.duration);
        self.reach(warm_up).await;
        self.report_traffic(warm_up);
        pending().await
    }

    fn report_traffic(&self, now: Time) {
        for (node, link) in &*self.links.borrow() {
            self.probe.borrow_mut().carried(now, node.workspace(), link.traffic.take());
        }
    }

    async fn lead(&self, host: &mut LiveNode) -> Result<(), TrialError> {
        for (at, change) in self.trial.changes.iter().filter(|(at, _)| *at < self.trial.duration) {
            self.work_until(host, self.reach(*at)).await?;
            match change {
                Change::Evolve(plan) => host.evolve(plan, Some(&mut &*self)).map_err(disconnected)?,
                Change::Drain(server) => host.drain_server(*server).map_err(disconnected)?,
                Change::Join(_) | Change::Leave(_) | Change::Crash(_) | Change::Restart(_) => {}
            }
        }
        self.work_until(host, self.reach(self.trial.duration)).await?;
        self.report_traffic(self.trial.duration);
        while self.probe.borrow().awaits_answers(self.now()) {
            self.work_until(host, self.reach(self.now() + OVERTIME_STEP)).await?;
        }
        let load = host.load();
        let lateness = load.lateness.div_f64(load.ticks.max(1) as f64);
        if lateness > TOLERABLE_LATENESS {
            let why = format!("a live trial's timers ran {lateness:.0?} late on average, which skews it");
            LATENESS_WARNING.call_once(|| tracing::warn!("{why}; lower `--jobs`"));
        }
        Ok(())
    }

    async fn attend(&self, node: NodeId, party: Secret, invites: &Invites) -> Result<(), TrialError> {
        let (plan, workspace) = (&self.trial.plan, node.workspace());
        if !plan.instances().any(|first| first == workspace) {
            self.reach(self.stays[&workspace].start).await;
        }
        let mut options = JoinOptions { party: Some(party), ..JoinOptions::default() };
        let name = &plan.architecture().workspaces[usize::from(workspace.index)].name;
        let hint = plan.role(RoleId::of(node)).and_then(|role| role.hint.as_ref());
        (options.session.workspace, options.session.node) = (Some(name.clone()), Some(hint.unwrap_or(name).clone()));
        let later_plans = self.trial.changes.iter().filter_map(|(_, change)| change.plan());
        options.session.known_plans = [plan].into_iter().chain(later_plans).cloned().collect();
        options.session.wire_seed = plan.architecture().wire_seed();
        let link = Emulation::in_trial(&self.layout, node, self.epoch.clone());
        self.links.borrow_mut().push((node, link.clone()));
        options.emulation = Some(link);
        let mut guest = LiveNode::join(&self.invite(node, invites).await?, options).map_err(disconnected)?;

        let end = self.stays[&workspace].end;
        self.work_until(&mut guest, async {
            if end < self.trial.duration { self.reach(end).await } else { pending().await }
        })
        .await?;
        guest.shut_down().await;
        Ok(())
    }

    async fn invite(&self, node: NodeId, invites: &Invites) -> Result<Invite, TrialError> {
        let Some(gateway) = self.layout.gateway(node) else {
            return Ok(if self.trial.plan.is_server(node.workspace().index) {
                &invites.servers
            } else {
                &invites.players
            }
            .clone());
        };
        let mut gateways = self.gateways.subscribe();
        let open = gateways.wait_for(|open| open.contains_key(&gateway)).await.map_err(disconnected)?;
        invites.through(&open[&gateway]).map_err(disconnected)
    }

    async fn work_until(&self, station: &mut LiveNode, end: impl Future<Output = ()>) -> Result<(), TrialError> {
        tokio::pin!(end);
        loop {
            tokio::select! {
                biased;
                () = &mut end => return Ok(()),
                () = station.wait() => self.work(station)?,
            }
        }
    }

    fn work(&self, station: &mut LiveNode) -> Result<(), TrialError> {
        for notice in Vec::from_iter(station.work(Some(&mut &*self))) {
            match notice {
                Notice::Seated(_) => {
                    station.open_gateway((Ipv4Addr::LOCALHOST, 0).into(), None).map_err(disconnected)?
                }
                Notice::Gateway { node, address } => self.gateways.send_modify(|open| _ = open.insert(node, address)),
                Notice::Started(_) => drop(self.now()),
                Notice::Ended(Ending::Fault(fault)) => return Err(TrialError::Node { at: self.now(), fault }),
                Notice::Ended(ending) if !ending.is_orderly() => return Err(disconnected(ending)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The time of the trial. The first to ask starts its clock, and that is the host's node.
    fn now(&self) -> Time {
        time(self.epoch.begin().elapsed())
    }

    async fn reach(&self, at: Time) {
        sleep_until((self.epoch.begun().await + duration(at)).into()).await;
    }
}

/// Passes on what the nodes report, at the true time.
impl Probe for &Stage<'_> {
    fn observe(&mut self, estimate: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        TrueTime { now: self.now(), probe: *self.probe.borrow_mut() }.observe(estimate, node, connector, observation);
    }
}
