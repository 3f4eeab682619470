//! `digest`.

mod jobs;
mod layout;
mod sessions;

use std::time::Duration;

use dogwatch_api::{Client, Code, Digest, Error, Job, JobQuery, PeriodQuery, Usage};
use jiff::Timestamp;

use crate::arguments::Scope;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render::{self, clock};
use crate::output::terminal::{say, say_json};

pub async fn digest(connection: &Connection, since: Duration, scope: Scope) -> Outcome {
    let (query, client) = (period(since, &scope), connection.reader().await);
    let entries = client.digest(&query).await?;
    if scope.format.json {
        say_json(&entries);
        return Ok(());
    }
    let is_of_all = query.session.is_none();
    let jobs = if is_of_all { jobs_with_news(&client, query.since).await? } else { Vec::new() };
    // A job stands for its sessions.
    let is_of_job = |entry: &Digest| entry.job.is_some() || (entry.partial && entry.session.for_job);
    let others: Vec<&Digest> = entries.iter().filter(|entry| !is_of_all || !is_of_job(entry)).collect();
    let (since, spent) = (query.since.map(clock).unwrap_or_default(), spent(&entries));
    match (&jobs[..], &others[..]) {
        ([], []) => say(&format!("No session has run since {since}.")),
        ([], _) => say(&format!("Since {since}: {}{spent}", sessions::outcome(&others))),
        (_, []) => say(&format!("Since {since}: {}{spent}", jobs::outcome(&jobs))),
        _ => say(&format!(
            "Since {since}: {}{spent}\nBesides jobs: {}",
            jobs::outcome(&jobs),
            sessions::outcome(&others)
        )),
    }
    let (waiting, rest): (Vec<&Digest>, _) = others.into_iter().partition(|entry| entry.session.needs_person);
    let [waiting, rest] = [waiting, rest].map(|entries| entries.into_iter().map(sessions::entry));
    waiting.chain(jobs::paragraphs(&jobs, &entries)).chain(rest).for_each(|text| say(&format!("\n{text}")));
    Ok(())
}

pub fn period(since: Duration, scope: &Scope) -> PeriodQuery {
    PeriodQuery { since: Timestamp::now().checked_sub(since).ok(), session: scope.session.clone() }
}

/// What is open stays, however old.
async fn jobs_with_news(client: &Client, since: Option<Timestamp>) -> Outcome<Vec<Job>> {
    let mut jobs = match client.jobs(&JobQuery { all: true }).await {
        // That host was never heard, or its release or this daemon's is from before jobs.
        Err(Error::Refused(problem))
            if [Code::Unreachable, Code::Invalid, Code::NotFound].contains(&problem.code) =>
        {
            Vec::new()
        }
        listed => listed?,
    };
    jobs.retain(|job| !job.state.is_closed() || since.is_none_or(|since| job.since >= since));
    Ok(jobs)
}

/// By all sessions, in the period. It is a lower bound if a cost is unknown, or a host couldn't be asked.
fn spent(entries: &[Digest]) -> String {
    let mut total = Usage::default();
    for Digest { usage, .. } in entries {
        total.input_tokens = total.input_tokens.saturating_add(usage.input_tokens);
        total.output_tokens = total.output_tokens.saturating_add(usage.output_tokens);
        total.cost_usd = total.cost_usd.into_iter().chain(usage.cost_usd).reduce(|sum, more| sum + more);
        total.cost_is_partial |=
            usage.cost_is_partial || (usage.cost_usd.is_none() && usage.input_tokens > 0);
    }
    let elsewhere =
        if entries.iter().any(|entry| entry.partial) { " on the hosts that were asked" } else { "" };
    match total.input_tokens.saturating_add(total.output_tokens) {
        0 => String::new(),
        _ => format!("; spent {}{elsewhere}", render::usage(&total)),
    }
}
