//! The audit flags a field that leaves its bounds or changes faster than its rate, and flags no other field.

use std::sync::mpsc::channel;

use plugsync::live::{Breach, Flag};
use plugsync::model::*;
use plugsync::runtime::{Hosting, Notice};
use plugsync_storage::LogWriter;
use plugsync_testbed::Simulation;

use crate::support::{Game, Lan, STRAIGHT, Sandbox, client, network, plan_of, script};

fn bounded(game: Game<'_>, bounds: &str) -> String {
    game.ron().replace("rules: ", &format!("bounds: {{{bounds}}}, rules: "))
}

/// The flags that a server raises in ten seconds, on a network that delivers a player's updates in bunches.
fn flags(player: &str, bounds: &str) -> Vec<Flag> {
    let game = Game { server: "Viewer", client: player, ownership: "Spawner", ..Game::default() };
    let (mut hosting, (hook, flags)) = (Hosting::default(), channel());
    hosting.audit = Some(Box::new(move |flag| hook.send(flag.clone()).unwrap()));
    let mut lan = Lan::hosting(plan_of(&bounded(game, bounds)), hosting, "Uniform(min_ms: 5, max_ms: 200), loss: 0.1");
    lan.join();
    lan.run_until(10.0);
    let flags = Vec::from_iter(flags.try_iter());
    assert_eq!(lan.machines[0].notices.iter().filter(|(_, it)| matches!(it, Notice::Flagged(_))).count(), flags.len());
    flags
}

#[test]
fn a_walker_at_its_limit_is_not_flagged_and_a_faster_one_is() {
    assert_eq!(flags(STRAIGHT, r#""position": Bounds(rate: 100), "velocity": Bounds(max: 100)"#), []);
    let speeding = flags(STRAIGHT, r#""position": Bounds(rate: 60)"#);
    assert!(
        (3..=9).contains(&speeding.len()) && speeding.iter().all(|it| it.entity.owner() == client(0)),
        "{speeding:?}"
    );
}

#[test]
fn leaving_a_range_is_flagged_once() {
    let flags = flags(STRAIGHT, r#""position": Bounds(max: 300)"#);
    assert!(matches!(flags[..], [Flag { breach: Breach::Size(300.0..400.0), .. }]), "{flags:?}");
}

#[test]
fn a_player_cannot_excuse_a_jump_as_a_teleport() {
    let jumper = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        loop {
            writes.teleport(id, DVec3::X * 1000.0 * (actor.frame().await.secs() / 8.0).floor());
            actor.write(store, &mut writes).await?;
        }
    });
    assert_eq!(flags(&jumper, r#""position": Bounds(rate: 100)"#).len(), 1);
}

#[test]
fn a_replay_examines_every_turn() {
    let (sandbox, game) = (Sandbox::new(), Game::of_trades("NonPredictive"));
    let plan = plan_of(&bounded(game, r#""items": Bounds(min: 17)"#));
    let mut log = LogWriter::create(&sandbox.path("a.log"), &plan, Time::MAX).unwrap();
    Simulation::start(plan, network("Constant(ms: 5)"), Seed::new(1), Some(&mut log))
        .unwrap()
        .run_until(Time::from_secs(1.0))
        .unwrap();
    log.finish(None).unwrap();
    // Each of four stalls takes four of the 32 items, so the market has 16 left after the last stall opens.
    let said = sandbox.ok("replay a.log");
    assert!(
        said.matches(" is 4, which").count() == 4 && said.contains(" is 16, which") && said.contains("Flags: 5"),
        "{said}"
    );
}
