//! `smoke` and `doctor`. The conformance suite has `smoke` with each real agent.

use std::os::unix::fs::PermissionsExt;

use dogwatch_testkit::{Reply, process};
use serde_json::{Value, json};

use crate::support::*;

fn doctor(dog: &Dog) -> (Option<i32>, Vec<Value>) {
    let output = dog.output(&["doctor", "--json"]);
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        findings.iter().all(|finding| (finding["status"] == "ok") == finding["fix"].is_null()),
        "{findings:#?}"
    );
    (output.status.code(), findings)
}

#[track_caller]
fn found(findings: &[Value], check: &str, status: &str) -> String {
    let finding = findings.iter().find(|finding| fits(finding, &json!({"check": check, "status": status})));
    finding.unwrap_or_else(|| panic!("{check} is not {status} in {findings:#?}")).to_string()
}

scripted!(for_smoke_a_handshake_that_never_ends_is_a_timeout_in_the_agents_own_words, |dog| {
    dog.sandbox.script("claude", "echo 'waiting for the licence server' >&2; exec sleep 4242");
    for mode in [&[][..], &["--headless"]] {
        let output = dog.output(&[&["smoke", "claude", "--set", "watch.launch_grace=4s"], mode].concat());
        assert_eq!(output.status.code(), Some(124));
        assert_has(&text(&output.stderr), "waiting for the licence server");
    }
    assert!(
        process::find("sleep 4242").is_empty()
            && process::find("dogwatch").is_empty()
            && !dog.home().exists()
    );
});

scripted!(smoke_uses_the_users_profiles_and_fails_a_plain_program_that_fails, |dog| {
    dog.configure("[profiles.broken]\nagent = 'command'\nargs = ['sh', '-c', 'echo no such table; exit 3']");
    assert_has(&dog.fails(&["smoke", "broken"]), "code 3: no such table");
    assert_has(&dog.ok(&["smoke", "command", "--", "sleep", "4242"]), "didn't fail");
    assert_has(&dog.fails(&["smoke", "command", "--turn", "--", "sleep", "4242"]), "no turns");
    assert!(process::find("sleep 4242").is_empty() && !dog.state().exists());
});

real_in_both_modes!(smoke_fails_a_turn_that_wedges_or_is_refused, |dog, mode| {
    let smoke = [
        "smoke",
        "claude",
        "--turn",
        "--set=watch.wedge_after=3s",
        "--env=CLAUDE_CODE_MAX_RETRIES=0",
        "--headless",
    ];
    let smoke = &smoke[..if mode == Mode::Headless { 6 } else { 5 }];
    for (reply, words) in
        [(Reply::Stall, "wedged"), (Reply::OutOfCredit, "balance is too low"), (Reply::ServerError, "500")]
    {
        dog.model().on("", reply);
        assert_has(&dog.fails(smoke), words);
    }
    assert_eq!(dog.model().requests().len(), 3);
});

scripted!(doctor_names_each_fault_with_its_fix_and_starts_nothing, |dog| {
    dog.sandbox.script("claude", "echo '9.0.0 (Claude Code)'");
    dog.sandbox.write(dog.sandbox.home().join(".claude/.credentials.json"), r#"{"claudeAiOauth": {}}"#);
    let (code, findings) = doctor(dog);
    assert_eq!((code, dog.home().exists()), (Some(0), false));
    assert_has(&found(&findings, "claude", "warning"), "dogwatch smoke claude");
    assert_has(&found(&findings, "billing", "warning"), "remove ANTHROPIC_API_KEY");
    assert_has(&found(&findings, "service", "warning"), "dogwatch service install");

    dog.start_scripted(S, &[]);
    dog.kill_daemon();
    dog.sandbox.script("claude", "echo 'Illegal instruction' >&2; exit 1");
    dog.configure("[watch]\nwedge_aftr = '1m'");
    std::fs::set_permissions(dog.state(), PermissionsExt::from_mode(0o755)).unwrap();
    let (code, findings) = doctor(dog);
    assert_eq!(code, Some(1));
    for (check, words) in [
        ("claude", "Illegal"),
        ("config", "line 2"),
        ("daemon", "daemon start"),
        ("permissions", "chmod 700"),
    ] {
        assert_has(&found(&findings, check, "problem"), words);
    }
});

scripted!(doctor_warns_of_a_forges_token_that_others_can_read, |dog| {
    dog.configure("[forges.'git.example.com']\nkind = 'gitea'\ntoken = 'made-up'");
    let with_mode = |mode| {
        std::fs::set_permissions(dog.home().join("config.toml"), PermissionsExt::from_mode(mode)).unwrap();
        doctor(dog).1
    };
    assert_has(&found(&with_mode(0o644), "forges", "warning"), "chmod 600");
    assert!(with_mode(0o600).iter().all(|finding| finding["check"] != "forges"));
});

real!(doctor_finds_the_real_agents_at_their_tested_versions_and_sees_a_full_disk, |dog| {
    dog.sandbox.small_disk(dog.home(), 1 << 20);
    let (_, findings) = doctor(dog);
    for agent in ["claude", "codex", "opencode", "gemini"] {
        assert_has(&found(&findings, agent, "ok"), "as tested");
    }
    found(&findings, "disk", "problem");
    std::os::unix::fs::symlink(dog.sandbox.agent("node"), dog.sandbox.bin().join("node")).unwrap();
    for agent in ["copilot", "qwen", "kimi"] {
        let programs = dog.sandbox.use_release(agent);
        // Without the pinned agents, which would be asked for their versions each time.
        dog.sandbox.set_env(
            "PATH",
            &format!("{}:{}:/usr/bin:/bin", programs.display(), dog.sandbox.bin().display()),
        );
        assert_has(&found(&doctor(dog).1, agent, "ok"), "as tested");
    }
});
