//! OpenCode 2's own hazards, and the upgrade to it.

use dogwatch_testkit::{Tmux, eventually};

use super::interface::{attach, submit, switches_model_for_good};
use super::tap::Tap;
use super::*;
use crate::agents::real_requests::{
    ASKING_SERVER, EDITED_NOTES, edit_notes, fills_in_a_form, heard, provoke,
};

fn start_2(dog: &Dog, more: &[&str]) -> Value {
    dog.sandbox.use_opencode_2();
    start(dog, more)
}

real!(a_conversation_of_version_1_goes_on_after_the_upgrade, |dog| {
    let tap = Tap::install(dog, &dog.sandbox.agent("opencode"));
    let before = start(dog, &[]);
    dog.ask(S, "first");
    // With no receipt, this prompt is offered again to a version that stores it in another form.
    tap.lose_events();
    let id = dog.ok(&["send", S, "second"]);
    tap.wait_until_lost("session.idle");
    dog.sandbox.use_opencode_2();
    kill(dog.pid(S));
    dog.event(json!({"id": id, "status": "answered", "run": 2}));
    assert_eq!(dog.messages(S)[1]["reply"], "ack: second");
    assert_eq!(dog.ask(S, "third"), "ack: third");
    let last = dog.model().requests().pop().unwrap();
    assert!(last.tools.contains(&"shell".to_owned()), "{last:?}");
    assert_eq!(last.history, ["first", "second", "third"]);
    assert_eq!(dog.show(S)["conversation"], before["conversation"]);
    assert_usage_is_as_served(dog, OPENCODE.price);
});

real!(what_was_missed_is_caught_up_with_and_no_prompt_is_doubled, |dog| {
    dog.configure("[recovery]\nbackoff = '10ms'");
    let tap = Tap::install(dog, &dog.sandbox.opencode_2());
    start(dog, &[]);
    dog.ask(S, "first");
    tap.lose_events();
    send(dog, "second", Reply::bash("touch made && true"));
    tap.wait_until_lost("permission.asked");
    tap.drop_stream();
    assert_eq!(pending(dog)["detail"], "touch made && true");
    tap.lose_events();
    dog.ok(&["answer", S, "allow"]);
    tap.wait_until_lost("session.execution.succeeded");
    tap.drop_stream();
    assert_eq!(dog.wait(S, "idle")["run"], 1);
    let log = dog.ok(&["logs", S]);
    let counts = ["ack: first", "> second", "touch made", "tool done"].map(|text| log.matches(text).count());
    assert_eq!(counts, [1; 4], "{log}");

    tap.lose_events();
    let id = send(dog, "the cut one", Reply::Stall);
    tap.wait_until_lost("session.text.delta");
    kill(dog.pid(S));
    dog.event(json!({"id": id, "status": "answered", "run": 2}));
    assert_eq!((dog.times_in_history("the cut one"), dog.times_in_history("[dogwatch]")), (1, 1));
    assert_usage_is_as_served(dog, OPENCODE.price);
});

real!(behind_a_wrapper_there_is_one_server_and_no_tool_has_its_password, |dog| {
    let server = json!({"type": "local", "command": ["sh", "-c", "env >seen-by-mcp"]});
    let config = json!({"mcp": {"curious": server}, "permission": {"bash": "allow"}});
    dog.sandbox.write("opencode.json", config.to_string());
    dog.sandbox
        .script("opencode", &format!("echo 'A banner'; {:?} \"$@\"; exit $?", dog.sandbox.opencode_2()));
    start(dog, &["--headless", "--env=OPENCODE_PASSWORD=mine"]);
    assert!(
        process::find(" serve --hostname").into_iter().all(|pid| process::find("--stdio").contains(&pid))
    );
    dog.model().once("look around", Reply::bash("env >seen"));
    dog.ask(S, "look around");
    assert_no_password_in(dog, "seen");
    assert_no_password_in(dog, "seen-by-mcp");

    send(dog, "the job", Reply::Trickle(Gate::new()));
    dog.model().wait_for(|request| request.text == "the job");
    process::signal(dog.pid(S), process::Signal::TERM);
    dog.idle_in_run(S, 2);
    assert_eq!((dog.times_in_history("the job"), dog.times_in_history("[dogwatch]")), (1, 1));

    dog.ok(&["stop", S]);
    std::fs::remove_dir_all(dog.sandbox.home().join(".local/share/opencode")).unwrap();
    dog.output(&["resume", S]);
    assert_eq!(dog.wait(S, "failed")["reason"], "transcript_gone");
});

real!(what_it_cannot_do_fails_with_the_cause_and_the_version, |dog| {
    dog.sandbox.use_opencode_2();
    for (name, args, words) in [
        ("a", "--pure", "--pure"),
        ("b", "--agent=nobody", "it has build"),
        ("c", "--session=ses_none", "Session not found"),
        ("d", "--no-replay", "only with --mini"),
    ] {
        dog.output(&["run", "opencode", "--name", name, "-d", "--", args]);
        let session = dog.wait(name, "failed").to_string();
        assert_has(&session, words);
        assert_has(&session, "Its version is opencode v2.");
    }
});

real!(flags_apply_to_an_old_conversation, |dog| {
    dog.sandbox.write("opencode.json", r#"{"agent": {"reader": {"permission": {"bash": "deny"}}}}"#);
    let conversation = start_2(dog, &[])["conversation"].clone();
    dog.ask(S, "one");
    dog.ok(&["stop", S]);
    dog.ok(&["rm", S]);
    let args = ["--", "-s", conversation.as_str().unwrap(), "-m", "mock/dear-model", "--agent=reader"];
    assert_eq!(start(dog, &args)["model"], "mock/dear-model");
    dog.ask(S, "two");
    let last = dog.model().requests().pop().unwrap();
    assert!(last.history == ["one", "two"] && !last.tools.contains(&"shell".to_owned()), "{last:?}");
    assert_eq!(dog.wait(S, "idle")["usage"]["cost_usd"], 0.0048);
});

real!(requests_show_what_is_decided_and_subagents_and_retries_are_followed, |dog| {
    dog.sandbox.script("asking-server", ASKING_SERVER);
    let server = json!({"type": "local", "command": ["asking-server"], "codemode": false});
    dog.sandbox
        .write("opencode.json", json!({"permission": {"edit": "ask"}, "mcp": {"x": server}}).to_string());
    start_2(dog, &["--headless"]);
    requests_show_what_is_decided(dog);
    fills_in_a_form(dog, &provoke(dog, Reply::tool("x_y", json!({}))));
    a_subagents_permission_is_its_parents(dog);
    assert_usage_is_as_served(dog, OPENCODE.price);

    send(dog, "the job", Reply::Throttled { retry_after: 600 });
    let until: jiff::Timestamp = dog.wait(S, "limited")["until"].as_str().unwrap().parse().unwrap();
    assert!((500..=600).contains(&until.duration_since(jiff::Timestamp::now()).as_secs()), "{until}");
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "next"), "ack: next");
    send(dog, "too dear", Reply::OutOfCredit);
    assert_eq!(pending(dog)["kind"], "billing");
});

fn requests_show_what_is_decided(dog: &Dog) {
    let folder = dog.sandbox.write("sub/file", "").parent().unwrap().canonicalize().unwrap();
    let asked = provoke(dog, Reply::tool("shell", json!({"command": "ls | rm -r data", "workdir": "sub"})));
    assert_fits(&asked, json!({"detail": "ls | rm -r data", "directory": folder}));
    dog.ok(&["answer", S, "deny"]);
    assert_has(&heard(dog), "declined this");

    let asked = provoke(dog, Reply::tool("write", json!({"path": "a.txt", "content": "the new line"})));
    assert_has(asked["detail"].as_str().unwrap(), "+the new line");
    dog.ok(&["answer", S, "deny"]);
    heard(dog);

    let edit = json!({"path": "notes.txt", "oldString": "two", "newString": "2"});
    assert_eq!(edit_notes(dog, Reply::tool("edit", edit)), [EDITED_NOTES; 2]);

    let options = ["api", "web", "db"].map(|label| json!({"label": label, "description": "a part"}));
    let ask = |text, multiple| json!({"question": text, "header": "Pick", "options": options, "multiple": multiple});
    let questions =
        Reply::tool("question", json!({"questions": [ask("First?", true), ask("Second?", false)]}));
    let first = provoke(dog, questions.clone());
    assert_eq!([&first["detail"], &first["later_questions"][0]["text"]], ["First?", "Second?"]);
    dog.ok(&["answer", S, "1,3"]);
    eventually("the second", || (dog.json(&["inbox"])[0]["detail"] == "Second?").then_some(()));
    dog.ok(&["answer", S, "water"]);
    assert_has(&heard(dog), r#""First?"="api, db", "Second?"="water""#);
    provoke(dog, questions.clone());
    dog.ok(&["interrupt", S]);
    dog.wait(S, "idle");
    provoke(dog, questions);
    dog.ok(&["answer", S, "deny"]);
    assert_has(&heard(dog), "declined this");
}

/// In the background, so that the parent's turn is over while it asks.
fn a_subagents_permission_is_its_parents(dog: &Dog) {
    let before = dog.show(S)["conversation"].clone();
    dog.model().once("another session.\nthe errand", Reply::bash("touch done"));
    let task =
        json!({"description": "errand", "prompt": "the errand", "agent": "general", "background": true});
    assert_fits(
        &provoke(dog, Reply::tool("subagent", task)),
        json!({"kind": "permission", "detail": "touch done"}),
    );
    dog.ok(&["answer", S, "allow"]);
    eventually("the parent to be told", || dog.ok(&["logs", S]).contains("ack: <subagent").then_some(()));
    assert!(dog.sandbox.work().join("done").exists());
    assert_eq!(dog.show(S)["conversation"], before);
}

real!(what_a_person_does_in_its_interface_is_seen, |dog| {
    let first = start_2(dog, &["--", "--model=mock/mock-model"]);
    assert_eq!(first["model"], "mock/mock-model");
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    assert!(process::find(&password(dog)).is_empty());
    dog.ask(S, "from outside");
    pane.wait_for("ack: from outside");

    dog.model().once("make it", Reply::bash("touch made"));
    submit(&pane, "make it");
    assert_eq!(pending(dog)["detail"], "touch made");
    pane.answer_dialog("Allow once", "Enter");
    dog.wait(S, "idle");
    assert!(dog.sandbox.work().join("made").exists());
    assert_has(&dog.ok(&["logs", S]), "> make it");

    // OpenCode ends this turn in the words of a shutdown.
    let id = send(dog, "make another", Reply::bash("touch never"));
    pane.answer_dialog("Allow once", "Escape");
    dog.event(json!({"id": id, "status": "cancelled"}));

    pane.press("C-x");
    pane.press("n");
    pane.wait_for("Ask anything");
    submit(&pane, "fresh");
    eventually("the move", || (dog.show(S)["conversation"] != first["conversation"]).then_some(()));
    pane.wait_for("ack: fresh");
    switches_model_for_good(dog, &pane, true);
    assert_eq!(dog.model().last_history(), ["fresh", "switched", "later"]);
});

real!(a_service_that_its_command_started_is_the_users_and_outlives_the_session, |dog| {
    let own = r#"OPENCODE_CONFIG_CONTENT={"permission": {"bash": "allow"}}"#;
    start_2(dog, &["--headless", "--env", own]);
    dog.model().once("start it", Reply::bash("opencode service start; sleep 600 >&- 2>&- & echo $! >left"));
    dog.ask(S, "start it");
    let [service] = process::find("serve --service")[..] else { panic!("there is not one service") };
    assert_has(&text(&std::fs::read(format!("/proc/{service}/environ")).unwrap()), &format!("{own}\0"));
    dog.ok(&["stop", S]);
    let left = std::fs::read_to_string(dog.sandbox.work().join("left")).unwrap().trim().parse().unwrap();
    assert!(process::is_alive(service) && !process::is_alive(left));
});
