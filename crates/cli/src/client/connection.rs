//! Finding the daemon, starting it, or doing without.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use dogwatch_api::{Client, Code, Daemon, Error, InboxItem, NOTHING_DONE, Session};
use dogwatch_config::programs::Programs;
use dogwatch_config::variables::{HOME_VARIABLE, RUN_VARIABLE};
use dogwatch_config::{self as config, Paths, downtime};
use dogwatch_os::{Native, Processes};
use dogwatch_remote::environment::{self, Refresh};
use dogwatch_remote::{NOTHING_SENT, ssh};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use crate::client::environment::own_environment;
use crate::client::{service, stored_state, upgrade};
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

const TO_ANSWER: Duration = Duration::from_secs(10);
const TO_START: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(25);
const WHILE_STOPPED: Duration = Duration::from_millis(250);
const LOSSES_WORTH_TELLING: u64 = 3;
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

    pub fn is_about_another_host(&self) -> bool {
        self.host.is_some()
    }

    /// The settings in force, which are the last good ones while the file is broken.
    pub fn config(&self) -> Result<config::Config, config::ConfigError> {
        let last_good = |broken| config::load(&self.paths.last_good_config()).map_err(|_| broken);
        config::load(&self.paths.config).or_else(last_good).map(|loaded| loaded.config)
    }

    /// For ssh, for the lanes that other hosts ask, and for schedules.
    pub fn save_environment(&self, refresh: Refresh) {
        if self.may_start
            && let Ok(loaded) = config::load(&self.paths.config)
            && let Err(error) = environment::save(&self.paths, &loaded.config, own_environment, refresh)
        {
            warn(&format!("can't keep this environment for other hosts and schedules: {error}"));
        }
    }

    /// For what is done with a person's authority, and not by the daemon.
    pub async fn require_person(&self, to: &str) -> Outcome {
        self.judge_caller(self.live().await?.caller(&Default::default()).await?.session.is_some(), to)
    }

    /// The same for what needs no daemon. One that isn't running stays so, and then only the environment tells.
    pub async fn require_person_without_starting(&self, to: &str) -> Outcome {
        let is_session = match self.daemon().await? {
            Some(_) => self.client.caller(&Default::default()).await?.session.is_some(),
            None => false,
        };
        self.judge_caller(is_session, to)
    }

    fn judge_caller(&self, is_session: bool, to: &str) -> Outcome {
        match is_session {
            false if self.may_start => Ok(()),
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

    /// The running daemon, once one that is older than this command has been replaced.
    pub async fn current(&self) -> Outcome<Option<Daemon>> {
        let mut daemon = self.daemon().await?;
        if daemon.is_none() {
            // Another command may be between stopping one and starting the next.
            drop(upgrade::take_turn(&self.paths).await);
            daemon = self.daemon().await?;
        }
        if self.may_start && daemon.as_ref().is_some_and(|daemon| upgrade::is_due(&self.paths, daemon)) {
            upgrade::replace_apart(&self.paths).await?;
            daemon = self.daemon().await?;
        }
        Ok(daemon)
    }

    /// For plain reads. It starts no daemon where there was none.
    pub async fn reader(&self) -> Client {
        let trouble = match self.current().await {
            Ok(Some(daemon)) => {
                warn_of_trouble(&daemon);
                return self.client.clone();
            }
            Ok(None) if !self.paths.database().exists() => None,
            Ok(None) => {
                Some("the daemon is not running, so this may be stale; `dogwatch daemon start` starts it")
            }
            Err(failure) => {
                warn(&format!("this may be stale: {}", failure.into_sentence()));
                None
            }
        };
        trouble.into_iter().for_each(warn);
        stored_state::client(&self.paths).on_host(self.host.clone())
    }

    /// For commands that act or wait.
    pub async fn live(&self) -> Outcome<&Client> {
        self.save_environment(Refresh::IfNeeded);
        let daemon = self.start().await?;
        warn_of_trouble(&daemon);
        Ok(&self.client)
    }

    /// For commands that last, so that they follow the session through a rename.
    pub async fn session_id(&self, name: &str) -> Outcome<String> {
        self.live().await?;
        Ok(self.persist(async |client| client.session(name).await).await?.id)
    }

    /// What of the session waits for a person.
    pub async fn inbox_of(&self, session: &Session) -> Outcome<Vec<InboxItem>> {
        self.persist(async |client| client.inbox_of(&session.id).await).await
    }

    /// Any number of callers can do this at once.
    pub async fn start(&self) -> Outcome<Daemon> {
        if let Some(daemon) = self.current().await? {
            return Ok(daemon);
        }
        if self.may_start {
            // The daemon names the cause if this fails.
            let _ = dogwatch_os::files::create_private_dir(&self.paths.state);
        }
        let turn = upgrade::take_turn(&self.paths).await;
        let started = self.bring_up(&Programs::newest(&self.paths)?, None).await?;
        drop(turn);
        // An older command may have been first.
        Ok(self.current().await?.unwrap_or(started))
    }

    /// For a caller whose turn it is. Without an `environment`, a plain daemon gets part of this one.
    pub async fn bring_up(
        &self,
        programs: &Programs,
        environment: Option<BTreeMap<String, String>>,
    ) -> Outcome<Daemon> {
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
            self.spawn(programs, environment.clone()).await?;
            if !self.client.is_reachable() {
                sleep(BETWEEN_TRIES).await;
            }
        }
    }

    /// Returns once the daemon has exited, and whether there was one.
    pub async fn stop_daemon(&self) -> Outcome<bool> {
        const TO_STOP: Duration = Duration::from_secs(30);
        let Some(daemon) = self.daemon().await? else { return Ok(false) };
        let process = Native.identify(daemon.pid)?;
        match self.client.stop_daemon().await {
            Ok(_) | Err(Error::Cut(_) | Error::Unreachable(_)) => {}
            Err(error) => return Err(error.into()),
        }
        if let Some(process) = process {
            Native.wait_for_exit(&process, TO_STOP);
            if Native.is_alive(&process)? {
                return Err(Failure::new(format!(
                    "the daemon, process {}, was told to stop and hasn't",
                    daemon.pid
                )));
            }
        }
        Ok(true)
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
        Ok(self.bare_command(&Programs::of_command(&self.paths)?, running.map(|daemon| daemon.env)))
    }

    fn bare_command(&self, programs: &Programs, environment: Option<BTreeMap<String, String>>) -> Command {
        let mut command = Command::new(&programs.dogwatch);
        match environment.filter(|environment| !environment.is_empty()) {
            Some(environment) => command.env_clear().envs(environment),
            None => command.env_clear().envs(environment_passed_on()),
        };
        command.envs(self.paths.home.as_ref().map(|home| (HOME_VARIABLE, home))).current_dir("/");
        command
    }

    async fn spawn(&self, programs: &Programs, environment: Option<BTreeMap<String, String>>) -> Outcome {
        if service::start_if_installed(self, programs).await {
            return Ok(());
        }
        let mut command = self.bare_command(programs, environment);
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
    if let Some(error) = &daemon.config_error {
        warn(&format!("{error} (the last good settings stay in force)"));
    }
    if let Some(error) = &daemon.store_error {
        warn(&format!("states may be stale, because the daemon {}", error.replace(NOTHING_DONE, "")));
    }
}
