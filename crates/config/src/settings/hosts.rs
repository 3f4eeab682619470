//! `[hosts.NAME]` and `[fleet]`.

use std::borrow::Borrow;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::time::Duration;

use dogwatch_core::{RemoteMessageKind, host_name_from, parse_host_name};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::Config;
use super::values::{Directory, Span, one_of, text_of};

/// Always this host, whatever else it is called.
pub const THIS_HOST: &str = "localhost";
pub const HEARTBEATS: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_hours(1);
const LONGEST_ADDRESS: usize = 512;
const LONGEST_COMMAND: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SshHost {
    /// The destination, such as "me@box" or a name from your SSH config, in up to 512 bytes.
    pub ssh: Destination,
    /// The command that runs dogwatch there, in up to 4 KiB. By default dogwatch looks on the `PATH`, and
    /// then in `~/.cargo/bin`, `~/.local/bin`, `/usr/local/bin` and `/opt/homebrew/bin`.
    pub command: Option<RemoteCommand>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fleet {
    /// The hub's address, in up to 512 bytes: `tls://HOST:PORT`, or `nats://HOST:PORT` on loopback.
    pub url: Option<HubUrl>,
    /// This host's name. The default is the first part of the system's name.
    pub host: Option<HostName>,
    /// What other hosts may do here. It can list "send" and "ask".
    pub accept: AcceptedKinds,
    /// A NATS `.creds` file, a file with an NKey seed, or a file with one line of `USER:PASSWORD`.
    pub credentials: Option<Directory>,
    /// The certificate authority of the hub, in place of the system's.
    pub ca_file: Option<Directory>,
    /// A client certificate.
    pub cert_file: Option<Directory>,
    /// The key of that certificate.
    pub key_file: Option<Directory>,
    /// How often this host sends a heartbeat, from 100ms to 1h. It applies to SSH hosts too.
    pub heartbeat: Span,
}

/// Letters, digits, `-` and `_`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct HostName(pub String);

/// What `ssh` takes: HOST, USER@HOST, ssh://USER@HOST:PORT, or a name from ~/.ssh/config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Destination(pub String);

/// What runs dogwatch in that host's shell, if `dogwatch` doesn't.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RemoteCommand(pub String);

/// A NATS server with JetStream: tls://HOST:PORT, or on loopback nats://HOST:PORT.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "String")]
#[schemars(with = "String", !try_from, !into)]
pub struct HubUrl {
    pub is_tls: bool,
    is_loopback: bool,
    server: String,
}

/// What other hosts of the fleet may do here: "send", "ask".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Vec<String>", !try_from)]
pub struct AcceptedKinds(pub Vec<RemoteMessageKind>);

impl Default for Fleet {
    fn default() -> Self {
        Self {
            url: None,
            host: None,
            accept: AcceptedKinds::default(),
            credentials: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            heartbeat: Span(Duration::from_secs(10)),
        }
    }
}

impl Fleet {
    pub(super) fn checked<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fleet = Self::deserialize(deserializer)?;
        fleet.objection().map(D::Error::custom).map_or(Ok(fleet), Err)
    }

    fn objection(&self) -> Option<&'static str> {
        let is_far = self.url.as_ref().is_some_and(|url| !url.is_loopback);
        if is_far && self.credentials.is_none() && self.cert_file.is_none() {
            Some("a hub beyond loopback needs `credentials`, or `cert_file` and `key_file`")
        } else if self.cert_file.is_some() != self.key_file.is_some() {
            Some("`cert_file` and `key_file` go together")
        } else if !HEARTBEATS.contains(&self.heartbeat.0) {
            Some("`heartbeat` must be from 100ms to 1h")
        } else {
            None
        }
    }

    pub fn own_name(&self) -> String {
        // Read once, since a laptop's changes with its network.
        static OF_SYSTEM: LazyLock<String> = LazyLock::new(|| host_name_from(&dogwatch_os::host_name()));
        self.host.as_ref().map_or_else(|| OF_SYSTEM.clone(), |name| name.0.clone())
    }

    /// In sessions and notifications. Outside a fleet that is the system's whole name, which scripts may rely on.
    pub fn shown_name(&self) -> String {
        if self.url.is_some() || self.host.is_some() { self.own_name() } else { dogwatch_os::host_name() }
    }

    pub fn accepts(&self, message_kind: RemoteMessageKind) -> bool {
        self.url.is_some() && self.accept.0.contains(&message_kind)
    }
}

impl Config {
    pub fn has_other_hosts(&self) -> bool {
        self.fleet.url.is_some() || !self.hosts.is_empty()
    }
}

impl TryFrom<String> for HostName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match parse_host_name(&text).map_err(|bad| bad.to_string())? {
            name if name == THIS_HOST => Err(format!("{name} always means this host; choose another name")),
            name => Ok(Self(name)),
        }
    }
}

impl Borrow<str> for HostName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Destination {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let is_one_word =
            !text.contains(|character: char| character.is_whitespace() || character.is_control());
        if (1..=LONGEST_ADDRESS).contains(&text.len()) && is_one_word && !text.starts_with('-') {
            return Ok(Self(text.to_owned()));
        }
        Err(format!(
            "an SSH destination is one word of at most {LONGEST_ADDRESS} bytes, such as me@box or \
             ssh://me@box:2222; options belong in ~/.ssh/config"
        ))
    }
}

impl TryFrom<String> for RemoteCommand {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim() {
            text if (1..=LONGEST_COMMAND).contains(&text.len()) && !text.contains(char::is_control) => {
                Ok(Self(text.to_owned()))
            }
            _ => Err(format!("the command is one line of 1 to {LONGEST_COMMAND} bytes")),
        }
    }
}

impl TryFrom<toml::Value> for HubUrl {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        const NO_URL: &str = "this is not a hub's URL; write one like tls://HOST:4222";
        let text = text_of(value).to_lowercase();
        let (scheme, server) = text.split_once("://").unwrap_or(("nats", &text));
        if server.contains('@') {
            return Err("the URL is shown and logged, so put the login in the file that `credentials` names");
        }
        let server = server.trim_end_matches('/');
        let authority: ureq::http::uri::Authority = server.parse().map_err(|_| NO_URL)?;
        let host = authority.host();
        let is_whole = !host.is_empty() && (authority.port().is_some() || server == host);
        if !["nats", "tls"].contains(&scheme) || !is_whole || server.len() > LONGEST_ADDRESS {
            return Err(NO_URL);
        }
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_loopback = host == "localhost" || address.is_ok_and(|address| address.is_loopback());
        match scheme == "tls" {
            false if !is_loopback => Err("a hub beyond loopback needs TLS; write its URL as tls://HOST:PORT"),
            is_tls => Ok(Self { is_tls, is_loopback, server: server.to_owned() }),
        }
    }
}

impl From<HubUrl> for String {
    fn from(url: HubUrl) -> Self {
        format!("{}://{}", if url.is_tls { "tls" } else { "nats" }, url.server)
    }
}

impl TryFrom<toml::Value> for AcceptedKinds {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let words = value.as_array().cloned().unwrap_or_else(|| vec![value]);
        words.into_iter().map(|word| one_of(RemoteMessageKind::ALL, word)).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use crate::parse;

    fn error(text: &str) -> Option<String> {
        parse(text, "FILE".as_ref()).err().map(|error| error.to_string())
    }

    #[test]
    fn a_hub_beyond_loopback_needs_tls_and_a_login() {
        let fleet = |keys: &str| error(&format!("\n[fleet]\n{keys}"));
        for url in ["nats://127.0.0.1:4222", " LocalHost ", "nats://[::1]:1/", "tls://localhost"] {
            assert_eq!(fleet(&format!("url = '{url}'")), None, "{url}");
        }
        assert_eq!(fleet("url = 'tls://hub.example.com:4222'\ncredentials = '~/hub.creds'"), None);
        assert_eq!(fleet("url = 'tls://10.0.0.1'\ncert_file = '/c'\nkey_file = '/k'"), None);
        let refused = [
            ("url = 'nats://10.0.0.1'\ncredentials = '/c'", "line 3: a hub beyond loopback needs TLS"),
            ("url = '127.0.0.1.example.com:4222'", "needs TLS"),
            ("url = 'tls://hub.example.com'", "line 2: a hub beyond loopback needs `credentials`"),
            ("url = 'tls://me:secret@hub.example.com'", "put the login in the file"),
            ("url = 'ws://localhost'", "not a hub's URL"),
            ("url = 'localhost:port'", "not a hub's URL"),
            ("cert_file = '/c'", "go together"),
            ("heartbeat = '0'", "from 100ms to 1h"),
            ("accept = ['stop']", "not one of send, ask"),
            ("host = 'a.*'", "can't be a host's name"),
        ];
        for (keys, expected) in refused {
            let error = fleet(keys).unwrap();
            assert!(error.contains(expected) && !error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn a_destination_can_never_be_an_option_of_ssh() {
        for bad in ["-oProxyCommand=x", "-p 22 box", "box ls", ""] {
            assert!(error(&format!("[hosts.box]\nssh = '{bad}'")).unwrap().contains("one word"), "{bad}");
        }
    }

    #[test]
    fn what_is_shown_reads_back_the_same() {
        let text = "[hosts.Box]\nssh = ' me@box '\n[fleet]\nurl = 'localhost:1'\naccept = 'Ask'\nhost = 'A'";
        let config = parse(text, "FILE".as_ref()).unwrap();
        assert_eq!(parse(&config.to_toml(), "FILE".as_ref()).unwrap(), config);
        assert!(config.hosts.contains_key("box") && config.fleet.own_name() == "a");
    }
}
