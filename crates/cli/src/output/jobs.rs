//! Jobs and batches as people read them.

use dogwatch_api::{Batch, CheckResult, DiffStat, Job, JobDetails, JobFlag, JobState, Usage};
use dogwatch_core::{ActionKind, split_address};
use unicode_width::UnicodeWidthStr;

use super::advice;
use super::render::{self, age, clock, counted, grouped, money};
use super::terminal::{self, Tint, brief, hanging, printable};

const NARROWEST_NOTE: usize = 24;
const LABEL: usize = 14;
const MOST_NEXT_STEPS: usize = 10;

/// "needs_you (check_failed)"
pub fn state(job: &Job) -> (String, Tint) {
    let tint = match job.state {
        JobState::NeedsYou => Tint::Yellow,
        JobState::Ready => Tint::Green,
        JobState::Held | JobState::Accepted | JobState::Cancelled => Tint::Faint,
        JobState::Running
        | JobState::Checking
        | JobState::Reviewing
        | JobState::Waiting
        | JobState::Unknown(_) => Tint::Plain,
    };
    let reason = job.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    (cell(&format!("{}{reason}", job.state)), tint)
}

/// "3 files, +10 -2"
pub fn diff_size(diff: &DiffStat) -> String {
    format!("{}, +{} -{}", counted(diff.files, "file"), diff.insertions, diff.deletions)
}

/// The cost if it is known, and otherwise the tokens.
pub fn spent(usage: &Usage) -> String {
    match (usage.cost_usd, usage.input_tokens.saturating_add(usage.output_tokens)) {
        (Some(cost), _) => format!("{}{}", if usage.cost_is_partial { "over " } else { "" }, money(cost)),
        (None, 0) => String::new(),
        (None, tokens) => format!("{} tokens", grouped(tokens)),
    }
}

pub fn flags(job: &Job) -> String {
    cell(&job.flags.iter().map(JobFlag::as_str).collect::<Vec<_>>().join(", "))
}

/// The check's result with the flags, such as "passed, tests_changed". It is empty until there is a commit.
pub fn check(job: &Job) -> (String, Tint) {
    let result = &job.check.result;
    let is_told = *result != CheckResult::Pending && (job.commit.is_some() || job.check.commit.is_some());
    let flags = job.flags.iter().map(JobFlag::as_str).filter(|flag| !is_told || *flag != result.as_str());
    let words: Vec<&str> = is_told.then(|| result.as_str()).into_iter().chain(flags).collect();
    let tint = match result {
        CheckResult::Failed | CheckResult::TimedOut => Tint::Red,
        _ if !job.flags.is_empty() => Tint::Yellow,
        _ => Tint::Plain,
    };
    (cell(&words.join(", ")), tint)
}

/// "3 files, +10 -2, passed, tests_changed"
pub fn evidence(job: &Job) -> String {
    let parts = job.diff.as_ref().map(diff_size).into_iter().chain([check(job).0]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// "parser is waiting (after): it needs lexer"
pub fn sentence(job: &Job) -> String {
    let flags = if job.flags.is_empty() { String::new() } else { format!(" [{}]", flags(job)) };
    let detail = if job.detail.is_empty() { String::new() } else { format!(": {}", brief(&job.detail, 400)) };
    format!("{} is {}{flags}{detail}", cell(&job.name), state(job).0)
}

/// Those that need a person come first.
pub fn table(jobs: &[Job]) -> Vec<String> {
    let mut jobs: Vec<&Job> = jobs.iter().collect();
    jobs.sort_by_key(|job| JobState::KNOWN.iter().position(|state| *state == job.state));
    let has_several_batches = jobs.iter().any(|job| job.batch != jobs[0].batch);
    let rows = jobs.iter().map(|job| {
        let batch = if has_several_batches { format!("[{}] ", job.batch) } else { String::new() };
        let note = if job.reason.is_some() { &job.detail } else { &job.title };
        [
            (cell(&job.name), Tint::Bold),
            state(job),
            check(job),
            (job.diff.as_ref().map(diff_size).unwrap_or_default(), Tint::Plain),
            (spent(&job.usage), Tint::Plain),
            (cell(&format!("{batch}{note}")), Tint::Plain),
        ]
    });
    let rows = Vec::from_iter(rows);
    let widest = |at: usize| rows.iter().map(|row| row[at].0.width() + 2).max().unwrap_or(0);
    if (0..5).map(widest).sum::<usize>() + NARROWEST_NOTE <= terminal::columns() {
        return terminal::table(["NAME", "STATE", "CHECK", "DIFF", "SPENT", "NOTE"], rows);
    }
    // The evidence goes on a line of its own.
    let (firsts, seconds): (Vec<_>, Vec<_>) = rows
        .into_iter()
        .map(|[name, state, check, diff, spent, note]| {
            let parts = [check, diff, spent].into_iter().filter(|(text, _)| !text.is_empty());
            (
                [name, state, note],
                parts.map(|(text, tint)| format!("  {}", tint.on(&text))).collect::<String>(),
            )
        })
        .unzip();
    let lines = terminal::table(["NAME", "STATE", "NOTE"], firsts).into_iter();
    let pairs = lines.zip([String::new()].into_iter().chain(seconds));
    pairs.flat_map(|(first, second)| [first, second]).filter(|line| !line.is_empty()).collect()
}

/// Jobs that are new, in their order and with their prerequisites.
pub fn planned(jobs: &[Job]) -> Vec<String> {
    let rows = jobs.iter().map(|job| {
        [
            (cell(&job.name), Tint::Bold),
            (cell(&job.after.join(", ")), Tint::Plain),
            (cell(&job.title), Tint::Plain),
        ]
    });
    terminal::table(["NAME", "AFTER", "TEXT"], rows.collect())
}

/// "Batch jobs, on dogwatch/jobs in ~/api: 2 ready, 1 waiting; 1,200 of 200,000 tokens; stop time 07:00:00"
pub fn batch(batch: &Batch) -> String {
    let count =
        |state: &JobState| Some(format!("{} {state}", batch.jobs.get(state.as_str()).filter(|n| **n > 0)?));
    let tokens = grouped(batch.usage.input_tokens.saturating_add(batch.usage.output_tokens));
    let cost = money(batch.usage.cost_usd.unwrap_or_default());
    let parts = [
        Some(JobState::KNOWN.iter().filter_map(count).collect::<Vec<_>>().join(", ")),
        batch.max_tokens.map(|most| format!("{tokens} of {} tokens", grouped(most))),
        batch.max_cost_usd.map(|most| format!("{cost} of {}", money(most))),
        batch.stop_at.map(|at| format!("stop time {}", clock(at))),
    ];
    let parts = parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    cell(&format!(
        "Batch {}, on {} in {}: {parts}",
        batch.name,
        batch.branch,
        render::directory(&batch.repository)
    ))
}

/// What to type for the jobs that wait for the person.
pub fn next_steps(jobs: &[Job]) -> Vec<String> {
    let is_up_to_them = |job: &&Job| {
        job.state == JobState::NeedsYou || (job.state != JobState::Ready && job.action.is_some())
    };
    let mut waiting: Vec<&Job> =
        jobs.iter().filter(|job| !job.state.is_closed()).filter(is_up_to_them).collect();
    waiting.sort_by_key(|job| job.state != JobState::NeedsYou);
    let step = |job: &&Job| format!("{}: {}", Tint::Bold.on(&cell(&job.name)), cell(&job.next.sentence));
    let held = waiting.iter().filter(|job| job.state == JobState::Held).count();
    waiting.retain(|job| job.state != JobState::Held || held == 1);
    let mut lines: Vec<String> = waiting.iter().take(MOST_NEXT_STEPS).map(step).collect();
    if waiting.len() > MOST_NEXT_STEPS {
        lines
            .push(format!("For the other {}, see `dogwatch job show JOB`.", waiting.len() - MOST_NEXT_STEPS));
    }
    lines.extend(
        (held > 1).then(|| "`dogwatch job release JOB`, or `--all`, lets held jobs start.".to_owned()),
    );
    lines.extend(how_to_accept(jobs));
    lines
}

pub fn how_to_accept(jobs: &[Job]) -> Option<String> {
    let ready = jobs.iter().find(|job| job.state == JobState::Ready && job.pull_request.is_none())?;
    let host = split_address(&ready.name).map(|(_, host)| format!(" --host {host}")).unwrap_or_default();
    Some(cell(&format!(
        "Read a ready job with {}, and merge them all with `dogwatch job accept --all{host}`.",
        advice::sentence(ActionKind::DiffJob.on(&ready.name))
    )))
}

/// "jobs: 1 needs you, 5 ready, 2 running", from counts by state. `None` if none is open.
pub fn tally(counts: impl Iterator<Item = (JobState, u64)>) -> Option<String> {
    let mut totals = [0u64; JobState::KNOWN.len()];
    for (state, count) in counts.filter(|(state, _)| !state.is_closed()) {
        if let Some(place) = JobState::KNOWN.iter().position(|known| *known == state) {
            totals[place] = totals[place].saturating_add(count);
        }
    }
    let words = JobState::KNOWN.iter().zip(totals).filter_map(|(state, count)| match (state, count) {
        (_, 0) => None,
        (JobState::NeedsYou, 1) => Some("1 needs you".to_owned()),
        (JobState::NeedsYou, _) => Some(format!("{count} need you")),
        _ => Some(format!("{count} {state}")),
    });
    words.reduce(|all, more| format!("{all}, {more}")).map(|words| format!("jobs: {words}"))
}

pub fn details(details: &JobDetails) -> Vec<String> {
    let JobDetails { job, caps, .. } = details;
    let listed = |items: &[String], between| (!items.is_empty()).then(|| items.join(between));
    let review = details.review.as_ref().map(|review| {
        let verdict = if review.approved { "approved" } else { "did not approve" };
        format!("{} {verdict} {}\n{}", review.agent, short(&review.commit), quoted(&review.text))
    });
    let explained: Vec<String> = job.flags.iter().map(|flag| flag_in_full(flag, details)).collect();
    let files = details.files.iter().map(|file| format!("\n{}", cell(file)));
    let rows = [
        ("name", Some(job.name.clone())),
        ("state", Some(format!("{}, since {} ({})", state(job).0, clock(job.since), age(job.since)))),
        ("detail", Some(job.detail.clone()).filter(|detail| !detail.is_empty())),
        ("flags", listed(&explained, "\n")),
        ("text", Some(quoted(&details.text))),
        ("source", details.source.clone()),
        ("added by", Some(details.added_by.clone())),
        ("after", listed(&job.after, ", ")),
        ("priority", (job.priority != 0).then(|| job.priority.to_string())),
        ("batch", Some(format!("{}, on {}", job.batch, job.batch_branch))),
        ("repository", Some(render::directory(&job.repository))),
        ("agent", Some(job.agent.clone())),
        ("session", job.session.clone()),
        ("worktree", details.worktree.as_deref().map(render::directory)),
        ("branch", Some(job.branch.clone())),
        ("base", job.base_commit.clone()),
        ("commit", job.commit.clone()),
        ("diff", job.diff.as_ref().map(|diff| diff_size(diff) + &String::from_iter(files))),
        ("rounds", Some(job.rounds.to_string())),
        ("check", Some(check_in_full(job))),
        ("its output", details.log_tail.as_deref().filter(|tail| !tail.trim().is_empty()).map(quoted)),
        ("review", review),
        ("pull request", job.pull_request.clone()),
        ("usage", Some(render::usage(&job.usage))),
        ("max tokens", caps.max_tokens.map(grouped)),
        ("max cost", caps.max_cost_usd.map(money)),
        ("max memory", caps.max_memory.map(|bytes| format!("{} MiB", bytes >> 20))),
        ("next", Some(job.next.sentence.clone()).filter(|next| !next.is_empty())),
    ];
    let line = |(label, value): (&str, Option<String>)| {
        Some(format!("{}{}", Tint::Faint.on(&format!("{label:<LABEL$}")), hanging(&value?, LABEL)))
    };
    rows.into_iter().filter_map(line).collect()
}

/// "a, b and 3 more"
pub fn some_of(names: &[String], most: usize) -> String {
    let more = if names.len() > most { format!(" and {} more", names.len() - most) } else { String::new() };
    printable(&names[..most.min(names.len())].join(", ")) + &more
}

fn check_in_full(Job { check, .. }: &Job) -> String {
    let Some(command) = &check.command else { return "none".to_owned() };
    let code = check.exit_code.filter(|code| *code != 0).map(|code| format!(" with exit code {code}"));
    let commit = check.commit.as_ref().map(|commit| format!(" on {}", short(commit)));
    format!("`{command}`: {}{}{}", check.result, code.unwrap_or_default(), commit.unwrap_or_default())
}

fn flag_in_full(flag: &JobFlag, details: &JobDetails) -> String {
    let meaning = match flag {
        JobFlag::Unchecked => "no check has judged this work".to_owned(),
        JobFlag::NoChanges => "the agent changed nothing".to_owned(),
        JobFlag::TestsChanged => {
            format!("it changes or deletes existing tests: {}", details.changed_tests.join(", "))
        }
        JobFlag::CheckChanged => {
            format!("it changes what the check names: {}", details.changed_check.join(", "))
        }
        JobFlag::Unknown(word) => return cell(word),
    };
    cell(&format!("{flag}: {meaning}"))
}

fn short(commit: &str) -> &str {
    &commit[..commit.floor_char_boundary(10)]
}

/// Marks each line of another's text, so that none can pass for a field.
fn quoted(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("│ {line}")).collect::<Vec<_>>().join("\n")
}

fn cell(text: &str) -> String {
    brief(text, usize::MAX)
}
