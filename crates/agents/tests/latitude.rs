//! What each driver makes of its agent's permissions, which decides whether a fallback is taken.

use std::path::Path;

use dogwatch_agents::{Setup, driver};
use dogwatch_core::Latitude::*;
use dogwatch_core::{LatitudeRange, Mode};

fn setup(home: &Path, line: &str) -> Setup {
    let env = [("HOME".to_owned(), home.display().to_string())].into();
    Setup::new(Mode::Headless, home.join("work"), shlex::split(line).unwrap(), env)
}

#[test]
fn the_arguments_that_hold_an_agent_within_a_latitude_do() {
    let home = tempfile::tempdir().unwrap();
    for agent in ["claude", "codex", "opencode", "gemini"].map(|name| driver(name).unwrap()) {
        for most in [Reads, Asks, Edits, Sandboxed, Unattended] {
            let setup = Setup { args: agent.args_within(most), ..setup(home.path(), "") };
            assert!(agent.latitude(&setup, None).most <= most, "{} within {most:?}", agent.name());
            assert!(agent.check(&setup).is_ok() && agent.sets_permissions(&setup.args));
        }
    }
}

#[test]
fn rules_in_flags_and_in_settings_count() {
    let (claude, opencode) = (".claude/settings.json", ".config/opencode/opencode.json");
    let bypass = r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#;
    let cases = [
        ("claude", "", (claude, bypass), Some(Anything), Anything),
        ("claude", "--permission-mode plan", (claude, bypass), Some(Reads), Reads),
        ("claude", "", (claude, r#"{"permissions": {"allow": ["Bash(*)"]}}"#), Some(Asks), Anything),
        ("claude", "", (claude, r#"{"permissions": {"deny": ["Read(.env)"]}}"#), None, Asks),
        ("claude", "--dangerously-skip-permissions --disallowedTools Bash", ("x", ""), None, Anything),
        (
            "codex",
            "",
            (".codex/config.toml", "sandbox_mode = 'danger-full-access'"),
            Some(Anything),
            Anything,
        ),
        ("codex", "-s workspace-write", ("x", ""), Some(Sandboxed), Sandboxed),
        ("codex", "-s workspace-write --add-dir /", ("x", ""), Some(Sandboxed), Anything),
        (
            "codex",
            "-s read-only",
            (".codex/rules/a.rules", "prefix_rule(pattern=['sh'])"),
            Some(Asks),
            Anything,
        ),
        ("opencode", "", ("x", ""), Some(Anything), Anything),
        ("opencode", "", (opencode, r#"{"permission": {"bash": {"git push *": "deny"}}}"#), None, Anything),
        (
            "opencode",
            "",
            (opencode, r#"{"permission": {"bash": {"*": "ask", "sh *": "allow"}}}"#),
            Some(Edits),
            Anything,
        ),
        ("opencode", "--agent plan", ("x", ""), None, Anything),
        ("gemini", "--skip-trust --yolo", ("x", ""), Some(Anything), Anything),
        (
            "gemini",
            "",
            (".gemini/settings.json", r#"{"tools": {"allowed": ["run_shell_command"]}}"#),
            Some(Asks),
            Anything,
        ),
        ("qwen", "", ("x", ""), None, Anything),
    ];
    for (agent, line, (file, contents), least, most) in cases {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, contents).unwrap();
        let range = driver(agent).unwrap().latitude(&setup(home.path(), line), None);
        assert_eq!(range, LatitudeRange { least, most }, "{agent} {line} {contents}");
    }
}

#[test]
fn one_vendor_is_known_through_any_agent() {
    let home = tempfile::tempdir().unwrap();
    let vendor = |agent, line| driver(agent).unwrap().vendor(&setup(home.path(), line));
    assert_eq!(vendor("opencode", "-m anthropic-work/opus"), vendor("claude", ""));
    assert_eq!(vendor("opencode", "-m openai/gpt"), vendor("codex", ""));
    let by_address =
        "-c model_provider=g -c model_providers.g.base_url=https://generativelanguage.googleapis.com/v1";
    assert_eq!(vendor("codex", by_address), vendor("gemini", ""));
    assert_eq!(vendor("opencode", ""), None);
}
