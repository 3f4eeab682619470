//! `job revise`, `retry`, `hold`, `release`, `cancel`, `accept` and `prune`.

use std::time::Duration;

use dogwatch_api::{AcceptJobs, AcceptedJobs, Error, JobControl, JobOrder, JobRevision};

use super::texts;
use crate::arguments::{Accept, Budget, Format, ManyJobs, Name};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::commands::follow::alongside;
use crate::commands::{messages, run};
use crate::failure::{Failure, Outcome};
use crate::output::jobs;
use crate::output::render::counted;
use crate::output::terminal::{printable, say, say_json, warn};

const BEFORE_EXPLAINING: Duration = Duration::from_secs(3);

pub async fn revise(connection: &Connection, name: &str, text: String) -> Outcome {
    let revision = JobRevision { text: messages::text_or_input(text)?, key: None };
    say(&jobs::sentence(&connection.live().await?.revise_job(name, &revision).await?));
    Ok(())
}

pub async fn order(
    connection: &Connection,
    control: JobControl,
    many: ManyJobs,
    budget: Budget,
    check: Option<Name>,
    base: Option<Name>,
) -> Outcome {
    let order = JobOrder {
        control,
        jobs: texts(&many.jobs),
        all: many.all,
        caps: budget.for_each_job(),
        for_batch: budget.for_batch(),
        check: check.as_deref().map(str::to_owned),
        base: base.as_deref().map(str::to_owned),
    };
    let changed = connection.live().await?.order_jobs(&order).await?;
    if many.format.json {
        say_json(&changed);
    } else if changed.is_empty() {
        warn("there is no job that this applies to");
    } else {
        changed.iter().for_each(|job| say(&jobs::sentence(job)));
    }
    Ok(())
}

pub async fn accept(connection: &Connection, accept: Accept) -> Outcome {
    let request = AcceptJobs {
        jobs: texts(&accept.jobs),
        all: accept.all,
        cwd: run::directory(None).ok().filter(|_| !connection.is_about_another_host()),
        pr: accept.pr,
        commit: None,
        env: accept.pr.then(own_environment),
        into: accept.into.as_deref().map(str::to_owned),
    };
    let explain = async {
        tokio::time::sleep(BEFORE_EXPLAINING).await;
        let work = if accept.pr { "pushing" } else { "merging and checking" };
        warn(&format!("still {work}; it goes on if you stop waiting"));
    };
    let accepted = match alongside(connection.live().await?.accept_jobs(&request), explain).await {
        Err(cut @ Error::Cut(_)) => {
            return Err(Failure::new(format!(
                "{cut}; `dogwatch jobs --all` shows whether they were accepted"
            )));
        }
        answered => answered?,
    };
    if accept.format.json {
        say_json(&accepted);
    } else {
        say_accepted(&accepted, accept.pr);
    }
    accepted.failures.iter().for_each(|failure| warn(failure));
    if accepted.failures.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

fn say_accepted(AcceptedJobs { jobs: accepted, into, failures }: &AcceptedJobs, is_pull_request: bool) {
    for job in accepted {
        let pull = job.pull_request.as_ref().filter(|_| is_pull_request);
        let pull = pull.map(|url| format!(", {url}")).unwrap_or_default();
        say(&printable(&format!("{}: {}{pull}", job.name, jobs::evidence(job))));
    }
    let (count, into) = (counted(accepted.len() as u64, "job"), printable(&into.join(" and ")));
    match (accepted.is_empty(), is_pull_request) {
        (true, _) if failures.is_empty() => say("No jobs are ready."),
        (true, _) => {}
        (false, true) => {
            say(&format!("Proposed {count} for {into}. A job is accepted once its pull request is merged."))
        }
        (false, false) => say(&format!(
            "Merged {count} into {into}. `dogwatch job prune` removes what accepted jobs leave."
        )),
    }
}

pub async fn prune(connection: &Connection, format: Format) -> Outcome {
    let outcome = connection.live().await?.prune_jobs().await?;
    outcome.kept.iter().for_each(|why| warn(why));
    if format.json {
        say_json(&outcome);
    } else if outcome.pruned.is_empty() {
        say("Nothing was pruned.");
    } else {
        outcome.pruned.iter().for_each(|name| say(&format!("pruned {}", printable(name))));
    }
    Ok(())
}
