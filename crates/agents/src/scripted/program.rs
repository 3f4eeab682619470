//! The scripted agent itself. Words in a prompt pick what it does:
//!
//! - "take your time" starts a tool that runs until it is interrupted or killed;
//! - "ask first" asks for a permission;
//! - "get stuck" waits, as for a model that never answers;
//! - "use it all up" is refused by a limit that resets in a moment;
//! - anything else is acknowledged at once.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{Kept, Line, Said, Told};

const TOOL: [&str; 2] = ["sleep", "3600"];
const LIMIT_LASTS: std::time::Duration = std::time::Duration::from_secs(2);

/// With `silent` it never checks in.
pub fn run(history: &Path, silent: bool) -> io::Result<()> {
    let keep = |kept: Kept| {
        let line = serde_json::to_string(&Line { at: jiff::Timestamp::now(), kept })? + "\n";
        OpenOptions::new().create(true).append(true).open(history)?.write_all(line.as_bytes())
    };
    let say = |said: Said| writeln!(io::stdout(), "{}", serde_json::to_string(&said)?);
    let finish = |kept: Kept| keep(kept).and_then(|()| say(Said::Idle));
    let mut tool: Option<Child> = None;
    if !silent {
        say(Said::Idle)?;
    }
    for line in io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            Told::Prompt { id, text } => {
                say(Said::Working)?;
                keep(Kept::Prompt { id: id.clone(), text: text.clone() })?;
                if text.contains("take your time") {
                    // In a group of its own, as real agents' tools are, so that it outlives a killed agent.
                    let mut command = Command::new(TOOL[0]);
                    command.arg(TOOL[1]).process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
                    tool = Some(command.spawn()?);
                    keep(Kept::Tool { command: TOOL.join(" ") })?;
                } else if text.contains("ask first") {
                    say(Said::Asking { key: id, command: "git push origin main".to_owned() })?;
                } else if text.contains("use it all up") {
                    finish(Kept::Refused { until: jiff::Timestamp::now() + LIMIT_LASTS })?;
                } else if !text.contains("get stuck") {
                    finish(Kept::Reply {
                        text: format!("done: {}", text.chars().take(60).collect::<String>()),
                    })?;
                }
            }
            Told::Answer { allow } => {
                say(Said::Working)?;
                finish(Kept::Reply { text: if allow { "pushed" } else { "did not push" }.to_owned() })?;
            }
            Told::Interrupt => {
                if let Some(mut tool) = tool.take() {
                    tool.kill()?;
                    tool.wait()?;
                }
                finish(Kept::Interrupted)?;
            }
        }
    }
    // Like a real headless agent, it sees its turn through when its input closes.
    tool.map_or(Ok(()), |mut tool| tool.wait().map(drop))
}
