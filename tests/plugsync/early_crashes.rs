//! What happens if a server crashes before its cluster has settled.

use plugsync::model::{CallError, NodeId, Time, Verdict};
use plugsync_runtime::{Observation, Probe};

use crate::support::{Cluster, Game, Sandbox, server};

const ON: &str = "Constant(ms: 20), backbone: Network(delay: Constant(ms: 40))";

fn trades() -> Cluster<'static> {
    Cluster::of(1, Game { attributes: "placement: Cluster", ..Game::of_trades("NonPredictive") })
}

fn trades_with(events: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", trades().experiment(ON, &format!("events: [{events}]")));
    sandbox
}

#[test]
fn a_world_that_no_survivor_has_been_sent_is_reported_lost() {
    let replace_server_at = |seconds| {
        let mut simulation = trades().start_with_separate_host(ON, 1, None);
        simulation.run_until(Time::from_secs(3.0))?;
        simulation.join(server(1))?;
        simulation.run_until(Time::from_secs(seconds))?;
        simulation.leave(server(0))?;
        simulation.run_until(Time::from_secs(12.0))
    };
    let said = replace_server_at(3.03).unwrap_err().to_string();
    assert!(said.contains("every master that held the world"), "{said}");
    replace_server_at(3.5).unwrap();
}

#[test]
fn a_trial_outlasts_any_server_but_its_host() {
    let crash = |victim| format!(r#"At(s: 1, join: "server"), At(s: 5, crash: "{victim}")"#);
    for victim in ["server", "server[1]"] {
        assert_eq!(trades().measure(ON, &format!("events: [{}]", crash(victim))).get("disconnects"), 0.0);
    }
    let said = trades_with(&crash("server[0]")).refused("run e.ron");
    assert!(said.contains("is the host, and the game ends with its host"), "{said}");
}

#[test]
fn a_live_trial_that_would_restart_its_host_is_refused() {
    let restart = r#"events: [At(s: 6, crash: "server", restart_after_s: 1)]"#;
    let said = Game::default().in_experiment(restart).refused("run e.ron --live");
    assert!(said.contains("the first server stops") && said.contains("`events`"), "{said}");
}

#[derive(Default)]
struct Verdicts(Vec<(Time, Verdict)>);

impl Probe for Verdicts {
    fn observe(&mut self, now: Time, _: NodeId, _: usize, observation: Observation<'_>) {
        if let Observation::Settled { verdict, .. } = observation {
            self.0.push((now, verdict));
        }
    }
}

#[test]
fn a_robot_whose_entry_is_interrupted_enters_again() {
    let (fields, rules, attributes) = (r#""position": Position"#, "Board(side: 8)", "placement: Cluster");
    let game = Game { fields, rules, attributes, client: "Robot", clients: 6, ..Game::of_trades("NonPredictive") };
    let mut probe = Verdicts::default();
    let mut simulation = Cluster::of(2, game).start_with_separate_host("Constant(ms: 20)", 1, Some(&mut probe));
    simulation.run_until(Time::from_secs(0.03)).unwrap();
    simulation.crash(server(0));
    simulation.run_until(Time::from_secs(0.53)).unwrap();
    simulation.leave(server(0)).unwrap();
    simulation.run_until(Time::from_secs(12.0)).unwrap();
    assert!(probe.0.iter().any(|(_, verdict)| *verdict == Err(CallError::Interrupted)));
    let later = Vec::from_iter(probe.0.iter().filter(|(at, _)| at.secs() > 2.0));
    assert!(later.len() > 6 * 9 && later.iter().all(|(_, verdict)| verdict.is_ok()), "{later:?}");
}
