//! `top`, in tmux.

use dogwatch_testkit::{Pane, Reply, Tmux};

use super::HOSTILE;
use crate::support::*;

fn open(tmux: &Tmux) -> Pane {
    let pane = tmux.open(110, 30, "dogwatch top");
    pane.wait_for("q quit");
    pane
}

fn enter(pane: &Pane, keys: &str) {
    pane.type_text(keys);
    pane.press("Enter");
}

#[track_caller]
fn chosen(pane: &Pane, name: &str) -> String {
    let is_it = |line: &str| line.starts_with("> ") && line.contains(&format!(" {name}  "));
    pane.wait_until(name, |screen| screen.lines().any(is_it))
}

real!(top_lists_by_attention_previews_filters_and_sends, |dog| {
    let pane = open(&Tmux::start(dog.sandbox));
    pane.wait_for("No sessions");
    dog.start_scripted("api", &["-m", "tidy up"]);
    pane.wait_for("● done: tidy up");
    dog.start_scripted("busy", &["-m", "take your time"]);
    dog.start_scripted("web", &["-m", "ask first"]);
    pane.wait_for("needs you 1  working 1  at rest 1");
    let screen = chosen(&pane, "api");
    assert!(
        screen.find("! web") < screen.find(" busy ") && screen.find(" busy ") < screen.find(" api "),
        "{screen}"
    );

    pane.press("Up");
    pane.wait_for("> take your time");
    enter(&pane, "/idle");
    pane.wait_until("the filter to apply", |screen| !screen.contains("busy") && screen.contains("q quit"));
    pane.press("s");
    pane.wait_for("to api:");
    pane.paste("two\nlines");
    pane.press("Enter");
    pane.wait_for("● done: two");
    assert_eq!(dog.messages("api")[1]["text"], "two\nlines");
    dog.wait("api", "idle");

    // Outside a prompt, its letters would stop the session and quit.
    pane.paste("xyq");
    pane.press("Escape");
    pane.wait_for("busy");
    assert_eq!(dog.show("api")["state"], "idle");
    dog.ok(&["daemon", "stop"]);
    pane.wait_for("DISCONNECTED");
    dog.ok(&["daemon", "start"]);
    pane.wait_until("it to reconnect", |screen| !screen.contains("DISCONNECTED"));
    pane.resize(20, 4);
    pane.type_text("\tsq");
    pane.press("C-c");
    pane.press("q");
    assert_eq!(pane.wait_for_exit(), Some(0));
    assert_has(&dog.fails(&["top"]), "needs a terminal");
});

real!(tops_inbox_answers_the_request_that_it_showed_and_no_other, |dog| {
    dog.start_scripted(S, &["-m", "ask first"]);
    let pane = open(&Tmux::start(dog.sandbox));
    pane.wait_for("inbox 1");
    pane.type_text("\ta");
    assert_has(&pane.wait_for("allow? y/n"), "git push origin main");
    dog.ok(&["answer", S, "deny"]);
    dog.ok(&["send", S, "ask first, again"]);
    dog.event(serde_json::json!({"request": "r2"}));
    enter(&pane, "y");
    pane.wait_for("is now waiting on request");
    pane.wait_for("> ask first, again");
    pane.wait_for("permission");
    enter(&pane, "ay");
    pane.wait_for("Nothing waits for you");
    dog.wait(S, "idle");
});

real!(tops_inbox_cursor_stays_on_its_item_when_one_above_goes, |dog| {
    for name in ["first", "second", "third"] {
        dog.start_scripted(name, &["-m", "ask first"]);
        dog.wait(name, "needs_input");
    }
    let pane = open(&Tmux::start(dog.sandbox));
    pane.wait_for("inbox 3");
    pane.type_text("\tj");
    chosen(&pane, "second");
    dog.ok(&["answer", "first", "deny"]);
    pane.wait_for("inbox 2");
    enter(&pane, "ay");
    dog.wait("second", "idle");
    assert_eq!(dog.show("third")["state"], "needs_input");
});

real!(top_attaches_to_claude_returns_and_shows_escape_codes_as_text, |dog| {
    dog.model().on("ping", Reply::text(HOSTILE));
    dog.start(Mode::Terminal);
    let pane = open(&Tmux::start(dog.sandbox));
    chosen(&pane, S);
    pane.press("Enter");
    pane.wait_for("❯");
    pane.type_text("ping");
    pane.wait_for("ping");
    pane.press("Enter");
    pane.wait_for("onerror");
    pane.press("C-\\");
    assert_has(&pane.wait_for("● <b>x</b>"), "]0;owned");
    chosen(&pane, S);
    assert_ne!(pane.format("#{pane_title}"), "owned");
    pane.type_text("xy");
    dog.wait(S, "stopped");
});

real!(top_has_a_page_of_jobs_that_stand_for_their_sessions, |dog| {
    dog.work_through_a_night();
    let pane = open(&Tmux::start(dog.sandbox));
    pane.wait_for("jobs: 2 need you, 2 ready, 1 waiting");
    pane.wait_until("the sessions that sleep to go", |screen| !screen.contains("good"));
    pane.press("Tab");
    pane.wait_for("job_ready");
    pane.press("Tab");
    pane.wait_for("passed, check_changed");
    chosen(&pane, "red");
    pane.wait_for("test_it ... FAILED");

    enter(&pane, "/good");
    chosen(&pane, "good");
    pane.wait_for("`dogwatch job accept good` merges them");
    dog.ok(&["job", "accept", "good"]);
    pane.wait_for("Nothing fits the filter");
    pane.press("e");
    pane.wait_for("it is in your branch");
});
