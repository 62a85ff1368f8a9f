//! `/metrics` is in Prometheus's text format, under stable names.

use crate::support::{serve, serve_snapshot, world};

#[tokio::test]
async fn the_figures_keep_their_names_and_units() {
    let response = serve().get("/metrics").await;
    assert_eq!(response.header("content-type"), "text/plain; version=0.0.4; charset=utf-8");
    insta::assert_snapshot!(response.body);
}

#[tokio::test]
async fn each_master_has_its_load_and_its_count_of_zones() {
    let body = serve_snapshot(world::cluster("Cluster()")).get("/metrics").await.body;
    let expected = [
        r#"plugsync_master_load{connector="things",master="server[0]"} 120.5"#,
        r#"plugsync_master_load{connector="things",master="server[1]"} 40"#,
        r#"plugsync_master_zones{connector="things",master="server[0]"} 3"#,
        r#"plugsync_master_zones{connector="things",master="server[1]"} 1"#,
    ];
    assert_eq!(Vec::from_iter(body.lines().filter(|line| line.starts_with("plugsync_master_"))), expected);
}

#[tokio::test]
async fn the_manual_lists_every_figure() {
    let manual = include_str!("../../../../docs/monitor.md");
    let body = serve_snapshot(world::cluster("Cluster()")).get("/metrics").await.body;
    for name in body.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}
