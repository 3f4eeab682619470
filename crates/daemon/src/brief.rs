//! Gathering what a brief is made from: the conversation, the ledger and the diff. It can take long.

use std::collections::HashMap;
use std::io;

use dogwatch_agents::{Driver, LogEntry, Setup, Speaker, is_typed_as};
use dogwatch_config::Paths;
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{Message, MessageStatus, Recap, Sender, Session, WorkSoFar};

use crate::session_diff::{self, Found};
use crate::session_folder::SessionFolder;

/// How each prompt of dogwatch's own begins, for those that the ledger no longer has.
const OUR_OPENING: &str = "[dogwatch]";
/// Far more than a brief holds, so that one large file doesn't hide the small ones behind it.
const LONGEST_DIFF_READ: usize = 1 << 20;

pub struct BriefSource {
    pub session: Session,
    pub driver: &'static dyn Driver,
    pub setup: Setup,
    pub paths: Paths,
    /// Those of the old agent and of the new.
    pub secrets: Secrets,
    /// Closed messages too.
    pub ledger: Vec<Message>,
    /// The person's own words.
    pub note: Option<String>,
}

impl BriefSource {
    /// The brief, and what the next handoff is to begin from. What can't be read is left out, so that it never fails.
    pub fn read(&self) -> (Option<String>, Recap) {
        let mut recap = self.recap();
        let brief = recap.brief(&self.session.spec.agent, &self.work(), self.note.as_deref());
        self.note.iter().for_each(|note| recap.add_message(None, &self.hidden(note)));
        (brief, recap)
    }

    fn recap(&self) -> Recap {
        let earlier = SessionFolder::of(&self.paths, &self.session.id).recap(self.setup.handoff).ok();
        let has_whole_past = earlier.is_some() || self.setup.handoff == 0;
        let mut recap = earlier.clone().unwrap_or_default();
        if has_whole_past && self.add_conversation(&mut recap).is_ok_and(|has_prompt| has_prompt) {
            return recap;
        }
        // The ledger has only what went through dogwatch.
        let since = self.session.earlier_agents().last().filter(|_| earlier.is_some()).map(|it| it.until);
        let mut recap = earlier.unwrap_or_default();
        let was_had = |it: &&Message| it.delivery.is_some() || it.status == MessageStatus::Unconfirmed;
        for message in self.ledger.iter().filter(was_had).filter(|it| Some(it.changed_at) > since) {
            self.add_prompt(&mut recap, &message.text, Some(message));
            message.reply.iter().for_each(|reply| recap.add_reply(&self.hidden(reply)));
        }
        recap
    }

    /// The agent's own record also has what a person typed into it. Returns whether it has a prompt.
    fn add_conversation(&self, recap: &mut Recap) -> io::Result<bool> {
        let Some(conversation) = self.session.conversation() else { return Ok(false) };
        let log = self.driver.log(&self.setup, conversation)?;
        let (mut position, mut has_prompt) = (0, false);
        // Of two with the same words, the earlier counts.
        let by_text: HashMap<&str, &Message> =
            self.ledger.iter().rev().map(|it| (it.text.trim(), it)).collect();
        let of_others = Vec::from_iter(
            self.ledger.iter().filter(|it| it.sender != Sender::Person && !it.sender.is_dogwatch()),
        );
        loop {
            let page = log.after(position)?;
            for LogEntry { speaker, text, .. } in &page.entries {
                has_prompt |= *speaker == Speaker::User;
                match speaker {
                    Speaker::User => {
                        // An agent's words must not pass for a person's because their delivery changed them.
                        let changed = || of_others.iter().find(|message| is_typed_as(message, text));
                        self.add_prompt(recap, text, by_text.get(text.trim()).or_else(changed).copied());
                    }
                    Speaker::Agent => recap.add_reply(&self.hidden(text)),
                    Speaker::Tool | Speaker::ToolResult | Speaker::Note => recap.add_loose_end(),
                }
            }
            if std::mem::replace(&mut position, page.next) == page.next {
                return Ok(has_prompt);
            }
        }
    }

    fn add_prompt(&self, recap: &mut Recap, text: &str, sent: Option<&Message>) {
        let from = match sent.map(|message| &message.sender) {
            None if text.trim_start().starts_with(OUR_OPENING) => return,
            None | Some(Sender::Person) => None,
            Some(sender @ (Sender::Session(_) | Sender::Team(_))) => Some(sender.to_string()),
            Some(_) => return,
        };
        recap.add_message(from, &self.hidden(text));
    }

    fn work(&self) -> WorkSoFar {
        match session_diff::read(&self.paths, &self.session, LONGEST_DIFF_READ, false) {
            Ok(Found { changes, base, .. }) => {
                let patch = self.hidden(&String::from_utf8_lossy(&changes.diff.bytes));
                WorkSoFar::Diff { base, patch, is_cut: changes.diff.is_cut }
            }
            Err(_) => {
                WorkSoFar::Unknown("There is no diff, since git can't tell what has changed here.".to_owned())
            }
        }
    }

    fn hidden(&self, text: &str) -> String {
        Secrets::named_in(text).blank(&self.secrets.blank(text))
    }
}
