//! One run of the kit.

mod declared;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use plugsync_cccm::Guarantee;
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, TrialError};
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::document::{Diagnostics, Tree};
use plugsync_workspace_model::{Assets, NodeId, Seed, Time, WorkspaceId};

use crate::drill::{CROWD_S, MOMENT_S};
use crate::judge;
use crate::refreshes::Refreshes;
use crate::scenarios::Scenario;
use crate::shared::Shared;
use crate::traffic::Rates;
use crate::witness::Witness;
use declared::{Declared, Event};

/// After the last write or event, the copies are looked at after this many seconds, until they have converged.
const PATIENCE_S: [f64; 6] = [5.0, 10.0, 20.0, 60.0, 200.0, LONGEST_WAIT_S];
/// A case fails once it has gone for this long with no write, event or verdict.
const LONGEST_WAIT_S: f64 = 600.0;
/// How often the copies of a crowd are looked at.
const SAMPLING: Time = Time::from_ms(100.0);

pub(crate) struct Case {
    declared: Declared,
    plan: Arc<Plan>,
}

impl Case {
    pub(crate) fn read(tree: Tree) -> Result<Self, Diagnostics> {
        let mut decoded = tree.decode::<Declared>();
        decoded.report(decoded.value.iter().flat_map(Declared::problems).collect::<Vec<_>>());
        let mut declared = decoded.into_result()?;
        declared.events.sort_by(|a, b| a.at_s().total_cmp(&b.at_s()));
        let plan = Plan::from_ron("the case's game", &declared.architecture()?, &mut Assets::none())?;
        Ok(Self { declared, plan: Arc::new(plan) })
    }

    /// Why the scenario is not for this module, if it is not.
    pub(crate) fn excuse(&self) -> Option<&'static str> {
        match (self.declared.scenario, self.declared.module.guarantee()) {
            (Scenario::Linearizable, _) if !self.declared.module.replicates() => None,
            (Scenario::Linearizable, Guarantee::Converges | Guarantee::Nothing) => Some("it does not promise that"),
            (Scenario::Silence, _) if self.stops_within().is_none() => Some("it states no cap on extrapolation"),
            (Scenario::Churn | Scenario::Play, _) => None,
            (_, Guarantee::Nothing) => Some("it promises nothing"),
            _ => None,
        }
    }

    fn stops_within(&self) -> Option<Time> {
        self.declared.module.stops_within(&self.plan.architecture().syncs[0].terms)
    }

    /// Runs the case. The error says what the module did wrong.
    pub(crate) fn run(&self) -> Result<(), String> {
        self.watch(|witness| self.play(witness, None))
    }

    /// Runs the case until `end`, and gives the last time at which the first player guessed at a new tick.
    pub(crate) fn last_guess(&self, end: Time) -> Result<Option<Time>, String> {
        self.watch(|witness| {
            self.play(witness, Some(end)).map(|()| witness.borrow().workload.frontier.map(|(_, at)| at))
        })
    }

    /// Runs the case for as long as its first players are active, and gives what they offer the links.
    pub(crate) fn offered_rates(&self) -> Result<Rates, String> {
        let end = Time::from_secs(self.active_s());
        self.watch(|witness| self.play(witness, Some(end)).map(|()| witness.borrow().traffic.rates(end)))
    }

    fn watch<T>(&self, run: impl FnOnce(&Shared<Witness>) -> Result<T, String>) -> Result<T, String> {
        let Declared { module, scenario, .. } = &self.declared;
        let witness =
            Shared::new(Witness::new(&self.plan, judge::span(*scenario, 0.0).0, *scenario, module.guarantee()));
        let outcome = catch_unwind(AssertUnwindSafe(|| run(&witness))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", message.unwrap_or("no message")))
        });
        // Whatever else went wrong may follow from the first fault.
        witness.borrow().check_so_far().and(outcome)
    }

    fn play(&self, witness: &Shared<Witness>, cut_short: Option<Time>) -> Result<(), String> {
        let Declared { scenario, seed, network, events, interval_ms, .. } = &self.declared;
        let cap_s = self.stops_within().unwrap_or_default().secs().min(1000.0);
        let (start, duration_s) = judge::span(*scenario, cap_s);
        let mut probe = witness.clone();
        let simulation =
            Simulation::start_at(start, Arc::clone(&self.plan), network.clone(), Seed::new(*seed), Some(&mut probe));
        let mut simulation = simulation.map_err(broke)?;

        let (players, servers) = (self.declared.players.get(), self.declared.servers.get());
        let (mut roster, mut quiet_s) = (Roster { plan: Arc::clone(&self.plan), players, servers }, self.active_s());
        for event in events {
            let at = start + Time::from_secs(event.at_s());
            if cut_short.is_some_and(|end| end < at) {
                break;
            }
            simulation.run_until(at).map_err(broke)?;
            quiet_s = quiet_s.max(event.at_s() + self.active_s());
            self.apply(*event, &mut roster, &mut simulation, witness)?;
        }
        if let Some(end) = cut_short {
            return simulation.run_until(end).map_err(broke);
        }
        if *scenario == Scenario::Crowd {
            self.watch_crowd(&mut simulation, witness)?;
        }
        if let Some(duration_s) = duration_s {
            simulation.run_until(start + Time::from_secs(duration_s)).map_err(broke)?;
            return judge::trace(*scenario, &witness.borrow().trace, interval_ms.get() / 1e3, cap_s);
        }
        let (mut waited_s, mut patience) = (0.0, PATIENCE_S.into_iter());
        loop {
            waited_s = patience.next().unwrap_or(waited_s + LONGEST_WAIT_S);
            let now = start + Time::from_secs(quiet_s + waited_s);
            simulation.run_until(now).map_err(broke)?;
            witness.borrow().check_so_far()?;
            let Err(what) = witness.borrow().check_convergence(simulation.nodes(), now, waited_s) else { break };
            // A full link may take longer to work off its operations. There are only so many, so this ends.
            let is_making_progress = now - witness.borrow().last_verdict < Time::from_secs(LONGEST_WAIT_S);
            if waited_s >= LONGEST_WAIT_S && !is_making_progress {
                return Err(format!("{waited_s} s after the last write, {what}"));
            }
        }
        witness.borrow().check_history()
    }

    /// For how long each workspace writes or submits operations.
    fn active_s(&self) -> f64 {
        match self.declared.scenario {
            Scenario::Crowd => CROWD_S,
            _ if self.declared.rules.is_some() => self.declared.play_s.get(),
            _ => MOMENT_S,
        }
    }

    fn apply(
        &self,
        event: Event,
        roster: &mut Roster,
        simulation: &mut Simulation<'_>,
        witness: &Shared<Witness>,
    ) -> Result<(), String> {
        let outcome = match event {
            Event::Join { .. } => {
                roster.players += 1;
                simulation.join(player(roster.players - 1))
            }
            Event::Leave { player: number, .. } => {
                if number < roster.players {
                    witness.borrow_mut().expect_departure(player(number));
                    if self.declared.placement.masters() == Masters::Everyone {
                        witness.borrow_mut().expect_loss_of_a_master();
                    }
                }
                simulation.leave(player(number))
            }
            Event::Restart { .. } => {
                // Only a change makes a swap.
                let (plan, module) = (&roster.plan, self.declared.module.clone());
                let interval_ms = plan.architecture().syncs[0].terms.interval.ms() + 0.001;
                let next = plan.architecture().with_module("things", module, Some(interval_ms));
                let next = next.and_then(|next| plan.followed_by(next)).map_err(|problem| problem.to_string())?;
                roster.plan = Arc::new(next);
                let players = (0..roster.players).map(|number| NodeId::new(player(number), 0));
                witness.borrow_mut().expect_swap(roster.plan.epochs()[0], players);
                simulation.evolve(&roster.plan)
            }
            Event::AddServer { .. } => {
                roster.servers += 1;
                simulation.join(server(roster.servers - 1))
            }
            Event::Drain { server: number, .. } => {
                witness.borrow_mut().expect_stop(server(number));
                simulation.drain(server(number))
            }
            Event::Crash { server: number, .. } => {
                witness.borrow_mut().expect_stop(server(number));
                simulation.leave(server(number))
            }
        };
        outcome.map_err(broke)
    }

    /// Runs on until the crowd stops, and checks that every copy has had news of all of it since the spawns were over.
    fn watch_crowd(&self, simulation: &mut Simulation<'_>, witness: &Shared<Witness>) -> Result<(), String> {
        let (mut refreshes, mut now) = (Refreshes::default(), Time::from_secs(MOMENT_S));
        while now < Time::from_secs(CROWD_S) {
            simulation.run_until(now).map_err(broke)?;
            refreshes.sample(simulation.nodes(), witness.borrow().truth().view());
            now = now + SAMPLING;
        }
        let follower = self.declared.module.follower(&self.plan.architecture().syncs[0].terms);
        refreshes.check(&self.plan, follower.is_some_and(|follower| follower.has_threshold()))
    }
}

/// What the events have made of a running case.
struct Roster {
    plan: Arc<Plan>,
    /// How many of each have started.
    players: u32,
    servers: u32,
}

fn broke(error: TrialError) -> String {
    error.to_string()
}

fn server(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 0, instance }
}

fn player(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}
