//! The config in force, which is the last good one.

use dogwatch_config::{self as config, Config, ConfigError, Paths};
use dogwatch_os::files;

use super::Engine;
use super::watcher::Interest;

/// A bad edit must not leave running sessions unwatched after a restart, so a copy stands in.
pub fn at_start(paths: &Paths) -> Result<Config, ConfigError> {
    config::load(&paths.config).map(|loaded| loaded.config).or_else(|error| last_good(paths).ok_or(error))
}

pub fn last_good(paths: &Paths) -> Option<Config> {
    config::load(&paths.last_good_config()).ok().filter(|copy| copy.exists).map(|copy| copy.config)
}

impl Engine {
    pub fn reload_config(&mut self) {
        // A config that is a link also changes when its target does.
        let path = self.paths.config.clone();
        let target =
            path.canonicalize().or_else(|_| path.read_link().map(|target| path.with_file_name(target)));
        self.watcher.set(Interest::Config, target.into_iter().chain([path.clone()]).collect());
        let error = match config::load(&path) {
            Ok(loaded) => {
                self.adopt_config(loaded.config);
                None
            }
            Err(error) => Some(error.to_string()),
        };
        if self.pulse.borrow().config_error != error {
            self.pulse.send_modify(|pulse| pulse.config_error.clone_from(&error));
            self.notice(match error {
                Some(error) => format!("{error} (the last good settings stay in force)"),
                None => "the config is good again".to_owned(),
            });
        }
    }

    fn adopt_config(&mut self, config: Config) {
        let (copy, text) = (self.paths.last_good_config(), config.to_toml_with_secrets());
        if !std::fs::read_to_string(&copy).is_ok_and(|kept| kept == text)
            && let Err(error) = files::write_durably(&copy, text.as_bytes())
        {
            tracing::error!(%error, "can't keep a copy of the config");
        }
        if config != self.config {
            for supervised in self.sessions.values_mut() {
                supervised.policy = config.policy_of(&supervised.session);
            }
            if config.history != self.config.history {
                self.sweep_at = std::time::Instant::now();
            }
            self.tracker.configure(config.clone());
            self.roster.configure(&config);
            self.config = config;
            self.note_hosts(Vec::new());
            self.adopt_notifiers();
            self.discovery.note_sign();
            self.review_keep_awake();
            self.announce_pool();
            self.forget_takeovers_of_removed_teams();
            self.due.extend(self.sessions.keys().cloned());
            self.notice("the config was reloaded".to_owned());
        }
    }
}
