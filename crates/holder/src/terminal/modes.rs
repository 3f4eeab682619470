//! What a program has changed in its terminal besides the screen, and how to redo and undo that.

use std::collections::BTreeMap;

use super::keyboard::Keyboard;
use super::sequence::{Csi, Osc};

pub const ORIGIN: u32 = 6;
pub const SYNCHRONIZED_UPDATE: u32 = 2026;
const INSERT: u32 = 4;
/// Autowrap, and the visible cursor.
const ON_BY_DEFAULT: [u32; 2] = [7, 25];
/// These replace each other, and turning any of them off ends mouse reports.
const MOUSE_TRACKING: [u32; 4] = [9, 1000, 1002, 1003];
/// Private modes that every viewer's terminal either knows or can do without.
const SUPPORTED: [u32; 16] = [1, 5, 6, 7, 9, 25, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 2004, 2026, 2031];
/// Kept for viewers but never promised, since a program would go wrong where one is missing.
const TOLERATED: [u32; 5] = [12, 1007, 1016, 2027, 2048];

const TITLES: [u32; 3] = [0, 1, 2];
/// The text, background and cursor colours. The number plus 100 resets each.
const COLOURS: [u32; 3] = [10, 11, 12];
const LONGEST_SETTING: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Modes {
    /// The private modes that are not at their default, in the order in which they changed.
    flipped: Vec<u32>,
    insert: bool,
    application_keypad: bool,
    cursor_shape: u32,
    /// The first and last row that scroll, counted from 1.
    pub region: Option<(u32, u32)>,
    pub keyboard: Keyboard,
    /// The last sequence that set each title and colour.
    settings: BTreeMap<u32, String>,
}

impl Modes {
    pub fn is_on(&self, mode: u32) -> bool {
        self.flipped.contains(&mode) != ON_BY_DEFAULT.contains(&mode)
    }

    /// `None` for a mode that a program should not rely on.
    pub fn report(&self, mode: u32) -> Option<bool> {
        SUPPORTED.contains(&mode).then(|| self.is_on(mode))
    }

    pub fn apply(&mut self, sequence: &[u8], alternate: bool, rows: u16) {
        if let Some(csi) = Csi::parse(sequence) {
            self.apply_csi(&csi, rows.into());
            self.keyboard.apply(&csi, alternate);
        } else if let Some(osc) = Osc::parse(sequence) {
            self.apply_osc(&osc, sequence);
        } else {
            match sequence {
                b"\x1b=" => self.application_keypad = true,
                b"\x1b>" => self.application_keypad = false,
                b"\x1bc" => *self = Self::default(),
                _ => {}
            }
        }
    }

    /// Takes a plain terminal to these modes, all but the kitty stacks. It moves the cursor.
    pub fn redo(&self) -> String {
        let mut out: String = self.settings.values().map(String::as_str).collect();
        if let Some((top, bottom)) = self.region {
            out += &format!("\x1b[{top};{bottom}r");
        }
        out.extend(self.flipped.iter().map(|&mode| switch(mode, self.is_on(mode))));
        out.extend(self.others().map(|(on, _)| on));
        out
    }

    /// The reverse of [`Self::redo`]. Titles stay, since there is no default to go back to.
    pub fn undo(&self) -> String {
        let colours = self.settings.keys().filter(|number| COLOURS.contains(number));
        let mut out: String = colours.map(|number| format!("\x1b]{}\x07", number + 100)).collect();
        if self.region.is_some() {
            out += "\x1b[r";
        }
        out.extend(self.flipped.iter().rev().map(|&mode| switch(mode, !self.is_on(mode))));
        out.extend(self.others().map(|(_, off)| off));
        out
    }

    /// The remaining modes that are in force, each with the sequences that turn it on and off.
    fn others(&self) -> impl Iterator<Item = (String, &'static str)> {
        let (shape, level) = (self.cursor_shape, self.keyboard.modify_other_keys);
        [
            self.insert.then(|| ("\x1b[4h".to_owned(), "\x1b[4l")),
            self.application_keypad.then(|| ("\x1b=".to_owned(), "\x1b>")),
            (shape != 0).then(|| (format!("\x1b[{shape} q"), "\x1b[0 q")),
            (level != 0).then(|| (format!("\x1b[>4;{level}m"), "\x1b[>4m")),
        ]
        .into_iter()
        .flatten()
    }

    fn apply_csi(&mut self, csi: &Csi<'_>, rows: u32) {
        match (csi.marker, csi.command) {
            ("?", "h" | "l") => csi.numbers().for_each(|mode| self.set(mode, csi.command == "h")),
            ("", "h" | "l") if csi.numbers().any(|mode| mode == INSERT) => self.insert = csi.command == "h",
            ("", " q") => self.cursor_shape = csi.number(0),
            ("", "r") => {
                let top = csi.number(0).max(1);
                let bottom = Some(csi.number(1)).filter(|row| (1..rows).contains(row)).unwrap_or(rows);
                self.region = Some((top, bottom)).filter(|&region| top < bottom && region != (1, rows));
            }
            // A soft reset.
            ("", "!p") => {
                self.flipped.retain(|mode| ![1, ORIGIN, 7, 25].contains(mode));
                (self.insert, self.application_keypad, self.region) = (false, false, None);
            }
            _ => {}
        }
    }

    fn set(&mut self, mode: u32, on: bool) {
        if SUPPORTED.contains(&mode) || TOLERATED.contains(&mode) {
            let replaced = if MOUSE_TRACKING.contains(&mode) { &MOUSE_TRACKING[..] } else { &[mode] };
            self.flipped.retain(|other| !replaced.contains(other));
            if on != ON_BY_DEFAULT.contains(&mode) {
                self.flipped.push(mode);
            }
        }
    }

    fn apply_osc(&mut self, osc: &Osc<'_>, sequence: &[u8]) {
        if osc.number == 0 {
            self.settings.retain(|number, _| !TITLES.contains(number));
        }
        if TITLES.contains(&osc.number) || COLOURS.contains(&osc.number) {
            if !osc.is_query() && sequence.len() <= LONGEST_SETTING {
                self.settings.insert(osc.number, String::from_utf8_lossy(sequence).into_owned());
            }
        } else if let Some(colour) = osc.number.checked_sub(100).filter(|number| COLOURS.contains(number)) {
            self.settings.remove(&colour);
        }
    }
}

fn switch(mode: u32, on: bool) -> String {
    format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' })
}
