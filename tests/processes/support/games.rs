//! The files that the tests serve.

/// Each client moves its own avatar.
pub const AVATARS: &str = include_str!("../../../experiments/avatars/avatars.ron");

/// Each workspace has its store on its own node, and its actor on a second one.
pub const SPLIT: &str = r#"Architecture(
    name: "split",
    types: {"Walker": Type(fields: {"position": Position, "velocity": Velocity})},
    workspaces: {
        "server": Workspace(components: {
            "game": Actor(behaviour: Orbit(radius: 100, speed: 100), rate_hz: 20, node: "logic"),
            "walkers": Store(of: "Walker"),
        }),
        "client": Workspace(components: {
            "game": Actor(behaviour: Viewer, rate_hz: 20, node: "screen"),
            "walkers": Store(of: "Walker"),
        }),
    },
    connectors: [
        Call(from: "server.game", to: "server.walkers"),
        Call(from: "client.game", to: "client.walkers"),
        Sync(name: "walkers", stores: ["server.walkers", "client.walkers"], authority: "server.walkers",
            interval_ms: 50, cccm: NonPredictive),
    ],
)"#;

/// A movement file with one track.
pub const WALK: &str = "time,x,y\n0,0,0\n0.5,50,0\n1,50,50\n1.5,0,50\n";

/// The avatars game, with clients that replay a file.
pub fn replaying(file: &str) -> String {
    AVATARS.replace("RandomWaypoints(count: 1, area: (500, 500), speed: 100)", &format!("Recording(file: {file:?})"))
}

/// An experiment on `avatars.ron`, with these further fields.
pub fn experiment(fields: &str) -> String {
    format!(r#"Experiment(name: "trial", architecture: "avatars.ron", {fields})"#)
}
