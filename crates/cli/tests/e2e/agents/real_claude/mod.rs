//! The real Claude Code, which also stands for every agent in tests of the daemon's shared code.

mod adopted;
mod attach;
mod commands;
mod crashes;
mod daemon_downtime;
mod found;
mod found_guards;
mod giving_up;
mod keys;
mod launch;
mod limits;
mod messages;
mod prompt_box;
mod requests;
mod restored;
mod unattended;
mod verdicts;
mod wedges;
