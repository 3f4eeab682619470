//! What `send` and `run` say of an agent's own commands, such as `/compact`.

use std::path::Path;
use std::time::Duration;

use dogwatch_api::{
    Client, Error, EventQuery, LedgerQuery, Message, MessageQuery, MessageStatus, Session, State,
};
use dogwatch_core::SlashCommand;

use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

/// An idle agent has refused a command by then.
const TO_BE_REFUSED: Duration = Duration::from_secs(5);
/// The driver of plain programs, which get all text as it is.
const PLAIN_PROGRAM: &str = "command";

/// For text that was sent as a message.
pub fn tell_if_mistaken(text: &str, agent: Option<&str>) {
    let is_path = |it: &SlashCommand<'_>| !it.has_plain_name() || Path::new("/").join(it.name).is_dir();
    let command = SlashCommand::parse(text).filter(|it| !is_path(it) && agent != Some(PLAIN_PROGRAM));
    if let Some(SlashCommand { name, .. }) = command {
        warn(&format!(
            "/{name} goes to the model as text; with --command it would run as the agent's own command"
        ));
    }
}

/// For a caller that doesn't wait for the reply, so that a mistyped command is still an error. A command that has
/// to wait its turn isn't waited for.
pub async fn confirm(client: &Client, session: &Session, message: &mut Message) -> Outcome {
    // The command is queued, whatever becomes of the daemon now.
    let _ = tokio::time::timeout(TO_BE_REFUSED, follow(client, session, message)).await;
    if message.is_on_its_way() || message.status == MessageStatus::Answered {
        return Ok(());
    }
    conclude(client, message).await;
    let Message { id, status, detail, .. } = message;
    Err(Failure::new(format!("message {id} is {status}: {}", detail.as_deref().unwrap_or_default())))
}

pub async fn confirm_first(client: &Client, session: &Session) -> Outcome {
    match client.messages(&session.id, &LedgerQuery::default()).await.unwrap_or_default().first_mut() {
        Some(first) => confirm(client, session, first).await,
        None => Ok(()),
    }
}

/// For a command whose end its sender is being told of. Its failure then needn't call anybody.
pub async fn conclude(client: &Client, message: &Message) {
    match (&message.status, &message.detail) {
        _ if !message.command => {}
        (MessageStatus::Answered, Some(receipt)) if message.reply.is_none() => warn(receipt),
        (MessageStatus::Failed, _) => drop(client.unsend(&message.id).await),
        _ => {}
    }
}

async fn follow(client: &Client, session: &Session, message: &mut Message) -> Result<(), Error> {
    let mut news = EventQuery {
        session: Some(session.id.clone()),
        since: Some(message.queued_at),
        after: 0,
        wait: true,
    };
    loop {
        news.after = client.events(&news).await?.last().map_or(news.after, |event| event.seq);
        let state = client.session(&session.id).await?.state;
        *message = client.message(&message.id, &MessageQuery::default()).await?;
        match (&message.status, state) {
            (MessageStatus::Queued, State::Idle | State::Starting)
            | (MessageStatus::Sent, State::Idle | State::Working) => {}
            _ => return Ok(()),
        }
    }
}
