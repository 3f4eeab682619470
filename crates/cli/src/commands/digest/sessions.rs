//! The sessions in a digest.

use dogwatch_api::{
    Activity, Changes, DeniedRequest, Digest, InboxItem, State, TimeSpent, Usage, WorkStatus,
};

use super::layout::{block, needing_you, start_of, width};
use crate::output::inbox_text;
use crate::output::render::{self, clock, counted, span};
use crate::output::terminal::{Tint, brief, printable};

const NEWEST_ACTS: usize = 6;
const REQUEST_LINES: usize = 20;

/// "3 sessions, 1 dead, 1 needs you"
pub fn outcome(entries: &[&Digest]) -> String {
    let waiting = needing_you(entries.iter().filter(|entry| entry.session.needs_person).count());
    let dead = match entries.iter().filter(|entry| entry.session.state == State::Dead).count() {
        0 => String::new(),
        count => format!(", {}", Tint::Red.on(&format!("{count} dead"))),
    };
    format!("{}{dead}, {waiting}", counted(entries.len() as u64, "session"))
}

pub fn entry(entry: &Digest) -> String {
    let (session, width) = (&entry.session, width());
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
    // That it was stopped, or went to sleep, needs no more words than its state. A wait for a limit does.
    let is_at_rest = matches!(session.state, State::Stopped | State::Asleep) && session.until.is_none();
    let why = session.detail.as_ref().filter(|_| session.needs_person || !is_at_rest);
    // Only a blocked task's note is a reason.
    let (why, note) = match (why, session.task_note.as_ref()) {
        (None, note) if session.task == WorkStatus::Blocked => (note, None),
        both => both,
    };
    let reply =
        entry.last_reply.as_deref().map(dogwatch_core::without_mark).filter(|reply| !reply.is_empty());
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
        ("note", note.map(|text| start_of(text)).unwrap_or_default()),
        ("reply", reply.or(session.last_words.as_deref()).map(start_of).unwrap_or_default()),
        ("git", entry.git.iter().map(changes).collect()),
        ("pull", render::pull_request_in_full(session).map(|text| start_of(&text)).unwrap_or_default()),
        (
            "usage",
            (entry.usage != Usage::default()).then(|| render::usage(&entry.usage)).into_iter().collect(),
        ),
        ("time", time_spent(&entry.seconds).into_iter().collect()),
        ("denied", entry.denials.iter().flat_map(denial).collect()),
        ("dogwatch", acts(&entry.acts, width)),
        ("next", vec![Tint::Bold.on(&entry.command)]),
    ];
    block(heading, rows)
}

/// One that was repeated has one line, at its last time, so that nudges don't crowd out a crash.
fn acts(all: &[Activity], width: usize) -> Vec<String> {
    let mut distinct: Vec<(&Activity, usize)> = Vec::new();
    for act in all {
        let place = distinct.iter().position(|(earlier, _)| earlier.summary == act.summary);
        let count = place.map_or(0, |place| distinct.remove(place).1);
        distinct.push((act, count + 1));
    }
    let earlier = distinct.len().saturating_sub(NEWEST_ACTS);
    let lines = distinct[earlier..].iter().map(|(act, count)| {
        let times = if *count > 1 { format!("{count} times: ") } else { String::new() };
        brief(&format!("{}  {times}{}", clock(act.at), act.summary), width)
    });
    (earlier > 0).then(|| format!("… {earlier} earlier")).into_iter().chain(lines).collect()
}

/// The command that follows answers it, so nothing is cut without saying so.
pub fn request(item: &InboxItem) -> Vec<String> {
    let lines = inbox_text::body(item);
    let left_out = lines.len().saturating_sub(REQUEST_LINES);
    let rest =
        (left_out > 0).then(|| format!("… and {left_out} more, so read `dogwatch inbox` before you answer"));
    lines.iter().take(REQUEST_LINES).map(|line| printable(line)).chain(rest).collect()
}

/// The rule is never cut, since it is there to be copied.
pub fn denial(denied: &DeniedRequest) -> impl Iterator<Item = String> {
    let time = clock(denied.at);
    let rule =
        denied.rule.as_ref().map(|rule| format!("{:1$} to allow it: {2}", "", time.len(), printable(rule)));
    std::iter::once(brief(&format!("{time} {}", denied.detail), width())).chain(rule)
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
