//! One round: a new machine with a repository, a backlog that is added and done under faults, and no person.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Output;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fs, thread};

use dogwatch_api::Event;
use dogwatch_testkit::coder::{self, Assignment, CheckRun, Look};
use dogwatch_testkit::{Gate, Machine, Network, Reply, Request, Sandbox, eventually};
use fastrand::Rng;

use super::backlog::{self, BATCHES, Job};
use super::faults;
use super::record::{Exchange, Record, Repository};
use crate::census::Census;
use crate::record::{Time, now};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(2);
/// With no request and no check for this long, the round is judged as it stands.
const LONGEST_STANDSTILL: Time = 150_000;
const CHECK_SECONDS: f32 = 0.4;
/// For the jobs with a budget. Nothing counts tokens while the daemon is down, which is for less than this.
const TIME_TO_REPLY: Duration = Duration::from_secs(5);
const PERSONS_WORK: &str = "git reflog main; git status --short --branch; git diff";
/// Retries and rounds are out of the way, so that every job that can be done has to be, and waits are short.
const CONFIG: &str = "[watch]\nkeep_awake = false\n[jobs]\nmax_rounds = 20\n\
    [recovery]\nmax_attempts = 100\nmax_continues = 100\nstable_after = '3s'\nbackoff = '200ms'\ntick = '1s'\n";

pub struct Stage {
    pub machine: Machine,
    pub census: Mutex<Census>,
    record: Arc<Mutex<Record>>,
    /// One for each exchange, which opens when its reply has been sent.
    replies: Arc<Mutex<Vec<Gate>>>,
}

pub fn play(sandbox: &Sandbox, seed: u64, size: usize) -> Record {
    let mut rng = Rng::with_seed(seed);
    let backlog = backlog::generate(&mut rng, size);
    let stage = Stage::set(Network::new(sandbox).machine("host"), backlog.clone(), rng.fork());
    let before = stage.shell(PERSONS_WORK);
    thread::scope(|scope| {
        let acts = scope.spawn(|| {
            thread::scope(|scope| {
                let night = scope.spawn(|| {
                    backlog.iter().for_each(|job| stage.add(job));
                    stage.wait_until_settled();
                });
                faults::harass(&stage, rng, || night.is_finished());
            });
            // The last fault may have come after the end.
            stage.wait_until_settled();
        });
        while !acts.is_finished() {
            stage.census.lock().unwrap().take();
            thread::sleep(CENSUS_INTERVAL);
        }
    });
    stage.hear_dogwatch();
    stage.machine.cut_power();
    stage.machine.boot();

    let repository =
        Repository { is_touched: stage.shell(PERSONS_WORK) != before, ..stage.read_repository() };
    let mut record = Record { repository, checks: stage.checks(), ..stage.record().clone() };
    for (exchange, sent) in record.exchanges.iter_mut().zip(&*stage.replies.lock().unwrap()) {
        exchange.is_served = sent.is_open();
    }
    record.agents = stage.census.into_inner().unwrap().into_lives();
    record.agents.retain(|life| life.is_agent);
    record
}

impl Stage {
    fn set(machine: Machine, backlog: Vec<Job>, mut rng: Rng) -> Self {
        let home = machine.sandbox.home().join("dogwatch");
        let stage = Self {
            census: Mutex::new(Census::new(home.join("worktrees"), 1)),
            record: Arc::new(Mutex::new(Record { backlog, ..Record::default() })),
            replies: Arc::default(),
            machine,
        };
        let sandbox = &stage.machine.sandbox;
        sandbox.write(home.join("config.toml"), CONFIG);
        sandbox.keep_on_failure(home.join("state/daemon.log"));
        sandbox.write(sandbox.home().join(".gitconfig"), "[user]\nname = test\nemail = test@localhost\n");
        sandbox.write("check.sh", coder::check(&stage.notes(), CHECK_SECONDS));
        sandbox.write("src/first", "first\n");
        stage.shell("git init -qb main; git add .; git commit -qm first; echo mine >> src/first");

        let (record, replies) = (Arc::clone(&stage.record), Arc::clone(&stage.replies));
        sandbox.model().answer_with(move |request| {
            let (mut record, reply, sent) = (record.lock().unwrap(), coder::reply(request), Gate::new());
            let exchange = exchange_of(request, &reply);
            let has_a_budget =
                record.backlog.iter().any(|job| job.name() == exchange.job && job.has_a_budget());
            let pause = if has_a_budget { TIME_TO_REPLY } else { Duration::from_millis(rng.u64(..400)) };
            record.exchanges.push(exchange);
            replies.lock().unwrap().push(sent.clone());
            Reply::Delayed { pause, reply: reply.into(), sent }
        });
        stage
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    pub fn requests(&self) -> usize {
        self.record().exchanges.len()
    }

    fn notes(&self) -> PathBuf {
        self.machine.sandbox.root().join("checked")
    }

    fn checks(&self) -> Vec<CheckRun> {
        CheckRun::all_in(&self.notes())
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.machine.sandbox.command(PROGRAM).args(arguments).output().unwrap()
    }

    /// Repeats a command that a fault may cut short, until it succeeds.
    pub fn insist(&self, arguments: &[&str]) -> String {
        eventually(&format!("{arguments:?} to succeed"), || {
            let output = self.run(arguments);
            if !output.status.success() {
                eprint!("{}", String::from_utf8_lossy(&output.stderr));
            }
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
        })
    }

    fn shell(&self, commands: &str) -> String {
        let output = self.machine.sandbox.command("sh").args(["-ec", commands]).output().unwrap();
        assert!(output.status.success(), "{commands}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// By an import, which may be repeated.
    fn add(&self, job: &Job) {
        let file = self.machine.sandbox.write("../job.jsonl", job.line());
        let flags = job.flags();
        let command =
            ["job", "import", file.to_str().unwrap()].into_iter().chain(flags.iter().map(String::as_str));
        self.insist(&Vec::from_iter(command));
    }

    /// dogwatch's word only ends the round. If it says so too soon, the judge finds jobs undone.
    fn wait_until_settled(&self) {
        let began = now();
        loop {
            thread::sleep(BETWEEN_QUESTIONS);
            let last_request = self.record().exchanges.last().map(|exchange| exchange.at);
            let last_move = last_request.max(self.checks().last().map(|run| run.ended_at));
            if last_move.unwrap_or(began) + LONGEST_STANDSTILL < now() {
                return;
            }
            // The command would start a daemon, and so cut its absence short.
            if self.census.lock().unwrap().find(faults::is_daemon).is_some() {
                let output = self.run(&["job", "wait", "--json", "--timeout", "0"]);
                if matches!(output.status.code(), Some(0 | 1)) && output.stdout.starts_with(b"[") {
                    return;
                }
            }
        }
    }

    fn hear_dogwatch(&self) {
        let claims = serde_json::from_str(&self.insist(&["jobs", "--all", "--json"])).unwrap();
        let events = self.insist(&["events", "--json"]);
        let event = |line| {
            let Event { at, session, fields, summary, .. } = serde_json::from_str(line).unwrap();
            let job = fields.get("job").and_then(|job| job.as_str()).map(str::to_owned);
            (at.as_millisecond().unsigned_abs(), job.or(session).unwrap_or("-".to_owned()), summary)
        };
        let log = fs::read_to_string(self.machine.sandbox.home().join("dogwatch/state/daemon.log"));
        let mut record = self.record();
        (record.claims, record.events) = (claims, events.lines().map(event).collect());
        record.daemon_log = log.unwrap_or_default();
    }

    fn read_repository(&self) -> Repository {
        let table = |command: &str| -> Vec<(String, Vec<String>)> {
            let row = |line: &str| {
                let mut words = line.split(' ').map(str::to_owned);
                (words.next().unwrap_or_default(), words.collect())
            };
            self.shell(command).lines().map(row).collect()
        };
        let tips = table("git branch --format='%(refname:short) %(objectname)'");
        let tips = BTreeMap::from_iter(tips.into_iter().map(|(branch, commit)| (branch, commit.concat())));
        let parents = table("git rev-list --all --reflog --parents").into_iter().collect();
        let mut repository = Repository { parents, ..Repository::default() };
        for branch in
            BATCHES.map(|batch| format!("dogwatch/{batch}")).iter().filter(|it| tips.contains_key(*it))
        {
            let moves = table(&format!(
                "git reflog --date=unix --format='%H %gd' {branch} | sed 's/ .*{{/ /; s/}}//'"
            ));
            let end_of = |second: Vec<String>| second.concat().parse::<Time>().unwrap() * 1000 + 999;
            repository.moves.extend(moves.into_iter().map(|(commit, second)| (commit, end_of(second))));
            for (file, words) in
                table(&format!("git grep . {branch} -- src | sed 's|:src/\\([^:]*\\):|:\\1 |'"))
            {
                repository.words.entry(file).or_default().extend(words);
            }
        }
        Repository { tips, ..repository }
    }
}

fn exchange_of(request: &Request, reply: &Reply) -> Exchange {
    let look = request.tool_results.first().and_then(|result| Look::in_result(result));
    Exchange {
        at: now(),
        job: Assignment::of(request).map_or("-".to_owned(), |assignment| assignment.name),
        is_review: coder::is_review(request),
        conversation: request.conversation.clone(),
        briefs: Assignment::all_in(request).count(),
        is_opening: Assignment::of(request)
            .is_some_and(|assignment| request.text.contains(&assignment.line())),
        prompt: request.text.clone(),
        sight: look.map(|look| (look.commit, look.files.into_keys().collect())),
        reply: format!("{reply:?}"),
        is_served: false,
    }
}
