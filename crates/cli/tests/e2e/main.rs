//! The real `dogwatch` program from end to end, with a folder for each subject.
//!
//! A test declared with `real!` runs real agents or servers against the mock model, and needs `scripts/test`.
//! One declared with `scripted!` uses the scripted agent, and needs nothing.

#[macro_use]
mod support;

mod agents;
mod branches;
mod commands;
mod compat;
mod conformance;
mod dashboards;
mod hosts;
mod install;
mod jobs;
mod notifiers;
mod security;
mod sessions;
mod source_layout;
mod storage;
mod teams;
mod upgrades;
