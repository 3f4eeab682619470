//! A new session: its name, its mode, the conversation that it may have, and its first commit.

use jiff::Timestamp;

use super::Operation;
use super::rejection::Rejection;
use super::transaction::{Change, Halt, Transaction};
use crate::model::{Actor, Command, ConversationId, Mode, check_name, free_name};
use crate::session::Session;

/// For a session whose launch settings have been checked and prepared.
pub struct CreateSession {
    pub actor: Actor,
    pub session: Session,
    pub first_message: Option<String>,
    /// That message is a command of the agent's own.
    pub is_command: bool,
}

impl Operation for CreateSession {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let Self { actor, session, first_message, is_command } = self;
        let send = first_message.clone().map(|text| match is_command {
            true => Command::SendCommand { text, key: None },
            false => Command::Send { text, attachments: Vec::new(), key: None, sender: actor.sender() },
        });
        transaction.add(Change::LaunchSettings(session.id.clone()));
        Ok(transaction.create(actor, session, send)?)
    }
}

/// The name that was asked for, or else a free one that looks like `hint`.
pub fn choose_name<'a>(
    wanted: Option<String>,
    hint: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<String, Rejection> {
    match wanted {
        Some(name) => check_name_is_free(&name, names).map(|()| name),
        None => Ok(name_like(hint, names)),
    }
}

pub fn check_name_is_free<'a>(name: &str, mut names: impl Iterator<Item = &'a str>) -> Result<(), Rejection> {
    check_name(name)?;
    match names.any(|taken| taken == name) {
        true => Err(Rejection::NameTaken(name.to_owned())),
        false => Ok(()),
    }
}

pub(super) fn name_like<'a>(hint: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    free_name(hint, |name| names.clone().any(|taken| taken == name))
}

/// The mode that was asked for, unless the agent has only others.
pub fn choose_mode(is_headless: bool, supported: &[Mode]) -> Mode {
    let wanted = if is_headless { Mode::Headless } else { Mode::Terminal };
    if supported.contains(&wanted) { wanted } else { supported.first().copied().unwrap_or(wanted) }
}

pub fn check_stop_time(stop_at: Option<Timestamp>, now: Timestamp) -> Result<(), Rejection> {
    if stop_at.is_some_and(|at| at <= now) { Err(Rejection::StopTimePassed) } else { Ok(()) }
}

/// A session that is only watched makes way, once the new one has its conversation.
pub fn check_conversation_is_free<'a>(
    conversation: &ConversationId,
    mut sessions: impl Iterator<Item = &'a Session>,
) -> Result<(), Rejection> {
    match sessions.find(|it| it.conversation() == Some(conversation) && !it.is_only_watched()) {
        Some(session) => Err(Rejection::ConversationTaken(session.name.clone())),
        None => Ok(()),
    }
}
