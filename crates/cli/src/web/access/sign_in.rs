//! `/sign-in`. The browser makes up its own credential and keeps it before it asks, so it can repeat a request whose
//! answer was lost, though the link has been spent.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Extension, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use dogwatch_api::Code;
use dogwatch_config::Paths;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::device_name::device_name;
use super::{DeviceFile, Keys};
use crate::web::Server;
use crate::web::guard::{offered_secret, refusal, turned_away, unauthorized, unsaved};
use crate::web::token::{self, Credential};

const LARGEST_REQUEST: usize = 4096;
/// Anybody can send one, and it holds a connection until it is whole.
const FOR_THE_BODY: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    /// A link's code, or the token.
    code: Option<String>,
    /// What the browser is to be known by, unless it is signed in already.
    credential: Option<String>,
    /// Whether the page runs as an installed app.
    app: bool,
}

/// With a credential and no body, it only says whether that is valid.
pub async fn sign_in(State(site): State<Arc<Server>>, headers: HeaderMap, body: Body) -> Response {
    let Ok(body) = tokio::time::timeout(FOR_THE_BODY, to_bytes(body, LARGEST_REQUEST)).await else {
        let why = format!("a sign-in must arrive within {} seconds", FOR_THE_BODY.as_secs());
        return refusal(StatusCode::REQUEST_TIMEOUT, Code::Invalid, why);
    };
    let asked = body.ok().and_then(|body| match body.is_empty() {
        true => Some(SignIn::default()),
        false => serde_json::from_slice(&body).ok(),
    });
    let Some(asked) = asked.filter(|it| it.credential.as_deref().is_none_or(token::is_well_formed)) else {
        let why = format!(
            "a sign-in is JSON of up to {LARGEST_REQUEST} bytes, with a credential of 32 or more letters and digits"
        );
        return refusal(StatusCode::BAD_REQUEST, Code::Invalid, why);
    };
    // 0.2.0 kept the token in a cookie, which goes to every port of the host. It is exchanged once, and removed.
    let name = format!("dogwatch-{}=", site.guard.port());
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let cookie = lines.flat_map(|line| line.split(';')).find_map(|it| it.trim().strip_prefix(name.as_str()));
    // The guard has checked the origin. Without one, the request may be any site's.
    let cookie = cookie.filter(|_| headers.contains_key(header::ORIGIN) && asked.credential.is_some());

    let mut response = answer(&site.connection.paths, &headers, &asked, cookie);
    if cookie.is_some() && !response.status().is_server_error() {
        let expiry = HeaderValue::try_from(format!("{name}; Path=/; Max-Age=0"));
        response.headers_mut().extend(expiry.ok().map(|expiry| (header::SET_COOKIE, expiry)));
    }
    response
}

fn answer(paths: &Paths, headers: &HeaderMap, asked: &SignIn, cookie: Option<&str>) -> Response {
    let Some(keys) = Keys::current(paths) else { return unauthorized() };
    let signed_in = |is_new: bool| Json(json!({"use_new_credential": is_new})).into_response();
    let held = offered_secret(headers).and_then(|secret| Credential::of(paths, secret));
    let Some(proposed) = asked.credential.as_deref() else {
        return if held.is_some() { signed_in(false) } else { unauthorized() };
    };
    // Even a browser that needs no link spends it, since it stays in the history and in a process's arguments.
    let link = asked.code.as_deref().map(|code| keys.spend_link(code, Timestamp::now()));
    if held.is_some_and(|held| held.device().is_some()) {
        return signed_in(false);
    }
    if keys.device_file(proposed).note_use() {
        return signed_in(true);
    }
    let has_token = asked.code.as_deref().into_iter().chain(cookie).any(|it| token::is_same(it, &keys.token));
    let spent = match link {
        Some(Ok(spent)) => Some(spent),
        _ if has_token => None,
        Some(Err(unusable)) => return turned_away(unusable.sentence()),
        None => return unauthorized(),
    };
    let user_agent = headers.get(header::USER_AGENT).and_then(|it| it.to_str().ok()).unwrap_or_default();
    match keys.add_device(proposed, device_name(user_agent, asked.app)) {
        Ok(()) => signed_in(true),
        Err(error) => {
            if let Some(spent) = spent {
                spent.give_back();
            }
            unsaved("sign this device in", &error)
        }
    }
}

pub async fn sign_out(Extension(credential): Extension<Credential>) -> Response {
    match credential.device().map_or(Ok(()), DeviceFile::revoke) {
        Ok(()) => Json(json!({})).into_response(),
        Err(error) => unsaved("sign this device out", &error),
    }
}
