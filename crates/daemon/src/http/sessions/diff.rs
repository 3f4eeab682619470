//! The route that reads a session's changes.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use dogwatch_api::{JobText, SessionDiff};
use dogwatch_config::Paths;
use dogwatch_core::Session;
use dogwatch_git::{Checkout, Diff, DiffBase, Git};

use crate::http::blocking::run_diff;
use crate::http::{Reply, Shared};
use crate::jobs::evidence::{self, LONGEST_TEXT};
use crate::problem::Problem;
use crate::session_folder::SessionFolder;

pub async fn diff(State(api): Shared, Path(name): Path<String>) -> Reply<SessionDiff> {
    let (session, jobs) = (api.read_named(&name, |_, session| Ok(session))?, api.jobs()?);
    let read = move || match session.options.job.and_then(|id| jobs.get(id)) {
        Some(job) => {
            let start = job.start.as_ref().map(|start| format!(" at {}", abbreviated(&start.commit.0)));
            let base = format!("the job's start{}", start.unwrap_or_default());
            Ok(SessionDiff { diff: evidence::diff(&api.paths, &jobs, job)?, base })
        }
        None => of_checkout(&api.paths, &session),
    };
    run_diff(read).await.map(Json)
}

fn of_checkout(paths: &Paths, session: &Session) -> Result<SessionDiff, Problem> {
    let (name, cwd) = (&session.name, &session.spec.cwd);
    let folder = SessionFolder::of(paths, &session.id);
    let manifest = folder.manifest().ok();
    let git_dir = manifest.as_ref().and_then(|manifest| manifest.git_dir.as_deref());
    let pinned = || Checkout::with_git_dir(session.tracking().worktree.as_deref()?, git_dir?);
    let checkout = pinned().filter(|_| cwd.exists()).or_else(|| Checkout::around(cwd)).ok_or_else(|| {
        let why = if cwd.exists() { "is not in a git repository" } else { "no longer exists" };
        Problem::NotFound(format!("{name} has no changes to show: its directory, {}, {why}", cwd.display()))
    })?;
    let git = Git::new(cwd, &manifest.map(|manifest| manifest.setup.env).unwrap_or_default());
    // Git counts whole seconds. A new worktree's commit in the second of the launch came after it.
    let since = session.created_at - Duration::from_secs(session.tracking().worktree.is_some().into());
    let (Diff { bytes, is_cut }, base) = checkout
        .diff_since(&git, since, LONGEST_TEXT, folder.path())
        .map_err(|error| Problem::Conflict(format!("can't read the changes of {name}: {error}").into()))?;
    let base = match base {
        DiffBase::Nothing => "an empty repository".to_owned(),
        DiffBase::Head => "HEAD".to_owned(),
        DiffBase::Commit(commit) => format!("the session's start at {}", abbreviated(&commit)),
        DiffBase::Branch { name, commit } => format!("{name} at {}", abbreviated(&commit)),
    };
    Ok(SessionDiff { diff: JobText::of_bytes(bytes, is_cut), base })
}

fn abbreviated(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
