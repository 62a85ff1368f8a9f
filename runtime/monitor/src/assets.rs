//! The pages' files, which are part of the program.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

/// A route, its content type and its text.
type File = (&'static str, &'static str, &'static str);

/// Each named file of a folder in `web/page`.
macro_rules! embed {
    ($folder:literal, $($content_type:literal: [$($file:literal),+ $(,)?]),+ $(,)?) => {
        &[$($((concat!($folder, $file), $content_type, include_str!(concat!("../web/page", $folder, $file)))),+),+]
    };
}

const ASSETS: &[File] = embed! {
    "/assets/",
    "image/svg+xml": ["icon.svg"],
    "text/css; charset=utf-8": ["theme.css", "layout.css"],
    "text/javascript; charset=utf-8": [
        "api.js", "axes.js", "canvas.js", "cells.js", "dom.js", "drawing.js", "finder.js", "format.js", "main.js",
        "map.js", "markers.js", "modules.js", "peers.js", "status.js", "stores.js", "swap.js", "table.js", "ticks.js",
        "viewport.js",
    ],
};

const PLAY: &[File] = embed! {
    "/play/",
    "text/css; charset=utf-8": ["play.css"],
    "text/javascript; charset=utf-8": [
        "api.js", "camera.js", "field.js", "figures.js", "keys.js", "labels.js", "lines.js", "main.js", "metrics.js",
        "modules.js", "network.js", "scores.js", "status.js", "tables.js", "touch.js", "verdicts.js",
    ],
};

pub(crate) fn monitor() -> Router {
    router(include_str!("../web/page/index.html"), ASSETS.iter())
}

/// It borrows the monitor's theme and some of its scripts.
pub(crate) fn play() -> Router {
    router(include_str!("../web/page/play.html"), ASSETS.iter().chain(PLAY))
}

fn router(page: &'static str, files: impl Iterator<Item = &'static File>) -> Router {
    let files = files.copied().chain([("/", "text/html; charset=utf-8", page)]);
    files.fold(Router::new(), |router, (route, content_type, text)| {
        router.route(route, get(([(CONTENT_TYPE, content_type)], text)))
    })
}
