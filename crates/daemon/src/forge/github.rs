//! GitHub and GitHub Enterprise Server.

use std::collections::{BTreeMap, BTreeSet};

use dogwatch_core::{Check, Merging, Outcome};
use dogwatch_git::Location;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::account::TRUST_LASTS;
use super::{Answer, Dialect, Fault, MOST_LOGS, Rest, wire};

const ACTIONS: &str = "github-actions";

pub struct Github;

#[derive(Clone, Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Clone, Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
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
}

#[derive(Clone, Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Suite {
    id: u64,
}

/// A job has its check run's id, name and conclusion.
#[derive(Clone, Deserialize)]
struct Jobs {
    jobs: Vec<CheckRun>,
}

#[derive(Clone, Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Clone, Deserialize)]
struct WorkflowRun {
    id: u64,
    check_suite_id: Option<u64>,
    workflow_id: u64,
    event: String,
}

impl Dialect for Github {
    fn recent_query(&self) -> &'static str {
        "state=all&sort=updated&direction=desc&per_page=30"
    }

    fn search(&self, rest: &mut Rest, repo: &str, head: &Location, branch: &str) -> Answer<Vec<wire::Pull>> {
        let branch = utf8_percent_encode(branch, NON_ALPHANUMERIC);
        rest.list(&format!("{repo}/pulls?state=all&head={}:{branch}", head.owner))
    }

    /// Asking for a pull request is what has GitHub work this out, so the first answer is often null.
    fn merging(&mut self, pull: &wire::Pull) -> Merging {
        match (pull.mergeable, pull.mergeable_state.as_deref()) {
            (None, _) | (_, Some("unknown")) => Merging::Unknown,
            (Some(false), _) => Merging::Conflicting,
            (Some(true), None | Some("clean" | "has_hooks")) => Merging::Clean,
            (Some(true), Some(_)) => Merging::Blocked,
        }
    }

    fn checks(&self, rest: &mut Rest, repo: &str, commit: &str) -> Answer<Vec<Check>> {
        let runs = check_runs(rest, repo, commit)?;
        let mut checks =
            rest.list_in(&format!("{repo}/commits/{commit}/status"), wire::Statuses::into_checks)?;
        let mut logs = 0..MOST_LOGS;
        for run in newest(runs, rest, repo, commit)? {
            let outcome = match run.conclusion.as_deref() {
                None => Outcome::Pending,
                Some("success" | "neutral" | "skipped") => Outcome::Passed,
                Some("failure" | "timed_out" | "startup_failure") => Outcome::Failed,
                Some(_) => Outcome::Void,
            };
            // The check run of an Actions job has that job's id.
            let has_log = outcome == Outcome::Failed && run.app() == ACTIONS && logs.next().is_some();
            let log =
                if has_log { rest.log_tail(&format!("{repo}/actions/jobs/{}/logs", run.id))? } else { None };
            let Output { title, summary, text } = run.output.unwrap_or_default();
            let summary = [title, summary, text].into_iter().flatten().collect::<Vec<_>>().join("\n");
            checks.push(Check {
                name: run.name,
                outcome,
                summary,
                url: run.html_url.unwrap_or_default(),
                log,
            });
        }
        Ok(checks)
    }

    fn line_comments(&self, rest: &mut Rest, pull: &str, _: &[wire::Review]) -> Answer<Vec<wire::Comment>> {
        rest.list(&format!("{pull}/comments"))
    }

    /// A member or a collaborator may have read access alone.
    fn seems_to_write(
        &self,
        _: &mut Rest,
        _: &wire::Pull,
        _: &str,
        by: &wire::Byline,
    ) -> Answer<Option<bool>> {
        let association = by.author_association.as_deref().unwrap_or_default();
        Ok((!["MEMBER", "COLLABORATOR"].contains(&association)).then_some(association == "OWNER"))
    }
}

impl CheckRun {
    fn app(&self) -> &str {
        self.app.as_ref().and_then(|app| app.slug.as_deref()).unwrap_or_default()
    }
}

/// A fine-grained token can't read check runs, but it can read the jobs of Actions.
fn check_runs(rest: &mut Rest, repo: &str, commit: &str) -> Answer<Vec<CheckRun>> {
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
    let mut runs = Vec::new();
    for workflow in workflow_runs(rest, repo, commit)? {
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

fn workflow_runs(rest: &mut Rest, repo: &str, commit: &str) -> Answer<Vec<WorkflowRun>> {
    rest.list_in(&format!("{repo}/actions/runs?head_sha={commit}"), |page: WorkflowRuns| page.workflow_runs)
}

/// A workflow that is set off again leaves its old runs on the commit, but two workflows may share a job's name.
fn newest(mut runs: Vec<CheckRun>, rest: &mut Rest, repo: &str, commit: &str) -> Answer<Vec<CheckRun>> {
    if runs.iter().map(|run| &run.name).collect::<BTreeSet<_>>().len() == runs.len() {
        return Ok(runs);
    }
    let workflows = match workflow_runs(rest, repo, commit) {
        Err(Fault::Forbidden | Fault::Missing) => Vec::new(),
        listed => listed?,
    };
    let job = |run: &CheckRun| {
        let suite = run.check_suite.as_ref().map(|suite| suite.id);
        let workflow = workflows.iter().find(|workflow| workflow.check_suite_id == suite);
        (run.name.clone(), run.app().to_owned(), workflow.map(|it| (it.workflow_id, &it.event)))
    };
    runs.sort_by_key(|run| run.id);
    Ok(runs.into_iter().map(|run| (job(&run), run)).collect::<BTreeMap<_, _>>().into_values().collect())
}
