//! `wait`, for several sessions and for tasks.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use crate::support::*;

/// Runs `meanwhile` once the wait has said what holds it up. Returns its exit code and all that it printed.
fn waiting(dog: &Dog, args: &[&str], meanwhile: impl FnOnce()) -> (i32, String) {
    let mut command = dog.command(&[&["wait", "--timeout", "60s"], args].concat());
    let mut wait = Background(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let (mut errors, mut said) = (BufReader::new(wait.0.stderr.take().unwrap()), String::new());
    errors.read_line(&mut said).unwrap();
    assert_has(&said, "still waiting");
    meanwhile();
    errors.chain(wait.0.stdout.take().unwrap()).read_to_string(&mut said).unwrap();
    (wait.0.wait().unwrap().code().unwrap(), said)
}

scripted!(a_wait_takes_several_sessions_and_says_what_it_waited_for, |dog| {
    dog.start_scripted("a", &["-m", "ask first"]);
    dog.start_scripted("b", &[]);
    assert_eq!(dog.ok(&["wait", "a", "b", "--any", "--state", "needs_input"]), "a");
    assert_eq!(dog.ok(&["wait", "a", "b", "a", "--state", "needs_input,idle"]), "a\nb");
    assert_eq!(dog.ok(&["wait", "b", "--state", "idle"]), "");
    assert_has(&dog.fails(&["wait", "a", "nobody", "--any"]), "no session named \"nobody\"");
    assert_has(&dog.misused(&["wait", "a", "--state", "done"]), "use --task done");
    let (code, _, said) = dog.outcome(&["wait", "b", "--task", "done", "--timeout", "0"]);
    assert_eq!(code, 124);
    assert_has(&said, "waiting for b to have task done; b is idle, with task in_progress");

    let (code, said) = waiting(dog, &["a", "b", "--any", "--task", "done"], || {
        dog.ok(&["daemon", "restart"]);
        dog.ok(&["rename", "b", "c"]);
        dog.ok(&["mark", "done", "--session", "c"]);
    });
    assert!(code == 0 && said.ends_with("\nc\n"), "{code}: {said}");

    // A mark stands until the next message, which here waits behind a request.
    dog.ok(&["mark", "done", "--session", "a"]);
    assert_eq!(dog.json(&["wait", "a", "--task", "done"])[0]["name"], "a");
    dog.ok(&["send", "a", "one more thing"]);
    assert_eq!(dog.outcome(&["wait", "a", "--task", "done", "--timeout", "0"]).0, 124);
});

scripted!(a_wait_gives_up_on_what_can_no_longer_come, |dog| {
    for name in ["blocked", "done", "removed", "stopped"] {
        dog.start_scripted(name, &[]);
    }
    dog.ok(&["stop", "stopped"]);
    let (code, said) = waiting(dog, &["blocked", "done", "removed", "stopped", "--task", "done"], || {
        dog.ok(&["mark", "blocked", "--session", "blocked", "--note", "no key"]);
        dog.ok(&["rm", "--force", "removed"]);
        dog.ok(&["mark", "done", "--session", "done"]);
    });
    assert!(code == 1 && said.ends_with("\ndone\n"), "{code}: {said}");
    let (_, verdict) = said.split_once("gave up waiting for blocked and removed and stopped").unwrap();
    for cause in ["task blocked (no key)", "removed was removed", "`dogwatch resume stopped`"] {
        assert_has(verdict, cause);
    }

    let resume = || drop(dog.ok(&["resume", "stopped"]));
    assert_eq!(waiting(dog, &["stopped", "--state", "idle"], resume).0, 0);
});
