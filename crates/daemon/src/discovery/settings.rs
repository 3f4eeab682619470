//! A found session's environment stays in memory, until dogwatch may have to resume that session.

use std::path::{Path, PathBuf};

use dogwatch_agents::{Driver, Setup};
use dogwatch_config::programs::agent_program;
use dogwatch_core::{Input, Owner};
use dogwatch_os::child::is_program;
use dogwatch_os::process::Invocation;

use super::process_context::ProcessContext;
use crate::runner::launch::{self, check_size};
use crate::runner::supervised::Supervised;

impl Supervised {
    /// For a new daemon: reads again from the process what the last one kept in memory, or tells the core.
    pub fn recall_settings(&mut self) -> Option<Input> {
        let manifest =
            self.manifest.as_mut().filter(|it| it.is_withheld && !self.session.lacks_settings())?;
        let run = &self.session.run;
        let ProcessContext { invocation, launchers, .. } =
            run.agent.as_ref().map(ProcessContext::of).unwrap_or_default();
        let found = invocation.zip(run.external.as_ref());
        match found.and_then(|(it, external)| {
            own_setup(self.driver, external.owner, it, &launchers, &manifest.setup)
        }) {
            Some((setup, _)) => manifest.setup = setup,
            None => return Some(Input::SettingsLost),
        }
        None
    }
}

pub struct FoundProgram {
    pub path: PathBuf,
    pub bypasses_path: bool,
    pub wrappers_cwd: Option<PathBuf>,
}

/// The flags and environment that start the same process again, and its program.
pub fn own_setup(
    driver: &dyn Driver,
    owner: Owner,
    mut real: Invocation,
    launchers: &[Invocation],
    bare: &Setup,
) -> Option<(Setup, FoundProgram)> {
    let finder = driver.finder()?;
    let launchers = match owner {
        Owner::Person => launchers,
        // A shared server descends from the first client that needed it, whose flags are for another conversation.
        Owner::Server => &[],
        Owner::Dogwatch | Owner::Vendor | Owner::Program | Owner::Remote => return None,
    };
    real.env.retain(|name, _| !launch::is_dropped(name));
    let mut setup = Setup { env: real.env, ..bare.clone() };
    let on_path = agent_program(driver, &setup).and_then(|path| path.canonicalize()).ok();
    let is_on_path = |path: &Path| path.canonicalize().is_ok_and(|path| Some(path) == on_path);
    // A wrapper that is run again adds its own flags again, so it gets only those that it was given.
    let wrapper = launchers.iter().rev().find_map(|launcher| {
        // A script's name comes after its interpreter's.
        let mut names = launcher.words.iter().take(2);
        let name = names.position(|word| is_on_path(&launcher.cwd.join(word)));
        Some((launcher, launcher.words.get(name.or(is_on_path(&launcher.program).then_some(0))? + 1..)?))
    });
    let given = wrapper.map(|(_, words)| words);
    // The wrapper's initial `PWD` is where it was started, whatever `cd` it has done since.
    let wrappers_cwd =
        wrapper.and_then(|(launcher, _)| Path::new(launcher.env.get("PWD")?).canonicalize().ok());
    setup.args = finder.found_args(given.or(real.words.get(1..)).unwrap_or_default());
    // The name that it was started by is often a link, which follows upgrades.
    let named = real.words.first().filter(|name| name.starts_with('/')).map(PathBuf::from);
    let named = named.filter(|path| is_program(path));
    let bypasses_path = given.is_none() && named.as_deref().is_some_and(|path| !is_on_path(path));
    // The agent's settings can name another home after its process has started, out of our sight.
    (check_size(&setup).is_ok() && finder.home(&setup) == finder.home(bare))
        .then_some((setup, FoundProgram { path: named.unwrap_or(real.program), bypasses_path, wrappers_cwd }))
}
