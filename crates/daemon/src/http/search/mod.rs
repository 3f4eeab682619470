//! The route that finds text in conversations.

mod sources;

use std::collections::BTreeMap;

use axum::extract::{Query, State};
use axum::{Extension, Json};
use dogwatch_agents::{Findings, Match, Search};
use dogwatch_api::{LONGEST_SEARCH, MOST_MATCHES, SearchMatch, SearchQuery, SearchResults, USUAL_MATCHES};
use dogwatch_config::Paths;
use dogwatch_core::Power;
use dogwatch_store::Reader;

use self::sources::{Known, Sources};
use super::blocking::run_search;
use super::views::speaker;
use super::{ClientPid, Reply, Shared};
use crate::problem::Problem;

/// A home that can't be read could have thousands.
const MOST_PROBLEMS: usize = 20;

pub async fn search(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Query(mut query): Query<SearchQuery>,
) -> Reply<SearchResults> {
    check(&query)?;
    let chosen = query.session.as_ref().map(|name| api.read_named(name, |_, it| Ok(it))).transpose()?;
    query.sessions_only |= chosen.is_some()
        || !finds_sessions(&api.paths)
        // Without a daemon, the caller's own process reads the files.
        || (api.engine.is_some() && api.authorize(pid, Power::ReadOtherConversations, None).await.is_err());
    run_search(move || {
        let read = |reader: &Reader| {
            let sessions = chosen.map_or_else(|| reader.sessions(), |session| Ok(vec![session]))?;
            Ok::<_, Problem>(Known { sessions, conversations: reader.conversations()? })
        };
        let known = Reader::open(&api.paths.database())?.map(|reader| reader.snapshot(read)).transpose()?;
        let known = known.unwrap_or_default();
        Ok(Json(results(&query, Sources::gather(&api.paths, &known, query.sessions_only))))
    })
    .await
}

fn check(SearchQuery { text, limit, .. }: &SearchQuery) -> Result<(), Problem> {
    let complaint = match limit {
        _ if text.trim().is_empty() => "the text to search for is empty".to_owned(),
        _ if text.len() > LONGEST_SEARCH => {
            format!("the text to search for has {} bytes, and can have {LONGEST_SEARCH} at most", text.len())
        }
        Some(limit) if !(1..=MOST_MATCHES).contains(limit) => {
            format!("the limit is {limit}, and must be from 1 to {MOST_MATCHES}")
        }
        _ => return Ok(()),
    };
    Err(Problem::Invalid(complaint))
}

/// With `watch.discover` off, dogwatch keeps out of the conversations that aren't its own.
fn finds_sessions(paths: &Paths) -> bool {
    let loaded =
        dogwatch_config::load(&paths.config).or_else(|_| dogwatch_config::load(&paths.last_good_config()));
    loaded.is_ok_and(|loaded| loaded.config.watch.discover)
}

fn results(query: &SearchQuery, Sources { transcripts, owners, mut problems }: Sources<'_>) -> SearchResults {
    let search = Search {
        text: &query.text,
        is_case_sensitive: query.case_sensitive,
        with_tools: query.tools,
        since: query.since,
        limit: query.limit.unwrap_or(USUAL_MATCHES),
    };
    let Findings { matches, has_more, faults } = search.run(&transcripts);
    let path = |place: usize| transcripts[place].path();
    problems.extend(
        faults.iter().map(|(&place, why)| format!("can't search all of {}: {why}", path(place).display())),
    );
    if let Some(more @ 2..) = problems.len().checked_sub(MOST_PROBLEMS) {
        problems.truncate(MOST_PROBLEMS);
        problems.push(format!("{more} more files can't be searched"));
    }
    let mut directories = BTreeMap::new();
    let view = |found: Match| {
        let (place, owner) = (found.transcript, &owners[found.transcript]);
        let directory = || match owner.session {
            Some(session) => Some(session.spec.cwd.clone()),
            None => owner.driver.finder()?.directory_of(path(place)),
        };
        SearchMatch {
            session: owner.session.map(|session| session.name.clone()),
            agent: owner.driver.name().to_owned(),
            conversation: owner.conversation.0.clone(),
            cwd: directories.entry(place).or_insert_with(directory).clone(),
            at: found.at,
            speaker: speaker(found.speaker),
            range: [found.snippet.matched.start, found.snippet.matched.end],
            snippet: found.snippet.text,
        }
    };
    SearchResults { matches: matches.into_iter().map(view).collect(), more: has_more, problems }
}
