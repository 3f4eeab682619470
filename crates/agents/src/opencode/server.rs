//! Starting `opencode serve` so that only this run can reach it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

// It takes comments, and keeps the order of keys. That of permission rules decides which one wins.
use serde_json_lenient::{Map, Value, json};

use super::args::Args;
use super::v1::password;
use super::{http, v1, v2};
use crate::common::handshake;
use crate::relay::{Dialect, FrameSender, FrameSink, Pipes, Relay, RelayArgs, Restart, journal};
use crate::{McpServer, Setup};

pub const SUBCOMMAND: &str = "serve";
pub const USER: &str = "opencode";
pub const PASSWORD: &str = "OPENCODE_SERVER_PASSWORD";
pub const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const HOST: Ipv4Addr = Ipv4Addr::LOCALHOST;
const LONGEST_GREETING: u64 = 1 << 20;

pub struct Server;

/// Both are called `opencode`, and version 1 is slow to answer `--version`. So every run starts as for that,
/// and starts again if it is version 2 that greets.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

impl Version {
    fn of(relay_args: &RelayArgs) -> Self {
        if relay_args.is_restart { Self::Two } else { Self::One }
    }

    fn port(self, greeting: &str) -> Option<u16> {
        let url = match self {
            Self::One => greeting.split_once("opencode server listening on ")?.1.trim().to_owned(),
            Self::Two => crate::common::json::parse(greeting.as_bytes())?["url"].as_str()?.to_owned(),
        };
        url.strip_prefix(&format!("http://{HOST}:"))?.parse().ok()
    }
}

impl Relay for Server {
    fn dialect(&self, relay_args: &RelayArgs) -> Box<dyn Dialect> {
        let has_history = journal::has_prompt(&relay_args.journal).unwrap_or(true);
        let args = args(relay_args).unwrap_or_default();
        match Version::of(relay_args) {
            Version::One => Box::new(v1::OpenCodeDialect::new(relay_args.clone(), args, has_history)),
            Version::Two => Box::new(v2::OpenCodeDialect::new(relay_args.clone(), args, has_history)),
        }
    }

    fn command(&self, program: &str, _: &[String], relay_args: &RelayArgs) -> io::Result<Command> {
        // Given port 0 it would take 4096, and keep the user's own server from starting.
        let port = TcpListener::bind((HOST, 0))?.local_addr()?.port();
        let mut command = Command::new(program);
        command.args([SUBCOMMAND, "--hostname", &HOST.to_string(), "--port", &port.to_string()]);
        let args = args(relay_args)?;
        command.args(&args.for_server).envs(login(relay_args));
        let mut config = with_ours(&args, relay_args, std::env::var(INLINE_CONFIG).ok());
        if config.is_none() && args.permission.is_some() {
            return Err(io::Error::other(format!(
                "dogwatch can't add permissions to {INLINE_CONFIG}, which it can't read"
            )));
        }
        let is_pure = args.for_server.iter().any(|flag| flag.starts_with("--pure"))
            || std::env::var_os("OPENCODE_PURE").is_some_and(|value| !value.is_empty());
        let plugins = config.as_mut().and_then(|it| it.entry("plugin").or_insert(json!([])).as_array_mut());
        match (Version::of(relay_args), plugins) {
            (Version::One, Some(plugins)) if !is_pure => {
                plugins.push(json!(password::hide_by_plugin(&mut command, &relay_args.folder)?))
            }
            (Version::One, _) => password::hide_by_shell(&mut command, &relay_args.folder)?,
            (Version::Two, Some(plugins)) => {
                plugins.push(json!(v2::claims::write_plugin(&mut command, &relay_args.folder)?));
                // It then takes the password out of its environment, and ends when its input does.
                command.arg("--stdio");
            }
            (Version::Two, None) => {
                let cause = "it must be valid JSON for an object, with any `plugin` as a list and any `mcp` as an object";
                return Err(io::Error::other(format!(
                    "dogwatch can't add its plugin to {INLINE_CONFIG}: {cause}"
                )));
            }
        }
        command.envs(config.map(|config| (INLINE_CONFIG, json!(config).to_string())));
        Ok(command)
    }

    /// The password goes nowhere until the server says that the port is its own.
    fn connect(&self, relay_args: &RelayArgs, pipes: Pipes, inbox: FrameSink) -> io::Result<FrameSender> {
        let (version, note_unrecognised) = (Version::of(relay_args), inbox.unrecognised_sink());
        let mut output = BufReader::new(pipes.output);
        let lines = output.by_ref().take(LONGEST_GREETING).split(b'\n').map_while(Result::ok);
        let greeting = lines.map(|line| String::from_utf8_lossy(&line).into_owned()).find(|line| {
            let is_greeting = line.contains(&format!("http://{HOST}:"))
                && (line.contains("listening") || line.starts_with('{'));
            if !is_greeting {
                note_unrecognised(line.as_bytes());
            }
            is_greeting
        });
        let Some(greeting) = greeting else {
            // To a flag that it doesn't know, version 1 answers with nothing but its usage.
            let given = args(relay_args)?.for_server.join(" ");
            if !given.is_empty() {
                writeln!(io::stderr(), "\nIf that is its usage, it doesn't know one of these: {given}")?;
            }
            return Err(io::Error::other("opencode never said where it listens"));
        };
        let Some(port) = version.port(&greeting) else {
            return Err(match version {
                Version::One if greeting.starts_with("server listening on") => io::Error::other(Restart),
                _ => io::Error::other(handshake::unknown(&handshake::quoted(&greeting))),
            });
        };
        let input = pipes.input;
        std::thread::spawn(move || (io::copy(&mut output, &mut io::sink()), input));
        let root = if version == Version::Two { "/api" } else { "" };
        Ok(http::connect(format!("http://{HOST}:{port}"), root, relay_args.secret.clone(), inbox))
    }
}

/// The variables that lock the server, and that let its client in.
pub fn login(relay_args: &RelayArgs) -> BTreeMap<String, String> {
    // It outranks the other, so a user's own must not stay.
    let newer = (Version::of(relay_args) == Version::Two)
        .then_some(("OPENCODE_PASSWORD", relay_args.secret.as_str()));
    let pairs = [("OPENCODE_SERVER_USERNAME", USER), (PASSWORD, &relay_args.secret)].into_iter().chain(newer);
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Its client and its plugins would send even loopback traffic to a proxy, password and all.
pub fn without_proxy(setup: &Setup) -> Vec<(String, String)> {
    let extend = |(name, other): (&str, &str)| {
        let hosts = match setup.variable(name).or(setup.variable(other)) {
            Some("*") => "*".to_owned(),
            Some(hosts) => format!("{hosts},{HOST}"),
            None => HOST.to_string(),
        };
        (name.to_owned(), hosts)
    };
    [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")].map(extend).into()
}

/// The user's inline config with our additions, unless it can't be read.
fn with_ours(args: &Args, relay_args: &RelayArgs, config: Option<String>) -> Option<Map<String, Value>> {
    let config = config.filter(|config| !config.trim().is_empty());
    let mut config: Map<String, Value> =
        serde_json_lenient::from_str(config.as_deref().unwrap_or("{}")).ok()?;
    // `attach` has no flags for a model or an agent. Until there is a prompt, it takes the server's defaults.
    let model = args.model.as_ref().map(|(provider, model)| ("model", format!("{provider}/{model}")));
    let defaults: Vec<_> =
        model.into_iter().chain(args.agent.clone().map(|agent| ("default_agent", agent))).collect();
    config.extend(defaults.iter().map(|(name, value)| (name.to_string(), json!(value))));
    if let Some(rules) = args.permission.clone() {
        let permission = config.entry("permission").or_insert(json!({}));
        if permission.is_string() {
            *permission = json!({"*": permission.clone()});
        }
        permission.as_object_mut()?.extend(rules);
    }
    if let Some(McpServer { program, args, env }) = &relay_args.mcp {
        let command: Vec<&String> = [program].into_iter().chain(args).collect();
        let mut server = json!({"type": "local", "command": command, "environment": env});
        if Version::of(relay_args) == Version::Two {
            // Otherwise the model could reach these tools only from a script.
            server["codemode"] = false.into();
        }
        config.entry("mcp").or_insert(json!({})).as_object_mut()?.insert(McpServer::NAME.to_owned(), server);
    }
    Some(config)
}

/// The user's own, which follow the program and its subcommand.
fn args(relay_args: &RelayArgs) -> io::Result<Args> {
    Args::parse(relay_args.command.get(2..).unwrap_or_default()).map_err(io::Error::other)
}
