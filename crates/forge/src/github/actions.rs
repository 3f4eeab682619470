//! The runs of Actions workflows, which tell what their jobs can't.

use dogwatch_core::{Check, Outcome};
use jiff::Timestamp;
use serde::Deserialize;

use super::{Answer, Rest, if_shown};

/// A commit also gets runs that don't judge it, such as a review by Copilot.
const EVENTS_OF_CI: &[&str] = &["push", "pull_request", "pull_request_target", "merge_group"];
const BROKEN: &str = "This workflow failed although none of its jobs did. Its file, or one that it calls, is probably \
                      invalid. GitHub gives the reason only on the run's page.";

#[derive(Clone, Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Clone, Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub check_suite_id: Option<u64>,
    pub workflow_id: u64,
    pub event: String,
    pub head_branch: Option<String>,
    pub head_sha: String,
    pub conclusion: Option<String>,
    pub created_at: Option<Timestamp>,
    path: Option<String>,
    html_url: Option<String>,
}

pub fn runs_of(rest: &mut Rest, repo: &str, commit: &str) -> Answer<Vec<WorkflowRun>> {
    runs(rest, repo, &format!("head_sha={commit}"))
}

pub fn runs(rest: &mut Rest, repo: &str, query: &str) -> Answer<Vec<WorkflowRun>> {
    if_shown(rest.list_in(&format!("{repo}/actions/runs?{query}"), |page: WorkflowRuns| page.workflow_runs))
}

/// Of a workflow run or of a check run.
pub fn outcome_of(conclusion: Option<&str>) -> Outcome {
    match conclusion {
        None => Outcome::Pending,
        Some("success" | "neutral" | "skipped") => Outcome::Passed,
        Some("failure" | "timed_out" | "startup_failure") => Outcome::Failed,
        Some(_) => Outcome::Void,
    }
}

impl WorkflowRun {
    /// For a run with no job that is pending, failed or cancelled. An invalid workflow has no jobs at all, and a job
    /// that waits for its turn or for an approval doesn't exist yet.
    pub fn own_check(&self, all: &[Self]) -> Option<Check> {
        let outcome = outcome_of(self.conclusion.as_deref());
        // Runs for different events can cancel each other.
        let replaces = |other: &Self| {
            other.workflow_id == self.workflow_id
                && other.id > self.id
                && (other.event == self.event || outcome == Outcome::Void)
        };
        let counts = EVENTS_OF_CI.contains(&self.event.as_str()) && !all.iter().any(replaces);
        (counts && outcome != Outcome::Passed).then(|| Check {
            name: self.path.clone().unwrap_or_else(|| format!("workflow {}", self.workflow_id)),
            outcome,
            summary: if outcome == Outcome::Failed { BROKEN.to_owned() } else { String::new() },
            url: self.html_url.clone().unwrap_or_default(),
            log: None,
        })
    }
}
