//! The route that reads a session's changes.

use std::ops::Range;
use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, Query, State};
use dogwatch_api::{DiffQuery, FileStat, JobText, SessionDiff};
use dogwatch_core::Session;
use dogwatch_git::{Checkout, Diff, OwnChanges};
use jiff::Timestamp;

use crate::http::blocking::run_diff;
use crate::http::{Api, Reply, Shared};
use crate::jobs::evidence::{self, LONGEST_TEXT};
use crate::problem::Problem;
use crate::session_diff::{self, Found, abbreviated};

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
    let longest = if query.stat { LONGEST_COUNTED } else { LONGEST_TEXT };
    let Found { changes, base, checkout, since, is_final } =
        session_diff::read(&api.paths, session, longest, query.binary && !query.stat)?;
    let until = if is_final { session.status.since } else { Timestamp::MAX };
    let notes = notes(&changes, &checkout, neighbours(api, session, &checkout, since..until)?, is_final);
    Ok(view(changes.diff, base, notes, query))
}

/// The other sessions that have run in the checkout in that time.
fn neighbours(
    api: &Api,
    session: &Session,
    checkout: &Checkout,
    Range { start: since, end: until }: Range<Timestamp>,
) -> Result<Vec<String>, Problem> {
    let near = api.read_list(|reader| {
        let mut near = Vec::new();
        for other in reader.sessions()? {
            if other.id != session.id
                && other.created_at < until
                && other.spec.cwd.starts_with(&checkout.root)
            {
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

fn notes(changes: &OwnChanges, checkout: &Checkout, neighbours: Vec<String>, is_final: bool) -> Vec<String> {
    let period = if is_final { "before it stopped" } else { "since it started" };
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
            true => Some(format!("what you have changed in {place} {period} can't be told from its work")),
            false => Some(format!(
                "what you or {} have changed in {place} {period} can't be told from its work",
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
