//! The state has what the page needs to show a cluster.

use plugsync_monitor::{NodeSnapshot, Request};
use plugsync_workspace_model::{DVec3, FieldKind};
use serde_json::{Value as Json, json};

use crate::support::world::{cluster, id, store};
use crate::support::{serve_snapshot, start};

async fn overview(snapshot: NodeSnapshot) -> Json {
    serve_snapshot(snapshot).get("/api/v1/overview").await.json()
}

#[tokio::test]
async fn a_connector_gives_its_grid() {
    let zones = "Zones(area: (900, 400), columns: 3, rows: 2, origin: (-450, 10), fringe: 5, plane: XZ)";
    let state = overview(cluster(&format!("Cluster(zones: {zones})"))).await;
    let grid = json!({
        "plane": "XZ", "origin": [-450.0, 10.0], "area": [900.0, 400.0], "columns": 3, "rows": 2, "fringe": 5.0,
    });
    assert_eq!(state["connectors"][0]["zones"], grid);
}

#[tokio::test]
async fn a_master_keeps_its_shape() {
    let master = json!({
        "name": "server[1]", "server": "server[1]", "connector": "things", "zones": [1], "load": 40.0,
        "draining": false, "drained": false,
    });
    assert_eq!(overview(cluster("Cluster()")).await["masters"][1], master);
}

#[tokio::test]
async fn only_the_host_offers_to_add_servers_and_gateways() {
    let offers = json!([{"workspace": "gate", "gateway": true}, {"workspace": "server", "gateway": false}]);
    assert_eq!(overview(cluster("Cluster()")).await["can_add"], offers);
    assert_eq!(overview(NodeSnapshot { can_swap: false, ..cluster("Cluster()") }).await["can_add"], json!([]));
}

#[tokio::test]
async fn only_a_viewer_who_asks_for_the_whole_world_has_the_node_fetch_it() {
    let search = "/api/v1/entities?store=server.things&";
    for route in ["/api/v1/state?", "/api/v1/overview?", search] {
        for (query, expected) in [("", false), ("whole_world=false", false), ("whole_world=true", true)] {
            let ((mut monitor, client), path) = (start(&[]), format!("{route}{query}"));
            let asked = async { matches!(monitor.next().await, Request::GetSnapshot { wants_whole_world: true, .. }) };
            assert_eq!(tokio::join!(asked, client.get(&path)).0, expected, "{path}");
        }
    }
}

#[tokio::test]
async fn a_point_has_the_coordinates_for_any_plane() {
    let stores = vec![store("position", FieldKind::Position, [(id(0, 0, 0), DVec3::new(1.0, 2.0, 3.0).into())])];
    let state = overview(NodeSnapshot { stores, ..cluster("Cluster()") }).await;
    assert_eq!(state["stores"][0]["points"][0].as_array().unwrap()[2..], [1.0, 2.0]);
    assert_eq!(state["stores"][0]["points_z"], json!([3.0]));
}
