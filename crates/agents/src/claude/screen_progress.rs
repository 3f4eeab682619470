//! Real progress on a busy screen, apart from the spinner, the clocks and the blinking.

use dogwatch_core::Progress;
use dogwatch_holder::protocol::Screen;
use serde::{Deserialize, Serialize};

use super::retry;
use super::screen::{self, DEEPEST_TEXT, SPINNERS, ScreenState};
use crate::terminal::screen_text::{digest, newest_words};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScreenProgress {
    /// The spool record of the last hook call. Subagents' tools make these too.
    pub hook: u64,
    text: u64,
    /// These two are kept when the spinner stops showing them.
    tokens: String,
    attempt: String,
    /// Kept while the next try is under way, until the model is heard from.
    pub retry: Option<String>,
    #[serde(skip)]
    is_visible: bool,
    #[serde(skip)]
    awaits_retry: bool,
}

impl ScreenProgress {
    pub fn see(&mut self, screen: Option<&Screen>) {
        let rows = screen.map_or(&[][..], |screen| &screen.rows);
        (self.is_visible, self.awaits_retry) =
            (matches!(screen::read(rows), ScreenState::Prompt { .. }), false);
        if !self.is_visible {
            return;
        }
        let before = (self.text, self.tokens.clone());
        let (mut conversation, mut hangs_under_spinner) = (Vec::new(), false);
        for line in screen::above_box(rows) {
            let indent = line.len() - line.trim_start().len();
            if line.starts_with(SPINNERS) {
                self.read_spinner(line);
                hangs_under_spinner = true;
            } else if !line.is_empty() && indent < DEEPEST_TEXT && !(hangs_under_spinner && indent > 0) {
                conversation.push(line);
                hangs_under_spinner = false;
            }
        }
        self.text = newest_words(&conversation);
        let shown = retry::on_screen(&Vec::from_iter(screen::above_box(rows)));
        self.awaits_retry |= shown.is_some();
        self.retry = shown.or(self.retry.take().filter(|_| before == (self.text, self.tokens.clone())));
    }

    pub fn progress(&self) -> Progress {
        Progress {
            output: digest((self.hook, self.text, &self.tokens, &self.attempt)),
            is_excused: self.awaits_retry || !self.is_visible,
            ..Progress::default()
        }
    }

    /// `✶ Computing… (3s · ↓ 56 tokens)`, or `✻ API error · retrying in 22s · attempt 1/10`.
    fn read_spinner(&mut self, line: &str) {
        for part in line.split(['·', '(', ')']).map(str::trim) {
            if part.ends_with(" tokens") {
                part.clone_into(&mut self.tokens);
            } else if part.starts_with("attempt ") {
                part.clone_into(&mut self.attempt);
            }
            self.awaits_retry |= part.to_lowercase().starts_with("retrying in ");
        }
    }
}
