//! The names that fit a position. Finding them starts and replaces no daemon.

use dogwatch_api::{Control, Job, JobQuery, JobState, ListQuery, Session, State, Via, WorkStatus};
use dogwatch_config::THIS_HOST;

use super::position::{Kind, Position};
use crate::client::connection::Connection;
use crate::client::stored_state;
use crate::commands::control::listed;
use crate::commands::here::{Purpose, is_live};
use crate::output::render;

pub struct Candidate {
    pub word: String,
    pub about: String,
}

pub async fn at(position: &Position) -> Option<Vec<Candidate>> {
    let connection = Connection::from_environment().ok()?;
    let client = || match connection.client.is_reachable() {
        true => connection.client.clone(),
        false => stored_state::client(&connection.paths),
    };
    let plain = |word: &str| Candidate { word: word.to_owned(), about: String::new() };
    Some(match position.kind {
        Kind::Session => {
            let sessions = client().sessions(&ListQuery { all: true }).await.ok()?;
            let fitting = sessions.into_iter().filter(|session| fits_session(position, session));
            let about =
                |it: &Session| format!("{}, {} in {}", it.state, it.agent, render::directory(&it.cwd));
            fitting.map(|it| Candidate { about: about(&it), word: it.name }).collect()
        }
        Kind::Job => {
            let jobs = client().jobs(&JobQuery { all: true }).await.ok()?;
            let fitting = jobs.into_iter().filter(|job| fits_job(&position.command, job));
            fitting
                .map(|it| Candidate { about: format!("{}, {}", it.state, it.title), word: it.name })
                .collect()
        }
        Kind::Batch => {
            let batches = client().batches(&JobQuery::default()).await.ok()?.into_iter();
            batches.map(|it| Candidate { about: render::directory(&it.repository), word: it.name }).collect()
        }
        Kind::Team => {
            let teams = client().teams().await.ok()?.into_iter();
            teams.map(|it| Candidate { word: it.name, about: it.description }).collect()
        }
        Kind::Agent => dogwatch_agents::agent_names().map(plain).collect(),
        Kind::AgentOrProfile => {
            let profiles = connection.config().into_iter().flat_map(|config| config.profiles.into_keys());
            let profiles = profiles.map(|word| Candidate { word, about: "profile".to_owned() });
            profiles.chain(dogwatch_agents::agent_names().map(plain)).collect()
        }
        Kind::Host => {
            let others = client().hosts().await.ok()?.into_iter().filter(|host| host.via != Via::Local);
            let others = others.map(|it| Candidate { word: it.name, about: it.address.unwrap_or_default() });
            others.chain((position.command != "hosts rm").then(|| plain(THIS_HOST))).collect()
        }
        Kind::State => State::KNOWN.iter().map(State::as_str).map(plain).collect(),
        Kind::Task => WorkStatus::KNOWN.iter().map(WorkStatus::as_str).map(plain).collect(),
        Kind::Answer => ["allow", "deny"].map(plain).into(),
    })
}

fn fits_session(position: &Position, session: &Session) -> bool {
    let takes = |control: Control| listed(session).is_selected_for(&control.into());
    match position.command.as_str() {
        "stop" => takes(Control::Stop),
        "interrupt" => takes(Control::Interrupt),
        "sleep" => takes(Control::Sleep),
        "release" => takes(Control::Release),
        "resume" => Purpose::Resume.prefers(session),
        "adopt" => session.adoptable,
        "answer" => session.answerable,
        "attach" => is_live(session),
        "rm" => position.is_forced || session.pid.is_none(),
        _ => true,
    }
}

fn fits_job(command: &str, job: &Job) -> bool {
    match command {
        "job accept" => job.state == JobState::Ready,
        "job release" => job.state == JobState::Held,
        "job retry" => matches!(job.state, JobState::NeedsYou | JobState::Waiting | JobState::Ready),
        "job hold" => !job.state.is_closed() && job.state != JobState::Held,
        "job cancel" | "job revise" | "job wait" => !job.state.is_closed(),
        _ => true,
    }
}
