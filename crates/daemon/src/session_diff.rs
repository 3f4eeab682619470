//! A session's own changes in its checkout.

use std::time::Duration;

use dogwatch_config::Paths;
use dogwatch_core::{Origin, Owner, Session};
use dogwatch_git::{Checkout, DiffBase, DiffRequest, Git, OwnChanges};
use jiff::Timestamp;

use crate::final_diff;
use crate::problem::Problem;
use crate::session_folder::{Manifest, SessionFolder};

pub struct Found {
    pub changes: OwnChanges,
    /// What they are measured from, as a phrase.
    pub base: String,
    pub checkout: Checkout,
    pub since: Timestamp,
    /// It is as it was when the session stopped.
    pub is_final: bool,
}

/// `longest` is in bytes, and doesn't shorten a final diff.
pub fn read(
    paths: &Paths,
    session: &Session,
    longest: usize,
    with_binary_files: bool,
) -> Result<Found, Problem> {
    let recorded = final_diff::recorded(paths, session, with_binary_files);
    let Some(((changes, base), checkout)) = recorded.zip(Checkout::around(&session.spec.cwd)) else {
        return as_it_is(paths, session, longest, with_binary_files);
    };
    Ok(Found { changes, base, checkout, since: session.created_at, is_final: true })
}

pub fn as_it_is(
    paths: &Paths,
    session: &Session,
    longest: usize,
    with_binary_files: bool,
) -> Result<Found, Problem> {
    let (name, cwd) = (&session.name, &session.spec.cwd);
    let folder = SessionFolder::of(paths, &session.id);
    let manifest = folder.manifest().ok();
    let git_dir = manifest.as_ref().and_then(|manifest| manifest.git_dir.as_deref());
    let pinned = || Checkout::with_git_dir(session.tracking().worktree.as_deref()?, git_dir?);
    let checkout = pinned().filter(|_| cwd.exists()).or_else(|| Checkout::around(cwd)).ok_or_else(|| {
        let why = if cwd.exists() { "is not in a git repository" } else { "no longer exists" };
        Problem::NotFound(format!("{name} has no changes to show: its directory, {}, {why}", cwd.display()))
    })?;
    let request = DiffRequest {
        since: start_of(session, manifest.as_ref()),
        longest,
        with_binary_files,
        folder: folder.path(),
    };
    let git = Git::new(cwd, &manifest.map(|manifest| manifest.setup.env).unwrap_or_default());
    let changes = checkout
        .own_changes(&git, &request)
        .map_err(|error| Problem::Conflict(format!("can't read the changes of {name}: {error}").into()))?;
    let base = match changes.base.clone() {
        DiffBase::Nothing => "an empty repository".to_owned(),
        DiffBase::Head => "HEAD".to_owned(),
        DiffBase::Commit(commit) => format!("the session's start at {}", abbreviated(&commit)),
        DiffBase::Arrived(commit) => {
            format!("{}, the newest commit that isn't its own", abbreviated(&commit))
        }
        DiffBase::Branch { name, commit } => format!("{name} at {}", abbreviated(&commit)),
        DiffBase::HeadWithout(_) => "HEAD with its own commits taken back".to_owned(),
    };
    Ok(Found { changes, base, checkout, since: request.since, is_final: false })
}

fn start_of(session: &Session, manifest: Option<&Manifest>) -> Timestamp {
    let first_words = || {
        let log =
            dogwatch_agents::driver(&session.spec.agent)?.log(&manifest?.setup, session.conversation()?);
        log.ok()?.after(0).ok()?.entries.first()?.at
    };
    // Without a process of its own, a found session's time is that of its last activity.
    let run = &session.run;
    let has_own_process =
        run.agent.is_some() && run.external.as_ref().is_none_or(|it| it.owner == Owner::Person);
    match session.origin() == Origin::Started || has_own_process {
        // Git counts whole seconds. A new worktree's commit in the second of the launch came after it.
        true => session.created_at - Duration::from_secs(session.tracking().worktree.is_some().into()),
        false => first_words().unwrap_or(Timestamp::MAX).min(session.created_at),
    }
}

pub fn abbreviated(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
