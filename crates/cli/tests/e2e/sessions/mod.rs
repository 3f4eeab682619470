//! Starting, watching and recovering sessions, whatever the agent.

mod attachments;
mod caps;
mod handoff;
mod log;
pub mod past_sessions;
mod permissions;
mod profiles;
mod readiness;
mod slash_commands;
mod supervision;
#[cfg(target_os = "linux")]
mod umask;
mod unattended;
