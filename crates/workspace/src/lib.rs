//! Getting a directory ready for a session: reading its issue, making its worktree and running the project's set-up.
//!
//! A [`Launcher`] has that done by a [`worker`], a child process with the caller's umask and niceness. The worker
//! ends the set-up and releases the worktree when its parent goes, so a launch that is cut short can be tried again.
//!
//! git, `gh` and the set-up run with the parent's permissions, and a repository's files decide much of what they do.
//! So the daemon is the parent only for a person. Inside a session, the agent's own `dogwatch run` is.
//!
//! [`tasks`] does the like for jobs, whose workers outlive the daemon.

mod launcher;
mod preparation;
mod project_setup;
mod protocol;
pub mod tasks;
pub mod worker;

pub use launcher::{Launcher, Sessions};
pub use project_setup::{ProjectSetup, folder_in};
pub use protocol::Error;
