//! Carrying out the jobs' open tasks on the model of git. A worker outlives the daemon, and leaves its result on disk.

use std::mem::take;
use std::path::PathBuf;

use dogwatch_core::*;

use super::coverage::Reached;
use super::git::{self, MAIN, Worktree};
use super::night::Night;

pub struct Worker {
    serial: u32,
    pub open: OpenTask,
    pub result: Option<TaskResult>,
}

impl Night {
    /// Starts each open task that has no worker, and ends every other worker.
    pub fn sync_tasks(&mut self) {
        let open = Vec::from_iter(self.jobs.open_tasks().cloned());
        let closed = self.workers.extract_if(.., |id, _| open.iter().all(|it| it.id != *id));
        for (_, Worker { open, result, .. }) in Vec::from_iter(closed) {
            self.check(result.is_some() || open.is_check(), "work in git is seen through");
            self.coverage.extend(result.is_none().then_some(Reached::CheckWithdrawn));
        }
        for task in open {
            match self.workers.get(&task.id) {
                Some(_) => self.report_result(task.id),
                None => self.start_worker(task),
            }
        }
    }

    pub fn start_worker(&mut self, open: OpenTask) {
        let longest = if open.is_check() { 40 } else { self.dice.pick(&[1, 1, 1, 3, 60]) };
        let (span, serial, id) = (self.dice.seconds(0..longest), self.serial(), open.id.clone());
        self.workers.insert(id.clone(), Worker { serial, open, result: None });
        self.after(span, move |night| {
            let Some(open) =
                night.workers.get(&id).filter(|it| it.serial == serial).map(|it| it.open.clone())
            else {
                return;
            };
            let result = night.run_task(&open);
            night.workers.entry(id.clone()).and_modify(|worker| worker.result = Some(result));
            night.report_result(id);
        });
    }

    fn report_result(&mut self, id: TaskId) {
        let Some((daemon, result)) = self.daemon.as_mut().zip(self.workers[&id].result.clone()) else {
            return;
        };
        if daemon.attended.insert(id.clone()) {
            let longest = self.dice.pick(&[1, 1, 1, 10]);
            let delay = self.dice.seconds(0..longest);
            self.in_daemon_after(delay, move |night| {
                night.daemon.iter_mut().for_each(|daemon| daemon.results.push((id.clone(), result.clone())));
                night.make_jobs_due();
            });
        }
    }

    fn run_task(&mut self, open: &OpenTask) -> TaskResult {
        if !self.evidence.tasks_run.insert(open.id.clone()) {
            self.coverage.insert(Reached::TaskRepeated);
        }
        // Its repeat finds the branch in place, and has nothing left to fail at.
        let is_published = matches!(&open.task, Task::Publish { branch, to, .. } if self.git.branches.get(branch) == Some(to));
        let result = match !is_published && take(&mut self.afflictions.fails_a_task) {
            true => TaskResult::Failed("the disk is full".to_owned()),
            false => self.perform_task(&open.task),
        };
        self.tell(format_args!("  task {} {:?} gives {result:?}", open.id, open.task));
        let trouble = match &result {
            TaskResult::Failed(_) => JobReason::TaskFailed,
            TaskResult::Conflicts { .. } => JobReason::Conflict,
            TaskResult::Collected(snapshot) if snapshot.files.is_empty() => JobReason::NoChanges,
            _ => return result,
        };
        let owner =
            self.jobs.all().find(|job| job.task.as_ref() == Some(open)).map(|job| self.place_of(job.id));
        let batch = self.jobs.batches().find(|batch| batch.open_tasks().any(|it| it == open)).map(|it| it.id);
        self.evidence.troubles.extend(batch.map(|batch| (batch, trouble)));
        owner.into_iter().for_each(|job| _ = self.plans[job].troubles.insert(trouble));
        result
    }

    fn perform_task(&mut self, task: &Task) -> TaskResult {
        match task {
            Task::Combine { onto, commits, .. } => self.combine(onto, commits),
            Task::Prepare { branch, start, is_own } => {
                let tip = self.git.branches.entry(branch.clone()).or_insert(start.clone()).clone();
                if tip != *start && !is_own {
                    self.check(false, "a job knows its own branch");
                }
                let files = self.git.tree(&tip).clone();
                self.git.worktrees.entry(branch.clone()).or_insert(Worktree { files, merging: None });
                TaskResult::Prepared { worktree: branch.into() }
            }
            Task::Copy { name, commit } => {
                let worktree = PathBuf::from(format!("review/{name}"));
                let is_used =
                    self.seats.iter().any(|it| it.process.is_some() && it.session.spec.cwd == worktree);
                self.check(!is_used, "no copy is reset under a reviewer");
                self.evidence.copies.insert(worktree.clone(), commit.clone());
                TaskResult::Prepared { worktree }
            }
            Task::Collect { branch, start, .. } => self.collect(branch, start),
            Task::Check { commit, commands, .. } => self.run_check(commit, commands),
            Task::Publish { branch, from, to } => match self.git.branches.get(branch) {
                Some(tip) if tip != to && Some(tip) != from.as_ref() => {
                    self.check(false, "a batch knows where its branch is");
                    TaskResult::Failed(format!("{branch} is elsewhere"))
                }
                _ => self.move_branch(branch, to),
            },
            Task::Advance { branch, from, to } => match &self.git.branches[branch] {
                tip if self.git.holds(tip, to) => TaskResult::Moved,
                tip if tip != from => {
                    self.coverage.insert(Reached::AcceptOvertaken);
                    TaskResult::Failed(format!("{branch} has moved meanwhile"))
                }
                _ => self.move_branch(branch, to),
            },
            Task::Propose { branch, .. } => {
                TaskResult::Proposed { url: format!("https://forge.test/{branch}") }
            }
        }
    }

    fn move_branch(&mut self, branch: &str, to: &Commit) -> TaskResult {
        self.git.branches.insert(branch.to_owned(), to.clone());
        self.note_branch_moved(branch);
        TaskResult::Moved
    }

    fn combine(&mut self, onto: &str, commits: &[Commit]) -> TaskResult {
        let git = &mut self.git;
        let onto =
            if onto.starts_with("refs/") { git.branches[MAIN].clone() } else { Commit(onto.to_owned()) };
        let is_head = |it: &&Commit| !commits.iter().any(|other| other != *it && git.holds(other, it));
        let heads = Vec::from_iter(commits.iter().filter(is_head));
        match heads.into_iter().try_fold(onto.clone(), |merged, head| git.merge(&merged, head)) {
            Ok(commit) => TaskResult::Combined { onto, commit },
            Err(files) => TaskResult::Conflicts { files: git::conflicts(&files) },
        }
    }

    fn collect(&mut self, branch: &str, start: &Commit) -> TaskResult {
        let git = &mut self.git;
        let Some(worktree) = git.worktrees.get(branch) else {
            return TaskResult::Failed("the worktree is gone".to_owned());
        };
        if git::conflicts(&worktree.files).is_empty() {
            git.commit_worktree(branch);
            let head = git.branches[branch].clone();
            let (head, files, merging) = match git.merge(&head, start) {
                Ok(merged) => (merged.clone(), git.tree(&merged).clone(), None),
                Err(files) => (head, files, Some(start.clone())),
            };
            git.worktrees.insert(branch.to_owned(), Worktree { files, merging });
            self.move_branch(branch, &head);
        }
        let (tree, commit) = (&self.git.worktrees[branch].files, self.git.branches[branch].clone());
        let files = git::conflicts(tree);
        if !files.is_empty() {
            return TaskResult::Conflicts { files };
        }
        let files =
            Vec::from_iter(git::changed(self.git.tree(start), tree).iter().map(|it| format!("{it:?}")));
        TaskResult::Collected(Snapshot {
            commit,
            tree: format!("{tree:?}"),
            diff: DiffStat { files: files.len() as u64, ..DiffStat::default() },
            files,
            changed_tests: Vec::new(),
            changed_check: Vec::new(),
        })
    }

    fn run_check(&mut self, commit: &Commit, commands: &[String]) -> TaskResult {
        let mut last = (String::new(), CheckEnd::Exited(0));
        for command in commands {
            let is_flaky = self.clock.awake < self.afflictions.checks_flake_until && self.dice.one_in(3);
            let end = match git::passes(self.git.tree(commit), command) {
                true if !is_flaky => CheckEnd::Exited(0),
                _ => self.dice.pick(&[CheckEnd::Exited(1), CheckEnd::Exited(1), CheckEnd::TimedOut]),
            };
            self.evidence.checks.insert((commit.clone(), command.clone(), end.is_pass()));
            last = (command.clone(), end);
            if !end.is_pass() {
                break;
            }
        }
        TaskResult::Checked { command: last.0, end: last.1, log_tail: "the log".to_owned() }
    }
}
