//! The route that reads a session's changes.

use std::path::PathBuf;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use dogwatch_api::{DiffQuery, FileStat, JobText, SessionDiff};
use dogwatch_core::{Origin, Owner, Session};
use dogwatch_git::{Checkout, Diff, DiffBase, DiffRequest, Git, OwnChanges};
use jiff::Timestamp;

use crate::http::blocking::run_diff;
use crate::http::{Api, Reply, Shared};
use crate::jobs::evidence::{self, LONGEST_TEXT};
use crate::problem::Problem;
use crate::session_folder::{Manifest, SessionFolder};

/// Of a diff whose lines are only counted, in bytes.
const LONGEST_COUNTED: usize = 64 << 20;
/// In a note.
const MOST_NAMED: usize = 5;

pub async fn diff(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<DiffQuery>,
) -> Reply<SessionDiff> {
    let (session, jobs) = (api.read_named(&name, |_, session| Ok(session))?, api.jobs()?);
    let read = move || match session.options.job.and_then(|id| jobs.get(id)) {
        Some(job) => {
            let start = job.start.as_ref().map(|start| format!(" at {}", abbreviated(&start.commit.0)));
            let base = format!("the job's start{}", start.unwrap_or_default());
            let text = evidence::diff(&api.paths, &jobs, job)?;
            Ok(view(Diff { bytes: text.to_bytes(), is_cut: text.truncated }, base, Vec::new(), query))
        }
        None => of_checkout(&api, &session, query),
    };
    run_diff(read).await.map(Json)
}

fn view(diff: Diff, base: String, notes: Vec<String>, query: DiffQuery) -> SessionDiff {
    let file = |file: dogwatch_git::FileStat| FileStat {
        insertions: (!file.is_binary).then_some(file.insertions),
        deletions: (!file.is_binary).then_some(file.deletions),
        path: file.path,
        renamed_from: file.renamed_from,
    };
    let files = query.stat.then(|| diff.stat().into_iter().map(file).collect());
    let text = if query.stat { Vec::new() } else { diff.bytes };
    SessionDiff { diff: JobText::of_bytes(text, diff.is_cut), base, notes, files }
}

fn of_checkout(api: &Api, session: &Session, query: DiffQuery) -> Result<SessionDiff, Problem> {
    let (name, cwd) = (&session.name, &session.spec.cwd);
    let folder = SessionFolder::of(&api.paths, &session.id);
    let manifest = folder.manifest().ok();
    let git_dir = manifest.as_ref().and_then(|manifest| manifest.git_dir.as_deref());
    let pinned = || Checkout::with_git_dir(session.tracking().worktree.as_deref()?, git_dir?);
    let checkout = pinned().filter(|_| cwd.exists()).or_else(|| Checkout::around(cwd)).ok_or_else(|| {
        let why = if cwd.exists() { "is not in a git repository" } else { "no longer exists" };
        Problem::NotFound(format!("{name} has no changes to show: its directory, {}, {why}", cwd.display()))
    })?;
    let request = DiffRequest {
        since: start_of(session, manifest.as_ref()),
        longest: if query.stat { LONGEST_COUNTED } else { LONGEST_TEXT },
        with_binary_files: query.binary && !query.stat,
        folder: folder.path(),
    };
    let git = Git::new(cwd, &manifest.map(|manifest| manifest.setup.env).unwrap_or_default());
    let changes = checkout
        .own_changes(&git, &request)
        .map_err(|error| Problem::Conflict(format!("can't read the changes of {name}: {error}").into()))?;
    let notes = notes(&changes, &checkout, neighbours(api, session, &checkout, request.since)?);
    let base = match changes.base {
        DiffBase::Nothing => "an empty repository".to_owned(),
        DiffBase::Head => "HEAD".to_owned(),
        DiffBase::Commit(commit) => format!("the session's start at {}", abbreviated(&commit)),
        DiffBase::Arrived(commit) => {
            format!("{}, the newest commit that isn't its own", abbreviated(&commit))
        }
        DiffBase::Branch { name, commit } => format!("{name} at {}", abbreviated(&commit)),
        DiffBase::HeadWithout(_) => "HEAD with its own commits taken back".to_owned(),
    };
    Ok(view(changes.diff, base, notes, query))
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

/// The other sessions that have run in the checkout since then.
fn neighbours(
    api: &Api,
    session: &Session,
    checkout: &Checkout,
    since: Timestamp,
) -> Result<Vec<String>, Problem> {
    let near = api.read_list(|reader| {
        let mut near = Vec::new();
        for other in reader.sessions()? {
            if other.id != session.id && other.spec.cwd.starts_with(&checkout.root) {
                let as_found =
                    other.run.external.as_ref().and_then(|it| it.as_of).filter(|_| other.run.agent.is_none());
                if !other.run.is_over() || as_found.map_or_else(|| reader.last_change(&other.id), Ok)? > since
                {
                    near.push(other);
                }
            }
        }
        Ok(near)
    })?;
    let shares_it =
        |other: &Session| Checkout::around(&other.spec.cwd).is_some_and(|it| it.root == checkout.root);
    Ok(near.into_iter().filter(shares_it).map(|other| other.name).collect())
}

fn notes(changes: &OwnChanges, checkout: &Checkout, neighbours: Vec<String>) -> Vec<String> {
    let place = dogwatch_config::abbreviate_home(&checkout.root);
    let files = match changes.dirty_before {
        1 => "1 file".to_owned(),
        count => format!("{count} files"),
    };
    let mixed = changes.mixed.iter().map(|path: &PathBuf| path.display().to_string());
    let notes = [
        (changes.dirty_before > 0).then(|| format!("what was uncommitted in {files} before it started is left out")),
        (!changes.has_baseline).then(|| {
            "its start was not recorded, so a file that has changed since shows any earlier uncommitted changes too"
                .to_owned()
        }),
        (!changes.mixed.is_empty())
            .then(|| format!("its changes to {} can't be parted from others, so those show too", listed(mixed.collect()))),
        match neighbours.is_empty() {
            true if checkout.made_for().is_some() => None,
            true => Some(format!("what you have changed in {place} since it started can't be told from its work")),
            false => Some(format!(
                "what you or {} have changed in {place} since it started can't be told from its work",
                listed(neighbours)
            )),
        },
    ];
    notes.into_iter().flatten().collect()
}

fn listed(names: Vec<String>) -> String {
    let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
    named.join(", ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

fn abbreviated(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
