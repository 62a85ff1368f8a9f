//! The whole page is embedded in the program, holds no data, and is served with security headers.

use std::fs;
use std::path::Path;

use crate::support::{assert_refused, serve};

#[tokio::test]
async fn every_file_of_the_page_is_served_without_a_token() {
    let stranger = serve().without("Authorization");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("web/page");
    assert_eq!(stranger.get("/").await.body, fs::read_to_string(folder.join("index.html")).unwrap());
    for file in fs::read_dir(folder.join("assets")).unwrap().map(Result::unwrap) {
        let route = format!("/assets/{}", file.file_name().display());
        assert!(stranger.get(&route).await.body == fs::read_to_string(file.path()).unwrap(), "{route} is not embedded");
    }
}

#[tokio::test]
async fn every_response_has_the_security_headers() {
    let client = serve();
    let refusal = client.with("Host", "other.example").get("/").await;
    for response in [client.get("/").await, client.get("/api/v1/architecture.svg").await, refusal] {
        let policy = response.header("content-security-policy");
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        assert!(!policy.contains("unsafe"));
        assert_eq!(response.header("x-content-type-options"), "nosniff");
        assert_eq!(response.header("cache-control"), "no-store");
    }
}

#[tokio::test]
async fn a_wrong_route_or_method_is_explained() {
    let client = serve();
    assert_refused(&client.get("/assets/../../Cargo.toml").await, 404, "/api/v1/state");
    let refusal = client.get("/api/v1/swap").await;
    assert_refused(&refusal, 405, "method");
    assert_eq!(refusal.header("allow"), "POST");
}
