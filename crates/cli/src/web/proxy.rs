//! Passing the API's requests on to the daemon.

use std::future::ready;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Extension, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use dogwatch_api::{Code, Error, HOST_HEADER, LARGEST_BODY};
use futures_util::StreamExt;
use http_body_util::{BodyExt, Full};

use super::Server;
use super::guard::{refusal, unauthorized};
use super::token::Credential;

/// Only these headers are passed on, so the token never is.
const PASSED_ON: [&str; 3] = ["content-type", "last-event-id", HOST_HEADER];

/// Marks the refusal of a request that has changed nothing, since the API's code is the same for one that may have.
#[derive(Clone)]
pub struct Unsent;

pub async fn pass_on(
    State(site): State<Arc<Server>>,
    Extension(credential): Extension<Credential>,
    request: Request,
) -> Response {
    let (given, body) = request.into_parts();
    let declared = given.headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    let body = if declared > Some(LARGEST_BODY) { None } else { to_bytes(body, LARGEST_BODY).await.ok() };
    let Some(body) = body else {
        let why = format!("the request is over the limit of {} MiB", LARGEST_BODY >> 20);
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, Code::Invalid, why);
    };
    let mut request = hyper::Request::new(Full::new(body));
    (*request.method_mut(), *request.uri_mut()) = (given.method, given.uri);
    request.headers_mut().insert(header::HOST, HeaderValue::from_static("dogwatch"));
    for (name, value) in PASSED_ON.iter().filter_map(|&name| Some((name, given.headers.get(name)?))) {
        request.headers_mut().insert(name, value.clone());
    }

    let ask = || site.connection.client.pass_on(request.clone());
    let answer = if request.uri().path() == "/healthz" { ask().await } else { site.ask_daemon(ask).await };
    match answer {
        // It may have been a long wait.
        Ok(_) if !credential.is_valid() => unauthorized(),
        Ok(response) if response.headers().contains_key(header::CONTENT_LENGTH) => response.map(Body::new),
        Ok(response) => response.map(|body| {
            let chunks = body.into_data_stream().take_until(credential.clone().revoked());
            Body::from_stream(chunks.take_while(move |_| ready(credential.is_valid())))
        }),
        Err(cut @ Error::Cut(_)) if !request.method().is_safe() => refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            Code::Unavailable,
            format!("{cut}, so this may have been done"),
        ),
        Err(error) => {
            let why = Server::explain(error).into_sentence();
            (Extension(Unsent), refusal(StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable, why))
                .into_response()
        }
    }
}
