//! One run of the kit, as a RON file has it.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use indexmap::IndexMap;
use plugsync_cccm::{Cccm, Guarantee};
use plugsync_links::Network;
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, TrialError};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree, Version};
use plugsync_workspace_model::{
    Assets, Count, FieldKind, NodeId, NonNegative, PlugIn, Positive, Problem, Seed, Time, WorkspaceId,
};
use serde::Deserialize;

use crate::attribute::{Attribute, SECRET};
use crate::drill::{MOMENT_S, Routine};
use crate::games::{FIELDS, Game};
use crate::judge;
use crate::scenarios::Scenario;
use crate::shared::Shared;
use crate::witness::Witness;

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
    #[serde(default)]
    with: Vec<Attribute>,
    scenario: Scenario,
    seed: u64,
    /// A case has either these two, for writes, or `rules`.
    #[serde(default)]
    fields: IndexMap<String, FieldKind>,
    #[serde(default)]
    ownership: Ownership,
    #[serde(default)]
    rules: Option<Game>,
    /// How long each player submits operations.
    #[serde(default = "usual_play_s")]
    play_s: NonNegative,
    interval_ms: Positive,
    players: Count<16>,
    network: Network,
    events: Vec<Event>,
}

fn usual_play_s() -> NonNegative {
    NonNegative::clamped(MOMENT_S)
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
        let Declared { module, scenario, seed, network, events, interval_ms, .. } = &self.declared;
        let cap_s = self.stops_within().unwrap_or_default().secs().min(1000.0);
        let (start, duration_s) = judge::span(*scenario, cap_s);
        let (mut probe, broke) = (witness.clone(), |error: TrialError| error.to_string());
        let simulation =
            Simulation::start_at(start, Arc::clone(&self.plan), network.clone(), Seed::new(*seed), Some(&mut probe));
        let mut simulation = simulation.map_err(broke)?;

        let active_s = if self.declared.rules.is_some() { self.declared.play_s.get() } else { MOMENT_S };
        let (mut plan, mut players, mut quiet_s) = (Arc::clone(&self.plan), self.declared.players.get(), active_s);
        for event in events {
            simulation.run_until(start + Time::from_secs(event.at_s())).map_err(broke)?;
            quiet_s = quiet_s.max(event.at_s() + active_s);
            match *event {
                Event::Join { .. } => {
                    players += 1;
                    simulation.join(player(players - 1))
                }
                Event::Leave { player: number, .. } => {
                    if number < players {
                        witness.borrow_mut().expect_departure(player(number));
                    }
                    simulation.leave(player(number))
                }
                Event::Restart { .. } => {
                    // Only a change makes a swap.
                    let interval_ms = plan.architecture().syncs[0].terms.interval.ms() + 0.001;
                    let next = plan.architecture().with_module("things", module.clone(), Some(interval_ms));
                    plan =
                        Arc::new(next.and_then(|next| plan.followed_by(next)).map_err(|problem| problem.to_string())?);
                    witness
                        .borrow_mut()
                        .expect_swap(plan.epochs()[0], (0..players).map(|number| NodeId::new(player(number), 0)));
                    simulation.evolve(&plan)
                }
            }
            .map_err(broke)?;
        }
        if let Some(end) = cut_short {
            return simulation.run_until(end).map_err(broke);
        }
        if let Some(duration_s) = duration_s {
            simulation.run_until(start + Time::from_secs(duration_s)).map_err(broke)?;
            return judge::trace(*scenario, &witness.borrow().trace, interval_ms.get() / 1e3, cap_s);
        }
        let mut outcome = Ok(());
        for waited_s in PATIENCE_S {
            let now = start + Time::from_secs(quiet_s + waited_s);
            simulation.run_until(now).map_err(broke)?;
            witness.borrow().check_so_far()?;
            outcome = witness.borrow().check_convergence(simulation.nodes(), now);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map_err(|what| format!("{} s after the last write, {what}", PATIENCE_S[PATIENCE_S.len() - 1]))?;
        witness.borrow().check_history()
    }
}

fn player(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

impl Declared {
    fn problems(&self) -> Vec<Problem> {
        let latest_s = self.events.iter().map(Event::at_s).fold(0.0, f64::max);
        let checks = [
            Problem::unless_within("events", self.events.len(), 0..=MOST_EVENTS),
            Problem::unless_within("at_s", latest_s, 0.0..=MOST_EVENTS as f64).map_err(|problem| problem.at("events")),
            Problem::unless_within("play_s", self.play_s.get(), 0.0..=MOST_EVENTS as f64),
            self.check_game(),
        ];
        // A case stands alone, so a network that needs a file is refused.
        let of_files = self.network.clone().load(&mut Assets::none());
        let of_network = self.network.problems().into_iter().chain(of_files).map(|problem| problem.at("network"));
        checks.into_iter().filter_map(Result::err).chain(of_network).collect()
    }

    fn check_game(&self) -> Result<(), Problem> {
        let (scenario, has_position) = (self.scenario, self.fields.values().any(|kind| *kind == FieldKind::Position));
        let (message, help, place) = match (self.rules, scenario.routine()) {
            (None, None) => (format!("{scenario:?} needs rules"), "add `rules: Market` or `rules: Chase`", "rules"),
            (None, _) if !has_position => ("there is no `Position` field".into(), "add one", "fields"),
            (Some(_), Some(_)) => {
                (format!("{scenario:?} is about writes"), "remove `rules`, or name `Play`", "scenario")
            }
            (Some(_), _) if !self.fields.is_empty() => {
                ("the rules bring their own fields".into(), "remove these", "fields")
            }
            (Some(Game::Chase), _) if scenario == Scenario::Linearizable => {
                ("a history cannot hold steps".into(), "name `Market`", "rules")
            }
            _ => return Ok(()),
        };
        Err(Problem::new(message, help).at(place))
    }

    /// The behaviours of the server and of a client.
    fn behaviours(&self) -> [String; 2] {
        let Some(routine) = self.scenario.routine() else {
            return [1, if self.scenario == Scenario::Flood { 15 } else { 1 }].map(|count| {
                format!("ConformancePlayer(for_s: {}, operations_per_frame: {count})", self.play_s.get())
            });
        };
        let routines = match self.ownership {
            Ownership::Spawner if routine == Routine::Churn => [routine, routine],
            Ownership::Spawner => [Routine::Watch, routine],
            _ => [routine, Routine::Watch],
        };
        routines.map(|routine| format!("ConformanceDrill(routine: {routine:?})"))
    }

    fn architecture(&self) -> Result<String, Diagnostics> {
        let Self { ownership, scenario, .. } = self;
        let (module, [at_server, at_client]) = (Tree::encode(&self.module)?, self.behaviours());
        let (interval_ms, players) = (self.interval_ms.get(), self.players.get());
        let mut fields = match self.rules {
            Some(_) => Tree::parse(&Source::inline("the game", FIELDS))?.decode().into_result()?,
            None => self.fields.clone(),
        };
        fields.extend(self.with.contains(&Attribute::Visibility).then(|| (SECRET.into(), FieldKind::Text)));
        let rules = self.rules.map_or(String::new(), |game| format!(", rules: ConformanceRules(game: {game:?})"));
        let thing = format!("fields: {}{rules}", Tree::encode(&fields)?);
        let is_timed = judge::span(*scenario, 0.0).1.is_some();
        let attributes = self.with.iter().map(|it| it.ron(fields.iter(), interval_ms / 1e3, is_timed));
        let attributes = String::from_iter(BTreeSet::from_iter(attributes));
        let hindsight_ms = if self.rules == Some(Game::Chase) { 300 } else { 0 };
        let (server_hz, client_hz) = match scenario {
            Scenario::LongRun => (1000, 20),
            Scenario::Churn => (20, 13),
            // Few operations, so that it is the ticks that pile up.
            Scenario::LongOutage => (1, 2),
            _ if self.rules.is_some() => (7, 13),
            _ => (60, 61),
        };
        Ok(format!(
            r#"Architecture(
    name: "case",
    types: {{"Thing": Type({thing})}},
    workspaces: {{
        "server": Workspace(components: {{
            "game": Actor(behaviour: {at_server}, rate_hz: {server_hz}),
            "things": Store(of: "Thing"),
        }}),
        "client": Workspace(count: {players}, components: {{
            "game": Actor(behaviour: {at_client}, rate_hz: {client_hz}),
            "things": Store(of: "Thing"),
        }}),
    }},
    connectors: [
        Call(from: "server.game", to: "server.things"),
        Call(from: "client.game", to: "client.things"),
        Sync(name: "things", stores: ["server.things", "client.things"], authority: "server.things",
            ownership: {ownership:?}, interval_ms: {interval_ms}, lag_compensation_ms: {hindsight_ms},
            {attributes} cccm: {module}),
    ],
)"#
        ))
    }
}
