//! `attach`, inside a real tmux.

use dogwatch_testkit::{Pane, Reply, Tmux, eventually};
use serde_json::json;

use crate::support::*;

const MODES: &str = "#{alternate_on}#{mouse_any_flag}#{mouse_sgr_flag}";

fn rule_width(pane: &Pane, width: usize) {
    pane.wait_until("the box to fit", |screen| screen.lines().any(|line| line == "─".repeat(width)));
}

real!(run_attaches_and_a_detach_gives_the_terminal_back_as_it_was, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let pane = tmux.open(100, 30, "PS1='shell> ' bash --norc");
    pane.type_text("echo earlier output; dogwatch run claude --name s -m hello");
    pane.press("Enter");
    pane.wait_for("Press ctrl-\\ to detach");
    pane.wait_for("ack: hello");
    assert_eq!(pane.format(MODES), "111");

    pane.press("C-\\");
    pane.wait_for("detached from s");
    assert_eq!(pane.format(MODES), "000");
    assert_has(&pane.history(), "earlier output");

    pane.type_text("dogwatch attach s");
    pane.press("Enter");
    pane.wait_for("ack: hello");
    assert_eq!(pane.format(MODES), "111");
    assert_has(&pane.screen_with_colours(), "\x1b[38;");
    assert_fits(&dog.show(S), json!({"run": 1}));
});

real!(paste_shift_enter_the_mouse_and_a_resize_reach_an_agent_that_started_detached, |dog| {
    dog.model()
        .once("list", Reply::text((1..=80).map(|line| format!("item {line:02}\n\n")).collect::<String>()));
    dog.start(Mode::Terminal);
    dog.ask(S, "list");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    rule_width(&pane, 100);
    pane.resize(70, 24);
    rule_width(&pane, 70);

    pane.wait_for("item 80");
    eventually("the wheel to scroll", || {
        pane.send_bytes(b"\x1b[<64;10;5M");
        pane.screen().contains("item 60").then_some(())
    });

    pane.paste("pasted one\npasted two");
    pane.wait_for("pasted two");
    pane.send_bytes(b"\x1b[13;2u");
    pane.type_text("after shift-enter");
    pane.wait_for("after shift-enter");
    pane.press("Enter");
    let request = dog.model().wait_for(|request| request.text.contains("pasted"));
    assert_eq!(request.text, "pasted one\npasted two\nafter shift-enter");
});

real!(scrollback_from_before_the_attach_is_there, |dog| {
    dog.model()
        .once("list", Reply::text((1..=80).map(|line| format!("item {line:02}\n\n")).collect::<String>()));
    dog.launch(S, Mode::Terminal, &["--env", "CLAUDE_CODE_NO_FLICKER=0"]);
    dog.ask(S, "list");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 80, 24);
    pane.wait_for("item 80");
    assert_has(&pane.history(), "item 01");
});

real!(several_viewers_all_see_and_type_and_need_no_daemon, |dog| {
    dog.start(Mode::Terminal);
    let tmux = Tmux::start(dog.sandbox);
    let (wide, narrow) = (dog.attach(&tmux, 120, 30), dog.attach(&tmux, 80, 24));
    rule_width(&wide, 80);
    dog.kill_daemon();
    wide.type_text("from one");
    narrow.wait_for("from one");
    narrow.press("Enter");
    wide.wait_for("ack: from one");
    narrow.press("C-\\");
    rule_width(&wide, 120);
});

real!(a_viewer_follows_the_session_through_a_crash_and_leaving_stops_it, |dog| {
    dog.configure("[attach]\ndetach_key = \"ctrl-q\"");
    dog.start(Mode::Terminal);
    dog.ask(S, "hello");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.wait_for("ctrl-q");

    dog.ok(&["rename", S, "renamed"]);
    kill(dog.pid("renamed"));
    dog.idle_in_run("renamed", 2);
    dog.ask("renamed", "back again");
    pane.wait_for("ack: back again");
    dog.ok(&["rename", "renamed", S]);

    pane.type_text("/exit");
    pane.wait_for("❯ /exit");
    pane.press("Enter");
    pane.wait_for("s has stopped");
    dog.ok(&["daemon", "restart"]);
    assert_fits(&dog.show(S), json!({"state": "stopped", "reason": "left", "run": 2, "pid": null}));
});

real!(ctrl_z_returns_to_the_shell_and_fg_comes_back, |dog| {
    dog.start(Mode::Terminal);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.wait_for("? for shortcuts");
    pane.press("C-z");
    pane.wait_for("Stopped");
    dog.ok(&["send", S, "held meanwhile"]);
    pane.type_text("fg");
    pane.press("Enter");
    pane.wait_for("ack: held meanwhile");
});

real!(on_a_headless_session_it_shows_the_conversation_and_takes_messages, |dog| {
    dog.launch(S, Mode::Headless, &["-m", "earlier"]);
    dog.wait(S, "idle");
    dog.model().once("touch", Reply::bash("touch made"));
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 40);
    pane.wait_for("ack: earlier");
    pane.wait_for("❯");

    pane.paste("please\ntouch it");
    pane.press("Enter");
    assert_has(&pane.wait_for("Type allow or deny"), "touch made");
    pane.type_text("y");
    pane.press("Enter");
    pane.wait_for("can't take that answer");
    pane.type_text("allow");
    pane.press("Enter");
    pane.wait_for("tool done");
    dog.model().once("stall", Reply::Stall);
    pane.type_text("stall");
    pane.press("Enter");
    dog.model().wait_for(|request| request.text == "stall");
    pane.press("C-c");
    pane.wait_for("! interrupted");
    pane.press("C-\\");
    pane.wait_for("detached from s");

    assert_eq!(dog.model().last_history(), ["earlier", "please\ntouch it", "stall"]);
    assert!(dog.sandbox.work().join("made").exists());
});

real!(a_line_begun_before_a_request_is_not_its_answer, |dog| {
    dog.start(Mode::Headless);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 40);
    pane.wait_for("❯");
    pane.type_text("also fix the docs");
    pane.wait_for("also fix the docs");
    dog.model().once("choose", Reply::question("Which drink?", &["Tea", "Coffee"]));
    dog.ok(&["send", S, "choose"]);
    pane.wait_for("Type a number or your answer");

    pane.press("Enter");

    eventually("it to be queued", || (dog.show(S)["queued"] == 1).then_some(()));
    assert_eq!(dog.show(S)["state"], "needs_input");
});
