//! The scripted agent itself. Words in a prompt pick what it does:
//!
//! - "take your time" starts a tool that runs until it is interrupted or killed;
//! - "ask first" asks for a permission;
//! - "get stuck" waits, as for a model that never answers, or that stops "in mid-sentence";
//! - "use it all up" is refused by a limit that resets in a moment, or lasts "for an hour";
//! - anything else takes the next step of its script (see `script.rs`), or is acknowledged at once if it has none.
//!
//! The words come first, so a step is taken once the permission is answered, or on the next prompt. A reviewer ignores
//! them, since they belong to the job that it is shown.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use dogwatch_core::{Activity, Answer, Ask, ConversationId, Cost, Fault, Need, TurnEnd, Usage};

use super::script::Script;
use crate::relay::journal::{self, JournalEntry};
use crate::relay::wire::{FromRelay, ToRelay};

const LONG_TOOL: [&str; 2] = ["sleep", "3600"];
const A_TURN: Usage = Usage { input_tokens: 1000, output_tokens: 100, cost: Some(Cost(10_000)) };
const LIMIT_LASTS: Duration = Duration::from_secs(2);
const LONGEST_OUTPUT: u64 = 1 << 20;

enum Input {
    Line(io::Result<String>),
    Closed,
    /// Only a step has output.
    ToolEnded {
        pid: u32,
        output: Option<String>,
        failed: bool,
    },
}

struct Agent<'a> {
    history: &'a Path,
    script: Script,
    /// The process that leads the group of the running tool.
    tool: Option<u32>,
    inputs: Sender<Input>,
}

/// With `silent` it never checks in.
pub fn run(history: &Path, conversation: String, silent: bool) -> io::Result<()> {
    let (inputs, received) = mpsc::channel();
    let mut agent = Agent { history, script: recall(history)?, tool: None, inputs: inputs.clone() };
    agent.keep(JournalEntry::Conversation { id: ConversationId(conversation) })?;
    if !silent {
        say(FromRelay::State { activity: Activity::Idle })?;
    }
    thread::spawn(move || {
        io::stdin().lines().map(Input::Line).chain([Input::Closed]).try_for_each(|input| inputs.send(input))
    });
    let mut is_open = true;
    // Like a real headless agent, it sees its turn through when its input closes.
    while is_open || agent.tool.is_some() {
        match received.recv().map_err(io::Error::other)? {
            Input::Line(line) => agent.apply(serde_json::from_str(&line?)?)?,
            Input::Closed => is_open = false,
            Input::ToolEnded { pid, output, failed } if agent.tool == Some(pid) => {
                agent.finish_tool(output, failed)?
            }
            Input::ToolEnded { .. } => {}
        }
    }
    Ok(())
}

fn recall(history: &Path) -> io::Result<Script> {
    let mut script = Script::default();
    for entry in journal::entries(history)? {
        match entry {
            JournalEntry::Prompt { text, .. } => script.read(&text),
            JournalEntry::End { end: TurnEnd::Completed } => script.complete_step(),
            _ => {}
        }
    }
    Ok(script)
}

/// The agent's own pid keeps the calls of its runs apart.
fn call_of(tool: u32) -> String {
    format!("{}-{tool}", std::process::id())
}

fn say(said: FromRelay) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(&said)?)
}

impl Agent<'_> {
    fn apply(&mut self, order: ToRelay) -> io::Result<()> {
        match order {
            ToRelay::Prompt { id, text, .. } => self.take_prompt(id, &text),
            // Its driver says that it has none.
            ToRelay::Command { .. } => Ok(()),
            ToRelay::Answer { answer, .. } => {
                say(FromRelay::Asks { asks: Vec::new() })?;
                self.take_step_or(if answer == Answer::Allow { "pushed" } else { "did not push" })
            }
            ToRelay::Interrupt => {
                self.tool.take().into_iter().for_each(dogwatch_os::kill_group_of_child);
                say(FromRelay::Asks { asks: Vec::new() })?;
                self.end(TurnEnd::Interrupted)
            }
        }
    }

    fn take_prompt(&mut self, id: String, text: &str) -> io::Result<()> {
        say(FromRelay::State { activity: Activity::Working })?;
        self.keep(JournalEntry::Prompt { id: Some(id.clone()), text: text.to_owned() })?;
        self.keep(JournalEntry::Used { usage: A_TURN })?;
        self.script.read(text);
        let is_review = self.script.is_review();
        let says = |words| !is_review && text.contains(words);
        if says("take your time") {
            self.start_tool(&LONG_TOOL, LONG_TOOL.join(" "), false)
        } else if says("ask first") {
            let (need, detail) = (Need::Permission, "git push origin main".to_owned());
            say(FromRelay::Asks { asks: vec![Ask::new(id, need, detail)] })
        } else if says("use it all up") {
            let lasts = if says("for an hour") { Duration::from_hours(1) } else { LIMIT_LASTS };
            let (detail, until) = ("the allowance is used up".to_owned(), jiff::Timestamp::now() + lasts);
            self.end(TurnEnd::Failed { fault: Fault::UsageLimit, detail, until: Some(until) })
        } else if says("get stuck in mid-sentence") {
            say(FromRelay::Output { text: "As I was".to_owned() })
        } else if says("get stuck") {
            Ok(())
        } else {
            self.take_step_or(&format!("done: {}", text.chars().take(60).collect::<String>()))
        }
    }

    fn take_step_or(&mut self, reply: &str) -> io::Result<()> {
        match self.script.step().cloned() {
            None => self.reply(reply.to_owned()),
            Some(step) if step.shell.is_empty() => self.reply(step.reply_after("")),
            Some(step) => self.start_tool(&["sh", "-c", &step.shell], step.shell.clone(), true),
        }
    }

    /// Only a step's end ends the turn. The long tool's doesn't, whoever kills it.
    fn start_tool(&mut self, words: &[&str], shown: String, is_step: bool) -> io::Result<()> {
        let (mut reader, writer) = io::pipe()?;
        // In a group of its own, as real agents' tools are, so that it outlives a killed agent.
        let mut child = Command::new(words[0])
            .args(&words[1..])
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (pid, inputs) = (child.id(), self.inputs.clone());
        self.tool = Some(pid);
        thread::spawn(move || {
            let mut output = Vec::new();
            let _ = reader.by_ref().take(LONGEST_OUTPUT).read_to_end(&mut output);
            let _ = io::copy(&mut reader, &mut io::sink());
            let failed = !child.wait().is_ok_and(|status| status.success());
            let output = is_step.then(|| String::from_utf8_lossy(&output).into_owned());
            inputs.send(Input::ToolEnded { pid, output, failed })
        });
        self.keep(JournalEntry::Tool { command: shown, call: Some(call_of(pid)) })
    }

    fn finish_tool(&mut self, output: Option<String>, failed: bool) -> io::Result<()> {
        let call = self.tool.take().map(call_of);
        let Some((step, output)) = self.script.step().zip(output) else { return Ok(()) };
        let reply = step.reply_after(&output);
        self.keep(JournalEntry::ToolResult { text: output, others_run: false, call, failed, patch: None })?;
        self.reply(reply)
    }

    fn reply(&mut self, text: String) -> io::Result<()> {
        self.keep(JournalEntry::Reply { text })?;
        self.script.complete_step();
        self.end(TurnEnd::Completed)
    }

    fn end(&self, end: TurnEnd) -> io::Result<()> {
        self.keep(JournalEntry::End { end })?;
        say(FromRelay::State { activity: Activity::Idle })
    }

    fn keep(&self, entry: JournalEntry) -> io::Result<()> {
        journal::append(self.history, entry)
    }
}
