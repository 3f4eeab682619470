//! Reading the screen, for what nothing else tells: a draft, a menu, and the options of a dialog.

use dogwatch_holder::protocol::{Row, Screen};

use crate::glance::{is_rule, options};
use crate::typing::letters;

pub const POINTER: char = '❯';
/// The second is for terminals with few glyphs, such as Linux's console.
const BOX_POINTERS: [char; 2] = [POINTER, '>'];
/// The footer offers these keys only while the box is empty.
const EMPTY_BOX_KEYS: [&str; 2] = ["? for shortcuts", "← for agents"];
const BULLETS: [char; 2] = ['●', '⏺'];
pub const SPINNERS: &[char] = &['·', '✢', '✳', '✶', '✻', '✽', '*'];
/// Hints at the right edge are indented further than any text.
pub const DEEPEST_TEXT: usize = 24;
const FOOTERS: &[(&str, &str)] = &[
    ("⏸ manual mode on", "default"),
    ("⏸ plan mode on", "plan"),
    ("⏵⏵ accept edits on", "acceptEdits"),
    ("⏵⏵ auto mode on", "auto"),
    ("⏵⏵ don't ask on", "dontAsk"),
    ("⏵⏵ bypass permissions on", "bypassPermissions"),
];

#[derive(Debug, PartialEq)]
pub enum Sight {
    /// The prompt box, with whatever has been typed into it.
    Prompt {
        draft: Option<String>,
        busy: bool,
    },
    Dialog(Dialog),
    Unknown,
}

#[derive(Debug, PartialEq)]
pub struct Dialog {
    pub text: String,
    /// Those that a digit picks, in order.
    pub options: Vec<String>,
}

pub fn read(rows: &[Row]) -> Sight {
    let rules: Vec<usize> = (0..rows.len()).filter(|&at| is_rule(&rows[at].text)).collect();
    let below_last_rule = match rules[..] {
        // A session that has been given a name shows it in a rule under its dialogs.
        [.., top, last] if is_name_at_foot(rows, top, last) => &rows[top + 1..last],
        _ => &rows[rules.last().map_or(0, |rule| rule + 1)..],
    };
    // The agent's own text can look like a box, but never with a dialog's options under it.
    let dialog = dialog(below_last_rule);
    let found = rules.windows(2).rev().find_map(|pair| prompt_box(rows, pair[0], pair[1]));
    match (found, dialog) {
        (_, Some(dialog)) if !dialog.options.is_empty() => Sight::Dialog(dialog),
        (Some(prompt), _) => prompt,
        (None, Some(dialog)) => Sight::Dialog(dialog),
        (None, None) => Sight::Unknown,
    }
}

pub fn above_box(rows: &[Row]) -> impl Iterator<Item = &str> {
    rows.iter().map(|row| row.text.as_str()).take_while(|text| !is_rule(text))
}

pub fn below_box(rows: &[Row]) -> impl Iterator<Item = &str> {
    rows.iter().rev().map(|row| row.text.as_str()).take_while(|text| !is_rule(text))
}

/// The reply that is being drawn, as it is drawn: wrapped, and without its markup.
pub fn newest_reply(rows: &[Row]) -> Option<String> {
    let lines: Vec<&str> = above_box(rows).collect();
    let start = lines.iter().rposition(|line| line.starts_with(BULLETS) || line.starts_with(POINTER))?;
    let is_text =
        |line: &&&str| line.is_empty() || (2..DEEPEST_TEXT).contains(&(line.len() - line.trim_start().len()));
    let rest =
        lines[start + 1..].iter().take_while(is_text).map(|line| line.strip_prefix("  ").unwrap_or(line));
    let reply =
        std::iter::once(lines[start].strip_prefix(BULLETS)?).chain(rest).collect::<Vec<_>>().join("\n");
    // A tool call has a bullet too, and its result hangs under it.
    Some(reply.trim().to_owned()).filter(|reply| !reply.is_empty() && !reply.contains('⎿'))
}

/// The permission mode that is named under the prompt box.
pub fn permission_mode<'a>(lines: impl DoubleEndedIterator<Item = &'a str>) -> Option<&'static str> {
    let mut named = None;
    let mut upwards = lines.rev();
    for line in upwards.by_ref().take_while(|line| !is_rule(line)) {
        named = named.or(FOOTERS.iter().find(|(footer, _)| line.trim_start().starts_with(footer)));
    }
    // Under a dialog's rule the same words would be the agent's own.
    let is_under_box =
        upwards.take_while(|line| !is_rule(line)).last().is_some_and(|first| first.starts_with(BOX_POINTERS));
    named.filter(|_| is_under_box).map(|(_, mode)| *mode)
}

/// A text that is taller than the box scrolls its pointer away, and the top rule says so.
pub fn end_of_long_draft(rows: &[Row]) -> Option<String> {
    let mut upwards =
        rows.iter().rev().map(|row| row.text.as_str()).skip_while(|text| !is_rule(text)).skip(1);
    let mut inside = Vec::new();
    let top = upwards.find(|text| {
        inside.push(*text);
        is_rule(text)
    })?;
    top.contains('↑').then(|| inside.into_iter().rev().skip(1).collect::<Vec<_>>().join("\n"))
}

/// Right after the pointer of the prompt box.
pub fn is_cursor_at_start(screen: &Screen) -> bool {
    let Some((2, row)) = screen.cursor else { return false };
    screen.rows.get(row).is_some_and(|row| row.text.starts_with(BOX_POINTERS))
}

/// Under the reply of a turn that ran to its end stands a line like `✻ Brewed for 4s`.
pub fn shows_completed_turn(rows: &[Row]) -> bool {
    let last = above_box(rows).filter(|line| line.starts_with(|first: char| !first.is_whitespace())).last();
    last.is_some_and(|line| line.starts_with(SPINNERS) && line.contains(" for ") && !line.contains('…'))
}

/// Without the box around it, a footer could be anyone's words. So only one that allows nothing counts.
pub fn cautious_mode(rows: &[Row]) -> Option<&'static str> {
    let named = |row: &Row| FOOTERS.iter().find(|(footer, _)| row.text.trim_start().starts_with(footer));
    rows.iter()
        .rev()
        .find_map(named)
        .map(|(_, mode)| *mode)
        .filter(|mode| matches!(*mode, "default" | "plan"))
}

fn is_name_at_foot(rows: &[Row], top: usize, last: usize) -> bool {
    let is_last = rows[last + 1..].iter().all(|row| row.text.is_empty());
    is_last && rows[last].text.contains(' ') && prompt_box(rows, top, last).is_none()
}

/// Only in the row that names the mode, since a status line can print anything.
fn is_called_empty(below_box: &[Row]) -> bool {
    let mut lines = below_box.iter().map(|row| row.text.trim_start());
    let footer = lines.rfind(|line| FOOTERS.iter().any(|(mode, _)| line.starts_with(mode)));
    footer.is_some_and(|footer| EMPTY_BOX_KEYS.iter().any(|keys| footer.contains(keys)))
}

fn prompt_box(rows: &[Row], top: usize, bottom: usize) -> Option<Sight> {
    let inside = &rows[top + 1..bottom];
    let in_shell_mode = inside.first()?.text.starts_with('!');
    if !in_shell_mode && !inside.first()?.text.starts_with(BOX_POINTERS) {
        return None;
    }
    let solid: Vec<&str> =
        inside.iter().map(|row| row.solid.as_ref().unwrap_or(&row.text).as_str()).collect();
    let typed = solid.join("\n").trim_start().trim_start_matches(BOX_POINTERS).trim().to_owned();
    // The cursor is drawn over a placeholder's first letter, which is then not faint.
    let drawn = inside.first()?.text.trim_start_matches(BOX_POINTERS).trim();
    let is_placeholder = typed.chars().count() == 1 && drawn.len() > typed.len() && drawn.starts_with(&typed);
    let has_text = !typed.is_empty() && !is_placeholder && !is_called_empty(&rows[bottom..]);
    let spins = |row: &Row| row.text.starts_with(SPINNERS) && row.text.contains('…');
    let offers_interrupt = rows[bottom..].iter().any(|row| row.text.contains("esc to interrupt"));
    Some(Sight::Prompt {
        draft: (has_text || in_shell_mode || inside.len() > 1).then_some(typed),
        busy: offers_interrupt || rows[..top].iter().any(spins),
    })
}

fn dialog(rows: &[Row]) -> Option<Dialog> {
    let indented =
        rows.iter().map(|row| row.text.as_str()).filter(|line| line.chars().any(char::is_alphanumeric));
    let options = options(indented.clone(), POINTER);
    let lines: Vec<&str> = indented.map(str::trim).collect();
    // On a narrow screen the hints wrap.
    let offers_way_out = lines.rchunks(2).next().is_some_and(|footer| {
        let footer = footer.join(" ").to_lowercase();
        [
            "esc to cancel",
            "esc to go back",
            "esc to clear",
            "esc to close",
            "enter to confirm",
            "enter to continue",
        ]
        .iter()
        .any(|hint| footer.contains(hint))
    });
    let asks_for_code = lines.iter().any(|line| line.starts_with("Paste code here"));
    (offers_way_out || asks_for_code || !options.is_empty())
        .then(|| Dialog { text: lines.join("\n"), options })
}

impl Dialog {
    /// The same wherever the pointer is and however the lines wrap.
    pub fn identity(&self) -> String {
        let mut lines: Vec<&str> = self.text.lines().collect();
        // The hints at the foot change with the pointer.
        lines.pop_if(|footer| footer.contains(" · "));
        uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, letters(&lines.concat()).as_bytes())
            .simple()
            .to_string()
    }

    /// It has rows that the screen has no room for, and says so.
    pub fn is_cut(&self) -> bool {
        self.text.lines().any(|row| row.starts_with(['↑', '↓']) && row.contains(" more"))
    }

    pub fn shows(&self, text: &str) -> bool {
        letters(&self.text).contains(&letters(text))
    }
}
