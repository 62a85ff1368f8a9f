//! The page's files, which are part of the program.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const PAGE: &str = include_str!("../web/page/index.html");

/// Each named file of `web/page/assets`, as its route, its content type and its text.
macro_rules! embed {
    ($($content_type:literal: [$($file:literal),+ $(,)?]),+ $(,)?) => {
        &[$($((concat!("/assets/", $file), $content_type, include_str!(concat!("../web/page/assets/", $file)))),+),+]
    };
}

const ASSETS: &[(&str, &str, &str)] = embed! {
    "image/svg+xml": ["icon.svg"],
    "text/css; charset=utf-8": ["theme.css", "layout.css"],
    "text/javascript; charset=utf-8": [
        "api.js", "axes.js", "canvas.js", "cells.js", "dom.js", "drawing.js", "format.js", "main.js", "map.js",
        "markers.js", "peers.js", "status.js", "stores.js", "swap.js", "ticks.js", "viewport.js",
    ],
};

pub(crate) fn router() -> Router {
    let files = ASSETS.iter().chain(&[("/", "text/html; charset=utf-8", PAGE)]);
    files.fold(Router::new(), |router, &(route, content_type, text)| {
        router.route(route, get(([(CONTENT_TYPE, content_type)], text)))
    })
}
