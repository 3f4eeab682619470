//! The jobs in a digest.

use std::collections::HashMap;

use dogwatch_api::{Digest, Job, JobState, Usage};

use super::layout::{block, needing_you, start_of, width};
use super::sessions::{denial, request};
use crate::output::jobs as job_text;
use crate::output::render::{self, counted};
use crate::output::terminal::{Tint, brief, printable};

/// In each group. Those that no person has to look at get one line.
const MOST_IN_FULL: usize = 50;
const MOST_IN_BRIEF: usize = 10;

/// "5 jobs ready, 1 needs you, 2 still running, 3 waiting"
pub fn outcome(jobs: &[Job]) -> String {
    let count = |state: JobState| jobs.iter().filter(|job| job.state == state).count() as u64;
    let needs_you = needing_you(count(JobState::NeedsYou) as usize);
    let running = count(JobState::Running) + count(JobState::Checking) + count(JobState::Reviewing);
    let rest = [JobState::Waiting, JobState::Held, JobState::Accepted, JobState::Cancelled];
    let rest = rest.into_iter().map(|state| (count(state.clone()), state)).filter(|(count, _)| *count > 0);
    let rest: String = rest.map(|(count, state)| format!(", {count} {state}")).collect();
    format!("{} ready, {needs_you}, {running} still running{rest}", counted(count(JobState::Ready), "job"))
}

/// Paragraphs, the most pressing first. `entries` has the jobs' sessions.
pub fn paragraphs(jobs: &[Job], entries: &[Digest]) -> Vec<String> {
    let mut sessions: HashMap<&str, Vec<&Digest>> = HashMap::new();
    for (job, entry) in entries.iter().filter_map(|entry| Some((entry.job.as_ref()?, entry))) {
        sessions.entry(&job.name).or_default().push(entry);
    }
    let sessions_of = |job: &Job| sessions.get(job.name.as_str()).map_or(&[][..], Vec::as_slice);
    let mut groups: Vec<Vec<&Job>> = vec![Vec::new(); JobState::KNOWN.len() + 1];
    for job in jobs {
        let place = JobState::KNOWN.iter().position(|state| *state == job.state);
        groups[place.unwrap_or(JobState::KNOWN.len())].push(job);
    }
    let mut paragraphs = Vec::new();
    for mut group in groups.into_iter().filter(|group| !group.is_empty()) {
        // So that weak evidence is not what gets left out.
        group.sort_by_key(|job| job.flags.is_empty());
        let (full, brief): (Vec<&Job>, Vec<&Job>) = group.iter().partition(|job| {
            !matches!(
                job.state,
                JobState::Waiting | JobState::Held | JobState::Accepted | JobState::Cancelled
            ) || sessions_of(job).iter().any(|entry| !entry.denials.is_empty())
        });
        paragraphs.extend(full.iter().take(MOST_IN_FULL).map(|job| in_full(job, sessions_of(job))));
        let left_out = full.len().saturating_sub(MOST_IN_FULL) + brief.len().saturating_sub(MOST_IN_BRIEF);
        let all = if group[0].state.is_closed() { " --all" } else { "" };
        let rest = (left_out > 0)
            .then(|| format!("… and {left_out} more {}; `dogwatch jobs{all}` lists them", group[0].state));
        let lines: Vec<String> =
            brief.iter().take(MOST_IN_BRIEF).map(|job| in_brief(job)).chain(rest).collect();
        // Those that a budget or a stop time has left share their way on.
        let way_on =
            brief.iter().filter(|job| job.state == JobState::Waiting).find(|job| job.action.is_some());
        let way_on = way_on.map(|job| Tint::Bold.on(&printable(&job.next.sentence)));
        let lines = Vec::from_iter(lines.into_iter().chain(way_on));
        paragraphs.extend((!lines.is_empty()).then(|| lines.join("\n")));
    }
    paragraphs.extend(job_text::how_to_accept(jobs));
    paragraphs
}

fn in_full(job: &Job, sessions: &[&Digest]) -> String {
    let (state, tint) = job_text::state(job);
    let about = format!("{}, batch {}, {}", job.agent, job.batch, render::directory(&job.repository));
    let heading = format!(
        "{}  {} for {}  {}",
        Tint::Bold.on(&job.name),
        tint.on(&state),
        render::age(job.since),
        Tint::Faint.on(&brief(&about, width())),
    );
    let asked = sessions.iter().find(|entry| entry.request.is_some());
    let why = (job.state != JobState::Ready || job.stale).then(|| start_of(&job.detail));
    let action = job.action.as_ref().and_then(|action| action.to_core());
    let command = asked.map(|entry| entry.command.clone()).or(action.map(|action| action.command_line()));
    let pull = sessions.iter().find_map(|entry| render::pull_request_in_full(&entry.session));
    let rows = [
        ("job", vec![brief(&job.title, width())]),
        ("why", asked.and_then(|entry| entry.request.as_ref()).map(request).or(why).unwrap_or_default()),
        ("diff", job.diff.iter().map(job_text::diff_size).collect()),
        ("check", vec![check(job)]),
        ("flags", flags(job).into_iter().collect()),
        ("pull", pull.or(job.pull_request.clone()).map(|text| start_of(&text)).unwrap_or_default()),
        ("usage", (job.usage != Usage::default()).then(|| render::usage(&job.usage)).into_iter().collect()),
        ("denied", sessions.iter().flat_map(|entry| &entry.denials).flat_map(denial).collect()),
        ("next", command.iter().map(|command| Tint::Bold.on(command)).collect()),
    ];
    block(heading, rows)
}

fn in_brief(job: &Job) -> String {
    let (state, tint) = job_text::state(job);
    let flags = flags(job).map(|flags| format!("  {flags}")).unwrap_or_default();
    let room = width().saturating_sub(job.name.len() + state.len()).max(20);
    format!("{}  {}{flags}  {}", Tint::Bold.on(&job.name), tint.on(&state), brief(&job.detail, room))
}

/// "passed: cargo test, after 1 round"
fn check(job: &Job) -> String {
    let command = job.check.command.as_ref().map(|command| format!(": {}", brief(command, 60)));
    let rounds = (job.rounds > 0).then(|| format!(", after {}", counted(job.rounds.into(), "round")));
    format!("{}{}{}", job.check.result, command.unwrap_or_default(), rounds.unwrap_or_default())
}

fn flags(job: &Job) -> Option<String> {
    (!job.flags.is_empty()).then(|| Tint::Yellow.on(&job_text::flags(job)))
}
