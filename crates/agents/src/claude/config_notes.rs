//! The settings that change how dogwatch drives Claude, or that rule it out.

use dogwatch_core::Mode;
use serde_json::Value;

use super::keyboard::Keyboard;
use super::keymap::{Act, Keymap};
use super::policy::Extras;
use super::settings::Settings;
use crate::{ConfigNote, Setup};

const NO_TRANSCRIPT: &str = "CLAUDE_CODE_SKIP_PROMPT_HISTORY";

pub fn of(setup: &Setup) -> Vec<ConfigNote> {
    let (settings, keyboard) = (Settings::of(setup), Keyboard::of(setup));
    let (refused, keymap, usual) =
        (Extras::refused_by(&settings), keyboard.keymap(), Keymap::with(&Value::Null));
    let variables = settings.variables(setup);
    let moved = Act::ALL.into_iter().filter(|&act| keymap.keys(act) != usual.keys(act)).map(Act::action);
    let moved = Vec::from_iter(moved).join(", ");
    let hooks_are_off =
        settings.get("disableAllHooks") == true || settings.managed("allowManagedHooksOnly") == true;
    let is_read_aloud = settings.get("axScreenReader") == true || variables.is_on("CLAUDE_AX_SCREEN_READER");

    let handled = [
        (keyboard.is_vim(), "vim mode: an interrupt leaves insert mode first".to_owned()),
        (!moved.is_empty(), format!("keybindings.json moves {moved}: dogwatch follows it")),
        (is_read_aloud, "screen reader mode: dogwatch reads that layout".to_owned()),
        (refused.plugin, "a policy refuses --plugin-dir: sessions run without dogwatch's hooks".to_owned()),
        (refused.server, "a policy rules out dogwatch's MCP tools: agents use its commands".to_owned()),
        (hooks_are_off, "hooks are switched off: dogwatch goes by Claude's status and transcript".to_owned()),
    ];
    let obstacles = [
        (
            variables.is_on(NO_TRANSCRIPT),
            format!("{NO_TRANSCRIPT} is set, and without a transcript there is no receipt and no resume"),
            "unset it",
        ),
        (
            setup.mode == Mode::Terminal && keymap.keys(Act::Submit).is_err(),
            "keybindings.json leaves no key that sends a prompt".to_owned(),
            "bind one to chat:submit, or use --headless",
        ),
    ];
    let handled = handled.into_iter().map(|(holds, what)| (holds, what, None));
    let all = handled.chain(obstacles.map(|(holds, what, fix)| (holds, what, Some(fix.to_owned()))));
    all.filter_map(|(holds, what, fix)| holds.then_some(ConfigNote { what, fix })).collect()
}
