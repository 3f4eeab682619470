//! The scripted agent itself. Words in a prompt pick what it does:
//!
//! - "take your time" starts a tool that runs until it is interrupted or killed;
//! - "ask first" asks for a permission;
//! - "get stuck" waits, as for a model that never answers;
//! - "use it all up" is refused by a limit that resets in a moment;
//! - anything else is acknowledged at once.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use dogwatch_core::{Activity, Answer, Ask, ConversationId, Cost, Fault, Need, TurnEnd, Usage};

use crate::relay::journal::{self, JournalEntry};
use crate::relay::wire::{FromRelay, ToRelay};

const TOOL: [&str; 2] = ["sleep", "3600"];
const A_TURN: Usage = Usage { input_tokens: 1000, output_tokens: 100, cost: Some(Cost(10_000)) };
const LIMIT_LASTS: Duration = Duration::from_secs(2);

/// With `silent` it never checks in.
pub fn run(history: &Path, conversation: String, silent: bool) -> io::Result<()> {
    let keep = |kept| journal::append(history, kept);
    let say = |said: FromRelay| writeln!(io::stdout(), "{}", serde_json::to_string(&said)?);
    let state = |activity| say(FromRelay::State { activity });
    let end = |end| keep(JournalEntry::End { end }).and_then(|()| state(Activity::Idle));
    let reply = |text: &str| {
        keep(JournalEntry::Reply { text: text.to_owned() }).and_then(|()| end(TurnEnd::Completed))
    };
    let mut tool: Option<Child> = None;
    keep(JournalEntry::Conversation { id: ConversationId(conversation) })?;
    if !silent {
        state(Activity::Idle)?;
    }
    for line in io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            ToRelay::Prompt { id, text, .. } => {
                state(Activity::Working)?;
                keep(JournalEntry::Prompt { id: Some(id.clone()), text: text.clone() })?;
                keep(JournalEntry::Used { usage: A_TURN })?;
                if text.contains("take your time") {
                    // In a group of its own, as real agents' tools are, so that it outlives a killed agent.
                    let mut command = Command::new(TOOL[0]);
                    command.arg(TOOL[1]).process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
                    tool = Some(command.spawn()?);
                    keep(JournalEntry::Tool { command: TOOL.join(" ") })?;
                } else if text.contains("ask first") {
                    let (need, detail) = (Need::Permission, "git push origin main".to_owned());
                    say(FromRelay::Asks { asks: vec![Ask::new(id, need, detail)] })?;
                } else if text.contains("use it all up") {
                    let (detail, until) =
                        ("the allowance is used up".to_owned(), jiff::Timestamp::now() + LIMIT_LASTS);
                    end(TurnEnd::Failed { fault: Fault::UsageLimit, detail, until: Some(until) })?;
                } else if !text.contains("get stuck") {
                    reply(&format!("done: {}", text.chars().take(60).collect::<String>()))?;
                }
            }
            ToRelay::Answer { answer, .. } => {
                say(FromRelay::Asks { asks: Vec::new() })?;
                reply(if answer == Answer::Allow { "pushed" } else { "did not push" })?;
            }
            ToRelay::Interrupt => {
                if let Some(mut tool) = tool.take() {
                    tool.kill()?;
                    tool.wait()?;
                }
                say(FromRelay::Asks { asks: Vec::new() })?;
                end(TurnEnd::Interrupted)?;
            }
        }
    }
    // Like a real headless agent, it sees its turn through when its input closes.
    tool.map_or(Ok(()), |mut tool| tool.wait().map(drop))
}
