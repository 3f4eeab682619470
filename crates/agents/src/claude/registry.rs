//! Claude's list of live sessions: a file for each process, which `kill -9` leaves behind.

use std::path::Path;
use std::{fs, io};

use dogwatch_core::{Activity, ConversationId, Need, ProcessId};
use dogwatch_os::{Native, Processes};
use serde_json::Value;

use super::home::{Home, conversation_id};

const LARGEST_ENTRY: u64 = 1 << 20;

pub struct Entry {
    pub process: ProcessId,
    fields: Value,
}

impl Entry {
    /// `None` if there is no such file or its process is gone. An error may be a write in progress.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let file = match fs::File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let fields: Value = serde_json::from_reader(io::BufReader::new(io::Read::take(file, LARGEST_ENTRY)))?;
        let Some(pid) = fields["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok()) else {
            return Ok(None);
        };
        let process = Native.identify(pid)?.filter(|process| started_together(&fields, process));
        Ok(process.map(|process| Self { process, fields }))
    }

    pub fn conversation(&self) -> Option<ConversationId> {
        conversation_id(self.fields["sessionId"].as_str()?)
    }

    pub fn activity(&self) -> Option<Activity> {
        if self.parked_job().is_some() {
            return Some(Activity::Unknown);
        }
        Some(match (self.fields["status"].as_str()?, self.fields["waitingFor"].as_str()) {
            ("idle" | "shell", _) => Activity::Idle,
            ("busy", _) => Activity::Working,
            ("waiting", Some("permission prompt")) => Activity::Waiting(Need::Permission),
            ("waiting", Some("input needed")) => Activity::Waiting(Need::Question),
            ("waiting", _) => Activity::Waiting(Need::Dialog),
            _ => Activity::Unknown,
        })
    }

    /// At its prompt, with a command still running in the background.
    pub fn has_background_shell(&self) -> bool {
        self.fields["status"] == "shell"
    }

    /// A person handed the conversation to Claude's own daemon, and this process only shows it.
    pub fn parked_job(&self) -> Option<&str> {
        self.fields["parkedJobId"].as_str()
    }

    pub fn job(&self) -> Option<&str> {
        self.fields["jobId"].as_str()
    }
}

fn started_together(fields: &Value, process: &ProcessId) -> bool {
    const LONGEST_START_SECONDS: u64 = 120;
    let ticks = fields["procStart"].as_str().and_then(|ticks| ticks.parse::<u64>().ok());
    match (ticks, fields["startedAt"].as_u64()) {
        (Some(ticks), _) => ticks == process.started,
        // Without `/proc` both sides know only calendar times.
        (None, Some(milliseconds)) => {
            (milliseconds / 1000).abs_diff(process.started) <= LONGEST_START_SECONDS
        }
        (None, None) => true,
    }
}

pub fn live(home: &Home) -> impl Iterator<Item = Entry> + use<> {
    let paths = fs::read_dir(home.registry()).into_iter().flatten().flatten().map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .filter_map(|path| Entry::read(&path).ok()?)
}

pub fn in_conversation(home: &Home, conversation: &ConversationId) -> Vec<ProcessId> {
    let matching = live(home).filter(|entry| entry.conversation().as_ref() == Some(conversation));
    matching.map(|entry| entry.process).collect()
}

/// Claude's own daemon and its workers. Any session may be the one that starts them.
pub fn vendor_daemon(home: &Home) -> Vec<ProcessId> {
    let daemon = Entry::read(&home.daemon_lock()).ok().flatten();
    daemon
        .into_iter()
        .chain(live(home).filter(|entry| entry.job().is_some()))
        .map(|entry| entry.process)
        .collect()
}
