//! Under every module, a forbidden write is refused as a whole, with an error that game code can handle.

use plugsync::model::{CallError, DVec3, FieldId, Time, Writes};

use crate::support::{Game, MODULES, script};

/// Runs a client script under every module, with a local and with a remote store, and checks how many entities the
/// server ends with.
fn run_to_the_end(client: &str, ownership: &str, expected_entities: usize) {
    for (cccm, client_store_node) in MODULES.into_iter().flat_map(|cccm| [(cccm, "None"), (cccm, "\"cache\"")]) {
        let game = Game { cccm, client, ownership, client_store_node, ..Game::default() };
        let mut simulation = game.start("Constant(ms: 10)", 1, None);
        let ending = simulation.run_until(Time::from_secs(5.0)).unwrap_err().to_string();
        assert!(ending.ends_with("the store is full"), "{cccm}: {ending}");
        assert_eq!(simulation.nodes().next().unwrap().store("things").unwrap().view().len(), expected_entities);
    }
}

/// No real call returns this error here, so it shows that a script passed all its assertions.
const FINISHED: Result<(), CallError> = Err(CallError::Full);

#[test]
fn by_default_only_the_authority_writes() {
    let client = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        actor.spawn(&mut writes);
        assert_eq!(actor.write(store, &mut writes).await, Err(CallError::NotOwner));
        while actor.frame().await.secs() < 2.0 {}
        FINISHED
    });
    run_to_the_end(&client, "Authority", 1);
}

#[test]
fn a_spawner_writes_only_its_own_and_a_refused_batch_leaves_no_trace() {
    let client = script(|mut actor, store| async move {
        while actor.read(store).await?.is_empty() {
            actor.frame().await;
        }
        let (theirs, mut writes) = (actor.view(store).ids()[0], Writes::new());
        let mine = actor.spawn(&mut writes);
        actor.write(store, &mut writes).await?;

        writes.despawn(mine);
        writes.despawn(theirs);
        assert_eq!(actor.write(store, &mut writes).await, Err(CallError::NotOwner));
        writes.despawn(mine);
        writes.teleport(mine, DVec3::ONE);
        assert_eq!(actor.write(store, &mut writes).await, Err(CallError::NoSuchEntity));
        writes.teleport(mine, DVec3::ONE);
        writes.set(mine, FieldId(1), "not a velocity");
        assert_eq!(actor.write(store, &mut writes).await, Err(CallError::BadValue));

        assert_eq!(actor.read(store).await?.find(mine).map(|entity| entity.position()), Some(DVec3::ZERO));
        while actor.frame().await.secs() < 2.0 {}
        FINISHED
    });
    run_to_the_end(&client, "Spawner", 2);
}
