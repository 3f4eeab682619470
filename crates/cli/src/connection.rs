//! Finding the daemon, starting it, or doing without.

use std::ffi::{OsStr, OsString};
use std::process::Stdio;
use std::time::Duration;

use dogwatch_api::{Client, Code, Daemon, Error, InboxItem, NOTHING_DONE, Session};
use dogwatch_core::split_address;
use dogwatch_daemon::hosts::environment::Lending;
use dogwatch_daemon::hosts::{NOTHING_SENT, environment, ssh};
use dogwatch_daemon::{HOME_VARIABLE, Paths, RUN_VARIABLE, config, downtime};
use dogwatch_os::{Native, Processes};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use crate::commands::run;
use crate::failure::{Failure, Outcome};
use crate::service;
use crate::terminal::warn;

const TO_ANSWER: Duration = Duration::from_secs(10);
const TO_START: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(25);
const WHILE_STOPPED: Duration = Duration::from_millis(250);
const LOSSES_WORTH_TELLING: u64 = 3;
const TOO_OLD: &str =
    "the daemon is from before there were hosts; `dogwatch daemon restart` replaces it, and ends no agent";
/// The daemon gets no more of the environment than this, so it holds nobody's keys.
const PASSED_ON: &[&str] = &["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "TZ"];

#[derive(Clone)]
pub struct Connection {
    pub paths: Paths,
    pub client: Client,
    /// A session's tools never start the daemon of the home that they run under.
    pub may_start: bool,
    /// The host that requests are about, if not all.
    host: Option<String>,
    /// A full-screen view shows trouble in its own way.
    pub is_quiet: bool,
}

impl Connection {
    pub fn from_environment() -> Outcome<Self> {
        Ok(Self {
            may_start: std::env::var_os(RUN_VARIABLE).is_none(),
            ..Self::to(Paths::from_environment()?)
        })
    }

    pub fn to(paths: Paths) -> Self {
        Self { client: Client::at(paths.socket()), paths, may_start: true, host: None, is_quiet: false }
    }

    pub fn about(self, host: Option<&str>) -> Self {
        let host = host.map(str::to_owned);
        Self { client: self.client.on_host(host.clone()), host, ..self }
    }

    /// For ssh, and for the lanes that other hosts ask.
    pub fn lend_environment(&self, lending: Lending) {
        if self.may_start
            && let Ok(loaded) = config::load(&self.paths.config)
            && let Err(error) = environment::lend(&self.paths, &loaded.config, run::environment, lending)
        {
            warn(&format!("can't keep this environment for other hosts: {error}"));
        }
    }

    /// For what is done with a person's authority, and not by the daemon.
    pub async fn require_person(&self, to: &str) -> Outcome {
        match self.live().await?.caller(&Default::default()).await?.session {
            None if self.may_start => Ok(()),
            _ => Err(Failure::new(format!(
                "only a person can {to}, and this call comes from inside a session"
            ))),
        }
    }

    /// `None` if no daemon is running.
    pub async fn daemon(&self) -> Outcome<Option<Daemon>> {
        match timeout(TO_ANSWER, self.client.daemon()).await {
            Ok(Ok(daemon)) => Ok(Some(daemon)),
            Ok(Err(Error::Unreachable(_) | Error::Cut(_))) => Ok(None),
            Ok(Err(error)) => Err(error.into()),
            Err(_) => {
                Err(Failure::new(format!("the daemon doesn't answer; see {}", self.paths.log().display())))
            }
        }
    }

    /// For plain reads. It starts nothing.
    pub async fn reader(&self) -> Client {
        let trouble = match self.daemon().await {
            Ok(Some(daemon)) if self.is_beyond(&daemon) => Some(TOO_OLD),
            Ok(Some(daemon)) => {
                warn_of_trouble(&daemon);
                return self.client.clone();
            }
            Ok(None) if !self.paths.database().exists() => None,
            Ok(None) => {
                Some("the daemon is not running, so this may be stale; `dogwatch daemon start` starts it")
            }
            Err(_) => Some("the daemon doesn't answer, so this may be stale"),
        };
        trouble.into_iter().for_each(warn);
        dogwatch_daemon::stored_state_client(self.paths.clone()).on_host(self.host.clone())
    }

    /// For commands that act or wait.
    pub async fn live(&self) -> Outcome<&Client> {
        self.lend_environment(Lending::IfNeeded);
        let daemon = self.start().await?;
        if self.is_beyond(&daemon) {
            return Err(Failure::new(TOO_OLD));
        }
        warn_of_trouble(&daemon);
        Ok(&self.client)
    }

    /// It would take a request about another host for one about its own.
    fn is_beyond(&self, daemon: &Daemon) -> bool {
        self.host.is_some() && daemon.hosts_protocol == 0
    }

    /// For commands that last, so that they follow the session through a rename.
    pub async fn session_id(&self, name: &str) -> Outcome<String> {
        self.live().await?;
        Ok(self.persist(async |client| client.session(name).await).await?.id)
    }

    /// What of the session waits for a person. Any daemon can say that of its own, and another host is asked.
    pub async fn inbox_of(&self, session: &Session) -> Outcome<Vec<InboxItem>> {
        if split_address(&session.id).is_some() {
            return self.persist(async |client| client.inbox_of(&session.id).await).await;
        }
        let all = self.persist(async |client| client.inbox().await).await?;
        Ok(all.into_iter().filter(|item| item.session == session.name).collect())
    }

    /// Any number of callers can do this at once: all but one of their daemons find the lock taken.
    pub async fn start(&self) -> Outcome<Daemon> {
        let deadline = Instant::now() + TO_START;
        loop {
            if let Some(daemon) = self.daemon().await? {
                return Ok(daemon);
            }
            if !self.may_start {
                return Err(Failure::new(
                    "the daemon is not running, and a session can't start it; a person can",
                ));
            }
            if Instant::now() > deadline {
                return Err(Failure::new(format!(
                    "the daemon didn't start; see {}",
                    self.paths.log().display()
                )));
            }
            self.spawn().await?;
            if !self.client.is_reachable() {
                sleep(BETWEEN_TRIES).await;
            }
        }
    }

    /// Repeats a request that is safe to repeat until a daemon has answered it.
    pub async fn persist<T>(&self, request: impl AsyncFn(&Client) -> Result<T, Error>) -> Outcome<T> {
        let (mut losses, mut may_have_left) = (0_u64, false);
        loop {
            match request(&self.client).await {
                // Each try would be another failed login, for which servers ban an address.
                Err(Error::Refused(lost))
                    if may_have_left && lost.is(Code::Unreachable) && ssh::is_denial(&lost.error) =>
                {
                    let cause = lost.error.trim_end_matches(NOTHING_SENT);
                    return Err(Failure::new(format!("{cause} (an earlier try may have got there)")));
                }
                // Once it may have got to another host, giving up would leave the person to guess.
                Err(Error::Refused(lost))
                    if lost.is(Code::Cut) || (may_have_left && lost.is(Code::Unreachable)) =>
                {
                    (losses, may_have_left) = (losses + 1, true);
                    if losses == LOSSES_WORTH_TELLING && !self.is_quiet {
                        warn(&format!("{}; still trying", lost.error.trim_end_matches(NOTHING_SENT)));
                    }
                    sleep(WHILE_STOPPED).await;
                }
                // A daemon that was stopped on purpose stays stopped.
                Err(Error::Unreachable(_)) if self.may_start && downtime::is_unintended(&self.paths) => {
                    drop(self.start().await?)
                }
                Err(Error::Unreachable(_)) => sleep(WHILE_STOPPED).await,
                Err(Error::Cut(_)) => {
                    may_have_left = true;
                    sleep(BETWEEN_TRIES).await
                }
                answered => return Ok(answered?),
            }
        }
    }

    /// This program, with the environment of the running daemon, or of one that was started from here.
    pub async fn as_the_daemon(&self) -> Outcome<Command> {
        let running = self.daemon().await?.and_then(|daemon| Native.invocation(daemon.pid));
        match running.filter(|daemon| !daemon.env.is_empty()) {
            Some(daemon) => self.bare_command(daemon.env),
            None => self.bare_command(environment_passed_on()),
        }
    }

    fn bare_command(
        &self,
        environment: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Outcome<Command> {
        let home = self.paths.home.as_ref().map(|home| (HOME_VARIABLE, home));
        let mut command = Command::new(dogwatch_os::own_program()?);
        command.env_clear().envs(environment).envs(home).current_dir("/");
        Ok(command)
    }

    async fn spawn(&self) -> Outcome {
        if service::start_if_installed(self).await {
            return Ok(());
        }
        let mut command = self.bare_command(environment_passed_on())?;
        command.args(["daemon", "run", "--detached", "--orphan"]);
        let mut daemon = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let mut complaint = String::new();
        if let Some(mut stderr) = daemon.stderr.take() {
            // It lets go of the pipe once it serves.
            stderr.read_to_string(&mut complaint).await?;
        }
        tokio::spawn(async move { daemon.wait().await });
        match complaint.trim() {
            "" => Ok(()),
            complaint => Err(Failure::new(complaint.trim_start_matches("dogwatch: "))),
        }
    }
}

fn environment_passed_on() -> impl Iterator<Item = (&'static str, OsString)> {
    let names = PASSED_ON.iter().chain(dogwatch_os::systemd::CLIENT_VARIABLES);
    let all = names.map(|&name| (name, std::env::var_os(name))).chain(vendor_homes());
    all.filter_map(|(name, value)| Some((name, value?)))
}

/// Where the daemon is to look for sessions, as far as this environment moves that.
pub fn vendor_homes() -> impl Iterator<Item = (&'static str, Option<OsString>)> {
    dogwatch_agents::finders().map(|(_, finder)| {
        let moved = std::env::var_os(finder.home_variable()).and_then(|path| std::path::absolute(path).ok());
        (finder.home_variable(), moved.map(std::path::PathBuf::into_os_string))
    })
}

fn warn_of_trouble(daemon: &Daemon) {
    if daemon.version != env!("CARGO_PKG_VERSION") {
        warn(&format!(
            "the daemon is version {}; `dogwatch daemon restart` replaces it, and ends no agent",
            daemon.version
        ));
    }
    if let Some(error) = &daemon.config_error {
        warn(&format!("{error} (the last good settings stay in force)"));
    }
    if let Some(error) = &daemon.store_error {
        warn(&format!("states may be stale, because the daemon {}", error.replace(NOTHING_DONE, "")));
    }
}
