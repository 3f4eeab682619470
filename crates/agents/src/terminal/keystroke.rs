//! A key as an agent's key bindings name it, and as a terminal sends it.

use crate::terminal::typing::{ENTER, ESC};

// Modifier bits, as in the kitty protocol.
const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;
const SUPER: u8 = 8;
const FUNCTION_KEYS: [u32; 12] = [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24];

#[derive(Clone, Debug, PartialEq)]
pub struct Keystroke {
    modifiers: u8,
    key: String,
}

impl Keystroke {
    pub fn parse(text: &str) -> Self {
        let is_capital = text.len() == 1 && text.chars().all(|letter| letter.is_ascii_uppercase());
        let mut stroke = Self { modifiers: if is_capital { SHIFT } else { 0 }, key: String::new() };
        for part in text.to_lowercase().split('+') {
            match part {
                "shift" => stroke.modifiers |= SHIFT,
                "alt" | "opt" | "option" | "meta" => stroke.modifiers |= ALT,
                "ctrl" | "control" => stroke.modifiers |= CTRL,
                "cmd" | "command" | "super" | "win" => stroke.modifiers |= SUPER,
                "esc" => stroke.key = "escape".to_owned(),
                "return" => stroke.key = "enter".to_owned(),
                key => stroke.key = key.to_owned(),
            }
        }
        stroke
    }

    /// Where nothing takes it as a key, it becomes text.
    pub fn is_printable(&self) -> bool {
        self.modifiers & !SHIFT == 0 && (self.key == "space" || self.key.chars().count() == 1)
    }

    /// What every terminal sends, for the keys that agents have always known.
    pub fn alone(&self) -> Option<String> {
        match (self.modifiers, self.key.as_str()) {
            (0, "escape") => Some(ESC.to_owned()),
            (0, "enter") => Some(ENTER.to_owned()),
            _ => self.among_others(),
        }
    }

    /// In the kitty protocol, which has a code for every key, and in which no key runs into the next.
    pub fn among_others(&self) -> Option<String> {
        let (number, end) = match self.key.as_str() {
            "escape" => (27, 'u'),
            "enter" => (13, 'u'),
            "tab" => (9, 'u'),
            "space" => (32, 'u'),
            "backspace" => (127, 'u'),
            "delete" => (3, '~'),
            "pageup" => (5, '~'),
            "pagedown" => (6, '~'),
            "up" => (1, 'A'),
            "down" => (1, 'B'),
            "right" => (1, 'C'),
            "left" => (1, 'D'),
            "end" => (1, 'F'),
            "home" => (1, 'H'),
            key => match key.strip_prefix('f').and_then(|number| number.parse::<usize>().ok()) {
                Some(number) => (*FUNCTION_KEYS.get(number.checked_sub(1)?)?, '~'),
                None => (u32::from(key.parse::<char>().ok()?), 'u'),
            },
        };
        Some(match (number, self.modifiers) {
            (1, 0) => format!("{ESC}[{end}"),
            (_, 0) => format!("{ESC}[{number}{end}"),
            (_, modifiers) => format!("{ESC}[{number};{}{end}", modifiers + 1),
        })
    }
}

/// Each character as a key of its own. In one write Claude would take them for one word.
pub fn one_by_one(text: &str) -> String {
    text.chars().map(|character| format!("{ESC}[{}u", u32::from(character))).collect()
}
