//! `/digest`: what each session came to in a stretch of time.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::{Extension, Json};
use dogwatch_api as api;
use dogwatch_config::Config;
use dogwatch_core::{EventKind, Session, SessionId, Usage};
use dogwatch_git::{Changes, Git};
use dogwatch_remote::roster::Scope;
use dogwatch_store::{Period, Reader, StoredEvent};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::acts::Acts;
use super::time_spent::TimeCounter;
use crate::http::blocking::run_blocking;
use crate::http::remote::mirror;
use crate::http::{Api, Reply, Shared, views};
use crate::inbox;
use crate::problem::Problem;
use crate::session_folder::SessionFolder;

const DEFAULT_PERIOD: Duration = Duration::from_hours(24);
const MAX_DENIALS: usize = 100;
const DIRECTORIES_AT_ONCE: usize = 8;

/// A directory, and the time since which its changes are wanted.
type GitQuery = (PathBuf, Timestamp, Option<Timestamp>);

pub async fn digest(
    State(api): Shared,
    Extension(scope): Extension<Scope>,
    Query(query): Query<api::PeriodQuery>,
) -> Reply<Vec<api::Digest>> {
    let (only, since) =
        (api.chosen(&query)?, query.since.unwrap_or_else(|| Timestamp::now() - DEFAULT_PERIOD));
    let scope = if only.is_some() { Scope::Local } else { scope };
    let local =
        async { if scope.has_local() { local_digest(&api, only, since).await } else { Ok(Vec::new()) } };
    let (local, others) = tokio::join!(local, mirror::digests(&api, &scope, since));
    let mut entries = [local?, others].concat();
    entries.sort_by_key(|entry| !entry.session.needs_person);
    Ok(Json(entries))
}

async fn local_digest(
    api: &Arc<Api>,
    only: Option<SessionId>,
    since: Timestamp,
) -> Result<Vec<api::Digest>, Problem> {
    let jobs = api.jobs()?;
    let entries = api.read_list_blocking(move |api, reader| {
        let (config, period) = (api.config(), reader.period(since)?);
        let mut used: HashMap<SessionId, Usage> = HashMap::new();
        reader.usage(since, |more| *used.entry(more.id).or_default() += more.usage)?;
        let job_of = |session: &Session| jobs.get(session.options.job?).filter(|job| !job.is_pruned);
        let has_open_job = |session: &Session| {
            job_of(session)
                .is_some_and(|job| !job.is_closed() && job.session.iter().any(|own| own.id == session.id))
        };
        let has_news = |session: &Session| {
            !session.run.is_over()
                || session.needs_person()
                || session.status.since >= since
                || has_open_job(session)
        };
        let mut sessions = reader.sessions()?;
        sessions.retain(|session| only.as_ref().map_or_else(|| has_news(session), |id| *id == session.id));
        sessions.sort_by_key(|session| (!session.needs_person(), views::place(session)));
        let entry = |session: Session| {
            let usage = used.get(&session.id).copied().unwrap_or_default();
            let job = job_of(&session).map(|job| crate::jobs::views::job(&jobs, job));
            Ok((api::Digest { job, ..api.digest_of(reader, &session, usage, period, &config)? }, session))
        };
        sessions.into_iter().map(entry).collect()
    });
    Ok(with_changes(api, entries.await?, since).await)
}

/// Git is asked once for each directory and period. A job knows its own changes.
async fn with_changes(api: &Api, entries: Vec<(api::Digest, Session)>, since: Timestamp) -> Vec<api::Digest> {
    let query_of = |session: &Session| {
        // Git counts whole seconds. A new worktree's commit in the second of the launch came after it.
        let margin = Duration::from_secs(session.tracking().worktree.is_some().into());
        let has_left = session.status.state == dogwatch_core::State::Stopped
            && crate::final_diff::shares_its_checkout(session);
        (
            session.spec.cwd.clone(),
            since.max(session.created_at - margin),
            has_left.then_some(session.status.since),
        )
    };
    let mut queries = HashMap::new();
    for (_, session) in entries.iter().filter(|(entry, _)| entry.job.is_none()) {
        queries.entry(query_of(session)).or_insert_with(|| SessionFolder::of(&api.paths, &session.id));
    }
    let answers: HashMap<_, _> =
        stream::iter(queries).map(ask_git).buffer_unordered(DIRECTORIES_AT_ONCE).collect().await;
    let complete =
        |(entry, session)| api::Digest { git: answers.get(&query_of(&session)).cloned().flatten(), ..entry };
    entries.into_iter().map(complete).collect()
}

async fn ask_git((query, folder): (GitQuery, SessionFolder)) -> (GitQuery, Option<api::Changes>) {
    let (directory, since, until) = query.clone();
    let read = run_blocking(move || {
        let env = folder.manifest().map(|manifest| manifest.setup.env).unwrap_or_default();
        Ok(Git::new(&directory, &env).changes_between(since, until).ok())
    });
    (query, read.await.ok().flatten().map(changes))
}

fn changes(Changes { branch, commits, files, insertions, deletions, untracked }: Changes) -> api::Changes {
    api::Changes { branch, commits, files, insertions, deletions, untracked }
}

fn denied_request(event: &StoredEvent) -> Option<api::DeniedRequest> {
    event.kind().filter(|kind| *kind == EventKind::Denied)?;
    let (tool, rule) = (event.field("tool"), event.field("rule"));
    Some(api::DeniedRequest { at: event.at, tool, detail: event.field("detail")?, rule })
}

impl Api {
    fn digest_of(
        &self,
        reader: &Reader,
        session: &Session,
        usage: Usage,
        period @ Period { since, .. }: Period,
        config: &Config,
    ) -> Result<api::Digest, Problem> {
        let (mut counter, mut acts) = (TimeCounter::new(since), Acts::of(session));
        reader.state_at(&session.id, since)?.into_iter().for_each(|event| counter.add(event));
        let mut denials = Vec::new();
        reader.each_event(Some(&session.id), period, |event| {
            denials.extend(denied_request(&event));
            acts.add(&event);
            counter.add(event);
        })?;
        denials.drain(..denials.len().saturating_sub(MAX_DENIALS));
        let acts = acts.close(&reader.own_prompts(&session.id, since)?);
        let seconds = counter.close(session, self.unknown_since(session));
        let action = session.first_action();
        Ok(api::Digest {
            session: self.view(session),
            job: None,
            request: inbox::items(session, config).into_iter().find(|item| item.request.is_some()),
            last_reply: session.last_reply().map(str::to_owned),
            git: None,
            usage: views::usage(usage, session.has_partial_cost()),
            seconds,
            acts,
            denials,
            next: api::NextStep::new(session.next(&config.policy_of(session)).what),
            command: action.command_line(),
            action: Some(action.into()),
            partial: false,
        })
    }
}
