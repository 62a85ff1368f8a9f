//! The pages' files, which are embedded in the program.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

/// A route, its content type and its text.
type Asset = (&'static str, &'static str, &'static str);

/// Embeds the named files of a folder in `web/page`.
macro_rules! embed {
    ($folder:literal, $($content_type:literal: [$($file:literal),+ $(,)?]),+ $(,)?) => {
        &[$($((concat!($folder, $file), $content_type, include_str!(concat!("../web/page", $folder, $file)))),+),+]
    };
}

const ASSETS: &[Asset] = embed! {
    "/assets/",
    "image/svg+xml": ["icon.svg"],
    "text/css; charset=utf-8": ["theme.css", "layout.css"],
    "text/javascript; charset=utf-8": [
        "api.js", "axes.js", "canvas.js", "cells.js", "dom.js", "drawing.js", "finder.js", "format.js", "grid.js",
        "main.js", "map.js", "markers.js", "modules.js", "peers.js", "scaling.js", "servers.js", "slots.js",
        "status.js", "stores.js", "swap.js", "table.js", "ticks.js", "tints.js", "viewport.js", "zones.js",
    ],
};

const PLAY: &[Asset] = embed! {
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

/// The page of `play`, which also uses the monitor's theme and some of its scripts.
pub(crate) fn play() -> Router {
    router(include_str!("../web/page/play.html"), ASSETS.iter().chain(PLAY))
}

fn router(page: &'static str, files: impl Iterator<Item = &'static Asset>) -> Router {
    let files = files.copied().chain([("/", "text/html; charset=utf-8", page)]);
    files.fold(Router::new(), |router, (route, content_type, text)| {
        router.route(route, get(([(CONTENT_TYPE, content_type)], text)))
    })
}
