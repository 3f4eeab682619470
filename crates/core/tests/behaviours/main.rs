//! The core's rules in virtual time. Each test is named after the behaviour that it holds.

mod bench;
mod caps;
mod found;
mod found_by_simulation;
mod limits;
mod messages;
mod pack;
mod prompts;
mod recovery;
mod requests;
mod runs;
mod sleep;
mod storms;
mod verdicts;
mod wedges;
