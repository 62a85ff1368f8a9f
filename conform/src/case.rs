//! One run of the kit, as a RON file has it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use indexmap::IndexMap;
use plugsync_cccm::{Cccm, Guarantee};
use plugsync_links::Network;
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, TrialError};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::document::{Diagnostics, Tree, Version};
use plugsync_workspace_model::{
    Assets, Count, FieldKind, NodeId, NonNegative, PlugIn, Positive, Problem, Seed, Time, WorkspaceId,
};
use serde::Deserialize;

use crate::drill::{MOMENT_S, Routine};
use crate::judge;
use crate::scenarios::Scenario;
use crate::witness::{Shared, Witness};

/// Events are within this many seconds of the start, and there are at most this many.
const MOST_EVENTS: usize = 100;
/// After the last write or event, the copies are looked at after this many seconds, until they have converged.
const PATIENCE_S: [f64; 6] = [5.0, 10.0, 20.0, 60.0, 200.0, 600.0];

#[derive(Deserialize)]
#[serde(rename = "Case")]
struct Declared {
    #[serde(default, rename = "version")]
    _version: Version,
    module: PlugIn<dyn Cccm>,
    scenario: Scenario,
    seed: u64,
    fields: IndexMap<String, FieldKind>,
    ownership: Ownership,
    interval_ms: Positive,
    players: Count<16>,
    network: Network,
    events: Vec<Event>,
}

#[derive(Clone, Copy, Deserialize)]
enum Event {
    Join {
        at_s: NonNegative,
    },
    Leave {
        at_s: NonNegative,
        player: u32,
    },
    /// The module is swapped for itself, which hands each player's entities to the authority and back.
    Restart {
        at_s: NonNegative,
    },
}

impl Event {
    fn at_s(&self) -> f64 {
        let (Self::Join { at_s } | Self::Leave { at_s, .. } | Self::Restart { at_s }) = self;
        at_s.get()
    }
}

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
        (self.declared.scenario == Scenario::Silence && self.stops_within().is_none())
            .then_some("it states no cap on extrapolation")
    }

    fn stops_within(&self) -> Option<Time> {
        self.declared.module.stops_within(&self.plan.architecture().syncs[0].terms)
    }

    /// Runs the case. The error says what the module did wrong.
    pub(crate) fn run(&self) -> Result<(), String> {
        catch_unwind(AssertUnwindSafe(|| self.play())).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", message.unwrap_or("no message")))
        })
    }

    fn play(&self) -> Result<(), String> {
        let Declared { module, scenario, seed, network, events, interval_ms, .. } = &self.declared;
        let cap_s = self.stops_within().unwrap_or_default().secs().min(1000.0);
        let (start, duration_s) = judge::span(*scenario, cap_s);
        let witness = Shared::new(Witness::new(&self.plan, start, module.guarantee() == Guarantee::AlwaysEqual));
        let (mut probe, broke) = (witness.clone(), |error: TrialError| error.to_string());
        let simulation =
            Simulation::start_at(start, Arc::clone(&self.plan), network.clone(), Seed::new(*seed), Some(&mut probe));
        let mut simulation = simulation.map_err(broke)?;

        let (mut plan, mut players, mut quiet_s) = (Arc::clone(&self.plan), self.declared.players.get(), MOMENT_S);
        for event in events {
            simulation.run_until(start + Time::from_secs(event.at_s())).map_err(broke)?;
            quiet_s = quiet_s.max(event.at_s() + MOMENT_S);
            match *event {
                Event::Join { .. } => {
                    players += 1;
                    simulation.join(player(players - 1))
                }
                Event::Leave { player: number, .. } => simulation.leave(player(number)),
                Event::Restart { .. } => {
                    // Only a change makes a swap.
                    let interval_ms = plan.architecture().syncs[0].terms.interval.ms() + 0.001;
                    let next = plan.architecture().with_module("things", module.clone(), Some(interval_ms));
                    plan =
                        Arc::new(next.and_then(|next| plan.followed_by(next)).map_err(|problem| problem.to_string())?);
                    witness.expect_swap(plan.epochs()[0], (0..players).map(|number| NodeId::new(player(number), 0)));
                    simulation.evolve(&plan)
                }
            }
            .map_err(broke)?;
        }
        if let Some(duration_s) = duration_s {
            simulation.run_until(start + Time::from_secs(duration_s)).map_err(broke)?;
            return witness.borrow().check_reads().and(judge::trace(
                *scenario,
                &witness.borrow().trace,
                interval_ms.get() / 1e3,
                cap_s,
            ));
        }
        let mut outcome = Ok(());
        for waited_s in PATIENCE_S {
            let now = start + Time::from_secs(quiet_s + waited_s);
            simulation.run_until(now).map_err(broke)?;
            witness.borrow().check_reads()?;
            outcome = witness.borrow().check_convergence(simulation.nodes(), now);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map_err(|what| format!("{} s after the last write, {what}", PATIENCE_S[PATIENCE_S.len() - 1]))
    }
}

fn player(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

impl Declared {
    fn problems(&self) -> Vec<Problem> {
        let latest_s = self.events.iter().map(Event::at_s).fold(0.0, f64::max);
        let has_position = self.fields.values().any(|kind| *kind == FieldKind::Position);
        let checks = [
            Problem::unless_within("events", self.events.len(), 0..=MOST_EVENTS),
            Problem::unless_within("at_s", latest_s, 0.0..=MOST_EVENTS as f64).map_err(|problem| problem.at("events")),
            has_position.then_some(()).ok_or(Problem::new("there is no `Position` field", "add one").at("fields")),
        ];
        let of_network = self.network.problems().into_iter().map(|problem| problem.at("network"));
        checks.into_iter().filter_map(Result::err).chain(of_network).collect()
    }

    fn architecture(&self) -> Result<String, Diagnostics> {
        let Self { ownership, scenario, .. } = self;
        let (module, fields) = (Tree::encode(&self.module)?, Tree::encode(&self.fields)?);
        let (interval_ms, players, routine) = (self.interval_ms.get(), self.players.get(), scenario.routine());
        let (at_server, at_client) = match ownership {
            Ownership::Spawner if routine == Routine::Churn => (routine, routine),
            Ownership::Spawner => (Routine::Watch, routine),
            _ => (routine, Routine::Watch),
        };
        let (server_hz, client_hz) = match scenario {
            Scenario::LongRun => (1000, 20),
            Scenario::Churn => (20, 13),
            _ => (60, 61),
        };
        Ok(format!(
            r#"Architecture(
    name: "case",
    types: {{"Thing": Type(fields: {fields})}},
    workspaces: {{
        "server": Workspace(components: {{
            "game": Actor(behaviour: ConformanceDrill(routine: {at_server:?}), rate_hz: {server_hz}),
            "things": Store(of: "Thing"),
        }}),
        "client": Workspace(count: {players}, components: {{
            "game": Actor(behaviour: ConformanceDrill(routine: {at_client:?}), rate_hz: {client_hz}),
            "things": Store(of: "Thing"),
        }}),
    }},
    connectors: [
        Call(from: "server.game", to: "server.things"),
        Call(from: "client.game", to: "client.things"),
        Sync(name: "things", stores: ["server.things", "client.things"], authority: "server.things",
            ownership: {ownership:?}, interval_ms: {interval_ms},
            cccm: {module}),
    ],
)"#
        ))
    }
}
