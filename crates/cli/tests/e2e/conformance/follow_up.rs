//! Questions and new work for a finished `--until-done` session, and what listings show of them.

use dogwatch_testkit::{MockModel, Reply, eventually};
use serde_json::{Value, json};

use super::session::*;
use super::vendors::{Context, Vendor};
use crate::support::*;

const PASSWORD: &str = "made-up-9f3k2m7q";

pub fn starts_finished(dog: &Dog, vendor: &Vendor) {
    let idle = start(dog, vendor, &["--until-done", "--no-mcp"]);
    assert_fits(&idle, json!({"tool": null, "last_words": null, "context": null}));
    dog.model().once("finish", Reply::text("All\ngreen.\ndogwatch mark done"));
    dog.ask(S, "finish");
    assert_fits(&settled(dog), json!({"task": "done", "last_words": "All green."}));
    assert_has(&dog.ok(&["ls"]), "task done; ● All green.");
}

/// After a turn whose tools changed nothing.
pub fn is_still_done(dog: &Dog, vendor: &Vendor) {
    let session = settled(dog);
    assert_fits(&session, json!({"task": "done", "tool": null}));
    assert_eq!(dog.events_like(&json!({"kind": "task"})).len(), 1);
    // Those of the last request, and no sum.
    let [input, output] = MockModel::TOKENS;
    let (tokens, window) = (session["context"]["tokens"].as_u64(), session["context"]["window"].as_u64());
    match vendor.context {
        Context::Unchecked => return,
        Context::Tokens => assert_eq!(window, None),
        Context::WithWindow(size) => assert_eq!(window, Some(size)),
    }
    assert!(tokens == Some(input) || tokens == Some(input + output), "{session}");
}

pub fn shows_its_tool_and_is_nudged_for_new_work(dog: &Dog) {
    dog.model().once("[dogwatch] Your task is not marked", Reply::text("dogwatch mark done"));
    let release = dog.sandbox.home().join("release");
    let wait = format!("until test -e {}; do sleep 0.1; done", release.display());
    start_tool(dog, &format!("env DB_PASSWORD={PASSWORD} true; {wait}"));
    let tool = eventually("its tool", || dog.show(S)["tool"].as_str().map(str::to_owned));
    assert_has(&tool, "touch started; env DB_PASSWORD=[hidden] true");
    dog.kill_daemon();
    assert_has(&dog.ok(&["ls"]), "touch started; env DB_PASSWORD=[hidden] true");
    dog.ok(&["daemon", "start"]);
    std::fs::write(release, "").unwrap();
    assert_fits(&settled(dog), json!({"tool": null}));
    let marks = dog.events_like(&json!({"kind": "task"}));
    assert_eq!(Vec::from_iter(marks.iter().map(|mark| &mark["task"])), ["done", "in_progress", "done"]);
    assert_eq!(dog.times_in_history("[dogwatch]"), 1);
}

fn settled(dog: &Dog) -> Value {
    dog.json(&["wait", S, "--state", "idle", "--task", "done", "--timeout", "2m"])[0].clone()
}
