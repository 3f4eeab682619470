//! A host with jobs, whose agents start when asked and whose git is a few names.
//!
//! The base is `base`, a job's commit has the name that its test gives it, and the merge of `a` and `b` is `a+b`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use dogwatch_core::*;

use crate::bench::Bench;
use crate::coordinator::world::World;

pub const DONE: &str = "dogwatch mark done";

pub struct JobBench {
    pub world: World,
    /// The commits that fail the check, and the merges that conflict.
    pub red: Vec<&'static str>,
    pub conflicts: Vec<&'static str>,
    /// These tasks stay open.
    pub is_slow: fn(&Task) -> bool,
    /// Those that have ended, oldest first.
    pub tasks: Vec<Task>,
    pub branches: BTreeMap<String, String>,
    pub changed_tests: Vec<String>,
}

pub fn commit(name: &str) -> Commit {
    Commit(name.to_owned())
}

pub fn agent(name: &str) -> JobAgent {
    JobAgent { name: name.into(), account: Some(name.into()), counts_tokens: true, reports_cost: true }
}

/// An import of lines such as `c after a b`, with the check `test`.
pub fn import(lines: &[&str]) -> AddJobs {
    let job = |(line, number): (&&str, u32)| {
        let mut words = line.split(' ').filter(|&word| word != "after").map(str::to_owned);
        let name = words.next().unwrap();
        let text = format!("Do {name}.");
        NewJob { text, name: Some(name), after: words.collect(), line: Some(number), ..NewJob::default() }
    };
    AddJobs {
        actor: Actor::Person,
        jobs: lines.iter().zip(1..).map(job).collect(),
        repository: "/code".into(),
        base: commit("base"),
        is_base_named: false,
        target: Some("main".into()),
        batch: None,
        for_batch: BatchChange::default(),
        options: JobOptions {
            settings: SettingsId("settings".into()),
            agents: vec![agent("north")],
            reviewer: None,
            check: Some("test".into()),
            priority: 0,
            not_before: None,
            caps: Caps::default(),
        },
        is_held: false,
        is_import: true,
        is_dry_run: false,
    }
}

pub fn import_with(lines: &[&str], change: impl FnOnce(&mut AddJobs)) -> AddJobs {
    let mut request = import(lines);
    change(&mut request);
    request
}

pub fn reviewed(lines: &[&str]) -> AddJobs {
    import_with(lines, |it| it.options.reviewer = Some(agent("south")))
}

pub fn order(control: JobControl, job: &str) -> OrderJobs {
    let (caps, for_batch) = (CapsChange::default(), BatchChange::default());
    OrderJobs {
        actor: Actor::Person,
        control,
        names: vec![job.into()],
        caps,
        for_batch,
        check: None,
        bases: Vec::new(),
    }
}

pub fn revise(job: &str, text: &str) -> ReviseJob {
    ReviseJob { actor: Actor::Person, name: job.into(), text: text.into(), key: None }
}

pub fn accept(job: &str) -> AcceptJobs {
    let names = Some(vec![job.into()]);
    AcceptJobs { actor: Actor::Person, names, commit: None, repository: None, into: None, pull_request: None }
}

impl JobBench {
    pub fn empty() -> Self {
        Self {
            world: World::new(),
            red: Vec::new(),
            conflicts: Vec::new(),
            is_slow: |_| false,
            tasks: Vec::new(),
            branches: BTreeMap::from([("main".into(), "base".into())]),
            changed_tests: Vec::new(),
        }
    }

    pub fn of(request: AddJobs) -> Self {
        let mut bench = Self::empty();
        bench.run(request);
        bench
    }

    pub fn run<O: Operation>(&mut self, operation: O) -> O::Output {
        let output = self.world.run(operation).unwrap();
        self.settle();
        output
    }

    pub fn refusal<O: Operation>(&mut self, operation: O) -> String {
        let before = self.world.commits.len();
        let refusal = self.world.run(operation).err().expect("it was granted").to_string();
        assert_eq!(self.world.commits.len(), before, "a refusal changes nothing");
        refusal
    }

    /// Goes on until only an agent's turn, a slow task or a person could change anything.
    pub fn settle(&mut self) {
        loop {
            for name in Vec::from_iter(self.world.names().into_iter().map(str::to_owned)) {
                self.world.settle(&name);
            }
            let open = self.world.jobs.open_tasks().filter(|open| !(self.is_slow)(&open.task)).cloned();
            let results =
                Vec::from_iter(Vec::from_iter(open).into_iter().map(|it| (it.id, self.perform(it.task))));
            if !self.step(&results) {
                return;
            }
        }
    }

    /// Whether it changed anything.
    pub fn step(&mut self, results: &[(TaskId, TaskResult)]) -> bool {
        let before = self.world.commits.len();
        self.world.run(AdvanceJobs { results, ..AdvanceJobs::default() }).unwrap();
        self.world.commits.len() > before
    }

    fn perform(&mut self, task: Task) -> TaskResult {
        self.tasks.push(task.clone());
        match task {
            Task::Combine { onto, commits, .. } => {
                let onto = if onto.starts_with("refs/") { self.branches["main"].clone() } else { onto };
                let parts = [onto.as_str()].into_iter().chain(commits.iter().map(|it| it.0.as_str()));
                let merged = Vec::from_iter(parts.filter(|&it| it != "base")).join("+");
                match self.conflicts.contains(&merged.as_str()) {
                    true => TaskResult::Conflicts { files: vec!["lib.rs".into()] },
                    false => TaskResult::Combined { onto: Commit(onto), commit: Commit(merged) },
                }
            }
            Task::Prepare { branch: name, .. } | Task::Copy { name, .. } => {
                TaskResult::Prepared { worktree: name.into() }
            }
            Task::Collect { branch, start, .. } => match self.branches[&branch].clone() {
                work if self.conflicts.contains(&format!("{start}+{work}").as_str()) => {
                    TaskResult::Conflicts { files: vec!["lib.rs".into()] }
                }
                work => TaskResult::Collected(Snapshot {
                    diff: DiffStat { files: u64::from(work != start.0), ..DiffStat::default() },
                    tree: work.clone(),
                    commit: Commit(work),
                    files: vec!["lib.rs".into()],
                    changed_tests: self.changed_tests.clone(),
                    changed_check: Vec::new(),
                }),
            },
            Task::Check { commit, commands, .. } => TaskResult::Checked {
                command: commands[0].clone(),
                end: CheckEnd::Exited(self.red.contains(&commit.0.as_str()).into()),
                log_tail: "1 test ran".into(),
            },
            Task::Publish { branch, to, .. } | Task::Advance { branch, to, .. } => {
                self.branches.insert(branch, to.0);
                TaskResult::Moved
            }
            Task::Propose { .. } => TaskResult::Proposed { url: "https://forge.test/1".into() },
        }
    }

    pub fn pass(&mut self, span: Duration) {
        self.world.now += span;
        self.world.benches.iter_mut().for_each(|bench| bench.pass(span));
        self.settle();
    }

    pub fn session(&mut self, name: &str) -> &mut Bench {
        self.world.bench(name)
    }

    pub fn reply(&mut self, session: &str, text: &str) {
        self.session(session).finish_turn(text);
        self.settle();
    }

    /// The job's agent leaves the files of that commit, and says that it is done.
    pub fn claim(&mut self, job: &str, work: &str) {
        self.branches.insert(self.job(job).branch(), work.to_owned());
        self.reply(job, DONE);
    }

    pub fn spend(&mut self, session: &str, tokens: u64) {
        self.session(session).see([Fact::Used(Usage::of_tokens(0, tokens))]);
        self.settle();
    }

    pub fn hear(&mut self, news: fn(JobId, Commit) -> RefNews, job: &str, of: &str) {
        self.run(AdvanceJobs { refs: &[news(self.job(job).id, commit(of))], ..AdvanceJobs::default() });
    }

    pub fn job(&self, name: &str) -> Arc<Job> {
        self.world.jobs.named(name).unwrap().clone()
    }

    pub fn goes_on(&self, job: &str) -> bool {
        self.world.jobs.goes_on([self.job(job).id])
    }

    /// Of all jobs in their order, such as `waiting after`.
    pub fn states(&self) -> Vec<String> {
        let state = |job: &Arc<Job>| match job.status.reason {
            Some(reason) => format!("{} {reason}", job.status.state),
            None => job.status.state.to_string(),
        };
        self.world.jobs.all().map(state).collect()
    }

    /// What its job has sent to the session.
    pub fn prompts(&mut self, session: &str) -> Vec<String> {
        let sent = self.session(session).ledger.iter().filter(|message| message.sender == Sender::Job);
        sent.map(|message| message.text.to_string()).collect()
    }

    pub fn checked(&self) -> Vec<&str> {
        self.tasks
            .iter()
            .filter_map(
                |task| if let Task::Check { commit, .. } = task { Some(commit.0.as_str()) } else { None },
            )
            .collect()
    }

    pub fn tip(&self) -> &str {
        &self.branches["dogwatch/jobs"]
    }
}
