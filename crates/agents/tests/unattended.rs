//! What the drivers make of the user's own arguments and files before an unattended launch.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use dogwatch_agents::{AllowedCommand, Setup, driver};
use dogwatch_core::Mode;
use tempfile::TempDir;

/// A home folder in which each agent is installed, and has never run.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        for agent in ["claude", "codex", "gemini"] {
            home.write(&format!("bin/{agent}"), "\x7fELF");
        }
        home
    }

    fn write(&self, path: &str, contents: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
    }

    fn setup(&self, variable: &str) -> Setup {
        let home = self.0.path().display();
        let env = [format!("HOME={home}"), format!("PATH={home}/bin"), variable.to_owned()];
        let env = env
            .iter()
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.into(), value.into()));
        Setup::new(Mode::Headless, self.0.path().join("work"), Vec::new(), env.collect())
    }

    fn obstacles(&self, agent: &str, variable: &str) -> String {
        driver(agent).unwrap().obstacles(&self.setup(variable), &self.0.path().join("worktrees")).join("\n")
    }
}

#[test]
#[cfg(not(target_os = "macos"))]
fn an_agent_counts_as_logged_out_only_with_no_sign_of_a_credential() {
    let variables = [
        ("claude", "CLAUDE_CODE_OAUTH_TOKEN=t"),
        ("claude", "CLAUDE_CODE_USE_BEDROCK=1"),
        ("claude", "ANTHROPIC_BASE_URL=http://gateway"),
        ("codex", "CODEX_API_KEY=k"),
        ("gemini", "GEMINI_API_KEY=k"),
        ("gemini", "GOOGLE_GENAI_USE_VERTEXAI=true"),
    ];
    let files = [
        ("claude", ".claude/.credentials.json", "{}"),
        ("claude", ".claude/settings.json", r#"{"apiKeyHelper": "vault"}"#),
        ("claude", ".claude/settings.json", r#"{"env": {"ANTHROPIC_AUTH_TOKEN": "t"}}"#),
        ("claude", ".claude.json", r#"{"primaryApiKey": "k"}"#),
        ("claude", ".claude.json", "{half writt"),
        ("claude", "bin/claude", "#!/bin/sh\nexec vault run claude"),
        ("codex", ".codex/auth.json", "{}"),
        ("codex", ".codex/config.toml", "cli_auth_credentials_store = 'keyring'"),
        ("codex", ".codex/config.toml", "model_provider = 'ollama'"),
        ("codex", "bin/codex", "#!/bin/sh"),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "oauth-personal"}}} // mine"#,
        ),
        ("gemini", ".gemini/.env", "GEMINI_API_KEY=k"),
    ];
    let with_variables = variables.map(|(agent, variable)| (agent, variable, "unused", ""));
    for (agent, variable, path, contents) in
        with_variables.into_iter().chain(files.map(|(a, b, c)| (a, "", b, c)))
    {
        let home = Home::new();
        assert!(home.obstacles(agent, "").contains("not logged in"), "{agent}");
        home.write(path, contents);
        assert!(!home.obstacles(agent, variable).contains("not logged in"), "{variable}{path} {contents}");
    }
}

#[test]
fn a_missing_key_of_codex_s_provider_is_named() {
    let home = Home::new();
    home.write(".codex/config.toml", "model_provider = 'own'\nmodel_providers.own.env_key = 'OWN_KEY'");
    assert_eq!(home.obstacles("codex", ""), "codex has no key for its provider own; set OWN_KEY");
    assert_eq!(home.obstacles("codex", "OWN_KEY=k"), "");
}

#[test]
fn only_arguments_that_say_what_is_allowed_count_as_setting_permissions() {
    let cases = [
        ("claude", "--model opus --disallowedTools WebFetch --settings {}", false),
        ("claude", "--append-system-prompt --allowedTools", false),
        ("claude", "--allowed-tools Bash", true),
        ("claude", "--dangerously-skip-permissions", true),
        ("claude", r#"--settings '{"permissions": {"defaultMode": "plan"}}'"#, true),
        ("codex", "-m gpt -c sandbox_workspace_write.network_access=true", false),
        ("codex", "-sread-only", true),
        ("codex", "-c approval_policy=on-request", true),
        ("codex", "--yolo", true),
        ("opencode", "--model a/b", false),
        ("opencode", r#"--permission '{"bash": "ask"}'"#, true),
        ("gemini", "-m flash", false),
        ("gemini", "--approval-mode=plan", true),
        ("copilot", "--allow-all-tools", true),
        ("qwen", "-y", true),
    ];
    for (agent, line, expected) in cases {
        assert_eq!(
            driver(agent).unwrap().sets_permissions(&shlex::split(line).unwrap()),
            expected,
            "{agent} {line}"
        );
    }
}

#[test]
fn the_user_s_own_exceptions_come_after_the_rules_that_opencode_is_given() {
    let home = Home::new();
    let config =
        r#"{"permission": {"edit": "deny", "bash": {"git commit --amend *": "deny", "just *": "allow"}}}"#;
    home.write(".config/opencode/opencode.json", config);
    let setup = home.setup("");
    let commands = AllowedCommand::all_for(&setup.cwd, &["./check".to_owned()]);
    let args = driver("opencode").unwrap().unattended_args(&setup, &commands).unwrap();
    assert!(args[0].starts_with(r#"--permission={"edit":{"*":"deny"},"bash":{"*":"ask","#), "{args:?}");
    assert!(
        args[0].contains(r#""./check *":"allow"},"bash*":{"git commit --amend *":"deny","just *":"allow"}"#)
    );
}
