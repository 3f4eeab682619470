//! Commands without a session's name, and the choice that `attach` offers.

use std::path::Path;

use dogwatch_testkit::Tmux;
use serde_json::Value;

use crate::support::*;

/// The session that `show` takes in that directory, or else its complaint.
fn shown_in(dog: &Dog, directory: impl AsRef<Path>) -> String {
    let mut show = dog.command(&["show", "--json"]);
    let output = show.current_dir(dog.sandbox.work().join(directory)).output().unwrap();
    let session = serde_json::from_slice::<Value>(&output.stdout);
    session.map_or_else(|_| text(&output.stderr), |it| it["name"].as_str().unwrap().to_owned())
}

scripted!(the_session_in_this_directory_needs_no_name, |dog| {
    dog.local_repository();
    dog.sh(".", "git init -q nested; ln -s \"$PWD/src\" ../link");
    assert_has(&dog.misused(&["stop"]), "there are no sessions");
    dog.start_scripted("at-home", &["--cwd", "~"]);
    dog.sh(dog.sandbox.home(), "mkdir below");
    assert_has(&shown_in(dog, dog.sandbox.home().join("below")), "name one of at-home (");

    dog.start_scripted("tree", &["--worktree"]);
    assert_eq!(shown_in(dog, "src"), "tree");
    dog.start_scripted("old", &[]);
    dog.start_scripted("api", &[]);
    let several = dog.misused(&["stop"]);
    assert!(several.contains("api (") && several.contains("old (") && !several.contains("tree"), "{several}");
    dog.ok(&["stop", "old"]);
    assert_eq!([".", "src", "../link"].map(|place| shown_in(dog, place)), ["api"; 3]);
    assert_eq!(shown_in(dog, format!("{}/src", dog.show("tree")["worktree"].as_str().unwrap())), "tree");
    assert_has(&shown_in(dog, "nested"), "no session in this directory");

    let unmeant: [&[&str]; 12] = [
        &["send", "api"],
        &["send", "tree"],
        &["send", "aip"],
        &["send", "far@box"],
        &["send", "", "hello"],
        &["send", ""],
        &["answer", "api"],
        &["rename", "tree"],
        &["stop", ""],
        &["wait", ""],
        &["rm"],
        &["rm", "--force"],
    ];
    unmeant.iter().for_each(|args| drop(dog.misused(args)));
    assert!(dog.messages("api").is_empty());

    assert_has(&dog.outcome(&["send", "ask first"]).2, "using api, the session in this directory");
    assert_eq!(dog.ok(&["wait", "--state", "needs_input"]), "api");
    assert_has(&dog.misused(&["answer", "allow"]), "in a script");
    assert_has(&dog.ok(&["answer", "api", "allow"]), "answered api");
    assert_eq!(dog.ok(&["wait"]), "api");
    assert_eq!(dog.ok(&["mark", "done"]), "api: task done");
    assert_eq!(dog.ok(&["rename", "web"]), "api is now web");
    assert_has(&dog.ok(&["resume"]), "old is ");
    dog.ok(&["rm", "--force", "old"]);

    let marker = format!("{}.1", dog.show("tree")["id"].as_str().unwrap());
    let inside = |args: &[&str]| dog.command(args).env("DOGWATCH_RUN", &marker).output().unwrap();
    assert_has(&text(&inside(&["why"]).stdout), "tree is ");
    assert_has(&text(&inside(&["send", "hello"]).stderr), "inside a session, name");

    assert_eq!(dog.ok(&["stop"]), "web is stopped");
    assert_has(&dog.misused(&["stop"]), "several sessions");
});

real!(attach_offers_a_choice_and_leaves_the_terminal_as_it_was, |dog| {
    dog.start_scripted("calm", &[]);
    dog.start_scripted("urgent", &["-m", "ask first"]);
    dog.wait("urgent", "needs_input");
    assert_has(&dog.misused(&["attach"]), "name one of urgent (needs_input), calm");

    let tmux = Tmux::start(dog.sandbox);
    let attach = "dogwatch attach; echo \"left with $?\"";
    let pane = tmux.open(
        100,
        20,
        &format!("was=$(stty -g); {attach}; [ $was = $(stty -g) ] && echo restored; {attach}; {attach}; cat"),
    );
    pane.wait_for("> 1 urgent");
    pane.press("Down");
    pane.wait_for("> 2 calm");
    pane.press("Escape");
    pane.wait_for("left with 1\nrestored\n");
    pane.wait_for("> 1 urgent");
    pane.press("2");
    pane.wait_for("> 2 calm");
    pane.press("Enter");
    assert!(!pane.wait_for("to detach").contains("urgent"));

    dog.ok(&["stop", "urgent"]);
    pane.press("C-\\");
    pane.wait_until("the only session to open unasked", |screen| screen.matches("to detach").count() == 2);
});
