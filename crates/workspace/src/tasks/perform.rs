//! Each kind of task, from its order to its result.

use std::path::Path;

use dogwatch_config::secrets::Secrets;
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{Commit, DiffStat, MOST_FILES, Snapshot, Task, TaskResult};
use dogwatch_forge::NewPull;
use dogwatch_git::{ChangedFile, Collected, Collection, Combined, JobTrees, ScratchKind};

use super::folder::Order;
use super::halt::Halt;
use super::named_files::NamedFiles;
use super::{changed_tests, check, set_up};

pub fn perform(order: &Order, secrets: &Secrets) -> Result<TaskResult, Halt> {
    let trees = JobTrees::of(&order.open.repository, &order.worktrees, &order.env)?;
    Ok(match &order.open.task {
        Task::Combine { onto, commits, message, base } => {
            base.iter().try_for_each(|base| trees.check_holds_base(onto, &base.0))?;
            let commits: Vec<&str> = commits.iter().map(|commit| commit.0.as_str()).collect();
            match trees.combine(onto, &commits, message, (RUN_VARIABLE, &order.marker))? {
                Combined::Merged { onto, commit } => {
                    TaskResult::Combined { onto: Commit(onto), commit: Commit(commit) }
                }
                Combined::Conflicts(files) => TaskResult::Conflicts { files: listed(&files) },
            }
        }
        Task::Prepare { branch, start, is_own } => {
            let worktree = trees.prepare(branch, &start.0, *is_own)?;
            if !worktree.is_set_up() && !order.project.is_empty() {
                let before = worktree.ignored_files(trees.git())?;
                set_up::for_agent(order, trees.git(), &worktree.checkout, branch, secrets)?;
                worktree.note_set_up(trees.git(), &before)?;
            }
            TaskResult::Prepared { worktree: worktree.placement.path }
        }
        Task::Copy { name, commit } => {
            let checkout = trees.copy(name, &commit.0)?;
            set_up::for_agent(order, trees.git(), &checkout, "", secrets)?;
            TaskResult::Prepared { worktree: checkout.root }
        }
        Task::Collect { worktree, branch, start, previous, message, check } => {
            let (start, previous) = (&start.0, previous.as_ref().map(|commit| commit.0.as_str()));
            match trees.collect(&Collection {
                worktree,
                branch,
                start,
                previous,
                message,
                label: &order.open.id.0,
            })? {
                Collected::Conflicts(files) => TaskResult::Conflicts { files: listed(&files) },
                Collected::Committed { commit, tree, changed } => {
                    let named = NamedFiles::in_command(check.as_deref().unwrap_or_default());
                    let is_named = |file: &&ChangedFile| named.has(&file.path) || named.has(&file.old_path);
                    TaskResult::Collected(Snapshot {
                        commit: Commit(commit),
                        tree,
                        diff: diff_stat(&changed),
                        files: listed(changed.iter().map(|file| &file.path)),
                        changed_tests: listed(changed_tests::among(trees.git(), &changed)?),
                        changed_check: listed(changed.iter().filter(is_named).map(|file| &file.old_path)),
                    })
                }
            }
        }
        Task::Check { commit, commands, is_of_merge } => {
            let kind = if *is_of_merge { ScratchKind::CheckOfMerge } else { ScratchKind::Check };
            check::run(order, &trees, kind, &commit.0, commands, secrets)?
        }
        Task::Publish { branch, from, to } => {
            trees.publish(branch, from.as_ref().map(|commit| commit.0.as_str()), &to.0)?;
            TaskResult::Moved
        }
        Task::Advance { branch, from, to } => {
            trees.advance(branch, &from.0, &to.0)?;
            TaskResult::Moved
        }
        Task::Propose { branch, commit, base, title, body } => {
            let config = order.config_files.iter().find_map(|file| dogwatch_config::load(file).ok());
            let config =
                config.ok_or("the config has an error; `dogwatch doctor` shows it".to_owned())?.config;
            let remotes = trees.git().remotes()?;
            let remote = trees.push_remote(&remotes)?;
            if remote.location.is_none() {
                return Err(format!("the remote {} is on no forge", remote.name).into());
            }
            trees.push(remote, branch, &commit.0)?;
            let pull = NewPull { remote: &remote.name, branch, base, title, body };
            TaskResult::Proposed { url: dogwatch_forge::open_pull(&config, &remotes, &order.env, &pull)? }
        }
    })
}

fn diff_stat(changed: &[ChangedFile]) -> DiffStat {
    let lines = || changed.iter().filter_map(|file| file.lines);
    DiffStat {
        files: changed.len() as u64,
        insertions: lines().map(|(insertions, _)| insertions).sum(),
        deletions: lines().map(|(_, deletions)| deletions).sum(),
    }
}

/// An agent chose the names, so their control characters are written out.
fn listed(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
    let shown = |it: char| if it.is_control() { it.escape_default().to_string() } else { it.to_string() };
    files
        .into_iter()
        .take(MOST_FILES)
        .map(|file| file.as_ref().to_string_lossy().chars().map(shown).collect())
        .collect()
}
