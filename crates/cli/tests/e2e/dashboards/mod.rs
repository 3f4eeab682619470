//! `web`, `top`, and the routes that they follow.

mod devices;
mod figures;
mod guards;
mod in_chromium;
mod phone;
mod reading;
mod routes;
mod settling;
mod small_pages;
mod starting;
mod top;
mod web_terminal;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use dogwatch_testkit::{Browser, TlsProxy};
use serde_json::{Value, json};
use ureq::http::{Request, Response};

use crate::support::*;

/// Would be bold, run a script, and set a terminal's title and colour, if it were ever more than text.
const HOSTILE: &str = "<b>x</b><img src=x onerror=alert(1)>\x1b]0;owned\x07\x1b[31m\u{202e}";

/// A running `dogwatch web`.
pub struct Site {
    server: Background,
    origin: String,
    token: String,
}

impl Site {
    pub fn start(dog: &Dog, more: &[&str]) -> Self {
        Self::of(dog.command(&["web", "--listen=0", "--no-open"]).args(more))
    }

    fn of(command: &mut Command) -> Self {
        let mut server = Background(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut address = String::new();
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut address).unwrap();
        let (origin, token) = address.trim().split_once("/?token=").expect("it prints its address");
        Self { server, origin: origin.to_owned(), token: token.to_owned() }
    }

    /// Behind a real proxy, and open in a browser with a touch screen.
    fn on_phone<'a>(dog: &Dog<'a>) -> (Self, TlsProxy<'a>, Browser) {
        let mut proxy = TlsProxy::new(dog.sandbox);
        let site = Self::start(dog, &["--url", &proxy.url()]);
        proxy.serve(site.port());
        let page = Browser::phone(dog.sandbox, &format!("{}/?token={}", proxy.url(), site.token));
        (site, proxy, signed_in(page))
    }

    fn port(&self) -> &str {
        self.origin.rsplit(':').next().unwrap()
    }

    /// With those headers alone.
    fn request(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Response<ureq::Body> {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT));
        let agent = config.http_status_as_error(false).max_redirects(0).build().new_agent();
        match body {
            "" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.header("content-type", "application/json").body(body).unwrap()),
        }
        .unwrap()
    }

    fn status(&self, line: &str, headers: &[(&str, &str)]) -> u16 {
        self.request(line, headers, "").status().as_u16()
    }

    fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        let mut response = self.request(&format!("GET {path}"), &[("authorization", &self.bearer())], "");
        let text = response.body_mut().read_to_string().unwrap();
        assert_eq!(response.status(), 200, "{path}: {text}");
        text
    }

    #[track_caller]
    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    pub fn browse(&self, dog: &Dog) -> Browser {
        signed_in(Browser::open(dog.sandbox, &format!("{}/?token={}", self.origin, self.token)))
    }

    #[track_caller]
    fn assert_one_clean_load(&self, page: &Browser) {
        assert_eq!(page.seen(), json!({"errors": [], "origins": [self.origin], "loads": 1}));
    }
}

/// Until then the address has the token, and going to another would load the page again.
fn signed_in(page: Browser) -> Browser {
    page.see("main .page");
    page
}
