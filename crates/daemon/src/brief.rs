//! Gathering what a brief is made from: the conversation, the ledger and the diff. It can take long.

use std::collections::HashMap;
use std::io;

use dogwatch_agents::{Driver, LogEntry, Setup, Speaker, is_typed_as};
use dogwatch_config::Paths;
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{Message, MessageStatus, Recap, Sender, Session, SlashCommand, WorkSoFar};

use crate::session_diff::{self, Found};
use crate::session_folder::SessionFolder;

/// How each prompt of dogwatch's own begins, for those that the ledger no longer has.
const OUR_OPENING: &str = "[dogwatch]";
const BRIEFS_OPENING: &str = "[dogwatch] You take over";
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

/// A run of turns that dogwatch's own prompts began counts as one, or it would crowd out every other reply.
struct Turns {
    recap: Recap,
    nudged: Option<Nudged>,
}

#[derive(Default)]
struct Nudged {
    last_reply: Option<String>,
    has_loose_end: bool,
}

impl Turns {
    fn add_reply(&mut self, text: String) {
        match &mut self.nudged {
            Some(nudged) => *nudged = Nudged { last_reply: Some(text), has_loose_end: false },
            None => self.recap.add_reply(&text),
        }
    }

    fn add_loose_end(&mut self) {
        match &mut self.nudged {
            Some(nudged) => nudged.has_loose_end = true,
            None => self.recap.add_loose_end(),
        }
    }

    /// Ends any such run.
    fn settled(&mut self) -> &mut Recap {
        let Nudged { last_reply, has_loose_end } = self.nudged.take().unwrap_or_default();
        last_reply.iter().for_each(|reply| self.recap.add_reply(reply));
        if has_loose_end {
            self.recap.add_loose_end();
        }
        &mut self.recap
    }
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
        if has_whole_past && let Ok(Some(recap)) = self.of_conversation(earlier.clone()) {
            return recap;
        }
        // The ledger has only what went through dogwatch.
        let since = self.session.earlier_agents().last().filter(|_| earlier.is_some()).map(|it| it.until);
        let mut recap = earlier.unwrap_or_default();
        let was_had = |it: &&Message| it.delivery.is_some() || it.status == MessageStatus::Unconfirmed;
        for message in self.ledger.iter().filter(was_had).filter(|it| Some(it.changed_at) > since) {
            match SlashCommand::parse(&message.text).filter(|_| message.is_command).map(|it| it.name) {
                Some("clear" | "new") => recap = Recap::default(),
                Some(_) => {}
                None => {
                    self.add_prompt(&mut recap, &message.text, Some(message));
                    message.reply.iter().for_each(|reply| recap.add_reply(&self.hidden(reply)));
                }
            }
        }
        recap
    }

    /// The agent's own record also has what a person typed into it. `None` if it has no prompt.
    fn of_conversation(&self, earlier: Option<Recap>) -> io::Result<Option<Recap>> {
        let Some(conversation) = self.session.conversation() else { return Ok(None) };
        // Of two with the same words, the earlier counts.
        let by_text: HashMap<&str, &Message> =
            self.ledger.iter().rev().map(|it| (it.text.trim(), it)).collect();
        let of_others = Vec::from_iter(
            self.ledger.iter().filter(|it| it.sender != Sender::Person && !it.sender.is_dogwatch()),
        );
        let was_briefed = (self.ledger.iter().rfind(|it| it.sender == Sender::Handoff))
            .is_some_and(|brief| brief.status == MessageStatus::Answered);
        // Where the brief was had and isn't there, the person has cleared the earlier work away.
        let (recap, mut earlier) = match was_briefed {
            true => (Recap::default(), earlier),
            false => (earlier.unwrap_or_default(), None),
        };
        // A command is a request only if the model takes it up.
        let (mut turns, mut command, mut has_prompt) = (Turns { recap, nudged: None }, None::<String>, false);
        let take = |LogEntry { speaker, text, .. }| {
            if let Some(command) = command.take_if(|_| matches!(speaker, Speaker::Agent | Speaker::Tool)) {
                self.add_prompt(turns.settled(), &command, None);
            }
            match speaker {
                Speaker::User => {
                    // An agent's words must not pass for a person's because their delivery changed them.
                    let changed = || of_others.iter().find(|message| is_typed_as(message, &text));
                    let sent = by_text.get(text.trim()).or_else(changed).copied();
                    if let Some(earlier) = earlier.take_if(|_| text.contains(BRIEFS_OPENING)) {
                        turns.recap = earlier;
                    }
                    (command, has_prompt) = (None, true);
                    if sent.map_or(SlashCommand::parse(&text).is_some(), |it| it.is_command) {
                        command = Some(text);
                    } else if sent
                        .map_or(text.trim_start().starts_with(OUR_OPENING), |it| it.sender.is_dogwatch())
                    {
                        turns.nudged.get_or_insert_default();
                    } else {
                        self.add_prompt(turns.settled(), &text, sent);
                    }
                }
                Speaker::Agent => turns.add_reply(self.hidden(&text)),
                Speaker::Note if command.is_some() => {}
                Speaker::Tool | Speaker::ToolResult | Speaker::Note => turns.add_loose_end(),
            }
        };
        self.driver.log(&self.setup, conversation)?.each_in(conversation, take)?;
        Ok(has_prompt.then(|| turns.settled().clone()))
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
