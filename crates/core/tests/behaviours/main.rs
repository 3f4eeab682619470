//! The core's rules in virtual time. Each test is named after the behaviour that it holds.

mod bench;
mod caps;
mod chains;
mod contact;
mod found;
mod found_by_simulation;
mod incidents;
mod letters;
mod limits;
mod messages;
mod namesakes;
mod pack;
mod pool;
mod prompts;
mod pull_requests;
mod recovery;
mod removal;
mod requests;
mod runs;
mod sleep;
mod stalls;
mod storms;
mod tenancy;
mod unanswered;
mod verdicts;
mod wedges;
