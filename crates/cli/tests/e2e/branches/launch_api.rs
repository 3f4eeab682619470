//! Worktrees and issues through the API alone, launches that are cut short, and who may ask for one.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use dogwatch_api::{Client, Code, Error, LaunchEvent, NewSession, RemovalQuery, Updates};
use dogwatch_testkit::{eventually, process};
use serde_json::json;
use tokio::io::AsyncBufReadExt;

use super::github::on_github;
use super::github_mock::TOKEN;
use super::worktrees::configure_project;
use crate::support::*;

/// It prints its pid, leaves a file, and never ends unless the project has a file `ready`.
const SLOW_SETUP: &str =
    r#"setup = 'test -e "$DOGWATCH_PROJECT/ready" || { echo kept > notes; echo $$; exec sleep 600; }'"#;

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

fn client(dog: &Dog) -> Client {
    dog.ok(&["daemon", "start"]);
    Client::at(dog.state().join("daemon.sock"))
}

/// For a scripted session, with the environment that a command would have and some more.
fn request(dog: &Dog, more: &[(&str, &str)]) -> NewSession {
    let command = dog.command(&[]);
    let env = command.get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str()));
    NewSession {
        agent: "scripted".to_owned(),
        cwd: dog.sandbox.work().to_owned(),
        headless: Some(true),
        env: env.chain(more.iter().copied()).map(|(name, value)| (name.into(), value.into())).collect(),
        ..NewSession::default()
    }
}

fn on_branch(dog: &Dog) -> NewSession {
    NewSession { branch: Some(S.to_owned()), ..request(dog, &[]) }
}

fn tree(dog: &Dog) -> PathBuf {
    dog.home().join("worktrees/work").join(S)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(answer: Result<T, Error>, code: Code, words: &str) {
    let Err(Error::Refused(problem)) = answer else { panic!("{answer:?}") };
    assert!(problem.is(code) && problem.error.contains(words), "{problem:?}");
}

async fn pid_of_setup(events: &mut Updates) -> u32 {
    loop {
        match events.next().await.unwrap().unwrap() {
            LaunchEvent::Output { text } => return text.trim().parse().unwrap(),
            LaunchEvent::Notice { .. } => {}
            other => panic!("{other:?}"),
        }
    }
}

/// Returns while the set-up is running, with its pid.
fn run_slow_setup(dog: &Dog, setup: &str) -> (Child, u32) {
    dog.local_repository();
    configure_project(dog, setup);
    let mut run = dog.command(&["run", "scripted", "--headless", "--worktree", S]);
    let mut run = run.stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(run.stderr.as_mut().unwrap()).lines();
    let pid = lines.map_while(Result::ok).find_map(|line| line.parse().ok()).unwrap();
    (run, pid)
}

fn assert_ends_and_can_be_retried(dog: &Dog, setup: u32) {
    process::wait_until_gone(setup);
    let client = client(dog);
    assert_eq!(dog.json(&["ls", "--all"]), json!([]));
    dog.sh(".", "touch ready");
    let session = eventually("the worktree to be free", || block_on(client.create(&on_branch(dog))).ok());
    assert_eq!(fs::read_to_string(session.cwd.join("notes")).unwrap(), "kept\n");
}

scripted!(a_posted_session_gets_a_worktree_that_is_set_up_with_its_environment_and_umask, |dog| {
    dog.local_repository();
    configure_project(dog, "setup = 'echo $FLAVOUR > .env'");
    let client = client(dog);
    let new = NewSession {
        worktree: Some(true),
        name: Some(S.to_owned()),
        umask: Some(0o077),
        ..request(dog, &[("FLAVOUR", "mint")])
    };

    let plan = block_on(client.plan_launch(&new)).unwrap().worktree.unwrap();
    assert_eq!((plan.path, plan.branch.new_from.as_deref()), (tree(dog), Some("origin/main")));
    assert!(!tree(dog).exists());

    assert_eq!(block_on(client.create(&new)).unwrap().cwd, tree(dog));
    assert_eq!(dog.sh(tree(dog), "cat .env"), "mint");
    for file in [".env", "src/code.txt"] {
        assert_eq!(tree(dog).join(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_refused(block_on(client.create(&on_branch(dog))), Code::Conflict, "s is working on the branch s");

    let remove = |stop| block_on(client.remove(S, RemovalQuery { stop, ..RemovalQuery::default() }));
    assert_refused(remove(false), Code::Conflict, "running");
    dog.sh(tree(dog), "touch work");
    assert_refused(remove(true), Code::Conflict, "untracked");
    assert!(dog.show(S)["pid"].is_number());
    dog.sh(tree(dog), "rm work");
    remove(true).unwrap();
    assert!(!tree(dog).exists());
});

scripted!(a_posted_issue_is_read_with_the_requests_token, |dog| {
    let github = on_github(dog, "");
    github.put(
        "/issues/7",
        json!({"title": "Slow", "body": "Very.", "state": "closed", "html_url": "https://x/7"}),
    );
    let client = client(dog);
    let new = |token| NewSession { issue: Some(7), ..request(dog, &[("GH_TOKEN", token)]) };
    assert_refused(block_on(client.create(&new("old"))), Code::Invalid, "refused the login");
    let plan = block_on(client.plan_launch(&new(TOKEN))).unwrap().worktree.unwrap();
    assert_eq!(plan.notices, ["issue #7 is closed"]);
    assert_eq!(block_on(client.create(&new(TOKEN))).unwrap().name, "issue-7-slow");
    assert_has(dog.messages("issue-7-slow")[0]["text"].as_str().unwrap(), "Very.");
});

scripted!(a_launch_streams_a_failed_setups_output_and_then_the_failure, |dog| {
    dog.local_repository();
    configure_project(dog, "setup = 'echo one; echo two >&2; exit 3'");
    let (client, mut printed) = (client(dog), String::new());
    let problem = block_on(async {
        let mut events = client.launch(&on_branch(dog)).await.unwrap();
        loop {
            match events.next().await.unwrap().unwrap() {
                LaunchEvent::Notice { text } | LaunchEvent::Output { text } => printed += &text,
                LaunchEvent::Failed { problem } => break problem,
                other => panic!("{other:?}"),
            }
        }
    });
    assert!(printed.ends_with("new from origin/mainone\ntwo\n"), "{printed}");
    assert_has(&problem.error, "failed (exit status: 3); the worktree is kept");
});

scripted!(a_setup_holds_up_no_other_session_and_ends_when_its_client_hangs_up, |dog| {
    dog.local_repository();
    configure_project(dog, SLOW_SETUP);
    let client = client(dog);
    let setup = block_on(async {
        let mut events = client.launch(&on_branch(dog)).await.unwrap();
        let setup = pid_of_setup(&mut events).await;
        assert_refused(client.create(&on_branch(dog)).await, Code::Invalid, "is being set up");
        let other = client.create(&request(dog, &[])).await.unwrap();
        client.remove(&other.name, RemovalQuery { stop: true, ..RemovalQuery::default() }).await.unwrap();
        assert!(process::is_alive(setup));
        setup
    });
    assert_ends_and_can_be_retried(dog, setup);
});

scripted!(ctrl_c_at_run_ends_the_setup, |dog| {
    let (mut run, setup) = run_slow_setup(dog, SLOW_SETUP);
    process::signal(run.id(), process::Signal::INT);
    assert!(!run.wait().unwrap().success());
    assert_ends_and_can_be_retried(dog, setup);
});

scripted!(a_retry_at_once_waits_for_a_cancelled_setup_that_is_slow_to_end, |dog| {
    let stubborn = SLOW_SETUP.replace("echo $$;", r#"trap "" INT TERM; echo $$;"#);
    let (mut run, setup) = run_slow_setup(dog, &stubborn);
    process::signal(run.id(), process::Signal::INT);
    run.wait().unwrap();
    dog.sh(".", "touch ready");
    dog.ok(&["run", "scripted", "--headless", "--worktree", S]);
    process::wait_until_gone(setup);
});

scripted!(a_daemon_that_dies_during_a_setup_takes_it_along_and_loses_no_file, |dog| {
    let (run, setup) = run_slow_setup(dog, SLOW_SETUP);
    dog.kill_daemon();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&text(&output.stderr), "the daemon went away during the launch");
    assert_ends_and_can_be_retried(dog, setup);
});

scripted!(what_a_setup_leaves_in_the_background_runs_on_and_may_print, |dog| {
    dog.local_repository();
    configure_project(dog, "setup = '(until test -e go; do sleep 0.1; done; echo late && touch printed) &'");
    block_on(client(dog).create(&on_branch(dog))).unwrap();
    dog.sh(tree(dog), "touch go");
    eventually("it to print", || tree(dog).join("printed").exists().then_some(()));
});

scripted!(the_daemon_runs_nothing_for_an_agent_whose_own_command_does_the_setup, |dog| {
    dog.local_repository();
    configure_project(dog, "setup = 'dogwatch auto off; true'");
    dog.start_scripted("starter", &[]);
    block_on(async {
        // The bridge passes requests on, so that they come from a process inside the session.
        let mut bridge = tokio::process::Command::from(dog.inside("starter", &["bridge"]));
        let mut bridge = bridge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut greeting) =
            (tokio::io::BufReader::new(bridge.stdout.take().unwrap()), String::new());
        while greeting.trim().is_empty() {
            assert_ne!(output.read_line(&mut greeting).await.unwrap(), 0);
        }
        let (agent, connection) =
            Client::sharing(tokio::io::join(output, bridge.stdin.take().unwrap())).await.unwrap();
        tokio::spawn(connection);
        for new in [on_branch(dog), NewSession { issue: Some(1), ..request(dog, &[]) }] {
            assert_refused(agent.create(&new).await, Code::Forbidden, "only a person");
            assert_refused(agent.plan_launch(&new).await, Code::Forbidden, "only a person");
            let first = agent.launch(&new).await.unwrap().next().await.unwrap();
            assert!(matches!(first, Some(LaunchEvent::Failed { problem }) if problem.is(Code::Forbidden)));
        }
    });
    assert!(!tree(dog).exists());

    let run = || dog.inside("starter", &["run", "scripted", "--headless", "--worktree", S]).output().unwrap();
    assert_has(&text(&run().stderr), "only a person can change settings");
    assert_fits(&dog.show(S), json!({"worktree": tree(dog), "auto": true}));
    assert_has(&text(&run().stderr), "s is working on the branch s");
});
