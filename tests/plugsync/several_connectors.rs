use crate::support::{Measured, assert_near};

#[test]
fn each_connector_has_its_own_module_and_its_own_numbers() {
    let measured = Measured::of(
        r#"Experiment(name: "two", duration_s: 25, replications: 3, networks: {"n": Network(delay: Constant(ms: 100))},
        architecture: Architecture(
            name: "two",
            types: {"Thing": Type(fields: {"position": Position, "velocity": Velocity})},
            workspaces: {
                "server": Workspace(components: {
                    "driver": Actor(behaviour: Waypoints(points: [(0, 0), (9e5, 0)], speed: 100, store: "cars"), rate_hz: 997),
                    "herder": Actor(behaviour: Orbit(radius: 5, speed: 1), rate_hz: 30),
                    "cars": Store(of: "Thing"),
                    "gold": Store(of: "Thing"),
                    "notes": Store(of: "Thing"),
                }),
                "player": Workspace(count: 2, components: {
                    "eyes": Actor(behaviour: Viewer, rate_hz: 61),
                    "purse": Actor(behaviour: Viewer, rate_hz: 61),
                    "cars": Store(of: "Thing"),
                    "gold": Store(of: "Thing"),
                }),
            },
            connectors: [
                Call(from: "server.driver", to: "server.notes"),
                Call(from: "server.driver", to: "server.cars"),
                Call(from: "server.herder", to: "server.gold"),
                Call(from: "player.eyes", to: "player.cars"),
                Call(from: "player.purse", to: "player.gold"),
                Sync(name: "cars", stores: ["server.cars", "player.cars"], authority: "server.cars", interval_ms: 200, cccm: NonPredictive),
                Sync(name: "gold", stores: ["player.gold", "server.gold"], authority: "server.gold", interval_ms: 200, cccm: Pessimistic),
            ],
        ))"#,
    );
    assert_near(measured.mean(&["cars", "fidelity"]), 100.0 * (0.1 + 0.1), 0.02);
    assert_eq!(measured.mean(&["cars", "feedback_ms"]), 0.0);
    assert_eq!((measured.mean(&["gold", "fidelity"]), measured.mean(&["gold", "feedback_ms"])), (0.0, 200.0));
}
