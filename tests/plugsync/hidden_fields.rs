//! A hidden field leaks into no byte that a client is sent: the bytes are the same whatever the field holds.

use plugsync::model::*;
use serde::{Deserialize, Serialize};

use crate::support::{Game, NodePair, script};

const FIELDS: &str = r#""position": Position, "secret": Int"#;
const SECRET: FieldId = FieldId(1);

/// Spawns one entity that walks and one that stands still, and writes their secrets in every `N`th frame.
async fn write_secrets<const N: i64>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let ids = [actor.spawn(&mut writes), actor.spawn(&mut writes)];
    for frame in 1.. {
        writes.move_to(ids[0], DVec3::X * actor.frame().await.secs(), DVec3::ZERO);
        for id in ids.iter().filter(|_| frame % N == 0) {
            writes.set(*id, SECRET, frame * N);
        }
        actor.write(store, &mut writes).await?;
    }
    Ok(())
}

#[test]
fn neither_the_values_of_a_hidden_field_nor_the_times_of_its_writes_leak() {
    for (cccm, more) in
        [("NonPredictive", ""), ("Adaptive", "deltas: true"), ("Interpolation", "budget: Budget(bytes_per_s: 900)")]
    {
        let received = |server: String, who: &str| {
            let attributes = &format!(r#"visibility: {{"secret": {who}}}, {more}"#);
            NodePair::packets_to_client(&Game { fields: FIELDS, server: &server, cccm, attributes, ..Game::default() })
        };
        for (who, is_hidden) in [("Servers", true), ("Owner", true), ("Everyone", false)] {
            assert_eq!(
                received(script(write_secrets::<1>), who) == received(script(write_secrets::<7>), who),
                is_hidden,
                "{cccm}, {who}"
            );
        }
    }
}

/// An operation gives its player an entity. It writes the secret `own` on that entity, and the secret `others` on an
/// entity that belongs to no player.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Whispers {
    own: i64,
    others: i64,
}

#[typetag::serde]
impl Rules for Whispers {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(self.clone(), Positive::clamped(60.0))
    }
}

impl Logic for Whispers {
    type Operation = ();
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
    }

    fn apply(&self, (): &(), player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let own = world.owned_by(player).next().map(Entity::id).unwrap_or_else(|| world.spawn());
        world.set(own, SECRET, self.own);
        for other in world.entities().filter(|it| it.id() != own) {
            world.set(other.id(), SECRET, self.others);
        }
        Some(Outcome::Done)
    }
}

#[test]
fn receipts_and_corrections_show_a_hidden_field_only_to_its_owner() {
    let client = &script(|mut actor, store| async move {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            actor.submit(store, &());
        }
    });
    for cccm in ["Interpolation", "ClientPrediction"] {
        let received = |who: &str, own: i64, others: i64| {
            let (rules, attributes) =
                (&format!("Whispers(own: {own}, others: {others})"), &format!(r#"visibility: {{"secret": {who}}}"#));
            NodePair::packets_to_client(&Game {
                fields: FIELDS,
                rules,
                server: "Viewer",
                client,
                client_hz: 5.0,
                cccm,
                attributes,
                ..Game::default()
            })
        };
        assert!(received("Servers", 1, 2) == received("Servers", 3, 4), "{cccm}");
        assert!(
            received("Owner", 1, 2) == received("Owner", 1, 4) && received("Owner", 1, 2) != received("Owner", 3, 2),
            "{cccm}"
        );
    }
}

/// A lock reveals that something was written, so under `Pessimistic` only the values can be kept secret.
#[test]
fn locks_and_remote_reads_carry_no_hidden_value() {
    async fn write_secret<const VALUE: i64>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        for frame in 1.. {
            writes.move_to(id, DVec3::X * actor.frame().await.secs(), DVec3::ZERO);
            writes.set(id, SECRET, frame * VALUE);
            actor.write(store, &mut writes).await?;
        }
        Ok(())
    }
    for cccm in ["Pessimistic", "Centralized"] {
        for (who, is_hidden) in [("Servers", true), ("Owner", true), ("Everyone", false)] {
            let attributes = &format!(r#"deltas: true, visibility: {{"secret": {who}}}"#);
            let [constant, changing] = [script(write_secret::<0>), script(write_secret::<9>)].map(|server| {
                NodePair::packets_to_client(&Game {
                    fields: FIELDS,
                    server: &server,
                    cccm,
                    attributes,
                    ..Game::default()
                })
            });
            assert_eq!(constant == changing, is_hidden, "{cccm}, {who}");
        }
    }
}

#[test]
fn what_a_player_writes_reaches_the_server_and_no_other_player() {
    let (client, attributes) = (&script(write_secrets::<1>), r#"visibility: {"secret": Owner}"#);
    let game = Game {
        fields: FIELDS,
        server: "Viewer",
        client,
        clients: 2,
        ownership: "Spawner",
        attributes,
        ..Game::default()
    };
    let mut simulation = game.start("Constant(ms: 10)", 1, None);
    simulation.run_until(Time::from_secs(1.0)).unwrap();
    let secrets = simulation.nodes().map(|node| {
        let view = node.store("things").unwrap().view();
        (view.len(), view.entities().filter(|entity| entity.int(SECRET) != 0).count())
    });
    assert_eq!(Vec::from_iter(secrets), [(4, 4), (4, 2), (4, 2)]);
}
