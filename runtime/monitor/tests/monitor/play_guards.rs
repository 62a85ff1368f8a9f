//! The page for play is behind the monitor's guards.

use std::fs;
use std::path::Path;

use crate::support::{assert_refused, play_server};

const ROUTES: [(&str, &str); 6] = [
    ("GET", "/api/v1/state"),
    ("GET", "/api/v1/frame"),
    ("GET", "/api/v1/frames"),
    ("POST", "/api/v1/keys"),
    ("POST", "/api/v1/network"),
    ("POST", "/api/v1/swap"),
];

#[tokio::test]
async fn every_route_needs_the_token_and_the_pages_own_site() {
    let (_playground, client) = play_server();
    let strangers = [
        (client.without("Authorization"), 401, "needs its token"),
        (client.with("Authorization", "Bearer another-token-of-some-length"), 401, "not the monitor's token"),
        (client.with("Host", "other.example"), 403, "host name"),
        (client.with("Origin", "http://other.example"), 403, "other origins"),
        (client.with("Sec-Fetch-Site", "cross-site"), 403, "other origins"),
    ];
    for (method, route) in ROUTES {
        for (stranger, status, why) in &strangers {
            assert_refused(&stranger.send(method, route, "").await, *status, why);
        }
    }
}

#[tokio::test]
async fn every_file_of_the_page_is_served_confined_and_without_a_token() {
    let (_playground, client) = play_server();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("web/page");
    let files = fs::read_dir(folder.join("play")).unwrap().map(Result::unwrap);
    let routes = files.map(|file| (format!("/play/{}", file.file_name().display()), file.path()));
    for (route, path) in routes.chain([("/".into(), folder.join("play.html"))]) {
        let response = client.without("Authorization").get(&route).await;
        assert!(response.body == fs::read_to_string(path).unwrap(), "{route} is not embedded");
        assert!(response.header("content-security-policy").contains("default-src 'none'"));
    }
}
