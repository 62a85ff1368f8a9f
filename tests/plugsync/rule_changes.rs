//! A store's rules can be replaced while the game runs, at the same tick on every replica.

use std::sync::Arc;

use plugsync::model::*;
use serde::{Deserialize, Serialize};

use crate::support::{Game, Reads, Sandbox};

/// Each step adds `by` to a sum, and records its tick.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Adding {
    by: i64,
    tick_hz: Positive,
}

#[typetag::serde]
impl Rules for Adding {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(self.clone(), self.tick_hz)
    }
}

impl Logic for Adding {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
    }

    fn apply(&self, (): &(), _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        None
    }

    fn step(&self, world: &mut World<'_>) {
        let (Some(counter), tick) = (world.entities().next(), world.tick().cast_signed()) else { return };
        world.set(counter.id(), FieldId(0), counter.int(FieldId(0)) + self.by);
        world.set(counter.id(), FieldId(1), tick);
    }
}

fn game<'a>(rules: &'a str, cccm: &'a str) -> Game<'a> {
    Game {
        fields: r#""sum": Int, "tick": Int"#,
        rules,
        cccm,
        server: "Viewer",
        clients: 3,
        interval_ms: 20.0,
        ..Game::default()
    }
}

#[test]
fn every_copy_has_the_old_rules_up_to_one_tick_and_the_new_from_there() {
    for cccm in ["NonPredictive", "ClientPrediction", "Pessimistic", "Centralized", "Lockstep", "Rollback", "LocalLag"]
    {
        let (old, mut reads) = (game("Adding(by: 1, tick_hz: 20)", cccm), Reads::default());
        let next = old.plan().followed_by(game("Adding(by: 1000, tick_hz: 20)", cccm).plan().architecture().clone());
        let mut simulation = old.start("Uniform(min_ms: 10, max_ms: 150), loss: 0.1", 1, Some(&mut reads));
        simulation.run_until(Time::from_secs(2.01)).unwrap();
        let last_old = simulation.nodes().next().unwrap().store("things").unwrap().view().tick().cast_signed();
        simulation.evolve(&Arc::new(next.unwrap())).unwrap();
        simulation.run_until(Time::from_secs(6.0)).unwrap();
        drop(simulation);
        let mut late = 0;
        for (at, node, view) in &reads.0 {
            let Some((sum, tick)) = view.entities().next().map(|it| (it.int(FieldId(0)), it.int(FieldId(1)))) else {
                continue;
            };
            // Until the change of rules reaches a predicting replica, the replica still predicts with the old rules.
            let is_old_guess = at.secs() < 3.0 && sum == tick;
            assert!(
                is_old_guess || sum == tick.min(last_old) + 1000 * (tick - last_old).max(0),
                "{cccm} {node:?}: {sum} at {tick}"
            );
            late += usize::from(node.workspace().index == 1 && tick > 80);
        }
        assert!(late > 10, "{cccm}");
    }
}

#[test]
fn an_event_changes_the_rules_and_bots_play_on() {
    let sandbox = Sandbox::new();
    sandbox.write("game.ron", include_str!("../../experiments/arena/game.ron"));
    let run = |change: &str| {
        let events = format!("events: [At(s: 2, set: {{{change}}})], networks: {{\"low\": \"low\"}}");
        sandbox.write(
            "e.ron",
            format!("Experiment(name: \"e\", architecture: \"game.ron\", duration_s: 10, replications: 2, {events})"),
        );
        sandbox.output("run e.ron --no-plots --out out --record moves.csv")
    };
    assert!(run("\"Avatar.rules.speed\": 20").status.success());
    let moves = sandbox.records("moves.csv", &[("connector", "1")]);
    let fastest = |during: std::ops::Range<f64>| {
        let moves = moves.iter().filter(|row| during.contains(&row.number("time")));
        moves.map(|row| row.number("vx").hypot(row.number("vy"))).fold(0.0, f64::max).round()
    };
    assert_eq!((fastest(0.0..2.0), fastest(4.0..10.0)), (200.0, 20.0));
    assert!(String::from_utf8(run("\"Avatar.rules.tick_hz\": 30").stderr).unwrap().contains("keep `tick_hz` as it is"));
}
