//! What an agent may start, and what binds the new session.

use crate::model::{Agent, Caps, Denial};

use crate::session::Session;

use crate::session::limits::Overrun;

/// How many sessions deep agents may start others.
pub const MOST_ANCESTORS: usize = 5;

/// Where a new session's directory lies, as seen from the session that starts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DirectoryKind {
    /// In or below its directory, or that of a session which it started.
    Own,
    /// In a linked worktree of its repository.
    Worktree,
    Empty,
    Other,
}

impl Agent {
    /// `allowed` holds its own agent and arguments, and those of each profile.
    pub fn check_launch<'a>(
        &self,
        asked: (&str, &[String]),
        mut allowed: impl Iterator<Item = (&'a str, &'a [String])>,
        sets_variables: bool,
    ) -> Result<(), Denial> {
        if sets_variables {
            Err(self.not_its_own("variables", false))
        } else if allowed.any(|(agent, args)| agent == asked.0 && args == asked.1) {
            Ok(())
        } else {
            Err(self.not_its_own("agent and arguments", true))
        }
    }

    /// A session that it starts has its arguments, and so is unattended if it is itself.
    pub fn check_unattended(&self, is_asked_for: bool) -> Result<(), Denial> {
        if is_asked_for { Err(Denial::NotItsOwnPermissions(self.name.clone())) } else { Ok(()) }
    }

    /// An agent's permissions apply to the directory that it runs in, so a choice of directory is one of permissions.
    pub fn check_directory(&self, site: DirectoryKind) -> Result<(), Denial> {
        match site {
            DirectoryKind::Other if !self.is_orchestrator => Err(Denial::NotItsDirectory(self.name.clone())),
            DirectoryKind::Own | DirectoryKind::Worktree | DirectoryKind::Empty | DirectoryKind::Other => {
                Ok(())
            }
        }
    }

    fn not_its_own(&self, what: &'static str, has_profile: bool) -> Denial {
        Denial::NotItsOwnSettings { agent: self.name.clone(), what, has_profile }
    }
}

impl Session {
    /// Binds a new session to this one, whose `agent` starts it, perhaps as a fork of `source`.
    pub fn bind(&self, agent: &Agent, child: &mut Session, source: Option<&Session>) -> Result<(), Denial> {
        let cannot = |why: String| Err(Denial::CannotStart { agent: self.name.clone(), why });
        let (own, options) = (&self.options, &mut child.options);
        if self.family.stop.is_some() {
            return cannot("it has been stopped".to_owned());
        } else if let Some(Overrun { detail, .. }) = self.overrun() {
            return cannot(detail);
        } else if own.ancestors.len() >= MOST_ANCESTORS {
            return cannot(format!("it is {MOST_ANCESTORS} sessions deep already, which is the limit"));
        } else if options.is_orchestrator && !agent.is_orchestrator {
            return cannot("that would be an orchestrator, and it is none itself".to_owned());
        } else if options.settings.iter().any(|(key, value)| own.settings.get(key) != Some(value)) {
            return Err(agent.not_its_own("--set values", false));
        }
        options.settings.clone_from(&own.settings);
        options.priority = options.priority.min(own.priority);
        options.mcp = own.mcp.filter(|&is_given| !is_given).or(options.mcp);
        // A copy would otherwise be a way round the limits of its source.
        let source = source.filter(|it| it.caps() != Caps::default() || it.stop_at().is_some());
        let through_source = source.into_iter().flat_map(|it| it.options.ancestors.iter().chain([&it.id]));
        let others = through_source.filter(|id| **id != self.id && !own.ancestors.contains(id));
        options.ancestors = others.chain(&own.ancestors).chain([&self.id]).cloned().collect();
        child.family.followed.clone_from(&self.family.followed);
        Ok(())
    }
}
