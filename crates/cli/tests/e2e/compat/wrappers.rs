//! A script with the agent's name, first on `PATH`, that gives the agent another home.

use std::fs;

use super::row::*;
use crate::support::*;

const MOVED: &str = "moved";
const EXECS: &str = "A wrapper that sets the agent's home, and calls `exec`";
const STAYS: &str = "A wrapper that sets the agent's home, and stays";

const WRAPPED_CLAUDE: Row = Row {
    about: EXECS,
    wrapper: Some(r#"CLAUDE_CONFIG_DIR={home}/moved exec {real} "$@""#),
    prepare: |dog| {
        move_home(dog, ".claude", "");
        move_home(dog, ".claude.json", ".claude.json");
    },
    verify: |dog| assert!(dog.sandbox.home().join("moved/projects").exists()),
    ..CLAUDE
};
const CLAUDE_STAYS: Option<&str> = Some(r#"CLAUDE_CONFIG_DIR={home}/moved {real} "$@"; exit $?"#);

const WRAPPED_CODEX: Row = Row {
    about: EXECS,
    wrapper: Some(r#"CODEX_HOME={home}/moved exec {real} "$@""#),
    prepare: |dog| move_home(dog, ".codex", ""),
    verify: |dog| assert!(dog.sandbox.home().join("moved/sessions").exists()),
    ..CODEX
};

rows! {
    matrix claude_wrapper_execs: WRAPPED_CLAUDE;
    matrix claude_wrapper_stays: Row { about: STAYS, wrapper: CLAUDE_STAYS, ..WRAPPED_CLAUDE };
    ci claude_wrapper_without_hooks: Row {
        about: "The same, with `disableAllHooks`",
        wrapper: CLAUDE_STAYS,
        home: &[(".claude/settings.json", r#"{"disableAllHooks": true}"#)],
        ..WRAPPED_CLAUDE
    };
    matrix claude_headless_wrapper: Row { about: STAYS, wrapper: CLAUDE_STAYS, cli: CLAUDE_HEADLESS.cli, ..WRAPPED_CLAUDE };
    matrix codex_wrapper_execs: WRAPPED_CODEX;
    ci codex_wrapper_stays: Row {
        about: STAYS,
        wrapper: Some(r#"CODEX_HOME={home}/moved {real} "$@"; exit $?"#),
        ..WRAPPED_CODEX
    };
    matrix opencode_wrapper: Row {
        about: STAYS,
        wrapper: Some(r#"XDG_DATA_HOME={home}/moved {real} "$@"; exit $?"#),
        verify: |dog| assert!(dog.sandbox.home().join("moved/opencode").exists()),
        ..OPENCODE
    };
    matrix gemini_wrapper: Row {
        about: STAYS,
        wrapper: Some(r#"GEMINI_CLI_HOME={home}/moved {real} "$@"; exit $?"#),
        prepare: |dog| move_home(dog, ".gemini", ".gemini"),
        verify: |dog| {
 assert!(dog.sandbox.home().join("moved/.gemini/tmp").exists());
 assert_has(&dog.ok(&["logs", S]), "ack: awake");
 },
        ..GEMINI
    };
}

fn move_home(dog: &Dog, from: &str, to: &str) {
    let home = dog.sandbox.home();
    fs::create_dir_all(home.join(MOVED)).unwrap();
    fs::rename(home.join(from), home.join(MOVED).join(to)).unwrap();
}
