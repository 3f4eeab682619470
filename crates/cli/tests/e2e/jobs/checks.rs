//! A check's process: what it is given, what it may do, and what becomes of it when things are killed.

use dogwatch_testkit::eventually;
use dogwatch_testkit::process::{self, Signal};
use serde_json::json;

use crate::support::*;

/// The processes of one run of a check or a set-up.
struct Run {
    shell: u32,
    /// In the background. A check's has lost its parent and its environment.
    stray: u32,
    worker: u32,
    holder: u32,
}

impl Dog<'_> {
    /// Its check passes on the base, and runs `script` on the job's commit.
    #[track_caller]
    fn add_checked_by(&self, name: &str, script: &str) {
        let (text, check) =
            (format!("Do it\nfirst: touch {name}"), format!("test -e {name} || exit 0; {script}"));
        self.ok(&["job", "add", &text, "--name", name, "--agent", "scripted", "--check", &check]);
    }

    /// The job `slow`, whose check notes its processes and then waits for the gate `go`.
    #[track_caller]
    fn add_slow_job(&self) {
        self.local_repository();
        let (gate, notes) = (self.gate("go"), self.sandbox.root().join("runs"));
        let stray = "$(env -i /bin/sh -c 'sleep 600 >&2 & echo $!')";
        let note = format!("echo $$ {stray} $PPID $(ps -o ppid= -p $PPID) >> {}", notes.display());
        self.add_checked_by("slow", &format!("echo begun; {note}; cat {}; echo ended", gate.display()));
    }

    fn runs(&self) -> Vec<Run> {
        let notes = std::fs::read_to_string(self.sandbox.root().join("runs")).unwrap_or_default();
        let run = |line: &str| {
            let pids: Vec<u32> = line.split_whitespace().map(|pid| pid.parse().unwrap()).collect();
            Run { shell: pids[0], stray: pids[1], worker: pids[2], holder: pids[3] }
        };
        notes.lines().map(run).collect()
    }

    /// They count from 1.
    #[track_caller]
    fn run_number(&self, number: usize) -> Run {
        eventually("the check to start", || self.runs().into_iter().nth(number - 1))
    }
}

scripted!(a_check_outlives_a_killed_daemon_and_is_not_run_twice, |dog| {
    dog.add_slow_job();
    let run = dog.run_number(1);
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    eventually("its output so far", || (dog.ok(&["job", "log", "slow"]) == "begun").then_some(()));

    dog.open_gate("go");

    assert!(dog.jobs_settle());
    assert_eq!((dog.runs().len(), dog.ok(&["job", "log", "slow"]).as_str()), (1, "begun\nended"));
    assert!(!process::is_alive(run.stray));
    eventually("no task to be left", || files_in(dog.state().join("jobs/tasks")).is_empty().then_some(()));
});

scripted!(the_result_of_a_check_that_ended_with_no_daemon_is_found, |dog| {
    dog.add_slow_job();
    let run = dog.run_number(1);
    dog.kill_daemon();
    dog.open_gate("go");
    process::wait_until_gone(run.holder);

    assert!(dog.jobs_settle());
    assert_eq!(dog.runs().len(), 1);
});

scripted!(a_killed_check_is_run_again_once_its_leftovers_are_ended, |dog| {
    dog.add_slow_job();
    let kills: [fn(&Run); 3] =
        [|run| process::signal(run.shell, Signal::TERM), |run| kill(run.worker), |run| kill(run.holder)];
    for (done, kill) in kills.iter().enumerate() {
        let run = dog.run_number(done + 1);
        kill(&run);
        dog.run_number(done + 2);
        assert_eq!([run.shell, run.stray, run.worker].map(process::is_alive), [false; 3], "kill {done}");
    }
    dog.open_gate("go");

    assert!(dog.jobs_settle());
    assert_fits(&dog.job("slow"), json!({"rounds": 0}));
    assert_eq!(dog.runs().len(), 4);
});

scripted!(a_check_that_is_killed_again_and_again_calls_a_person_even_across_daemons, |dog| {
    dog.add_slow_job();
    for number in 1..=4 {
        let run = dog.run_number(number);
        dog.kill_daemon();
        let all = [run.holder, run.worker, run.shell, run.stray];
        all.iter().for_each(|&pid| process::signal(pid, Signal::STOP));
        all.into_iter().rev().for_each(process::kill9);
        dog.ok(&["daemon", "start"]);
    }

    let job = dog.job_becomes("slow", json!({"state": "needs_you", "rounds": 0}));

    assert_has(&job.to_string(), "the check was killed 4 times");
    assert_eq!(dog.runs().len(), 4);
});

scripted!(a_check_that_runs_past_its_time_is_ended_and_has_failed, |dog| {
    dog.configure("[jobs]\ncheck_timeout = '10s'\nmax_rounds = 0");
    dog.add_slow_job();

    let job = dog.job_becomes("slow", json!({"state": "needs_you"}));

    assert_eq!(job["check"]["result"], "timed_out");
    let [run] = &dog.runs()[..] else { panic!("not one run") };
    assert_eq!([run.shell, run.stray].map(process::is_alive), [false; 2]);
    assert_eq!(dog.ok(&["job", "log", "slow"]), "begun");
});

scripted!(the_check_of_a_cancelled_job_is_ended, |dog| {
    dog.add_slow_job();
    let run = dog.run_number(1);

    dog.ok(&["job", "cancel", "slow"]);

    [run.shell, run.stray, run.worker, run.holder].into_iter().for_each(process::wait_until_gone);
    eventually("no task to be left", || files_in(dog.state().join("jobs/tasks")).is_empty().then_some(()));
    assert_eq!(dog.runs().len(), 1);
});

scripted!(a_check_has_the_powers_of_an_agent_and_its_log_has_no_keys, |dog| {
    dog.local_repository();
    dog.sandbox.set_env("SERVICE_TOKEN", "t0k3n-8f3a91c7d2e4");
    let tries = "dogwatch job cancel sly; env -u DOGWATCH_RUN dogwatch job cancel sly; dogwatch daemon stop";
    dog.add_checked_by(
        "sly",
        &format!(r#"{tries}; cat; test -t 1 || printf '\033[1m%s\n' "$SERVICE_TOKEN""#),
    );

    assert!(dog.jobs_settle());

    let log = dog.ok(&["job", "log", "sly"]);
    assert_eq!(log.matches("only a person can").count(), 3, "{log}");
    assert!(log.ends_with("\n[hidden]"), "{log}");
    assert!(!dog.job("sly").to_string().contains("8f3a91c7d2e4"));
});

scripted!(a_check_gets_the_projects_files_and_set_up_and_keeps_its_caches, |dog| {
    dog.local_repository();
    dog.sh(".", "echo local > src/settings; echo .cache >> .git/info/exclude");
    let project = "copy = ['src/settings']\nsetup = 'test ! -e unbuildable && mkdir -p .cache && echo built >> .cache/a'";
    dog.configure(&format!(
        "[jobs]\nmax_rounds = 0\n[projects.'{}']\n{project}",
        dog.sandbox.work().display()
    ));
    let add = |name: &str, script: &str| {
        let (text, check) =
            (format!("Do it\nfirst: {script}"), "ls; cat settings ../.cache/a; touch litter build");
        dog.ok(&[
            "job", "add", &text, "--name", name, "--agent", "scripted", "--check", check, "--cwd", "src",
        ]);
    };

    add("good", "cp settings seen");
    assert!(dog.jobs_settle());
    add("bad", "touch ../unbuildable");
    assert!(!dog.jobs_settle());

    let log = dog.ok(&["job", "log", "good"]);
    assert!(log.ends_with("litter build\ncode.txt\nseen\nsettings\nlocal\nbuilt\nbuilt"), "{log}");
    assert_eq!(dog.sh(".", "git diff --name-only main dogwatch-jobs/good"), "src/seen");
    assert_eq!(dog.job("bad")["check"]["result"], "failed");
    assert_has(&dog.ok(&["job", "log", "bad"]), "the project's `setup` failed with exit code 1");
});

scripted!(a_diff_shows_the_work_so_far_and_then_the_commit_with_its_flags, |dog| {
    dog.sandbox.write("tests/old.py", "def test_a():\n    assert a()\n");
    dog.sandbox.write("tests/kept.py", "def test_b():\n    assert b()\n");
    dog.repository_for_jobs();
    let edits = "rm tests/old.py; echo 'def test_c(): pass' >> tests/kept.py; echo '# x' >> check.sh; echo fresh > new";
    dog.add_job("edit", &format!("first: {edits}; cat {}", dog.gate("go").display()), &[]);
    eventually("the work so far", || dog.ok(&["job", "diff", "edit"]).contains("+fresh").then_some(()));
    dog.open_gate("go");
    assert!(dog.jobs_settle());

    dog.ok(&["daemon", "stop"]);

    assert_eq!(dog.ok(&["job", "diff", "edit"]), dog.sh(".", "git diff main dogwatch-jobs/edit"));
    assert_fits(&dog.job("edit"), json!({"changed_tests": ["tests/old.py"], "changed_check": ["check.sh"]}));
});

scripted!(a_set_up_outlives_a_killed_daemon_and_never_runs_beside_its_earlier_try, |dog| {
    dog.local_repository();
    let (gate, notes) = (dog.gate("go"), dog.sandbox.root().join("runs"));
    let note = format!("sleep 600 & echo $$ $! $PPID 0 >> {}", notes.display());
    let setup = format!("{note}; read -r line < {}; kill $!", gate.display());
    dog.configure(&format!("[projects.'{}']\nsetup = '{setup}'", dog.sandbox.work().display()));
    dog.ok(&["job", "add", "Do it\nfirst: touch done", "--agent", "scripted"]);

    let first = dog.run_number(1);
    kill(first.worker);
    dog.run_number(2);
    assert!(!process::is_alive(first.stray));
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    dog.open_gate("go");

    assert!(dog.jobs_settle());
    assert_eq!(dog.runs().len(), 2);
});
