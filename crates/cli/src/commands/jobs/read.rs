//! `jobs`, and `job show`, `diff`, `log` and `wait`.

use std::time::Duration;

use dogwatch_api::{Client, Job, JobQuery, JobState, JobWait};

use crate::arguments::Format;
use crate::client::connection::Connection;
use crate::commands::follow::within;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, say_json, warn};
use crate::output::{jobs, patch};

pub async fn list(connection: &Connection, all: bool, format: Format) -> Outcome {
    let client = connection.reader().await;
    let listed = client.jobs(&JobQuery { all }).await?;
    if format.json {
        say_json(&listed);
    } else if !listed.is_empty() {
        // The jobs are worth showing even if another host can't give its batches.
        let batches = client.batches(&JobQuery::default()).await.unwrap_or_default();
        let parts =
            [jobs::table(&listed), batches.iter().map(jobs::batch).collect(), jobs::next_steps(&listed)];
        let parts: Vec<String> =
            parts.iter().filter(|it| !it.is_empty()).map(|lines| lines.join("\n")).collect();
        say(&parts.join("\n\n"));
    } else if all || client.jobs(&JobQuery { all: true }).await?.is_empty() {
        say("No jobs. Add one with `dogwatch job add TEXT`, or many with `dogwatch job import TODO.md`.");
    } else {
        say("No jobs are open. `dogwatch jobs --all` lists the accepted and cancelled ones.");
    }
    Ok(())
}

pub async fn show(connection: &Connection, name: &str, format: Format) -> Outcome {
    let details = connection.reader().await.job(name).await?;
    if format.json {
        say_json(&details);
    } else {
        say(&jobs::details(&details).join("\n"));
    }
    Ok(())
}

pub async fn diff(connection: &Connection, name: &str) -> Outcome {
    let client = connection.reader().await;
    let (diff, job) = (client.job_diff(name).await?, client.job(name).await?.job);
    if diff.text.is_empty() {
        warn(&format!("{} has no changes", job.name));
    }
    patch::print(&diff);
    if !job.flags.is_empty() {
        warn(&format!("{} is flagged: {}", job.name, jobs::flags(&job)));
    }
    if diff.truncated {
        let ends = [job.base_commit, job.commit].map(Option::unwrap_or_default).join(" ");
        return Err(Failure::new(format!(
            "the diff is too long, and was cut short; `git diff {ends}` prints all of it"
        )));
    }
    Ok(())
}

pub async fn log(connection: &Connection, name: &str) -> Outcome {
    let log = connection.reader().await.job_log(name).await?;
    if log.truncated {
        warn("the output is too long, so this is only its end");
    }
    match log.text.trim_end() {
        "" => warn("the check printed nothing"),
        text => say(&printable(text)),
    }
    Ok(())
}

pub async fn wait(
    connection: &Connection,
    names: Vec<String>,
    limit: Option<Duration>,
    format: Format,
) -> Outcome {
    /// Even `--timeout 0` gets its one look.
    const ONE_LOOK: Duration = Duration::from_millis(250);
    connection.live().await?;
    let request = JobWait { jobs: names };
    let waiting = connection.persist(async |client| client.wait_for_jobs(&request).await);
    let (listed, has_timed_out) = match within(limit.map(|limit| limit.max(ONE_LOOK)), waiting).await {
        Some(listed) => (listed?, false),
        None => (as_they_are(&connection.reader().await, &request.jobs).await?, true),
    };
    if format.json {
        say_json(&listed);
    } else if listed.is_empty() {
        say("No jobs are open.");
    } else {
        say(&jobs::table(&listed).join("\n"));
    }
    let unfinished = listed.iter().filter(|job| !matches!(job.state, JobState::Ready | JobState::Accepted));
    let summary = match unfinished.collect::<Vec<_>>()[..] {
        [] if !has_timed_out => return Ok(()),
        [only] => jobs::sentence(only),
        ref many => format!("{} of {} jobs are not ready", many.len(), listed.len()),
    };
    Err(if has_timed_out { Failure::Timeout(format!("timed out; {summary}")) } else { Failure::new(summary) })
}

async fn as_they_are(client: &Client, names: &[String]) -> Outcome<Vec<Job>> {
    if names.is_empty() {
        return Ok(client.jobs(&JobQuery::default()).await?);
    }
    let mut listed = Vec::new();
    for name in names {
        listed.push(client.job(name).await?.job);
    }
    Ok(listed)
}
