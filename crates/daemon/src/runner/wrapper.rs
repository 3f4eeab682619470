//! Reading the agent's real environment, since a wrapper script can change its home or its API key.

use std::collections::BTreeMap;

use dogwatch_agents::{Program, Setup};
use dogwatch_core::{Actor, Command, Fact, Input};
use dogwatch_os::{Native, Processes};

use super::supervised::Supervised;

impl Supervised {
    /// Runs once in each run, after the check-in. Returns whether another step is needed.
    pub fn check_wrapper(&mut self) -> bool {
        let run = &self.session.run;
        let is_due = run.checked_in().is_some() && !run.is_over() && !run.was_found();
        let is_installed = matches!(self.driver.program(), Program::Installed { .. });
        if !is_due || !is_installed || std::mem::replace(&mut self.run.is_wrapper_checked, true) {
            return false;
        }
        let Some((changes, manifest)) = self.changes_by_wrapper().zip(self.manifest.as_mut()) else {
            return false;
        };
        // Only variables that hold no secret are stored, since a wrapper may exist to keep a key off the disk.
        let mut plain = changes.clone();
        plain.retain(|name, _| self.driver.plain_variables().contains(&name.as_str()));
        let has_moved = plain != manifest.setup.wrapped;
        if has_moved {
            manifest.setup.wrapped = plain;
            if let Err(error) = self.folder.write_manifest(manifest) {
                tracing::error!(%error, session = self.session.name, "can't write its settings");
            }
            self.run.reading = None;
        }
        let real = Setup { wrapped: changes, ..manifest.setup.clone() };
        let is_wrapped = !manifest.setup.wrapped.is_empty();
        if let Some(obstacle) = is_wrapped.then(|| self.driver.launch_blocker(&real)).flatten() {
            self.note(Fact::Unfit(format!("with what its wrapper sets, {obstacle}")));
            return true;
        }
        let account = self.driver.account(&real);
        let is_other_account = account != self.session.account;
        if is_other_account {
            self.pending.extend([Input::By(Actor::Dogwatch), Input::Command(Command::Account(account))]);
        }
        has_moved || is_other_account
    }

    /// A variable that has been unset is empty.
    fn changes_by_wrapper(&self) -> Option<BTreeMap<String, String>> {
        let known =
            self.session.run.agent.as_ref().filter(|agent| Native.is_alive(agent).unwrap_or(false))?;
        let real = Native.invocation(Native.launched_program(known.pid)?.pid)?.env;
        // A program that sets its title can write over its environment.
        real.get(dogwatch_config::variables::RUN_VARIABLE).or(real.get("PATH"))?;
        let given = self.run_folder().launch().ok()?.env;
        let changed = real.keys().chain(given.keys()).filter(|&name| real.get(name) != given.get(name));
        Some(changed.map(|name| (name.clone(), real.get(name).cloned().unwrap_or_default())).collect())
    }
}
