//! `deltas`, `quantize`, `visibility`, `budget` and `interest` change in a running game.

use std::cell::RefCell;

use plugsync::model::*;
use plugsync::runtime::Notice;
use plugsync_runtime::{Observation, Probe};
use plugsync_storage::{LogWriter, replay};
use plugsync_testbed::Simulation;

use crate::support::{EVERY_KIND, Game, Lan, Measured, Sandbox, assert_near, script};

const SECRET: FieldId = FieldId(1);
const FOLLOWERS: [&str; 3] = ["NonPredictive", "Interpolation", "Adaptive"];

/// Walks until 5 s. The entity's secret is 7 until 3 s, and `LATER` from then on.
async fn keep_secret<const LATER: i64>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let id = actor.spawn(&mut writes);
    while actor.frame().await.secs() < 5.0 {
        writes.move_to(id, DVec3::X * actor.now().secs(), DVec3::ZERO);
        writes.set(id, SECRET, if actor.now().secs() < 3.0 { 7 } else { LATER });
        actor.write(store, &mut writes).await?;
    }
    Ok(())
}

#[test]
fn a_field_that_becomes_hidden_is_blank_and_in_no_later_byte_until_it_is_shown_again() {
    let secret =
        |lan: &Lan| lan.machines[1].session.node().unwrap().store("things").unwrap().view().entity(0).int(SECRET);
    for cccm in FOLLOWERS {
        let sent_while_hidden = |server: &str, later: i64| {
            let fields = r#""position": Position, "secret": Int"#;
            let open = Game { fields, server, cccm, attributes: "deltas: true", ..Game::default() };
            let mut lan = Lan::new(&open, "Constant(ms: 20)");
            lan.join();
            lan.run_until(2.5);
            assert_eq!(secret(&lan), 7, "{cccm}");
            lan.evolve(&Game { attributes: r#"deltas: true, visibility: {"secret": Servers}"#, ..open }.plan());
            lan.run_until(6.0);
            assert_eq!(secret(&lan), 0, "{cccm}");
            let sent = Vec::from_iter(lan.sent.iter().map(|message| message.bytes.clone()));
            lan.evolve(&open.plan());
            lan.run_until(7.0);
            assert_eq!(secret(&lan), later, "{cccm}");
            sent
        };
        let [first, second] = [script(keep_secret::<8>), script(keep_secret::<123_456_789>)];
        assert!(sent_while_hidden(&first, 8) == sent_while_hidden(&second, 123_456_789), "{cccm}");
    }
}

fn checksums(simulation: &Simulation<'_>) -> Vec<u64> {
    simulation.nodes().map(|node| node.store("things").unwrap().checksum()).collect()
}

fn churning(cccm: &str) -> Game<'_> {
    let game = Game { fields: EVERY_KIND, server: "Viewer", client: "Churn(stop_s: 1)", cccm, ..Game::default() };
    Game { clients: 2, ownership: "Spawner", ..game }
}

fn change(simulation: &mut Simulation<'_>, game: Game<'_>) {
    let plan = simulation.nodes().next().unwrap().plan().followed_by(game.plan().architecture().clone());
    simulation.evolve(&plan.unwrap().into()).unwrap();
}

#[test]
fn no_master_is_left_with_a_rounded_or_blank_value_and_exact_values_arrive_again() {
    let changes = [
        r#"quantize: {"position": 0.5, "yaw": 0.5}, deltas: true"#,
        r#"quantize: {"fuel": 0.25}, visibility: {"name": Servers, "score": Owner}, budget: Budget(bytes_per_s: 2000)"#,
        r#"quantize: {"position": 100}, interest: Interest(radius: 0.1)"#,
    ];
    for cccm in FOLLOWERS {
        let mut unchanged = churning(cccm).start("Constant(ms: 10)", 1, None);
        unchanged.run_until(Time::from_secs(3.0)).unwrap();
        let exact = checksums(&unchanged)[0];

        let mut simulation = churning(cccm).start("Constant(ms: 10), loss: 0.05", 1, None);
        simulation.run_until(Time::from_secs(2.0)).unwrap();
        for (attributes, until_s) in changes.into_iter().zip([3.0, 3.015, 4.0]) {
            change(&mut simulation, Game { attributes, ..churning(cccm) });
            simulation.run_until(Time::from_secs(until_s)).unwrap();
        }
        assert!(!checksums(&simulation)[1..].contains(&exact), "{cccm}");
        change(&mut simulation, churning(cccm));
        simulation.run_until(Time::from_secs(7.0)).unwrap();
        assert_eq!(checksums(&simulation), [exact; 3], "{cccm}");
    }
}

/// Each player stands 100 units further along the x axis than the one before.
async fn stand_in_line(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let id = actor.spawn(&mut writes);
    writes.teleport(id, DVec3::X * 100.0 * f64::from(actor.workspace().instance));
    actor.write(store, &mut writes).await
}

/// A client's excerpt of the plan is the same with and without `interest`, so only the host can tell it to swap.
#[test]
fn interest_comes_changes_and_goes_and_the_list_of_players_follows() {
    let game = Game { server: "Viewer", client: &script(stand_in_line), ownership: "Spawner", ..Game::default() };
    let mut lan = Lan::new(&game, "Constant(ms: 20)");
    for _ in 0..3 {
        lan.join();
        lan.run_until(lan.now.secs() + 1.0);
    }
    for (attributes, entities, players) in [
        ("interest: Interest(radius: 50)", [1, 1, 1], 0),
        ("interest: Interest(radius: 150)", [2, 3, 2], 0),
        ("", [3, 3, 3], 3),
    ] {
        lan.evolve(&Game { attributes, ..game }.plan());
        lan.run_until(lan.now.secs() + 1.0);
        assert_eq!([1, 2, 3].map(|machine| lan.machines[machine].copy().unwrap().1), entities, "{attributes}");
        let count = |(_, notice): &(Time, Notice)| match notice {
            Notice::PlayerJoined(_) => 1,
            Notice::PlayerLeft(_) => -1,
            _ => 0,
        };
        assert_eq!(lan.machines[1].notices.iter().map(count).sum::<i32>(), players, "{attributes}");
    }
}

#[test]
fn after_a_scheduled_change_the_metrics_are_those_of_a_game_that_began_so() {
    let client = "RandomWaypoints(count: 1, area: (600, 600), speed: 100)";
    let game = Game { server: "Viewer", client, client_hz: 20.0, clients: 8, ownership: "Spawner", ..Game::default() };
    let measure = |attributes, events: &str| {
        let rest = "duration_s: 20, warmup_s: 3, replications: 2, networks: {\"n\": Network(delay: Constant(ms: 50))}";
        let game = Game { attributes, ..game }.ron();
        Measured::of(&format!("Experiment(name: \"e\", {rest}, events: [{events}], architecture: {game})"))
    };
    let from_the_start = measure(r#"interest: Interest(radius: 150), quantize: {"position": 20}"#, "");
    let event = r#"At(s: 1, set: {"things.interest": Interest(radius: 150), "things.quantize": {"position": 20}})"#;
    for first in ["", "interest: Interest(radius: 1000)"] {
        let changed = measure(first, event);
        for metric in ["missing", "fidelity", "updates_per_s"] {
            assert_near(changed.get(metric), from_the_start.get(metric), 0.1);
        }
    }
}

struct SharedLog<'a>(&'a RefCell<LogWriter>);

impl Probe for SharedLog<'_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        if node.workspace().index == 0 {
            self.0.borrow_mut().observe(now, node, connector, observation);
        }
    }
}

#[test]
fn a_log_of_players_states_replays_through_a_change() {
    let (sandbox, game) = (Sandbox::new(), churning("NonPredictive"));
    let next = Game { attributes: r#"quantize: {"position": 0.5}, interest: Interest(radius: 1)"#, ..game };
    let writer = RefCell::new(LogWriter::create(&sandbox.path("a.log"), &game.plan(), Time::MAX).unwrap());
    let mut log = SharedLog(&writer);
    let mut simulation = game.start("Constant(ms: 10)", 1, Some(&mut log));
    for tenth in 1..=20 {
        let now = Time::from_ms(100.0 * f64::from(tenth));
        simulation.run_until(now).unwrap();
        if tenth == 5 {
            writer.borrow_mut().log_next_plan(&next.plan());
            change(&mut simulation, next);
        }
        // The writer skips a poll while its thread is busy.
        while !writer.borrow().is_idle() {
            std::thread::yield_now();
        }
        writer.borrow_mut().poll(now, simulation.nodes().next().unwrap());
    }
    let truth = checksums(&simulation)[0];
    drop(simulation);
    // With no last snapshot, the replay has only the logged changes.
    writer.into_inner().finish(None).unwrap();
    let session = replay(&sandbox.path("a.log"), Time::ZERO..=Time::MAX, &mut drop).unwrap();
    assert!(session.divergence.is_none() && session.plan.architecture().syncs[0].terms.sending.interest.is_some());
    assert_eq!(session.stores[0].as_ref().unwrap().checksum(), truth);
}

#[test]
fn attributes_are_set_by_name_and_mistakes_are_explained() {
    let plan = Game { ownership: "Spawner", attributes: "deltas: true", ..Game::default() }.plan();
    let set = |connector, name, value| plan.with_attributes(connector, [(name, value)], &mut Assets::none());
    let next = set("things", "quantize", r#"{"velocity": 2}"#).unwrap();
    let sending = &next.architecture().syncs[0].terms.sending;
    assert!(sending.deltas && sending.steps == [None, Some(2.0)] && next.epochs() == [1]);
    assert_eq!(set("things", "deltas", "true").unwrap().epochs(), [0]);
    for (connector, name, value, why) in [
        ("thing", "deltas", "true", "did you mean `things`"),
        ("things", "delta", "true", "did you mean `deltas`"),
        ("things", "quantize", r#"{"speed": 2}"#, "`speed`"),
        ("things", "lag_compensation_ms", "5", "no rules"),
        ("things", "name", r#""stuff""#, "cannot change while the game runs"),
    ] {
        let refusal = set(connector, name, value).unwrap_err().to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
}
