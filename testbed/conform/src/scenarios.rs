//! The fixed scenarios: known netcode faults, each as a game and a network that provoke it.

use plugsync_workspace_model::Time;

use crate::case_spec::{CONTINUOUS, CaseSpec, DISCRETE, ModuleUnderTest, POSITION, VELOCITY, run_all};
use crate::games::{TICK_HZ, TestGame};
use crate::nesting::Nesting;
use crate::routine::PHASE_CHANGE_S;
use crate::{Placement, Verdict};

/// A game of writes without faults, on a type with every sort of field.
pub(crate) fn write_game(subject: &ModuleUnderTest) -> CaseSpec {
    CaseSpec {
        subject: subject.clone(),
        simpler_modules: Vec::new(),
        scenario: "Stop",
        seed: 0,
        fields: [&[POSITION, VELOCITY], &DISCRETE[..], &CONTINUOUS].concat(),
        ownership: "Authority",
        rules: None,
        play_s: PHASE_CHANGE_S,
        interval_ms: 100,
        players: 1,
        placement: None,
        routing: None,
        servers: 1,
        delay: "Constant(ms: 50)".into(),
        faults: Vec::new(),
        backbone: Vec::new(),
        events: Vec::new(),
    }
}

/// A game of operations without faults.
pub(crate) fn operation_game(subject: &ModuleUnderTest, game: TestGame) -> CaseSpec {
    CaseSpec { scenario: "Play", fields: Vec::new(), rules: Some(game), players: 2, ..write_game(subject) }
}

/// The name and the cases of each scenario of writes.
pub(crate) fn of_writes(subject: &ModuleUnderTest, seed: u64) -> Vec<(&'static str, Vec<CaseSpec>)> {
    let fault_free = |scenario| CaseSpec { scenario, seed, ..write_game(subject) };
    let with_fault = |scenario, fault: &str| CaseSpec { faults: vec![fault.into()], ..fault_free(scenario) };
    let reordering = |scenario, interval_ms| CaseSpec {
        delay: "Uniform(min_ms: 0, max_ms: 400)".into(),
        interval_ms,
        ..with_fault(scenario, "loss: 0.1, duplicate: 0.2")
    };
    let on_each_type = |spec: CaseSpec| {
        let plain = [vec![POSITION, VELOCITY, DISCRETE[0]], vec![POSITION, DISCRETE[0]]];
        Vec::from_iter(plain.map(|fields| CaseSpec { fields, ..spec.clone() }).into_iter().chain([spec]))
    };
    let in_another_phase =
        |step| CaseSpec { interval_ms: 500, seed: seed.wrapping_add(step), ..fault_free("MoveAfterRest") };
    let with = |spec: CaseSpec, event: &str| CaseSpec { events: vec![event.into()], ..spec };
    vec![
        (
            "An entity stops, and its last update is lost",
            on_each_type(with_fault("Stop", "outages: [(at_s: 4.9, for_s: 0.25)]")),
        ),
        ("An entity stops, and is shown to reach its last position", on_each_type(fault_free("Stop"))),
        ("An entity moves after a long rest", Vec::from_iter((0..4).map(in_another_phase))),
        ("Updates cease", on_each_type(with_fault("Silence", "outages: [(at_s: 5, for_s: 100000)]"))),
        ("An old update arrives after a newer one", on_each_type(reordering("Reordering", 50))),
        ("Updates of different fields arrive out of order", vec![reordering("PartialUpdates", 10)]),
        (
            "A run passes 2^16 messages and 2^32 ms",
            vec![CaseSpec {
                interval_ms: 1,
                delay: "Constant(ms: 0.1)".into(),
                fields: vec![POSITION, VELOCITY],
                ..fault_free("LongRun")
            }],
        ),
        (
            "A client's clock is offset, and drifts",
            vec![with_fault("Drift", "clocks: (offset_ms: 5000, drift_ppm: 500)")],
        ),
        (
            "A stall, then a burst of updates",
            vec![CaseSpec { delay: "Stall(ms: 50, at_s: 10, for_s: 2)".into(), ..fault_free("Stall") }],
        ),
        ("An entity teleports", on_each_type(fault_free("Teleport"))),
        ("An angle crosses ±π, and a quaternion flips sign", vec![fault_free("Turning")]),
        (
            "An entity changes masters as it moves",
            vec![with(CaseSpec { ownership: "Spawner", players: 2, ..fault_free("HandOver") }, "Restart(at_s: 10)")],
        ),
        ("A client joins late, while entities rest", on_each_type(with(fault_free("Churn"), "Join(at_s: 20)"))),
    ]
}

/// Runs a crowd on links that carry four fifths of its traffic, under each placement that the module allows.
pub(crate) fn on_saturated_links(subject: &ModuleUnderTest, seed: u64) -> Verdict {
    let fields = vec![POSITION, VELOCITY];
    let crowd = CaseSpec { scenario: "Crowd", seed, fields, interval_ms: 50, ..write_game(subject) };
    let mut specs = Vec::new();
    for spec in Placement::ALL.map(|placement| placement.plain(&crowd)) {
        match spec.on_saturated_links(0.8) {
            Ok(slowed) => specs.push(slowed),
            Err(what) => return Verdict::Failed(spec.failure(what)),
        }
    }
    run_all(&specs)
}

/// The name and the cases of each scenario of operations, except [`of_mispredictions`] and [`at_prediction_limit`].
pub(crate) fn of_operations(subject: &ModuleUnderTest, seed: u64) -> Vec<(&'static str, Vec<CaseSpec>)> {
    let fault_free = |scenario| CaseSpec { scenario, seed, ..operation_game(subject, TestGame::Market) };
    let in_each_game =
        |spec: CaseSpec| TestGame::ALL.map(|game| CaseSpec { rules: Some(game), ..spec.clone() }).to_vec();
    let reordering = |scenario| CaseSpec {
        delay: "Uniform(min_ms: 0, max_ms: 200)".into(),
        faults: vec!["loss: 0.1, duplicate: 0.2".into()],
        players: 3,
        ..fault_free(scenario)
    };
    let with =
        |events: &[&str]| CaseSpec { events: events.iter().map(|it| (*it).into()).collect(), ..fault_free("Play") };
    let long = CaseSpec { play_s: 65.0, ..fault_free("LongOutage") };
    let cut_off = CaseSpec { faults: vec!["outages: [(at_s: 2, for_s: 60)]".into()], ..long.clone() };
    let stalled = CaseSpec { delay: "Stall(ms: 50, at_s: 2, for_s: 60)".into(), ..long };
    vec![
        ("Operations are accepted, and shown when their tickets say so", in_each_game(fault_free("Feedback"))),
        ("Operations are lost, reordered and doubled", in_each_game(reordering("Play"))),
        ("Players join and leave in mid-play", in_each_game(with(&["Join(at_s: 2)", "Leave(at_s: 3, player: 0)"]))),
        ("A swap cuts operations off", in_each_game(with(&["Restart(at_s: 2)", "Restart(at_s: 2.07)"]))),
        ("A player submits at ten times the tick rate", in_each_game(fault_free("Flood"))),
        ("Operations and reads are linearizable", vec![reordering("Linearizable")]),
        ("A long outage leaves more to do than fits a frame", [cut_off, stalled].map(in_each_game).concat()),
    ]
}

/// Runs short games with a long interval, in which a player acts before it has seen the others and so mispredicts.
pub(crate) fn of_mispredictions(subject: &ModuleUnderTest, nesting: &Nesting, seed: u64) -> Verdict {
    const GAMES: u64 = 24;
    let mut specs = Vec::new();
    for module in nesting.with_prediction(&subject.module) {
        let game = operation_game(&ModuleUnderTest { module, ..subject.clone() }, TestGame::Chase);
        let game = CaseSpec { play_s: 1.0, interval_ms: 600, players: 3, delay: "Constant(ms: 5)".into(), ..game };
        specs.extend((0..GAMES).map(|step| CaseSpec { seed: seed.wrapping_add(step), ..game.clone() }));
    }
    run_all(&specs)
}

/// Measures the longest outage that the module predicts through, and tries outages near that length, tick by tick.
pub(crate) fn at_prediction_limit(subject: &ModuleUnderTest, seed: u64) -> Verdict {
    const OUTAGE_START_S: f64 = 2.0;
    const MAX_OUTAGE_S: f64 = 20.0;
    /// How many ticks to try on either side of the limit. They cover a round trip and an interval.
    const MARGIN_TICKS: u32 = 6;
    let cut_off = |for_s: f64| CaseSpec {
        seed,
        play_s: (OUTAGE_START_S + for_s).ceil() + 1.0,
        faults: vec![format!("outages: [(at_s: {OUTAGE_START_S}, for_s: {for_s})]")],
        ..operation_game(subject, TestGame::Chase)
    };
    let longest = cut_off(MAX_OUTAGE_S);
    let Ok(case) = longest.case() else { return run_all(&[]) };
    match case.last_prediction(Time::from_secs(OUTAGE_START_S + MAX_OUTAGE_S)) {
        Err(what) => Verdict::Failed(longest.failure(what)),
        Ok(None) => Verdict::NotApplicable("it predicts no ticks"),
        Ok(Some(last)) => {
            let limit = ((last.secs() - OUTAGE_START_S) * TICK_HZ) as u32;
            let lengths = limit.saturating_sub(MARGIN_TICKS).max(1)..=limit + MARGIN_TICKS;
            run_all(&Vec::from_iter(lengths.map(|ticks| cut_off(f64::from(ticks) / TICK_HZ))))
        }
    }
}
