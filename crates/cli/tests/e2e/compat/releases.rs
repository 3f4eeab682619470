//! An older, the pinned and the newest release of each agent.

use super::row::Release::{Newest, Older};
use super::row::*;
use crate::support::*;

const BESIDE_ITS_SERVICE: Row = Row { verify: super::opencode_service::leaves_a_session_alone, ..OPENCODE_2 };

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
    /// It asked the model again and again, about a prompt that had its answer.
    ci opencode_too_old: Row {
        about: OLDER,
        release: Older("1.18.14"),
        expect: Expect::Refusal("dogwatch needs 1.18.15 or later"),
        verify: |dog| assert_has(&text(&dog.output(&["doctor"]).stdout), "dogwatch needs 1.18.15 or later"),
        ..OPENCODE
    };
    matrix opencode_older: Row { about: OLDER, release: Older("1.18.15"), ..OPENCODE };
    matrix opencode_pinned: Row { about: PINNED, ..OPENCODE };
    matrix opencode_newest: Row { about: NEWEST, release: Newest, ..OPENCODE };
    matrix opencode_2_older: Row { about: OLDER, release: Older("2.1.2"), ..BESIDE_ITS_SERVICE };
    /// Its background service ran a turn a second time.
    ci opencode_2_pinned: Row { about: PINNED, release: Release::Apart("opencode-2"), ..BESIDE_ITS_SERVICE };
    matrix opencode_2_newest: Row { about: NEWEST, release: Newest, ..BESIDE_ITS_SERVICE };
    /// It erased the conversation at the first resume.
    ci gemini_older: Row {
        about: OLDER,
        release: Older("0.61.0"),
        expect: Expect::Refusal("dogwatch needs 0.72 or later"),
        ..GEMINI
    };
    matrix gemini_pinned: Row { about: PINNED, ..GEMINI };
    matrix gemini_newest: Row { about: NEWEST, release: Newest, ..GEMINI };
}
