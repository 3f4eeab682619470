//! `config`.

use dogwatch_daemon::Paths;
use dogwatch_daemon::config::{self, Config};

use crate::arguments::ConfigCommand;
use crate::failure::Outcome;
use crate::terminal::{inert, say, say_json, warn};

pub fn run(paths: &Paths, command: &ConfigCommand) -> Outcome {
    match command {
        ConfigCommand::Check => {
            let loaded = config::load(&paths.config)?;
            for key in loaded.config.ineffective_keys() {
                warn(&format!("{key} is reserved, and has no effect in this version"));
            }
            let verdict = if loaded.exists { "is valid" } else { "doesn't exist, so the defaults apply" };
            say(&inert(&format!("{} {verdict}", paths.config.display())));
        }
        ConfigCommand::Show => say(&inert(config::load(&paths.config)?.config.to_toml().trim_end())),
        ConfigCommand::Schema => say_json(&Config::schema()),
    }
    Ok(())
}
