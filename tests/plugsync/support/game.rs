//! A game of one server and some clients, run within the test's process.

use std::sync::Arc;

use plugsync::persistence::Saved;
use plugsync_links::Network;
use plugsync_metrics::Stays;
use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe};
use plugsync_study::{Overrides, RunOptions, load, run};
use plugsync_testbed::{Simulation, SimulationOptions};
use plugsync_workspace_model::Store;
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::{Assets, NodeId, Seed, Time, View};

use super::{STRAIGHT, Sandbox};

#[derive(Debug, Clone, Copy)]
pub struct Game<'a> {
    pub fields: &'a str,
    /// The type's `rules`, as RON.
    pub rules: &'a str,
    pub server: &'a str,
    pub server_hz: f64,
    pub client: &'a str,
    pub client_hz: f64,
    pub clients: u32,
    /// The `node` hint of each client's store, as RON.
    pub client_store_node: &'a str,
    pub ownership: &'a str,
    pub interval_ms: f64,
    pub cccm: &'a str,
    /// The sync connector's other attributes, as RON.
    pub attributes: &'a str,
}

impl Default for Game<'_> {
    fn default() -> Self {
        Self {
            fields: r#""position": Position, "velocity": Velocity"#,
            rules: "None",
            server: STRAIGHT,
            server_hz: 60.0,
            client: "Viewer",
            client_hz: 61.0,
            clients: 1,
            client_store_node: "None",
            ownership: "Authority",
            interval_ms: 100.0,
            cccm: "DeadReckoning",
            attributes: "",
        }
    }
}

impl Game<'_> {
    pub fn ron(&self) -> String {
        let Self {
            fields,
            rules,
            server,
            server_hz,
            client,
            client_hz,
            clients,
            client_store_node,
            ownership,
            interval_ms,
            cccm,
            attributes,
        } = self;
        let attributes = if attributes.is_empty() { String::new() } else { format!(", {attributes}") };
        format!(
            r#"Architecture(
    name: "game",
    types: {{"Thing": Type(fields: {{{fields}}}, rules: {rules})}},
    workspaces: {{
        "server": Workspace(components: {{
            "game": Actor(behaviour: {server}, rate_hz: {server_hz}),
            "things": Store(of: "Thing"),
        }}),
        "client": Workspace(count: {clients}, components: {{
            "game": Actor(behaviour: {client}, rate_hz: {client_hz}),
            "things": Store(of: "Thing", node: {client_store_node}),
        }}),
    }},
    connectors: [
        Call(from: "server.game", to: "server.things"),
        Call(from: "client.game", to: "client.things"),
        Sync(name: "things", stores: ["server.things", "client.things"], authority: "server.things",
            ownership: {ownership}, interval_ms: {interval_ms}, cccm: {cccm}{attributes}),
    ],
)"#
        )
    }

    /// A sandbox whose `e.ron` is a short experiment on the game, with some more fields.
    pub fn in_experiment(&self, fields: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        let start = format!("name: \"e\", duration_s: 8, replications: 2, architecture: {}", self.ron());
        sandbox.write("e.ron", format!("Experiment({start}, {fields})"));
        sandbox
    }

    pub fn plan(&self) -> Arc<Plan> {
        plan_of(&self.ron())
    }

    /// The game's RON, with a `persistence` on the server's store, and a disk that takes `disk_ms` for a transaction.
    pub fn saved_by(&self, strategy: &str, disk_ms: f64) -> String {
        with_disk(&self.ron(), strategy, disk_ms)
    }

    /// Four players of the stock game of trades.
    pub fn of_trades(cccm: &str) -> Game<'_> {
        let game = Game { fields: r#""items": List(Int), "is_market": Bool"#, rules: "Trade", cccm, ..Game::default() };
        Game { server: "Viewer", client: "Trader", client_hz: 10.0, clients: 4, interval_ms: 20.0, ..game }
    }

    pub fn stays(&self, seconds: f64) -> Stays {
        self.plan().instances().map(|id| (id, Time::ZERO..Time::from_secs(seconds))).collect()
    }

    /// No client times out, so that a test can show that a module recovers from any network.
    pub fn start<'p>(&self, on: &str, seed: u64, probe: Option<&'p mut dyn Probe>) -> Simulation<'p> {
        Simulation::start_with(SimulationOptions::without_timeout(), self.plan(), network(on), Seed::new(seed), probe)
            .unwrap()
    }

    /// Every read in a run of `seconds`, on a network without delay.
    pub fn reads(&self, seconds: f64) -> Reads {
        self.reads_on("Constant(ms: 0)", seconds)
    }

    pub fn reads_on(&self, on: &str, seconds: f64) -> Reads {
        let mut reads = Reads::default();
        self.start(on, 1, Some(&mut reads)).run_until(Time::from_secs(seconds)).unwrap();
        reads
    }

    /// For each client, the mean of a metric in a run of the real program.
    pub fn by_client(&self, flags: &str, metric: &str) -> Vec<f64> {
        let sandbox = Sandbox::new();
        sandbox.write("game.ron", self.ron());
        sandbox.ok(&format!("run game.ron {flags} --out out"));
        let rows = sandbox.rows("out/readers.csv").into_iter();
        rows.filter(|row| row[3].starts_with("client") && row[4] == metric).map(|row| row[5].parse().unwrap()).collect()
    }

    /// Measures five replications of 25 s, including a warm-up of 5 s. `on` is a delay model, optionally followed by
    /// other fields of the network, such as `, loss: 0.1`. No client times out.
    pub fn measure(&self, on: &str) -> Measured {
        let networks = format!("networks: {{\"n\": Network(delay: {on})}}");
        Measured::of(&format!(
            "Experiment(name: \"e\", duration_s: 25, replications: 5, timeout_s: 120, {networks}, architecture: {})",
            self.ron()
        ))
    }
}

#[track_caller]
pub fn plan_of(ron: &str) -> Arc<Plan> {
    Arc::new(Plan::from_ron("test", ron, &mut Assets::new(read_file)).unwrap_or_else(|errors| panic!("{errors}")))
}

pub fn network(delay: &str) -> Network {
    decode(&format!("Network(delay: {delay})"))
}

fn decode<T: serde::de::DeserializeOwned>(text: &str) -> T {
    Tree::parse(&Source::inline("test", text))
        .unwrap()
        .decode()
        .into_result()
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// The rows of an experiment's `summary.csv`.
pub struct Measured(Vec<Vec<String>>);

impl Measured {
    pub fn of(experiment: &str) -> Self {
        let sandbox = Sandbox::new();
        let study = load(&sandbox.write("e.ron", experiment), &Overrides::default())
            .unwrap_or_else(|errors| panic!("{errors}"));
        let results =
            run(&study, &plugsync_testbed::run, &RunOptions::default()).unwrap_or_else(|error| panic!("{error}"));
        results.write(&study.open_folder(&sandbox.path("out"), false).unwrap(), false).unwrap();
        sandbox.summary("out")
    }

    pub fn from_rows(rows: Vec<Vec<String>>) -> Self {
        Self(rows)
    }

    /// The mean, the ends of the interval and the count, from the only row that has all these keys.
    #[track_caller]
    pub fn row(&self, keys: &[&str]) -> Vec<Option<f64>> {
        let rows: Vec<_> =
            self.0.iter().filter(|row| keys.iter().all(|key| row[..4].iter().any(|cell| cell == key))).collect();
        assert_eq!(rows.len(), 1, "rows with {keys:?}");
        rows[0][4..].iter().map(|cell| cell.parse().ok()).collect()
    }

    #[track_caller]
    pub fn mean(&self, keys: &[&str]) -> f64 {
        self.row(keys)[0].unwrap()
    }

    #[track_caller]
    pub fn get(&self, metric: &str) -> f64 {
        self.mean(&[metric])
    }
}

/// A probe that keeps every read.
#[derive(Default)]
pub struct Reads(pub Vec<(Time, NodeId, View)>);

impl Probe for Reads {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        if let Observation::Read { view, .. } = observation {
            self.0.push((now, node, view.clone()));
        }
    }
}

impl Reads {
    /// The states that the server wrote, each with its time in seconds. Each read of the server shows what it wrote in
    /// the frame before.
    pub fn written(&self) -> Vec<(f64, &View)> {
        let reads: Vec<_> = self.0.iter().filter(|(_, node, _)| node.workspace().index == 0).collect();
        reads.windows(2).map(|pair| (pair[0].0.secs(), &pair[1].2)).collect()
    }
}

/// Gives the server's store of a [`Game`]'s RON a `persistence`.
pub fn with_persistence(ron: &str, strategy: &str) -> String {
    ron.replacen(r#"Store(of: "Thing")"#, &format!(r#"Store(of: "Thing", persistence: {strategy})"#), 1)
}

pub(super) fn with_disk(ron: &str, strategy: &str, disk_ms: f64) -> String {
    let server = r#""server": Workspace("#;
    with_persistence(ron, strategy).replace(server, &format!("{server}disk_ms: {disk_ms}, "))
}

/// The one store of a stored world.
pub fn on_disk(saved: &Saved) -> &Store {
    &saved.stores.values().next().unwrap().entities
}
