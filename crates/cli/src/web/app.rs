//! What lets a browser install the page as an app, from `crates/cli/web/app`.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use dogwatch_api::Code;

use super::guard::refusal;

macro_rules! embedded {
    ($($name:literal: $kind:literal),* $(,)?) => {
        &[$(($name, $kind, include_bytes!(concat!("../../web/app/", $name)))),*]
    };
}

const FILES: &[(&str, &str, &[u8])] = embedded![
    "manifest.json": "application/manifest+json",
    "worker.js": "text/javascript; charset=utf-8",
    "icon-192.png": "image/png",
    "icon-512.png": "image/png",
    "maskable-512.png": "image/png",
    "apple-touch-icon.png": "image/png",
];

pub async fn file(Path(name): Path<String>) -> Response {
    match FILES.iter().find(|(known, ..)| *known == name) {
        // The worker answers for the page, which is above its own folder.
        Some(&(_, kind, contents)) => {
            ([("content-type", kind), ("service-worker-allowed", "/")], contents).into_response()
        }
        None => refusal(StatusCode::NOT_FOUND, Code::NotFound, "there is no such file"),
    }
}
