//! `send`, to one session or several.

use std::cell::RefCell;
use std::time::Duration;

use dogwatch_api::{
    Message, MessageQuery, MessageStatus, NewMessage, Reason, Session, State, Why, WorkOwner,
};
use dogwatch_core::{ActionKind, split_address};
use futures_util::future::join_all;
use serde::Serialize;

use super::follow::within;
use super::outlook::{Outlook, Watcher, hold};
use super::{messages, recipients, slash_command, uploads};
use crate::arguments::Send;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{Tint, hanging, printable, say, say_json, warn};
use crate::output::{advice, render};

/// As `--json` prints it.
#[derive(Serialize)]
struct Sent {
    session: String,
    #[serde(flatten)]
    message: Message,
}

pub async fn send(connection: &Connection, send: Send) -> Outcome {
    let files = uploads::read(&send.attach)?;
    let (names, text) = recipients::split(connection, send.words, !files.is_empty()).await?;
    let new = NewMessage {
        text: messages::text_or_input(text)?,
        key: send.id,
        command: send.command,
        attachments: files.iter().map(|file| file.id.clone()).collect(),
    };
    connection.live().await?;
    // A session that takes no files calls it off for all.
    for name in &names {
        uploads::upload(connection, name, &files).await?;
    }
    let report =
        Report { is_labelled: names.len() > 1, is_json: send.format.json, failures: RefCell::default() };
    let mut queued = Vec::new();
    for name in names {
        match messages::post(connection, &name, new.clone()).await {
            Ok(mut message) => {
                let session = connection.client.session(&name).await.ok();
                tell_of_delay(&message, session.as_ref().filter(|_| !send.wait));
                if !new.command {
                    slash_command::tell_if_mistaken(&new.text, session.as_ref().map(|it| it.agent.as_str()));
                }
                if !send.wait {
                    report.id(&name, &message);
                }
                if let Some(session) = session.as_ref().filter(|_| new.command && !send.wait) {
                    let outcome = slash_command::confirm(&connection.client, session, &mut message).await;
                    outcome.unwrap_or_else(|failure| report.failure(&name, failure));
                }
                queued.push((Sent { session: name, message }, session));
            }
            Err(failure) => report.failure(&name, failure),
        }
    }
    if send.wait {
        let replies = queued.iter_mut().map(async |(sent, session)| {
            let outcome = await_reply(connection, sent, session.as_ref(), send.timeout).await;
            report.reply(sent);
            slash_command::conclude(&connection.client, &sent.message).await;
            outcome.unwrap_or_else(|failure| report.failure(&sent.session, failure));
        });
        join_all(replies).await;
    }
    if report.is_json {
        say_json(&Vec::from_iter(queued.iter().map(|(sent, _)| sent)));
    }
    report.outcome()
}

fn tell_of_delay(message: &Message, session: Option<&Session>) {
    let is_in_outbox = message.status == MessageStatus::Queued && split_address(&message.id).is_some();
    if let Some(delay) = message.detail.as_ref().filter(|_| is_in_outbox) {
        warn(&format!("{delay}, so it stays in the outbox"));
    }
    if let Some(Session { name, state, .. }) = session.filter(|it| it.state.is_final() && it.queued > 0) {
        let resume = advice::sentence(ActionKind::Resume.on(name));
        warn(&format!("{name} is {state}, so its messages wait for {resume}"));
    }
}

/// Leaves the message in `sent` as it last was, with the reply or the text so far.
async fn await_reply(
    connection: &Connection,
    sent: &mut Sent,
    session: Option<&Session>,
    timeout: Option<Duration>,
) -> Outcome {
    let id = sent.message.id.clone();
    // A host that is away may never have listed it.
    let target = session.map_or(&sent.session, |session| &session.id);
    let answering =
        connection.persist(async |client| client.message(&id, &MessageQuery { wait: true }).await);
    let holding = async {
        let mut watcher = Watcher::new(connection, target);
        loop {
            match watcher.next(|why| outlook(why, timeout.is_some())).await {
                Outlook::Stuck(cause) => return cause,
                Outlook::Delayed(cause) => warn(&cause),
                Outlook::Open | Outlook::Removed => {}
            }
        }
    };
    let waiting = async {
        tokio::select! {
            answered = answering => Ok(answered),
            cause = holding => Err(cause),
        }
    };
    let held_by = match within(timeout, waiting).await {
        Some(Ok(Ok(message))) => {
            sent.message = message;
            return messages::outcome_of(&sent.message, "");
        }
        Some(Ok(Err(failure))) => {
            let is_removed = Watcher::new(connection, target).why().await.is_ok_and(|why| why.is_none());
            let removed = || Failure::new(format!("{} was removed, and message {id} with it", sent.session));
            return Err(if is_removed { removed() } else { failure });
        }
        Some(Err(cause)) => Some(cause),
        None => None,
    };
    let reader = connection.reader().await;
    sent.message = reader.message(&id, &MessageQuery::default()).await?;
    match held_by.filter(|_| sent.message.is_on_its_way()) {
        Some(cause) if sent.message.status == MessageStatus::Queued => Err(Failure::new(format!(
            "no reply can come yet: {cause}. Message {id} stays queued; {} withdraws it",
            advice::sentence(ActionKind::Unsend.on(&id))
        ))),
        Some(cause) => Err(Failure::new(format!(
            "no reply can come yet: {cause}. Message {id} has gone out already, so don't send it again"
        ))),
        None => {
            let now = reader.session(target).await.map(|now| format!("; {}", render::sentence(&now)));
            messages::outcome_of(&sent.message, &now.unwrap_or_default())
        }
    }
}

fn outlook(why: &Why, has_timeout: bool) -> Outlook {
    let session = &why.session;
    // The agent's requests are part of its turn, and are often answered from another window.
    let is_asking = matches!(session.reason, Some(Reason::Permission | Reason::Question | Reason::Dialog));
    let is_with_person = session.owner == Some(WorkOwner::Person) || session.state == State::NeedsInput;
    if session.stale {
        Outlook::Delayed(render::sentence(session))
    } else if session.state.is_final() || session.reason == Some(Reason::Budget) {
        Outlook::Stuck(hold(why))
    } else if !is_with_person && session.state != State::Limited {
        Outlook::Open
    } else if !is_with_person || is_asking || has_timeout {
        Outlook::Delayed(hold(why))
    } else {
        Outlook::Stuck(hold(why))
    }
}

struct Report {
    /// With several sessions, each line says whose it is.
    is_labelled: bool,
    is_json: bool,
    failures: RefCell<Vec<Failure>>,
}

impl Report {
    fn id(&self, name: &str, message: &Message) {
        match self.is_labelled {
            _ if self.is_json => {}
            true => say(&format!("{name} {}", message.id)),
            false => say(&message.id),
        }
    }

    /// Indented under its label, so that no reply can pass for another session's.
    fn reply(&self, Sent { session, message }: &Sent) {
        match &message.reply {
            Some(reply) if !self.is_json && self.is_labelled => {
                say(&format!("{}\n  {}", Tint::Bold.on(&format!("{session}:")), hanging(reply, 2)));
            }
            Some(reply) if !self.is_json => say(&printable(reply)),
            _ => {}
        }
    }

    fn failure(&self, name: &str, failure: Failure) {
        self.failures.borrow_mut().push(match failure {
            _ if !self.is_labelled => failure,
            Failure::Timeout(sentence) => Failure::Timeout(format!("{name}: {sentence}")),
            _ => {
                warn(&format!("{name}: {}", failure.into_sentence()));
                Failure::Reported
            }
        });
    }

    /// A failure outweighs a timeout, since waiting longer won't mend it.
    fn outcome(self) -> Outcome {
        let mut failures = self.failures.into_inner();
        failures.sort_by_key(|failure| !matches!(failure, Failure::Timeout(_)));
        let last = failures.pop();
        failures.into_iter().for_each(|failure| _ = failure.report());
        last.map_or(Ok(()), Err)
    }
}
