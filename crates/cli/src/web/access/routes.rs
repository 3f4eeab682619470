//! What the page of devices asks for.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Extension, Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use dogwatch_api::Code;
use serde::Deserialize;
use serde_json::json;

use super::sign_in::{sign_in, sign_out};
use super::{Keys, LINK_LASTS, advice_for_phone, qr};
use crate::arguments::web::origin;
use crate::web::Server;
use crate::web::guard::{SIGN_IN, refusal, unauthorized, unsaved};
use crate::web::token::Credential;

type Site = State<Arc<Server>>;

pub(in crate::web) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route(SIGN_IN, post(sign_in).delete(sign_out))
        .route("/page/devices", get(list))
        .route("/page/devices/{id}", delete(revoke))
        .route("/page/links", post(new_link))
}

async fn list(State(site): Site, Extension(credential): Extension<Credential>) -> Response {
    let Some(keys) = Keys::current(&site.connection.paths) else { return unauthorized() };
    let devices = keys.devices();
    let this = devices.iter().find(|device| Some(&device.file) == credential.device());
    Json(json!({"this": this.map(|device| &device.id), "devices": devices})).into_response()
}

/// One that has gone already is no error, since that is what was wanted.
async fn revoke(State(site): Site, Path(id): Path<String>) -> Response {
    let Some(keys) = Keys::current(&site.connection.paths) else { return unauthorized() };
    match keys.devices().iter().filter(|device| device.id == id).try_for_each(|it| it.file.revoke()) {
        Ok(()) => Json(json!({})).into_response(),
        Err(error) => unsaved("revoke the device", &error),
    }
}

#[derive(Deserialize)]
struct NewLink {
    /// By which the page reaches this server. It serves where there is no `--url`.
    origin: String,
}

async fn new_link(State(site): Site, Extension(credential): Extension<Credential>, body: Bytes) -> Response {
    let Some(keys) = Keys::current(&site.connection.paths) else { return unauthorized() };
    let asked = serde_json::from_slice::<NewLink>(&body).map_err(|error| error.to_string());
    let origin = match asked.and_then(|asked| origin(site.guard.public().unwrap_or(&asked.origin))) {
        Ok(origin) => origin,
        Err(why) => return refusal(StatusCode::BAD_REQUEST, Code::Invalid, format!("bad origin: {why}")),
    };
    match keys.issue_link(&origin, credential.device()) {
        Ok(link) => Json(json!({
            "url": link.url,
            "code": link.code,
            "qr": qr::modules(&link.url),
            "lasts_seconds": LINK_LASTS.as_secs(),
            "advice": advice_for_phone(&origin),
        }))
        .into_response(),
        Err(error) => unsaved("make a link", &error),
    }
}
