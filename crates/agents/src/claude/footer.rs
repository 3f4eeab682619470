//! The line beside the prompt box that names the permission mode, and the hints about keys.

const MODES: &[(&str, &str, &str)] = &[
    ("⏸ ", "manual mode on", "default"),
    ("⏸ ", "plan mode on", "plan"),
    ("⏵⏵ ", "accept edits on", "acceptEdits"),
    ("⏵⏵ ", "auto mode on", "auto"),
    ("⏵⏵ ", "don't ask on", "dontAsk"),
    ("⏵⏵ ", "bypass permissions on", "bypassPermissions"),
];
const NAMED_KEYS: &[&str] = &["esc", "escape", "enter", "tab", "space"];
/// It offers these keys only while the box is empty.
const EMPTY_BOX_KEYS: [&str; 2] = ["? for shortcuts", "← for agents"];

pub fn mode(line: &str) -> Option<&'static str> {
    let line = after_vim_mode(line).unwrap_or(line).trim_start();
    let is_named = |glyph, words| line.strip_prefix(glyph).is_some_and(|rest| rest.starts_with(words));
    MODES.iter().find(|&&(glyph, words, _)| is_named(glyph, words)).map(|(.., mode)| *mode)
}

/// For a screen reader it has no glyph and no margin.
pub fn plain_mode(line: &str) -> Option<&'static str> {
    let line = after_vim_mode(line).map_or(line, str::trim_start);
    MODES.iter().find(|(_, words, _)| line.starts_with(words)).map(|(.., mode)| *mode)
}

pub fn calls_box_empty(line: &str) -> bool {
    EMPTY_BOX_KEYS.iter().any(|keys| line.contains(keys))
}

/// Normal mode has no name.
pub fn names_vim_mode(line: &str) -> bool {
    after_vim_mode(line).is_some()
}

pub fn offers_interrupt(line: &str) -> bool {
    offers(line, "interrupt")
}

pub fn offers_plain_escape(line: &str) -> bool {
    mode(line).or(plain_mode(line)).is_some()
        && line.split('·').any(|hint| hint.trim().starts_with("esc to interrupt"))
}

pub fn offers_exit(line: &str) -> bool {
    line.contains("again to exit")
}

/// Whether it holds a hint like `esc to cancel`, with whatever key the user has for that.
pub fn offers(line: &str, deed: &str) -> bool {
    let line = line.to_lowercase();
    line.match_indices(&format!(" to {deed}")).any(|(at, _)| {
        let key = line[..at].rsplit([' ', '(']).next().unwrap_or_default();
        NAMED_KEYS.contains(&key) || key.contains('+') || key.chars().count() == 1
    })
}

fn after_vim_mode(line: &str) -> Option<&str> {
    let (name, rest) = line.trim_start().strip_prefix("-- ")?.split_once(" --")?;
    name.chars().all(|letter| letter.is_ascii_uppercase() || letter == ' ').then_some(rest)
}
