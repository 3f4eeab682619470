//! Running a slash command. The server lists its skills among its commands.

use dogwatch_core::CommandOutcome;
use serde_json::{Value, json};

use super::delivery::Offer;
use super::dialect::OpenCodeDialect;
use super::tags::{CommandStep, Response, Tag};
use super::turns::Turns;
use crate::common::commands::{failed, ran};
use crate::common::json::{list, text};
use crate::opencode::commands::{BuiltIn, COMPACTED, Command};
use crate::opencode::{calls, faults, size_limits};
use crate::relay::Out;

impl OpenCodeDialect {
    pub(super) fn begin_command(&mut self, id: String, text: String, out: &mut Out) {
        calls::get(Tag::Command(id.clone(), CommandStep::List), &["command"], out);
        (self.offer, self.command) = (None, Some(Command::begin(id, text, out)));
    }

    /// A response can come long after its command, when another is under way.
    pub(super) fn go_on_with_command(
        &mut self,
        id: &str,
        step: CommandStep,
        response: &Response<'_>,
        out: &mut Out,
    ) {
        if step == CommandStep::Run
            && !response.is_ok()
            && self.offer.as_ref().is_some_and(|offer| offer.id == id)
        {
            return self.note_refusal(&response.error_text(), out);
        }
        if self.command.as_ref().is_none_or(|command| command.id != id) {
            return;
        }
        match (step, size_limits::id(&response.body["id"])) {
            _ if !response.is_ok() => {
                self.end_command(failed(&faults::headline(&response.error_text())), out)
            }
            (CommandStep::List, _) => self.run_command(list(response.body), out),
            (CommandStep::New, Some(session)) => {
                self.enter(session, out);
                self.turns = Turns::default();
                self.end_command(ran(""), out);
            }
            (CommandStep::New, None) => self.end_command(failed("OpenCode named no conversation"), out),
            // The events tell how it went.
            (CommandStep::Compact | CommandStep::Run, _) => {}
        }
    }

    pub(super) fn follow_compaction(&mut self, kind: &str, event: &Value, out: &mut Out) {
        let outcome = match kind {
            _ if !self.command.as_ref().is_some_and(|command| command.is_compacting) => return,
            "session.compacted" => ran(COMPACTED),
            "session.error" => failed(&faults::headline(text(&event["error"]["data"]["message"]))),
            "session.idle" => failed("OpenCode stopped before it had compacted the conversation"),
            _ => return,
        };
        self.end_command(outcome, out);
    }

    fn run_command(&mut self, commands: &[Value], out: &mut Out) {
        let Some(command) = &mut self.command else { return };
        let names = commands.iter().map(|it| text(&it["name"]));
        let (id, (name, arguments)) = (command.id.clone(), command.parts());
        if names.clone().any(|known| known == name) {
            let offer = Offer::of_command(&self.session, id.clone(), command.text.clone());
            let body = self.choice.for_command(&offer.message, name, arguments);
            calls::post_slow(
                Tag::Command(id, CommandStep::Run),
                &["session", &self.session, "command"],
                body,
                out,
            );
            return (self.offer, self.command) = (Some(offer), None);
        }
        match (command.built_in(names), &self.choice.model) {
            (Ok(BuiltIn::Compact), Some((provider, model))) => {
                command.is_compacting = true;
                let (tag, body) = (
                    Tag::Command(id, CommandStep::Compact),
                    json!({ "providerID": provider, "modelID": model }),
                );
                calls::post_slow(tag, &["session", &self.session, "summarize"], body, out);
            }
            (Ok(BuiltIn::Compact), None) => self.end_command(failed("there is nothing to compact yet"), out),
            (Ok(BuiltIn::New), _) => {
                calls::post(Tag::Command(id, CommandStep::New), &["session"], self.choice.for_session(), out)
            }
            (Err(outcome), _) => self.end_command(outcome, out),
        }
    }

    fn end_command(&mut self, outcome: CommandOutcome, out: &mut Out) {
        self.command.take().into_iter().for_each(|it| it.end(outcome.clone(), self.turns.is_open(), out));
    }
}
