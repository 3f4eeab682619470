//! Any program in a terminal. It has no conversation, so a restart begins it again, and nothing is a receipt.

use std::io;
use std::path::PathBuf;

use dogwatch_core::{Activity, Ask, ConversationId, Fact, Mode, Progress, PromptBox, Source};
use dogwatch_holder::protocol::Screen;
use dogwatch_holder::record::{Entry, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::terminal::status::Report;
use crate::terminal::typing::{PASTE_END, PASTE_START, typeable};
use crate::{
    AllowedCommand, Capabilities, Driver, EncodedInput, Follower, Instruction, LaunchContext, Log, Plan,
    Program, Setup, Start, View,
};

pub struct Command;

impl Driver for Command {
    fn name(&self) -> &'static str {
        "command"
    }

    fn program(&self) -> Program {
        Program::FirstArgument
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Terminal]
    }

    fn capabilities(&self, _: Mode) -> Capabilities {
        Capabilities { is_plain: true, ..Capabilities::default() }
    }

    fn unattended_args(&self, _: &Setup, _: &[AllowedCommand]) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }

    fn plan(&self, setup: &Setup, _: Start<'_>, _: &LaunchContext<'_>) -> io::Result<Plan> {
        Ok(Plan { args: setup.args.iter().skip(1).cloned().collect(), on_terminal: true, ..Plan::default() })
    }

    fn follow(&self, _: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        Box::new(serde_json::from_value::<CommandFollower>(memory).unwrap_or_default())
    }

    fn is_resumable(&self, _: &Setup, _: &ConversationId) -> io::Result<bool> {
        Ok(false)
    }

    fn log(&self, _: &Setup, _: &ConversationId) -> io::Result<Log> {
        Ok(Log::new(Vec::new(), &crate::log::Format::EMPTY))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CommandFollower {
    ask: Option<Ask>,
    /// Its screen is wanted only to see whether a person is typing, and whether it takes pastes.
    #[serde(skip)]
    has_message: bool,
}

impl Follower for CommandFollower {
    fn handle(&mut self, record: &Record) -> Vec<Fact> {
        let report = match &record.entry {
            Entry::Started { .. } => {
                return vec![Fact::Plain, Fact::Says(Source::Status, Some(Activity::Alive))];
            }
            Entry::Status { report } => Report(report),
            _ => return Vec::new(),
        };
        let cleared = (report.field("state") == Some("clear") && report.field("id").is_none())
            .then_some(Activity::Alive);
        let Some(activity) = cleared.or_else(|| report.activity()) else { return Vec::new() };
        self.ask = match activity {
            Activity::Waiting(need) => {
                let (key, detail) = (report.0.to_owned(), report.message());
                Some(Ask { answerable: false, ..Ask::new(key, need, detail) })
            }
            _ => None,
        };
        vec![Fact::Says(Source::Status, Some(activity))]
    }

    fn poll(&mut self, view: &View<'_>) -> Vec<Fact> {
        self.has_message = view.has_message;
        let prompt_box = match view.screen {
            None => PromptBox::Unseen,
            Some(screen) if screen.typing => PromptBox::Draft,
            Some(_) => PromptBox::Clear,
        };
        vec![Fact::Asks(self.ask.clone()), Fact::PromptBox(prompt_box)]
    }

    fn read_history(&mut self, _: &View<'_>) -> Vec<(Fact, Timestamp)> {
        Vec::new()
    }

    /// Nothing tells its work from its spinner, so it is never called wedged.
    fn progress(&self) -> Progress {
        Progress { is_excused: true, ..Progress::default() }
    }

    fn watched(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn wants_screen(&self) -> bool {
        self.has_message
    }

    fn encode(&self, order: Instruction<'_>, screen: Option<&Screen>) -> Result<EncodedInput, String> {
        let text = match (order, screen) {
            (Instruction::Prompt(message), Some(screen)) if screen.takes_paste => {
                format!("{PASTE_START}{}{PASTE_END}\r", typeable(&message.text))
            }
            (Instruction::Prompt(message), Some(_)) => typeable(&message.text).replace('\n', "\r") + "\r",
            (Instruction::Prompt(_), None) => return Err("its screen hasn't been seen yet".to_owned()),
            (Instruction::Interrupt, _) => "\x03".to_owned(),
            (Instruction::Answer { .. } | Instruction::Erase | Instruction::Submit, _) => {
                return Err("only a person who is attached can do that".into());
            }
        };
        // With no token, since a program that never stops printing would never get its message.
        Ok(EncodedInput { text, screen_token: None })
    }

    fn memory(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}
