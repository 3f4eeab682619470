//! `team`.

use std::path::{Path, PathBuf};

use dogwatch_agents::Setup;
use dogwatch_api::Team;
use dogwatch_config as config;
use dogwatch_core::{Mode, as_typed};
use dogwatch_remote::environment::Refresh;
use toml_edit::{Array, Table, value};

use super::run;
use crate::arguments::{Format, NewTeam, TeamCommand};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::client::stored_state;
use crate::config_edit::{Draft, Section};
use crate::failure::{Failure, Outcome};
use crate::iris;
use crate::output::render;
use crate::output::terminal::{Tint, brief, printable, say, say_json, table, warn};

pub async fn team(connection: &Connection, command: TeamCommand) -> Outcome {
    let path = &connection.paths.config;
    match command {
        TeamCommand::Add(new) => add(path, new).inspect(|()| connection.save_environment(Refresh::IfNeeded)),
        TeamCommand::Ls(format) => match config::load(path)?.config {
            config if config.has_other_hosts() => list(&connection.reader().await.teams().await?, format),
            config => list(&config.team_views(), format),
        },
        TeamCommand::Rm { name } => remove(connection, &name).await,
        TeamCommand::Import { file, dry_run } => import(path, file, dry_run),
    }
}

fn add(file: &Path, new: NewTeam) -> Outcome {
    let name = &*new.name;
    let refused = |why: String| Failure::new(format!("can't add the team {name}: {why}"));
    let typed = run::directory(new.directory.or(new.path).as_deref())?;
    let cwd = typed.canonicalize().ok().filter(|cwd| cwd.is_dir());
    let cwd = cwd.ok_or_else(|| refused(format!("{} is not a directory", typed.display())))?;
    let mut keys = Table::new();
    keys["path"] = value(dogwatch_config::abbreviate_home(&cwd));
    let texts = [
        ("agent", new.agent),
        ("description", new.description),
        ("permissions", new.permissions),
        ("idle_timeout", new.idle_timeout),
    ];
    keys.extend(texts.into_iter().filter_map(|(key, text)| Some((key, text?))));
    keys.extend((!new.args.is_empty()).then(|| ("args", Array::from_iter(&new.args))));
    keys.extend(new.orchestrator.then_some(("orchestrator", true)));
    if let Some(id) = new.continues.as_ref() {
        keys["continue"] = id.as_ref().map_or(value(true), value);
    }

    let mut draft = Draft::open(file)?;
    let config = draft.add(Section::Teams, name, keys).map_err(refused)?;
    let (_, team) = config.team(name)?;
    let env = own_environment().into_iter().chain(team.profile.env.expanded()).collect();
    let setup = Setup::new(Mode::Headless, cwd, team.all_args(), env);
    let driver = team.driver().map_err(refused)?;
    driver.check(&setup).map_err(refused)?;
    let found = team.conversation_to_continue(name, &setup).map_err(refused)?;
    // By its id, since there may be more by the time of the first ask.
    if let Ok(Some(conversation)) = &found {
        draft.set_for_team(name, "continue", &conversation.0);
    }
    draft.save()?;
    say(&format!("{name} added: {} in {}", driver.name(), render::directory(&setup.cwd)));
    match found {
        Ok(Some(conversation)) => say(&format!("Its first lane takes over the conversation {conversation}.")),
        Ok(None) if new.continues.is_some() => warn("that directory has no conversation to continue yet"),
        Ok(None) => {}
        Err(several) => warn(&several),
    }
    if let Err(missing) = dogwatch_config::programs::agent_program(driver, &setup) {
        warn(&missing.to_string());
    }
    Ok(())
}

fn list(teams: &[Team], format: Format) -> Outcome {
    let row = |team: &Team| {
        let missing = if team.path.is_dir() || team.name.contains('@') { "" } else { " (missing)" };
        [
            (team.name.clone(), Tint::Bold),
            (team.agent.clone(), Tint::Plain),
            (team.permissions.to_string(), Tint::Plain),
            (render::directory(&team.path) + missing, Tint::Plain),
            (brief(&team.description, 200), Tint::Plain),
        ]
    };
    if format.json {
        say_json(&teams);
    } else if teams.is_empty() {
        say("No teams. `dogwatch team add NAME DIRECTORY` adds one.");
    } else {
        let heading = ["TEAM", "AGENT", "PERMISSIONS", "DIRECTORY", "DESCRIPTION"];
        say(&table(heading, teams.iter().map(row).collect()).join("\n"));
    }
    Ok(())
}

async fn remove(connection: &Connection, typed: &str) -> Outcome {
    let mut draft = Draft::open(&connection.paths.config)?;
    let config = draft.config()?;
    let (name, _) = config.team(typed)?;
    draft.remove(Section::Teams, name);
    draft.save()?;
    say(&format!("{name} removed"));
    let pool = stored_state::client(&connection.paths).pool().await;
    let lanes = pool.into_iter().flat_map(|pool| pool.lanes).filter(|lane| lane.pair.to == name);
    let lanes: Vec<String> = lanes.map(|lane| as_typed(&lane.name)).collect();
    if !lanes.is_empty() {
        say(&format!("Its lanes stay, until `dogwatch rm -f {}`.", lanes.join(" ")));
    }
    Ok(())
}

fn import(config_file: &Path, file: Option<PathBuf>, dry_run: bool) -> Outcome {
    let file = std::path::absolute(config::expand_home(&file.unwrap_or_else(iris::usual_file)))?;
    let unreadable = |why: String| Failure::new(format!("can't import {}: {why}", file.display()));
    let text = config::read(&file).map_err(|error| unreadable(error.to_string()))?;
    let folder = file.parent().unwrap_or(Path::new("/"));
    let iris::Import { pool, teams, mut left } =
        iris::read(&text, folder, &own_environment()).map_err(unreadable)?;

    let (mut draft, mut done) = (Draft::open(config_file)?, Vec::new());
    for (key, theirs, setting) in pool {
        match draft.get("pool", key) {
            Some(_) => left.push(format!("settings.{theirs}: pool.{key} is set already")),
            None => {
                done.push(format!("pool.{key} = {setting}"));
                draft.set("pool", key, setting);
            }
        }
    }
    for (name, keys) in teams {
        match draft.add(Section::Teams, &name, keys).map(|config| config.teams[name.as_str()].path.resolved())
        {
            Ok(path) if path.is_dir() => done.push(format!("team {name}, in {}", render::directory(&path))),
            Ok(path) => {
                done.push(format!("team {name}, in {}, which doesn't exist", render::directory(&path)))
            }
            Err(why) => left.push(format!("teams.{name}: {why}")),
        }
    }
    if !dry_run && !done.is_empty() {
        draft.save()?;
    }
    let heading = if dry_run { "Would import:" } else { "Imported:" };
    if done.is_empty() {
        say("Nothing to import.");
    }
    for (heading, lines) in [(heading, done), ("Not carried over:", left)] {
        if !lines.is_empty() {
            say(heading);
        }
        lines.iter().for_each(|line| say(&format!("  {}", printable(&line.replace('\n', " ")))));
    }
    Ok(())
}
