//! Caps on tokens, cost and memory, and the refusal of what an agent can't do.

use dogwatch_testkit::{MockModel, Reply, eventually, process};
use serde_json::json;

use super::session::*;
use super::vendors::{Forks, Price, Vendor};
use crate::support::*;

/// More than any of the agents holds by itself.
const MEMORY_CAP: &str = "--max-memory=1G";
const GROWING_TOOL: &str = r#"exec node -e '
const held = [];
setInterval(() => {
  if (require("fs").existsSync("enough")) process.exit();
  if (held.length < 32) held.push(Buffer.alloc(32 << 20, 1));
}, 20); // grows'"#;

pub fn is_held_by_its_caps(dog: &Dog, vendor: &Vendor) {
    let two_replies = format!("--max-tokens={}", 2 * MockModel::TOKENS.iter().sum::<u64>());
    for (cap, is_enforced) in [("--max-tokens", vendor.caps_tokens), ("--max-cost", vendor.caps_cost)] {
        if !is_enforced {
            assert_has(&dog.fails(&run(vendor, &[cap, "5"])), &format!("{cap} can't be enforced"));
        }
    }
    if vendor.caps_tokens {
        start(dog, vendor, &[MEMORY_CAP, &two_replies]);
        is_cut_and_goes_on_once(dog);
        assert_usage_is_as_served(dog, vendor.price);
    } else {
        start(dog, vendor, &[MEMORY_CAP]);
    }
    if let (Price::PerReply(price), true) = (vendor.price, vendor.caps_cost) {
        is_held_at_its_cost(dog, price);
        assert_usage_is_as_served(dog, vendor.price);
    }
    is_paused_while_a_tool_holds_too_much(dog);
    if vendor.forks == Forks::Never {
        assert_has(&dog.fails(&["fork", S, "-d"]), "has no way to copy a conversation");
    }
}

#[track_caller]
fn wait_until_held(dog: &Dog, cap: &str) {
    let session = eventually(cap, || Some(dog.show(S)).filter(|session| session["reason"] == "budget"));
    assert_eq!(session["state"], "needs_input");
    assert_has(session["detail"].as_str().unwrap(), cap);
}

/// The cap is two replies away, and the turn would never end by itself.
fn is_cut_and_goes_on_once(dog: &Dog) {
    let (cap, job, held) = ("--max-tokens", "the endless job", "the held message");
    // Every agent tells the model that it has no such tool, and asks nobody.
    let step = || Reply::tool("look_around", json!({}));
    dog.model().once("", Reply::Hang);
    dog.model().once("", step());
    send_to_model(dog, job, step());
    wait_until_held(dog, cap);
    dog.ok(&["send", S, held]);
    dog.event(json!({"kind": "turn", "outcome": "interrupted"}));
    dog.kill_daemon();
    wait_until_held(dog, cap);
    assert_eq!(dog.times_in_history(held), 0);

    let since = Since::now(dog);
    dog.model().on("", Reply::text("gone on"));
    dog.ok(&["resume", S, cap, "1000000"]);
    assert_eq!(dog.wait(S, "idle")["run"], since.run);
    assert_eq!((since.requests(), dog.model().last_history().last()), (2, Some(&held.to_owned())));
    assert_each_once(dog, &[job, held]);
}

/// Claude tells its cost only at the end of a turn.
fn is_held_at_its_cost(dog: &Dog, price: u64) {
    let one_reply_more = (price * (dog.model().served() + 1)) as f64 / 1e6;
    dog.ok(&["resume", S, "--max-cost", &one_reply_more.to_string()]);
    let since = Since::now(dog);
    dog.ok(&["send", S, "the last that is paid for"]);
    dog.ok(&["send", S, "one too many"]);
    wait_until_held(dog, "--max-cost");
    dog.kill_daemon();
    wait_until_held(dog, "--max-cost");
    assert_eq!((since.requests(), &since.messages("status")[1]), (1, &json!("queued")));
    dog.ok(&["resume", S, "--max-cost", "100"]);
    dog.wait(S, "idle");
    since.assert_history_gained(&["the last that is paid for", "one too many"]);
}

fn is_paused_while_a_tool_holds_too_much(dog: &Dog) {
    let since = Since::now(dog);
    dog.sandbox.script("grow", GROWING_TOOL);
    start_tool(dog, "grow");
    wait_until_held(dog, "--max-memory");
    let [tool] = process::find("// grows")[..] else { panic!("not one tool") };
    for pid in [tool, dog.pid(S)] {
        let status = || std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        eventually("a process to be paused", || status().contains("T (stopped)").then_some(()));
    }
    dog.sandbox.write("enough", "");
    dog.ok(&["resume", S, "--max-memory", "8G"]);
    assert_eq!(dog.wait(S, "idle")["run"], since.run);
    assert_eq!(since.messages("status"), ["answered"]);
    assert!(!process::is_alive(tool));
}
