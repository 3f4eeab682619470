//! The commands that change sessions that exist.

use dogwatch_api::{
    Auto, Caps, Client, Control, JobControl, JobOrder, ListQuery, Origin, Session, SessionChange, State,
};
use dogwatch_config::variables::{RUN_VARIABLE, SESSION_VARIABLE, session_in_marker};
use dogwatch_core::{ActionKind, ListedSession, split_address};

use super::here::{self, Purpose};
use crate::arguments::{Answer, Many, Name, Relaunch, Switch};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{say, warn};
use crate::output::{advice, render};

pub async fn answer(connection: &Connection, mut answer: Answer) -> Outcome {
    const WAYS: &str = "allow, deny, an option or your own text";
    let name = match answer.name.take() {
        Some(typed) if answer.is_given() => typed.to_string(),
        None if answer.is_given() => {
            here::require_name_in_a_script("answer")?;
            here::name(connection, None, Purpose::Change).await?
        }
        None => return Err(Failure::Usage(format!("give an answer: {WAYS}"))),
        Some(word) => {
            let sessions = here::all_sessions(connection).await?;
            if here::looks_like_a_name(&sessions, &word) {
                return Err(Failure::Usage(format!(
                    "{:?} looks like a session's name; give both the name and the answer: {WAYS}",
                    &*word
                )));
            }
            here::require_name_in_a_script("answer")?;
            answer.answer = Some(word.to_string());
            here::implied(&sessions, Purpose::Change)?
        }
    };
    let answered = connection.live().await?.answer(&name, &answer.into()).await?;
    say(&render::answered(&answered));
    let session = answered.session;
    // One answer can bring up the next question.
    match connection.inbox_of(&session).await?.into_iter().find(|item| item.request.is_some()) {
        Some(next) => say(&render::inbox_item(&next)),
        None => say(&summary(&session)),
    }
    Ok(())
}

pub async fn dismiss(connection: &Connection, ids: Vec<Name>, all: bool) -> Outcome {
    let client = connection.live().await?;
    let mut ids: Vec<String> = ids.iter().map(|id| id.to_string()).collect();
    if all {
        let notes = client.inbox().await?.into_iter().filter_map(|item| item.notification);
        ids.extend(notes.filter(|id| split_address(id).is_none()));
    }
    for id in ids {
        client.dismiss(&id).await?;
        say(&format!("{id} dismissed"));
    }
    Ok(())
}

pub async fn control(connection: &Connection, many: Many, control: Control) -> Outcome {
    if many.all && control == Control::Stop {
        hold_all_jobs(connection).await?;
    }
    for_each(
        connection,
        many,
        control.into(),
        |session| applies(control, session),
        async |client, name| carry_out(client, name, control).await,
    )
    .await
}

pub async fn relaunch(connection: &Connection, relaunch: Relaunch, control: Control) -> Outcome {
    let (env, caps) = (relaunch.refresh_env.then(own_environment), relaunch.caps.into());
    let orchestrator = (relaunch.orchestrator || relaunch.no_orchestrator).then_some(relaunch.orchestrator);
    let change = SessionChange { env, caps, orchestrator, ..SessionChange::default() };
    // New caps are as likely to be meant for a session that is at work.
    let purpose = if control == Control::Resume && changes_settings(&change) {
        Purpose::ChangeAny
    } else {
        control.into()
    };
    for_each(
        connection,
        relaunch.sessions,
        purpose,
        |session| applies(control, session),
        async |client, name| relaunch_one(client, name, &change, control).await,
    )
    .await
}

pub async fn relaunch_one(
    client: &Client,
    name: &str,
    change: &SessionChange,
    control: Control,
) -> Outcome<String> {
    if change.env.is_some() && control == Control::Resume && client.session(name).await?.pid.is_some() {
        return Err(Failure::new(format!(
            "{name} is running, and only a new process gets a new environment; use `dogwatch restart`"
        )));
    }
    if change.env.is_some() || changes_settings(change) {
        client.change(name, change).await?;
    }
    carry_out(client, name, control).await
}

fn changes_settings(change: &SessionChange) -> bool {
    change.caps != Caps::default() || change.orchestrator.is_some()
}

/// To which sessions `--all` applies.
fn applies(control: Control, session: &Session) -> bool {
    listed(session).is_selected_for(&control.into())
}

pub fn listed(session: &Session) -> ListedSession {
    ListedSession {
        state: session.state.to_core(),
        has_process: session.pid.is_some(),
        is_adopted: session.origin == Origin::Adopted,
        is_only_watched: session.only_watched,
    }
}

async fn carry_out(client: &Client, name: &str, control: Control) -> Outcome<String> {
    let session = client.control(name, control).await?;
    if listed(&session).fell_short_of(&control.into()) {
        return Err(Failure::stuck(client, &session).await);
    }
    Ok(match control {
        Control::Interrupt if session.state == State::Alive => {
            format!(
                "{}, and has no turn to interrupt; {} ends it",
                summary(&session),
                advice::sentence(ActionKind::Stop.on(name))
            )
        }
        Control::Interrupt if session.queued > 0 && session.pid.is_some() => {
            format!("{}, and goes on with its queue of {}", summary(&session), session.queued)
        }
        Control::Release => format!("{name} is released, and only watched"),
        _ => summary(&session),
    })
}

pub async fn adopt(connection: &Connection, many: Many) -> Outcome {
    super::sessions::point_to_other_homes(connection).await;
    for_each(
        connection,
        many,
        Purpose::Adopt,
        |session| session.adoptable,
        async |client, name| Ok(render::adoption(&client.adopt(name).await?)),
    )
    .await
}

pub async fn mark(
    connection: &Connection,
    session: Option<Name>,
    task: String,
    note: Option<String>,
) -> Outcome {
    let own_id = || Some(session_in_marker(&std::env::var(RUN_VARIABLE).ok()?).to_owned());
    let name =
        session.map(|name| name.to_string()).or_else(own_id).or_else(|| std::env::var(SESSION_VARIABLE).ok());
    let name = match name {
        Some(name) => name,
        None => here::name(connection, None, Purpose::Change).await.map_err(|failure| match failure {
            Failure::Usage(why) => Failure::Usage(format!("{why}, with --session")),
            other => other,
        })?,
    };
    let change = SessionChange { task: Some(task.as_str().into()), note, ..SessionChange::default() };
    let session = connection.live().await?.change(&name, &change).await?;
    say(&format!("{}: task {}", session.name, session.task));
    Ok(())
}

pub async fn rename(connection: &Connection, name: Option<Name>, new_name: String) -> Outcome {
    if name.is_none() && here::is_known(&here::all_sessions(connection).await?, &new_name) {
        return Err(Failure::Usage(format!("{new_name} is a session; give its new name after that")));
    }
    let name = &here::name(connection, name, Purpose::Change).await?;
    let change = SessionChange { name: Some(new_name), ..SessionChange::default() };
    say(&format!("{name} is now {}", connection.live().await?.change(name, &change).await?.name));
    Ok(())
}

pub async fn auto(connection: &Connection, switch: Switch, name: Option<Name>) -> Outcome {
    let (client, on) = (connection.live().await?, switch == Switch::On);
    let whose = match name {
        Some(name) => {
            client.change(&name, &SessionChange { auto: Some(on), ..SessionChange::default() }).await?.name
        }
        None => client.set_auto(Auto { on }).await.map(|_| "all sessions, and new ones".to_owned())?,
    };
    say(&format!("{whose}: auto {}", if on { "on" } else { "off" }));
    Ok(())
}

/// Before all sessions are ended, since the next jobs would take the slots that this frees.
pub(super) async fn hold_all_jobs(connection: &Connection) -> Outcome {
    let (caps, for_batch) = Default::default();
    let order = JobOrder {
        control: JobControl::Hold,
        jobs: Vec::new(),
        all: true,
        caps,
        for_batch,
        check: None,
        base: None,
    };
    // An agent may not, and an older daemon has no jobs.
    let held = connection.live().await?.order_jobs(&order).await.unwrap_or_default();
    if !held.is_empty() {
        warn(&format!(
            "held {}; `dogwatch job release --all` undoes that",
            render::counted(held.len() as u64, "job")
        ));
    }
    Ok(())
}

/// One session's failure doesn't spare the others.
pub async fn for_each(
    connection: &Connection,
    many: Many,
    purpose: Purpose,
    applies: impl Fn(&Session) -> bool,
    act: impl AsyncFn(&Client, &str) -> Outcome<String>,
) -> Outcome {
    let client = connection.live().await?;
    let mut names: Vec<String> = many.names.iter().map(|name| name.to_string()).collect();
    if many.all {
        let sessions = client.sessions(&ListQuery { all: true }).await?;
        names = sessions
            .into_iter()
            .filter(Session::is_local)
            .filter(applies)
            .map(|session| session.name)
            .collect();
        if names.is_empty() {
            warn("there is no session that this applies to");
        }
    } else if names.is_empty() {
        names.push(here::name(connection, None, purpose).await?);
    }
    let mut outcome = Ok(());
    for name in names {
        match act(client, &name).await {
            Ok(line) => say(&line),
            Err(failure) => {
                failure.report();
                outcome = Err(Failure::Reported);
            }
        }
    }
    outcome
}

fn summary(session: &Session) -> String {
    format!("{} is {}", session.name, session.state)
}
