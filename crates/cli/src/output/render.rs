//! Wire types as people read them.

use std::path::Path;

use dogwatch_api::{
    Adoption, Answered, Context, Event, EventKind, InboxItem, LogEntry, Origin, Reason, Session, Speaker,
    State, Usage, WorkStatus,
};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::output::terminal::{Tint, brief, columns, hanging, printable, table};
use crate::output::{glance, inbox_text};

pub fn age(since: Timestamp) -> String {
    span(Timestamp::now().duration_since(since).as_secs().unsigned_abs())
}

pub fn span(seconds: u64) -> String {
    match seconds {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86400),
    }
}

/// Local, with the date unless it is today.
pub fn clock(at: Timestamp) -> String {
    let [at, now] = [at, Timestamp::now()].map(|time| time.to_zoned_datetime(TimeZone::system()));
    at.strftime(if at.date() == now.date() { "%H:%M:%S" } else { "%b %d %H:%M:%S" }).to_string()
}

/// 1,234,567
pub fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}

pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

pub fn money(dollars: f64) -> String {
    dogwatch_core::Cost::from_dollars(dollars).unwrap_or_default().to_string()
}

pub fn usage(usage: &Usage) -> String {
    let over = if usage.cost_is_partial { "over " } else { "" };
    let cost = usage.cost_usd.map(|cost| format!(", {over}{}", money(cost))).unwrap_or_default();
    format!("{} tokens in, {} out{cost}", grouped(usage.input_tokens), grouped(usage.output_tokens))
}

/// "84,000 of 200,000 tokens (42%)"
pub fn context(context: Context) -> String {
    match context.window.zip(glance::percent(context)) {
        Some((window, share)) => {
            format!("{} of {} tokens ({share}%)", grouped(context.tokens), grouped(window))
        }
        None => format!("{} tokens", grouped(context.tokens)),
    }
}

pub fn directory(path: &Path) -> String {
    brief(dogwatch_config::abbreviate_home(path).trim_end_matches('/'), usize::MAX)
}

pub fn state(session: &Session) -> (String, Tint) {
    let (state, tint) = tinted(&session.state, session.reason.as_ref());
    (state, if session.stale && !session.is_local() { Tint::Faint } else { tint })
}

pub fn tinted(state: &State, reason: Option<&Reason>) -> (String, Tint) {
    let tint = match state {
        State::Dead | State::Failed | State::Wedged => Tint::Red,
        State::NeedsInput | State::Detecting | State::Limited => Tint::Yellow,
        State::Working => Tint::Green,
        State::Stopped | State::Asleep => Tint::Faint,
        State::Starting | State::Idle | State::Alive | State::Unknown(_) => Tint::Plain,
    };
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    (format!("{state}{reason}"), tint)
}

/// "api is dead (killed): the agent was killed by signal 9"
pub fn sentence(session: &Session) -> String {
    let detail = session.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
    let tense = if session.stale && !session.is_local() { "was last seen" } else { "is" };
    format!("{} {tense} {}{detail}", session.name, state(session).0)
}

pub fn sessions(sessions: &[Session]) -> Vec<String> {
    const HEADING: [&str; 7] = ["NAME", "STATE", "FOR", "AGENT", "CTX", "DIRECTORY", "NOTE"];
    let widest_directory = (columns().saturating_sub(56) / 2).clamp(10, 40);
    let rows = sessions.iter().map(|session| {
        let folder: Vec<char> = directory(&session.cwd).chars().collect();
        let folder = match folder.len().checked_sub(widest_directory) {
            Some(over @ 1..) => std::iter::once(&'…').chain(&folder[over + 1..]).collect(),
            _ => String::from_iter(folder),
        };
        [
            (session.name.clone(), Tint::Bold),
            state(session),
            (age(session.since), Tint::Plain),
            (session.agent.clone(), Tint::Plain),
            glance::context(session),
            (folder, Tint::Plain),
            (notes(session), Tint::Plain),
        ]
    });
    let (mut heading, mut rows) = (HEADING, Vec::from_iter(rows));
    for at in glance::columns_in_the_way(&heading, &rows, columns()) {
        heading[at] = "";
        rows.iter_mut().for_each(|row| row[at].0.clear());
    }
    table(heading, rows)
}

/// "#12 ci_failing"
pub fn pull_request(session: &Session) -> Option<String> {
    let doubt = if session.pull_request_error.is_some() { " (uncertain)" } else { "" };
    Some(format!("#{} {}{doubt}", session.pull_request_number?, session.pull_request))
}

pub fn pull_request_in_full(session: &Session) -> Option<String> {
    let known = pull_request(session).zip(session.pull_request_url.as_ref());
    let lines = [known.map(|(pull, url)| format!("{pull}, {url}")), session.pull_request_error.clone()];
    Some(lines.into_iter().flatten().collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}

pub fn staleness(session: &Session) -> Option<String> {
    let last_seen = session.seen_at.map(|at| format!("last seen {} ago", age(at)));
    session.stale.then(|| last_seen.unwrap_or_else(|| "stale".to_owned()))
}

/// What the agent is doing comes last, and only if nothing is wrong or waits for a person.
pub fn notes(session: &Session) -> String {
    let detail = session
        .detail
        .as_ref()
        .filter(|_| session.needs_person || !matches!(session.state, State::Stopped | State::Asleep));
    let notes = [
        staleness(session),
        place(session),
        pull_request(session).map(|pull| format!("PR {pull}")),
        (session.earlier_agents.last().filter(|it| it.by_fallback))
            .map(|it| format!("fell back from {}", it.agent)),
        session.until.map(|until| format!("until {}", clock(until))),
        (session.queued > 0).then(|| format!("{} queued", session.queued)),
        (session.task != WorkStatus::InProgress).then(|| format!("task {}", session.task)),
        (!session.auto).then(|| "auto off".to_owned()),
        session.health_reason.as_ref().map(|reason| format!("degraded ({reason})")),
        detail.map(|detail| brief(detail, 100)),
        (session.needs_person && !matches!(session.state, State::NeedsInput | State::Failed))
            .then(|| "see inbox".to_owned()),
        glance::doing(session).filter(|_| detail.is_none() && !session.needs_person),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// "found in work:1.0", for a session that somebody else started.
pub fn place(session: &Session) -> Option<String> {
    let pane = session.pane.as_ref().map(|pane| format!(" in {}", brief(pane, 60))).unwrap_or_default();
    match &session.origin {
        Origin::Started | Origin::Adopted if session.only_watched => {
            Some(format!("opened by another process{pane}"))
        }
        Origin::Started => None,
        origin => Some(format!("{origin}{pane}")),
    }
}

pub fn adoption(Adoption { session, args, variables, caveat, shared }: &Adoption) -> String {
    let flags = shlex::try_join(args.iter().map(String::as_str)).unwrap_or_else(|_| args.join(" "));
    let messages = match (&session.pane, session.pid.is_some() && session.holder_pid.is_none()) {
        _ if *shared => {
            "go through the agent's own daemon, where it can't be stopped or restarted".to_owned()
        }
        (Some(pane), true) => format!("are typed into its pane, {}", brief(pane, 60)),
        (None, true) => {
            "can't reach it outside tmux, until it is resumed or restarted in a holder".to_owned()
        }
        (_, false) => "reach it like any session".to_owned(),
    };
    let rows = [
        ("directory", directory(&session.cwd)),
        ("flags", if args.is_empty() { "none".to_owned() } else { hanging(&flags, 15) }),
        ("environment", format!("{} variables, in a file that only you can read", variables.len())),
        ("messages", messages),
    ];
    let rows = rows.map(|(label, value)| format!("\n  {}{value}", Tint::Faint.on(&format!("{label:<13}"))));
    let caveat = caveat.iter().map(|why| format!("\nIt can be resumed only in its pane: {}", printable(why)));
    let told: String = rows.into_iter().chain(caveat).collect();
    format!("{} is adopted, and is {}. Recorded for a resume:{told}", session.name, session.state)
}

pub fn event(event: &Event) -> String {
    let about = match (&event.session, event.run) {
        (Some(session), Some(run)) => format!("{session}#{run}"),
        _ => "dogwatch".to_owned(),
    };
    let tint = if event.kind() == EventKind::State { Tint::Bold } else { Tint::Plain };
    let actor = event.actor();
    let by = actor.map(|actor| Tint::Faint.on(&format!(" (by {})", brief(actor, 100)))).unwrap_or_default();
    format!("{}  {about:<10}  {}{by}", Tint::Faint.on(&clock(event.at)), tint.on(&brief(&event.summary, 400)))
}

/// What to show for a tool's result, which may have no words of its own.
pub fn tool_result(entry: &LogEntry) -> &str {
    match (entry.text.trim_end(), &entry.patch) {
        ("", _) if entry.failed => "(failed)",
        ("", Some(patch)) => patch,
        ("", None) => "(no output)",
        _ => &entry.text,
    }
}

pub fn log_entry(entry: &LogEntry) -> String {
    const RESULT_LINES: usize = 6;
    const RESULT_WIDTH: usize = 200;
    match &entry.speaker {
        Speaker::User => format!(
            "\n{}",
            Tint::Bold.on(&format!("> {}", printable(entry.text.trim_end()).replace('\n', "\n> ")))
        ),
        Speaker::Agent => format!("\n● {}", hanging(&entry.text, 2)),
        Speaker::Tool => format!("\n{} {}", Tint::Green.on("▸"), hanging(&entry.text, 2)),
        Speaker::ToolResult => {
            let result = tool_result(entry);
            let more = result.lines().count().saturating_sub(RESULT_LINES);
            let shown = result.lines().take(RESULT_LINES).map(|line| brief(line, RESULT_WIDTH));
            let lines: Vec<String> =
                shown.chain((more > 0).then(|| format!("… {more} more lines"))).collect();
            Tint::Faint.on(&format!("  │ {}", lines.join("\n  │ ")))
        }
        Speaker::Note | Speaker::Unknown(_) => {
            format!("\n{}", Tint::Yellow.on(&format!("! {}", hanging(&entry.text, 2))))
        }
    }
}

/// Nothing is cut, since a person decides on the strength of it.
pub fn inbox_item(item: &InboxItem) -> String {
    let id = item.request.as_ref().map(|id| format!(", request {id}"));
    let id = id.or_else(|| item.message.as_ref().map(|id| format!(", message {id}")));
    let id = id.or_else(|| item.notification.as_ref().map(|id| format!(" {id}"))).unwrap_or_default();
    let tool = item.tool.as_ref().map(|tool| format!(" ({})", brief(tool, 100))).unwrap_or_default();
    let heading = format!(
        "{}: {}{tool}{id}, {} ago",
        Tint::Bold.on(&item.session),
        Tint::Yellow.on(item.kind.as_str()),
        age(item.since)
    );
    let body = inbox_text::body(item).into_iter().map(|line| format!("  {}", printable(&line)));
    std::iter::once(heading).chain(body).collect::<Vec<_>>().join("\n")
}

/// What an agent has been told in answer. A host that runs 0.2.0 doesn't say.
pub fn answered(Answered { session, sent }: &Answered) -> String {
    let sent = sent.as_ref().map(|sent| format!(": {}", printable(sent))).unwrap_or_default();
    format!("answered {}{sent}", session.name)
}
