//! People keep a second account in a second home of the agent, and name it only in an alias or a wrapper.

use std::path::{Path, PathBuf};

use dogwatch_os::process::Process;
use dogwatch_os::{Native, Processes};

use crate::{Driver, Finder, Program, finders};

/// Those that a variable names for a running agent of this user, which dogwatch didn't start. Those
/// that it started have `run_variable` set.
pub fn homes_in_use(run_variable: &str) -> Vec<(&'static dyn Driver, &'static dyn Finder, PathBuf)> {
    let (table, user) = (Native.all().unwrap_or_default(), std::env::home_dir());
    let mut homes = Vec::new();
    for (driver, finder) in finders() {
        let Program::Installed { name, .. } = driver.program() else { continue };
        let is_agent = |it: &&Process| Path::new(&it.name).file_stem() == Some(name.as_ref());
        let is_users = |it: &&Process| Native.variable(it.id.pid, "HOME").map(PathBuf::from) == user;
        let live =
            table.iter().filter(is_agent).filter(is_users).filter_map(|it| Native.invocation(it.id.pid));
        for agent in live.filter(|it| !it.env.contains_key(run_variable)) {
            let named = agent.env.get(finder.home_variable()).filter(|path| !path.is_empty());
            homes.extend(named.map(|path| (driver, finder, agent.cwd.join(path))));
        }
    }
    homes
}
