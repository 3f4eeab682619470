//! Sessions that an agent starts: their launch settings, and telling relatives of each other.

use std::path::Path;

use dogwatch_agents::Driver;
use dogwatch_api::{self as api, NewSession};
use dogwatch_core::{Actor, Agent, Fact, Input, Observation, Relative, Session, SessionId, Site};
use dogwatch_git::Checkout;

use super::caps;
use super::create::Draft;
use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

impl Engine {
    /// `None` for a caller outside any session. One whose session has been removed since its call came is refused.
    fn starter<'a>(&'a self, actor: &'a Actor) -> Result<Option<(&'a Agent, &'a Supervised)>, Problem> {
        let Actor::Agent(agent @ Agent { session: Some(id), .. }) = actor else { return Ok(None) };
        Ok(Some((agent, self.sessions.get(id).ok_or_else(Problem::removed)?)))
    }

    /// What an agent starts without naming arguments gets its own, since those may restrict as well as permit.
    pub fn usual_args(&self, actor: &Actor, driver: &dyn Driver) -> Vec<String> {
        let starter =
            self.starter(actor).ok().flatten().filter(|(_, own)| own.driver.name() == driver.name());
        starter.map(|(_, own)| driver.lasting_args(&own.setup().args)).unwrap_or_default()
    }

    /// Refuses arguments that aren't the agent's own or a profile's, and gives the launch its own environment.
    pub fn confine(&self, actor: &Actor, driver: &dyn Driver, new: &mut NewSession) -> Result<(), Problem> {
        let Some((agent, own)) = self.starter(actor)? else { return Ok(()) };
        let known = own.manifest.as_ref().filter(|_| !own.session.lacks_settings);
        let own_args = known
            .filter(|it| !it.lacks_flags)
            .map(|it| [own.driver.lasting_args(&it.setup.args), it.setup.args.clone()]);
        let of_profiles = self.config.profiles.values().map(|it| (it.agent.0.as_str(), &it.args[..]));
        let allowed = own_args.iter().flatten().map(|args| (own.session.spec.agent.as_str(), &args[..]));
        agent.check_launch(
            (driver.name(), &new.args),
            allowed.chain(of_profiles),
            !new.pinned_env.is_empty(),
        )?;
        if let Some(manifest) = known {
            // A person may have taken permissions away since its launch.
            if driver.name() == own.driver.name() && own_args.iter().flatten().any(|args| *args == new.args) {
                new.args = own.args_in_force(self.store.read());
            }
            // What a person gave the session, and not whatever its agent has set since.
            (new.env, new.pinned_env) = (manifest.setup.env.clone(), manifest.pinned_env.clone());
        }
        Ok(())
    }

    /// Puts a new session under the limits of the one that starts it. `source` is the one that it copies.
    pub fn bind(&self, actor: &Actor, draft: &mut Draft, source: Option<&Session>) -> Result<(), Problem> {
        let Some((agent, Supervised { session: starter, .. })) = self.starter(actor)? else { return Ok(()) };
        let (child, driver, manifest) = draft;
        if source.is_none() {
            agent.check_directory(self.site_of(&child.spec.cwd, starter))?;
        }
        starter.bind(agent, child, source)?;
        manifest.options = child.options.clone();
        // What an agent doesn't report can't be counted.
        caps::changed(starter.caps(), api::Caps::default(), *driver, child.spec.mode).map(drop).map_err(
            |why| {
                Problem::Forbidden(format!("it would count against the caps of {}, and {why}", starter.name))
            },
        )
    }

    fn site_of(&self, directory: &Path, starter: &Session) -> Site {
        let is_of_family = |it: &&Session| it.id == starter.id || it.options.ancestors.contains(&starter.id);
        let mut family = self.sessions.values().map(|it| &it.session).filter(is_of_family);
        let is_worktree =
            |(its, own): (Checkout, Checkout)| its.project() == own.project() && its.root != its.project();
        if family.any(|relative| directory.starts_with(&relative.spec.cwd)) {
            Site::Own
        } else if Checkout::around(directory)
            .zip(Checkout::around(&starter.spec.cwd))
            .is_some_and(is_worktree)
        {
            Site::Worktree
        } else if directory.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            Site::Empty
        } else {
            Site::Other
        }
    }

    pub fn set_relative(&mut self, id: &SessionId, relative: Option<Relative>) {
        let relatives = &mut self.host.relatives;
        if relatives.get(id) == relative.as_ref() {
            return;
        }
        let before = relatives.remove(id);
        self.due.extend(before.iter().chain(&relative).flat_map(|it| it.ancestors.clone()));
        if before.as_ref().map(|it| &it.limits) != relative.as_ref().map(|it| &it.limits) {
            let descendants = relatives.iter().filter(|(_, other)| other.ancestors.contains(id));
            self.due.extend(descendants.map(|(other, _)| other.clone()));
        }
        relatives.extend(relative.map(|relative| (id.clone(), relative)));
    }

    /// Adds to a session's weight the last that was read of each descendant.
    pub fn weigh_descendants(&self, id: &SessionId, inputs: &mut [Input]) {
        for input in inputs {
            if let Input::Observed(Observation { fact: Fact::Memory(bytes), .. }) = input {
                let is_counted = |other: &&Supervised| {
                    other.session.options.ancestors.contains(id) && !other.session.run.is_over()
                };
                *bytes +=
                    self.sessions.values().filter(is_counted).map(|other| other.run.weight).sum::<u64>();
            }
        }
    }
}
