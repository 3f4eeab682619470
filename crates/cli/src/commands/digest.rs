//! `digest`.

use std::time::Duration;

use dogwatch_api::{
    Changes, DeniedRequest, Digest, InboxItem, PeriodQuery, State, TimeSpent, Usage, WorkStatus,
};
use jiff::Timestamp;

use crate::arguments::Scope;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::inbox_text;
use crate::output::render::{self, clock, counted, span};
use crate::output::terminal::{Tint, brief, columns, printable, say, say_json};

const LABEL: usize = 10;
const NEWEST_ACTS: usize = 6;
const REPLY_LINES: usize = 4;
const REQUEST_LINES: usize = 20;

pub async fn digest(connection: &Connection, since: Duration, scope: Scope) -> Outcome {
    let query = period(since, &scope);
    let entries = connection.reader().await.digest(&query).await?;
    let since = query.since.map(clock).unwrap_or_default();
    if scope.format.json {
        say_json(&entries);
    } else if entries.is_empty() {
        say(&format!("No session has run since {since}."));
    } else {
        let waiting = match entries.iter().filter(|entry| entry.session.needs_person).count() {
            0 => "none needs you".to_owned(),
            1 => Tint::Yellow.on("1 needs you"),
            count => Tint::Yellow.on(&format!("{count} need you")),
        };
        let dead = match entries.iter().filter(|entry| entry.session.state == State::Dead).count() {
            0 => String::new(),
            count => format!(", {}", Tint::Red.on(&format!("{count} dead"))),
        };
        say(&format!("Since {since}: {}{dead}, {waiting}", counted(entries.len() as u64, "session")));
        entries.iter().for_each(|each| say(&format!("\n{}", entry(each))));
    }
    Ok(())
}

pub fn period(since: Duration, scope: &Scope) -> PeriodQuery {
    PeriodQuery { since: Timestamp::now().checked_sub(since).ok(), session: scope.session.clone() }
}

fn entry(entry: &Digest) -> String {
    let (session, width) = (&entry.session, columns().saturating_sub(LABEL + 2).clamp(20, 200));
    let (state, tint) = render::state(session);
    let task = if session.task == WorkStatus::InProgress {
        String::new()
    } else {
        format!(", task {}", session.task)
    };
    let about = [Some(session.agent.clone()), render::place(session), Some(render::directory(&session.cwd))];
    let about: Vec<String> = about.into_iter().flatten().collect();
    let heading = format!(
        "{}  {} for {}{task}  {}",
        Tint::Bold.on(&session.name),
        tint.on(&state),
        render::age(session.since),
        Tint::Faint.on(&about.join(", ")),
    );
    let start_of = |text: &str| {
        let mut lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| brief(line, width));
        let shown: Vec<String> = lines.by_ref().take(REPLY_LINES).collect();
        shown.into_iter().chain(lines.next().map(|_| "…".to_owned())).collect::<Vec<_>>()
    };
    let earlier = entry.acts.len().saturating_sub(NEWEST_ACTS);
    let acts =
        entry.acts[earlier..].iter().map(|act| brief(&format!("{}  {}", clock(act.at), act.summary), width));
    let acts = (earlier > 0).then(|| format!("… {earlier} earlier")).into_iter().chain(acts);
    let why = session
        .detail
        .as_ref()
        .filter(|_| session.needs_person || session.state != State::Stopped)
        .or(session.task_note.as_ref());
    let rows = [
        (
            "host",
            entry
                .partial
                .then(|| {
                    render::staleness(session).unwrap_or_else(|| "only its state is known here".to_owned())
                })
                .into_iter()
                .collect(),
        ),
        ("why", entry.request.as_ref().map(request).or(why.map(|text| start_of(text))).unwrap_or_default()),
        ("reply", entry.last_reply.as_deref().map(start_of).unwrap_or_default()),
        ("git", entry.git.iter().map(changes).collect()),
        ("pull", render::pull_request_in_full(session).map(|text| start_of(&text)).unwrap_or_default()),
        (
            "usage",
            (entry.usage != Usage::default()).then(|| render::usage(&entry.usage)).into_iter().collect(),
        ),
        ("time", time_spent(&entry.seconds).into_iter().collect()),
        ("denied", entry.denials.iter().flat_map(|it| denial(it, width)).collect()),
        ("dogwatch", acts.collect()),
        ("next", vec![Tint::Bold.on(&entry.command)]),
    ];
    let row = |(label, lines): (&str, Vec<String>)| {
        let label = Tint::Faint.on(&format!("{label:<LABEL$}"));
        (!lines.is_empty()).then(|| format!("\n  {label}{}", lines.join(&format!("\n  {:LABEL$}", ""))))
    };
    heading + &rows.into_iter().filter_map(row).collect::<String>()
}

/// The command that follows answers it, so nothing is cut without saying so.
fn request(item: &InboxItem) -> Vec<String> {
    let lines = inbox_text::body(item);
    let left_out = lines.len().saturating_sub(REQUEST_LINES);
    let rest =
        (left_out > 0).then(|| format!("… and {left_out} more, so read `dogwatch inbox` before you answer"));
    lines.iter().take(REQUEST_LINES).map(|line| printable(line)).chain(rest).collect()
}

/// The rule is never cut, since it is there to be copied.
fn denial(denied: &DeniedRequest, width: usize) -> impl Iterator<Item = String> {
    let time = clock(denied.at);
    let rule =
        denied.rule.as_ref().map(|rule| format!("{:1$} to allow it: {2}", "", time.len(), printable(rule)));
    std::iter::once(brief(&format!("{time} {}", denied.detail), width)).chain(rule)
}

fn changes(git: &Changes) -> String {
    let diffstat = format!("{}, +{} -{}", counted(git.files, "file"), git.insertions, git.deletions);
    let parts = [
        (git.commits, counted(git.commits, "commit")),
        (git.files, diffstat),
        (git.untracked, format!("{} untracked", git.untracked)),
    ];
    let parts: Vec<String> =
        parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, part)| part).collect();
    let branch = brief(git.branch.as_deref().unwrap_or("no branch"), 100);
    format!("{branch}: {}", if parts.is_empty() { "no changes".to_owned() } else { parts.join(", ") })
}

fn time_spent(seconds: &TimeSpent) -> Option<String> {
    let parts = [
        (seconds.working, "working"),
        (seconds.waiting, "waiting for you"),
        (seconds.limited, "limited"),
        (seconds.unknown, "unknown"),
    ];
    let spent = parts.into_iter().filter(|(seconds, _)| *seconds > 0);
    spent
        .map(|(seconds, what)| format!("{} {what}", span(seconds)))
        .reduce(|all, part| format!("{all}, {part}"))
}
