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
    "code.css",
    "conversation.css",
    "devices.css",
    "frame.css",
    "jobs.css",
    "session.css",
    "sessions.css",
    "start.css",
    "terminal.css",
    "icon.svg",
    "answer.js",
    "api.js",
    "changes.js",
    "comments.js",
    "composer.js",
    "controls.js",
    "conversation.js",
    "devices.js",
    "dialog.js",
    "diff.js",
    "dom.js",
    "drafts.js",
    "entries.js",
    "follow.js",
    "format.js",
    "frame.js",
    "highlight.js",
    "gestures.js",
    "glance.js",
    "home.js",
    "hosts.js",
    "icons.js",
    "inbox.js",
    "install.js",
    "job.js",
    "jobs.js",
    "keyboard.js",
    "keys.js",
    "ledger.js",
    "link.js",
    "main.js",
    "markdown.js",
    "menu.js",
    "operations.js",
    "outbox.js",
    "patch.js",
    "pending.js",
    "paste.js",
    "picker.js",
    "pool.js",
    "screen.js",
    "session.js",
    "signed-out.js",
    "stack.js",
    "start-batch.js",
    "start-fields.js",
    "start-options.js",
    "start-place.js",
    "start-plan.js",
    "start.js",
    "store.js",
    "subject.js",
    "suggestions.js",
    "terminal.js",
    "theme.js",
    "timeline.js",
    "token.js",
    "uploads.js",
    "usage.js",
    "viewer.js",
    "why.js",
];

/// It names every script, or a far-off phone would find them one import at a time.
pub async fn page() -> Html<String> {
    let scripts = FILES.iter().filter(|(name, _)| name.ends_with(".js"));
    let links = scripts.map(|(name, _)| format!(r#"<link rel="modulepreload" href="/assets/{name}">"#));
    Html(include_str!("../../web/index.html").replace("</head>", &(String::from_iter(links) + "</head>")))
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
