//! Running a slash command or a skill.

use std::time::Duration;

use dogwatch_core::CommandOutcome;
use serde_json::{Value, json};

use super::delivery::Offer;
use super::dialect::OpenCodeDialect;
use super::tags::{CommandStep, Delivery, Response, Tag};
use super::turns::Turns;
use crate::common::commands::{MOST_COMMANDS, failed, ran};
use crate::common::json::{list, text};
use crate::opencode::commands::{BuiltIn, COMPACTED, Command};
use crate::opencode::{calls, faults, size_limits};
use crate::relay::Out;

/// The server says yes to a command with no word of whether it has made a prompt, whose event can come later.
const TO_ENQUEUE: Duration = Duration::from_secs(2);

pub struct Running {
    command: Command,
    /// The newest call that was made for it.
    step: CommandStep,
    is_accepted: bool,
    /// The server's commands, while its skills are read.
    names: Vec<String>,
}

impl Running {
    pub fn pause(&self) -> Option<Duration> {
        self.is_accepted.then_some(TO_ENQUEUE)
    }
}

impl OpenCodeDialect {
    pub(super) fn begin_command(&mut self, id: String, text: String, out: &mut Out) {
        let (command, step) = (Command::begin(id, text, out), CommandStep::Commands);
        calls::get(Tag::Command(command.id.clone(), step), &["command"], out);
        self.command = Some(Running { command, step, is_accepted: false, names: Vec::new() });
    }

    pub(super) fn go_on_with_command(&mut self, id: &str, response: &Response<'_>, out: &mut Out) {
        let Some(running) = self.command.as_mut().filter(|it| it.command.id == id) else { return };
        let (data, session) = (&response.body["data"], self.session.as_str());
        let (name, arguments) = running.command.parts();
        let mut tag = |step| {
            running.step = step;
            Tag::Command(id.to_owned(), step)
        };
        let Tag::Command(_, step) = response.tag else { return };
        match step {
            _ if !response.is_ok() => {
                self.end_command(failed(&faults::headline(&response.error_text())), out)
            }
            CommandStep::Commands if list(data).iter().any(|it| it["name"] == name) => {
                let body = json!({ "name": name, "text": arguments });
                calls::post_slow(tag(CommandStep::Run), &["session", session, "command"], body, out);
            }
            CommandStep::Commands => {
                calls::get(tag(CommandStep::Skills), &["skill"], out);
                let names = list(data).iter().take(MOST_COMMANDS).map(|it| text(&it["name"]).to_owned());
                running.names = names.collect();
            }
            CommandStep::Skills if list(data).iter().any(|it| it["id"] == name) => {
                let (message, words) = (calls::message_id(session, id), &running.command.text);
                let body = json!({ "id": message, "text": words, "skills": [{ "id": name }] });
                calls::post(Delivery::Prompt, &["session", session, "prompt"], body, out);
                self.become_prompt(message);
            }
            CommandStep::Skills => {
                let skills = list(data).iter().map(|it| text(&it["id"]));
                match running.command.built_in(running.names.iter().map(String::as_str).chain(skills)) {
                    Ok(BuiltIn::Compact) => {
                        calls::post(
                            tag(CommandStep::Compact),
                            &["session", session, "compact"],
                            json!({}),
                            out,
                        );
                        running.command.is_compacting = true;
                    }
                    Ok(BuiltIn::New) => calls::get(tag(CommandStep::Settings), &["session", session], out),
                    Err(outcome) => self.end_command(outcome, out),
                }
            }
            CommandStep::Settings => {
                let body = calls::without_nulls(json!({ "agent": data["agent"], "model": data["model"] }));
                calls::post(tag(CommandStep::New), &["session"], body, out);
            }
            CommandStep::New => {
                let Some(new) = size_limits::id(&data["id"]) else {
                    return self.end_command(failed("OpenCode named no conversation"), out);
                };
                self.enter(new, text(&data["location"]["directory"]), out);
                self.turns = Turns::default();
                self.end_command(ran(""), out);
            }
            CommandStep::Run => running.is_accepted = true,
            CommandStep::Compact => {}
        }
    }

    /// `kind` is without `session.`.
    pub(super) fn follow_command(&mut self, kind: &str, data: &Value, out: &mut Out) {
        let Some(Running { command, step, .. }) = &self.command else { return };
        match kind {
            "inbox.enqueued" if *step == CommandStep::Run && data["item"]["type"] == "user" => {
                self.become_prompt(text(&data["inboxID"]).to_owned())
            }
            "compaction.ended" if command.is_compacting => self.end_command(ran(COMPACTED), out),
            "compaction.failed" if command.is_compacting => {
                self.end_command(failed(&faults::headline(text(&data["error"]["message"]))), out)
            }
            "execution.failed" | "execution.interrupted" if command.is_compacting => {
                self.end_command(failed("OpenCode stopped before it had compacted the conversation"), out)
            }
            _ => {}
        }
    }

    pub(super) fn end_command_without_prompt(&mut self, out: &mut Out) {
        if self.command.as_ref().is_some_and(|running| running.is_accepted) {
            self.end_command(ran(""), out);
        }
    }

    fn become_prompt(&mut self, message: String) {
        self.offer =
            self.command.take().map(|Running { command, .. }| Offer::new(command.id, message, command.text));
    }

    fn end_command(&mut self, outcome: CommandOutcome, out: &mut Out) {
        if let Some(running) = self.command.take() {
            running.command.end(outcome, self.turns.is_open(), out);
        }
    }
}
