//! `ls`, `status`, `show`, `why` and `inbox`.

use std::collections::BTreeMap;

use dogwatch_api::{Client, InboxItem, JobQuery, ListQuery, Session, State};

use super::here::{self, Purpose};
use crate::arguments::{Format, One};
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render::{self, age, clock};
use crate::output::terminal::{Tint, brief, hanging, say, say_json, warn};
use crate::output::{inbox_text, jobs};

const LABEL: usize = 14;
const NOT_WATCHING: &str = "`dogwatch daemon start` finds and watches the sessions that you already run";

/// The daemon doesn't poll, so it can't notice the first session in a home that only a wrapper names.
pub async fn point_to_other_homes(connection: &Connection) {
    if !dogwatch_agents::homes_in_use(dogwatch_config::variables::RUN_VARIABLE).is_empty() {
        // There may be no daemon, and an agent may not ask this of it.
        let _ = connection.client.discover().await;
    }
}

pub async fn list(connection: &Connection, all: bool, format: Format) -> Outcome {
    let client = connection.reader().await;
    point_to_other_homes(connection).await;
    let sessions = client.sessions(&ListQuery { all }).await?;
    let is_new_machine = connection.client.is_surely_down() && !connection.paths.database().exists();
    if format.json {
        say_json(&sessions);
        if is_new_machine {
            warn(NOT_WATCHING);
        }
    } else if sessions.is_empty() && connection.client.is_surely_down() {
        say(&format!(
            "Nothing is being watched: {NOT_WATCHING}.\nOr start one with `dogwatch run claude`, or try `dogwatch demo`."
        ));
    } else if !sessions.is_empty() {
        say(&render::sessions(&sessions).join("\n"));
    } else if all || client.sessions(&ListQuery { all: true }).await?.is_empty() {
        say("No sessions. Start one with `dogwatch run claude`, or try `dogwatch demo`.");
    } else {
        say("No sessions are running. `dogwatch ls --all` lists the stopped ones.");
    }
    Ok(())
}

pub async fn status(connection: &Connection) -> Outcome {
    let client = connection.reader().await;
    let mut sessions = client.sessions(&ListQuery::default()).await?;
    // A daemon of an older release has no such route.
    let batches = client.batches(&JobQuery::default()).await.unwrap_or_default();
    let of_batches = batches.iter().flat_map(|batch| &batch.jobs);
    let jobs = jobs::tally(of_batches.map(|(state, count)| (state.as_str().into(), *count)));
    let stale =
        if sessions.iter().any(|session| session.stale && session.is_local()) { " (stale)" } else { "" };
    // A job stands for its session, but not for a call about its pull request.
    sessions.retain(|session| {
        // Its job was lost with the database.
        let is_orphan = batches.is_empty() && session.pid.is_some();
        !session.for_job || is_orphan || (session.needs_person && session.pull_request_number.is_some())
    });
    let mut counts: BTreeMap<(bool, String), usize> = BTreeMap::new();
    for session in &sessions {
        let word = match &session.state {
            _ if session.needs_person => "waiting for you",
            _ if session.stale && !session.is_local() => "unreachable",
            state => state.as_str(),
        };
        *counts.entry((!session.needs_person, word.to_owned())).or_default() += 1;
    }
    let mut parts: Vec<String> = counts.iter().map(|((_, word), count)| format!("{count} {word}")).collect();
    parts.extend(match sessions.iter().filter(|session| !session.auto).count() {
        0 => None,
        held if held == sessions.len() => Some("auto off".to_owned()),
        held => Some(format!("auto off for {held}")),
    });
    let halves: Vec<String> = (!parts.is_empty()).then(|| parts.join(", ")).into_iter().chain(jobs).collect();
    say(&if halves.is_empty() { "no sessions".to_owned() } else { halves.join("; ") + stale });
    Ok(())
}

pub async fn show(connection: &Connection, one: One) -> Outcome {
    let name = here::name(connection, one.name, Purpose::Read).await?;
    let session = connection.reader().await.session(&name).await?;
    if one.format.json {
        say_json(&session);
        return Ok(());
    }
    let pids = session.pid.map(|pid| match session.holder_pid {
        Some(holder) => format!("{pid}, held by {holder}"),
        None => pid.to_string(),
    });
    let settings: Vec<String> =
        session.settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let earlier = Vec::from_iter(session.earlier_agents.iter().rev().map(earlier_agent));
    let rows = [
        ("name", Some(session.name.clone())),
        ("state", Some(state_and_time(&session))),
        ("detail", session.detail.clone()),
        ("tool", session.tool.clone()),
        ("last words", session.last_words.clone()),
        ("health", Some(health(&session))),
        ("task", Some(session.task.to_string())),
        ("note", session.task_note.clone()),
        ("host", (!session.is_local()).then(|| format!("{}, via {}", session.host, session.via))),
        ("agent", Some(format!("{}, {}", session.agent, session.mode))),
        ("model", session.model.clone()),
        ("before", (!earlier.is_empty()).then(|| earlier.join("\n"))),
        ("origin", render::place(&session)),
        ("account", session.account.clone()),
        ("directory", Some(render::directory(&session.cwd))),
        ("worktree", session.worktree.as_deref().map(render::directory)),
        ("branch", session.branch.clone()),
        ("pull request", render::pull_request_in_full(&session)),
        ("conversation", session.conversation.clone()),
        ("run", Some(session.run.to_string())),
        ("process", pids),
        ("queued", Some(session.queued.to_string())),
        ("usage", Some(render::usage(&session.usage))),
        ("context", session.context.map(render::context)),
        ("max tokens", session.caps.max_tokens.map(render::grouped)),
        ("max cost", session.caps.max_cost_usd.map(render::money)),
        ("max memory", session.caps.max_memory.map(|bytes| format!("{} MiB", bytes >> 20))),
        ("auto", (!session.auto).then(|| "off".to_owned())),
        ("priority", (session.priority != 0).then(|| session.priority.to_string())),
        ("until done", session.until_done.then(|| "yes".to_owned())),
        ("controls", session.orchestrator.then(|| "all other sessions".to_owned())),
        ("started by", session.started_by.clone()),
        ("stops at", session.stop_at.map(clock)),
        ("settings", (!settings.is_empty()).then(|| settings.join("\n"))),
    ];
    for (label, value) in rows {
        if let Some(value) = value {
            say(&format!("{}{}", Tint::Faint.on(&format!("{label:<LABEL$}")), hanging(&value, LABEL)));
        }
    }
    Ok(())
}

fn earlier_agent(earlier: &dogwatch_api::EarlierAgent) -> String {
    let model = earlier.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let how = if earlier.by_fallback { "fallback" } else { "handoff" };
    let conversation = earlier.conversation.as_ref().map(|id| format!(", in {id}")).unwrap_or_default();
    format!("{}{model} until a {how} at {}{conversation}", earlier.agent, clock(earlier.until))
}

pub async fn why(connection: &Connection, one: One) -> Outcome {
    let name = here::name(connection, one.name, Purpose::Read).await?;
    let client = connection.reader().await;
    let why = client.why(&name).await?;
    if one.format.json {
        say_json(&why);
        return Ok(());
    }
    let session = &why.session;
    say(&format!(
        "{} is {}",
        Tint::Bold.on(&session.name),
        render::state(session).1.on(&state_and_time(session))
    ));
    let request = if session.state == State::NeedsInput { request_of(&client, session).await } else { None };
    let detail = request.map(|item| inbox_text::body(&item).join("\n")).or_else(|| session.detail.clone());
    for line in detail.into_iter().chain(session.health_reason.is_some().then(|| health(session))) {
        say(&format!("  {}", hanging(&line, 2)));
    }
    say(&Tint::Bold.on(&format!("\nEvidence from run {}", session.run)));
    for evidence in &why.evidence {
        let since = evidence.since.map(|since| format!(", {} ago", age(since))).unwrap_or_default();
        say(&format!("  {:<12}{}{since}", evidence.source, brief(&evidence.says, 400)));
    }
    for (heading, events) in [("\nEarlier", &why.earlier), ("\nLately", &why.recent)] {
        if !events.is_empty() {
            say(&Tint::Bold.on(heading));
        }
        events.iter().for_each(|event| say(&format!("  {}", render::event(event))));
    }
    let to_come = why.next_at.filter(|&at| at > jiff::Timestamp::now());
    let when = to_come.map(|at| format!("at {} (in {}): ", clock(at), age(at))).unwrap_or_default();
    let heading = if session.stale && session.is_local() {
        "\nNext, once the daemon is back at work"
    } else {
        "\nNext"
    };
    say(&format!("{}\n  {when}{}", Tint::Bold.on(heading), why.next.sentence));
    Ok(())
}

/// `why` says all else that it knows, even if this can't be read.
async fn request_of(client: &Client, session: &Session) -> Option<InboxItem> {
    let items = client.inbox_of(&session.id).await.ok()?;
    items.into_iter().find(|item| item.request.is_some())
}

pub async fn inbox(connection: &Connection, format: Format) -> Outcome {
    let items = connection.reader().await.inbox().await?;
    if format.json {
        say_json(&items);
    } else if items.is_empty() {
        say("Nothing waits for you.");
    } else {
        let shown = items
            .iter()
            .map(|item| format!("{}\n  {}", render::inbox_item(item), Tint::Faint.on(&item.next.sentence)));
        say(&shown.collect::<Vec<_>>().join("\n\n"));
    }
    Ok(())
}

fn state_and_time(session: &Session) -> String {
    let until = session.until.map(|until| format!(", until {}", clock(until))).unwrap_or_default();
    let stale = render::staleness(session).map(|stale| format!(", {stale}")).unwrap_or_default();
    format!(
        "{}, since {} ({}){until}{stale}",
        render::state(session).0,
        clock(session.since),
        age(session.since)
    )
}

fn health(session: &Session) -> String {
    match &session.health_detail {
        Some(detail) => format!("{}: {detail}", session.health),
        None => session.health.to_string(),
    }
}
