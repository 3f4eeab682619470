//! A forge's issues as jobs.

use std::collections::BTreeMap;
use std::path::Path;

use dogwatch_api::NewJob;
use dogwatch_config::{Config, abbreviate_home};
use dogwatch_core::issue_as_task;
use dogwatch_forge::BacklogIssue;
use dogwatch_git::{Checkout, Git};

use super::Backlog;

const MOST_REASONS: usize = 5;
const LONGEST_TITLE: usize = 60;

pub fn from_forge(
    config: &Config,
    cwd: &Path,
    env: &BTreeMap<String, String>,
    label: &str,
) -> Result<Backlog, String> {
    let checkout =
        Checkout::around(cwd).ok_or_else(|| format!("{} is in no git repository", abbreviate_home(cwd)))?;
    let remotes = Git::new(&checkout.root, env).remotes().map_err(|error| error.0)?;
    let read = dogwatch_forge::read_backlog(config, &remotes, env, label);
    let read = read.map_err(|why| format!("can't read the issues: {why}"))?;
    let notices: Vec<String> =
        read.left_out.iter().map(|(number, why)| format!("issue #{number} is left out: {why}")).collect();
    match (read.issues.is_empty(), notices.is_empty()) {
        (true, true) => Err(format!("no open issue has the label {label:?}")),
        (true, false) => {
            let reasons = notices[..notices.len().min(MOST_REASONS)].join("\n  ");
            Err(format!(
                "none of the {} open issues with the label {label:?} can be taken:\n  {reasons}",
                notices.len()
            ))
        }
        (false, _) => Ok(Backlog { jobs: read.issues.into_iter().map(job_of).collect(), notices }),
    }
}

fn job_of(BacklogIssue { number, issue, after }: BacklogIssue) -> NewJob {
    let name = |number| format!("issue-{number}");
    NewJob {
        text: format!(
            "{}\n{}",
            heading(number, &issue.title),
            issue_as_task(number, &issue.url, &issue.title, &issue.body)
        ),
        name: Some(name(number)),
        after: after.into_iter().map(name).collect(),
        source: Some(issue.url),
        ..NewJob::default()
    }
}

/// A job's first line names it in listings and commits. It stands outside the quotation, so it gets only plain words.
fn heading(number: u64, title: &str) -> String {
    let words = title.split(|it: char| !it.is_alphanumeric() && !"-_.,'()".contains(it));
    let title = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    format!("Issue #{number}: {}", title[..title.floor_char_boundary(LONGEST_TITLE)].trim_end())
}
