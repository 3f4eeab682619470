//! The page's files, as they are in `crates/cli/web`. Nothing builds them.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use dogwatch_api::Code;

use super::guard::refusal;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../web/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "answer.css",
    "base.css",
    "charts.css",
    "devices.css",
    "sessions.css",
    "start.css",
    "terminal.css",
    "icon.svg",
    "answer.js",
    "api.js",
    "conversation.js",
    "controls.js",
    "devices.js",
    "dom.js",
    "drafts.js",
    "format.js",
    "home.js",
    "hosts.js",
    "icons.js",
    "inbox.js",
    "install.js",
    "keys.js",
    "ledger.js",
    "link.js",
    "main.js",
    "pool.js",
    "session.js",
    "start.js",
    "start-fields.js",
    "start-options.js",
    "start-place.js",
    "start-plan.js",
    "signed-out.js",
    "store.js",
    "terminal.js",
    "theme.js",
    "timeline.js",
    "token.js",
    "usage.js",
    "why.js",
];

pub async fn page() -> Html<&'static str> {
    Html(include_str!("../../web/index.html"))
}

pub async fn asset(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    match FILES.iter().find(|(known, _)| *known == name) {
        Some((_, contents)) => ([(header::CONTENT_TYPE, kind)], *contents).into_response(),
        None => refusal(StatusCode::NOT_FOUND, Code::NotFound, "there is no such file"),
    }
}
