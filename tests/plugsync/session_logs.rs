//! A session log replays to the server's own checksums, or up to where it was cut off.

use std::cell::RefCell;
use std::fs;
use std::sync::Arc;

use plugsync::model::{NodeId, Seed, Time};
use plugsync_runtime::{Hosting, Observation, Probe};
use plugsync_storage::{LogWriter, ReplayedLog, replay};
use plugsync_study::{Overrides, Setting, load_game};
use plugsync_testbed::Simulation;

use crate::support::{Cluster, Game, Lan, Sandbox, client, edited_log, network, plan_of, project};

const ARENA: &str = include_str!("../../experiments/arena/game.ron");

struct SharedLog<'a>(&'a RefCell<LogWriter>);

impl Probe for SharedLog<'_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        self.0.borrow_mut().observe(now, node, connector, observation);
    }
}

fn fixture() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["session.log", "game.ron", "printed.txt"] {
        sandbox.write(name, fs::read(project("tests/fixtures/format-1").join(name)).unwrap());
    }
    sandbox
}

fn replayed(sandbox: &Sandbox, name: &str, from_s: f64) -> ReplayedLog {
    replay(&sandbox.path(name), Time::from_secs(from_s)..=Time::MAX, &mut drop).unwrap()
}

fn checksums(session: &ReplayedLog) -> Vec<u64> {
    session.stores.iter().flatten().map(|store| store.checksum()).collect()
}

#[test]
fn every_module_replays_through_a_departure_and_a_change_of_rules() {
    for cccm in ["ClientPrediction", "Pessimistic", "Centralized", "Lockstep", "Rollback", "Interpolation"] {
        let (sandbox, ron) = (Sandbox::new(), ARENA.replace("ClientPrediction", cccm));
        let plan = plan_of(&ron);
        let next = plan_of(&ron.replace("tick_hz: 60", "tick_hz: 60, speed: 300"));
        let next = Arc::new(plan.followed_by(next.architecture().clone()).unwrap());
        let writer = RefCell::new(LogWriter::create(&sandbox.path("a.log"), &plan, Time::MAX).unwrap());
        let mut log = SharedLog(&writer);
        let mut simulation =
            Simulation::start(plan, network("Constant(ms: 40)"), Seed::new(1), Some(&mut log)).unwrap();
        simulation.run_until(Time::from_secs(3.0)).unwrap();
        simulation.leave(client(1)).unwrap();
        writer.borrow_mut().log_next_plan(&next);
        simulation.evolve(&next).unwrap();
        simulation.run_until(Time::from_secs(6.0)).unwrap();
        let truth = ["arena", "loot"].map(|it| simulation.nodes().next().unwrap().store(it).unwrap().checksum());
        drop(simulation);
        writer.into_inner().finish(None).unwrap();
        let session = replayed(&sandbox, "a.log", 0.0);
        assert!(session.divergence.is_none() && session.operations > 40, "{cccm}: {:?}", session.divergence);
        assert_eq!(checksums(&session), truth, "{cccm}");
    }
}

#[test]
fn a_log_of_format_1_replays_to_what_its_server_printed() {
    let sandbox = fixture();
    for flags in ["", "--from-s 0.5"] {
        let said = sandbox.ok(&format!("replay session.log {flags}"));
        assert!(said.ends_with(&sandbox.read("printed.txt")) && !said.contains("reproduced: 0"), "{said}");
    }
    assert!(!sandbox.ok("replay session.log --until-s 1").contains(&sandbox.read("printed.txt")));
}

#[test]
fn a_log_that_is_cut_off_anywhere_replays_its_whole_lines() {
    let sandbox = fixture();
    let log = sandbox.read("session.log");
    let start = log.match_indices('\n').nth(3).unwrap().0 + 1;
    for end in (start..log.len() - 2).step_by(log.len() / 60) {
        // A power cut can leave zeros where the last lines were to go.
        sandbox.write("cut.log", format!("{}\0\0\0", &log[..end]));
        let whole = &log[..=log[..end].rfind('\n').unwrap()];
        sandbox.write("whole.log", whole);
        let cut = replayed(&sandbox, "cut.log", 0.0);
        assert!(cut.is_cut_off && cut.divergence.is_none());
        assert_eq!(cut.operations as usize, whole.matches("\"Act\"").count() + whole.matches("\"Refusal\"").count());
        assert_eq!(checksums(&cut), checksums(&replayed(&sandbox, "whole.log", 0.0)));
    }
    assert!(sandbox.ok("replay cut.log").contains("The log is cut off"));
}

#[test]
fn line_ends_do_not_matter_and_other_changes_are_named() {
    let sandbox = fixture();
    let log = sandbox.read("session.log");
    sandbox.write("windows.log", format!("\u{feff}{}\r\n\r\n", log.replace('\n', "\r\n")));
    assert_eq!(sandbox.ok("replay windows.log"), sandbox.ok("replay session.log"));

    let bad = [
        log.replacen("\"Act\"", "\"act\"", 1),
        log.replacen("log 1", "log 2", 1),
        sandbox.read("game.ron"),
        String::new(),
        log[..40].into(),
    ];
    let complaints = bad.map(|text| {
        sandbox.refused(&format!("replay {}", sandbox.write("bad.log", text).file_name().unwrap().display()))
    });
    insta::assert_snapshot!(complaints.concat() + &sandbox.refused("replay session.log --cccm Semmo"));
}

#[test]
fn a_missing_turn_is_a_divergence() {
    let sandbox = fixture();
    let log = sandbox.read("session.log");
    let won = log.lines().find(|line| line.contains("\"Won\"")).unwrap();
    sandbox.write("short.log", log.replacen(&format!("{won}\n"), "", 1));
    assert!(sandbox.exits(1, "replay short.log").contains("the rules are not those that the server ran"));
}

#[test]
fn a_logs_operations_feed_an_experiment_with_other_modules() {
    let sandbox = Sandbox::new();
    let game = Game {
        fields: r#""position": Position"#,
        rules: "Board",
        client: "Robot",
        clients: 3,
        ..Game::of_trades("NonPredictive")
    };
    let mut log = LogWriter::create(&sandbox.path("a.log"), &game.plan(), Time::MAX).unwrap();
    game.start("Constant(ms: 5)", 1, Some(&mut log)).run_until(Time::from_secs(8.0)).unwrap();
    log.finish(None).unwrap();

    let logged = format!("Logged(file: {:?})", sandbox.path("a.log"));
    let mut again =
        Game { client: &logged, cccm: "Rollback", client_hz: 60.0, ..game }.start("Constant(ms: 50)", 2, None);
    again.run_until(Time::from_secs(10.0)).unwrap();
    let world = again.nodes().next().unwrap().store("things").unwrap();
    assert_eq!([world.checksum()], checksums(&replayed(&sandbox, "a.log", 0.0))[..]);

    sandbox.write("game.ron", Game { client: "Viewer", clients: 1, ..game }.ron());
    sandbox.ok("replay a.log --experiment game.ron --cccm Rollback --cccm Interpolation --network low --replications 2 --no-plots --out out");
    let summary = sandbox.summary("out");
    assert!(summary.mean(&["Rollback", "feedback_ms"]) < summary.mean(&["Interpolation", "feedback_ms"]));
    crate::support::assert_near(summary.mean(&["Interpolation", "server_evaluations_hz"]), 3.0 * 10.0, 0.05);
}

#[test]
fn a_towns_log_feeds_an_experiment_with_the_same_entities_and_no_bots() {
    let (sandbox, town) = (Sandbox::new(), project("experiments/town/town.ron"));
    let idle = Setting { flag: "--set", text: "merchant.game.behaviour=Viewer".into() };
    let plan = load_game(&town, &Overrides { settings: vec![idle], ..Overrides::default() }).unwrap().plan;
    // Subgames must start in the first state. Entities that a subgame spawned at a later tick would have other ids in
    // the experiment.
    assert_eq!(plugsync_runtime::first_state(&plan, 0).view().len(), 31);
    let mut log = LogWriter::create(&sandbox.path("a.log"), &plan, Time::MAX).unwrap();
    let simulation = Simulation::start(plan, network("Constant(ms: 5)"), Seed::new(1), Some(&mut log));
    simulation.unwrap().run_until(Time::from_secs(2.0)).unwrap();
    log.finish(None).unwrap();
    let flags = "--cccm Interpolation --cccm ClientPrediction --replications 1 --no-plots --out out";
    sandbox.ok(&format!("replay a.log --experiment '{}' {flags}", town.display()));
    assert!(!sandbox.read("out/experiment.ron").contains("Townsperson"));
}

#[test]
fn a_recording_does_not_take_the_place_of_a_log() {
    assert!(fixture().refused("serve game.ron --log b --record ./b --duration-s 1").contains("share a file"));
}

#[test]
fn a_clusters_operations_are_run_again_and_other_rules_are_found_out() {
    let attributes = "interest: Interest(radius: 3), placement: Cluster(zones: Zones(area: (40, 40), columns: 3))";
    let (fields, rules) = (r#""position": Position"#, "Board(side: 40)");
    let game = Game { fields, rules, attributes, client: "Robot", ..Game::of_trades("NonPredictive") };
    let (sandbox, plan) = (Sandbox::new(), plan_of(&Cluster::of(3, game).ron_without_server_actors()));
    let mut hosting = Hosting::default();
    hosting.is_logged = true;
    let mut lan = Lan::hosting(Arc::clone(&plan), hosting, "Constant(ms: 10)");
    lan.log = Some(LogWriter::create(&sandbox.path("a.log"), &plan, Time::MAX).unwrap());
    for _ in 0..2 {
        lan.add_server("server");
    }
    for _ in 0..8 {
        lan.join();
    }
    lan.run_until(6.0);
    let (log, host) = (lan.log.take().unwrap(), lan.machines[0].session.node().unwrap());
    assert_eq!(host.store("things").unwrap().view().len(), 8);
    log.finish(Some((lan.now, host))).unwrap();
    let session = replayed(&sandbox, "a.log", 0.0);
    // Eight robots take ten steps a second.
    assert!(
        session.divergence.is_none() && session.operations > 400,
        "{} {:?}",
        session.operations,
        session.divergence
    );

    sandbox.write("b.log", edited_log(&sandbox.path("a.log"), "side: 40", "side: 10"));
    assert!(replayed(&sandbox, "b.log", 0.0).divergence.unwrap().contains("an operation has another effect"));
}
