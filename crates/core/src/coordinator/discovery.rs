//! Whether a conversation that discovery has seen is a new session, the next run of one, or neither.

use std::path::Path;

use jiff::Timestamp;

use super::creation::name_like;
use crate::model::{ConversationId, Origin, Owner, ProcessId, SessionId};
use crate::session::Session;

pub struct OpenConversation<'a> {
    pub conversation: &'a ConversationId,
    pub owner: Owner,
    pub process: Option<&'a ProcessId>,
    pub ancestors: &'a [ProcessId],
    pub is_in_a_holder: bool,
    /// This agent's follower notices by itself when its process moves to another conversation.
    pub is_followed_across_conversations: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConversationRole {
    /// A session stands for it already.
    Known,
    /// Another agent started it as a tool. It must not be found as a session once it is over.
    Helper,
    NewSession,
    /// It is the session's next run, if the session [can reappear](Session::can_reappear).
    NextRun(SessionId),
}

impl OpenConversation<'_> {
    pub fn classify<'a>(&self, sessions: impl Iterator<Item = &'a Session> + Clone) -> ConversationRole {
        let is_agent = |process: &ProcessId| {
            sessions.clone().any(|it| !it.run.is_over() && it.run.agent.as_ref() == Some(process))
        };
        if self.is_followed_across_conversations && self.process.is_some_and(is_agent) {
            return ConversationRole::Known;
        }
        // A vendor's daemon descends from whichever session happened to start it.
        let is_helper = !matches!(self.owner, Owner::Vendor | Owner::Server)
            && (self.is_in_a_holder || self.ancestors.iter().any(is_agent));
        match sessions.clone().find(|it| it.conversation() == Some(self.conversation)) {
            None if is_helper => ConversationRole::Helper,
            None => ConversationRole::NewSession,
            Some(session) if self.process.is_some() && !is_helper => {
                ConversationRole::NextRun(session.id.clone())
            }
            Some(_) => ConversationRole::Known,
        }
    }
}

/// The agent's own name for it, or else one that leaves the plain name of the directory free for `run`.
pub fn found_name<'a>(
    own_name: Option<&str>,
    directory: &Path,
    ConversationId(id): &ConversationId,
    names: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let directory = directory.file_name().unwrap_or_default().to_string_lossy();
    let tail = &id[id.ceil_char_boundary(id.len().saturating_sub(4))..];
    let made_up = format!("{}-{tail}", &directory[..directory.floor_char_boundary(40)]);
    name_like(own_name.unwrap_or(&made_up), names)
}

/// When a found session began. Only a person's process starts with its conversation.
pub fn found_start(
    owner: Owner,
    process_started: Option<Timestamp>,
    last_active: Option<Timestamp>,
    now: Timestamp,
) -> Timestamp {
    process_started.filter(|_| owner == Owner::Person).or(last_active).unwrap_or(now).min(now)
}

/// A person who has adopted a process has adopted each conversation that it moves to.
pub fn is_adopted_process<'a>(process: &ProcessId, mut sessions: impl Iterator<Item = &'a Session>) -> bool {
    sessions.any(|it| it.origin() == Origin::Adopted && it.run.own_process() == Some(process))
}
