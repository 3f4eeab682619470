//! A session's conversation, a page at a time, from the vendor's own files.

use std::fmt::Display;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use dogwatch_agents::{Driver, Setup, Speaker};
use dogwatch_api::{LogPage, LogQuery};
use dogwatch_config::secrets::Secrets;
use dogwatch_core::ConversationId;

use crate::engine::request::Request;
use crate::http::blocking::run_blocking;
use crate::http::{Reply, Shared, views};
use crate::problem::Problem;
use crate::session_folder::SessionFolder;

struct Source {
    name: String,
    driver: &'static dyn Driver,
    setup: Setup,
    secrets: Secrets,
}

pub async fn log(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<LogQuery>,
) -> Reply<LogPage> {
    let (id, agent) = api.read_named(&name, |_, session| Ok((session.id, session.spec.agent)))?;
    let folder = SessionFolder::of(&api.paths, &id);
    let mut source = run_blocking(move || Source::open(name, &agent, &folder)).await?;
    // Only the daemon's memory has all of a found session's secrets.
    if let (Ok(engine), id) = (api.engine(), id.clone()) {
        source.secrets = engine.request(|reply| Request::Secrets { session: id, reply }).await?;
    }
    let source = Arc::new(source);
    let given = query.cursor.unwrap_or_default();
    let look = || async {
        let (source, cursor) = (source.clone(), given.clone());
        let page = match api.read_session(&id, |_, session| Ok(session.conversation().cloned()))? {
            Some(conversation) => run_blocking(move || source.page(&conversation, &cursor)).await?,
            None => LogPage { entries: Vec::new(), cursor },
        };
        Ok((!query.wait || page.cursor != given).then_some(page))
    };
    api.until_awaited(look).await.map(Json)
}

impl Source {
    fn open(name: String, agent: &str, folder: &SessionFolder) -> Result<Self, Problem> {
        let driver = dogwatch_agents::driver(agent)
            .ok_or_else(|| unreadable(&name, format!("no driver for {agent}")))?;
        let setup = folder.manifest().map_err(|error| unreadable(&name, error))?.setup;
        Ok(Self { name, driver, secrets: Secrets::of(&setup), setup })
    }

    /// The cursor names its conversation, so a reader follows the session into a new one.
    fn page(&self, conversation: &ConversationId, cursor: &str) -> Result<LogPage, Problem> {
        let from = cursor.strip_prefix(&format!("{conversation}:")).and_then(|from| from.parse().ok());
        let read = self.driver.read_log(&self.setup, conversation, from.unwrap_or(0));
        let mut read = read.map_err(|error| unreadable(&self.name, error))?;
        for note in read.entries.iter_mut().filter(|entry| entry.speaker == Speaker::Note) {
            note.text = self.secrets.blank(&note.text);
        }
        Ok(LogPage {
            entries: read.entries.into_iter().map(views::log_entry).collect(),
            cursor: format!("{conversation}:{}", read.next),
        })
    }
}

fn unreadable(name: &str, cause: impl Display) -> Problem {
    Problem::Unavailable(format!("can't read the conversation of {name}: {cause}"))
}
