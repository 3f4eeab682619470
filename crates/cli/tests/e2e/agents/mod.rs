//! What is particular to each agent. `conformance` has the scenarios that all of them share.

mod acp;
mod plain_programs;
mod real_claude;
pub mod real_codex;
mod real_gemini;
mod real_handoffs;
mod real_night;
mod real_obstacles;
mod real_opencode;
pub mod real_requests;
mod real_retries;
mod real_subagents;
mod real_wrappers;
mod unknown_versions;
