//! Work that stands still is told, and the known causes leave none standing.

use dogwatch_testkit::{Reply, Tmux, eventually};

use super::*;
use crate::support::teams::said;

real!(a_message_behind_a_draft_is_in_every_view_and_is_notified, |dog| {
    let server = Server::start();
    dog.configure(&format!("[watch]\nstall_after = '2s'\n{}", server.notifier("webhook", "")));
    dog.start(Mode::Terminal);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.type_text("half a thought");
    pane.wait_for("half a thought");
    pane.close();
    dog.ok(&["send", S, "go"]);

    let detail = "a message waits, but there is text in its prompt box";
    let told = server.next().body;
    assert_fits(&told, json!({"title": "s has stalled"}));
    assert_fits(&told["incidents"][0], json!({"kind": "stuck", "detail": detail}));
    assert_fits(&dog.json(&["inbox"])[0], json!({"kind": "stalled", "detail": detail}));
    assert_fits(&dog.show(S), json!({"state": "idle", "owed_work": "message", "owner": "person"}));
    for view in [&["ls"][..], &["why", S], &["digest"]] {
        assert_has(&dog.ok(view), "a message waits");
    }
    assert_eq!(dog.ok(&["status"]), "1 waiting for you");

    let pane = dog.attach(&tmux, 100, 30);
    pane.wait_for("half a thought");
    pane.press("C-u");
    dog.event(json!({"kind": "message", "status": "answered"}));
    assert_eq!(dog.json(&["inbox"]), json!([]));
});

real!(a_frozen_first_prompt_and_a_program_that_is_away_lose_nothing, |dog| {
    let program = dog.sandbox.root().join("moving/claude");
    std::fs::create_dir(program.parent().unwrap()).unwrap();
    let install = || std::os::unix::fs::symlink(dog.sandbox.claude(), &program).unwrap();
    install();
    let path = format!("PATH={}:/usr/bin:/bin", program.parent().unwrap().display());
    // The agent has read its prompt, and saves it once the hook ends. It is thawed to be ended, so this never does.
    let hook = "pid=$(cat pid) && rm pid && kill -STOP $pid && sleep infinity; true";
    let freeze = dog.sandbox.script("freeze", hook);
    let hooks = json!({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": freeze}]}]}});
    dog.sandbox.write(dog.sandbox.work().join(".claude/settings.json"), hooks.to_string());
    // Longer than an agent may work on a prompt without saving it.
    dog.configure("[watch]\nwedge_after = '6s'");
    dog.launch(S, Mode::Headless, &["--env", &path]);
    dog.wait(S, "idle");
    dog.sandbox.write(dog.sandbox.work().join("pid"), dog.pid(S).to_string());
    std::fs::remove_file(&program).unwrap();
    dog.ok(&["send", S, "the task"]);

    dog.event(json!({"state": "dead", "reason": "program_missing"}));
    assert_eq!(dog.statuses(S), ["queued"]);
    assert_has(&dog.ok(&["why", S]), "--refresh-env");
    dog.reconfigure("");
    install();
    dog.event(json!({"kind": "message", "status": "answered"}));
    assert_eq!((dog.times_in_history("the task"), number(&dog.show(S)["run"])), (1, 2));
});

real!(an_agents_message_to_a_done_session_is_taken_up_or_else_told, |dog| {
    dog.start_scripted("sender", &[]);
    dog.launch(S, Mode::Headless, &[]);
    dog.ok(&["mark", "done", "--session", S]);
    let send = |text| assert_eq!(said(dog.inside("sender", &["send", S, text]).output()).0, 0);
    dog.model().once("one more fix", Reply::Stall);
    send("one more fix");
    dog.event(json!({"status": "received"}));
    kill(dog.pid(S));
    eventually("the answer", || (dog.statuses(S)[0] == "answered").then_some(()));

    dog.model().once("another", Reply::Stall);
    send("another");
    eventually("the receipt", || dog.statuses(S).last().is_some_and(|it| it == "received").then_some(()));
    let mut mark = dog.inside(S, &["mark", "done"]);
    assert_eq!(said(mark.output()).0, 0);
    kill(dog.pid(S));
    let item = eventually("the failure", || dog.json(&["inbox"]).get(0).cloned());
    assert_fits(&item, json!({"session": S, "kind": "unanswered"}));
    dog.ok(&["unsend", item["message"].as_str().unwrap()]);
    assert_eq!(dog.json(&["inbox"]), json!([]));
});
