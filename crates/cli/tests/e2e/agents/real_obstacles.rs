//! What the drivers say would stop a launch in a worktree, held up to what the real agents then do.

use dogwatch_agents::Setup;
use dogwatch_core::Mode::{self, Headless, Terminal};
use dogwatch_testkit::{Reply, Tmux, eventually};
use serde_json::json;

use crate::support::*;

/// Its sentences, on one line each.
fn obstacles(dog: &Dog, agent: &str, mode: Mode) -> String {
    let setup = Setup::new(mode, dog.sandbox.work(), Vec::new(), dog.sandbox.env().into_iter().collect());
    dogwatch_agents::driver(agent).unwrap().obstacles(&setup, &dog.home().join("worktrees")).join("\n")
}

fn wait_for_dialog(dog: &Dog, shown: &str) {
    let is_shown = || dog.show(S)["detail"].as_str().is_some_and(|detail| detail.contains(shown));
    eventually(shown, || is_shown().then_some(()));
}

/// Says yes to the dialog that has the first words, and waits until no obstacle has the second.
fn allow_dialog(dog: &Dog, agent: &str, [shown, foretold]: [&str; 2]) {
    assert_has(&obstacles(dog, agent, Terminal), foretold);
    wait_for_dialog(dog, shown);
    dog.ok(&["answer", S, "allow"]);
    eventually("the answer to be saved", || {
        (!obstacles(dog, agent, Terminal).contains(foretold)).then_some(())
    });
}

real!(claude_stops_at_each_dialog_that_is_foretold, |dog| {
    dog.sandbox.write(".mcp.json", r#"{"mcpServers": {"docs": {"command": "true"}}}"#);
    dog.local_repository();
    let state = dog.sandbox.home().join(".claude.json");
    let above = dog.sandbox.root().display().to_string();
    let seed = json!({"hasCompletedOnboarding": true, "projects": {above: {"hasTrustDialogAccepted": true}}});
    dog.sandbox.write(&state, seed.to_string());
    assert_eq!(obstacles(dog, "claude", Headless), "");
    assert_eq!(obstacles(dog, "claude", Terminal).lines().count(), 3);

    dog.ok(&["run", "claude", "-d", "--name", S, "--unattended", "--worktree", S]);
    allow_dialog(dog, "claude", ["Trust this repository", "trust this repository"]);
    assert_has(&obstacles(dog, "claude", Terminal), ".mcp.json");
    wait_for_dialog(dog, "New MCP server");
    dog.sandbox.write(".claude/settings.local.json", r#"{"enabledMcpjsonServers": ["docs"]}"#);
    dog.ok(&["restart", S]);
    assert_has(&obstacles(dog, "claude", Terminal), "ANTHROPIC_API_KEY");
    wait_for_dialog(dog, "custom API key");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.press("Up");
    pane.wait_for("❯ Yes");
    pane.press("Enter");
    dog.wait(S, "idle");
    eventually("every answer to be saved", || obstacles(dog, "claude", Terminal).is_empty().then_some(()));

    dog.ok(&["stop", S]);
    std::fs::remove_file(state).unwrap();
    for variable in ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"] {
        assert!(!obstacles(dog, "claude", Headless).contains("not logged in"));
        dog.sandbox.set_env(variable, "");
    }
    assert_has(&obstacles(dog, "claude", Headless), "claude auth login");
    assert_has(&obstacles(dog, "claude", Terminal), "first-run");
    let status = dog.sandbox.command("claude").args(["auth", "status"]).output().unwrap();
    assert_has(&text(&status.stdout), r#""loggedIn": false"#);
});

real!(codex_stops_only_for_a_login_or_for_a_project_s_own_settings, |dog| {
    let config = dog.sandbox.home().join(".codex/config.toml");
    let trusting = std::fs::read_to_string(&config).unwrap();
    dog.sandbox.write(&config, trusting.split("[projects.").next().unwrap());
    assert_eq!(obstacles(dog, "codex", Terminal), "");
    dog.sandbox.write(".codex/config.toml", "model = 'another'");
    dog.local_repository();
    dog.sandbox.log_codex_out();

    dog.ok(&["run", "codex", "-d", "--name", S, "--unattended", "--worktree", S]);
    allow_dialog(dog, "codex", ["Trust ", "trust this repository"]);
    dog.event(json!({"state": "needs_input", "reason": "login"}));
    assert_eq!(obstacles(dog, "codex", Terminal), "codex is not logged in; run `codex login`");
    dog.sandbox.log_codex_in_as_subscriber("made-up");
    assert_eq!(obstacles(dog, "codex", Terminal), "");
});

real!(gemini_s_trust_of_a_repository_leaves_out_its_worktrees, |dog| {
    dog.local_repository();
    let folder = dog.sandbox.home().join(".gemini");
    let settings = std::fs::read_to_string(folder.join("settings.json")).unwrap();
    dog.sandbox.write(folder.join("settings.json"), settings.replace("folderTrust", "unknown"));
    let trust = |path: std::path::PathBuf| {
        let rules = json!({path.display().to_string(): "TRUST_FOLDER"});
        dog.sandbox.write(folder.join("trustedFolders.json"), rules.to_string());
    };
    dog.model().on("edit", Reply::tool("write_file", json!({"file_path": "new.txt", "content": "new"})));

    trust(dog.sandbox.work());
    assert_has(&obstacles(dog, "gemini", Headless), "doesn't trust");
    let started = dog.output(&["run", "gemini", "--name", S, "--unattended", "--worktree", S, "-m", "edit"]);
    assert_has(&text(&started.stderr), "doesn't trust");
    dog.event(json!({"kind": "request", "need": "permission"}));
    dog.ok(&["stop", S]);

    trust(dog.home().join("worktrees"));
    assert_eq!(obstacles(dog, "gemini", Headless), "");
    dog.ok(&["resume", S]);
    dog.ask(S, "edit it now");
    assert!(std::path::Path::new(dog.show(S)["cwd"].as_str().unwrap()).join("new.txt").exists());
});
