//! A scratch home in which a [`Recording`] is played, as the agent's files and as the holder's spool.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use dogwatch_agents::relay::{Act, Dialect, journal};
use dogwatch_agents::{Driver, Follower, FoundConversation, LaunchContext, Setup, Start};
use dogwatch_core::{ConversationId, Message, Mode, Owner};
use dogwatch_holder::protocol::{Row, Screen};
use dogwatch_holder::record::{Entry, Record};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::recording::{self, CONVERSATION, Recording, START};

pub struct Session {
    pub driver: &'static dyn Driver,
    pub setup: Setup,
    pub conversation: ConversationId,
    /// The vendor's own record of the conversation.
    pub transcript: PathBuf,
    pub now: Timestamp,
    pub screen: Option<Screen>,
    pub message: Message,
    dialect: Option<Box<dyn Dialect>>,
    is_found: bool,
    seq: u64,
    _home: tempfile::TempDir,
}

impl Session {
    pub fn new(recording: &Recording<'_>) -> Option<Self> {
        let (driver, home) = (recording.driver, tempfile::tempdir().unwrap());
        let transcript = home.path().join(match driver.name() {
            "claude" => format!(".claude/projects/-project/{CONVERSATION}.jsonl"),
            "codex" => format!(".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-{CONVERSATION}.jsonl"),
            "gemini" => ".gemini/tmp/project/chats/session-2026-01-02T03-04-00000000.jsonl".to_owned(),
            "acp" => "journal.jsonl".to_owned(),
            _ => return None,
        });
        fs::create_dir_all(transcript.parent()?).unwrap();
        File::create(&transcript).unwrap();
        let setup = Setup {
            mode: if recording.is("terminal") { Mode::Terminal } else { Mode::Headless },
            cwd: "/project".into(),
            args: Vec::new(),
            env: [("HOME".to_owned(), home.path().display().to_string())].into(),
            wrapped: Default::default(),
            handoff: 0,
            has_new_model: false,
            folder: home.path().into(),
        };
        Some(Self {
            driver,
            setup,
            conversation: ConversationId(CONVERSATION.into()),
            transcript,
            now: START,
            screen: None,
            message: message("m-1", "hello"),
            dialect: recording.dialect(),
            is_found: recording.is("found") && driver.finder().is_some(),
            seq: 0,
            _home: home,
        })
    }

    pub fn memory_at_launch(&self) -> Value {
        let (folder, last_run) = (&self.setup.folder, &Value::Null);
        let site =
            LaunchContext { program: "agent".as_ref(), folder, hook_command: &[], last_run, mcp: None };
        match self.driver.finder().filter(|_| self.is_found) {
            Some(_) => self.memory_of_discovery(),
            None => self.driver.plan(&self.setup, Start::Resume(&self.conversation), &site).unwrap().memory,
        }
    }

    /// That of a daemon that finds the session only now.
    pub fn memory_of_discovery(&self) -> Value {
        let sighting = FoundConversation {
            conversation: self.conversation.clone(),
            cwd: self.setup.cwd.clone(),
            mode: Mode::Terminal,
            owner: Owner::Person,
            process: None,
            name: None,
            files: vec![self.transcript.clone()],
            as_of: None,
        };
        self.driver.finder().map(|finder| finder.initial_memory(&self.setup, &sighting)).unwrap_or_default()
    }

    pub fn follower(&self, memory: Value) -> Box<dyn Follower> {
        match self.driver.finder().filter(|_| self.is_found) {
            Some(finder) => finder.follow_external(&self.setup, Some(&self.conversation), memory),
            None => self.driver.follow(&self.setup, memory),
        }
    }

    /// A line's one key says where its value goes. Any other line is added to the transcript as it is.
    pub fn play(&mut self, bytes: &[u8]) -> Vec<Record> {
        self.now += SignedDuration::from_secs(1);
        let line: Value = serde_json::from_slice(bytes).unwrap_or_default();
        let only_field = line.as_object().filter(|it| it.len() == 1).and_then(|it| it.iter().next());
        let mut entries = Vec::new();
        match only_field.map(|(key, value)| (key.as_str(), value)) {
            Some(("frame" | "told", _)) if self.dialect.is_some() => entries = self.relay(&line),
            Some(("frame" | "said", frame)) => entries.push(Entry::Line { text: frame.to_string() }),
            Some(("hook", call)) => {
                entries.push(Entry::Hook { tag: String::new(), payload: call.to_string() })
            }
            Some(("status", Value::String(report))) => entries.push(Entry::Status { report: report.clone() }),
            Some(("screen", Value::String(picture))) => self.show(picture),
            Some(("kept", kept)) => self.keep(kept.clone()),
            Some(("transcript" | "chat", record)) => append(&self.transcript, record.to_string().as_bytes()),
            _ => append(&self.transcript, bytes),
        }
        let record = |entry| {
            self.seq += 1;
            Record { seq: self.seq, at: self.now.as_millisecond(), entry }
        };
        entries.into_iter().map(record).collect()
    }

    fn relay(&mut self, line: &Value) -> Vec<Entry> {
        if let (Some(id), Some(text)) = (line["told"]["id"].as_str(), line["told"]["text"].as_str()) {
            self.message = message(id, text);
        }
        let acts = self.dialect.as_deref_mut().map(|dialect| recording::play(dialect, line, self.now));
        let mut entries = Vec::new();
        for act in acts.into_iter().flatten() {
            match act {
                Act::Say(said) => entries.push(Entry::Line { text: json!(said).to_string() }),
                Act::Keep(kept) => self.keep(json!(kept)),
                Act::Send(_) | Act::Offer(_) | Act::Fail(_) => {}
            }
        }
        entries
    }

    /// `journal::append` would read the clock and wait for the disk.
    fn keep(&self, mut kept: Value) {
        if let Some(fields) = kept.as_object_mut() {
            fields.entry("at").or_insert(json!(self.now));
        }
        append(&journal::of(&self.setup), kept.to_string().as_bytes());
    }

    /// A row is faint from its `«` on.
    fn show(&mut self, picture: &str) {
        let row = |line: &str| Row {
            text: line.replace('«', ""),
            solid: line.split_once('«').map(|(solid, _)| solid.to_owned()),
        };
        let rows = picture.lines().map(row).collect();
        self.screen = Some(Screen { seq: self.seq, takes_paste: true, rows, ..Screen::default() });
    }
}

fn message(id: &str, text: &str) -> Message {
    let fields = json!({
        "id": id, "number": 1, "sender": "person", "text": text, "status": "sent",
        "queued_at": START, "changed_at": START, "carried_over": false, "dismissed": false,
    });
    serde_json::from_value(fields).unwrap()
}

fn append(path: &Path, line: &[u8]) {
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(&[line, b"\n"].concat()).unwrap();
}
