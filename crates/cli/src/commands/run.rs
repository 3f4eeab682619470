//! `run` and `fork`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use dogwatch_api::{LaunchPlan, Mode, NewFork, NewSession, Session, Via, WorktreePlan};
use dogwatch_config as config;
use dogwatch_os::attributes::Attributes;

use super::here::{self, Purpose};
use super::remote::Remote;
use super::{attach, launch, messages, readiness, uploads, worktree};
use crate::arguments::{Fork, Launch, Run};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::client::service::mention_reboots_once;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};

pub async fn run(connection: &Connection, mut run: Run) -> Outcome {
    if let Some(host) = run.host.take() {
        if let Some(remote) = Remote::named(connection, &host) {
            return remote.run(connection, run).await;
        }
        let hosts = connection.clone().about(Some(&host)).live().await?.hosts().await?;
        if hosts.iter().any(|host| host.via != Via::Local) {
            return Err(Failure::new(launch::not_through_the_hub(&host)));
        }
    }
    let message = run.opening.message.take().map(messages::text_or_input).transpose()?;
    run_here(connection, run, message).await
}

pub async fn run_here(connection: &Connection, run: Run, message: Option<String>) -> Outcome {
    launch::check_config(connection)?;
    let (message, with_files) = uploads::FirstMessage::set_aside(message, &run.attach)?;
    let size = dogwatch_holder::viewer::terminal_size().filter(|_| is_on_terminal());
    let new = NewSession {
        name: run.name,
        message,
        size: size.map(|size| (size.cols, size.rows)),
        priority: run.priority,
        until_done: run.until_done,
        unattended: run.unattended,
        allowed_commands: run.allow_command,
        orchestrator: run.orchestrator,
        mcp: (run.mcp || run.no_mcp).then_some(run.mcp),
        stop_at: run.stop_at,
        caps: run.caps.into(),
        worktree: run.isolation.worktree.is_some(),
        branch: run.isolation.worktree.flatten(),
        issue: run.isolation.issue,
        ..new_session(run.launch)?
    };
    let client = connection.live().await?;
    if run.dry_run {
        say_plan(&match new.wants_worktree() {
            true => worktree::plan(connection, new).await?,
            false => client.plan_launch(&new).await?,
        });
        return Ok(());
    }
    let session = match new.wants_worktree() {
        true => worktree::create(connection, new.clone()).await?,
        false => client.create(&new).await?,
    };
    if let Some(first) = with_files {
        first.send(connection, &session).await?;
    }
    launch::notices(connection, &new, &session).iter().for_each(|notice| warn(notice));
    let attaches = !run.opening.detach && !new.headless;
    hand_over(connection, session, attaches).await
}

pub async fn fork(connection: &Connection, fork: Fork) -> Outcome {
    let source = here::name(connection, fork.session, Purpose::Change).await?;
    let message = fork.opening.message.map(messages::text_or_input).transpose()?;
    let new = NewFork { name: fork.name, message, env: own_environment() };
    let session = connection.live().await?.fork(&source, &new).await?;
    let attaches = !fork.opening.detach && session.mode != Mode::Headless;
    hand_over(connection, session, attaches).await
}

pub fn is_on_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

async fn hand_over(connection: &Connection, mut session: Session, attaches: bool) -> Outcome {
    launch::auto_notice(&session).inspect(|notice| warn(notice));
    if attaches && is_on_terminal() {
        // The agent's screen would wipe a notice that came first.
        return attach::attach(connection, &session.name)
            .await
            .inspect(|()| mention_reboots_once(connection));
    }
    let name = session.name.clone();
    readiness::confirm(&connection.client, &mut session, warn).await?;
    say(&name);
    mention_reboots_once(connection);
    Ok(())
}

/// As it was typed, or else this one.
pub fn directory(typed: Option<&Path>) -> Outcome<PathBuf> {
    let cwd = std::path::absolute(config::expand_home(typed.unwrap_or(Path::new(".")))).map_err(|error| {
        Failure::new(format!("can't tell which directory is meant: {error}; give one with --cwd"))
    })?;
    if cwd.to_str().is_none() {
        return Err(Failure::new(format!("the name of the directory {} is not UTF-8", cwd.display())));
    }
    Ok(cwd)
}

pub fn new_session(launch: Launch) -> Outcome<NewSession> {
    let Attributes { umask, nice } = Attributes::own();
    Ok(NewSession {
        umask,
        nice,
        agent: launch.agent,
        cwd: directory(launch.cwd.as_deref())?,
        headless: launch.headless,
        args: launch.args,
        pinned_env: launch.env.iter().map(|(name, _)| name.clone()).collect(),
        env: own_environment().into_iter().chain(launch.env).collect(),
        settings: launch.set.into_iter().collect(),
        ..NewSession::default()
    })
}

fn say_plan(plan: &LaunchPlan) {
    let words = plan.command.iter().map(String::as_str);
    let command = shlex::try_join(words).unwrap_or_else(|_| plan.command.join(" "));
    let place = match &plan.worktree {
        None => vec![("name", plan.name.clone()), ("directory", plan.cwd.display().to_string())],
        Some(worktree) => {
            worktree.notices.iter().for_each(|notice| warn(notice));
            rows_of(worktree)
        }
    };
    let fixed = place.into_iter().chain([("command", command)]);
    let added = plan.env_added.iter().map(|variable| ("sets", variable.clone()));
    let dropped = plan.env_dropped.iter().map(|variable| ("drops", variable.clone()));
    let files = plan
        .files
        .iter()
        .flat_map(|(path, contents)| [("writes", path.display().to_string()), ("", contents.clone())]);
    for (label, value) in fixed.chain(added).chain(dropped).chain(files) {
        say(&format!("{label:<11}{}", printable(&value)));
    }
}

fn rows_of(worktree: &WorktreePlan) -> Vec<(&'static str, String)> {
    let mut rows =
        vec![("worktree", worktree.path.display().to_string()), ("branch", worktree.branch.to_string())];
    for (label, paths) in [("links", &worktree.link), ("copies", &worktree.copy)] {
        rows.extend(paths.iter().map(|path| (label, path.display().to_string())));
    }
    rows.extend(worktree.setup.clone().map(|setup| ("sets up", setup)));
    rows
}
