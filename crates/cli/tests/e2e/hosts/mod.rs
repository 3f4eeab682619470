//! Other hosts, through the real sshd and the real NATS server.
#![cfg(target_os = "linux")]

mod fleet;
mod hub_rules;
mod logins;
mod outages;
mod over_ssh;

use std::fs;

use dogwatch_testkit::{Certificate, NatsServer, Network, Sandbox, eventually};
use serde_json::{Value, json};

use crate::support::*;

const BOTH: &str = "accept = ['send', 'ask']";
const ON_LOOPBACK: &str = "url = 'nats://127.0.0.1:4222'";

impl Dog<'_> {
    /// `keys` go under `[fleet]`, and `more` is further tables. Each notification becomes a line of a file.
    fn configure_host(&self, name: &str, keys: &str, more: &str) {
        self.sandbox.script("tell", &format!("cat >> {}/told", self.sandbox.root().display()));
        let notifier = format!(
            "[[notify]]\nkind = 'exec'\ncommand = [{}]\ndelay = '0'",
            json!(self.sandbox.bin().join("tell"))
        );
        let draft = format!("{more}\n{notifier}\n[fleet]\nhost = '{name}'\nheartbeat = '1s'\n{keys}\n");
        fs::create_dir_all(self.home()).unwrap();
        fs::rename(self.sandbox.write("draft.toml", draft), self.home().join("config.toml")).unwrap();
    }

    fn join(&self, name: &str, keys: &str, more: &str) {
        self.configure_host(name, keys, more);
        self.ok(&["daemon", "start"]);
    }

    /// A table for a team whose folder has its name.
    fn team_table(&self, name: &str, agent: &str) -> String {
        self.sandbox.trust(name);
        format!("[teams.{name}]\npath = {}\nagent = '{agent}'\n", json!(self.sandbox.work().join(name)))
    }

    /// The first entry of that listing to have all the fields of `pattern`.
    #[track_caller]
    fn sees(&self, listing: &str, pattern: Value) -> Value {
        let look = || self.json(&[listing]).as_array().unwrap().iter().find(|it| fits(it, &pattern)).cloned();
        eventually(&format!("`{listing}` to have {pattern}"), look)
    }

    #[track_caller]
    fn reaches(&self, host: &str) {
        self.sees("hosts", json!({"name": host, "state": "reachable"}));
    }

    /// Why it can't use its hub, once that has these words in it.
    #[track_caller]
    fn is_kept_out(&self, words: &str) {
        let has_them =
            || self.json(&["hosts"])[0]["detail"].as_str().is_some_and(|detail| detail.contains(words));
        eventually(&format!("an outage with {words:?}"), || has_them().then_some(()));
    }

    /// How many incidents with that title its notifier has had.
    fn times_told(&self, title: &str) -> usize {
        let told = fs::read_to_string(self.sandbox.root().join("told")).unwrap_or_default();
        let bulletins = told.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let incidents = bulletins.flat_map(|bulletin| bulletin["incidents"].as_array().unwrap().clone());
        incidents.filter(|incident| incident["title"] == title).count()
    }

    #[track_caller]
    fn is_told(&self, title: &str) {
        eventually(title, || (self.times_told(title) > 0).then_some(()));
    }

    fn errors_logged(&self) -> Vec<String> {
        let log = fs::read_to_string(self.state().join("daemon.log")).unwrap();
        log.lines().filter(|line| line.contains("ERROR")).map(str::to_owned).collect()
    }

    /// What reached the session from other hosts, in order.
    fn texts_from_afar(&self, session: &str) -> Vec<String> {
        let messages =
            self.messages(session).into_iter().filter(|it| it["from"].as_str().unwrap().contains('@'));
        messages.map(|message| message["text"].as_str().unwrap().to_owned()).collect()
    }
}

/// The hub of the manual, with TLS and a user for each host.
struct GuardedHub<'a> {
    server: NatsServer<'a>,
    certificate: Certificate,
}

impl<'a> GuardedHub<'a> {
    /// It takes a [`Network`].
    fn start(sandbox: &'a Sandbox, hosts: &[&str]) -> Self {
        let manual = include_str!("../../../../../docs/recipes/fleet.md");
        let settings = manual.split("```conf\n").nth(1).unwrap().split("```").next().unwrap();
        let (before, rest) = settings.split_once("users: [").unwrap();
        let (user, after) = rest.rsplit_once("]}").unwrap();
        let users: String = hosts.iter().map(|host| user.replace("laptop", host)).collect();
        let certificate = Certificate::new(&sandbox.root(), Network::ADDRESS);
        let before = before
            .replace("/var/lib/nats", NatsServer::store(sandbox).to_str().unwrap())
            .replace("/etc/nats/hub.pem", certificate.certificate.to_str().unwrap())
            .replace("/etc/nats/hub.key", certificate.key.to_str().unwrap());
        Self { server: NatsServer::new(sandbox, &format!("{before}users: [{users}]}}{after}")), certificate }
    }

    fn url() -> String {
        format!("tls://{}:4222", Network::ADDRESS)
    }

    fn password(user: &str) -> String {
        format!("a long secret for {user}")
    }

    /// For `[fleet]`.
    fn keys(&self, dog: &Dog, user: &str) -> String {
        let login = dog.sandbox.write("hub.login", format!("\u{feff}{user}:{}\r\n", Self::password(user)));
        let (login, authority) = (json!(login), json!(self.certificate.certificate));
        format!("url = '{}'\ncredentials = {login}\nca_file = {authority}\n{BOTH}", Self::url())
    }
}
