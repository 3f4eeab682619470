//! The checks of one commit: its statuses, its check runs, and the workflows that have none to show.

use std::collections::BTreeMap;
use std::time::Duration;

use dogwatch_core::{Check, Outcome};
use jiff::Timestamp;
use serde::Deserialize;

use super::actions::{WorkflowRun, outcome_of};
use crate::account::TRUST_LASTS;
use crate::{Answer, Fault, MOST_LOGS, Rest, wire};

const ACTIONS: &str = "github-actions";
/// A job past its `timeout-minutes` ends as `cancelled`, and only these words tell it from one that somebody stopped.
const TIMED_OUT: &str = "exceeded the maximum execution time";
const CAUSE_HIDDEN: &str = "a job was cancelled, and this token may not read whether it timed out; a classic token or \
                            the login of `gh` may";

#[derive(Clone, Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

/// A job has its check run's id, name, times and conclusion.
#[derive(Clone, Deserialize)]
struct Jobs {
    jobs: Vec<CheckRun>,
}

#[derive(Clone, Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
    html_url: Option<String>,
    output: Option<Output>,
    app: Option<App>,
    check_suite: Option<Suite>,
}

#[derive(Clone, Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
    annotations_count: Option<u64>,
}

#[derive(Clone, Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Suite {
    id: u64,
}

#[derive(Clone, Deserialize)]
struct Annotation {
    message: Option<String>,
}

/// `workflows` are the commit's. They are read first, so a run that has ended has all its jobs here.
pub fn of(
    rest: &mut Rest,
    repo: &str,
    commit: &str,
    workflows: &[WorkflowRun],
    gap: &mut Option<String>,
) -> Answer<Vec<Check>> {
    let mut runs = newest(check_runs(rest, repo, commit, workflows)?, workflows);
    let mut checks = rest.list_in(&format!("{repo}/commits/{commit}/status"), wire::Statuses::into_checks)?;
    note_timeouts(&mut runs, rest, repo, gap)?;
    let mut logs = 0..MOST_LOGS;
    for run in &runs {
        let outcome =
            if run.only_reports_cancellation(&runs, workflows) { Outcome::Void } else { run.outcome() };
        let has_log = outcome == Outcome::Failed && run.app() == ACTIONS && logs.next().is_some();
        let Output { title, summary, text, .. } = run.output.clone().unwrap_or_default();
        checks.push(Check {
            name: run.name.clone(),
            outcome,
            summary: [title, summary, text].into_iter().flatten().collect::<Vec<_>>().join("\n"),
            url: run.html_url.clone().unwrap_or_default(),
            log: if has_log { run.log(rest, repo)? } else { None },
        });
    }
    for workflow in workflows {
        if runs.iter().all(|run| !run.is_in(workflow) || run.outcome() == Outcome::Passed) {
            // One file can fail for two events.
            let is_new =
                |own: &Check| !checks.iter().any(|it| (&it.name, it.outcome) == (&own.name, own.outcome));
            checks.extend(workflow.own_check(workflows).filter(is_new));
        }
    }
    Ok(checks)
}

impl CheckRun {
    fn app(&self) -> &str {
        self.app.as_ref().and_then(|app| app.slug.as_deref()).unwrap_or_default()
    }

    fn outcome(&self) -> Outcome {
        outcome_of(self.conclusion.as_deref())
    }

    fn is_cancelled_job(&self) -> bool {
        self.app() == ACTIONS && self.conclusion.as_deref() == Some("cancelled")
    }

    fn is_in(&self, workflow: &WorkflowRun) -> bool {
        self.check_suite.as_ref().is_some_and(|suite| workflow.check_suite_id == Some(suite.id))
    }

    /// The check run of an Actions job has that job's id.
    fn log(&self, rest: &mut Rest, repo: &str) -> Answer<Option<String>> {
        rest.log_tail(&format!("{repo}/actions/jobs/{}/logs", self.id))
    }

    /// A job that sums up the others still starts after its run was cancelled, and then fails.
    fn only_reports_cancellation(&self, all: &[Self], workflows: &[WorkflowRun]) -> bool {
        let Some(workflow) = workflows.iter().find(|workflow| self.is_in(workflow)) else { return false };
        let came_before = |other: &Self| {
            other.is_in(workflow)
                && other.completed_at.zip(self.started_at).is_some_and(|(end, start)| end <= start)
        };
        self.conclusion.as_deref() == Some("failure")
            && matches!(workflow.conclusion.as_deref(), None | Some("cancelled"))
            && all.iter().any(|other| other.is_cancelled_job() && came_before(other))
    }
}

/// Turns each job that was cancelled for taking too long into one that timed out.
fn note_timeouts(runs: &mut [CheckRun], rest: &mut Rest, repo: &str, gap: &mut Option<String>) -> Answer<()> {
    let mut logs = 0..MOST_LOGS;
    for run in runs.iter_mut().filter(|run| run.is_cancelled_job()) {
        let said = match annotations(run, rest, repo)? {
            Some(messages) => messages,
            None => {
                let log = if logs.next().is_some() { run.log(rest, repo)? } else { None };
                // Only some runners repeat it in the log.
                let log = log.filter(|log| log.contains(TIMED_OUT));
                if log.is_none() {
                    gap.get_or_insert_with(|| CAUSE_HIDDEN.to_owned());
                }
                log.unwrap_or_default()
            }
        };
        if let Some(cause) = said.lines().find(|line| line.contains(TIMED_OUT)) {
            run.conclusion = Some("timed_out".to_owned());
            run.output.get_or_insert_default().title = Some(cause.to_owned());
        }
    }
    Ok(())
}

/// Their messages, a line each. `None` if the token may not read them.
fn annotations(run: &CheckRun, rest: &mut Rest, repo: &str) -> Answer<Option<String>> {
    let count = run.output.as_ref().and_then(|output| output.annotations_count);
    if count == Some(0) {
        return Ok(Some(String::new()));
    }
    let path = format!("{repo}/check-runs/{}/annotations", run.id);
    rest.remembered(&format!("{path} {count:?}"), Duration::MAX, |rest| {
        match rest.list::<Annotation>(&path) {
            Err(Fault::Forbidden | Fault::Missing) => Ok(None),
            listed => {
                Ok(Some(listed?.into_iter().filter_map(|it| it.message).collect::<Vec<_>>().join("\n")))
            }
        }
    })
}

/// A fine-grained token can't read check runs, but it can read the jobs of Actions.
fn check_runs(rest: &mut Rest, repo: &str, commit: &str, workflows: &[WorkflowRun]) -> Answer<Vec<CheckRun>> {
    let path = format!("{repo}/commits/{commit}/check-runs");
    let list = |rest: &mut Rest| rest.list_in(&path, |page: CheckRuns| page.check_runs);
    let are_hidden =
        rest.remembered(&format!("{repo} check runs"), TRUST_LASTS, |rest| match list(rest) {
            Err(Fault::Forbidden) => Ok(true),
            listed => listed.map(|_| false),
        })?;
    if !are_hidden {
        return list(rest);
    }
    if workflows.is_empty() {
        // A token that may read neither must not pass for a commit that has no checks.
        rest.probe(&format!("{repo}/actions/runs?head_sha={commit}"))?;
    }
    let mut runs = Vec::new();
    for workflow in workflows {
        let jobs =
            rest.list_in(&format!("{repo}/actions/runs/{}/jobs", workflow.id), |page: Jobs| page.jobs)?;
        runs.extend(jobs.into_iter().map(|job| CheckRun {
            app: Some(App { slug: Some(ACTIONS.to_owned()) }),
            check_suite: workflow.check_suite_id.map(|id| Suite { id }),
            ..job
        }));
    }
    Ok(runs)
}

/// A workflow that is set off again leaves its old runs on the commit, but two workflows may share a job's name.
fn newest(mut runs: Vec<CheckRun>, workflows: &[WorkflowRun]) -> Vec<CheckRun> {
    let job = |run: &CheckRun| {
        let workflow = workflows.iter().find(|workflow| run.is_in(workflow));
        (run.name.clone(), run.app().to_owned(), workflow.map(|it| (it.workflow_id, &it.event)))
    };
    runs.sort_by_key(|run| run.id);
    runs.into_iter().map(|run| (job(&run), run)).collect::<BTreeMap<_, _>>().into_values().collect()
}
