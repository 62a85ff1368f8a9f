//! The format of a case's RON file, and the architecture that is generated from it.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use plugsync_cccm::Cccm;
use plugsync_cluster::{Placement, Routing};
use plugsync_links::Network;
use plugsync_workspace_model::architecture::{Masters, Ownership};
use plugsync_workspace_model::document::{Diagnostics, Source, Tree, Version};
use plugsync_workspace_model::{Assets, Count, FieldKind, NonNegative, PlugIn, Positive, Problem};
use serde::Deserialize;

use crate::attribute::{Attribute, HIDDEN_FIELD};
use crate::frame_checks;
use crate::games::{FIELDS, TestGame};
use crate::routine::{PHASE_CHANGE_S, Routine};
use crate::scenario::Scenario;

/// The most events that a case may have.
const MAX_EVENTS: usize = 100;
/// The latest time of an event and the longest time of play, in seconds.
const MAX_TIME_S: f64 = 100.0;

#[derive(Deserialize)]
#[serde(rename = "Case")]
pub(super) struct CaseFile {
    #[serde(default, rename = "version")]
    _version: Version,
    pub(super) module: PlugIn<dyn Cccm>,
    #[serde(default)]
    with: Vec<Attribute>,
    pub(super) scenario: Scenario,
    pub(super) seed: u64,
    /// A case of writes has `fields` and `ownership`. A case of operations has `rules` instead.
    #[serde(default)]
    fields: IndexMap<String, FieldKind>,
    #[serde(default)]
    ownership: Ownership,
    #[serde(default)]
    pub(super) rules: Option<TestGame>,
    /// How long each player submits operations.
    #[serde(default = "usual_play_s")]
    pub(super) play_s: NonNegative,
    pub(super) interval_ms: Positive,
    pub(super) players: Count<16>,
    #[serde(default)]
    pub(super) placement: Placement,
    #[serde(default)]
    routing: Option<Routing>,
    /// How many servers a cluster starts with.
    #[serde(default = "one")]
    pub(super) servers: Count<16>,
    pub(super) network: Network,
    pub(super) events: Vec<CaseEvent>,
}

fn one() -> Count<16> {
    Count::clamped(1)
}

fn usual_play_s() -> NonNegative {
    NonNegative::clamped(PHASE_CHANGE_S)
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename = "Event")]
pub(super) enum CaseEvent {
    Join {
        at_s: NonNegative,
    },
    Leave {
        at_s: NonNegative,
        player: u32,
    },
    /// Swaps the module for itself, which hands each player's entities to the authority and back.
    Restart {
        at_s: NonNegative,
    },
    AddServer {
        at_s: NonNegative,
    },
    Drain {
        at_s: NonNegative,
        server: u32,
    },
    /// A server dies. The host notices at once, and tells the other servers.
    Crash {
        at_s: NonNegative,
        server: u32,
    },
}

impl CaseEvent {
    pub(super) fn at_s(&self) -> f64 {
        let (Self::Join { at_s }
        | Self::Leave { at_s, .. }
        | Self::Restart { at_s }
        | Self::AddServer { at_s }
        | Self::Drain { at_s, .. }
        | Self::Crash { at_s, .. }) = self;
        at_s.get()
    }
}

impl CaseFile {
    pub(super) fn problems(&self) -> Vec<Problem> {
        let latest_s = self.events.iter().map(CaseEvent::at_s).fold(0.0, f64::max);
        let checks = [
            Problem::unless_within("events", self.events.len(), 0..=MAX_EVENTS),
            Problem::unless_within("at_s", latest_s, 0.0..=MAX_TIME_S).map_err(|problem| problem.at("events")),
            Problem::unless_within("play_s", self.play_s.get(), 0.0..=MAX_TIME_S),
            self.check_game(),
            self.check_events().map_err(|problem| problem.at("events")),
        ];
        // A case file must be self-contained, so a network that reads another file is refused.
        let of_files = self.network.clone().load(&mut Assets::none());
        let of_network = self.network.problems().into_iter().chain(of_files).map(|problem| problem.at("network"));
        checks.into_iter().filter_map(Result::err).chain(of_network).collect()
    }

    /// The index of the workspace that hosts: `server`, or else `host`.
    pub(super) fn host_workspace(&self) -> u16 {
        if self.needs_separate_host() { 2 } else { 0 }
    }

    /// Whether the first server stops. The game ends with its host, so a workspace that only relays must then host it.
    fn needs_separate_host(&self) -> bool {
        self.events
            .iter()
            .any(|it| matches!(it, CaseEvent::Drain { server: 0, .. } | CaseEvent::Crash { server: 0, .. }))
    }

    fn check_events(&self) -> Result<(), Problem> {
        let mut events = self.events.clone();
        events.sort_by(|a, b| a.at_s().total_cmp(&b.at_s()));
        let (masters, mut started) = (self.placement.masters(), self.servers.get());
        let mut running = BTreeSet::from_iter(0..started);
        for event in events {
            let (message, help) = match event {
                _ if self.scenario == Scenario::Crowd => {
                    ("a crowd's refreshes are compared over one stretch of time".into(), "remove the events")
                }
                CaseEvent::Join { .. } | CaseEvent::Leave { .. } | CaseEvent::Restart { .. } => continue,
                _ if masters != Masters::Servers => {
                    ("only a cluster's servers come and go".into(), "add `placement: Cluster()`")
                }
                CaseEvent::AddServer { .. } => {
                    running.insert(started);
                    started += 1;
                    continue;
                }
                CaseEvent::Drain { server, .. } | CaseEvent::Crash { server, .. } => match running.remove(&server) {
                    true if !running.is_empty() => continue,
                    true => (format!("server {server} is the last that is running"), "raise `servers`"),
                    false => (format!("server {server} is not running by then"), "they are numbered from 0"),
                },
            };
            return Err(Problem::new(message, help));
        }
        Ok(())
    }

    fn check_game(&self) -> Result<(), Problem> {
        let (scenario, has_position) = (self.scenario, self.fields.values().any(|kind| *kind == FieldKind::Position));
        let (message, help, key) = match (self.rules, scenario.routine()) {
            (None, None) => (format!("{scenario:?} needs rules"), "add `rules: Market` or `rules: Chase`", "rules"),
            (None, _) if !has_position => ("there is no `Position` field".into(), "add one", "fields"),
            (Some(_), Some(_)) => {
                (format!("{scenario:?} is about writes"), "remove `rules`, or name `Play`", "scenario")
            }
            (Some(_), _) if !self.fields.is_empty() => {
                ("the rules bring their own fields".into(), "remove these", "fields")
            }
            (Some(TestGame::Chase), _) if scenario == Scenario::Linearizable => {
                ("a history cannot hold steps".into(), "name `Market`", "rules")
            }
            _ => return Ok(()),
        };
        Err(Problem::new(message, help).at(key))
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

    pub(super) fn architecture(&self) -> Result<String, Diagnostics> {
        let Self { ownership, scenario, .. } = self;
        let (module, [at_server, at_client]) = (Tree::encode(&self.module)?, self.behaviours());
        let (interval_ms, players) = (self.interval_ms.get(), self.players.get());
        let mut fields = match self.rules {
            Some(_) => Tree::parse(&Source::inline("the game", FIELDS))?.decode().into_result()?,
            None => self.fields.clone(),
        };
        fields.extend(self.with.contains(&Attribute::Visibility).then(|| (HIDDEN_FIELD.into(), FieldKind::Text)));
        let rules = self.rules.map_or(String::new(), |game| format!(", rules: ConformanceRules(game: {game:?})"));
        let thing = format!("fields: {}{rules}", Tree::encode(&fields)?);
        let is_timed = *scenario == Scenario::Crowd || frame_checks::span(*scenario, 0.0).1.is_some();
        let has_eyes = self.rules.is_some() || (*scenario == Scenario::Churn && *ownership == Ownership::Spawner);
        let attributes = self
            .with
            .iter()
            .filter(|it| has_eyes || **it != Attribute::Interest)
            .map(|it| it.ron(fields.iter(), interval_ms / 1e3, is_timed, self.rules.is_some()));
        let attributes = String::from_iter(BTreeSet::from_iter(attributes));
        let (placement, routing) = (Tree::encode(&self.placement)?, Tree::encode(&self.routing)?);
        let servers = self.servers.get();
        let lag_compensation_ms = if self.rules == Some(TestGame::Chase) { 300 } else { 0 };
        let (server_hz, client_hz) = match scenario {
            Scenario::LongRun => (1000, 20),
            Scenario::Churn => (20, 13),
            Scenario::Crowd => (20, 21),
            // Low frame rates give few operations, so that the backlog consists of ticks.
            Scenario::LongOutage => (1, 2),
            _ if self.rules.is_some() => (7, 13),
            _ => (60, 61),
        };
        // A workspace needs a component.
        let (host_type, host) = match self.needs_separate_host() {
            true => (
                r#""Unused": Type(fields: {"x": Position})"#,
                r#""host": Workspace(components: {"x": Store(of: "Unused")}),"#,
            ),
            false => ("", ""),
        };
        Ok(format!(
            r#"Architecture(
    name: "case",
    types: {{"Thing": Type({thing}), {host_type}}},
    workspaces: {{
        "server": Workspace(count: {servers}, components: {{
            "game": Actor(behaviour: {at_server}, rate_hz: {server_hz}),
            "things": Store(of: "Thing"),
        }}),
        "client": Workspace(count: {players}, components: {{
            "game": Actor(behaviour: {at_client}, rate_hz: {client_hz}),
            "things": Store(of: "Thing"),
        }}),
        {host}
    }},
    connectors: [
        Call(from: "server.game", to: "server.things"),
        Call(from: "client.game", to: "client.things"),
        Sync(name: "things", stores: ["server.things", "client.things"], authority: "server.things",
            ownership: {ownership:?}, interval_ms: {interval_ms}, lag_compensation_ms: {lag_compensation_ms},
            placement: {placement}, routing: {routing}, {attributes} cccm: {module}),
    ],
)"#
        ))
    }
}
