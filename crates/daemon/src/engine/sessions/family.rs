//! Sessions that an agent starts: their launch settings and their limits.

use std::path::Path;

use dogwatch_agents::Driver;
use dogwatch_api::NewSession;
use dogwatch_config::Config;
use dogwatch_core::{Actor, Agent, CapsChange, DirectoryKind, Session};
use dogwatch_git::Checkout;
use dogwatch_store::Reader;

use crate::engine::launch_settings::caps;
use crate::engine::launch_settings::drafts::Draft;
use crate::engine::session_table::SessionTable;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// Keeps what an agent starts within that agent's own permissions and limits. A person is not restricted.
pub struct Family<'t> {
    pub sessions: &'t SessionTable,
    pub config: &'t Config,
    pub store: &'t Reader,
}

impl Family<'_> {
    /// `None` for a caller outside any session. One whose session has been removed since its call came is refused.
    fn starter<'a>(&'a self, actor: &'a Actor) -> Result<Option<(&'a Agent, &'a Supervised)>, Problem> {
        let Actor::Agent(agent @ Agent { session: Some(id), .. }) = actor else { return Ok(None) };
        Ok(Some((agent, self.sessions.get(id).ok_or_else(Problem::removed)?)))
    }

    /// A session that an agent starts without arguments gets the agent's own, since those may restrict as well as
    /// permit. They also stand in for a profile's `unattended`, if they have the profile's arguments in them.
    pub fn take_own_args(&self, actor: &Actor, driver: &dyn Driver, new: &mut NewSession) {
        let Ok(Some((_, own))) = self.starter(actor) else { return };
        let (profile, own_args) = (self.config.profiles.get(&new.agent), own.setup().args);
        let stands_in = new.unattended == Some(true)
            && profile.is_some_and(|it| it.unattended == Some(true))
            && own_args.ends_with(&new.args);
        if own.driver.name() == driver.name() && (stands_in || new.args.is_empty()) {
            new.args = driver.reusable_args(&own_args);
            if stands_in {
                (new.unattended, new.allowed_commands) = (None, Vec::new());
            }
        }
    }

    /// An agent can tighten the caps and the stop time that come with a profile, and only a person can lift them.
    pub fn keep_limits_of_profile(&self, actor: &Actor, new: &mut NewSession) -> Result<(), Problem> {
        if let Some(profile) = self.config.profiles.get(&new.agent).filter(|_| actor.is_agent()) {
            let stop_at =
                profile.stop_at.as_ref().map(|at| at.next()).transpose().map_err(Problem::Invalid)?;
            new.caps = new.caps.tightest(profile.caps());
            new.stop_at = new.stop_at.into_iter().chain(stop_at).min();
        }
        Ok(())
    }

    /// Refuses arguments that aren't the agent's own or a profile's, and gives the launch its own environment.
    pub fn confine(&self, actor: &Actor, driver: &dyn Driver, new: &mut NewSession) -> Result<(), Problem> {
        if let Actor::Agent(agent) = actor {
            agent.check_unattended(new.unattended == Some(true))?;
        }
        let Some((agent, own)) = self.starter(actor)? else { return Ok(()) };
        let known = own.manifest.as_ref().filter(|_| !own.session.lacks_settings());
        let own_args = known
            .filter(|it| !it.lacks_flags)
            .map(|it| [own.driver.reusable_args(&it.setup.args), it.setup.args.clone()]);
        // A profile's arguments can't be had without its limits.
        let of_profiles =
            self.config.profiles.iter().filter(|(name, it)| **name == new.agent || !it.has_limits());
        let of_profiles = of_profiles.map(|(_, it)| (it.agent.0.as_str(), &it.args[..]));
        let is_new = |name| known.is_none_or(|it| it.setup.env.get(name) != new.env.get(name));
        let allowed = own_args.iter().flatten().map(|args| (own.session.spec.agent.as_str(), &args[..]));
        agent.check_launch(
            (driver.name(), &new.args),
            allowed.chain(of_profiles),
            new.pinned_env.iter().any(is_new),
        )?;
        if let Some(manifest) = known {
            // A person may have taken permissions away since its launch.
            if driver.name() == own.driver.name() && own_args.iter().flatten().any(|args| *args == new.args) {
                new.args = own.args_in_force(self.store);
            }
            // What a person gave the session, and not whatever its agent has set since.
            (new.env, new.pinned_env) = (manifest.setup.env.clone(), manifest.pinned_env.clone());
        }
        Ok(())
    }

    /// Puts a new session under the limits of the one that starts it. `source` is the one that it copies.
    pub fn bind(&self, actor: &Actor, draft: &mut Draft, source: Option<&Session>) -> Result<(), Problem> {
        let Some((agent, Supervised { session: starter, .. })) = self.starter(actor)? else { return Ok(()) };
        let Draft { session: child, driver, manifest, .. } = draft;
        if source.is_none() {
            agent.check_directory(self.site_of(&child.spec.cwd, starter))?;
        }
        starter.bind(agent, child, source)?;
        manifest.options = child.options.clone();
        // The starter's caps cover the new session, so its agent must report what they count.
        let reporting = caps::reporting_of(*driver, child.spec.mode);
        CapsChange::default().applied_to(starter.caps(), reporting).map(drop).map_err(|why| {
            Problem::Forbidden(format!("it would count against the caps of {}, and {why}", starter.name))
        })
    }

    fn site_of(&self, directory: &Path, starter: &Session) -> DirectoryKind {
        let is_of_family = |it: &&Session| it.id == starter.id || it.options.ancestors.contains(&starter.id);
        let mut family = self.sessions.values().map(|it| &it.session).filter(is_of_family);
        let is_worktree =
            |(its, own): (Checkout, Checkout)| its.project() == own.project() && its.root != its.project();
        if family.any(|relative| directory.starts_with(&relative.spec.cwd)) {
            DirectoryKind::Own
        } else if Checkout::around(directory)
            .zip(Checkout::around(&starter.spec.cwd))
            .is_some_and(is_worktree)
        {
            DirectoryKind::Worktree
        } else if directory.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            DirectoryKind::Empty
        } else {
            DirectoryKind::Other
        }
    }
}
