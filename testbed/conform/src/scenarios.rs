//! The faults that users of netcode have met, each as a game and a network that provoke it.

use plugsync_workspace_model::Time;
use serde::{Deserialize, Serialize};

use crate::drill::{MOMENT_S, Routine};
use crate::games::{Game, TICK_HZ};
use crate::nesting::Nesting;
use crate::sketch::{CONTINUOUS, DISCRETE, POSITION, Sketch, Subject, VELOCITY};
use crate::{Placement, Verdict};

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
    /// Many entities keep moving, and none may be starved.
    Crowd,
    /// Players submit operations, and then stop. Those below do the same, and check more.
    Play,
    Feedback,
    Flood,
    LongOutage,
    Linearizable,
}

impl Scenario {
    /// What the writers do. There are none in a scenario of operations.
    pub(crate) fn routine(self) -> Option<Routine> {
        Some(match self {
            Self::Play | Self::Feedback | Self::Flood | Self::LongOutage | Self::Linearizable => return None,
            Self::Stop => Routine::Stop,
            Self::MoveAfterRest => Routine::MoveAfterRest,
            Self::PartialUpdates => Routine::Alternate,
            Self::Teleport => Routine::Teleport,
            Self::Churn => Routine::Churn,
            Self::Crowd => Routine::Crowd,
            _ => Routine::Walk,
        })
    }
}

/// A quiet game on a type with every sort of field.
pub(crate) fn richest(subject: &Subject) -> Sketch {
    Sketch {
        subject: subject.clone(),
        simpler_modules: Vec::new(),
        scenario: "Stop",
        seed: 0,
        fields: [&[POSITION, VELOCITY], &DISCRETE[..], &CONTINUOUS].concat(),
        ownership: "Authority",
        rules: None,
        play_s: MOMENT_S,
        interval_ms: 100,
        players: 1,
        placement: None,
        routing: None,
        servers: 1,
        delay: "Constant(ms: 50)".into(),
        troubles: Vec::new(),
        backbone: Vec::new(),
        events: Vec::new(),
    }
}

/// A quiet game of operations.
pub(crate) fn ruled(subject: &Subject, game: Game) -> Sketch {
    Sketch { scenario: "Play", fields: Vec::new(), rules: Some(game), players: 2, ..richest(subject) }
}

/// The name and the cases of each scenario of writes.
pub(crate) fn of_writes(subject: &Subject, seed: u64) -> Vec<(&'static str, Vec<Sketch>)> {
    let quiet = |scenario| Sketch { scenario, seed, ..richest(subject) };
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

/// A crowd on links that carry four fifths of what it offers, under each placement that the module allows.
pub(crate) fn on_full_links(subject: &Subject, seed: u64) -> Verdict {
    let fields = vec![POSITION, VELOCITY];
    let crowd = Sketch { scenario: "Crowd", seed, fields, interval_ms: 50, ..richest(subject) };
    let mut sketches = Vec::new();
    for sketch in Placement::ALL.map(|placement| placement.plain(&crowd)) {
        match sketch.on_full_links(0.8) {
            Ok(slowed) => sketches.push(slowed),
            Err(what) => return Verdict::Failed(sketch.failure(what)),
        }
    }
    Verdict::of(&sketches)
}

/// The name and the cases of each scenario of operations, but for [`of_mispredictions`] and [`at_the_limit`].
pub(crate) fn of_operations(subject: &Subject, seed: u64) -> Vec<(&'static str, Vec<Sketch>)> {
    let quiet = |scenario| Sketch { scenario, seed, ..ruled(subject, Game::Market) };
    let in_each_game = |sketch: Sketch| Game::ALL.map(|game| Sketch { rules: Some(game), ..sketch.clone() }).to_vec();
    let jumbled = |scenario| Sketch {
        delay: "Uniform(min_ms: 0, max_ms: 200)".into(),
        troubles: vec!["loss: 0.1, duplicate: 0.2".into()],
        players: 3,
        ..quiet(scenario)
    };
    let with = |events: &[&str]| Sketch { events: events.iter().map(|it| (*it).into()).collect(), ..quiet("Play") };
    let long = Sketch { play_s: 65.0, ..quiet("LongOutage") };
    let cut_off = Sketch { troubles: vec!["outages: [(at_s: 2, for_s: 60)]".into()], ..long.clone() };
    let held_up = Sketch { delay: "Stall(ms: 50, at_s: 2, for_s: 60)".into(), ..long };
    vec![
        ("Operations are accepted, and shown when their tickets say so", in_each_game(quiet("Feedback"))),
        ("Operations are lost, reordered and doubled", in_each_game(jumbled("Play"))),
        ("Players join and leave in mid-play", in_each_game(with(&["Join(at_s: 2)", "Leave(at_s: 3, player: 0)"]))),
        ("A swap cuts operations off", in_each_game(with(&["Restart(at_s: 2)", "Restart(at_s: 2.07)"]))),
        ("A player submits at ten times the tick rate", in_each_game(quiet("Flood"))),
        ("Operations and reads are linearizable", vec![jumbled("Linearizable")]),
        ("A long outage leaves more to do than fits a frame", [cut_off, held_up].map(in_each_game).concat()),
    ]
}

/// Short games with a long interval. A player acts before it has been shown the others, and so predicts wrongly.
pub(crate) fn of_mispredictions(subject: &Subject, nesting: &Nesting, seed: u64) -> Verdict {
    const GAMES: u64 = 24;
    let mut sketches = Vec::new();
    for module in nesting.with_prediction(&subject.module) {
        let game = ruled(&Subject { module, ..subject.clone() }, Game::Chase);
        let game = Sketch { play_s: 1.0, interval_ms: 600, players: 3, delay: "Constant(ms: 5)".into(), ..game };
        sketches.extend((0..GAMES).map(|step| Sketch { seed: seed.wrapping_add(step), ..game.clone() }));
    }
    Verdict::of(&sketches)
}

/// Finds out how long an outage the module predicts through, and tries each length near that, tick by tick.
pub(crate) fn at_the_limit(subject: &Subject, seed: u64) -> Verdict {
    const FROM_S: f64 = 2.0;
    const LONGEST_S: f64 = 20.0;
    /// The ticks on either side, which cover a round trip and an interval.
    const MARGIN: u32 = 6;
    let cut_off = |for_s: f64| Sketch {
        seed,
        play_s: (FROM_S + for_s).ceil() + 1.0,
        troubles: vec![format!("outages: [(at_s: {FROM_S}, for_s: {for_s})]")],
        ..ruled(subject, Game::Chase)
    };
    let longest = cut_off(LONGEST_S);
    let Ok(case) = longest.case() else { return Verdict::of(&[]) };
    match case.last_guess(Time::from_secs(FROM_S + LONGEST_S)) {
        Err(what) => Verdict::Failed(longest.failure(what)),
        Ok(None) => Verdict::NotApplicable("it predicts no ticks"),
        Ok(Some(last)) => {
            let limit = ((last.secs() - FROM_S) * TICK_HZ) as u32;
            let lengths = limit.saturating_sub(MARGIN).max(1)..=limit + MARGIN;
            Verdict::of(&Vec::from_iter(lengths.map(|ticks| cut_off(f64::from(ticks) / TICK_HZ))))
        }
    }
}
