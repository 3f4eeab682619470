//! What decides the meaning of a key in Claude's terminal: the user's bindings, and their editor mode.

use std::path::PathBuf;

use dogwatch_holder::protocol::Screen;

use super::footer;
use super::keymap::{Act, Keymap};
use super::screen::{self, ScreenState};
use super::settings::Settings;
use crate::Setup;
use crate::terminal::keystroke::one_by_one;
use crate::terminal::typing::{CTRL_C, ESC};

/// Both are read at each use, since Claude takes up a change at once.
pub struct Keyboard {
    bindings: Option<PathBuf>,
    settings: Settings,
}

impl Keyboard {
    pub fn of(setup: &Setup) -> Self {
        Self { bindings: Keymap::file(setup), settings: Settings::of(setup) }
    }

    pub fn keymap(&self) -> Keymap {
        Keymap::read(self.bindings.as_ref())
    }

    pub fn is_vim(&self) -> bool {
        self.settings.get("editorMode") == "vim"
    }

    pub fn interrupt(&self, screen: Option<&Screen>) -> Result<String, String> {
        let (rows, keymap) = (screen.map_or(&[][..], |screen| &screen.rows), self.keymap());
        let screen_state = screen::read(rows);
        if let ScreenState::Dialog(_) = screen_state {
            return keymap.keys(Act::Dismiss);
        }
        let shows = |test: fn(&str) -> bool| screen::below_box(rows).any(test);
        // Claude may have set the user's file aside, and its footer knows.
        if shows(footer::offers_plain_escape) {
            return Ok(ESC.to_owned());
        }
        // The first Esc only leaves insert mode. A status line can hide the name of the mode.
        let inserts = || !shows(footer::offers_interrupt) && (shows(footer::names_vim_mode) || self.is_vim());
        // No binding can take Ctrl-C. But it also erases a draft, and a second one leaves Claude.
        let is_harmless =
            matches!(screen_state, ScreenState::Prompt { draft: None, .. }) && !shows(footer::offers_exit);
        match keymap.keys(Act::Interrupt) {
            Ok(keys) if keys == ESC && inserts() => Ok(one_by_one(&ESC.repeat(2))),
            Err(_) if is_harmless => Ok(CTRL_C.to_owned()),
            keys => keys,
        }
    }
}
