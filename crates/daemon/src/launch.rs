//! Starting a session that may need a worktree first. The slow work is a child process's, so the engine never waits.

use std::path::PathBuf;

use dogwatch_api::{LaunchEvent, LaunchPlan, NewSession};
use dogwatch_config::Paths;
use dogwatch_config::programs::Programs;
use dogwatch_core::{Actor, Power, SessionId};
use dogwatch_workspace::{Error, Launcher, Sessions};
use tokio::sync::mpsc;

use crate::engine::handle::Handle;
use crate::engine::request::Request;
use crate::problem::Problem;

/// It needs no client. Dropping a call's future ends the set-up, and keeps the worktree for another try.
pub struct Launch {
    pub engine: Handle,
    pub paths: Paths,
    pub actor: Actor,
    /// Takes notices and the set-up's output. While it is full the set-up waits.
    pub progress: Option<mpsc::Sender<LaunchEvent>>,
}

impl Launch {
    /// Returns once the session is committed.
    pub async fn start(&self, new: NewSession) -> Result<SessionId, Problem> {
        let new = self.filled(new).await?;
        if new.wants_worktree() { self.launcher()?.create(new).await } else { self.create(new).await }
    }

    pub async fn dry_run(&self, new: NewSession) -> Result<LaunchPlan, Problem> {
        let new = self.filled(new).await?;
        if new.wants_worktree() { self.launcher()?.plan(new).await } else { self.plan(new).await }
    }

    /// Its profile may ask for a worktree.
    async fn filled(&self, new: NewSession) -> Result<NewSession, Problem> {
        self.engine.request(|reply| Request::FillFromProfile { new: new.into(), reply }).await
    }

    fn launcher(&self) -> Result<Launcher<'_, Self>, Problem> {
        self.actor.may(Power::PrepareWorktree, None)?;
        let programs = Programs::of_daemon().map_err(|error| Error::Worker(error.to_string()))?;
        Ok(Launcher { program: programs.dogwatch, paths: &self.paths, sessions: self })
    }
}

impl Sessions for Launch {
    type Created = SessionId;
    type Error = Problem;

    async fn plan(&self, new: NewSession) -> Result<LaunchPlan, Problem> {
        let actor = self.actor.clone();
        self.engine.request(|reply| Request::PlanLaunch { actor, new: new.into(), reply }).await
    }

    async fn create(&self, new: NewSession) -> Result<SessionId, Problem> {
        let actor = self.actor.clone();
        self.engine.request(|reply| Request::Create { actor, new: new.into(), reply }).await
    }

    async fn users_of(&self, worktree: PathBuf) -> Result<Vec<String>, Problem> {
        self.engine.request(|reply| Request::WorktreeUsers { worktree, reply }).await
    }

    async fn report(&self, event: LaunchEvent) {
        if let Some(progress) = &self.progress {
            let _ = progress.send(event).await;
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(why) => Self::Invalid(why),
            Error::Conflict(why) => Self::Conflict(why.into()),
            Error::Worker(_) => Self::Unavailable(error.to_string()),
        }
    }
}
