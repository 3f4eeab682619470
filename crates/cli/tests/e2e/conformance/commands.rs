//! The agent's own commands and skills, as steps of a conversation.

use dogwatch_testkit::{Gate, Reply, eventually};
use serde_json::{Value, json};

use super::session::Since;
use super::vendors::Vendor;
use crate::support::*;

const ARGUMENTS: &str = "first line \"é\"\nsecond line\nthird\nfourth\nfifth: $HOME";

/// What an agent has, by the name that `run` takes.
struct Offer {
    /// A custom command or a skill, which becomes a prompt.
    custom: Option<&'static str>,
    /// One that starts no turn, and a piece of its output.
    local: Option<(&'static str, &'static str)>,
}

fn offer(agent: &str) -> Offer {
    let (custom, local) = match agent {
        "claude" => (Some("/greet"), Some(("/compact keep it", "Compacted"))),
        "codex" | "opencode" => (Some("/greet"), Some(("/compact", "Context compacted"))),
        "gemini" => (None, Some(("/about", "Version"))),
        "copilot" => (Some("/greet"), Some(("/context", "Context Usage"))),
        "qwen" => (Some("/greet"), Some(("/status", "Qwen Code"))),
        "kimi" => (Some("/skill:greet"), Some(("/status", "Session:"))),
        _ => (Some("/greet"), None),
    };
    Offer { custom, local }
}

/// Before the agent starts.
pub fn install(dog: &Dog, vendor: &Vendor) {
    let path = match vendor.agent {
        "claude" => ".claude/commands/greet.md",
        "opencode" => ".config/opencode/command/greet.md",
        _ => ".agents/skills/greet/SKILL.md",
    };
    let folder = if vendor.agent == "opencode" { dog.sandbox.home() } else { dog.sandbox.work() };
    dog.sandbox
        .write(folder.join(path), "---\nname: greet\ndescription: Greets\n---\nGreet warmly: $ARGUMENTS\n");
}

pub fn runs_its_commands(dog: &Dog, vendor: &Vendor) {
    if let Some(custom) = offer(vendor.agent).custom {
        runs_a_custom_one_once(dog, custom);
    }
    if vendor.agent == "codex" {
        dog.model().once("the parser", Reply::text("nothing to fix"));
        assert_eq!(run(dog, "/review the parser"), "nothing to fix");
        run(dog, &format!("/model {} low", dog.show(S)["model"].as_str().unwrap()));
    }
    runs_its_built_in_commands(dog);
    if vendor.agent == "codex" {
        assert_eq!(dog.model().last_body()["reasoning"]["effort"], "low", "in the new thread");
    }
    let brief = dog.ok(&["handoff", S, "--to", "claude", "--dry-run"]);
    assert_has(&brief, "Message 1, from the person");
    assert!(!["/clear", "/compact", "hello"].iter().any(|cleared| brief.contains(cleared)), "{brief}");
}

pub fn runs_its_built_in_commands(dog: &Dog) {
    refuses_an_unknown_one(dog);
    if let Some((command, output)) = offer(dog.show(S)["agent"].as_str().unwrap()).local {
        // OpenCode 2 takes no summary without its headings.
        dog.model().once("You MUST summarize", Reply::text("## Objective\n- Greet\n\n## Next Move\n- Wait"));
        dog.ok(&["mark", "done", "--session", S]);
        assert_has(&run(dog, command), output);
        assert_fits(&dog.wait(S, "idle"), json!({"task": "done", "needs_person": false}));
        assert_fits(&last(dog), json!({"command": true, "status": "answered", "detail": "the command ran"}));
    }
    begins_a_new_conversation(dog);
}

fn begins_a_new_conversation(dog: &Dog) {
    let before = dog.show(S)["conversation"].clone();
    dog.ok(&["send", S, "--command", "/clear"]);
    assert_eq!(dog.ask(S, "afresh"), "ack: afresh");
    assert_eq!((dog.times_in_history("Greet warmly"), dog.times_in_history("hello")), (0, 0));
    assert_ne!(dog.show(S)["conversation"], before);
    assert_eq!(dog.statuses(S).iter().nth_back(1).unwrap(), "answered");
}

fn run(dog: &Dog, command: &str) -> String {
    dog.ok(&["send", S, "--command", "--wait", command])
}

fn last(dog: &Dog) -> Value {
    dog.messages(S).pop().unwrap()
}

/// It is the start of a real one, which a completion menu would run in its place.
fn refuses_an_unknown_one(dog: &Dog) {
    let since = Since::now(dog);
    for unknown in ["/gree", "/tmp is full"] {
        let refusal = dog.fails(&["send", S, "--command", "--wait", unknown]);
        assert_has(&refusal, &format!(" {}", unknown.split(' ').next().unwrap()));
    }
    assert_eq!((since.messages("status"), since.requests()), (vec![json!("failed"); 2], 0));
    assert_eq!(dog.wait(S, "idle")["needs_person"], false);
}

fn runs_a_custom_one_once(dog: &Dog, name: &str) {
    let (since, gate) = (Since::now(dog), Gate::new());
    dog.model().once("", Reply::gated("hello ", &gate, "there"));
    let send = ["send", S, "--command", "--id", "greeting", &format!("{name} {ARGUMENTS}")];
    dog.ok(&send);
    eventually("the command's prompt", || (since.requests() > 0).then_some(()));
    assert_has(&dog.model().last_body().to_string(), "Greet warmly");
    dog.kill_daemon();
    gate.open();
    assert_eq!(dog.ok(&[&send[..], &["--wait"]].concat()), "hello there");
    assert_eq!(since.requests(), 1);
    let said = dog.model().last_history().join("\n");
    // OpenCode's ACP server joins the lines.
    let whole =
        if dog.show(S)["agent"] == "acp" { ARGUMENTS.replace('\n', " ") } else { ARGUMENTS.to_owned() };
    assert_has(&said.replace("&quot;", "\""), &whole);
    assert_has(&dog.ok(&["messages", S]), &format!("(command) {name}"));
}
