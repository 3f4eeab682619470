//! The core's rules in virtual time. Each test is named after the behaviour that it holds.

mod bench;
mod messages;
mod recovery;
mod requests;
mod runs;
mod verdicts;
