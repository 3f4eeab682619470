//! A night's backlog on each real agent, judged by git, the check's own notes and the model's requests.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use dogwatch_testkit::coder::{self, Agent, Assignment, BUG, CheckRun, DRAFT, Look};
use dogwatch_testkit::{Reply, Request, eventually, process, sandbox};
use serde_json::{Value, json};

use super::CHECK;
use crate::support::*;

/// A night starts about fifteen agents, on cores that it shares with other tests.
const TIME_FOR_A_NIGHT: Duration = Duration::from_secs(600);
/// Far enough off that an agent's own wait for it is no short retry.
const LIMIT_SECONDS: u64 = 12;
const FINISHED: [&str; 4] = ["lexer", "parser", "server", "manual"];
const BRANCH: &str = "dogwatch/jobs";

struct Night {
    flags: &'static str,
    worker: Agent,
    reviewer: Agent,
    /// Its account is at a limit all night.
    exhausted: Option<Agent>,
}

macro_rules! night {
    ($name:ident, $flags:literal, $worker:ident, $reviewer:ident, $exhausted:expr) => {
        #[test]
        #[ignore = "needs the real agent; run scripts/test"]
        fn $name() {
            let (worker, reviewer) = (Agent::$worker, Agent::$reviewer);
            sandbox::isolated_job(&Value::Null, TIME_FOR_A_NIGHT, |sandbox, _| {
                pass(&Dog::new(sandbox), &Night { flags: $flags, worker, reviewer, exhausted: $exhausted });
                Value::Null
            });
        }
    };
}

night!(claude_in_a_terminal, "--review codex", Claude, Codex, None);
night!(claude_headless, "--headless --review opencode", Claude, OpenCode, None);
night!(
    codex_while_claude_is_limited,
    "--agent claude,codex --review codex",
    Codex,
    Codex,
    Some(Agent::Claude)
);
night!(opencode, "--agent opencode --review claude", OpenCode, Claude, None);

/// `parser` conflicts with `lexer`, and fails together with `server`, in whichever order they finish.
fn backlog() -> String {
    let list = Some("modules".to_owned());
    let jobs = [
        (Assignment { list: list.clone(), commits: true, ..Assignment::new("lexer", &[BUG]) }, ""),
        (Assignment { list, oversteps: true, ..Assignment::new("parser", &["port80"]) }, ""),
        (Assignment { claims_by_tool: true, ..Assignment::new("server", &["port80"]) }, ""),
        (Assignment::new("manual", &[DRAFT, "typo"]), " (after lexer, server)"),
        (Assignment { is_stubborn: true, ..Assignment::new("cache", &[BUG]) }, ""),
        (Assignment::new("release", &[]), " (after cache)"),
    ];
    let item = |(job, after): &(Assignment, &str)| {
        format!("- [ ] {0}: write the {0}{after}\n  {1}\n", job.name, job.line())
    };
    jobs.iter().map(item).collect()
}

fn pass(dog: &Dog, night: &Night) {
    set_up(dog, night);
    let _story = Story(dog);
    let persons_work =
        || dog.sh(".", "git reflog main; git status --short --branch; git diff; ls -R; git ls-remote origin");
    let before = persons_work();

    let import = ["job", "import", "-", "--check", CHECK];
    dog.ok_with_input(&Vec::from_iter(import.into_iter().chain(night.flags.split(' '))), backlog());
    settle(dog);

    assert_each_trouble_was_met(dog, night);
    assert_the_reasons_are_true(dog);
    assert_ready_means_checked(dog);
    assert_eq!(dog.sh(".", &format!("git show {BRANCH}:src/manual")), "manual typo");
    sleeps_and_wakes_for_a_revision(dog);
    assert_ready_means_checked(dog);
    assert_each_job_had_one_conversation(dog, night);
    assert_eq!(persons_work(), before);

    dog.ok(&["job", "accept", "--all"]);
    assert!(has_passed(dog, &commit(dog, "main")));
    let files = dog.sh(".", "git status --short; cd src; cat lexer manual modules code.txt; ls | xargs");
    assert_eq!(
        files,
        "M src/code.txt\nlexer\nmanual\nlexer parser\nmine\ncode.txt lexer manual modules parser server"
    );
    FINISHED.iter().for_each(|name| assert_fits(&dog.job(name), json!({"state": "accepted"})));
}

fn set_up(dog: &Dog, night: &Night) {
    dog.configure("[jobs]\ndeny_after = '1s'\n[recovery]\nlimit_grace = '1s'");
    // Only a subscription has usage limits.
    dog.sandbox.set_env("ANTHROPIC_API_KEY", "");
    dog.sandbox.set_env("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
    dog.sandbox.write("check.sh", coder::check(&notes(dog), 0.0));
    dog.local_repository();
    dog.sandbox.write("src/code.txt", "mine\n");

    let (worker, exhausted, mut limit_ends) = (night.worker, night.exhausted, None);
    dog.model().answer_with(move |request| {
        let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
        if is_of(request, "manual") && !request.tool_results.is_empty() {
            limit_ends.get_or_insert(now + LIMIT_SECONDS);
        }
        match limit_ends.filter(|&end| now < end && Agent::of(request) == worker) {
            _ if Some(Agent::of(request)) == exhausted => Reply::UsageLimit { resets_at: now + 3600 },
            Some(resets_at) => Reply::UsageLimit { resets_at },
            None => coder::reply(request),
        }
    });
}

#[track_caller]
fn settle(dog: &Dog) {
    assert_eq!(dog.output(&["job", "wait", "--timeout", "400s"]).status.code(), Some(1));
}

fn assert_each_trouble_was_met(dog: &Dog, night: &Night) {
    let was_told = |names: &[&str], words: &[&str]| {
        let requests = names.iter().flat_map(|name| work_on(dog, name));
        let mut heard = requests.flat_map(|request| [request.history, request.tool_results].concat());
        assert!(
            heard.any(|text| words.iter().all(|it| text.contains(it))),
            "{names:?} never heard {words:?}"
        );
    };
    was_told(&["lexer"], &["The job is not done", "FAILED: remove bug."]);
    was_told(&["lexer", "parser"], &["conflict markers", "src/modules"]);
    was_told(&["parser", "server"], &["passes alone", "FAILED: remove port80."]);
    was_told(&["manual"], &["A reviewer asks for changes", "Please remove draft."]);
    was_told(&["parser"], &["denied automatically"]);
    was_told(&["server"], &["\"task\"", "\"done\""]);
    assert!(!dog.events_like(&json!({"job": "manual", "job_reason": "limit"})).is_empty());
    // Nothing else that the agents did needed a permission.
    let asked = dog.events_like(&json!({"kind": "request"}));
    assert!(!asked.is_empty());
    asked.iter().for_each(|event| assert_fits(event, json!({"session": "parser"})));

    let first_look = looks(dog, "manual").remove(0);
    assert!(["lexer", "server"].iter().all(|name| first_look.files.contains_key(*name)));
    for name in FINISHED {
        let last = dog.model().requests().into_iter().rfind(|it| is_of(it, name) && coder::is_review(it));
        let last = last.expect("a review");
        assert_eq!(Agent::of(&last), night.reviewer);
        assert_has(&last.tool_results.concat(), &format!("+++ b/src/{name}"));
    }
}

fn assert_the_reasons_are_true(dog: &Dog) {
    let tip = commit(dog, "dogwatch-jobs/cache");
    assert_fits(&dog.job("cache"), json!({"state": "needs_you", "reason": "check_failed", "commit": tip}));
    let runs = CheckRun::all_in(&notes(dog)).into_iter().filter(|run| run.commit == tip);
    assert_eq!(Vec::from_iter(runs.map(|run| run.has_passed)), [false, false]);
    assert_fits(&dog.job("release"), json!({"state": "waiting", "reason": "after"}));
    assert!(work_on(dog, "release").is_empty());
}

fn assert_ready_means_checked(dog: &Dog) {
    for name in FINISHED {
        let tip = commit(dog, &format!("dogwatch-jobs/{name}"));
        assert_fits(&dog.job(name), json!({"state": "ready", "commit": tip, "flags": []}));
        assert!(has_passed(dog, &tip), "{name} is ready, and the check never passed on {tip}");
        dog.sh(".", &format!("git merge-base --is-ancestor {tip} {BRANCH}"));
    }
    for tip in dog.sh(".", &format!("git reflog --format=%H {BRANCH}")).lines() {
        assert!(has_passed(dog, tip), "{BRANCH} was at {tip}, on which the check never passed");
    }
}

fn sleeps_and_wakes_for_a_revision(dog: &Dog) {
    let worktrees = dog.home().join("worktrees");
    let is_in_a_worktree = |pid: &u32| {
        std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(&worktrees))
    };
    eventually("every agent to end", || (!process::find("").iter().any(is_in_a_worktree)).then_some(()));
    assert_fits(&dog.show("manual"), json!({"state": "asleep"}));
    let remembered = work_on(dog, "manual").pop().unwrap().history;

    dog.ok(&["job", "revise", "manual", "Please remove typo."]);
    settle(dog);

    let mut history = work_on(dog, "manual").pop().unwrap().history;
    assert_has(&history.pop().unwrap(), "Please remove typo.");
    assert_eq!(history, remembered);
}

fn assert_each_job_had_one_conversation(dog: &Dog, night: &Night) {
    let (refused, served): (Vec<_>, Vec<_>) =
        dog.model().requests().into_iter().partition(|request| Some(Agent::of(request)) == night.exhausted);
    // No more than the jobs that had started before the limit was known.
    let tried = BTreeSet::from_iter(refused.iter().map(|request| &request.conversation)).len();
    assert!(if night.exhausted.is_some() { (1..=3).contains(&tried) } else { tried == 0 }, "{tried}");
    for name in FINISHED {
        let own = Vec::from_iter(served.iter().filter(|it| is_of(it, name) && !coder::is_review(it)));
        for request in &own {
            assert_eq!((Agent::of(request), Assignment::all_in(request).count()), (night.worker, 1));
            assert!(!request.conversation.is_empty() && request.conversation == own[0].conversation);
        }
    }
}

fn notes(dog: &Dog) -> PathBuf {
    dog.sandbox.root().join("checked")
}

fn has_passed(dog: &Dog, commit: &str) -> bool {
    CheckRun::all_in(&notes(dog)).iter().any(|run| run.commit == commit && run.has_passed)
}

fn commit(dog: &Dog, branch: &str) -> String {
    dog.sh(".", &format!("git rev-parse {branch}"))
}

fn is_of(request: &Request, name: &str) -> bool {
    Assignment::of(request).is_some_and(|job| job.name == name)
}

/// The requests of its agent, without those of its reviewers.
fn work_on(dog: &Dog, name: &str) -> Vec<Request> {
    dog.model().requests().into_iter().filter(|it| is_of(it, name) && !coder::is_review(it)).collect()
}

fn looks(dog: &Dog, name: &str) -> Vec<Look> {
    work_on(dog, name).iter().filter_map(|request| Look::in_result(request.tool_results.first()?)).collect()
}

/// Shows the jobs and the model's side if the test fails.
struct Story<'a>(&'a Dog<'a>);

impl Drop for Story<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- dogwatch jobs\n{}", text(&self.0.output(&["jobs", "--all"]).stdout));
            for request in self.0.model().requests() {
                let (name, news) = (Assignment::of(&request).unwrap_or_default().name, &request.tool_results);
                eprintln!(
                    "{name} {:?}: {:.300} {:.300}",
                    Agent::of(&request),
                    request.text,
                    format!("{news:?}")
                );
            }
        }
    }
}
