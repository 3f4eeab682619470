//! What Claude itself leaves in its prompt box is no person's draft: its hints, and our text that it holds back.

use dogwatch_testkit::{Gate, Pane, Reply, Tmux, eventually};

use crate::support::*;

/// Claude then draws a hint just as it draws a draft. In this mode its footer doesn't tell them apart either.
const PLAIN_HINTS: &str =
    "NO_COLOR=1 CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=1 CLAUDE_CODE_DISABLE_AGENT_VIEW=1";
const MODE: &str = "--permission-mode=acceptEdits";

/// In the request by which Claude asks the model for a hint.
const FOR_A_HINT: &str = "SUGGESTION MODE";

fn history(dog: &Dog) -> Vec<String> {
    dog.model().requests().into_iter().rfind(|request| !request.text.contains(FOR_A_HINT)).unwrap().history
}

fn every_text_arrives_once(dog: &Dog) {
    let image = dog.sandbox.write("a.png", "").display().to_string();
    let long = "a line of text\n".repeat(60) + "the end";
    let texts = [
        ("open \u{202a}C:\\logs\u{3164}\\".to_owned(), "open C:\\logs\\".to_owned()),
        (format!("\u{2068}{long}"), long),
        (format!("look at\n{image}"), format!("look at\n{image}")),
    ];
    for (sent, arrives) in texts {
        dog.ask(S, &sent);
        let history = history(dog);
        assert_eq!(
            history.iter().position(|prompt| *prompt == arrives),
            Some(history.len() - 1),
            "{history:?}"
        );
    }
}

/// The draft has the cursor before it, as a hint does.
fn a_hint_is_typed_over_and_a_draft_is_not(dog: &Dog, pane: &Pane) {
    // Claude drops a hint that comes before the hooks of its turn have run.
    let gate = Gate::new();
    dog.model().on(FOR_A_HINT, Reply::gated("run ", &gate, "the tests"));
    dog.ask(S, "before the hint");
    gate.open();
    pane.wait_for("run the tests");
    assert_eq!(dog.ask(S, "over the hint"), "ack: over the hint");

    pane.type_text("Try this");
    pane.press("Home");
    pane.wait_for("Try this");
    eventually("the cursor to move", || (pane.format("#{cursor_x}") == "2").then_some(()));
    dog.ok(&["send", S, "after the draft"]);
    eventually("the draft to hold it", || dog.ok(&["why", S]).contains("prompt box  draft").then_some(()));
    pane.press("Enter");
    pane.wait_for("ack: after the draft");
    assert!(history(dog).ends_with(&["Try this".into(), "after the draft".into()]));
}

real!(in_a_holder_neither_a_plain_hint_nor_text_that_claude_holds_back_blocks_the_queue, |dog| {
    let mut run = dog.command(&["run", "claude", "-d", "--name", S, "--", MODE]);
    run.envs(PLAIN_HINTS.split(' ').filter_map(|setting| setting.split_once('=')));
    assert!(run.output().unwrap().status.success());
    every_text_arrives_once(dog);
    let pane = dog.attach(&Tmux::start(dog.sandbox), 100, 30);
    pane.wait_for("accept edits on");
    a_hint_is_typed_over_and_a_draft_is_not(dog, &pane);
});

real!(in_a_pane_neither_a_plain_hint_nor_text_that_claude_holds_back_blocks_the_queue, |dog| {
    let command = format!("{PLAIN_HINTS} TERM=linux claude hello {MODE}");
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, &command);
    dog.ok(&["adopt", S]);
    every_text_arrives_once(dog);
    a_hint_is_typed_over_and_a_draft_is_not(dog, &pane);
});
