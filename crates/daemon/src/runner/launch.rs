//! Writing a run's files and starting its holder. Both can be repeated without harm.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use dogwatch_agents::{DRIVERS, Driver, LaunchContext, McpServer, Plan, Program, Setup, Start};
use dogwatch_config::programs::{Programs, agent_program};
use dogwatch_config::variables::{HOME_VARIABLE, RUN_VARIABLE, SESSION_VARIABLE};
use dogwatch_config::{Config, Paths};
use dogwatch_core::{Fact, MissingProgram, Mode, Origin, Session};
use dogwatch_holder::folder::{self, Launch, RunFolder, TERMINAL_VARIABLES};
use dogwatch_os::child::is_program;
use dogwatch_store::Reader;

use super::report::{RunEvent, RunReporter};
use super::supervised::{Supervised, marker};
use crate::problem::Problem;
use crate::session_folder::{self, Manifest, RunNote};

/// Arguments and environment together. Systems refuse to start a program with much more.
const MAX_SETUP_BYTES: usize = 1 << 20;

pub fn check_size(setup: &Setup) -> Result<(), Problem> {
    let words = || setup.args.iter().chain(setup.env.iter().flat_map(|(name, value)| [name, value]));
    if words().any(|word| word.contains('\0')) {
        return Err(Problem::Invalid("an argument or a variable holds a NUL byte".to_owned()));
    }
    if words().map(String::len).sum::<usize>() > MAX_SETUP_BYTES {
        return Err(Problem::Invalid(
            "the arguments and the environment are over the limit of 1 MiB".to_owned(),
        ));
    }
    Ok(())
}

pub fn is_dropped(variable: &str) -> bool {
    let of_agents = DRIVERS.iter().flat_map(|driver| driver.session_variables());
    of_agents
        .chain(TERMINAL_VARIABLES)
        .chain(&[SESSION_VARIABLE, RUN_VARIABLE])
        .any(|dropped| *dropped == variable)
}

pub fn holder_program() -> io::Result<PathBuf> {
    Programs::of_daemon()?.checked_holder()
}

fn own_program() -> io::Result<PathBuf> {
    Ok(Programs::of_daemon()?.dogwatch)
}

/// Appends the daemon's copy of its programs, so that `dogwatch` is still found after an upgrade has removed the one on
/// the agent's `PATH`.
fn add_kept_programs(path: &mut String, paths: &Paths) {
    let folder = paths.programs().to_string_lossy().into_owned();
    if !path.is_empty() && !folder.contains(':') && !path.split(':').any(|entry| entry == folder) {
        *path = format!("{path}:{folder}");
    }
}

fn program_of(driver: &dyn Driver, manifest: &Manifest) -> io::Result<PathBuf> {
    let as_found = || manifest.found_program.clone().filter(|program| is_program(program));
    match as_found().filter(|_| manifest.bypasses_path) {
        Some(program) => Ok(program),
        None => agent_program(driver, &manifest.setup).or_else(|error| as_found().ok_or(error)),
    }
}

fn start_of(session: &Session) -> Start<'_> {
    match (session.conversation(), session.forks()) {
        (Some(conversation), _) if session.run.resumes => Start::Resume(conversation),
        (_, Some(copied)) => Start::Fork(copied),
        (unused, None) => Start::Afresh(unused),
    }
}

fn own_variables(session: &Session, paths: &Paths) -> impl Iterator<Item = (String, String)> {
    let home = paths.home.as_ref().map(|home| (HOME_VARIABLE, home.to_string_lossy().into_owned()));
    let of_run =
        [(SESSION_VARIABLE, session.name.clone()), (RUN_VARIABLE, marker(&session.id, session.run.number))];
    of_run.into_iter().chain(home).map(|(name, value)| (name.to_owned(), value))
}

/// Decided at each launch, so once there are teams a session gets the MCP server with its next process.
fn is_given_mcp(session: &Session, config: &Config) -> bool {
    let has_use = session.options.until_done || !config.teams.is_empty();
    session.options.mcp.unwrap_or(has_use && session.origin() == Origin::Started)
}

fn mcp_server(session: &Session, paths: &Paths) -> io::Result<McpServer> {
    // The session's own values may point to another daemon, or to none.
    let to_our_socket =
        ["HOME", "XDG_STATE_HOME"].map(|name| (name.to_owned(), std::env::var(name).unwrap_or_default()));
    let env = to_our_socket.into_iter().filter(|_| paths.home.is_none()).chain(own_variables(session, paths));
    let program = own_program()?.to_string_lossy().into_owned();
    Ok(McpServer { program, args: vec!["mcp".to_owned()], env: env.collect() })
}

/// Everything about the session's current run, with nothing written yet.
pub fn plan(
    session: &Session,
    driver: &dyn Driver,
    manifest: &Manifest,
    run_folder: &RunFolder,
    paths: &Paths,
    config: &Config,
    last_run: &serde_json::Value,
) -> io::Result<(Launch, Plan)> {
    let setup = &Setup { has_new_model: session.has_untried_model(), ..manifest.setup.clone() };
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let hook_command = [text(&holder_program()?), "hook".to_owned(), text(run_folder.path())];
    let program = program_of(driver, manifest)?;
    let is_given = is_given_mcp(session, config) && driver.capabilities(setup.mode).takes_mcp;
    let mcp = is_given.then(|| mcp_server(session, paths)).transpose()?;
    let folder = &run_folder.agent_folder();
    let site =
        LaunchContext { program: &program, folder, hook_command: &hook_command, last_run, mcp: mcp.as_ref() };
    let plan = match driver.finder().filter(|_| session.run.external.is_some()) {
        Some(finder) => finder.plan_external(setup, start_of(session), last_run)?,
        None => driver.plan(setup, start_of(session), &site)?,
    };

    let mut env: BTreeMap<String, String> = setup.env.clone();
    env.extend(plan.env.iter().cloned());
    env.extend(own_variables(session, paths));
    env.entry("PATH".to_owned()).and_modify(|path| add_kept_programs(path, paths));
    let cwd = manifest.wrappers_cwd.as_ref().unwrap_or(&setup.cwd);
    env.insert("PWD".to_owned(), text(cwd));
    if setup.mode == Mode::Terminal && env.get("TERM").is_none_or(|term| matches!(term.as_str(), "" | "dumb"))
    {
        env.insert("TERM".to_owned(), "xterm-256color".to_owned());
    }
    let launch = Launch {
        format: folder::FORMAT,
        program: if plan.is_built_in { own_program()? } else { program },
        args: plan.args.clone(),
        env,
        cwd: cwd.clone(),
        terminal: plan.on_terminal.then_some(manifest.size),
        opening: plan.opening.clone(),
        open_files: dogwatch_os::open_files::inherited_limit(),
        attributes: manifest.attributes,
    };
    Ok((launch, plan))
}

impl Supervised {
    pub fn missing_program(&self) -> Option<MissingProgram> {
        let manifest = self.manifest.as_ref()?;
        let is_looked_up = match self.driver.program() {
            Program::BuiltIn => false,
            Program::Installed { .. } => true,
            Program::FirstArgument => manifest.setup.args.first().is_some_and(|name| !name.contains('/')),
        };
        let of_agent = program_of(self.driver, manifest).err().map(|error| (error, is_looked_up));
        let (error, is_looked_up) = of_agent.or_else(|| Some((holder_program().err()?, false)))?;
        Some(MissingProgram { detail: error.to_string(), is_looked_up })
    }

    /// The launch file is written last, so a run that has one is ready.
    pub fn prepare_run(&self, paths: &Paths, config: &Config, store: &Reader) -> io::Result<()> {
        let folder = self.run_folder();
        if folder.launch().is_ok() || folder.claim_file().exists() {
            return Ok(());
        }
        let lost = || {
            io::Error::other(format!(
                "its launch settings, {}, are gone",
                self.folder.manifest_file().display()
            ))
        };
        let manifest = self.manifest.as_ref().ok_or_else(lost)?;
        if !self.folder.manifest_file().exists() {
            self.folder.write_manifest(manifest)?;
        }
        let (launch, plan) = plan(
            &self.session,
            self.driver,
            manifest,
            &folder,
            paths,
            config,
            &self.last_runs_memory(store),
        )?;
        for (path, contents) in &plan.files {
            session_folder::write(path, contents.as_bytes())?;
        }
        self.folder.write_note(
            self.session.run.number,
            &RunNote { manifest: manifest.clone(), memory: plan.memory },
        )?;
        folder.write_launch(&launch)?;
        self.folder.prune_runs();
        Ok(())
    }
}

/// A second holder for the same folder starts nothing, so this is safe after a crash.
pub async fn start_holder(folder: RunFolder, reporter: RunReporter) {
    let started = super::spawn::holder(&folder).await;
    let failure = started.err().map(|error| format!("its holder didn't start: {error}"));
    reporter.send(RunEvent::Launched(failure.map(|error| Fact::NotStarted { error })));
}
