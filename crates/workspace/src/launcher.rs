//! The order of a launch: check it, prepare its worktree, and create the session.

use std::path::PathBuf;
use std::process::Stdio;

use dogwatch_api::{LaunchEvent, LaunchPlan, NewSession};
use dogwatch_config::{Paths, abbreviate_home};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::protocol::{Error, Report, Request};
use crate::worker;

/// The HTTP client reads these from its own process, and the forge is to be read as the caller would read it.
const TLS_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// What a launch needs from the daemon, and where its progress goes. It is given no request that asks for a worktree.
pub trait Sessions {
    type Created;
    type Error: From<Error>;

    fn plan(&self, new: NewSession) -> impl Future<Output = Result<LaunchPlan, Self::Error>>;

    fn create(&self, new: NewSession) -> impl Future<Output = Result<Self::Created, Self::Error>>;

    /// The names of the sessions that are working in a worktree.
    fn users_of(&self, worktree: PathBuf) -> impl Future<Output = Result<Vec<String>, Self::Error>>;

    /// A notice or some output. The set-up is held up until this returns.
    fn report(&self, event: LaunchEvent) -> impl Future<Output = ()>;
}

/// For requests that [want a worktree](NewSession::wants_worktree). Dropping a call's future cancels it.
pub struct Launcher<'a, S> {
    /// `dogwatch` itself, which the worker is.
    pub program: PathBuf,
    pub paths: &'a Paths,
    pub sessions: &'a S,
}

impl<S: Sessions> Launcher<'_, S> {
    /// It changes nothing, but does read the issue.
    pub async fn plan(&self, new: NewSession) -> Result<LaunchPlan, S::Error> {
        let mut worker = self.start_worker(&new, true).await?;
        let (mut new, mut notices) = (without_worktree(new), Vec::new());
        let mut worktree = loop {
            match worker.next().await? {
                Report::Notice(text) => notices.push(text),
                Report::Resolved { message } => {
                    new.message = message;
                    worker.go_on().await?;
                }
                Report::Planned(worktree) => break worktree,
                Report::Failed(error) => return Err(error.into()),
                Report::Output(_) | Report::Reusing { .. } | Report::Ready { .. } => {
                    return Err(out_of_turn().into());
                }
            }
        };
        worktree.notices.splice(..0, notices);
        Ok(LaunchPlan { worktree: Some(worktree), ..self.sessions.plan(new).await? })
    }

    pub async fn create(&self, new: NewSession) -> Result<S::Created, S::Error> {
        let mut worker = self.start_worker(&new, false).await?;
        let created = self.follow(&mut worker, without_worktree(new)).await;
        // So that the caller's next launch or removal finds the worktree free.
        worker.end().await;
        created
    }

    async fn follow(&self, worker: &mut Worker, mut new: NewSession) -> Result<S::Created, S::Error> {
        loop {
            match worker.next().await? {
                Report::Notice(text) => self.sessions.report(LaunchEvent::Notice { text }).await,
                Report::Output(text) => self.sessions.report(LaunchEvent::Output { text }).await,
                Report::Resolved { message } => {
                    new.message = message;
                    // A launch that would be refused must leave no worktree behind.
                    self.sessions.plan(new.clone()).await?;
                    worker.go_on().await?;
                }
                Report::Reusing { path, branch } => {
                    let place = abbreviate_home(&path);
                    let users = self.sessions.users_of(path).await?;
                    if let Some(user) = users.first() {
                        let why = format!(
                            "{user} is working on the branch {branch} in {place}; stop it, or name another branch"
                        );
                        return Err(Error::Conflict(why).into());
                    }
                    worker.go_on().await?;
                }
                Report::Ready { cwd } => return self.sessions.create(NewSession { cwd, ..new }).await,
                Report::Failed(error) => return Err(error.into()),
                Report::Planned(_) => return Err(out_of_turn().into()),
            }
        }
    }

    async fn start_worker(&self, new: &NewSession, is_dry_run: bool) -> Result<Worker, Error> {
        let request = Request {
            new: new.clone(),
            config_file: self.paths.config.clone(),
            worktrees: self.paths.worktrees.clone(),
            is_dry_run,
            open_files: dogwatch_os::open_files::inherited_limit(),
        };
        let mut command = Command::new(&self.program);
        command.arg(worker::COMMAND).current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped());
        command.envs(TLS_VARIABLES.iter().filter_map(|&name| Some((name, new.env.get(name)?))));
        let mut process = command.spawn().map_err(broken)?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).ok_or(broken("no pipes"))?;
        let mut worker = Worker { process, input, reports: BufReader::new(output).lines() };
        worker.input.write_all(&serde_json::to_vec(&request).map_err(broken)?).await.map_err(broken)?;
        worker.go_on().await.map(|()| worker)
    }
}

/// The process ends when this is dropped, since its input is closed.
struct Worker {
    process: Child,
    input: ChildStdin,
    reports: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    async fn next(&mut self) -> Result<Report, Error> {
        match self.reports.next_line().await.map_err(broken)? {
            Some(line) => serde_json::from_str(&line).map_err(broken),
            None => Err(broken(self.process.wait().await.map_err(broken)?)),
        }
    }

    async fn go_on(&mut self) -> Result<(), Error> {
        self.input.write_all(b"\n").await.map_err(broken)
    }

    async fn end(self) {
        let Self { mut process, input, reports } = self;
        drop((input, reports));
        let _ = process.wait().await;
    }
}

fn without_worktree(new: NewSession) -> NewSession {
    NewSession { worktree: Some(false), branch: None, base: None, issue: None, ..new }
}

fn broken(cause: impl ToString) -> Error {
    Error::Worker(cause.to_string())
}

fn out_of_turn() -> Error {
    broken("it reported a step that wasn't asked for")
}
