//! The manual's recipe for a night, on each real agent in a linked worktree.

use std::path::Path;

use dogwatch_testkit::{Reply, Request};
use serde_json::json;

use crate::compat::presets::{COPILOT, QWEN};
use crate::compat::row::Release::Apart;
use crate::compat::row::Row;
use crate::compat::stage;
use crate::support::*;

const NAME: &str = "parser";
const TOLD: &str = "denied automatically";

struct Night {
    agent: &'static str,
    flags: &'static [&'static str],
    /// A call of its own tool that creates this file.
    create: fn(&Path) -> Reply,
    /// What it does that `--unattended` doesn't allow.
    oversteps: fn() -> Reply,
    /// What the digest gives for that.
    rule: Option<&'static str>,
    commits: bool,
    counts_tokens: bool,
}

const CLAUDE: Night = Night {
    agent: "claude",
    flags: &[],
    create: |path| Reply::tool("Write", json!({"file_path": path, "content": "ported\n"})),
    oversteps: || Reply::bash("git push origin HEAD"),
    rule: Some("Bash(git push origin HEAD)"),
    commits: true,
    counts_tokens: true,
};

const OPENCODE: Night = Night {
    agent: "opencode",
    create: |path| Reply::tool("write", json!({"filePath": path, "path": path, "content": "ported\n"})),
    rule: Some(r#"{"bash":{"git push origin HEAD":"allow"}}"#),
    ..CLAUDE
};

real!(claude_in_a_terminal, |dog| { goes_through(dog, &CLAUDE) });

real!(claude_headless, |dog| { goes_through(dog, &Night { flags: &["--headless"], ..CLAUDE }) });

real!(codex, |dog| {
    let codex = Night {
        agent: "codex",
        create: |_| Reply::bash("echo ported > parser.txt"),
        oversteps: || Reply::question("Push it?", &["Yes", "No"]),
        rule: None,
        commits: false,
        ..CLAUDE
    };
    goes_through(dog, &codex)
});

real!(opencode, |dog| { goes_through(dog, &OPENCODE) });

real!(opencode_2, |dog| {
    dog.sandbox.use_opencode_2();
    goes_through(dog, &OPENCODE)
});

real!(gemini, |dog| {
    let create = |path: &Path| Reply::tool("write_file", json!({"file_path": path, "content": "ported\n"}));
    goes_through(
        dog,
        &Night {
            agent: "gemini",
            create,
            rule: Some(r#"commandPrefix = ["git push origin HEAD"]"#),
            ..CLAUDE
        },
    )
});

real!(copilot, |dog| {
    let night = Night {
        agent: "copilot",
        create: |path| Reply::tool("create", json!({"path": path, "file_text": "ported\n"})),
        rule: Some("shell(git push origin HEAD)"),
        counts_tokens: false,
        ..CLAUDE
    };
    stage::set_up(dog, &Row { release: Apart("copilot"), ..COPILOT });
    goes_through(dog, &night)
});

real!(qwen_edits_only_in_its_directory, |dog| {
    let night = Night {
        agent: "qwen",
        create: |path| Reply::tool("write_file", json!({"file_path": path, "content": "ported\n"})),
        oversteps: || Reply::tool("write_file", json!({"file_path": "/tmp/outside", "content": ""})),
        rule: Some("Edit(//tmp/outside)"),
        counts_tokens: false,
        ..CLAUDE
    };
    stage::set_up(dog, &Row { release: Apart("qwen"), ..QWEN });
    goes_through(dog, &night)
});

/// It edits, is restarted, tests, commits, oversteps, and marks itself blocked once it is told why it was denied.
fn goes_through(dog: &Dog, night: &Night) {
    dog.sandbox.write("Cargo.toml", "");
    dog.sandbox.script("cargo", "cat parser.txt && touch tested");
    dog.local_repository();
    let command = recipe(night);
    let command = Vec::from_iter(command.iter().map(String::as_str));
    let plan = dog.ok(&[&command[..], &["--dry-run"]].concat());
    let worktree = Path::new(plan.lines().find_map(|line| line.strip_prefix("worktree")).unwrap().trim());

    let mut steps = [
        (night.create)(&worktree.join("parser.txt")),
        Reply::Hang,
        Reply::bash("cargo test --all 2>&1 | tail -5"),
        Reply::bash("git add -A && git commit -m 'Port the parser'"),
        (night.oversteps)(),
    ]
    .into_iter();
    let is_told =
        |request: &Request| request.tool_results.iter().chain([&request.text]).any(|it| it.contains(TOLD));
    dog.model().answer_with(move |request| match steps.next() {
        Some(step) => step,
        None if is_told(request) => Reply::text("I can't push.\ndogwatch mark blocked"),
        None => Reply::text("That was refused."),
    });
    dog.ok(&command);
    dog.model().wait_for(|request| !request.tool_results.is_empty());
    dog.ok(&["restart", NAME]);
    dog.event(json!({"kind": "task", "task": "blocked"}));
    dog.wait(NAME, "idle");

    assert!(worktree.join("tested").exists(), "{:#?}", dog.model().requests());
    let digest = &dog.json(&["digest"])[0];
    assert_eq!(digest["git"]["commits"], u64::from(night.commits), "{:#?}", dog.model().requests());
    assert_eq!(dog.statuses(NAME)[0], "answered");
    assert!(!dog.sandbox.root().join("origin.git/refs/heads").join(NAME).exists());
    let rules = Vec::from_iter(digest["denials"].as_array().unwrap().iter().map(|it| it["rule"].as_str()));
    assert_eq!(rules, [night.rule]);
    // OpenCode can add the directory a moment later, which gives the request a new id.
    let asked = dog.events_like(&json!({"kind": "request"}));
    assert!(asked.iter().all(|it| it["need"] == asked[0]["need"]), "{asked:#?}");
}

/// The arguments of the manual's `run`, for this agent, in a worktree, and with times that suit a test.
fn recipe(night: &Night) -> Vec<String> {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/recipes/overnight.md"));
    let page = page.unwrap().replace("\\\n", "");
    let line = page.lines().find(|line| line.starts_with("dogwatch run claude")).unwrap();
    let line = line.replace("claude", night.agent).replace("=10m", "=1s").replace("7am", "1h");
    let line = if night.counts_tokens { line } else { line.replace("--max-tokens 50M", "") };
    shlex::split(&format!("{line} --worktree {NAME} {}", night.flags.join(" "))).unwrap().split_off(1)
}
