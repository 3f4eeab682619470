//! Sending a message to a session on this host, withdrawing one, and the limits on its text.

use super::Operation;
use super::rejection::Rejection;
use super::transaction::{Halt, Transaction};
use crate::model::{
    Actor, AttachedFile, Command, LONGEST_COMMAND_NAME, Message, MessageId, SessionId, SlashCommand,
};
use crate::session::Power;

/// Of a message or an answer, in bytes.
pub const LONGEST_TEXT: usize = 512 << 10;
const LONGEST_KEY: usize = 256;
const LONGEST_NOTE: usize = 4 << 10;

/// Its output is the new message, or the one that was sent before with the same key.
pub struct SendMessage {
    pub actor: Actor,
    /// A session's name or id.
    pub to: String,
    /// It may be empty if there are files.
    pub text: String,
    /// The ids of uploads.
    pub attachments: Vec<String>,
    /// Those uploads, or why one can't be used. That doesn't stop a repeat.
    pub files: Result<Vec<AttachedFile>, Rejection>,
    pub key: Option<String>,
    /// Why nothing can be typed into that session, if the daemon knows of a reason.
    pub obstacle: Option<Rejection>,
}

impl Operation for SendMessage {
    type Output = MessageId;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<MessageId, Halt> {
        let Self { actor, to, text, attachments, files, key, obstacle } = self;
        let is_only_files = !attachments.is_empty() && text.trim().is_empty();
        let text = if is_only_files { "" } else { check_text(text).map(|()| text)? };
        let id = &transaction.view.session_named(to)?.id;
        check_key(key.as_deref())?;
        if let Some(earlier) = sent_before(transaction, id, key.as_deref(), text, attachments)? {
            return Ok(earlier);
        }
        obstacle.clone().map_or(Ok(()), Err)?;
        let send = Command::Send {
            text: text.to_owned(),
            attachments: files.clone()?,
            key: key.clone(),
            sender: actor.sender(),
        };
        transaction.enqueue(actor, id, send)
    }
}

/// Like [`SendMessage`], for a command of the agent's own.
pub struct SendCommand {
    pub actor: Actor,
    pub to: String,
    pub text: String,
    pub has_attachments: bool,
    pub key: Option<String>,
    /// Why that session can take no command, if the daemon knows of a reason.
    pub obstacle: Option<Rejection>,
}

impl Operation for SendCommand {
    type Output = MessageId;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<MessageId, Halt> {
        let Self { actor, to, text, has_attachments, key, obstacle } = self;
        actor.may(Power::RunCommand, None).map_err(Rejection::from)?;
        check_command(text)?;
        if *has_attachments {
            return Err(Rejection::CommandWithFiles.into());
        }
        let id = &transaction.view.session_named(to)?.id;
        check_key(key.as_deref())?;
        let earlier = key.as_deref().map(|key| transaction.message_with_key(id, key)).transpose()?;
        if let Some(earlier) = earlier.flatten() {
            let is_same = earlier.is_command && *earlier.text == **text;
            return Ok(unless_reused(earlier, is_same)?);
        }
        obstacle.clone().map_or(Ok(()), Err)?;
        transaction.enqueue(actor, id, Command::SendCommand { text: text.clone(), key: key.clone() })
    }
}

/// For a message on this host or in the outbox.
pub struct WithdrawMessage {
    pub actor: Actor,
    pub id: MessageId,
}

impl Operation for WithdrawMessage {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let (Self { actor, id }, now) = (self, transaction.now);
        if id.is_remote() {
            let remote = transaction.remote_message(id)?;
            actor.may_withdraw(&remote.message.sender, None)?;
            let withdrawn = transaction.change_remote_message(id, |remote| remote.unsend(now))?;
            let (name, advice) = (remote.address(), String::new());
            return withdrawn.map_err(|refusal| Rejection::BySession { name, refusal, advice }.into());
        }
        let (session, message) = transaction.message(id)?.ok_or_else(|| Rejection::NoMessage(id.clone()))?;
        actor.may_withdraw(&message.sender, Some(transaction.session(&session)?))?;
        if !message.is_open() {
            return Err(Rejection::MessageClosed(id.clone(), message.status).into());
        }
        transaction.command(actor, &session, Command::Unsend(id.clone()))
    }
}

pub(super) fn sent_before(
    transaction: &Transaction<'_>,
    session: &SessionId,
    key: Option<&str>,
    text: &str,
    attachments: &[String],
) -> Result<Option<MessageId>, Rejection> {
    let Some(key) = key else { return Ok(None) };
    transaction
        .message_with_key(session, key)?
        .map(|earlier| repeated(earlier, text, attachments))
        .transpose()
}

/// A message that has the same key as an earlier one must have its text and its files too.
pub(super) fn repeated(earlier: Message, text: &str, attachments: &[String]) -> Result<MessageId, Rejection> {
    let is_same = !earlier.is_command
        && earlier.own_text() == text
        && earlier.attachments.iter().map(|file| &file.id).eq(attachments);
    unless_reused(earlier, is_same)
}

fn unless_reused(earlier: Message, is_same: bool) -> Result<MessageId, Rejection> {
    match is_same {
        true => Ok(earlier.id),
        false => Err(Rejection::KeyReused { key: earlier.key.unwrap_or_default(), message: earlier.id }),
    }
}

pub(super) fn check_key(key: Option<&str>) -> Result<(), Rejection> {
    match key.map(str::len) {
        None | Some(1..=LONGEST_KEY) => Ok(()),
        Some(_) => Err(Rejection::BadKey { longest: LONGEST_KEY }),
    }
}

pub fn check_note(field: &'static str, note: &str) -> Result<(), Rejection> {
    match note.len() {
        ..=LONGEST_NOTE => Ok(()),
        _ => Err(Rejection::NoteTooLong { field, limit: LONGEST_NOTE }),
    }
}

pub fn check_command(text: &str) -> Result<(), Rejection> {
    check_text(text)?;
    SlashCommand::parse(text).map(drop).ok_or(Rejection::NotACommand { longest: LONGEST_COMMAND_NAME })
}

pub fn check_text(text: &str) -> Result<(), Rejection> {
    match text.len() {
        _ if text.trim().is_empty() => Err(Rejection::EmptyText),
        ..=LONGEST_TEXT => Ok(()),
        _ => Err(Rejection::TextTooLong { limit: LONGEST_TEXT }),
    }
}
