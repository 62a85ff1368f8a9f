//! `/api/v1/state` shows every kind of value, at a bounded size.

use plugsync_monitor::{MAX_ROWS, NodeSnapshot, StoreSnapshot};
use plugsync_workspace_model::{DQuat, FieldKind, Value};
use serde_json::{Value as Json, json};

use crate::support::world::{id, snapshot, store};
use crate::support::{serve, serve_snapshot};

async fn shown(store: StoreSnapshot) -> Json {
    let client = serve_snapshot(NodeSnapshot { stores: vec![store], ..snapshot() });
    client.get("/api/v1/state").await.json()["stores"][0].take()
}

async fn cell(kind: FieldKind, value: impl Into<Value>) -> Json {
    shown(store("field", kind, [(id(0, 0, 0), value.into())])).await["rows"][0]["values"][0].take()
}

fn list_of(kind: FieldKind) -> FieldKind {
    FieldKind::List(Box::new(kind))
}

#[tokio::test]
async fn the_state_keeps_its_shape() {
    insta::assert_snapshot!(format!("{:#}", serve().get("/api/v1/state").await.json()));
}

#[tokio::test]
async fn each_kind_of_value_is_readable() {
    let moods = FieldKind::Enum(vec!["calm".into(), "cross".into()]);
    assert_eq!(cell(list_of(moods), vec![Value::Choice(1), Value::Choice(0)]).await, json!(["cross", "calm"]));
    assert_eq!(cell(FieldKind::Rotation, DQuat::IDENTITY).await, json!([0.0, 0.0, 0.0, 1.0]));
    assert_eq!(cell(FieldKind::Angle, 1.5).await, json!(1.5));
    assert_eq!(cell(FieldKind::Int, -3_i64).await, json!(-3));
    assert_eq!(cell(FieldKind::Int, i64::MIN).await, json!("-9223372036854775808"));
    assert_eq!(cell(FieldKind::Bool, true).await, json!(true));
    assert_eq!(cell(FieldKind::Bytes, vec![0_u8, 255]).await, json!("00ff"));
    assert_eq!(cell(FieldKind::Entity, id(1, 2, 3)).await, json!("1.2.0#3"));
    assert_eq!(cell(FieldKind::Entity, Value::Entity(None)).await, Json::Null);
}

#[tokio::test]
async fn long_values_are_cut_and_say_so() {
    assert_eq!(cell(FieldKind::Text, "é".repeat(120)).await, json!("é".repeat(120)));
    assert_eq!(cell(FieldKind::Text, "é".repeat(121)).await, json!({"start": "é".repeat(120), "length": 121}));
    assert_eq!(cell(FieldKind::Bytes, vec![1_u8; 99]).await, json!({"start": "01".repeat(32), "length": 99}));
    let square = vec![Value::List(vec![Value::Int(1); 100]); 100];
    let first_row = json!({"start": vec![1; 15], "length": 100});
    assert_eq!(cell(list_of(list_of(FieldKind::Int)), square).await, json!({"start": [first_row], "length": 100}));
}

#[tokio::test]
async fn a_large_store_gives_its_count_and_some_rows() {
    let crowd = (0..=MAX_ROWS as u64).map(|counter| (id(0, 0, counter), true.into()));
    let table = shown(store("field", FieldKind::Bool, crowd)).await;
    assert_eq!(table["entities"], MAX_ROWS + 1);
    assert_eq!(table["rows"].as_array().unwrap().len(), MAX_ROWS);
}

#[tokio::test]
async fn an_entity_of_an_undeclared_workspace_is_shown() {
    let table = shown(store("field", FieldKind::Bool, [(id(99, 0, 0), true.into())])).await;
    assert_eq!(table["rows"][0]["owner"], "unknown");
}
