//! `messages` and `unsend`, and what all commands that send a message share.

use std::io::{self, Read};

use dogwatch_api::{LONGEST_TEXT, Message, MessageStatus, NewMessage, State, StateQuery, Via, WorkOwner};

use super::here::{self, Purpose};
use crate::arguments::One;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{Tint, brief, columns, printable, say, say_json, table, warn};
use crate::output::{advice, render};

/// Prints the reply, or the text so far. `meanwhile` ends the sentence about one that is still to come.
pub fn say_reply(message: &Message, meanwhile: &str) -> Outcome {
    message.reply.iter().for_each(|reply| say(&printable(reply)));
    outcome_of(message, meanwhile)
}

pub fn outcome_of(message: &Message, meanwhile: &str) -> Outcome {
    let Message { id, status, detail, .. } = message;
    let detail = detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
    match status {
        MessageStatus::Answered => Ok(()),
        _ if message.is_on_its_way() => {
            Err(Failure::Timeout(format!("message {id} is still {status}{meanwhile}")))
        }
        _ => Err(Failure::new(format!("message {id} is {status}{detail}"))),
    }
}

/// Otherwise a person could wait for a reply that waits for them.
pub async fn tell_of_requests(connection: &Connection, name: &str) -> Outcome {
    let (name, mut told) = (connection.session_id(name).await?, None);
    loop {
        let why = connection.persist(async |client| client.why(&name).await).await?;
        let is_stuck = matches!(why.session.state, State::NeedsInput | State::Dead | State::Asleep)
            || why.session.owner == Some(WorkOwner::Person);
        let news = (is_stuck && why.session.needs_person).then(|| render::sentence(&why.session));
        if let Some(sentence) = news.as_ref().filter(|_| news != told) {
            warn(&format!("{sentence}; next: {}", advice::next_step(why.next.clone())));
        }
        told = news;
        if why.session.via == Via::Fleet {
            // The hub carries no events, only states.
            let others = State::KNOWN.iter().filter(|state| **state != why.session.state);
            let query = StateQuery::any_of(others);
            connection.persist(async |client| client.wait(&name, &query).await).await?;
        } else {
            super::follow::news_after(connection, &why).await?;
        }
    }
}

pub async fn queue(
    connection: &Connection,
    name: &str,
    text: String,
    key: Option<String>,
) -> Outcome<Message> {
    post(connection, name, NewMessage { text, key, ..NewMessage::default() }).await
}

/// Always with a key, so that it can be repeated if the daemon dies before it answers.
pub async fn post(connection: &Connection, name: &str, mut message: NewMessage) -> Outcome<Message> {
    message.key.get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
    connection.persist(async |client| client.send(name, &message).await).await
}

pub fn text_or_input(text: String) -> Outcome<String> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    io::stdin().take(2 * LONGEST_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > 2 * LONGEST_TEXT {
        return Err(Failure::new(format!("the text is over the limit of {} KiB", LONGEST_TEXT >> 10)));
    }
    let text =
        dogwatch_config::decode(&bytes).ok_or_else(|| Failure::new("standard input is not UTF-8 text"))?;
    Ok(text.trim_end_matches('\n').to_owned())
}

pub async fn list(connection: &Connection, one: One) -> Outcome {
    let widest = (columns().saturating_sub(28) / 2).clamp(10, 40);
    let name = here::name(connection, one.name, Purpose::Read).await?;
    let messages = connection.reader().await.messages(&name, &Default::default()).await?;
    if one.format.json {
        say_json(&messages);
    } else if messages.is_empty() {
        say("No messages.");
    } else {
        let rows = messages.into_iter().map(|message| {
            let tint = if matches!(message.status, MessageStatus::Failed | MessageStatus::Unconfirmed) {
                Tint::Red
            } else {
                Tint::Plain
            };
            let text = if message.command { format!("(command) {}", message.text) } else { message.text };
            let has_output = message.status == MessageStatus::Answered && message.reply.is_some();
            let detail = message.detail.filter(|_| !(message.command && has_output));
            let outcome = detail.map(|detail| format!("({detail})")).or(message.reply).unwrap_or_default();
            let plain = |text| (text, Tint::Plain);
            [
                plain(message.id),
                (message.status.to_string(), tint),
                plain(brief(&text, widest)),
                plain(brief(&outcome, 2 * widest)),
            ]
        });
        say(&table(["ID", "STATUS", "TEXT", "REPLY"], rows.collect()).join("\n"));
    }
    Ok(())
}

pub async fn unsend(connection: &Connection, id: &str) -> Outcome {
    let message = connection.live().await?.unsend(id).await?;
    match &message.status {
        MessageStatus::Cancelled => say(&format!("{} withdrawn", message.id)),
        MessageStatus::Queued => {
            say(&format!("{} is recalled, unless it goes out before its host hears of that", message.id))
        }
        _ => say(&format!("{} dismissed", message.id)),
    }
    Ok(())
}
