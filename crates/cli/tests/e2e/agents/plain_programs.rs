//! `run command`: any program in a terminal.

use std::os::unix::net::UnixListener;

use dogwatch_testkit::{Pane, Tmux, eventually};
use serde_json::json;

use crate::support::*;

fn start(dog: &Dog, script: &str) {
    dog.ok(&["run", "command", "--name", S, "--", "sh", "-c", script]);
}

fn read(dog: &Dog, file: &str) -> String {
    eventually(file, || {
        std::fs::read_to_string(dog.sandbox.work().join(file)).ok().filter(|text| text.ends_with('\n'))
    })
}

/// Its pane lives on, since tmux can lose the last output of one that ends.
fn typed(tmux: &Tmux, command: &str) -> Pane {
    tmux.open(80, 24, &format!("{command}; echo \"exit code $?.\"; read"))
}

#[track_caller]
fn all_of(typed: &Pane, exit_code: i32) -> String {
    assert_has(&typed.wait_for("exit code "), &format!("exit code {exit_code}."));
    typed.history()
}

scripted!(a_plain_program_is_alive_and_what_is_typed_into_it_is_never_called_received, |dog| {
    start(dog, "read line; echo \"$line\" > heard; exec sleep 4242");
    assert_fits(&dog.wait(S, "alive"), json!({"conversation": null, "mode": "terminal"}));
    assert_has(&dog.fails(&["send", S, "--wait", "--", "hello \u{3}there"]), "gives no receipt");
    assert_eq!(read(dog, "heard"), "hello \u{2403}there\n");
    assert_eq!((dog.statuses(S), dog.json(&["inbox"])), (vec!["unconfirmed".to_owned()], json!([])));
    assert_has(&dog.fails(&["sleep", S]), "only an idle");
    assert_has(&dog.ok(&["interrupt", S]), "no turn to interrupt");
});

scripted!(a_line_that_is_longer_than_the_terminals_buffer_arrives_whole, |dog| {
    start(dog, "head -n 3 > part; mv part heard; exec sleep 4242");
    let lines = ["é".repeat(20_000), "x".repeat(4000), "the end".to_owned()].join("\n");
    dog.ok_with_input(&["send", S, "-"], &lines);
    assert!(read(dog, "heard") == lines + "\n");
});

scripted!(a_program_that_fails_is_restarted_and_one_that_exits_with_0_has_finished, |dog| {
    dog.configure("[recovery]\nbackoff = '10ms'");
    start(dog, "echo run >> runs; [ $(wc -l < runs) = 3 ]");
    assert_fits(&dog.wait(S, "stopped"), json!({"reason": "finished", "run": 3}));

    dog.output(&["run", "command", "--name", "hopeless", "--", "sh", "-c", "echo no such table; exit 7"]);
    let failed = dog.wait("hopeless", "failed");
    assert_eq!(failed["reason"], "retry_cap");
    assert_has(failed["detail"].as_str().unwrap(), "code 7: no such table");
});

scripted!(a_program_that_speaks_osc_7501_is_taken_at_its_word, |dog| {
    let say = |report: &str| format!("printf '\\033]7501;{report}\\033\\\\'");
    let reports = ["state=idle", "state=working", "state=blocked:kind=question:msg=V2hpY2g/", "state=clear"];
    let steps = reports
        .iter()
        .zip(1..)
        .map(|(report, step)| format!("{}; until [ -e {step} ]; do sleep 0.02; done", say(report)));
    start(dog, &steps.collect::<Vec<_>>().join("; "));
    for (state, step) in ["idle", "working", "needs_input", "alive"].into_iter().zip(1..) {
        eventually(state, || (dog.show(S)["state"] == state).then_some(()));
        assert_eq!(dog.show(S)["detail"], if state == "needs_input" { json!("Which?") } else { json!(null) });
        dog.sandbox.write(step.to_string(), "");
    }
    assert_eq!(dog.wait(S, "stopped")["reason"], "finished");
});

scripted!(a_missing_program_gets_one_sentence, |dog| {
    assert_has(&dog.fails(&["run", "command"]), "name a program");
    assert_has(&dog.fails(&["run", "command", "--", "nowhere"]), "nowhere is not on your PATH");
    assert_has(&dog.fails(&["run", "command", "--", "./nowhere"]), "not a program");
    assert_eq!(dog.json(&["ls", "--all"]), json!([]));
});

real!(the_last_screen_of_a_program_that_has_ended_is_shown_however_quick_it_was, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let shown = all_of(&typed(&tmux, "dogwatch run command -- expr 6 '*' 707"), 0);
    assert_eq!(shown.matches("4242").count(), 1, "{shown}");

    dog.configure("[recovery]\nmax_attempts = 0");
    dog.output(&["run", "command", "--name", S, "--", "sh", "-c", "echo the cause; echo the end; exit 3"]);
    dog.wait(S, "failed");
    assert_has(&text(&dog.output(&["logs", S]).stderr), "dogwatch attach s");
    assert_has(&all_of(&typed(&tmux, "dogwatch attach s"), 1), "the cause");
});

real!(the_last_screen_is_shown_when_the_holder_leaves_before_it_has_answered_the_viewer, |dog| {
    start(dog, "until [ -e go ]; do sleep 0.05; done; echo the result");
    dog.wait(S, "alive");
    // A holder that is on its way out lets a viewer connect, and never answers. So does this socket.
    let socket = dog.session_folder().join("1/sock");
    std::fs::remove_file(&socket).unwrap();
    let silent = UnixListener::bind(&socket).unwrap();
    silent.set_nonblocking(true).unwrap();
    let pane = typed(&Tmux::start(dog.sandbox), "dogwatch attach s");
    let viewer = eventually("the viewer to connect", || silent.accept().ok());

    dog.sandbox.write("go", "");
    dog.wait(S, "stopped");
    drop((viewer, silent));
    assert_has(&all_of(&pane, 0), "the result");
});

scripted!(the_daemon_takes_the_open_files_that_it_needs_and_programs_keep_the_usual_limit, |dog| {
    let low = dog.sandbox.command("sh").args(["-c", "ulimit -Sn 64 && dogwatch daemon start"]).output();
    assert!(low.unwrap().status.success());
    for name in (0..32).map(|number| format!("s{number}")) {
        dog.ok(&["run", "command", "--name", &name, "--", "sleep", "4242"]);
    }
    start(dog, "ulimit -Sn > limit; exec sleep 4242");
    dog.wait(S, "alive");
    assert_eq!(read(dog, "limit"), "64\n");
});
