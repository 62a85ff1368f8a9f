//! One conformance case: a module, a game, a network and a list of events, run in the testbed.

mod file;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use plugsync_cccm::Guarantee;
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, SimulationOptions, TrialError};
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::document::{Diagnostics, Tree};
use plugsync_workspace_model::{Assets, NodeId, Seed, Time, WorkspaceId};

use crate::frame_checks;
use crate::probe::CaseProbe;
use crate::refreshes::RefreshCounter;
use crate::routine::{CROWD_S, PHASE_CHANGE_S};
use crate::scenario::Scenario;
use crate::shared_probe::SharedProbe;
use crate::traffic::OfferedRates;
use file::{CaseEvent, CaseFile};

/// When the copies are checked for convergence, in seconds after the last write or event. The first success ends the
/// case.
const CONVERGENCE_CHECKS_S: [f64; 6] = [5.0, 10.0, 20.0, 60.0, 200.0, MAX_WAIT_S];
/// A case that has not converged fails after this long with no write, event or verdict.
const MAX_WAIT_S: f64 = 600.0;
/// How often the copies are sampled in the crowd scenario.
const SAMPLE_INTERVAL: Time = Time::from_ms(100.0);

pub(crate) struct ConformanceCase {
    file: CaseFile,
    plan: Arc<Plan>,
}

impl ConformanceCase {
    pub(crate) fn read(tree: Tree) -> Result<Self, Diagnostics> {
        let mut decoded = tree.decode::<CaseFile>();
        decoded.report(decoded.value.iter().flat_map(CaseFile::problems).collect::<Vec<_>>());
        let mut file = decoded.into_result()?;
        file.events.sort_by(|a, b| a.at_s().total_cmp(&b.at_s()));
        let plan = Plan::from_ron("the case's game", &file.architecture()?, &mut Assets::none())?;
        Ok(Self { file, plan: Arc::new(plan) })
    }

    /// The reason why the scenario does not apply to this module, or `None` if it applies.
    pub(crate) fn skip_reason(&self) -> Option<&'static str> {
        match (self.file.scenario, self.file.module.guarantee()) {
            (Scenario::Linearizable, _) if !self.file.module.replicates() => None,
            (Scenario::Linearizable, Guarantee::Converges | Guarantee::Nothing) => Some("it does not promise that"),
            (Scenario::Silence, _) if self.stops_within().is_none() => Some("it states no cap on extrapolation"),
            (Scenario::Churn | Scenario::Play, _) => None,
            (_, Guarantee::Nothing) => Some("it promises nothing"),
            _ => None,
        }
    }

    fn stops_within(&self) -> Option<Time> {
        self.file.module.stops_within(&self.plan.architecture().syncs[0].terms)
    }

    /// Runs the case. The error says what the module did wrong.
    pub(crate) fn run(&self) -> Result<(), String> {
        self.with_probe(|probe| self.play(probe, None))
    }

    /// Runs the case until `end`. Returns the last time at which the first player predicted a new tick.
    pub(crate) fn last_prediction(&self, end: Time) -> Result<Option<Time>, String> {
        self.with_probe(|probe| {
            self.play(probe, Some(end)).map(|()| probe.borrow().evaluations.furthest_prediction.map(|(_, at)| at))
        })
    }

    /// Runs the case for as long as its initial players are active. Returns the traffic rates that they offer the
    /// links.
    pub(crate) fn offered_rates(&self) -> Result<OfferedRates, String> {
        let end = Time::from_secs(self.active_s());
        self.with_probe(|probe| self.play(probe, Some(end)).map(|()| probe.borrow().traffic.rates(end)))
    }

    fn with_probe<T>(&self, run: impl FnOnce(&SharedProbe<CaseProbe>) -> Result<T, String>) -> Result<T, String> {
        let CaseFile { module, scenario, .. } = &self.file;
        let probe = SharedProbe::new(CaseProbe::new(
            &self.plan,
            NodeId::from((self.file.host_workspace(), 0, 0)),
            frame_checks::span(*scenario, 0.0).0,
            *scenario,
            module.guarantee(),
        ));
        let outcome = catch_unwind(AssertUnwindSafe(|| run(&probe))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", message.unwrap_or("no message")))
        });
        // Report the first fault, since any later error may be a consequence of it.
        probe.borrow().check_so_far().and(outcome)
    }

    fn play(&self, probe: &SharedProbe<CaseProbe>, stop_at: Option<Time>) -> Result<(), String> {
        let CaseFile { scenario, seed, network, events, interval_ms, .. } = &self.file;
        let cap_s = self.stops_within().unwrap_or_default().secs().min(1000.0);
        let (start, duration_s) = frame_checks::span(*scenario, cap_s);
        let mut simulation_probe = probe.clone();
        let simulation = Simulation::start_with(
            // A module must recover from an outage of any length, so no node is dropped for its silence.
            SimulationOptions { start, host: Some(self.file.host_workspace()), ..SimulationOptions::without_timeout() },
            Arc::clone(&self.plan),
            network.clone(),
            Seed::new(*seed),
            Some(&mut simulation_probe),
        );
        let mut simulation = simulation.map_err(describe)?;

        let (players, servers) = (self.file.players.get(), self.file.servers.get());
        let (mut state, mut quiet_s) = (CaseState { plan: Arc::clone(&self.plan), players, servers }, self.active_s());
        for event in events {
            let at = start + Time::from_secs(event.at_s());
            if stop_at.is_some_and(|end| end < at) {
                break;
            }
            simulation.run_until(at).map_err(describe)?;
            quiet_s = quiet_s.max(event.at_s() + self.active_s());
            self.apply(*event, &mut state, &mut simulation, probe)?;
        }
        if let Some(end) = stop_at {
            return simulation.run_until(end).map_err(describe);
        }
        if *scenario == Scenario::Crowd {
            self.check_crowd(&mut simulation, probe)?;
        }
        if let Some(duration_s) = duration_s {
            simulation.run_until(start + Time::from_secs(duration_s)).map_err(describe)?;
            return frame_checks::check(*scenario, &probe.borrow().trace, interval_ms.get() / 1e3, cap_s);
        }
        let (mut waited_s, mut check_times) = (0.0, CONVERGENCE_CHECKS_S.into_iter());
        loop {
            waited_s = check_times.next().unwrap_or(waited_s + MAX_WAIT_S);
            let now = start + Time::from_secs(quiet_s + waited_s);
            simulation.run_until(now).map_err(describe)?;
            probe.borrow().check_so_far()?;
            let Err(what) = probe.borrow().check_convergence(simulation.nodes(), now, waited_s) else { break };
            // A saturated link may need longer to clear its backlog of operations. The backlog is finite, so this loop
            // ends.
            let is_making_progress = now - probe.borrow().last_verdict < Time::from_secs(MAX_WAIT_S);
            if waited_s >= MAX_WAIT_S && !is_making_progress {
                return Err(format!("{waited_s} s after the last write, {what}"));
            }
        }
        probe.borrow().check_history()
    }

    /// For how long each workspace writes or submits operations.
    fn active_s(&self) -> f64 {
        match self.file.scenario {
            Scenario::Crowd => CROWD_S,
            _ if self.file.rules.is_some() => self.file.play_s.get(),
            _ => PHASE_CHANGE_S,
        }
    }

    fn apply(
        &self,
        event: CaseEvent,
        state: &mut CaseState,
        simulation: &mut Simulation<'_>,
        probe: &SharedProbe<CaseProbe>,
    ) -> Result<(), String> {
        let outcome = match event {
            CaseEvent::Join { .. } => {
                state.players += 1;
                simulation.join(player(state.players - 1))
            }
            CaseEvent::Leave { player: number, .. } => {
                if number < state.players {
                    probe.borrow_mut().expect_departure(player(number));
                    if self.file.placement.masters() == Masters::Everyone {
                        probe.borrow_mut().expect_master_loss();
                    }
                }
                simulation.leave(player(number))
            }
            CaseEvent::Restart { .. } => {
                // A swap needs a change in the architecture, so lengthen the interval by a microsecond.
                let (plan, module) = (&state.plan, self.file.module.clone());
                let interval_ms = plan.architecture().syncs[0].terms.interval.ms() + 0.001;
                let next = plan.architecture().with_module("things", module, Some(interval_ms));
                let next = next.and_then(|next| plan.followed_by(next)).map_err(|problem| problem.to_string())?;
                state.plan = Arc::new(next);
                let players = (0..state.players).map(|number| NodeId::new(player(number), 0));
                probe.borrow_mut().expect_swap(state.plan.epochs()[0], players);
                simulation.evolve(&state.plan)
            }
            CaseEvent::AddServer { .. } => {
                state.servers += 1;
                simulation.join(server(state.servers - 1))
            }
            CaseEvent::Drain { server: number, .. } => {
                probe.borrow_mut().expect_stop(server(number));
                simulation.drain(server(number))
            }
            CaseEvent::Crash { server: number, .. } => {
                probe.borrow_mut().expect_stop(server(number));
                simulation.crash(server(number));
                simulation.leave(server(number))
            }
        };
        outcome.map_err(describe)
    }

    /// Runs until the crowd stops moving, and checks that every copy has had updates of every entity since the spawns
    /// ended.
    fn check_crowd(&self, simulation: &mut Simulation<'_>, probe: &SharedProbe<CaseProbe>) -> Result<(), String> {
        let (mut refreshes, mut now) = (RefreshCounter::default(), Time::from_secs(PHASE_CHANGE_S));
        while now < Time::from_secs(CROWD_S) {
            simulation.run_until(now).map_err(describe)?;
            refreshes.sample(simulation.nodes(), probe.borrow().truth().view());
            now = now + SAMPLE_INTERVAL;
        }
        let follower = self.file.module.follower(&self.plan.architecture().syncs[0].terms);
        refreshes.check(&self.plan, follower.is_some_and(|follower| follower.has_threshold()))
    }
}

/// The plan and the membership of a running case, as its events have changed them.
struct CaseState {
    plan: Arc<Plan>,
    /// How many players and servers have started so far.
    players: u32,
    servers: u32,
}

fn describe(error: TrialError) -> String {
    error.to_string()
}

fn server(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 0, instance }
}

fn player(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}
