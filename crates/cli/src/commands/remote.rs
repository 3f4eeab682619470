//! Launches and `attach` on an SSH host. They need that host's environment or its terminal, so they run there.

use std::path::PathBuf;
use std::time::Duration;

use dogwatch_api::{Code, Error, Mode, NewSession, Problem};
use dogwatch_config::{Profile, SshHost};
use dogwatch_core::split_address;
use dogwatch_remote::environment;
use dogwatch_remote::qualify::{self, Qualify};
use dogwatch_remote::ssh::{self, BRIDGE, Login, Ssh};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::choices::Choices;
use super::launch::Launched;
use super::{attach, messages, run};
use crate::arguments::Run;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};

const MOST_OUTPUT: u64 = 16 << 20;
/// What ssh exits with when it has failed itself.
const OF_SSH: i32 = 255;
const BROKE_OFF: &str = "the connection broke off, so it may have started; `dogwatch ls` shows";
/// Its daemon may have to be replaced by a newer one first.
const FOR_CHOICES: Duration = Duration::from_secs(90);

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
    /// The one that the arguments name, as TOML, if it is this host's to give.
    pub profile: Option<String>,
}

/// How a command of the bridge ended.
struct Finished {
    code: Option<i32>,
    printed: Vec<u8>,
    complaint: String,
}

impl Remote {
    /// `None` if it is no SSH host.
    pub fn named(connection: &Connection, name: &str) -> Option<Self> {
        let mut config = connection.config().ok()?;
        let (name, settings) = config.hosts.remove_entry(name.trim().to_lowercase().as_str())?;
        Some(Self { name: name.0, settings })
    }

    /// With the name that is left of `name@host`.
    pub fn of<'a>(connection: &Connection, address: &'a str) -> Option<(Self, &'a str)> {
        let (name, host) = split_address(address)?;
        Some((Self::named(connection, host)?, name))
    }

    pub async fn run(&self, connection: &Connection, run: Run, profile: Option<Profile>) -> Outcome {
        connection.require_person("start a session on another host").await?;
        let mut args = Vec::from_iter(std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()));
        if profile.is_some() {
            // A release that would overlook the profile doesn't know this flag either.
            args.insert(2.min(args.len()), "--unset=host".to_owned());
        }
        let attaches = run::attaches(&run, profile.as_ref());
        let stop_at = profile.as_ref().and_then(|it| it.stop_at.as_ref()).filter(|_| run.stop_at.is_none());
        let stop_at = stop_at.map(|at| at.next()).transpose().map_err(Failure::new)?;
        let order = Order {
            args,
            profile: profile.as_ref().map(Profile::to_toml_with_secrets),
            message: run.opening.message.map(messages::text_or_input).transpose()?,
            stop_at: run.stop_at.or(stop_at),
            cwd_from_home: run.launch.cwd.as_deref().map(|cwd| dogwatch_config::abbreviate_home(cwd).into()),
        };
        let Finished { code, printed, complaint } = self
            .call(connection, &["run", &self.name], Login::Attended, &order)
            .await
            .map_err(Error::Refused)?;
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
                if attaches && run::is_on_terminal() && !is_headless(connection, &address).await {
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
                return Err(Failure::new(BROKE_OFF));
            }
            Some(_) => return Err(Failure::Reported),
        }
        Ok(())
    }

    /// `new` gets its environment there, and a `~` in its directory is that host's home.
    pub async fn launch(&self, connection: &Connection, new: &NewSession) -> Result<Launched, Problem> {
        let mut launched: Launched = self.ask(connection, &["launch", &self.name], new, BROKE_OFF).await?;
        launched.session.qualify(&self.name);
        self.await_listing(connection, &launched.session.name).await;
        Ok(launched)
    }

    pub async fn choices(&self, connection: &Connection) -> Result<Choices, Problem> {
        let asked = self.ask(connection, &["choices"], &(), "the connection broke off");
        let slow = || Problem::new(Code::Unreachable, format!("{} is slow to answer", self.name));
        tokio::time::timeout(FOR_CHOICES, asked).await.map_err(|_| slow())?
    }

    /// For the commands of the bridge that answer in JSON.
    async fn ask<T: DeserializeOwned>(
        &self,
        connection: &Connection,
        arguments: &[&str],
        input: &impl Serialize,
        if_cut: &str,
    ) -> Result<T, Problem> {
        let finished = self.call(connection, arguments, Login::Unattended, input).await?;
        let problem = match serde_json::from_slice::<Result<T, Problem>>(&finished.printed) {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(problem)) => problem,
            Err(_) => Problem::new(Code::Cut, if_cut),
        };
        Err(Problem::new(problem.code, format!("on {}: {}", self.name, problem.error)))
    }

    /// Runs a command of the bridge to its end, with `input` as JSON on its standard input.
    async fn call(
        &self,
        connection: &Connection,
        arguments: &[&str],
        login: Login,
        input: &impl Serialize,
    ) -> Result<Finished, Problem> {
        let json = serde_json::to_vec(input).map_err(|error| Problem::new(Code::Invalid, error))?;
        // A server outlives its shell's ssh-agent, so it logs in as the daemon does.
        let env = environment::for_ssh(&connection.paths).filter(|_| matches!(login, Login::Unattended));
        let opened = Ssh::open(&self.settings, arguments, login, |ssh| _ = ssh.envs(env.unwrap_or_default()));
        let unreachable =
            |why| Problem::new(Code::Unreachable, format!("{} can't be reached: {why}", self.name));
        let (ssh, pipes) = opened.await.map_err(unreachable)?;
        let ((output, mut input), mut printed) = (pipes.into_inner(), Vec::new());
        // If either fails, its exit says why.
        let _ = input.write_all(&json).await;
        drop(input);
        let _ = output.take(MOST_OUTPUT).read_to_end(&mut printed).await;
        let (code, complaint) = ssh.finish().await;
        Ok(Finished { code, printed, complaint })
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
        const TIMEOUT: Duration = Duration::from_secs(3);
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

/// A profile of that host's may have made it so.
async fn is_headless(connection: &Connection, address: &str) -> bool {
    connection.client.session(address).await.is_ok_and(|session| session.mode == Mode::Headless)
}
