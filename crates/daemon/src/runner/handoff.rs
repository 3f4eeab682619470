//! Taking up the launch settings of a handoff, once the change of agent is committed.

use dogwatch_config::Config;

use super::supervised::Supervised;
use crate::session_folder::Manifest;

impl Supervised {
    /// The session's row says which settings are in force, so a new daemon finishes what a crash left undone.
    pub fn take_up_handoff(&mut self, config: &Config) {
        let number = self.session.handoff_in_force();
        if self.manifest.as_ref().map_or(0, |manifest| manifest.handoff) >= number {
            return;
        }
        self.driver = dogwatch_agents::driver(&self.session.spec.agent).unwrap_or(self.driver);
        self.policy = config.policy_of(&self.session);
        let (name, options) = (self.session.name.clone(), self.session.options.clone());
        // The old settings are another agent's, so without the new ones there are none.
        let next = self.folder.next_manifest(number).ok().map(|next| Manifest { name, options, ..next });
        let old = std::mem::replace(&mut self.manifest, next);
        if let Some(Err(error)) =
            self.manifest.as_ref().map(|new| self.folder.replace_manifest(old.as_ref(), new))
        {
            tracing::error!(%error, session = self.session.name, "can't write its settings");
        }
    }
}
