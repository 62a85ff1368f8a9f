//! When the authority leaves, every call fails with an error that game code can handle, and no call hangs.

use plugsync::model::*;
use plugsync_runtime::Fault;
use plugsync_testbed::TrialError;

use crate::support::{Game, MODULES, script};

/// Carries on past its first error, and returns its second error.
async fn persistent(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    while actor.read(store).await.is_ok() {
        actor.frame().await;
    }
    let mut writes = Writes::new();
    actor.spawn(&mut writes);
    actor.write(store, &mut writes).await
}

#[test]
fn calls_fail_under_every_module() {
    let client = script(persistent);
    for (cccm, client_store_node) in MODULES.iter().flat_map(|cccm| [(cccm, "None"), (cccm, "\"cache\"")]) {
        let game = Game { cccm, client: &client, client_store_node, ownership: "Spawner", ..Game::default() };
        let mut simulation = game.start("Constant(ms: 40)", 1, None);
        simulation.run_until(Time::from_secs(2.0)).unwrap();
        let outcome = simulation.leave(WorkspaceId { index: 0, instance: 0 });
        let error = outcome.and_then(|()| simulation.run_until(Time::from_secs(2.2))).unwrap_err();
        let expected = Fault::ActorFailed("client.game".into(), CallError::Unreachable);
        assert!(matches!(error, TrialError::Node { fault, .. } if fault == expected), "{cccm}");
    }
}
