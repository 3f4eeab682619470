//! `logs`.

use dogwatch_api::{LogEntry, LogQuery, MOST_LOG_ENTRIES, Mode, State};
use dogwatch_core::ActionKind;

use crate::arguments::Logs;
use crate::client::connection::Connection;
use crate::commands::follow::Source;
use crate::commands::here::{self, Purpose};
use crate::failure::Outcome;
use crate::output::terminal::{json_line, say, warn};
use crate::output::{advice, render};

/// How many entries are read at a time on the way back to `--since`.
const STEP_BACK: usize = 200;

pub async fn logs(connection: &Connection, mut logs: Logs) -> Outcome {
    let name = here::name(connection, logs.name.take(), Purpose::Read).await?;
    let source = Source::open(connection, logs.follow).await?;
    let session = source.ask(async |client| client.session(&name).await).await?;
    if session.conversation.is_none() && session.mode == Mode::Terminal && session.state != State::Starting {
        warn(&format!(
            "{} has no conversation; {} shows its screen",
            session.name,
            advice::sentence(ActionKind::Attach.on(&session.name))
        ));
    }
    let mut is_first = true;
    let mut print = |text: String| {
        say(if std::mem::take(&mut is_first) { text.trim_start_matches('\n') } else { &text });
    };
    let mut query = LogQuery { wait: logs.follow, ..LogQuery::default() };
    if logs.tail.is_some() || logs.since.is_some() {
        let (newest_first, cursor) = newest(&source, &session.id, &logs).await?;
        newest_first.into_iter().rev().for_each(&mut print);
        if !logs.follow {
            return Ok(());
        }
        query.cursor = cursor;
    }
    loop {
        let page = source.ask(async |client| client.log(&session.id, &query).await).await?;
        page.entries.iter().filter_map(|entry| shown(entry, &logs)).for_each(&mut print);
        if query.cursor.replace(page.cursor.clone()) == Some(page.cursor) && !logs.follow {
            return Ok(());
        }
    }
}

/// Reads backwards for as long as both `--tail` and `--since` allow. The cursor is that of the end.
async fn newest(source: &Source<'_>, session: &str, logs: &Logs) -> Outcome<(Vec<String>, Option<String>)> {
    let (mut newest_first, mut cursor, mut before) = (Vec::new(), None, None);
    let step = if logs.since.is_some() { STEP_BACK } else { MOST_LOG_ENTRIES };
    let most = logs.tail.unwrap_or(usize::MAX);
    loop {
        let room = most - newest_first.len();
        let query = LogQuery { last: Some(room.min(step)), before, ..LogQuery::default() };
        let page = source.ask(async |client| client.log(session, &query).await).await?;
        newest_first.extend(page.entries.iter().rev().filter_map(|entry| shown(entry, logs)).take(room));
        cursor = cursor.or(Some(page.cursor));
        let has_passed_since = page.entries.first().is_some_and(|oldest| is_too_old(oldest, logs));
        before = page.earlier.filter(|_| newest_first.len() < most && !has_passed_since);
        if before.is_none() {
            return Ok((newest_first, cursor));
        }
    }
}

fn is_too_old(entry: &LogEntry, logs: &Logs) -> bool {
    entry.at.zip(logs.since).is_some_and(|(at, since)| at < since)
}

fn shown(entry: &LogEntry, logs: &Logs) -> Option<String> {
    (!is_too_old(entry, logs)).then(|| if logs.json { json_line(entry) } else { render::log_entry(entry) })
}
