//! Small games that together use every stock module and every way of sending.

use std::sync::{Arc, LazyLock};

// Linking the crate registers the stock rules and behaviours.
use plugsync_experiments as _;
use plugsync_refinery::Plan;
use plugsync_workspace_model::Assets;

/// A game, ready to run.
pub struct FuzzGame {
    /// Its architecture.
    pub ron: String,
    /// The plan that it starts with.
    pub plan: Arc<Plan>,
    /// The plan after a hot swap. A game with several masters has none.
    pub swapped: Option<Arc<Plan>>,
}

/// The first byte of an input chooses among these, so add new games at the end.
pub static GAMES: LazyLock<Vec<FuzzGame>> = LazyLock::new(|| {
    let quantize = r#"quantize: {"position": 0.1, "yaw": 0.1, "attitude": 0.01, "fuel": 0.5}"#;
    let cluster = "placement: Cluster(zones: Zones(area: (100, 100), columns: 2))";
    let two_servers = |ron: String| ron.replace(r#""server": Workspace("#, r#""server": Workspace(count: 2, "#);
    let gateway = |ron: String| ron.replace(r#""client": W"#, r#""gateway": Workspace(gateway: true), "client": W"#);
    let remote_store = |ron: String| ron.replace("/* client's store */", r#"node: "cache""#);
    let stored = |ron: String| ron.replace("/* server's store */", "persistence: Synchronous");
    let games = [
        with_writes("NonPredictive"),
        with_writes("DeadReckoning(order: 2, compensate: true, threshold: 0.1)"),
        with_writes("OptimizedPredictive"),
        with_writes("Interpolation(curve: Hermite)"),
        with_writes("Smoothed(method: Projective)"),
        with_writes("Adaptive"),
        with_writes("Pessimistic"),
        with_writes("Centralized"),
        with_writes("DeadReckoning, deltas: true"),
        with_writes(&format!("DeadReckoning, {quantize}")),
        with_writes(&format!("Interpolation, deltas: true, {quantize}, budget: Budget(bytes_per_s: 4000)")),
        with_writes(r#"NonPredictive, interest: Interest(radius: 30), visibility: {"score": Owner}"#),
        with_writes("DeadReckoning, placement: Peers"),
        two_servers(with_writes(&format!("DeadReckoning, interest: Interest(radius: 30), {cluster}"))),
        gateway(with_writes("NonPredictive")),
        remote_store(with_writes("NonPredictive")),
        arena("ClientPrediction"),
        arena(r#"ClientPrediction, deltas: true, quantize: {"position": 0.1}"#),
        arena("LocalLag"),
        arena("Lockstep"),
        arena("Rollback"),
        arena("Rollback(peer_to_peer: true, input_delay: 2)"),
        trade("Pessimistic"),
        trade("Centralized"),
        trade("Semmo"),
        trade("LastWriterWins"),
        two_servers(trade("NonPredictive, placement: Cluster")),
        remote_store(trade("NonPredictive")),
        stored(trade("ClientPrediction")),
        architecture(r#"fields: {"items": List(Int)}, rules: OrderedList"#, "Editor", "cccm: Transform"),
    ];
    games.into_iter().map(FuzzGame::new).collect()
});

impl FuzzGame {
    fn new(ron: String) -> Self {
        let plan = Plan::from_ron("game", &ron, &mut Assets::none()).unwrap_or_else(|errors| panic!("{errors}"));
        // A new interval is enough for a swap, and keeps a module that accepts the connector's attributes.
        let next = Plan::from_ron("game", &ron.replace("interval_ms: 50", "interval_ms: 40"), &mut Assets::none());
        let swapped = plan.followed_by(next.unwrap().architecture().clone()).ok().map(Arc::new);
        Self { ron, plan: Arc::new(plan), swapped }
    }
}

/// Players write their own entities, which have a field of every kind, and bounds that they break.
fn with_writes(cccm: &str) -> String {
    let fields = r#"fields: {
        "position": Position, "velocity": Velocity, "push": Acceleration, "yaw": Angle, "attitude": Rotation,
        "fuel": Scalar, "score": Int, "alive": Bool, "name": Text, "blob": Bytes, "pose": Enum(["idle", "run"]),
        "target": Entity, "bag": List(List(Int)),
    }, bounds: {"position": Bounds(rate: 75), "fuel": Bounds(min: 0, max: 2)}"#;
    architecture(fields, "Churn", &format!("ownership: Spawner, cccm: {cccm}"))
}

/// Operations under rules without a step.
fn trade(cccm: &str) -> String {
    let stall = r#"fields: {"items": List(Int), "is_market": Bool}, rules: Trade(items: 12)"#;
    architecture(stall, "Trader", &format!("cccm: {cccm}"))
}

/// Operations under rules with a step.
fn arena(cccm: &str) -> String {
    include_str!("../../../experiments/arena/game.ron")
        .replace("count: 4", "count: 2")
        .replace("_hz: 60", "_hz: 20")
        .replace("cccm: ClientPrediction", &format!("cccm: {cccm}"))
}

fn architecture(type_attributes: &str, behaviour: &str, sync_attributes: &str) -> String {
    format!(
        r#"Architecture(
    name: "game",
    types: {{"Thing": Type({type_attributes})}},
    workspaces: {{
        "server": Workspace(components: {{"things": Store(of: "Thing", /* server's store */)}}),
        "client": Workspace(count: 2, components: {{
            "game": Actor(behaviour: {behaviour}, rate_hz: 20),
            "things": Store(of: "Thing", /* client's store */),
        }}),
    }},
    connectors: [
        Call(from: "client.game", to: "client.things"),
        Sync(name: "things", stores: ["server.things", "client.things"], authority: "server.things",
            interval_ms: 50, {sync_attributes}),
    ],
)"#
    )
}
