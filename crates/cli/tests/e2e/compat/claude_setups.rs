//! Claude Code under the user's settings, key bindings, wrappers and policies.

use super::row::*;

rows! {
    matrix claude_light_theme: Row {
        about: "`theme` is `light`",
        home: &[(".claude/settings.json", r#"{"theme": "light"}"#)],
        ..CLAUDE
    };
    matrix claude_wrapper: Row {
        about: "A wrapper that calls `exec`",
        wrapper: Some(r#"touch {home}/wrapped; exec {real} "$@""#),
        verify: |dog| assert!(dog.sandbox.home().join("wrapped").exists()),
        ..CLAUDE
    };
    matrix claude_policy_without_hooks: Row {
        about: "A managed policy with `disableAllHooks`",
        etc: &[("claude-code/managed-settings.json", r#"{"disableAllHooks": true}"#)],
        ..CLAUDE_HEADLESS
    };
}
