//! Which of the words after `send` are sessions, and which is the text.

use std::io::{self, IsTerminal};

use dogwatch_api::{Code, Error};
use dogwatch_core::{as_typed, check_name};

use super::here::{self, Purpose};
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

/// Returns the sessions' names and the text. Of several sessions, each is known to exist.
pub async fn split(
    connection: &Connection,
    mut words: Vec<String>,
    has_files: bool,
) -> Outcome<(Vec<String>, String)> {
    let text = words.pop().unwrap_or_default();
    let names: Vec<String> = words.iter().map(|word| word.trim().to_owned()).collect();
    if names.iter().any(String::is_empty) {
        return Err(Failure::Usage("a session's name is empty".to_owned()));
    }
    let may_be_a_name = !text.is_empty() && text != "-" && !text.contains(char::is_whitespace);
    let is_marked_as_text = std::env::args_os().rev().nth(1).is_some_and(|word| word == "--");
    let is_usual_form = names.len() == 1 && !has_files;
    if is_usual_form && (!may_be_a_name || is_marked_as_text) {
        return Ok((names, text));
    }
    let sessions = here::all_sessions(connection).await?;
    if names.is_empty() {
        if has_files && here::is_known(&sessions, &text) {
            return Ok((vec![text.trim().to_owned()], String::new()));
        } else if here::looks_like_a_name(&sessions, &text) {
            return Err(Failure::Usage(format!(
                "{text:?} looks like a session's name, so nothing was sent; give both: `dogwatch send NAME TEXT`"
            )));
        } else if text.trim().is_empty() && !has_files {
            return Err(Failure::Usage("the text is empty".to_owned()));
        }
        let name = here::implied(&sessions, Purpose::Change).map_err(|failure| match failure {
            Failure::Usage(why) if check_name(&text).is_ok() => {
                Failure::Usage(format!("{text:?} is no session, so it is taken as the text, but {why}"))
            }
            other => other,
        })?;
        return Ok((vec![name], text));
    }
    if !is_marked_as_text && names.iter().chain([&text]).all(|word| here::is_known(&sessions, word)) {
        let word = as_typed(&text);
        // A script's `send NAME "$text"` must work whatever sessions there are.
        if is_usual_form && !io::stdin().is_terminal() {
            warn(&format!("{word} is a session too, but the last word is the text"));
        } else {
            let only_files = if has_files { " ('' for only the files)" } else { "" };
            return Err(Failure::Usage(format!(
                "{word} is a session, so nothing was sent; put the text last{only_files}, or -- before this one"
            )));
        }
    }
    Ok((if names.len() == 1 { names } else { existing(connection, &names).await? }, text))
}

/// Each once, however it was spelt.
async fn existing(connection: &Connection, names: &[String]) -> Outcome<Vec<String>> {
    connection.live().await?;
    let mut found = Vec::new();
    for name in names {
        let asking = connection.persist(async |client| match client.session(name).await {
            Err(Error::Refused(problem)) if problem.is(Code::NotFound) => Ok(Err(problem.error)),
            answered => answered.map(Ok),
        });
        let session = asking.await?.map_err(|unknown| {
            Failure::new(format!("nothing was sent: {unknown} (a text of several words needs quotes)"))
        })?;
        if !found.contains(&session.name) {
            found.push(session.name);
        }
    }
    Ok(found)
}
