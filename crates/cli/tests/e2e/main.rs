//! The real `dogwatch` program from end to end.
//!
//! Modules named `real_*` run a real agent against the mock model, and need `scripts/test`.
//! The others use the scripted agent, and need nothing.

#[macro_use]
mod support;

mod acp_agents;
mod authority;
mod branches;
mod by_hand;
mod caps;
mod checks;
mod command_line;
mod compat;
mod conformance;
mod dashboards;
mod digest;
mod full_disk;
mod handshakes;
mod hosts;
mod installations;
mod man_page;
mod mcp_tools;
mod nights;
mod notifiers;
mod past_sessions;
mod plain_programs;
mod pool;
mod readiness;
mod real_claude_absences;
mod real_claude_adopted;
mod real_claude_attach;
mod real_claude_box;
mod real_claude_crashes;
mod real_claude_found;
mod real_claude_found_guards;
mod real_claude_giving_up;
mod real_claude_keys;
mod real_claude_launch;
mod real_claude_limits;
mod real_claude_messages;
mod real_claude_nights;
mod real_claude_requests;
mod real_claude_restored;
mod real_claude_verdicts;
mod real_claude_wedges;
mod real_codex;
mod real_codex_daemon;
mod real_codex_found;
mod real_codex_keys;
mod real_codex_setups;
mod real_gemini;
mod real_opencode;
mod real_requests;
mod real_subagents;
mod real_teams;
mod real_wrappers;
mod retention;
mod secrets;
mod service;
mod storage;
mod supervision;
mod team_asks;
mod team_config;
mod teams;
#[cfg(target_os = "linux")]
mod umask;
mod upgrades;
