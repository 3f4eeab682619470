//! Who may speak to the dashboard's port, and what a browser may do with the answers.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Json;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use dogwatch_api::{Code, Problem};
use dogwatch_daemon::Paths;
use subtle::ConstantTimeEq;

use super::{Site, token};

const COOKIE_DAYS: u32 = 400;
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

    /// Browsers share cookies between ports.
    fn cookie_name(&self) -> String {
        format!("dogwatch-{}", self.address.port())
    }

    /// It moves the token out of the address bar. Lax, so that a notification's link works; no GET changes anything.
    fn sign_in(&self, token: &str, is_secure: bool) -> Response {
        let (name, age) = (self.cookie_name(), COOKIE_DAYS * 24 * 3600);
        let secure = if is_secure { "; Secure" } else { "" };
        let cookie = format!("{name}={token}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}");
        ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response()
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
        if request.uri().path() == "/healthz" {
            return None;
        }
        let Some(token) = token::read(&self.token_file) else { return Some(turn_away(request)) };
        let is_token = |given: &str| is_same(given, &token);
        if let Some(given) = given_in_address(request) {
            let mut ticket = self.ticket.lock().unwrap_or_else(PoisonError::into_inner);
            if is_token(given) || ticket.take_if(|ticket| is_same(given, ticket)).is_some() {
                let is_proxied = self.is_public_host(&host) || text("x-forwarded-proto") == Some("https");
                let is_https = self.public.as_ref().is_some_and(|url| url.starts_with("https:"));
                return Some(self.sign_in(&token, is_proxied && is_https));
            }
        }
        let bearer = text("authorization").and_then(|value| value.split_once(' '));
        if bearer
            .is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && is_token(given.trim()))
        {
            return None;
        }
        let cookies =
            request.headers().get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
        let mut cookies = cookies.flat_map(|line| line.split(';')).filter_map(|it| it.trim().split_once('='));
        if !cookies.any(|(name, given)| name == self.cookie_name() && is_token(given)) {
            return Some(turn_away(request));
        }
        let acts = !request.method().is_safe() || text("upgrade").is_some();
        (acts && text("origin").is_none())
            .then(|| forbidden("with a cookie, a request that acts needs an Origin"))
    }
}

pub async fn admit(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let pass = token::Pass::current(&site.guard.token_file);
    if let Some(response) = site.guard.intercept(&request) {
        return response;
    }
    request.extensions_mut().insert(pass);
    next.run(request).await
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

/// A person in a browser gets a sentence, and a program gets JSON.
fn turn_away(request: &Request) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|it| it.to_str().ok());
    if !accepted.is_some_and(|types| types.starts_with("text/html")) {
        return unauthorized();
    }
    let page = Html(include_str!("../../web/signed-out.html"));
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], page).into_response()
}

pub fn unauthorized() -> Response {
    let why =
        "this needs the token: open the address that `dogwatch web` printed, or send it as a bearer token";
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal(StatusCode::UNAUTHORIZED, Code::Unauthorized, why))
        .into_response()
}

fn given_in_address(request: &Request) -> Option<&str> {
    let query =
        request.uri().query().filter(|_| request.method() == Method::GET && request.uri().path() == "/");
    query?.split('&').find_map(|pair| pair.strip_prefix("token="))
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}
