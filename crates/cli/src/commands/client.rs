//! `attach` on an agent that runs as a server: the vendor's own client, for as long as the person stays.
//!
//! It runs under a holder of its own, so the detach key and the terminal's modes work as they do elsewhere.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use dogwatch_agents::relay::Client;
use dogwatch_api::{Session, State};
use dogwatch_config::programs::Programs;
use dogwatch_config::secrets::Secrets;
use dogwatch_config::variables::{RUN_VARIABLE, SESSION_VARIABLE};
use dogwatch_holder::folder::{Launch, RunFolder, Size};
use dogwatch_holder::record::Entry;
use dogwatch_holder::spool;
use dogwatch_holder::viewer::{self, Options, Outcome as Left};
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, ProcessId, Processes};
use tempfile::TempDir;

use super::first_request;
use super::follow::news_after;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};

const CLIENT_VARIABLE: &str = "DOGWATCH_CLIENT";
const TO_LEAVE: Duration = Duration::from_millis(500);

/// The vendor's client, running against one run. It ends with that run's agent.
pub struct Interface {
    /// Where its holder listens.
    pub folder: RunFolder,
    agent: ProcessId,
    tree: Tree,
    _announcement: File,
    _scratch: TempDir,
}

impl Interface {
    /// `None` if the run ends first.
    pub async fn open(
        connection: &Connection,
        session: &Session,
        run: &RunFolder,
        size: Size,
    ) -> Outcome<Option<Self>> {
        let Some((client, agent)) = when_ready(connection, session, run).await? else { return Ok(None) };
        let _announcement = Client::announce(&run.agent_folder())?;
        // Inside the run's folder, which is private and is removed with it, since the launch file holds keys.
        let _scratch = tempfile::Builder::new().prefix("client-").tempdir_in(run.agent_folder())?;
        let folder = RunFolder::new(_scratch.path());
        let tree = start(&Programs::of_command(&connection.paths)?, client, run, &folder, size)?;

        let (server, doomed) = (agent.clone(), tree.clone());
        std::thread::spawn(move || {
            let is_alive = |process: &ProcessId| Native.is_alive(process).unwrap_or(true);
            while is_alive(&server) && doomed.keeper.as_ref().is_none_or(is_alive) {
                Native.wait_for_exit(&server, Duration::from_mins(1));
            }
            doomed.end(&Native, TO_LEAVE, TO_LEAVE)
        });
        Ok(Some(Self { folder, agent, tree, _announcement, _scratch }))
    }

    /// Returns its last words, if it had failed by itself.
    pub fn close(self) -> io::Result<Option<String>> {
        let complaint = complaint(&self.folder);
        self.tree.end(&Native, TO_LEAVE, TO_LEAVE)?;
        self.tree.keeper.iter().for_each(|holder| Native.wait_for_exit(holder, TO_LEAVE));
        Ok(complaint)
    }
}

pub async fn attach(
    connection: &Connection,
    session: &Session,
    run: &RunFolder,
    options: &Options,
) -> Outcome<Result<Left, viewer::Error>> {
    if !first_request::settle(connection, session, &Client::file(&run.agent_folder())).await? {
        return Ok(Ok(Left::Detached));
    }
    let size = viewer::terminal_size().unwrap_or(Size { cols: 80, rows: 24 });
    let Some(interface) = Interface::open(connection, session, run, size).await? else {
        return Ok(Ok(Left::Ended));
    };
    let (left, agent) = (viewer::attach(&interface.folder, options), interface.agent.clone());
    match interface.close()? {
        _ if !Native.is_alive(&agent)? => Ok(Ok(Left::Ended)),
        Some(words) => Err(Failure::new(format!(
            "the interface of {} failed, and the session runs on: {words}",
            session.name
        ))),
        // To quit a client is only to detach.
        None => Ok(left.map(|_| Left::Detached)),
    }
}

async fn when_ready(
    connection: &Connection,
    session: &Session,
    run: &RunFolder,
) -> Outcome<Option<(Client, ProcessId)>> {
    loop {
        let why = connection.persist(async |client| client.why(&session.id).await).await?;
        let Some(pid) = why.session.pid.filter(|_| why.session.run == session.run) else { return Ok(None) };
        match std::fs::read(Client::file(&run.agent_folder())) {
            Ok(bytes) if why.session.state != State::Starting => {
                let client = serde_json::from_slice(&bytes)?;
                return Ok(Native.identify(pid)?.map(|agent| (client, agent)));
            }
            _ => news_after(connection, &why).await?,
        }
    }
}

fn start(
    programs: &Programs,
    Client { command, env }: Client,
    run: &RunFolder,
    folder: &RunFolder,
    size: Size,
) -> io::Result<Tree> {
    let (program, args) =
        command.split_first().ok_or_else(|| io::Error::other("the agent has no interface"))?;
    let marker = (CLIENT_VARIABLE.to_owned(), folder.path().display().to_string());
    let mut launch =
        Launch { program: program.into(), args: args.to_vec(), terminal: Some(size), ..run.launch()? };
    // It is the person's process, and neither a tool of the run nor a leftover.
    launch.env.retain(|name, _| name != RUN_VARIABLE && name != SESSION_VARIABLE);
    launch.env.extend(env.into_iter().chain([marker.clone()]));
    folder.write_launch(&launch)?;

    let mut command = Command::new(programs.checked_holder()?);
    command.arg("hold").arg(folder.path()).env_clear().stdin(Stdio::null()).stdout(Stdio::null());
    // Should this command be killed outright, the end of the holder hangs up on the client.
    dogwatch_os::detach::end_with_this_thread(&mut command);
    let mut holder = command.stderr(Stdio::piped()).spawn()?;
    // It lets go of the pipe once the client has started.
    let complaint = holder.stderr.take().map(io::read_to_string).transpose()?.unwrap_or_default();
    let keeper = Native.identify(holder.id())?;
    std::thread::spawn(move || holder.wait());
    if !complaint.is_empty() {
        return Err(io::Error::other(complaint.trim()));
    }
    Ok(Tree { keeper, marker: Some(marker), ..Tree::default() })
}

fn complaint(folder: &RunFolder) -> Option<String> {
    let records = spool::Reader::new(folder).read(spool::Mark::default()).ok()?.records;
    let words = records.into_iter().find_map(|record| match record.entry {
        Entry::NotStarted { error } => Some(error),
        Entry::Exited { code: Some(1..), last_words, .. } => Some(last_words.trim().to_owned()),
        _ => None,
    })?;
    let launch = folder.launch().ok()?;
    Some(Secrets::of_launch(&launch.args, &launch.env).blank(&words))
}
