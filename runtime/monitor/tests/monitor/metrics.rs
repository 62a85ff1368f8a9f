//! `/metrics` is in Prometheus's text format, under stable names.

use crate::support::serve;

#[tokio::test]
async fn the_figures_keep_their_names_and_units() {
    let response = serve().get("/metrics").await;
    assert_eq!(response.header("content-type"), "text/plain; version=0.0.4; charset=utf-8");
    insta::assert_snapshot!(response.body);
}

#[tokio::test]
async fn the_manual_lists_every_figure() {
    let (manual, body) = (include_str!("../../../../docs/monitor.md"), serve().get("/metrics").await.body);
    for name in body.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}
