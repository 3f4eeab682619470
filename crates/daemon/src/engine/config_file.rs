//! The config in force, which is the last good one.

use std::path::PathBuf;

use dogwatch_config::{self as config, Config, ConfigError, Paths};
use dogwatch_os::files;

/// A bad edit must not leave running sessions unwatched after a restart, so a copy stands in.
pub fn at_start(paths: &Paths) -> Result<Config, ConfigError> {
    config::load(&paths.config).map(|loaded| loaded.config).or_else(|error| last_good(paths).ok_or(error))
}

pub fn last_good(paths: &Paths) -> Option<Config> {
    config::load(&paths.last_good_config()).ok().filter(|copy| copy.exists).map(|copy| copy.config)
}

/// A config that is a link also changes when its target does.
pub fn files_to_watch(paths: &Paths) -> Vec<PathBuf> {
    let path = &paths.config;
    let target = path.canonicalize().or_else(|_| path.read_link().map(|target| path.with_file_name(target)));
    target.into_iter().chain([path.clone()]).collect()
}

/// Reads the config, and keeps a copy if it is good.
pub fn read(paths: &Paths) -> Result<Config, ConfigError> {
    let config = config::load(&paths.config)?.config;
    let (copy, text) = (paths.last_good_config(), config.to_toml_with_secrets());
    if !std::fs::read_to_string(&copy).is_ok_and(|kept| kept == text)
        && let Err(error) = files::write_durably(&copy, text.as_bytes())
    {
        tracing::error!(%error, "can't keep a copy of the config");
    }
    Ok(config)
}
