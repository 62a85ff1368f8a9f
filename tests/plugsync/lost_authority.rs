//! When the authority leaves, every call fails with an error that game code can handle, and no call hangs.

use std::cell::Cell;

use plugsync::model::{Actor, CallError, StoreHandle, Time, WorkspaceId, Writes};
use plugsync_runtime::Fault;

use crate::support::{Game, MODULES, NodePair, script};

thread_local! {
    static LAST_ERROR: Cell<Option<CallError>> = const { Cell::new(None) };
}

/// Carries on past its first error, and returns its second error.
async fn persistent(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    while actor.read(store).await.is_ok() {
        actor.frame().await;
    }
    let mut writes = Writes::new();
    actor.spawn(&mut writes);
    actor.write(store, &mut writes).await.inspect_err(|error| LAST_ERROR.set(Some(*error)))
}

#[test]
fn calls_fail_under_every_module() {
    let client = script(persistent);
    let expected = Fault::ActorFailed("client.game".into(), CallError::Unreachable);
    for cccm in MODULES {
        let mut pair = NodePair::new(&Game { cccm, client: &client, ownership: "Spawner", ..Game::default() });
        pair.play_until(2000.0);
        assert_eq!(pair.lose_server_and_run_until(2200.0).unwrap_err(), expected, "{cccm}");
    }
}

#[test]
fn a_call_to_a_store_on_another_node_fails_too() {
    let client = script(|mut actor: Actor, store| async move {
        while actor.read(store).await.is_ok() {}
        persistent(actor, store).await
    });
    for cccm in MODULES {
        // This actor reads without a pause, so a call is always waiting.
        let game =
            Game { cccm, client: &client, client_store_node: "\"cache\"", ownership: "Spawner", ..Game::default() };
        let mut simulation = game.start("Constant(ms: 41)", 1, None);
        simulation.run_until(Time::from_secs(2.0)).unwrap();
        LAST_ERROR.take();
        simulation.leave(WorkspaceId { index: 0, instance: 0 }).unwrap();
        simulation.run_until(Time::from_secs(2.2)).unwrap();
        assert_eq!((LAST_ERROR.take(), simulation.nodes().count()), (Some(CallError::Unreachable), 0), "{cccm}");
    }
}
