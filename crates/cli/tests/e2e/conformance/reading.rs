//! Reading what an agent has said and changed: `search`, `logs` and `diff`.

use dogwatch_testkit::Reply;
use jiff::Timestamp;
use serde_json::json;

use super::session::*;
use crate::support::*;

/// Before the session starts.
pub fn leave_work_uncommitted(dog: &Dog) {
    assert!(
        dog.sandbox.command("git").args(["init", "-q"]).arg(dog.sandbox.work()).status().unwrap().success()
    );
    for file in ["shared", "theirs"] {
        dog.sandbox.write(file, "by the person\n");
    }
}

/// After the prompt with quotes and a backslash, and the reply that came in two pieces.
pub fn is_searched_and_read(dog: &Dog) {
    let before = Timestamp::now().to_string();
    let command = r"echo 'by the agent' >> shared; printf '1%%\r\033[1;31m%s\033[0m%s\n' crim son";
    send_to_model(dog, "paint it", Reply::bash(command));
    pending(dog);
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");

    let log = dog.ok(&["logs", S, "--since", &before]);
    assert!(log.starts_with("> paint it") && !log.contains("u{1b}"), "{log}");
    assert_has(&log, "│ crimson");
    assert_eq!(Some(&*dog.ok(&["logs", S, "--tail", "1"])), log.lines().last());

    let newest = |args: &[&str]| dog.json(&[&["search"], args].concat())["matches"][0].take();
    assert_fits(&newest(&["LINES \"É\" 🐕 $home \\"]), json!({"session": S}));
    assert_fits(&newest(&["start\nand AN end"]), json!({"session": S, "speaker": "agent"}));
    assert_fits(&newest(&["paint it", "--session", S]), json!({"speaker": "user"}));
    assert_fits(&newest(&["crimson", "--tools"]), json!({"speaker": "tool_result"}));
    assert_has(&dog.fails(&["search", "crimson"]), "--tools");
    assert_has(&dog.fails(&["search", "timestamp", "--tools"]), "no match");

    let diff = dog.ok(&["diff", S]);
    assert_has(&diff, "+++ b/shared\n@@ -1 +1,2 @@\n by the person\n+by the agent");
    assert!(!diff.contains("theirs"), "{diff}");
}
