//! Claude Code under the user's settings and key bindings, and under an organisation's policy.

use std::fs;

use super::row::*;
use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";
const KEYS: &str = ".claude/keybindings.json";
const POLICY: &str = "claude-code/managed-settings.json";
const WITH_TOOLS: &[&str] = &["--mcp"];

const NO_SIDELOADING: Row = Row {
    about: "A policy with `disableSideloadFlags`",
    etc: &[(POLICY, r#"{"disableSideloadFlags": true}"#)],
    flags: WITH_TOOLS,
    verify: has_none_of_our_tools,
    ..CLAUDE
};

rows! {
    ci claude_vim: Row { about: "`editorMode` is `vim`", home: &[(SETTINGS, r#"{"editorMode": "vim"}"#)], ..CLAUDE };
    ci claude_vim_unnamed: Row {
        about: "Vim mode, with a status line that hides its name, and `vimInsertModeRemaps`",
        work: &[(
            SETTINGS,
            r#"{"editorMode": "vim", "vimInsertModeRemaps": {"ll": "<Esc>"},
                "statusLine": {"type": "command", "command": "echo mine", "hideVimModeIndicator": true}}"#,
        )],
        ..CLAUDE
    };
    matrix claude_vim_in_state_file: Row {
        about: "Vim mode in `~/.claude.json`",
        home: &[(".claude.json", r#"{"editorMode": "vim"}"#)],
        ..CLAUDE
    };
    ci claude_enter_is_newline: Row {
        about: "Enter makes a new line, Ctrl+Enter sends and Ctrl+Q interrupts",
        home: &[(
            KEYS,
            r#"{"bindings": [{"context": "Chat", "bindings":
                {"enter": "chat:newline", "ctrl+enter": "chat:submit", "escape": null, "ctrl+q": "chat:cancel"}}]}"#,
        )],
        ..CLAUDE
    };
    ci claude_escape_twice: Row {
        about: "Esc Esc, which Claude Code never sees, is to interrupt, and only Alt+Enter sends",
        home: &[(
            KEYS,
            r#"{"bindings": [{"context": "Chat", "bindings": {"escape": null, "escape escape": "chat:cancel",
                "enter": null, "ctrl+x enter": null, "alt+enter": "chat:submit"}}]}"#,
        )],
        ..CLAUDE
    };
    matrix claude_escape_unbound: Row {
        about: "No key but Ctrl+C interrupts",
        home: &[(KEYS, r#"{"bindings": [{"context": "Chat", "bindings": {"escape": null}}]}"#)],
        ..CLAUDE
    };
    matrix claude_dialog_keys: Row {
        about: "Other keys accept and cancel in dialogs",
        home: &[(
            KEYS,
            r#"{"bindings": [
                {"context": "Select", "bindings":
                    {"enter": null, "escape": null, "ctrl+o": "select:accept", "ctrl+g": "select:cancel"}},
                {"context": "Confirmation", "bindings":
                    {"enter": null, "escape": null, "ctrl+o": "confirm:yes", "ctrl+g": "confirm:no"}}]}"#,
        )],
        ..CLAUDE
    };
    matrix claude_broken_key_file: Row {
        about: "`keybindings.json` is not JSON",
        home: &[(KEYS, r#"{"bindings": [{"context": "Chat", "bindings": {"enter": null,"#)],
        ..CLAUDE
    };
    ci claude_nothing_sends: Row {
        about: "No key sends",
        home: &[(KEYS, r#"{"bindings": [{"context": "Chat", "bindings": {"enter": null, "ctrl+x enter": null}}]}"#)],
        expect: Expect::Refusal("no key that sends"),
        ..CLAUDE
    };
    matrix claude_screen_reader: Row {
        about: "`axScreenReader`",
        home: &[(SETTINGS, r#"{"axScreenReader": true}"#)],
        ..CLAUDE
    };
    matrix claude_screen_reader_vim: Row {
        about: "`CLAUDE_AX_SCREEN_READER`, in vim mode",
        env: &[("CLAUDE_AX_SCREEN_READER", "1")],
        home: &[(SETTINGS, r#"{"editorMode": "vim"}"#)],
        ..CLAUDE
    };
    matrix claude_status_line: Row {
        about: "A `statusLine` of several rows, with a rule and Claude Code's own words",
        home: &[(
            SETTINGS,
            r#"{"statusLine": {"type": "command", "command": "printf '──────\\n❯ main\\nesc to interrupt\\n'"}}"#,
        )],
        ..CLAUDE
    };
    matrix claude_classic_renderer: Row { about: "`tui` is `default`", home: &[(SETTINGS, r#"{"tui": "default"}"#)], ..CLAUDE };
    matrix claude_fullscreen: Row { about: "`CLAUDE_CODE_NO_FLICKER`", env: &[("CLAUDE_CODE_NO_FLICKER", "1")], ..CLAUDE };
    matrix claude_bare_terminal: Row {
        about: "No alternate screen, mouse, title, progress bar or directory in the heading, and the terminal's own cursor",
        env: &[
            ("CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN", "1"),
            ("CLAUDE_CODE_DISABLE_MOUSE", "1"),
            ("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1"),
            ("CLAUDE_CODE_HIDE_CWD", "1"),
            ("CLAUDE_CODE_ACCESSIBILITY", "1"),
        ],
        home: &[(SETTINGS, r#"{"terminalProgressBarEnabled": false}"#)],
        ..CLAUDE
    };
    matrix claude_no_colour: Row { about: "`NO_COLOR`", env: &[("NO_COLOR", "1")], ..CLAUDE };
    ci claude_linux_console: Row { about: "`TERM` is `linux`", env: &[("TERM", "linux")], ..CLAUDE };
    matrix claude_ansi_theme: Row { about: "`theme` is `light-ansi`", home: &[(SETTINGS, r#"{"theme": "light-ansi"}"#)], ..CLAUDE };
    matrix claude_still: Row {
        about: "`prefersReducedMotion`, own `spinnerVerbs` and tips, and no `showTurnDuration`",
        home: &[(
            SETTINGS,
            r#"{"prefersReducedMotion": true, "showTurnDuration": false,
                "spinnerVerbs": {"mode": "replace", "verbs": ["考え中"]},
                "spinnerTipsOverride": {"excludeDefault": true, "tips": ["1. Yes"]}}"#,
        )],
        ..CLAUDE
    };
    matrix claude_verbose: Row { about: "`viewMode` is `verbose`", home: &[(SETTINGS, r#"{"viewMode": "verbose"}"#)], ..CLAUDE };
    matrix claude_focus: Row { about: "`viewMode` is `focus`", home: &[(SETTINGS, r#"{"viewMode": "focus"}"#)], ..CLAUDE };
    matrix claude_typing_aids: Row {
        about: "Prompt suggestions, emoji completion and spell checking",
        home: &[(
            SETTINGS,
            r#"{"promptSuggestionEnabled": true, "emojiCompletionEnabled": true, "spellcheck": {"enabled": true}}"#,
        )],
        ..CLAUDE
    };
    matrix claude_own_words: Row {
        about: "`language`, `outputStyle` and `companyAnnouncements`",
        home: &[(
            SETTINGS,
            r#"{"language": "japanese", "outputStyle": "Explanatory", "companyAnnouncements": ["Press enter to continue"]}"#,
        )],
        ..CLAUDE
    };
    matrix claude_no_agent_view: Row { about: "`disableAgentView`", home: &[(SETTINGS, r#"{"disableAgentView": true}"#)], ..CLAUDE };
    matrix claude_no_hooks: Row { about: "`disableAllHooks`", home: &[(SETTINGS, r#"{"disableAllHooks": true}"#)], ..CLAUDE };
    matrix claude_bare: Row { about: "`--bare`", args: &["--bare"], ..CLAUDE };
    matrix claude_safe_mode: Row {
        about: "`--safe-mode`, which sets the key bindings aside",
        args: &["--safe-mode"],
        home: &[(KEYS, r#"{"bindings": [{"context": "Chat", "bindings": {"escape": null, "ctrl+q": "chat:cancel"}}]}"#)],
        ..CLAUDE
    };
    matrix claude_project_folder: Row {
        about: "`CLAUDE_CODE_PROJECT_DIR_NAME`",
        env: &[("CLAUDE_CONFIG_DIR", "{home}/.claude"), ("CLAUDE_CODE_PROJECT_DIR_NAME", "shared")],
        prepare: |dog| drop(fs::copy(dog.sandbox.home().join(".claude.json"), dog.sandbox.home().join(".claude/.claude.json"))),
        verify: |dog| assert!(dog.sandbox.home().join(".claude/projects/shared").exists()),
        ..CLAUDE
    };
    ci claude_no_transcript: Row {
        about: "`CLAUDE_CODE_SKIP_PROMPT_HISTORY`",
        env: &[("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1")],
        expect: Expect::Refusal("without a transcript"),
        ..CLAUDE
    };
    ci claude_no_sideloading: NO_SIDELOADING;
    matrix claude_headless_no_sideloading: Row { cli: CLAUDE_HEADLESS.cli, ..NO_SIDELOADING };
    matrix claude_managed_servers: Row {
        about: "A `managed-mcp.json`",
        etc: &[("claude-code/managed-mcp.json", r#"{"mcpServers": {}}"#)],
        ..NO_SIDELOADING
    };
    ci claude_managed_rules: Row {
        about: "A policy with `allowManagedPermissionRulesOnly`",
        etc: &[(POLICY, r#"{"allowManagedPermissionRulesOnly": true}"#)],
        cli: CLAUDE_HEADLESS.cli,
        ..NO_SIDELOADING
    };
    matrix claude_managed_hooks: Row {
        about: "A policy with `allowManagedHooksOnly`",
        etc: &[(POLICY, r#"{"allowManagedHooksOnly": true}"#)],
        ..CLAUDE
    };
}

fn has_none_of_our_tools(dog: &Dog) {
    let tools = dog.model().requests().pop().unwrap().tools;
    assert!(!tools.is_empty() && tools.iter().all(|tool| !tool.contains("dogwatch")), "{tools:?}");
}
