//! Reading the screen, for what nothing else tells: a draft, a menu, and the options of a dialog.

use dogwatch_holder::protocol::{Row, Screen};

use super::{footer, plain_screen};
use crate::terminal::screen_text::{is_rule, options};
use crate::terminal::typing::letters;

pub const POINTER: char = '❯';
/// The second is for terminals with few glyphs, such as Linux's console.
const BOX_POINTERS: [char; 2] = [POINTER, '>'];
const BULLETS: [char; 2] = ['●', '⏺'];
pub const SPINNERS: &[char] = &['·', '✢', '✳', '✶', '✻', '✽', '*'];
/// Hints at the right edge are indented further than any text.
pub const DEEPEST_TEXT: usize = 24;
const EXIT_HINTS: &[&str] = &["cancel", "go back", "clear", "close", "exit", "confirm", "continue"];

#[derive(Debug, PartialEq)]
pub enum ScreenState {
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
    pub options: Vec<String>,
    pub picking: SelectionMethod,
}

/// How a dialog's option is picked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SelectionMethod {
    Digit,
    /// With arrows, from the option at this place.
    Pointer(usize),
    /// It takes no keys for its first half second, and has no pointer until then.
    NotYet,
    /// By one of these keys and an Enter.
    Line {
        keys: &'static str,
        is_begun: bool,
    },
}

pub fn read(rows: &[Row]) -> ScreenState {
    if let Some(screen_state) = plain_screen::read(&lines(rows)) {
        return screen_state;
    }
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
        (_, Some(dialog)) if !dialog.options.is_empty() => ScreenState::Dialog(dialog),
        (Some(prompt), _) => prompt,
        (None, Some(dialog)) => ScreenState::Dialog(dialog),
        (None, None) => ScreenState::Unknown,
    }
}

pub fn above_box(rows: &[Row]) -> impl Iterator<Item = &str> {
    let end = plain_screen::foot(&lines(rows)).map_or(rows.len(), |(footer, _)| footer);
    rows[..end].iter().map(|row| row.text.as_str()).take_while(|text| !is_rule(text))
}

pub fn below_box(rows: &[Row]) -> impl Iterator<Item = &str> {
    // For a screen reader, what is usually under the box stands over it.
    let (start, end) = plain_screen::foot(&lines(rows)).unwrap_or((0, rows.len()));
    rows[start..end].iter().rev().map(|row| row.text.as_str()).take_while(|text| !is_rule(text))
}

fn lines(rows: &[Row]) -> Vec<&str> {
    rows.iter().map(|row| row.text.as_str()).collect()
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
pub fn permission_mode<'a>(lines: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    let lines = Vec::from_iter(lines);
    if let Some((footer, prompt)) = plain_screen::foot(&lines) {
        // While something hides the real footer, the agent's words can pass for it. They are never the last.
        let is_last = lines[prompt..].concat().trim_end().len() == 1;
        return footer::plain_mode(lines[footer]).filter(|mode| is_last || is_cautious(mode));
    }
    let mut named = None;
    let mut upwards = lines.into_iter().rev();
    for line in upwards.by_ref().take_while(|line| !is_rule(line)) {
        named = named.or(footer::mode(line));
    }
    // Under a dialog's rule the same words would be the agent's own.
    let is_under_box =
        upwards.take_while(|line| !is_rule(line)).last().is_some_and(|first| first.starts_with(BOX_POINTERS));
    named.filter(|_| is_under_box)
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
    let named = |row: &Row| footer::mode(&row.text).or_else(|| footer::plain_mode(&row.text));
    rows.iter().rev().find_map(named).filter(|mode| is_cautious(mode))
}

fn is_cautious(mode: &str) -> bool {
    matches!(mode, "default" | "plan")
}

fn is_name_at_foot(rows: &[Row], top: usize, last: usize) -> bool {
    let is_last = rows[last + 1..].iter().all(|row| row.text.is_empty());
    is_last && rows[last].text.contains(' ') && prompt_box(rows, top, last).is_none()
}

/// Only in the row that names the mode, since a status line can print anything.
fn is_called_empty(below_box: &[Row]) -> bool {
    let footer = below_box.iter().rfind(|row| footer::mode(&row.text).is_some());
    footer.is_some_and(|row| footer::calls_box_empty(&row.text))
}

fn prompt_box(rows: &[Row], top: usize, bottom: usize) -> Option<ScreenState> {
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
    let is_footer = |row: &&Row| footer::mode(&row.text).is_some() || row.text.contains("esc to interrupt");
    let offers_interrupt =
        rows[bottom..].iter().filter(is_footer).any(|row| footer::offers_interrupt(&row.text));
    Some(ScreenState::Prompt {
        draft: (has_text || in_shell_mode || inside.len() > 1).then_some(typed),
        busy: offers_interrupt || rows[..top].iter().any(spins),
    })
}

fn dialog(rows: &[Row]) -> Option<Dialog> {
    let has_usual_pointer = rows.iter().any(|row| row.text.trim_start().starts_with(POINTER));
    let with_usual_pointer = |row: &Row| {
        let option = row.text.trim_start().strip_prefix("> ").and_then(|rest| rest.split_once(". "));
        match option.is_some_and(|(number, _)| number.parse::<u8>().is_ok()) && !has_usual_pointer {
            true => row.text.replacen('>', &POINTER.to_string(), 1),
            false => row.text.clone(),
        }
    };
    let rows = Vec::from_iter(rows.iter().map(with_usual_pointer));
    let indented = rows.iter().map(String::as_str).filter(|line| line.chars().any(char::is_alphanumeric));
    let options = options(indented.clone(), POINTER);
    let lines: Vec<&str> = indented.map(str::trim).collect();
    // On a narrow screen the hints wrap.
    let hints = lines.rchunks(2).next().unwrap_or_default().join(" ");
    let offers_way_out = EXIT_HINTS.iter().any(|way| footer::offers(&hints, way));
    let asks_for_code = lines.iter().any(|line| line.starts_with("Paste code here"));
    let unnumbered = yes_and_no(&lines).filter(|_| options.is_empty() && offers_way_out);
    let (options, picking) = unnumbered.unwrap_or((options, SelectionMethod::Digit));
    (offers_way_out || asks_for_code || !options.is_empty()).then(|| Dialog {
        text: lines.join("\n"),
        options,
        picking,
    })
}

/// The dialogs about trust have no numbers, so that no stray key answers them.
fn yes_and_no(lines: &[&str]) -> Option<(Vec<String>, SelectionMethod)> {
    let label = |line: &&str| line.trim_start_matches(BOX_POINTERS).trim().to_owned();
    lines.windows(2).rev().find_map(|pair| {
        let labels = Vec::from_iter(pair.iter().map(label));
        let has_both =
            ["Yes, ", "No, "].iter().all(|word| labels.iter().any(|label| label.starts_with(word)));
        let pointed_at = pair.iter().position(|line| line.starts_with(BOX_POINTERS));
        has_both.then_some((labels, pointed_at.map_or(SelectionMethod::NotYet, SelectionMethod::Pointer)))
    })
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
