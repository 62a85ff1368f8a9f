//! Pages of other origins get nothing.

use crate::support::{DATA_ROUTES, assert_refused, serve};

#[tokio::test]
async fn the_monitors_own_page_may_swap() {
    let client = serve();
    let page = client.with("Origin", &format!("http://{}", client.address)).with("Sec-Fetch-Site", "same-origin");
    assert_eq!(page.swap("Pessimistic").await.status, 204);
}

#[tokio::test]
async fn another_origin_is_refused_even_with_the_token() {
    let client = serve();
    let lookalike = format!("http://{}.other.example", client.address);
    for origin in ["https://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1", &lookalike] {
        let page = client.with("Origin", origin);
        assert_refused(&page.get("/api/v1/state").await, 403, "other origins");
        assert_refused(&page.swap("Pessimistic").await, 403, "other origins");
        let preflight = page.send("OPTIONS", "/api/v1/swap", "").await;
        assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (403, ""));
    }
}

#[tokio::test]
async fn another_site_may_link_to_the_page_but_not_embed_its_data() {
    let client = serve();
    for site in ["cross-site", "same-site"] {
        let page = client.with("Sec-Fetch-Site", site);
        assert_eq!(page.get("/").await.status, 200);
        for route in DATA_ROUTES {
            assert_refused(&page.get(route).await, 403, "other origins");
        }
    }
    assert_eq!(client.with("Sec-Fetch-Site", "none").get("/metrics").await.status, 200);
}
