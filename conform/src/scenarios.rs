//! The faults that users of netcode have met, each as a game and a network that provoke it.

use serde::{Deserialize, Serialize};

use crate::drill::Routine;
use crate::sketch::{CONTINUOUS, DISCRETE, POSITION, Sketch, VELOCITY};

/// What a case's actors do, and what is then checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Scenario {
    Stop,
    MoveAfterRest,
    Silence,
    Reordering,
    PartialUpdates,
    LongRun,
    Drift,
    Stall,
    Teleport,
    Turning,
    HandOver,
    Churn,
}

impl Scenario {
    pub(crate) fn routine(self) -> Routine {
        match self {
            Self::Stop => Routine::Stop,
            Self::MoveAfterRest => Routine::MoveAfterRest,
            Self::PartialUpdates => Routine::Alternate,
            Self::Teleport => Routine::Teleport,
            Self::Churn => Routine::Churn,
            _ => Routine::Walk,
        }
    }
}

/// A quiet game on a type with every sort of field. A module that cannot keep it cannot be checked.
pub(crate) fn richest(module: &str) -> Sketch {
    Sketch {
        module: module.into(),
        scenario: "Stop",
        seed: 0,
        fields: [&[POSITION, VELOCITY], &DISCRETE[..], &CONTINUOUS].concat(),
        ownership: "Authority",
        interval_ms: 100,
        players: 1,
        delay: "Constant(ms: 50)".into(),
        troubles: Vec::new(),
        events: Vec::new(),
    }
}

/// Each scenario's name, and its cases.
pub(crate) fn all(module: &str, seed: u64) -> Vec<(&'static str, Vec<Sketch>)> {
    let quiet = |scenario| Sketch { scenario, seed, ..richest(module) };
    let troubled = |scenario, trouble: &str| Sketch { troubles: vec![trouble.into()], ..quiet(scenario) };
    let jumbled = |scenario, interval_ms| Sketch {
        delay: "Uniform(min_ms: 0, max_ms: 400)".into(),
        interval_ms,
        ..troubled(scenario, "loss: 0.1, duplicate: 0.2")
    };
    let on_each_type = |sketch: Sketch| {
        let plain = [vec![POSITION, VELOCITY, DISCRETE[0]], vec![POSITION, DISCRETE[0]]];
        Vec::from_iter(plain.map(|fields| Sketch { fields, ..sketch.clone() }).into_iter().chain([sketch]))
    };
    let in_another_phase = |step| Sketch { interval_ms: 500, seed: seed.wrapping_add(step), ..quiet("MoveAfterRest") };
    let with = |sketch: Sketch, event: &str| Sketch { events: vec![event.into()], ..sketch };
    vec![
        (
            "An entity stops, and its last update is lost",
            on_each_type(troubled("Stop", "outages: [(at_s: 4.9, for_s: 0.25)]")),
        ),
        ("An entity stops, and is shown to reach its last position", on_each_type(quiet("Stop"))),
        ("An entity moves after a long rest", Vec::from_iter((0..4).map(in_another_phase))),
        ("Updates cease", on_each_type(troubled("Silence", "outages: [(at_s: 5, for_s: 100000)]"))),
        ("An old update arrives after a newer one", on_each_type(jumbled("Reordering", 50))),
        ("Updates of different fields arrive out of order", vec![jumbled("PartialUpdates", 10)]),
        (
            "A run passes 2^16 messages and 2^32 ms",
            vec![Sketch {
                interval_ms: 1,
                delay: "Constant(ms: 0.1)".into(),
                fields: vec![POSITION, VELOCITY],
                ..quiet("LongRun")
            }],
        ),
        (
            "A client's clock is offset, and drifts",
            vec![troubled("Drift", "clocks: (offset_ms: 5000, drift_ppm: 500)")],
        ),
        (
            "A stall, then a burst of updates",
            vec![Sketch { delay: "Stall(ms: 50, at_s: 10, for_s: 2)".into(), ..quiet("Stall") }],
        ),
        ("An entity teleports", on_each_type(quiet("Teleport"))),
        ("An angle crosses ±π, and a quaternion flips sign", vec![quiet("Turning")]),
        (
            "An entity changes masters as it moves",
            vec![with(Sketch { ownership: "Spawner", players: 2, ..quiet("HandOver") }, "Restart(at_s: 10)")],
        ),
        ("A client joins late, while entities rest", on_each_type(with(quiet("Churn"), "Join(at_s: 20)"))),
    ]
}
