//! Who may speak to the dashboard's port, and what a browser may do with the answers.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use dogwatch_api::{Code, Problem};
use dogwatch_config::Paths;

use super::Server;
use super::token::Credential;

pub const SIGN_IN: &str = "/sign-in";
/// A page can't give a WebSocket a header of its own, so it offers the token as a second subprotocol.
const TOKEN_PROTOCOL: &str = "token.";
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    /// Its secrets are read for each request, so that a change holds for every server at once.
    paths: Paths,
    address: SocketAddr,
    /// The origin of a proxy in front.
    public: Option<String>,
}

impl Guard {
    pub fn new(paths: &Paths, address: SocketAddr, public: Option<String>) -> Self {
        Self { paths: paths.clone(), address, public }
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn public(&self) -> Option<&str> {
        self.public.as_deref()
    }

    /// A tunnel may change the port.
    /// Any other name could be one that a web page has pointed at this address, by DNS rebinding.
    fn is_our_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let is_our_ip = |ip: IpAddr| ip.is_loopback() || !self.address.ip().is_loopback();
        authority.host() == "localhost"
            || authority.host().trim_matches(['[', ']']).parse().is_ok_and(is_our_ip)
            || self.is_public_host(host)
    }

    fn is_public_host(&self, host: &str) -> bool {
        self.public.as_ref().and_then(|url| url.split_once("://")).is_some_and(|(_, public)| public == host)
    }

    fn is_our_origin(&self, origin: &str, host: &str) -> bool {
        self.public.as_deref() == Some(origin)
            || (origin.strip_prefix("http://") == Some(host) && !self.is_public_host(host))
    }

    /// Why the request may be another site's doing.
    fn objection(&self, headers: &HeaderMap) -> Option<&'static str> {
        let host = text(headers, "host").unwrap_or_default().to_lowercase();
        if !self.is_our_host(&host) {
            return Some(
                "this is not the dashboard's own host name; name a proxy's with `dogwatch web --url`",
            );
        }
        let is_foreign = text(headers, "origin").is_some_and(|origin| !self.is_our_origin(origin, &host));
        is_foreign.then_some("the request comes from another site")
    }

    fn credential(&self, request: &Request) -> Option<Credential> {
        let (method, path) = (request.method(), request.uri().path());
        // A browser has no way to send a credential for these, and they are the same for everybody.
        let is_file = path == "/" || path.starts_with("/assets/") || path.starts_with("/app/");
        if (method.is_safe() && is_file) || path == "/healthz" || (method, path) == (&Method::POST, SIGN_IN) {
            return Some(Credential::anonymous(&self.paths));
        }
        Credential::of(&self.paths, offered_secret(request.headers())?)
    }
}

pub async fn admit(State(site): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    if let Some(why) = site.guard.objection(request.headers()) {
        return refusal(StatusCode::FORBIDDEN, Code::Forbidden, why);
    }
    let Some(credential) = site.guard.credential(&request) else { return unauthorized() };
    request.extensions_mut().insert(credential);
    next.run(request).await
}

pub fn offered_secret(headers: &HeaderMap) -> Option<&str> {
    let bearer = text(headers, "authorization").and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, it)| it.trim());
    let mut protocols = text(headers, "sec-websocket-protocol").unwrap_or_default().split(',');
    bearer.or_else(|| protocols.find_map(|it| it.trim().strip_prefix(TOKEN_PROTOCOL)))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

pub async fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub fn refusal(status: StatusCode, code: Code, error: impl ToString) -> Response {
    (status, Json(Problem::new(code, error))).into_response()
}

pub fn unsaved(act: &str, error: &io::Error) -> Response {
    refusal(StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable, format!("can't {act}: {error}"))
}

pub fn unauthorized() -> Response {
    turned_away(
        "this needs the token: open the address that `dogwatch web` printed, or send it as a bearer token",
    )
}

pub fn turned_away(why: &str) -> Response {
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal(StatusCode::UNAUTHORIZED, Code::Unauthorized, why))
        .into_response()
}
