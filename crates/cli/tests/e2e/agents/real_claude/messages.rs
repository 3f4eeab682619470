//! The ledger, judged by what the model received.

use dogwatch_testkit::{Gate, Reply, Tmux, process};
use serde_json::json;

use crate::support::*;

real_in_both_modes!(sent_while_it_starts_works_or_is_dead_they_are_delivered_in_order, |dog, mode| {
    let gate = Gate::new();
    dog.model().once("two", Reply::gated("thinking", &gate, " done"));
    dog.launch(S, mode, &["-m", "one"]);
    dog.ok(&["send", S, "two"]);
    dog.model().wait_for(|request| request.text == "two");
    dog.ok(&["send", S, "three"]);
    let withdrawn = dog.ok(&["send", S, "never mind"]);
    assert_eq!(dog.show(S)["queued"], 2);
    dog.ok(&["unsend", &withdrawn]);
    gate.open();
    dog.wait(S, "idle");

    dog.ok(&["auto", "off", S]);
    kill(dog.pid(S));
    dog.wait(S, "dead");
    dog.ok(&["send", S, "four"]);
    dog.ok(&["auto", "on", S]);
    dog.ask(S, "five");

    assert_eq!(dog.model().last_history(), ["one", "two", "three", "four", "five"]);
    assert_eq!(dog.statuses(S), ["answered", "answered", "answered", "cancelled", "answered", "answered"]);
});

real_in_both_modes!(any_text_reaches_the_model_as_text, |dog, mode| {
    dog.start(mode);
    let in_terminal = mode == Mode::Terminal;
    let many_lines = (1..=40).map(|line| format!("line {line}")).collect::<Vec<_>>().join("\n");
    let huge = (0..20_000).map(|word| format!("word{word:05}")).collect::<Vec<_>>().join(" ");
    let same = |text: &str| (text.to_owned(), text.to_owned());
    let disarmed = |text: &str| (text.to_owned(), format!("Message: {text}"));
    let typed_as =
        |text: &str, typed: &str| (text.to_owned(), if in_terminal { typed } else { text }.to_owned());
    let cases = [
        same(&many_lines),
        same("naïve 日本語 👨‍👩‍👧 🙂"),
        same("ends in a backslash \\"),
        same("ends like an emoji :smile"),
        same("# a heading"),
        same("--flag"),
        same(&huge),
        disarmed("!touch ran-as-shell"),
        disarmed("/exit"),
        disarmed("exit"),
        typed_as("a\ttab", "a    tab"),
        typed_as("escape \x1b[201~\x03\x1b[A bytes", "escape ␛[201~␃␛[A bytes"),
    ];
    for (sent, expected) in cases {
        dog.ok_with_input(&["send", S, "-", "--wait", "--timeout", "60s"], &sent);
        let arrived = dog.model().requests().pop().unwrap().text;
        assert!(arrived == expected, "{:.200?} arrived as {:.200?}", sent, arrived);
    }
    assert!(!dog.sandbox.work().join("ran-as-shell").exists());
    assert_fits(&dog.show(S), json!({"run": 1}));
});

real!(a_text_of_very_many_lines_arrives_whole_in_a_terminal, |dog| {
    dog.start(Mode::Terminal);
    let lines = (0..36_000).map(|line| format!("line {line:08}")).collect::<Vec<_>>().join("\n");
    dog.ok_with_input(&["send", S, "-", "--wait", "--timeout", "60s"], &lines);
    assert_eq!(dog.times_in_history(&lines), 1);
});

real_in_both_modes!(a_path_after_an_at_sign_keeps_its_meaning, |dog, mode| {
    dog.sandbox.write("notes.txt", "the password is swordfish");
    dog.start(mode);
    dog.ask(S, "read @notes.txt");
    assert_has(&std::fs::read_to_string(dog.transcript()).unwrap(), "swordfish");
});

real!(a_draft_holds_a_message_and_is_left_untouched, |dog| {
    dog.start(Mode::Terminal);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.type_text("my own draft");
    pane.wait_for("my own draft");

    let id = dog.ok(&["send", S, "from a script"]);

    dog.wait(S, "idle");
    assert_has(&dog.ok(&["why", S]), "held until the text in its prompt box");
    assert_eq!(dog.statuses(S), ["queued"]);
    pane.press("Enter");
    dog.event(json!({"id": id, "status": "answered"}));
    assert_eq!(dog.model().last_history(), ["my own draft", "from a script"]);
});

real_in_both_modes!(an_open_dialog_holds_a_message_and_is_left_untouched, |dog, mode| {
    dog.model().once("choose", Reply::question("Which drink?", &["Tea", "Coffee"]));
    dog.launch(S, mode, &["-m", "choose"]);
    dog.wait(S, "needs_input");
    let asked = dog.json(&["inbox"]);

    let output = dog.output(&["send", S, "not an answer", "--wait", "--timeout", "1s"]);

    assert_eq!(output.status.code(), Some(124));
    assert_eq!((dog.json(&["inbox"]), dog.statuses(S)), (asked, vec!["received".into(), "queued".into()]));
    dog.ok(&["answer", S, "Tea"]);
    dog.wait(S, "idle");
    assert_eq!(dog.model().last_history(), ["choose", "not an answer"]);
});

real_in_both_modes!(a_kill_at_any_step_leaves_each_message_in_the_history_once, |dog, mode| {
    dog.configure("[recovery]\nmax_attempts = 100\nbackoff = \"0\"");
    dog.start(mode);
    let mut sent = Vec::new();
    for victim in ["daemon", "holder_pid", "pid"] {
        for step in ["queued", "sent", "requested", "received"] {
            let text = format!("<{victim} at {step}>");
            let pid = number(&if victim == "daemon" {
                dog.json(&["daemon", "status"])["pid"].clone()
            } else {
                dog.show(S)[victim].clone()
            });
            let id = dog.ok(&["send", S, &text]);
            match step {
                "queued" => {}
                "requested" => drop(dog.model().wait_for(|request| request.text == text)),
                status => drop(dog.event(json!({"id": id, "status": status}))),
            }
            kill(pid);
            dog.ask(S, "sync");
            sent.push((id, text));
        }
    }
    let ledger = dog.messages(S);
    for (id, text) in sent {
        let status = &ledger.iter().find(|message| message["id"] == id).unwrap()["status"];
        let outcome = (status.as_str().unwrap(), dog.times_in_history(&text));
        assert!(matches!(outcome, ("answered", 1) | ("unconfirmed", 0 | 1)), "{text}: {outcome:?}");
    }
});

real!(a_prompt_that_never_reaches_the_history_is_unconfirmed_and_a_person_is_told, |dog| {
    let refuse = json!([{"hooks": [{"type": "command", "command": "grep -q secret && exit 2; exit 0"}]}]);
    dog.launch(
        S,
        Mode::Headless,
        &["--", "--settings", &json!({"hooks": {"UserPromptSubmit": refuse}}).to_string()],
    );
    assert_has(&dog.fails(&["send", S, "a secret", "--wait"]), "is unconfirmed");
    let told = &dog.json(&["inbox"])[0];
    assert_fits(told, json!({"kind": "unconfirmed", "detail": "a secret"}));
    dog.ask(S, "the next one");
    assert_eq!(dog.model().last_history(), ["the next one"]);
    dog.ok(&["unsend", told["message"].as_str().unwrap()]);
    assert_eq!(dog.json(&["inbox"]), json!([]));
});

real_in_both_modes!(a_wait_that_times_out_gives_the_text_so_far_and_the_work_goes_on, |dog, mode| {
    dog.start(mode);
    let gate = Gate::new();
    dog.model().once("essay", Reply::gated("The first half.\n", &gate, "The second half."));
    let send = |timeout| dog.output(&["send", S, "an essay", "--id", "k", "--wait", "--timeout", timeout]);

    let output = dogwatch_testkit::eventually("some text", || {
        Some(send("1s")).filter(|output| !output.stdout.is_empty())
    });

    assert_eq!((output.status.code(), text(&output.stdout).trim()), (Some(124), "The first half."));
    assert_has(&text(&output.stderr), dog.messages(S)[0]["id"].as_str().unwrap());
    gate.open();
    assert_eq!(text(&send("60s").stdout), "The first half.\nThe second half.\n");
    assert_eq!(dog.model().requests().len(), 1);
});

real_in_both_modes!(an_interrupt_ends_the_turn_and_the_next_message_goes_out, |dog, mode| {
    dog.start(mode);
    dog.model().once("long job", Reply::bash("sleep 4242"));
    dog.ok(&["send", S, "a long job"]);
    let tool = dog.tool_is_running(S, "sleep 4242");
    dog.ok(&["interrupt", S]);
    process::wait_until_gone(tool);

    // Before the first byte, a terminal hands the prompt back into its box.
    dog.model().once("hang", Reply::Hang);
    let id = dog.ok(&["send", S, "now\nhang"]);
    dog.event(json!({"id": id, "status": "received"}));
    dog.model().wait_for(|request| request.text.contains("hang"));
    dog.ok(&["interrupt", S]);

    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    assert_eq!(dog.statuses(S), ["cancelled", "cancelled", "answered"]);
});

real_in_both_modes!(a_provider_error_outranks_idle_and_holds_the_queue, |dog, mode| {
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    let subscriber = ["--env", "ANTHROPIC_API_KEY=", "--env", "CLAUDE_CODE_OAUTH_TOKEN=not-a-token"];
    let cases = [
        ("billing", Reply::OutOfCredit, &[][..], "needs_input"),
        ("login", Reply::Unauthorized, &["--env", "CLAUDE_CODE_MAX_RETRIES=0"], "needs_input"),
        ("usage_limit", Reply::UsageLimit { resets_at }, &subscriber, "limited"),
    ];
    for (reason, reply, env, state) in cases {
        dog.model().on(reason, reply);
        dog.launch(reason, mode, &[env, &["-m", reason]].concat());
        dog.ok(&["send", reason, "the next one"]);
        let session = dog.wait(reason, state);
        assert_eq!((&session["reason"], session["until"].is_string()), (&json!(reason), state == "limited"));
        dog.kill_daemon();
        dog.ok(&["daemon", "start"]);
        assert_eq!(dog.show(reason), session);
        assert_eq!((dog.statuses(reason).pop(), &session["queued"]), (Some("queued".to_owned()), &json!(1)));
        assert_eq!(dog.statuses(reason)[0], if state == "limited" { "received" } else { "failed" });
    }
});
