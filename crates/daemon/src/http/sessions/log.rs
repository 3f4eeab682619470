//! A session's conversation, a page at a time, from the vendor's own files.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use dogwatch_agents::{Driver, LogEntry, Setup, Speaker, patch_relative_to};
use dogwatch_api::{self as api, LogPage, LogQuery, MOST_LOG_ENTRIES};
use dogwatch_config::secrets::Secrets;
use dogwatch_core::ConversationId;

use crate::attachments::Attachments;
use crate::engine::request::Request;
use crate::http::blocking::run_blocking;
use crate::http::{Reply, Shared, views};
use crate::problem::Problem;
use crate::session_folder::SessionFolder;

/// Each page has the whole of a partial reply, so one that follows another lets some tokens gather.
const PARTIAL_PACE: Duration = Duration::from_millis(50);

struct Source {
    name: String,
    driver: &'static dyn Driver,
    setup: Setup,
    secrets: Secrets,
    attachments: Attachments,
}

/// `CONVERSATION:POSITION`, and then `:LENGTH-HASH` if its page had a partial reply.
/// It names its conversation, so a reader follows the session into a new one.
struct Cursor<'a> {
    position: u64,
    partial: Option<&'a str>,
}

pub async fn log(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<LogQuery>,
) -> Reply<LogPage> {
    check(&query)?;
    let (id, agent) = api.read_named(&name, |_, session| Ok((session.id, session.spec.agent)))?;
    let folder = SessionFolder::of(&api.paths, &id);
    let mut source = run_blocking(move || Source::open(name, &agent, &folder)).await?;
    let mut streamed = None;
    if let Ok(engine) = api.engine() {
        // Only the daemon's memory has all of a found session's secrets.
        source.secrets = engine.request(|reply| Request::Secrets { session: id.clone(), reply }).await?;
        if query.partial && query.before.is_none() {
            let follow = |reply| Request::FollowPartialReply { session: id.clone(), reply };
            streamed = Some(engine.request(follow).await?);
        }
    }
    if query.wait && streamed.as_ref().is_some_and(|streamed| streamed.borrow().is_some()) {
        tokio::time::sleep(PARTIAL_PACE).await;
    }
    let (source, given) = (Arc::new(source), query.cursor.clone().unwrap_or_default());
    let look = || async {
        // Taken before the entries are read, so that they are the newer of the two.
        let partial = streamed.as_ref().and_then(|streamed| streamed.borrow().clone());
        let (source, asked) = (source.clone(), query.clone());
        let page = match api.read_session(&id, |_, session| Ok(session.conversation().cloned()))? {
            Some(conversation) => {
                let read = move || {
                    let page = source.page(&conversation, &asked, partial.as_deref());
                    page.map_err(|error| unreadable(&source.name, error))
                };
                run_blocking(read).await?
            }
            None => LogPage { cursor: given.clone(), ..LogPage::default() },
        };
        Ok((!query.wait || query.before.is_some() || page.cursor != given).then_some(page))
    };
    api.until_also_after(streamed.clone(), look).await.map(Json)
}

fn check(query: &LogQuery) -> Result<(), Problem> {
    let complaint = match query {
        LogQuery { last: Some(last), .. } if *last > MOST_LOG_ENTRIES => {
            format!("`last` is {last}, and can be {MOST_LOG_ENTRIES} at most; go further back with `before`")
        }
        LogQuery { before: Some(_), last: None, .. } => "`before` needs `last`, the number of entries".into(),
        LogQuery { before: Some(_), cursor: Some(_), .. } => "give `before` or `cursor`, not both".into(),
        _ => return Ok(()),
    };
    Err(Problem::Invalid(complaint))
}

impl Source {
    fn open(name: String, agent: &str, folder: &SessionFolder) -> Result<Self, Problem> {
        let driver = dogwatch_agents::driver(agent)
            .ok_or_else(|| unreadable(&name, format!("no driver for {agent}")))?;
        let setup = folder.manifest().map_err(|error| unreadable(&name, error))?.setup;
        Ok(Self { name, driver, secrets: Secrets::of(&setup), setup, attachments: Attachments::of(folder) })
    }

    fn page(
        &self,
        conversation: &ConversationId,
        query: &LogQuery,
        partial: Option<&str>,
    ) -> io::Result<LogPage> {
        let log = self.driver.log(&self.setup, conversation)?;
        let cursor = query.cursor.as_deref().and_then(|cursor| Cursor::parse(cursor, conversation));
        let read = match (&cursor, query.last) {
            (None, Some(count)) => {
                // Nothing of this conversation comes before a place in another.
                let position = |before| Cursor::parse(before, conversation).map_or(0, |it| it.position);
                log.before(query.before.as_deref().map(position), count)?
            }
            _ => log.after(cursor.as_ref().map_or(0, |cursor| cursor.position))?,
        };
        let is_known_unsaved =
            |text| cursor.as_ref().is_some_and(|it| it.position == read.next && it.began(text));
        let partial = match partial {
            Some(text) if is_known_unsaved(text) || !log.has_recent_reply(text, read.next)? => Some(text),
            _ => None,
        };
        let of_partial = partial.map(|text| format!(":{}", mark(text))).unwrap_or_default();
        Ok(LogPage {
            cursor: format!("{conversation}:{}{of_partial}", read.next),
            earlier: read.earlier.map(|position| format!("{conversation}:{position}")),
            partial: partial.map(str::to_owned),
            entries: read.entries.into_iter().map(|entry| self.view(entry)).collect(),
        })
    }

    fn view(&self, LogEntry { at, speaker, text, call, failed, patch }: LogEntry) -> api::LogEntry {
        let text = match speaker {
            Speaker::Note => self.secrets.blank(&text),
            Speaker::User => dogwatch_core::without_file_paths(&text, |path| self.attachments.holds(path)),
            Speaker::Agent | Speaker::Tool | Speaker::ToolResult => text,
        };
        let patch = patch.map(|patch| patch_relative_to(&patch, &self.setup.cwd));
        api::LogEntry { at, speaker: views::speaker(speaker), text, call, failed, patch }
    }
}

impl<'a> Cursor<'a> {
    /// `None` unless it is in this conversation.
    fn parse(cursor: &'a str, conversation: &ConversationId) -> Option<Self> {
        let mut parts = cursor.strip_prefix(&format!("{conversation}:"))?.split(':');
        Some(Self { position: parts.next()?.parse().ok()?, partial: parts.next() })
    }

    /// Whether its page had the start of this text as its partial reply.
    fn began(&self, text: &str) -> bool {
        let start = self.partial.and_then(|mark| text.get(..mark.split_once('-')?.0.parse().ok()?));
        start.is_some_and(|start| Some(mark(start).as_str()) == self.partial)
    }
}

fn mark(partial: &str) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(partial.as_bytes());
    format!("{}-{:x}", partial.len(), hasher.finish())
}

fn unreadable(name: &str, cause: impl Display) -> Problem {
    Problem::Unavailable(format!("can't read the conversation of {name}: {cause}"))
}
