//! What dogwatch knows about each coding agent: a folder per vendor, behind [`Driver`].

mod acp;
mod claude;
mod codex;
mod command;
mod common;
mod driver;
mod finder;
mod gemini;
mod homes;
mod log;
mod opencode;
mod presets;
mod records;
pub mod relay;
pub mod reset_time;
pub mod scripted;
mod search;
mod terminal;
mod unattended;

use dogwatch_os::tree::Tree;

pub use common::attachments::attachments_in;
pub use common::patch::relative_to as patch_relative_to;
pub use common::release::MinVersion;
pub use driver::*;
pub use finder::{Finder, FoundConversation};
pub use homes::homes_in_use;
pub use log::{Log, LogEntry, LogPage, Speaker, Transcript};
pub use search::{Findings, Match, Search, Snippet};
pub use terminal::typing::{PASTE_END, is_typed_as};
pub use unattended::AllowedCommand;

pub static DRIVERS: &[&dyn Driver] = &[
    &claude::Claude,
    &codex::Codex,
    &opencode::OpenCode,
    &gemini::Gemini,
    &presets::table::COPILOT,
    &presets::table::QWEN,
    &presets::table::KIMI,
    &acp::Acp,
    &command::Command,
    &scripted::Scripted,
];

pub fn driver(name: &str) -> Option<&'static dyn Driver> {
    DRIVERS.iter().copied().find(|driver| driver.name() == name)
}

/// See [`Capabilities::is_plain`].
pub fn is_plain(name: &str) -> bool {
    driver(name).is_some_and(|driver| driver.capabilities(dogwatch_core::Mode::Terminal).is_plain)
}

/// A run's tree with only what it must spare. Any agent's command may be the one that starts another vendor's daemon.
pub fn sparing_shared_processes(setup: &Setup) -> Tree {
    Tree {
        spared: DRIVERS.iter().flat_map(|driver| driver.shared_processes(setup)).collect(),
        is_shared: Some(|words| DRIVERS.iter().any(|driver| driver.is_shared_daemon(words))),
        ..Tree::default()
    }
}

/// The agents whose sessions can be found.
pub fn finders() -> impl Iterator<Item = (&'static dyn Driver, &'static dyn Finder)> {
    DRIVERS.iter().filter_map(|&driver| Some((driver, driver.finder()?)))
}

/// The agents that people run, as opposed to those built in for the demo.
pub fn agent_names() -> impl Iterator<Item = &'static str> {
    DRIVERS.iter().filter(|driver| !matches!(driver.program(), Program::BuiltIn)).map(|driver| driver.name())
}
