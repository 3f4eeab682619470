//! Codex threads that a person started by hand.

use dogwatch_testkit::{Reply, Tmux, eventually, process};
use serde_json::json;

use crate::conformance::attachments;
use crate::support::by_hand::*;
use crate::support::*;

const CODEX: &str = "codex --no-daemon -s read-only -a on-request hello";

real!(real_codex_by_hand_is_listed_dies_and_comes_back_to_its_pane_only_under_on, |dog| {
    super::use_lasting_launcher(dog);
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, CODEX);
    let found = dog.show(S);
    assert_fits(&found, json!({"agent": "codex", "origin": "found", "cwd": dog.sandbox.work()}));
    eventually("its context", || (dog.show(S)["context"]["window"] == 258_400).then_some(()));
    dog.model().once("think", Reply::Hang);
    enter(&pane, "think");
    dog.model().wait_for(|request| request.text == "think");
    kill(number(&dog.wait(S, "working")["pid"]));
    dog.assert_skipped(S, "auto_off");
    dog.configure("[recovery]\nresume_found = 'dry-run'");
    dog.event(json!({"kind": "skipped", "reason": "dry_run"}));
    assert_fits(&dog.show(S), json!({"state": "dead", "run": 1}));

    dog.configure(RESUME_FOUND);
    pane.wait_for("ack: [dogwatch]");
    let back = dog.wait(S, "idle");
    assert_fits(&back, json!({"run": 2, "holder_pid": null, "conversation": found["conversation"]}));
    assert_eq!((dog.times_in_history("hello"), dog.times_in_history("[dogwatch]")), (1, 1));
    assert_eq!(
        (dog.statuses(S), back["usage"]["input_tokens"].as_u64()),
        (vec!["answered".into()], Some(240))
    );

    enter(&pane, "/exit");
    assert_eq!(dog.wait(S, "stopped,dead")["state"], "stopped");
    assert_fits(&dog.json(&["search", "ack: [dogwatch]"])["matches"][0], json!({"session": S}));
    assert_eq!(dog.everything().len(), 1);
});

real!(real_codex_adopted_takes_messages_past_no_draft_or_dialog_and_moves_to_a_holder, |dog| {
    super::use_lasting_launcher(dog);
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, CODEX);
    assert_has(&dog.ok(&["adopt", S]), "--no-daemon -s read-only -a on-request\n");
    for text in ["/status\nfor $x", &"long ".repeat(600)] {
        dog.ask(S, text);
        assert_has(&dog.model().requests().pop().unwrap().text, text.trim());
    }
    let with_files = attachments::send_files(dog, Reply::text("seen"));
    dog.event(json!({"id": with_files["id"], "status": "answered"}));
    attachments::assert_has_files(dog, 2);

    let escalated =
        json!({"cmd": "touch made", "sandbox_permissions": "require_escalated", "justification": "j"});
    dog.model().once("my draft", Reply::tool("exec_command", escalated));
    pane.paste("my draft");
    pane.wait_for("my draft");
    dog.ok(&["send", S, "after the draft"]);
    eventually("the message to be held", || dog.show(S)["detail"].as_str()?.contains("held").then_some(()));
    pane.press("Enter");
    assert_eq!(dog.wait(S, "needs_input")["reason"], "permission");
    assert_has(dog.json(&["inbox"])[0]["detail"].as_str().unwrap(), "$ touch made");
    assert_fits(&dog.json(&["inbox"])[0], json!({"directory": dog.sandbox.work(), "justification": "j"}));
    dog.ok(&["answer", S, "allow"]);
    pane.wait_for("ack: after the draft");
    assert!(dog.sandbox.work().join("made").exists());

    dog.ok(&["auto", "off"]);
    kill(number(&dog.wait(S, "idle")["pid"]));
    dog.wait(S, "dead");
    pane.close();
    dog.ok(&["auto", "on"]);
    assert!(dog.idle_in_run(S, 2)["holder_pid"].is_u64());
    assert_eq!((dog.ask(S, "again"), dog.times_in_history("hello")), ("ack: again".to_owned(), 1));
    assert_eq!(dog.everything().len(), 1);
});

real!(real_codex_threads_of_a_closed_pane_or_a_script_are_not_resumed, |dog| {
    dog.configure(RESUME_FOUND);
    let tmux = Tmux::start(dog.sandbox);
    let closed = dog.start_by_hand(&tmux, "closed", CODEX);
    closed.close();
    assert_eq!(dog.wait("closed", "stopped,dead")["state"], "stopped");

    dog.model().once("think", Reply::Hang);
    let mut script = dog.sandbox.command("codex");
    script.args(["exec", "--skip-git-repo-check", "think"]).stdin(std::process::Stdio::null());
    let _script = Background(script.spawn().unwrap());
    dog.name_found("script");
    dog.model().wait_for(|request| request.text == "think");
    kill(number(&dog.wait("script", "working")["pid"]));
    dog.assert_skipped("script", "managed_elsewhere");
});

real!(real_codex_takes_its_adoption_along_to_a_new_thread_and_only_that_is_resumed, |dog| {
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, CODEX);
    let pid = dog.pid(S);
    dog.ok(&["adopt", S]);
    enter(&pane, "/new");
    pane.wait_until("an empty thread", |screen| !screen.contains("ack: hello"));
    pane.paste("second");
    // Codex drops an Enter while it makes the thread.
    eventually("the prompt to be taken", || {
        pane.press("Enter");
        pane.screen().contains("ack: second").then_some(())
    });
    assert_fits(&dog.name_found("second"), json!({"pid": pid, "origin": "adopted"}));
    dog.wait(S, "stopped");
    dog.ok(&["stop", S]);
    assert!(process::is_alive(pid));

    kill(pid);
    dog.idle_in_run("second", 2);
    assert_eq!((dog.ask("second", "third"), dog.times_in_history("hello")), ("ack: third".to_owned(), 0));
    assert_fits(&dog.show(S), json!({"state": "stopped", "run": 1}));
});
