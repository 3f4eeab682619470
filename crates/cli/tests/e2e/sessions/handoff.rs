//! `handoff` between scripted agents: what is checked first, what the brief holds, and a daemon that is killed.

use serde_json::json;

use crate::support::*;

const KEY: &str = "Zq8vLm3XpT7wKd2RbN5y";

fn briefs(dog: &Dog) -> Vec<String> {
    let messages = dog.messages(S).into_iter().filter(|message| message["from"] == "handoff");
    messages.map(|message| message["text"].as_str().unwrap().to_owned()).collect()
}

scripted!(a_handoff_is_checked_first_and_its_brief_outlasts_the_next, |dog| {
    dog.start_scripted(S, &["--env", &format!("SERVICE_TOKEN={KEY}"), "--max-tokens", "1M"]);
    dog.ask(S, &format!("the original request, with {KEY} and password=hunter2!x"));
    let pid = dog.pid(S);
    for (order, complaint) in [
        (&["--to", "codx"][..], "did you mean codex?"),
        (&["--to", "command", "--", "sh"], "plain program"),
        (&["--to", "acp", "--", "sh"], "--max-tokens can't be enforced"),
        (&["--to", "scripted", "-m", &"x".repeat(17 << 10)], "16 KiB"),
    ] {
        assert_has(&dog.fails(&[&["handoff", S], order].concat()), complaint);
    }
    let plan = dog.ok(&["handoff", S, "--to", "scripted", "--dry-run", "-m", "my own words"]);
    for text in
        ["scripted-agent", "the original request, with [hidden] and password=[hidden]", "There is no diff"]
    {
        assert_has(&plan, text);
    }
    assert_fits(&dog.show(S), json!({"pid": pid, "run": 1}));

    dog.ok(&["handoff", S, "--to", "scripted", "-m", "my own words"]);
    dog.wait(S, "idle");
    assert!(plan.ends_with(&briefs(dog)[0]), "{plan}");
    dog.ask(S, "a later request");
    let session = dog.json(&["handoff", S, "--to", "scripted"]);
    assert_fits(&session, json!({"name": S, "run": 3, "max_tokens": 1_000_000}));
    assert_has(&dog.ok(&["show", S]), "scripted until a handoff at");
    assert_has(&dog.ok(&["search", "done: a later request"]), "a later request");
    let second = &briefs(dog)[1];
    for text in ["the original request", "my own words", "a later request", "You take over"] {
        let asked = second.split("Its last replies").next().unwrap();
        assert_eq!(asked.matches(text).count(), 1, "{text:?} in {second}");
    }
});

scripted!(a_handoff_keeps_the_profiles_variables_but_for_the_old_agents_own, |dog| {
    dog.configure(
        "[profiles.mine]\nagent = 'scripted'\nenv = { HTTPS_PROXY = 'proxy', SCRIPTED_HOME = 'mine' }",
    );
    dog.ok(&["run", "mine", "--headless", "--name", S]);
    dog.ask(S, "the request");
    dog.ok(&["handoff", S, "--to", "scripted"]);
    dog.idle_in_run(S, 2);
    let variables = text(&std::fs::read(format!("/proc/{}/environ", dog.pid(S))).unwrap());
    assert!(variables.contains("HTTPS_PROXY=proxy") && !variables.contains("SCRIPTED_HOME"), "{variables}");
});

scripted!(a_daemon_that_is_killed_in_a_handoff_neither_loses_nor_doubles_it, |dog| {
    // Only the brief is to run git.
    dog.configure("[pull_requests]\ntrack = false");
    dog.sandbox.script("git", "if [ -e \"$HOME/slow\" ]; then rm \"$HOME/slow\"; sleep 60; fi; exit 1");
    std::fs::create_dir_all(dog.sandbox.work().join(".git/objects")).unwrap();
    dog.sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
    dog.start_scripted(S, &[]);
    dog.ask(S, "the request");
    dog.wait(S, "idle");
    let slow = dog.sandbox.write(dog.sandbox.home().join("slow"), "");
    let _waiting = Background(dog.command(&["handoff", S, "--to", "scripted"]).spawn().unwrap());
    dogwatch_testkit::eventually("the brief to wait for git", || (!slow.exists()).then_some(()));
    dog.ok(&["send", S, "queued meanwhile"]);
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    dog.idle_in_run(S, 2);
    assert_eq!(dog.statuses(S), ["answered"; 3]);
    let log = dog.ok(&["logs", S]);
    assert!(log.find("You take over").unwrap() < log.find("queued meanwhile").unwrap(), "{log}");

    // As if the daemon had died between the commit and the change of the files.
    let folder = dog.session_folder();
    dog.kill_daemon();
    std::fs::rename(folder.join("session.json"), folder.join("next-1.json")).unwrap();
    std::fs::rename(folder.join("earlier-0.json"), folder.join("session.json")).unwrap();
    assert_eq!(dog.ask(S, "still there"), "done: still there");
    assert!(!folder.join("next-1.json").exists());
    assert_eq!((briefs(dog).len(), dog.events_like(&json!({"kind": "handoff"})).len()), (1, 1));
});
