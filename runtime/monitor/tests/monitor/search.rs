//! Any entity of a large store can be found.

use plugsync_monitor::{NodeSnapshot, StoreSnapshot};
use plugsync_workspace_model::{DVec3, FieldKind};
use serde_json::Value;

use crate::support::http::Client;
use crate::support::world::{id, snapshot, store};
use crate::support::{assert_refused, serve_snapshot};

fn serve_store(store: StoreSnapshot) -> Client {
    serve_snapshot(NodeSnapshot { stores: vec![store], ..snapshot() })
}

/// Three players with 1,200 entities each, whose x counts down from 0.
fn crowd() -> Client {
    let entity = |place: u32| (id(1, place / 1200, (place % 1200).into()), (DVec3::NEG_X * f64::from(place)).into());
    serve_store(store("position", FieldKind::Position, (0..3600).map(entity)))
}

async fn search(client: &Client, query: &str) -> (Value, Value) {
    let found = client.get(&format!("/api/v1/entities?store=server.things&{query}")).await.json();
    (found["matches"].clone(), found["rows"][0]["id"].clone())
}

#[tokio::test]
async fn truncation_leaves_no_owner_out_and_the_map_has_all_entities() {
    let client = crowd();
    let rows = client.get("/api/v1/state").await.json()["stores"][0]["rows"].take();
    let count = |owner| rows.as_array().unwrap().iter().filter(|row| row["owner"] == owner).count();
    assert_eq!(["client[0]", "client[1]", "client[2]"].map(count), [667, 667, 666]);
    let points = client.get("/api/v1/overview").await.json()["stores"][0]["points"].take();
    assert_eq!(points[3599], serde_json::json!(["1.2.0#1199", "client[2]", -3599.0, 0.0]));
}

#[tokio::test]
async fn entities_are_found_by_id_or_owner_and_sorted_by_any_column() {
    let client = crowd();
    let cases = [
        ("find=1.2.0%231199", 1, "1.2.0#1199"),
        ("find=1.2.0%2311", 1, "1.2.0#11"),
        ("find=%231199", 3, "1.0.0#1199"),
        ("find=client%5B2%5D&page=1", 1200, "1.2.0#50"),
        ("find=CLIENT&page=999", 3600, "1.2.0#1150"),
        ("find=client%5B2%5D+1100", 1, "1.2.0#1100"),
        ("find=1100++Client%5B1%5D", 1, "1.1.0#1100"),
        ("sort=2", 3600, "1.2.0#1199"),
        ("sort=2&descending=true", 3600, "1.0.0#0"),
    ];
    for (query, matches, first) in cases {
        assert_eq!(search(&client, query).await, (matches.into(), first.into()), "{query}");
    }
    assert_eq!(search(&client, "find=nobody").await, (0.into(), Value::Null));
}

#[tokio::test]
async fn texts_are_searched_and_sorted_in_any_case() {
    let names =
        (0..).zip(["Pear", "apple", "Pineapple"]).map(|(counter, name)| (id(0, 0, counter), name.to_string().into()));
    let client = serve_store(store("name", FieldKind::Text, names));
    assert_eq!(search(&client, "find=APPLE&sort=2&descending=true").await, (2.into(), "0.0.0#2".into()));
    assert_eq!(search(&client, "sort=2").await, (3.into(), "0.0.0#1".into()));
}

#[tokio::test]
async fn a_bad_search_is_explained() {
    let client = crowd();
    let cases = [("", "`store`"), ("store=server.thing", "`server.things`"), ("store=server.things&sort=3", "sort")];
    for (query, why) in cases {
        assert_refused(&client.get(&format!("/api/v1/entities?{query}")).await, 422, why);
    }
}
