//! A mistake in game code ends the trial with an error that names the actor, and never hangs the trial.

use plugsync::model::Time;

use crate::support::{Game, NodePair, script};

fn ending(client: &str, cccm: &str) -> String {
    let game = Game { client, cccm, clients: 2, ..Game::default() };
    game.start("Constant(ms: 0)", 1, None).run_until(Time::from_secs(1.0)).unwrap_err().to_string()
}

#[test]
fn a_loop_without_a_frame_is_stopped() {
    let spinner = script(|mut actor, store| async move {
        loop {
            actor.read(store).await?;
        }
    });
    for cccm in ["DeadReckoning", "Centralized"] {
        let expected = "at 0.000 s, the actor client[0].game makes calls without end; its loop must await `frame()`";
        assert_eq!(ending(&spinner, cccm), expected);
    }
}

#[test]
fn a_foreign_future_is_named() {
    let ending = ending(&script(|_, _| std::future::pending()), "DeadReckoning");
    assert!(
        ending.ends_with("client[0].game awaits something other than its own frames, reads and writes"),
        "{ending}"
    );
}

#[test]
fn a_call_fails_when_the_node_that_must_answer_leaves() {
    for cccm in ["Pessimistic", "Centralized"] {
        let mut pair = NodePair::new(&Game { cccm, ..Game::default() });
        pair.play_until(1000.0);
        let ending = pair.lose_server_and_run_until(1100.0).unwrap_err().to_string();
        assert!(ending.ends_with("client.game stopped, because the node that holds the store is gone"), "{ending}");
    }
}
