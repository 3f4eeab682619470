//! An older, the pinned and the newest release of each agent.

use super::row::Release::{Newest, Older};
use super::row::*;

const OLDER: &str = "An older release";
const PINNED: &str = "The pinned release";
const NEWEST: &str = "The newest release";

rows! {
    matrix claude_older: Row { about: OLDER, release: Older("2.1.293"), ..CLAUDE };
    matrix claude_pinned: Row { about: PINNED, ..CLAUDE };
    matrix claude_newest: Row { about: NEWEST, release: Newest, ..CLAUDE };
    matrix claude_headless_older: Row { about: OLDER, release: Older("2.1.293"), ..CLAUDE_HEADLESS };
    matrix claude_headless_pinned: Row { about: PINNED, ..CLAUDE_HEADLESS };
    matrix claude_headless_newest: Row { about: NEWEST, release: Newest, ..CLAUDE_HEADLESS };
    matrix codex_older: Row { about: OLDER, release: Older("0.150.0"), ..CODEX };
    matrix codex_pinned: Row { about: PINNED, ..CODEX };
    matrix codex_newest: Row { about: NEWEST, release: Newest, ..CODEX };
    matrix opencode_older: Row { about: OLDER, release: Older("1.17.19"), ..OPENCODE };
    matrix opencode_pinned: Row { about: PINNED, ..OPENCODE };
    matrix opencode_newest: Row { about: NEWEST, release: Newest, ..OPENCODE };
    matrix gemini_older: Row { about: OLDER, release: Older("0.55.1"), ..GEMINI };
    matrix gemini_pinned: Row { about: PINNED, ..GEMINI };
    matrix gemini_newest: Row { about: NEWEST, release: Newest, ..GEMINI };
}
