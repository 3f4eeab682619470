//! `run` and `attach` on an SSH host. They need that host's environment or its terminal, so they run there.

use std::path::PathBuf;

use dogwatch_config::{self as config, SshHost};
use dogwatch_core::split_address;
use dogwatch_remote::qualify;
use dogwatch_remote::ssh::{self, BRIDGE, Login, Ssh};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{attach, messages, run};
use crate::arguments::Run;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};

const MOST_OUTPUT: u64 = 16 << 20;
/// What ssh exits with when it has failed itself.
const OF_SSH: i32 = 255;

pub struct Remote {
    pub name: String,
    pub settings: SshHost,
}

/// A `run`, on standard input so that no shell reads it and no process list shows it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    /// As they were typed, so a release that doesn't know a flag says so.
    pub args: Vec<String>,
    pub message: Option<String>,
    /// By the time zone in which it was typed.
    pub stop_at: Option<Timestamp>,
    /// For a `--cwd` that doesn't exist there, since a shell here may have expanded its `~`.
    pub cwd_from_home: Option<PathBuf>,
}

impl Remote {
    /// `None` if it is no SSH host.
    pub fn named(connection: &Connection, name: &str) -> Option<Self> {
        let paths = &connection.paths;
        let mut config =
            config::load(&paths.config).or_else(|_| config::load(&paths.last_good_config())).ok()?.config;
        let (name, settings) = config.hosts.remove_entry(name.trim().to_lowercase().as_str())?;
        Some(Self { name: name.0, settings })
    }

    /// With the name that is left of `name@host`.
    pub fn of<'a>(connection: &Connection, address: &'a str) -> Option<(Self, &'a str)> {
        let (name, host) = split_address(address)?;
        Some((Self::named(connection, host)?, name))
    }

    pub async fn run(&self, connection: &Connection, run: Run) -> Outcome {
        connection.require_person("start a session on another host").await?;
        let order = Order {
            args: std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect(),
            message: run.opening.message.map(messages::text_or_input).transpose()?,
            stop_at: run.stop_at,
            cwd_from_home: run.launch.cwd.as_deref().map(|cwd| dogwatch_config::abbreviate_home(cwd).into()),
        };
        let opened = Ssh::open(&self.settings, &["run", &self.name], Login::Attended, |_| ()).await;
        let (ssh, pipes) =
            opened.map_err(|why| Failure::new(format!("{} can't be reached: {why}", self.name)))?;
        let ((output, mut input), mut printed) = (pipes.into_inner(), Vec::new());
        // If that fails, its exit says why.
        let _ = input.write_all(&serde_json::to_vec(&order)?).await;
        drop(input);
        output.take(MOST_OUTPUT).read_to_end(&mut printed).await?;
        let (code, complaint) = ssh.finish().await;
        for line in complaint.lines().filter(|line| !line.trim().is_empty()) {
            warn(&format!("on {}: {}", self.name, line.trim_start_matches("dogwatch: ")));
        }
        let printed = String::from_utf8_lossy(&printed);
        match code {
            Some(0) if run.dry_run => say(&printable(printed.trim_end())),
            Some(0) => {
                let name = printed.lines().next_back().unwrap_or_default();
                let address = qualify::address(name, &self.name);
                self.await_listing(connection, &address).await;
                if !run.opening.detach && !run.launch.headless && run::is_on_terminal() {
                    return self.attach(connection, name).await;
                }
                say(&address);
            }
            Some(2) => {
                return Err(Failure::Usage(format!(
                    "the dogwatch on {} can't take these arguments",
                    self.name
                )));
            }
            Some(OF_SSH) | None => {
                return Err(Failure::new(
                    "the connection broke off, so it may have started; `dogwatch ls` shows",
                ));
            }
            Some(_) => return Err(Failure::Reported),
        }
        Ok(())
    }

    pub async fn attach(&self, connection: &Connection, name: &str) -> Outcome {
        connection.require_person("attach").await?;
        attach::require_terminal()?;
        // Every key is the agent's, ssh's escape character too.
        let flags = ["-t", "-e", "none", "-o", "LogLevel=ERROR"];
        match ssh::command(&self.settings, &flags, &[BRIDGE, "attach", "--", &self.name, name]).status().await
        {
            Ok(status) if status.success() => Ok(()),
            Ok(status) if status.code() != Some(OF_SSH) => Err(Failure::Reported),
            Ok(_) => {
                Err(Failure::new(format!("the connection to {} failed; its sessions run on", self.name)))
            }
            Err(error) => Err(Failure::new(format!("can't run ssh: {error}"))),
        }
    }

    /// So that an `ls` that follows has it. A host that the daemon can't reach by itself isn't waited for.
    async fn await_listing(&self, connection: &Connection, address: &str) {
        const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(3);
        let listed = async {
            connection.client.reach_host(&self.name).await.ok().filter(|host| host.detail.is_none())?;
            let mut updates = connection.client.stream(&Default::default()).await.ok()?;
            while updates
                .next::<dogwatch_api::Update>()
                .await
                .ok()??
                .sessions
                .iter()
                .all(|it| it.name != address)
            {}
            Some(())
        };
        super::follow::within(Some(TIMEOUT), listed).await;
    }
}
