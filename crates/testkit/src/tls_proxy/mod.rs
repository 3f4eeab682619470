//! A real TLS proxy on a bad network: `browser ⇄ relay ⇄ caddy ⇄ server`.

mod relay;

use std::fmt::Display;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::json;

use self::relay::Relay;
use crate::sandbox::namespaces;
use crate::{Certificate, Sandbox};

/// The test has the network to itself, and the kernel hands out no port this low.
static NEXT_PORT: AtomicU16 = AtomicU16::new(8443);

/// Debian's caddy. Make it, give its [`url`](Self::url) to the server, and then [`serve`](Self::serve) that.
pub struct TlsProxy<'a> {
    sandbox: &'a Sandbox,
    relay: Relay,
    caddy_port: u16,
    caddy: Option<Child>,
}

impl<'a> TlsProxy<'a> {
    /// Only when [`isolated`](crate::sandbox::isolated).
    #[track_caller]
    pub fn new(sandbox: &'a Sandbox) -> Self {
        assert!(namespaces::are_entered(), "a proxy only works in sandbox::isolated");
        let caddy_port = NEXT_PORT.fetch_add(1, Ordering::Relaxed);
        Self { sandbox, relay: Relay::to(caddy_port), caddy_port, caddy: None }
    }

    /// Such as `https://localhost:40123`.
    pub fn url(&self) -> String {
        format!("https://localhost:{}", self.relay.port())
    }

    /// Starts caddy in front of that port on loopback, and returns once it serves.
    #[track_caller]
    pub fn serve(&mut self, port: impl Display) {
        self.stop();
        let folder = self.sandbox.root().join(format!("caddy-{}", self.caddy_port));
        std::fs::create_dir_all(&folder).expect("create caddy's folder");
        let Certificate { certificate, key } = Certificate::new(&folder, "localhost");
        let proxy = json!({"handler": "reverse_proxy", "upstreams": [{"dial": format!("127.0.0.1:{port}")}]});
        let server = json!({
            "listen": [format!("127.0.0.1:{}", self.caddy_port)],
            // HTTP/3 would go around the relay.
            "protocols": ["h1", "h2"],
            // With a certificate of the test's, caddy makes no authority and installs none.
            "automatic_https": {"disable": true},
            "tls_connection_policies": [{}],
            "routes": [{"handle": [proxy]}],
        });
        let settings = json!({
            "admin": {"disabled": true, "config": {"persist": false}},
            "apps": {
                "tls": {"certificates": {"load_files": [{"certificate": certificate, "key": key}]}},
                "http": {"servers": {"proxy": server}},
            },
        });
        let settings = self.sandbox.write(folder.join("caddy.json"), settings.to_string());

        let mut command = self.sandbox.command("caddy");
        let started = command.args(["run", "--config"]).arg(settings).stderr(Stdio::piped()).spawn();
        let caddy = self.caddy.insert(started.expect("can't run caddy; run scripts/test"));
        let mut lines = BufReader::new(caddy.stderr.take().expect("a pipe")).lines().map_while(Result::ok);
        let mut said = Vec::new();
        let is_ready = lines
            .by_ref()
            .inspect(|line| said.push(line.clone()))
            .any(|line| line.contains("serving initial configuration"));
        assert!(is_ready, "caddy didn't start:\n{}", said.join("\n"));
        std::thread::spawn(move || lines.count());
    }

    /// Ends every connection, and both sides are told.
    pub fn reset(&self) {
        self.relay.reset();
    }

    /// The present connections stay open and carry nothing more, not even their end. New ones work.
    pub fn go_silent(&self) {
        self.relay.go_silent();
    }

    /// The present connections still carry the browser's bytes to the server, and nothing back. New ones work.
    pub fn lose_answers(&self) {
        self.relay.lose_answers();
    }

    /// Whether new connections are reset at once. The present ones are left as they are.
    pub fn refuse(&self, is_refusing: bool) {
        self.relay.refuse(is_refusing);
    }

    fn stop(&mut self) {
        if let Some(mut caddy) = self.caddy.take() {
            let _ = caddy.kill().and_then(|()| caddy.wait());
        }
    }
}

impl Drop for TlsProxy<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}
