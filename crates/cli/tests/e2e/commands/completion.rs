//! Completion of names, in a real bash.

use dogwatch_testkit::{Tmux, process};

use crate::support::*;

/// What the script gets for a line, without the descriptions.
#[track_caller]
fn offered(dog: &Dog, line: &str) -> String {
    let args = Vec::from_iter(["completions", "fish", "--"].into_iter().chain(line.split(' ')));
    let (code, names, said) = dog.outcome(&args);
    assert_eq!((code, said.as_str()), (0, ""));
    Vec::from_iter(names.lines().map(|line| line.split('\t').next().unwrap())).join(" ")
}

real!(completion_offers_the_names_that_fit_and_starts_nothing, |dog| {
    dog.configure("broken");
    assert_eq!([offered(dog, "stop "), offered(dog, "job show "), offered(dog, "ask ")], [""; 3]);
    assert!(offered(dog, "run ").starts_with("claude codex") && !dog.state().exists());

    dog.local_repository();
    dog.configure("[profiles.\"x$(touch${IFS}ran)\"]\nagent = \"scripted\"\n");
    dog.ok(&["team", "add", "backend", "--agent", "scripted"]);
    dog.ok(&["ask", "backend", "hello"]);
    dog.start_scripted("api", &[]);
    dog.start_scripted("ancient", &[]);
    dog.ok(&["stop", "ancient"]);
    dog.ok(&[
        "job", "add", "x", "-n", "parser", "--batch", "night", "--agent", "scripted", "--check", "true",
        "--hold",
    ]);
    assert_eq!([offered(dog, "resume "), offered(dog, "stop api ")], ["ancient", "user->backend"]);
    assert_eq!([offered(dog, "job release "), offered(dog, "job accept ")], ["parser", ""]);
    dog.ok(&["daemon", "stop"]);

    let tmux = Tmux::start(dog.sandbox);
    let pane = tmux.open(100, 40, "PS1='shell> ' bash --norc");
    pane.wait_for("shell>");
    pane.type_text("source <(dogwatch completions bash); PS1='ready''> '");
    pane.press("Enter");
    pane.wait_for("ready>");
    for (typed, completed) in [
        ("stop a", "stop api"),
        ("logs us", r"logs user-\>backend"),
        (r"why user-\>b", r"why user-\>backend"),
        ("show 'user->", "show 'user->backend'"),
        ("job show ", "job show parser"),
        ("job add x --batch ", "job add x --batch night"),
        ("ask ", "ask backend"),
        ("run x", r"run x\$\(touch\$\{IFS\}ran\)"),
        ("ls --host l", "ls --host localhost"),
        ("wait api --state=idle,ne", "wait api --state=idle,needs_input"),
        ("send --att", "send --attach"),
        ("unse", "unsend"),
    ] {
        pane.type_text(&format!("dogwatch {typed}"));
        pane.press("Tab");
        pane.wait_for(&format!("ready> dogwatch {completed}"));
        pane.press("C-u");
    }
    assert!(process::find("daemon run").is_empty() && !dog.sandbox.work().join("ran").exists());
});
