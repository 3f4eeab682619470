//! Reading a job's diff and its check's output. Both block, and write nothing.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use dogwatch_api::JobText;
use dogwatch_config::Paths;
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{BaseCheck, Job, JobStage, Jobs, OpenTask, TaskId, plain_text};
use dogwatch_git::{Diff, JobTrees};

use super::settings::JobSettings;
use super::{tasks, views};
use crate::problem::Problem;

/// In bytes.
pub const LONGEST_TEXT: usize = 4 << 20;

/// Of its commit while that is judged and after, and otherwise of its worktree as it is.
pub fn diff(paths: &Paths, jobs: &Jobs, job: &Job) -> Result<JobText, Problem> {
    let Some(start) = job.start.as_ref().map(|start| start.commit.0.as_str()) else {
        return Ok(JobText::default());
    };
    let read = || {
        let env = JobSettings::read_or_daemons(paths, &job.options.settings).env;
        let trees = JobTrees::of(&jobs.batch(job.id.batch).repository, &paths.worktrees, &env)?;
        let worktree =
            job.worktree.as_ref().filter(|_| !job.has_final_commit() && job.stage != JobStage::Accepted);
        let so_far = worktree.map(|worktree| trees.diff_so_far(worktree, start, LONGEST_TEXT)).transpose()?;
        let commit = job.commit().map_or(start, |commit| &commit.0);
        so_far.flatten().map_or_else(|| trees.diff(start, commit, LONGEST_TEXT), Ok)
    };
    match read() {
        Ok(Diff { bytes, is_cut }) => Ok(JobText::of_bytes(bytes, is_cut)),
        Err(error) => {
            Err(Problem::Conflict(format!("can't read the changes of {}: {error}", job.name).into()))
        }
    }
}

/// Of the check that it waits for, or else of its last.
pub fn log(paths: &Paths, jobs: &Jobs, job: &Job) -> Result<JobText, Problem> {
    let (running, last) = (running_check(jobs, job), views::last_check(jobs, job));
    let Some(task) = running.map(|open| &open.id).or(last.map(|record| &record.task)) else {
        let why = if job.options.check.is_some() { "has not been checked yet" } else { "has no check" };
        return Err(Problem::NotFound(format!("{} {why}", job.name)));
    };
    match end_of_log(paths, task) {
        Ok((output, truncated)) => {
            let secrets =
                Secrets::of_launch(&[], &JobSettings::read_or_daemons(paths, &job.options.settings).env);
            Ok(JobText {
                text: secrets.blank(&plain_text(&String::from_utf8_lossy(&output))),
                truncated,
                base64: None,
            })
        }
        // The check is just starting, or the file has been pruned.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let tail = last.filter(|_| running.is_none()).map(|record| record.log_tail.clone());
            Ok(JobText { text: tail.unwrap_or_default(), ..JobText::default() })
        }
        Err(error) => Err(Problem::Unavailable(format!("can't read the log of {}: {error}", job.name))),
    }
}

/// Of its own commit, of its merge with the batch, or of the base before it starts.
fn running_check<'j>(jobs: &'j Jobs, job: &'j Job) -> Option<&'j OpenTask> {
    let merge = jobs.batch(job.id.batch).merge.as_ref().filter(|_| job.stage == JobStage::Merging);
    let of_merge =
        merge.filter(|it| it.jobs.iter().any(|(id, _)| *id == job.id)).and_then(|it| it.progress.task());
    let of_base = match jobs.base_check_of(job) {
        Some(BaseCheck::Running(open)) if job.check.is_none() => Some(open),
        _ => None,
    };
    job.task.iter().chain(of_merge).chain(of_base).find(|open| open.is_check())
}

/// With whether anything came before it.
fn end_of_log(paths: &Paths, task: &TaskId) -> io::Result<(Vec<u8>, bool)> {
    let (mut file, mut end) = (File::open(tasks::log_file(paths, task))?, Vec::new());
    let skipped = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LONGEST_TEXT as u64)))?;
    file.take(LONGEST_TEXT as u64).read_to_end(&mut end)?;
    if skipped > 0 {
        end.drain(..end.iter().position(|&byte| byte == b'\n').map_or(0, |at| at + 1));
    }
    Ok((end, skipped > 0))
}
