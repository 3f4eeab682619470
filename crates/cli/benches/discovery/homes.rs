//! Made-up homes of Claude Code and Codex, as a year of heavy use leaves them.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dogwatch_os::ProcessId;
use jiff::Timestamp;
use serde_json::{Value, json};

pub const TRANSCRIPTS: usize = 5000;
const IN_ALL: usize = 2000 << 20;
const LARGEST: usize = 500 << 20;
const HUGE_LINE: usize = 50 << 20;
const PROJECTS: usize = 200;
/// So that all of them are recent enough to be listed.
const BETWEEN_SESSIONS: Duration = Duration::from_mins(2);

pub struct Homes {
    root: PathBuf,
    pub files: Vec<PathBuf>,
    /// The input tokens in the largest transcript, which is the first.
    pub tokens_in_largest: u64,
}

impl Homes {
    pub fn write(root: &Path) -> io::Result<Self> {
        let mut homes = Self { root: root.to_owned(), files: Vec::new(), tokens_in_largest: 0 };
        for number in 0..TRANSCRIPTS {
            let (path, written) = (homes.place(number)?, SystemTime::now() - age(number));
            let size = if number == 0 { LARGEST } else { (IN_ALL - LARGEST) / (TRANSCRIPTS - 1) };
            let mut file = BufWriter::new(File::create(&path)?);
            let turns = homes.fill(&mut file, number, size)?;
            file.into_inner()?.set_modified(written)?;
            homes.tokens_in_largest = homes.tokens_in_largest.max(100 * turns);
            homes.files.push(path);
        }
        Ok(homes)
    }

    /// With links to all but the largest, which spares the disk.
    pub fn multiply(&mut self, times: usize) -> io::Result<()> {
        for number in (TRANSCRIPTS..TRANSCRIPTS * times).map(|number| number + 1) {
            let (original, path) = (TRANSCRIPTS / 2 + number % (TRANSCRIPTS / 2), self.place(number)?);
            fs::hard_link(&self.files[original], &path)?;
            self.files.push(path);
        }
        Ok(())
    }

    /// Has the largest transcript belong to this process.
    pub fn register(&self, process: &ProcessId) -> io::Result<()> {
        let registry = self.root.join(".claude/sessions");
        let _ = fs::remove_dir_all(&registry);
        fs::create_dir_all(&registry)?;
        let entry = json!({
            "pid": process.pid, "procStart": process.started.to_string(), "sessionId": id(0), "cwd": self.directory(0),
            "name": "largest", "status": "idle",
        });
        fs::write(registry.join(format!("{}.json", process.pid)), entry.to_string())
    }

    fn directory(&self, number: usize) -> PathBuf {
        self.root.join(format!("code/project{}", number % PROJECTS))
    }

    fn place(&self, number: usize) -> io::Result<PathBuf> {
        let (id, made) = (id(number), Timestamp::now() - age(number));
        let project =
            self.directory(number).to_string_lossy().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let path = self.root.join(match is_codex(number) {
            true => {
                format!(".codex/sessions/{}-{id}.jsonl", made.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S"))
            }
            false => format!(".claude/projects/{project}/{id}.jsonl"),
        });
        path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
    }

    /// Returns the number of turns. One file in ten ends in a cut turn, and each has lines that are no use.
    fn fill(&self, file: &mut impl Write, number: usize, size: usize) -> io::Result<u64> {
        let (cwd, at) = (self.directory(number), Timestamp::now() - age(number));
        let (mut written, mut turns) = (0, 0);
        let mut put = |mut record: Value| {
            record["timestamp"] = json!(at);
            let line = record.to_string();
            writeln!(file, "{line}").map(|()| line.len() + 1)
        };
        let (prompt, rest) = if is_codex(number) { codex_turn() } else { claude_turn(&cwd) };
        put(json!({"type": "session_meta", "payload": {"cwd": cwd, "source": "cli"}}))?;
        while written + if number == 0 { HUGE_LINE } else { 0 } < size {
            turns += 1;
            written += put(prompt.clone())?;
            for mut record in rest.clone() {
                record["message"]["id"] = turns.to_string().into();
                written += put(record)?;
            }
        }
        if number == 0 {
            put(json!({"type": "of-a-later-version", "text": "x".repeat(HUGE_LINE)}))?;
        } else if number % 10 == 1 {
            put(prompt)?;
        }
        write!(file, "not JSON\n{{\"type\":\"us")?;
        Ok(turns)
    }
}

fn is_codex(number: usize) -> bool {
    number % 5 == 1
}

fn id(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

fn age(number: usize) -> Duration {
    BETWEEN_SESSIONS * (number as u32 + 1)
}

fn claude_turn(cwd: &Path) -> (Value, Vec<Value>) {
    let (usage, text) = (
        json!({"input_tokens": 100, "output_tokens": 10}),
        json!([{"type": "text", "text": "word ".repeat(200)}]),
    );
    let result = json!([{"type": "tool_result", "content": "a line of output\n".repeat(500)}]);
    let reply =
        json!({"type": "assistant", "message": {"content": text, "stop_reason": "end_turn", "usage": usage}});
    let prompt = json!({"type": "user", "cwd": cwd, "message": {"content": "go on"}});
    (prompt, vec![json!({"type": "user", "message": {"content": result}}), reply])
}

fn codex_turn() -> (Value, Vec<Value>) {
    let event = |payload: Value| json!({"type": "event_msg", "payload": payload});
    let rest = vec![
        event(json!({"type": "agent_message", "message": "word ".repeat(2000)})),
        json!({"type": "token_usage_record", "payload": {"usage": {"input_tokens": 100, "output_tokens": 10}}}),
        event(json!({"type": "task_complete"})),
        event(json!({"type": "task_started"})),
    ];
    (event(json!({"type": "user_message", "message": "go on"})), rest)
}
