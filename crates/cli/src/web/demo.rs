//! `demo --web`: scripted agents that keep working, failing and asking, under the real daemon.

use std::path::Path;
use std::time::Duration;

use dogwatch_api::{Claim, Client, Control, NewAsk, NewMessage, NewSession, Session, State};
use dogwatch_config as config;
use dogwatch_os::{Native, Processes, Signal};

use super::environment::LaunchEnvironment;
use crate::arguments::web::Options;
use crate::commands::demo::backlog;
use crate::commands::follow::alongside;
use crate::commands::scratch::in_scratch_home;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

const BEAT: Duration = Duration::from_secs(3);
const CONFIG: &str = "[watch]\nwedge_after = '8s'\n[recovery]\nstable_after = '5s'\nper_tick = 100";
const SERVER: &str = r#"printf '\033[32mready\033[0m on port 3000. What you type is a request.\n'
while read -r path; do printf '\033[1mGET\033[0m /%s \033[32m200\033[0m\n' "$path"; done"#;

/// A session's name, what it is told whenever it is idle, and what else befalls it.
const ROLES: [(&str, &str, Fate); 8] = [
    ("deploy", "ship the release, but ask first", Fate::None),
    ("api", "migrate the database, and take your time", Fate::Crashes),
    ("billing", "add invoices, and use it all up", Fate::None),
    ("search", "rebuild the index, and get stuck", Fate::None),
    ("frontend", "port the settings page, and take your time", Fate::Pauses),
    ("docs", "fix the typos", Fate::None),
    ("mobile", "upgrade the toolchain, and take your time", Fate::None),
    ("dev-server", "", Fate::Serves),
];

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    None,
    Crashes,
    Pauses,
    Serves,
}

pub async fn demo(count: usize, mut options: Options) -> Outcome {
    options.listen.get_or_insert(([127, 0, 0, 1], 0).into());
    options.address()?;
    let config = config::parse(CONFIG, Path::new("the demo's config"))?;
    let shown = in_scratch_home(config, async |connection| {
        warn("these are scripted agents in a scratch home. Ctrl-C ends them, and removes it");
        let home = connection.paths.home.clone().unwrap_or_default();
        let (variables, whose) = (backlog::environment(&home), "the demo, which has no keys".to_owned());
        LaunchEnvironment { variables, whose, only_agent: Some("scripted") }.choose();
        let life = live(&connection.client, &connection.paths, count);
        let life = async { life.await.map_err(|failure| warn(&failure.into_sentence())) };
        alongside(super::serve(connection, &options, false), life).await
    });
    match shown.await {
        Err(Failure::Interrupted) => Ok(()),
        ended => ended,
    }
}

async fn live(client: &Client, paths: &dogwatch_config::Paths, count: usize) -> Outcome {
    let home = paths.home.clone().unwrap_or_default();
    if count > 1 {
        backlog::work_through(client, &home).await?;
    }
    let mut cast = Vec::new();
    for (number, &(role, task, fate)) in ROLES.iter().cycle().take(count).enumerate() {
        let round = number / ROLES.len();
        let name = if round == 0 { role.to_owned() } else { format!("{role}-{}", round + 1) };
        cast.push((start(client, &home.join("code"), name, task, fate).await?.id, task, fate));
    }
    if count > 1 {
        let team = format!(
            "\n[teams.api]\npath = {}\nagent = 'scripted'\n",
            serde_json::json!(home.join("code/api"))
        );
        std::fs::write(&paths.config, std::fs::read_to_string(&paths.config)? + &team)?;
        let ask = NewAsk { text: "which port?".to_owned(), claim: Claim::default(), ..NewAsk::default() };
        client.ask("api", &ask).await?;
    }
    for beat in 0.. {
        tokio::time::sleep(BEAT).await;
        for (number, (id, task, fate)) in cast.iter().enumerate() {
            // The person may have done anything to it.
            let _ = stir(client, id, task, *fate, beat + number).await;
        }
    }
    Ok(())
}

async fn start(client: &Client, code: &Path, name: String, task: &str, fate: Fate) -> Outcome<Session> {
    let cwd = code.join(&name);
    std::fs::create_dir_all(&cwd)?;
    let env = std::env::var("PATH").map(|path| ("PATH".to_owned(), path)).into_iter().collect();
    let common = NewSession { name: Some(name), cwd, env, ..NewSession::default() };
    let new = match fate {
        Fate::Serves => NewSession {
            agent: "command".to_owned(),
            args: ["sh", "-c", SERVER].map(String::from).into(),
            ..common
        },
        _ => NewSession { agent: "scripted".to_owned(), message: Some(task.to_owned()), ..common },
    };
    Ok(client.create(&new).await?)
}

async fn stir(client: &Client, id: &str, task: &str, fate: Fate, beat: usize) -> Outcome {
    let session = client.session(id).await?;
    match (&session.state, fate) {
        (State::Idle, _) if beat.is_multiple_of(3) || fate == Fate::Crashes => {
            client.send(id, &NewMessage { text: task.to_owned(), ..NewMessage::default() }).await?;
        }
        (State::Working, Fate::Pauses) if beat.is_multiple_of(7) => {
            drop(client.control(id, Control::Interrupt).await?)
        }
        (State::Working, Fate::Crashes) if beat % 8 == 2 => {
            let agent = session.pid.map(|pid| Native.identify(pid)).transpose()?.flatten();
            agent.iter().try_for_each(|agent| Native.signal(agent, Signal::KILL).map(drop))?;
        }
        _ => {}
    }
    Ok(())
}
