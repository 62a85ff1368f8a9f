//! What the fake game shows.

use std::sync::Arc;
use std::time::Duration;

use plugsync_monitor::{MasterSnapshot, NodeSnapshot, PeerSnapshot, StoreSnapshot, TickStats};
use plugsync_refinery::{Architecture, Plan, refine};
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{
    Assets, DVec3, EntityId, FieldId, FieldKind, Master, NodeId, Schema, Store, Time, Value, Write,
};

pub fn architecture(module: &str, interval_ms: f64) -> String {
    format!(
        r#"Architecture(
            name: "game",
            types: {{"Thing": Type(fields: {{"position": Position, "velocity": Velocity}})}},
            workspaces: {{
                "server": Workspace(components: {{"things": Store(of: "Thing")}}),
                "client": Workspace(count: 2, components: {{"things": Store(of: "Thing")}}),
            }},
            connectors: [Sync(
                name: "things",
                stores: ["server.things", "client.things"],
                authority: "server.things",
                interval_ms: {interval_ms},
                cccm: {module},
            )],
        )"#
    )
}

pub fn plan(ron: &str) -> Arc<Plan> {
    let architecture: Architecture = Tree::parse(&Source::inline("test", ron)).unwrap().decode().into_result().unwrap();
    Arc::new(refine(architecture.validate(&mut Assets::none()).unwrap()))
}

/// The id of an entity that an instance of a workspace spawned.
pub fn id(workspace: u16, instance: u32, counter: u64) -> EntityId {
    EntityId { spawner: NodeId::from((workspace, instance, 0)), counter }
}

/// A store whose type has one field.
pub fn store(field: &str, kind: FieldKind, entities: impl IntoIterator<Item = (EntityId, Value)>) -> StoreSnapshot {
    let mut store = Store::new(Arc::new(Schema::new("Thing", [(field, kind)])));
    for (id, value) in entities {
        store.apply(&[Write::Spawn(id), Write::Set(id, FieldId(0), value)], Master::first(id.spawner), Time::ZERO);
    }
    let view = store.view().clone();
    StoreSnapshot { name: "server.things".into(), connector: Some("things".into()), entities: view.len(), view }
}

/// The host of two servers that share zone 1, behind a gateway.
pub fn cluster(placement: &str) -> NodeSnapshot {
    let ron = architecture("DeadReckoning", 50.0)
        .replace(r#""server": Workspace("#, r#""gate": Workspace(gateway: true), "server": Workspace(count: 2, "#)
        .replace("cccm:", &format!("placement: {placement}, cccm:"));
    let master = |name: &str, zones, load| MasterSnapshot {
        name: name.into(),
        server: Some(name.into()),
        connector: "things".into(),
        zones,
        load,
        draining: false,
        drained: false,
    };
    let masters = vec![master("server[0]", vec![0, 1, 2], 120.5), master("server[1]", vec![1], 40.0)];
    NodeSnapshot { plan: plan(&ron), masters, ..snapshot() }
}

pub fn snapshot() -> NodeSnapshot {
    let measured = PeerSnapshot {
        name: "client[0]".into(),
        round_trip: Some(Duration::from_millis(40)),
        jitter: Some(Duration::from_millis(8)),
        loss: Some(0.02),
        sent_loss: Some(0.01),
        silence: None,
        past_silence: Some((Duration::from_secs(4), Duration::from_secs(12))),
        sent_bytes: 12_000,
        received_bytes: 3_000,
        sent_bytes_per_s: 1200.0,
        received_bytes_per_s: 300.5,
    };
    let newcomer = PeerSnapshot {
        name: "client[1]".into(),
        round_trip: None,
        jitter: None,
        past_silence: None,
        loss: None,
        sent_loss: None,
        ..measured
    };
    let things = [(id(1, 1, 0), DVec3::new(3.0, 4.0, 0.0).into()), (id(0, 0, 7), DVec3::X.into())];
    NodeSnapshot {
        plan: plan(&architecture("DeadReckoning", 50.0)),
        node: "server".into(),
        can_swap: true,
        uptime: Duration::from_secs(10),
        stores: vec![store("position", FieldKind::Position, things)],
        peers: vec![measured, newcomer],
        masters: Vec::new(),
        ticks: TickStats {
            count: 600,
            total: Duration::from_millis(150),
            recent_mean: Duration::from_micros(250),
            recent_longest: Duration::from_millis(2),
            busy: 0.015,
        },
    }
}
