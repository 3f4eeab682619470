//! What a preset knows about its agent that the protocol doesn't say.

use std::io;
use std::time::Duration;

use crate::MinVersion;

use super::cost::CostTotal;
use super::dialect::AcpDialect;
use crate::relay::{Dialect, FrameSender, FrameSink, Pipes, Relay, RelayArgs};
use crate::terminal::typing::ESCAPE_PREFIX;

#[derive(Clone, Copy)]
pub struct Quirks {
    /// Text that starts with one of these wouldn't reach the model as it is.
    pub command_marks: &'static [&'static str],
    /// A piece of a reply or a thought that starts with one of these is the agent's own notice, not the model's text.
    pub notice_marks: &'static [&'static str],
    /// The preset's history finds prompts in the agent's own record, and says when it can't.
    pub has_own_receipts: bool,
    /// Otherwise the replay of a loaded conversation may go on after the reply to the load.
    pub replays_before_reply: bool,
    /// The old and new texts of an edit are its whole file. The protocol leaves that open.
    pub diffs_whole_files: bool,
    /// It hands the data of an `image` block to the model whatever its type, so a PDF can go that way.
    pub takes_documents_as_images: bool,
    pub oldest: Option<MinVersion>,
    pub retry_in_thought: fn(&str) -> Option<Retry>,
    /// From the text that comes with a request to run a command: where it will run, and why.
    pub directory_in_note: fn(&str) -> Option<(&str, &str)>,
    /// The rule that allows these simple commands.
    pub command_rule: fn(&[String]) -> Option<String>,
    /// What allows it to change the file at this absolute path.
    pub edit_rule: Option<fn(&str) -> String>,
}

/// The agent is about to ask the provider again.
#[derive(Debug, PartialEq)]
pub struct Retry {
    pub delay: Duration,
    pub error: String,
    /// Which try failed, such as `2/10`.
    pub count: String,
    /// If this one fails too, the agent may end the turn as if all were well.
    pub is_last: bool,
}

impl Quirks {
    pub const NONE: Self = Self {
        command_marks: &["/"],
        notice_marks: &[],
        has_own_receipts: false,
        replays_before_reply: false,
        diffs_whole_files: false,
        takes_documents_as_images: false,
        oldest: None,
        retry_in_thought: |_| None,
        directory_in_note: |_| None,
        command_rule: |_| None,
        edit_rule: None,
    };

    pub fn escaped_for_prompt(&self, text: &str) -> String {
        // JavaScript trims a byte order mark too.
        let start = text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        let is_command = self.command_marks.iter().any(|mark| start.starts_with(mark));
        if is_command { format!("{ESCAPE_PREFIX}{text}") } else { text.to_owned() }
    }
}

impl Relay for Quirks {
    fn dialect(&self, relay_args: &RelayArgs) -> Box<dyn Dialect> {
        Box::new(AcpDialect::new(*self, relay_args, CostTotal::before(relay_args)))
    }

    /// Its program may be only a launcher, such as `npx`.
    fn versioned<'a>(&self, command: &'a [String]) -> &'a [String] {
        command
    }

    fn connect(&self, _: &RelayArgs, pipes: Pipes, inbox: FrameSink) -> io::Result<FrameSender> {
        Ok(pipes.into_json_lines(inbox))
    }
}
