//! `config`.

use dogwatch_config::{self as config, Config, Paths};

use crate::arguments::ConfigCommand;
use crate::failure::Outcome;
use crate::output::terminal::{printable, say, say_json, warn};

pub fn run(paths: &Paths, command: &ConfigCommand) -> Outcome {
    match command {
        ConfigCommand::Check => {
            let loaded = config::load(&paths.config)?;
            for team in loaded.config.team_views().iter().filter(|team| !team.path.is_dir()) {
                warn(&format!("the directory of team {}, {}, doesn't exist", team.name, team.path.display()));
            }
            let verdict = if loaded.exists { "is valid" } else { "doesn't exist, so the defaults apply" };
            say(&printable(&format!("{} {verdict}", paths.config.display())));
        }
        ConfigCommand::Show => say(&printable(config::load(&paths.config)?.config.to_toml().trim_end())),
        ConfigCommand::Schema => say_json(&Config::schema()),
    }
    Ok(())
}
