//! What `--unattended` adds to a launch. It is all arguments, so resumes, forks and workers keep it like any others.

use dogwatch_agents::{AllowedCommand, Driver, Setup};
use dogwatch_config::Config;
use dogwatch_git::Checkout;

const MOST_COMMANDS: usize = 64;
const LONGEST_COMMAND: usize = 4096;

pub fn args(
    config: &Config,
    driver: &dyn Driver,
    setup: &Setup,
    mut commands: Vec<String>,
) -> Result<Vec<String>, String> {
    if commands.len() > MOST_COMMANDS {
        return Err(format!("the allowed commands are over the limit of {MOST_COMMANDS}"));
    }
    if commands.iter().any(|command| !(1..=LONGEST_COMMAND).contains(&command.trim().len())) {
        return Err(format!("an allowed command must have 1 to {LONGEST_COMMAND} bytes"));
    }
    let checkout = Checkout::around(&setup.cwd);
    let project = config.project(checkout.as_ref().map_or(&setup.cwd, Checkout::project));
    commands.extend(project.check.map(|check| check.0));
    driver.unattended_args(setup, &AllowedCommand::all_for(&setup.cwd, &commands))
}
