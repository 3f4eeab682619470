//! A found session's environment stays in memory, until dogwatch may have to resume that session.

use dogwatch_core::{Input, Owner};

use super::intake::own_setup;
use super::supervised::Supervised;
use super::whereabouts::Whereabouts;
use crate::records::Manifest;

impl Supervised {
    /// Writes the environment to disk, or takes it off, if the session has come to call for that.
    pub(super) fn review_stored_settings(&mut self) {
        let is_withheld = !self.session.needs_stored_settings(&self.policy);
        let Some(manifest) = self.manifest.as_mut().filter(|it| it.is_withheld != is_withheld) else {
            return;
        };
        let changed = Manifest { is_withheld, ..manifest.clone() };
        match self.folder.write_manifest(&changed) {
            Ok(()) => *manifest = changed,
            // The next step tries again.
            Err(error) => tracing::error!(%error, session = self.session.name, "can't write its settings"),
        }
    }

    /// For a new daemon: reads again from the process what the last one kept in memory, or tells the core.
    pub(super) fn recall_settings(&mut self) -> Option<Input> {
        let manifest = self.manifest.as_mut().filter(|it| it.is_withheld && !self.session.lacks_settings)?;
        let run = &self.session.run;
        let is_persons = run.loose.as_ref().is_some_and(|loose| loose.owner == Owner::Person);
        let invocation =
            run.agent.as_ref().filter(|_| is_persons).and_then(|it| Whereabouts::of(it).invocation);
        let found = invocation.zip(self.driver.finder());
        match found.and_then(|(invocation, finder)| own_setup(finder, invocation, &manifest.setup)) {
            Some((setup, _)) => manifest.setup = setup,
            None => return Some(Input::SettingsLost),
        }
        None
    }
}
