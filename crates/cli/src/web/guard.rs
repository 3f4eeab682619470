//! Who may speak to the dashboard's port, and what a browser may do with the answers.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Json;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use dogwatch_api::{Code, Problem};
use dogwatch_config::Paths;
use subtle::ConstantTimeEq;

use super::{Server, token};

const SIGN_IN: &str = "/sign-in";
/// A page can't give a WebSocket a header of its own, so it offers the token as a second subprotocol.
const TOKEN_PROTOCOL: &str = "token.";
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    /// Read for each request, so that a new token locks the old one out of every server at once.
    token_file: PathBuf,
    address: SocketAddr,
    /// The origin of a proxy in front.
    public: Option<String>,
    /// Stands in for the token once. Other users can read the arguments of the browser that we open.
    ticket: Mutex<Option<String>>,
}

impl Guard {
    pub fn new(paths: &Paths, address: SocketAddr, public: Option<String>) -> Self {
        Self { token_file: token::file(paths), address, public, ticket: Mutex::new(None) }
    }

    pub fn issue_ticket(&self) -> String {
        self.ticket.lock().unwrap_or_else(PoisonError::into_inner).insert(token::random()).clone()
    }

    /// Any other name could be an attacker's, made to resolve to this machine. A tunnel may change the port.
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

    /// `None` lets the request through.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = text("host").unwrap_or_default().to_lowercase();
        if !self.is_our_host(&host) {
            return Some(forbidden(
                "this is not the dashboard's own host name; name a proxy's with `dogwatch web --url`",
            ));
        }
        if text("origin").is_some_and(|origin| !self.is_our_origin(origin, &host)) {
            return Some(forbidden("the request comes from another site"));
        }
        let path = request.uri().path();
        // A browser has no way to send the token for these, and they are the same for everybody.
        let is_page = request.method().is_safe() && (path == "/" || path.starts_with("/assets/"));
        if is_page || path == "/healthz" {
            return None;
        }
        let bearer = text("authorization").and_then(|value| value.split_once(' '));
        let bearer =
            bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, it)| it.trim());
        let mut protocols = text("sec-websocket-protocol").unwrap_or_default().split(',');
        let given = bearer.or_else(|| protocols.find_map(|it| it.trim().strip_prefix(TOKEN_PROTOCOL)));
        let Some((given, token)) = given.zip(token::read(&self.token_file)) else {
            return Some(unauthorized());
        };
        if (request.method(), path) == (&Method::POST, SIGN_IN) {
            let mut ticket = self.ticket.lock().unwrap_or_else(PoisonError::into_inner);
            let is_valid =
                is_same(given, &token) || ticket.take_if(|ticket| is_same(given, ticket)).is_some();
            return Some(if is_valid { token.into_response() } else { unauthorized() });
        }
        (!is_same(given, &token)).then(unauthorized)
    }

    /// Releases up to 0.2.0 left the token in a cookie, which the browser sends to every port for 400 days.
    fn expiry_of_old_cookie(&self, request: &Request) -> Option<HeaderValue> {
        let name = format!("dogwatch-{}=", self.address.port());
        let mut cookies = request.headers().get_all(header::COOKIE).iter().filter_map(|it| it.to_str().ok());
        cookies.find(|line| line.contains(&name))?;
        format!("{name}; Path=/; Max-Age=0").parse().ok()
    }
}

pub async fn admit(State(site): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    let credential = token::Credential::current(&site.guard.token_file);
    if let Some(response) = site.guard.intercept(&request) {
        return response;
    }
    request.extensions_mut().insert(credential);
    let expiry = site.guard.expiry_of_old_cookie(&request);
    let mut response = next.run(request).await;
    response.headers_mut().extend(expiry.map(|expiry| (header::SET_COOKIE, expiry)));
    response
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

fn forbidden(why: &str) -> Response {
    refusal(StatusCode::FORBIDDEN, Code::Forbidden, why)
}

pub fn unauthorized() -> Response {
    let why =
        "this needs the token: open the address that `dogwatch web` printed, or send it as a bearer token";
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal(StatusCode::UNAUTHORIZED, Code::Unauthorized, why))
        .into_response()
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}
