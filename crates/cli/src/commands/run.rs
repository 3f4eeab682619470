//! `run` and `fork`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use dogwatch_api::{LaunchPlan, Mode, NewFork, NewSession, Session, Via, WorktreePlan};
use dogwatch_config::{self as config, Profile};
use dogwatch_os::attributes::Attributes;

use super::here::{self, Purpose};
use super::remote::Remote;
use super::{attach, launch, messages, profiles, readiness, slash_command, uploads, worktree};
use crate::arguments::{Fork, Launch, Run};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::client::service::mention_reboots_once;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};

pub async fn run(connection: &Connection, mut run: Run) -> Outcome {
    let profile = profiles::named_by(connection, &run.launch)?;
    let config = connection.config().unwrap_or_default();
    // Any other profile is the business of the host that has it.
    let travelling = profile.filter(|profile| config.other_host_of(profile).is_some());
    let of_profile = || travelling.as_ref()?.host.clone().map(|host| host.0);
    if let Some(host) = run.host.take().map(|host| host.to_string()).or_else(of_profile) {
        if let Some(remote) = Remote::named(connection, &host) {
            if !run.attach.is_empty() {
                return Err(Failure::Usage(format!("--attach can't be used on {host}; `send` takes files")));
            }
            // Its variables may hold keys, which are meant for the host that it names.
            let is_meant = |profile: &Profile| {
                config.other_host_of(profile).is_some_and(|it| it.eq_ignore_ascii_case(&host))
            };
            if travelling.as_ref().is_some_and(|profile| !is_meant(profile) && !profile.env.0.is_empty()) {
                let agent = &run.launch.agent;
                return Err(Failure::Usage(format!(
                    "the variables of the profile {agent} are for another host than {host}; add --unset env"
                )));
            }
            return remote.run(connection, run, travelling).await;
        }
        let hosts = connection.clone().about(Some(&host)).live().await?.hosts().await?;
        if hosts.iter().any(|host| host.via != Via::Local) {
            return Err(Failure::new(launch::not_through_the_hub(&host)));
        }
    }
    let message = run.opening.message.take().map(messages::text_or_input).transpose()?;
    run_here(connection, run, message, None).await
}

/// `sent` is the profile that the host where it was typed has for it.
pub async fn run_here(
    connection: &Connection,
    mut run: Run,
    message: Option<String>,
    sent: Option<Profile>,
) -> Outcome {
    launch::check_config(connection)?;
    run.launch.unset.push("host".to_owned());
    let profile = profiles::named_by(connection, &run.launch)?;
    let attaches = attaches(&run, profile.as_ref());
    let of_profile = sent.iter().chain(&profile).take(1).flat_map(|profile| &profile.attach);
    let files = Vec::from_iter(of_profile.map(|file| file.resolved()).chain(run.attach));
    let size = dogwatch_holder::viewer::terminal_size().filter(|_| is_on_terminal());
    let new = NewSession {
        name: run.name,
        message,
        command: switch(run.command, run.no_command),
        size: size.map(|size| (size.cols, size.rows)),
        priority: run.priority,
        until_done: switch(run.until_done, run.no_until_done),
        unattended: switch(run.unattended, run.no_unattended),
        allowed_commands: run.allow_command,
        orchestrator: switch(run.orchestrator, run.no_orchestrator),
        mcp: switch(run.mcp, run.no_mcp),
        stop_at: run.stop_at,
        caps: run.caps.into(),
        worktree: switch(run.isolation.worktree.is_some(), run.isolation.no_worktree),
        base: run.isolation.base.map(|base| base.to_string()),
        branch: run.isolation.worktree.flatten(),
        issue: run.isolation.issue,
        ..new_session(run.launch)?
    };
    let mut new = match sent {
        Some(sent) => profiles::spell_out(new, &sent)?,
        None => profiles::fill(new, profile.as_ref())?,
    };
    if !new.allowed_commands.is_empty() && new.unattended != Some(true) {
        return Err(Failure::Usage("--allow-command needs --unattended".to_owned()));
    }
    if !files.is_empty() && new.issue.is_some() {
        return Err(Failure::Usage("files can't be attached to an issue's text".to_owned()));
    }
    let is_command = new.command == Some(true);
    if is_command && (new.message.is_none() || new.issue.is_some() || !files.is_empty()) {
        return Err(Failure::Usage("--command needs -m, and takes neither files nor an issue".to_owned()));
    }
    let (message, with_files) = uploads::FirstMessage::set_aside(new.message.take(), &files)?;
    new.message = message;
    // Or the daemon would send the profile's ahead of the files.
    new.unset.push("message".to_owned());
    let client = connection.live().await?;
    if run.dry_run {
        say_plan(&match new.wants_worktree() {
            true => worktree::plan(connection, new).await?,
            false => client.plan_launch(&new).await?,
        });
        files.iter().for_each(|file| say(&printable(&format!("attach     {}", file.display()))));
        return Ok(());
    }
    let session = match new.wants_worktree() {
        true => worktree::create(connection, new.clone(), attaches && is_on_terminal()).await?,
        false => client.create(&new).await?,
    };
    if let Some(first) = with_files {
        first.send(connection, &session).await?;
    }
    launch::notices(connection, &new, &session).iter().for_each(|notice| warn(notice));
    if let Some(text) = new.message.as_ref().filter(|_| !is_command && new.issue.is_none()) {
        slash_command::tell_if_mistaken(text, Some(&session.agent));
    }
    hand_over(connection, session.clone(), attaches).await?;
    match is_command && !(attaches && is_on_terminal()) {
        true => slash_command::confirm_first(&connection.client, &session).await,
        false => Ok(()),
    }
}

/// Given a terminal.
pub fn attaches(run: &Run, profile: Option<&Profile>) -> bool {
    let detach = switch(run.opening.detach, run.no_detach).or(profile.and_then(|it| it.detach));
    let headless = switch(run.launch.headless, run.launch.no_headless).or(profile.and_then(|it| it.headless));
    detach != Some(true) && headless != Some(true)
}

/// A flag and its `--no-` form. With neither, the profile decides.
fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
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

pub async fn hand_over(connection: &Connection, mut session: Session, attaches: bool) -> Outcome {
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

/// Its `cwd` is empty without `--cwd`.
pub fn new_session(launch: Launch) -> Outcome<NewSession> {
    let Attributes { umask, nice } = Attributes::own();
    Ok(NewSession {
        umask,
        nice,
        agent: launch.agent,
        unset: launch.unset,
        cwd: launch.cwd.as_deref().map(|cwd| directory(Some(cwd))).transpose()?.unwrap_or_default(),
        headless: switch(launch.headless, launch.no_headless),
        args: launch.args,
        pinned_env: launch.env.iter().map(|(name, _)| name.clone()).collect(),
        env: own_environment().into_iter().chain(launch.env).collect(),
        settings: launch.set.into_iter().collect(),
        ..NewSession::default()
    })
}

pub fn say_plan(plan: &LaunchPlan) {
    let words = plan.command.iter().map(String::as_str);
    let command = shlex::try_join(words).unwrap_or_else(|_| plan.command.join(" "));
    let place = match &plan.worktree {
        None => vec![("name", plan.name.clone()), ("directory", plan.cwd.display().to_string())],
        Some(worktree) => {
            worktree.notices.iter().for_each(|notice| warn(notice));
            rows_of(worktree)
        }
    };
    let options = plan.options.iter().map(|(flag, value)| (flag.as_str(), value.clone()));
    let fixed = place.into_iter().chain(options).chain([("command", command)]);
    let added = plan.env_added.iter().map(|variable| ("sets", variable.clone()));
    let dropped = plan.env_dropped.iter().map(|variable| ("drops", variable.clone()));
    let files = plan
        .files
        .iter()
        .flat_map(|(path, contents)| [("writes", path.display().to_string()), ("", contents.clone())]);
    for (label, value) in fixed.chain(added).chain(dropped).chain(files) {
        say(&format!("{label:<10} {}", printable(&value)));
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
