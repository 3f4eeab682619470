//! What an agent may do through dogwatch, and what binds the sessions that it starts.

use dogwatch_api::{Caps, Client, SessionChange};
use dogwatch_testkit::{Reply, eventually};
use serde_json::json;

use crate::support::teams::{assert_refused, said};
use crate::support::*;

const WORKER: [&str; 4] = ["run", "scripted", "--headless", "--name"];

impl Dog<'_> {
    #[track_caller]
    fn ok_inside(&self, session: &str, args: &[&str]) {
        let output = self.inside(session, args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", text(&output.stderr));
    }

    #[track_caller]
    fn start_inside(&self, session: &str, name: &str) {
        self.ok_inside(session, &[&WORKER[..], &[name]].concat());
    }
}

scripted!(an_agent_controls_only_what_it_started_and_an_orchestrator_the_rest, |dog| {
    dog.configure("[profiles.lead]\nagent = \"scripted\"\norchestrator = true");
    dog.start_scripted(S, &[]);
    dog.start_scripted("other", &["-m", "take your time"]);
    dog.ok(&["run", "lead", "--headless", "--name", "lead"]);
    for act in [
        &["stop", "other"][..],
        &["interrupt", "other"],
        &["restart", "other"],
        &["rm", "--force", "other"],
        &["rename", "other", "mine"],
        &["mark", "done", "--session", "other"],
        &["fork", "other"],
    ] {
        assert_refused(dog.inside(S, act), "since s didn't start it");
    }
    dog.ok(&["send", "other", "a person's"]);
    let queued = dog.messages("other").pop().unwrap();
    assert_refused(dog.inside("lead", &["unsend", queued["id"].as_str().unwrap()]), "a person's message");
    assert_refused(dog.inside(S, &["resume", S, "--orchestrator"]), "only a person can change settings");
    assert_eq!(dog.events_like(&json!({"actor": "session:s"})), Vec::<serde_json::Value>::new());

    dog.start_inside(S, "child");
    assert_fits(&dog.show("child"), json!({"started_by": S, "orchestrator": false}));
    dog.ok_inside(S, &["stop", "child"]);
    dog.ok_inside(S, &["resume", "child"]);
    dog.ok_inside("lead", &["stop", "other"]);
    for (session, kind, actor) in [
        ("child", "created", "session:s"),
        ("child", "resume", "session:s"),
        ("other", "created", "user"),
        ("other", "ending", "session:lead"),
    ] {
        dog.event(json!({"session": session, "kind": kind, "actor": actor}));
    }
    assert_has(&dog.ok(&["events", "--session", "child"]), "(by session:s)");

    dog.ok(&["stop", "child"]);
    for (agent, act) in [(S, "resume"), ("lead", "restart"), ("lead", "rm")] {
        assert_refused(dog.inside(agent, &[act, "child"]), "is stopped, and not by an agent");
    }
    dog.ok(&["resume", S, "--orchestrator"]);
    assert_refused(dog.inside(S, &["rm", "--force", "other"]), "a person's message waits");
    dog.ok(&["unsend", queued["id"].as_str().unwrap()]);
    dog.ok_inside(S, &["rm", "other"]);
    dog.event(json!({"session": "other", "kind": "removed", "actor": "session:s"}));
});

scripted!(what_an_agent_starts_gets_its_own_settings_or_a_profiles, |dog| {
    let report = r#"["sh", "-c", "echo $GIVEN,$SMUGGLED > seen.new; mv seen.new seen; sleep 600"]"#;
    dog.configure(&format!(
        "[profiles.report]\nagent = \"command\"\nargs = {report}\n\
         [profiles.lead]\nagent = \"scripted\"\norchestrator = true"
    ));
    dog.start_scripted(S, &["--env", "GIVEN=yes", "--set", "recovery.max_nudges=1"]);
    for (launch, cause) in [
        (&["run", "command", "-d", "--", "true"][..], "its own agent and arguments"),
        (&["run", "command", "--dry-run", "--", "true"], "its own agent and arguments"),
        (&["run", "report", "-d", "--", "more"], "its own agent and arguments"),
        (&["run", "report", "-d", "--env", "PATH=."], "its own variables"),
        (&["run", "scripted", "-d", "--set", "recovery.max_nudges=9"], "its own --set values"),
        (&["run", "scripted", "-d", "--orchestrator"], "would be an orchestrator"),
        (&["run", "lead", "-d"], "would be an orchestrator"),
        (&["smoke", "command", "--", "true"], "only a person can"),
    ] {
        assert_refused(dog.inside(S, launch), cause);
    }
    let mut run = dog.inside(S, &["run", "report", "-d", "--name", "child", "--priority", "9"]);
    assert_eq!(said(run.env("SMUGGLED", "1").output()).0, 0);
    let seen = eventually("its report", || std::fs::read_to_string(dog.sandbox.work().join("seen")).ok());
    assert_eq!(seen.trim(), "yes,");
    assert_fits(&dog.show("child"), json!({"priority": 0, "settings": {"recovery.max_nudges": "1"}}));

    dog.ok(&["resume", S, "--max-tokens", "1M"]);
    assert_refused(dog.inside(S, &["run", "report", "-d"]), "would count against the caps of s");
});

scripted!(descendants_count_against_a_cap_even_once_removed_and_stop_with_their_starter, |dog| {
    // A turn is 1,100 tokens.
    dog.start_scripted(S, &["--max-tokens", "3000"]);
    dog.start_inside(S, "child");
    dog.start_inside("child", "grandchild");
    dog.ask("child", "one");
    dog.ask("grandchild", "two");
    dog.ok_inside(S, &["rm", "--force", "child"]);
    dog.wait("grandchild", "stopped");
    dog.ok(&["daemon", "restart"]);
    dog.ok_inside(S, &["resume", "grandchild"]);
    dog.ok(&["send", "grandchild", "three"]);
    assert_has(dog.wait(S, "needs_input")["detail"].as_str().unwrap(), "3300 tokens, with the sessions that");
    assert_fits(&dog.wait("grandchild", "needs_input"), json!({"reason": "budget", "max_tokens": 3000}));
    assert_has(&dog.ok(&["why", "grandchild"]), "dogwatch resume s --max-tokens MORE");
    assert_refused(dog.inside(S, &[&WORKER[..], &["fresh"]].concat()), "s can't start a session");
    assert_refused(dog.inside(S, &["restart", "grandchild"]), "is held at a cap");

    dog.ok(&["resume", S, "--max-tokens", "1M"]);
    assert_eq!(dog.ask("grandchild", "four"), "done: four");
    dog.ok(&["stop", S]);
    dog.wait("grandchild", "stopped");
});

scripted!(a_worker_runs_only_where_its_starter_gains_nothing, |dog| {
    dog.local_repository();
    dog.start_scripted(S, &[]);
    let (empty, other) = (dog.directory("empty"), dog.directory("other"));
    dog.sandbox.write(other.join("notes"), "a person's");
    let start_in = |name, directory| [&WORKER[..], &[name, "--cwd", directory]].concat();
    for directory in [other.to_str().unwrap(), "..", "src/../.."] {
        assert_refused(dog.inside(S, &start_in("far", directory)), "runs in its own directory");
    }
    dog.ok_inside(S, &start_in("below", "src"));
    dog.ok_inside(S, &start_in("first", empty.to_str().unwrap()));
    dog.ask("first", "write something");
    dog.ok_inside(S, &start_in("second", empty.to_str().unwrap()));
    dog.ok_inside(S, &[&WORKER[..], &["apart", "--worktree"]].concat());
    assert_refused(dog.inside("apart", &start_in("back", ".")), "runs in its own directory");

    dog.ok(&["resume", S, "--orchestrator"]);
    dog.ok_inside(S, &start_in("far", other.to_str().unwrap()));
});

scripted!(removing_a_starter_does_not_free_its_workers_from_its_cap, |dog| {
    dog.start_scripted(S, &["--max-tokens", "1M"]);
    dog.start_inside(S, "child");
    dog.ok(&["stop", S]);
    dog.wait("child", "stopped");
    dog.ok(&["resume", "child"]);
    dog.idle_in_run("child", 2);
    dog.ok(&["rm", S]);
    assert_has(dog.wait("child", "stopped")["detail"].as_str().unwrap(), "whose limits bound it was removed");
    dog.ok(&["resume", "child"]);
    assert_eq!(dog.ask("child", "go on"), "done: go on");
});

scripted!(a_cap_on_memory_counts_the_processes_of_descendants, |dog| {
    // Each is under the cap. The worker gets the same program, since it names no other.
    let hog = "x=$(head -c 30000000 /dev/zero | tr '\\0' x); touch full; sleep 1000; echo $x";
    dog.ok(&["run", "command", "-d", "-n", S, "--", "sh", "-c", hog]);
    eventually("it to fill up", || dog.sandbox.work().join("full").exists().then_some(()));
    dog.ok(&["resume", S, "--max-memory", "50M"]);
    dog.ok_inside(S, &["run", "command", "-d", "-n", "child"]);
    assert_has(dog.wait(S, "needs_input")["detail"].as_str().unwrap(), "--max-memory is 50 MiB");
    dog.event(json!({"session": "child", "kind": "paused", "paused": true}));
});

scripted!(a_teams_lanes_are_orchestrators_if_its_config_says_so, |dog| {
    dog.start_scripted(S, &[]);
    for (team, flags) in [("plain", &[][..]), ("lead", &["--orchestrator"])] {
        dog.ok(&[&["team", "add", team, "--agent", "scripted"], flags].concat());
        dog.ok(&["ask", team, "hello"]);
    }
    assert_refused(dog.inside("user->plain", &["stop", S]), "didn't start it");
    dog.ok_inside("user->lead", &["stop", S]);
    assert_eq!(dog.show(S)["state"], "stopped");
});

scripted!(a_refused_patch_changes_nothing, |dog| {
    for name in ["two", S] {
        dog.ok(&["run", "command", "-d", "--name", name, "--", "sleep", "600"]);
    }
    let id = dog.wait(S, "alive")["id"].as_str().unwrap().to_owned();
    let manifest = dog.state().join("sessions").join(id).join("session.json");
    let look = || (dog.show(S), std::fs::read_to_string(&manifest).unwrap());
    let (before, client) = (look(), Client::at(dog.state().join("daemon.sock")));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let good = SessionChange {
        auto: Some(false),
        task: Some("done".into()),
        env: Some([("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into()),
        caps: Caps { max_memory: Some(4 << 30), ..Caps::default() },
        ..SessionChange::default()
    };
    for refused in [
        SessionChange { name: Some("two".to_owned()), ..good.clone() },
        SessionChange { name: Some("bad name".to_owned()), ..good.clone() },
        SessionChange { task: Some("undone".into()), ..good.clone() },
        SessionChange { caps: Caps { max_tokens: Some(5), ..good.caps }, ..good.clone() },
    ] {
        assert!(runtime.block_on(client.change(S, &refused)).is_err());
        assert_eq!(look(), before, "{refused:?}");
    }
    runtime.block_on(client.change(S, &good)).unwrap();
    assert_fits(&dog.show(S), json!({"auto": false, "task": "done", "max_memory": 4_u64 << 30}));
});

real!(a_real_agents_run_and_fork_keep_its_permissions_and_its_cap, |dog| {
    let own = ["--max-tokens", "10M", "--", "--allowedTools", "Bash(dogwatch:*)"];
    dog.launch(S, Mode::Headless, &own);
    let tools = [
        ("widen", "dogwatch run claude --headless --name wide -- --dangerously-skip-permissions"),
        ("delegate", "dogwatch run claude --headless --name child"),
        ("duplicate", "dogwatch fork s -d --name copy"),
    ];
    for (prompt, command) in tools {
        dog.model().once(prompt, Reply::bash(command));
        dog.ask(S, prompt);
    }
    assert_has(&dog.ok(&["logs", S]), "gets its own agent and arguments");
    assert_has(&dog.fails(&["show", "wide"]), "there is no session");
    for name in ["child", "copy"] {
        assert_fits(&dog.show(name), json!({"started_by": S, "max_tokens": 10_000_000}));
    }
    dog.model().once("report", Reply::bash("dogwatch mark done"));
    dog.ask("child", "report");
    dog.event(json!({"session": "child", "kind": "task", "actor": "session:child"}));

    dog.ok(&["stop", S]);
    dog.wait("copy", "stopped");
});
