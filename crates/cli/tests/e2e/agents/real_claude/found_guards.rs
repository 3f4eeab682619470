//! With `resume_found` on, each guard still keeps a dead found session down.

use dogwatch_testkit::{Reply, Tmux, eventually};
use serde_json::{Value, json};

use crate::support::by_hand::*;
use crate::support::*;

fn start_in(dog: &Dog, tmux: &Tmux, name: &str) -> dogwatch_testkit::Pane {
    dog.start_by_hand(tmux, name, &format!("cd {} && claude hello", dog.directory(name).display()))
}

real!(excluded_directory_superseded_and_auto_off, |dog| {
    dog.configure(&format!("{RESUME_FOUND}exclude = ['{}/']", dog.directory("excluded").display()));
    let tmux = Tmux::start(dog.sandbox);
    let _panes = ["excluded", "superseded", "held"].map(|name| start_in(dog, &tmux, name));
    dog.launch("successor", Mode::Headless, &["--cwd", "../superseded"]);
    dog.ok(&["auto", "off", "held"]);
    for (name, guard) in
        [("excluded", "excluded_directory"), ("superseded", "superseded"), ("held", "auto_off")]
    {
        kill(dog.pid(name));
        dog.assert_skipped(name, guard);
    }
    dog.ok(&["auto", "on", "held"]);
    dog.idle_in_run("held", 2);
    dog.ok(&["resume", "excluded"]);
    assert_fits(&dog.idle_in_run("excluded", 2), json!({"origin": "adopted"}));
});

real!(deferred_and_retry_cap, |dog| {
    let set_tick = |tick| {
        dog.configure(&format!(
            "[recovery]\nper_tick = 1\ntick = '{tick}'\nmax_attempts = 1\nresume_found = 'on'"
        ));
    };
    set_tick("1h");
    let tmux = Tmux::start(dog.sandbox);
    let _panes = ["one", "two"].map(|name| start_in(dog, &tmux, name));
    let pids = [dog.pid("one"), dog.pid("two")];
    dog.kill_daemon();
    pids.into_iter().for_each(kill);
    dog.event(json!({"kind": "skipped", "reason": "deferred"}));
    set_tick("2s");
    dog.idle_in_run("two", 2);
    kill(number(&dog.idle_in_run("one", 2)["pid"]));
    assert_fits(&dog.wait("one", "failed"), json!({"reason": "retry_cap", "run": 2}));
    assert_eq!(dog.model().requests().len(), 2);
});

real!(outside_window, |dog| {
    dog.configure("[recovery]\nwindow = '1s'");
    let _pane = start_in(dog, &Tmux::start(dog.sandbox), S);
    kill(dog.pid(S));
    dog.wait(S, "dead");
    eventually("it to count as old", || (dog.json(&["ls"]) == json!([])).then_some(()));
    dog.configure(&format!("{RESUME_FOUND}window = '1s'"));
    dog.assert_skipped(S, "outside_window");
});

real!(open_elsewhere_and_a_resume_by_hand_is_the_same_session, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let _first = dog.start_by_hand(&tmux, S, "claude hello");
    let conversation = dog.show(S)["conversation"].as_str().unwrap().to_owned();
    dog.model().once("think", Reply::Hang);
    kill(dog.pid(S));
    dog.wait(S, "dead");
    let second = shell(&tmux);
    enter(&second, &format!("claude --resume {conversation} think"));
    dog.event(json!({"kind": "state", "state": "working", "run": 2}));
    eventually("the prompt to be saved", || dog.ok(&["logs", S]).contains("think").then_some(()));
    eventually("its new pane", || (dog.show(S)["pane"] == "1:0.0").then_some(()));
    kill(dog.pid(S));
    dog.wait(S, "dead");

    // So that its environment outlasts the daemon.
    dog.configure("[recovery]\nresume_found = 'dry-run'");
    dog.event(json!({"kind": "skipped", "reason": "dry_run"}));
    // Somebody goes on with it while no daemon runs.
    dog.ok(&["daemon", "stop"]);
    let died = jiff::Timestamp::now();
    eventually("the clocks' slack to pass", || {
        (jiff::Timestamp::now().duration_since(died).as_secs() >= 1).then_some(())
    });
    assert!(
        dog.sandbox
            .command("claude")
            .args(["-p", "--resume", &conversation, "mine"])
            .output()
            .unwrap()
            .status
            .success()
    );
    dog.configure(RESUME_FOUND);
    dog.assert_skipped(S, "open_elsewhere");
    assert_eq!((dog.everything().len(), dog.times_in_history("[dogwatch]")), (1, 0));
    assert_eq!(dog.show(S)["usage"]["input_tokens"], 240);
});

real!(settings_unknown_and_remote, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let registry = dog.sandbox.home().join(".claude/sessions");
    let crash_unseen = |name: &str| {
        let pane = shell(&tmux);
        enter(&pane, &format!("cd {} && claude --name {name} hello", dog.directory(name).display()));
        pane.wait_for("ack: hello");
        let read = |path: &_| serde_json::from_slice::<Value>(&std::fs::read(path).ok()?).ok();
        let is_it =
            |path: &_| read(path).is_some_and(|entry| entry["name"] == name && entry["status"] == "idle");
        let path = eventually("its entry", || files_in(registry.clone()).into_iter().find(is_it));
        let entry = read(&path).unwrap();
        let is_saved = |project| {
            files_in(project).iter().any(|file| {
                std::fs::read_to_string(file).is_ok_and(|text| {
                    text.contains(entry["sessionId"].as_str().unwrap()) && text.contains("turn_duration")
                })
            })
        };
        eventually("its turn to be saved", || {
            files_in(registry.with_file_name("projects")).into_iter().any(is_saved).then_some(())
        });
        kill(number(&entry["pid"]));
        (path, entry)
    };
    crash_unseen("unseen");
    let (path, mut entry) = crash_unseen("far");
    entry["pidDomain"] = "linux:0123456789abcdef0123456789abcdef:pid:[1]".into();
    dog.sandbox.write(&path, entry.to_string());
    dog.configure(RESUME_FOUND);

    dog.assert_skipped("unseen", "settings_unknown");
    dog.assert_skipped("far", "remote");
    assert_fits(&dog.show("far"), json!({"state": "detecting", "reason": "remote", "pid": null}));
    assert_has(&dog.fails(&["resume", "far"]), "can't be reached");
    assert_has(&dog.fails(&["resume", "unseen"]), "--refresh-env");
    dog.ok(&["resume", "unseen", "--refresh-env"]);
    assert_eq!((dog.ask("unseen", "again"), dog.times_in_history("hello")), ("ack: again".to_owned(), 1));

    std::fs::remove_file(path).unwrap();
    dog.event(json!({"session": "far", "kind": "removed"}));
});

real!(managed_elsewhere_by_claudes_daemon_or_a_script, |dog| {
    dog.configure(RESUME_FOUND);
    dog.ok(&["daemon", "start"]);
    assert!(dog.sandbox.command("claude").args(["--bg", "hello"]).output().unwrap().status.success());
    dog.name_found("job");
    dog.model().wait_for(|request| request.text == "hello");
    assert_has(&dog.fails(&["adopt", "job"]), "the agent's own daemon");
    kill(number(&dog.wait("job", "idle")["pid"]));
    dog.assert_skipped("job", "managed_elsewhere");

    dog.model().once("think", Reply::Hang);
    let mut script = dog.sandbox.command("claude");
    let _script =
        Background(script.args(["-p", "think"]).stdin(std::process::Stdio::null()).spawn().unwrap());
    assert_fits(&dog.name_found("script"), json!({"mode": "headless"}));
    dog.ok(&["adopt", "--all"]);
    kill(number(&dog.wait("script", "working")["pid"]));
    dog.assert_skipped("script", "managed_elsewhere");
    assert!(dog.events_like(&json!({"kind": "origin"})).is_empty());
});
