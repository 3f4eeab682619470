//! Claude's list of live sessions: a file for each process, which `kill -9` leaves behind.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_core::{Activity, ConversationId, Need, ProcessId};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use serde_json::Value;

use super::home::{Home, conversation_id};
use crate::json;

const LARGEST_ENTRY: u64 = 1 << 20;

pub struct Entry {
    pub process: ProcessId,
    fields: Value,
}

impl Entry {
    /// `None` if there is no such file or its process is gone. An error may be a write in progress.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let Some(entry) = Self::as_written(path)? else { return Ok(None) };
        let process = Native.identify(entry.process.pid)?.filter(|process| entry.is_of(process));
        Ok(process.map(|process| Self { process, ..entry }))
    }

    /// Whether or not its process lives.
    pub fn as_written(path: &Path) -> io::Result<Option<Self>> {
        Self::mentioning(path, "")
    }

    /// One without those words is neither parsed nor looked up among the processes.
    fn mentioning(path: &Path, words: &str) -> io::Result<Option<Self>> {
        let mut text = Vec::new();
        match fs::File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?.take(LARGEST_ENTRY).read_to_end(&mut text)?,
        };
        if memchr::memmem::find(&text, words.as_bytes()).is_none() {
            return Ok(None);
        }
        let fields = json::parse(&text).ok_or(io::ErrorKind::InvalidData)?;
        let Some(pid) = fields["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok()) else {
            return Ok(None);
        };
        let live = Native.identify(pid).ok().flatten().filter(|process| started_together(&fields, process));
        let gone = ProcessId { boot: Native.boot()?, pid, started: start_of(&fields).unwrap_or(0) };
        Ok(Some(Self { process: live.unwrap_or(gone), fields }))
    }

    pub fn is_of(&self, process: &ProcessId) -> bool {
        self.process.pid == process.pid && started_together(&self.fields, process)
    }

    pub fn is_alive(&self) -> bool {
        Native.is_alive(&self.process).unwrap_or(false)
    }

    /// Its pid means nothing here if it names another machine, or another container's process table.
    pub fn is_remote(&self) -> bool {
        let Some(domain) = self.fields["pidDomain"].as_str() else { return false };
        let is_here = match (domain.splitn(3, ':').collect::<Vec<_>>().as_slice(), dogwatch_os::pid_domain())
        {
            (["linux", machine, table], Some((our_machine, our_table))) => {
                (our_machine.is_empty() || *machine == our_machine) && Path::new(table) == our_table
            }
            (parts, ours) => (parts.first() == Some(&"linux")) == ours.is_some(),
        };
        !is_here
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        self.fields["cwd"].as_str().map(PathBuf::from)
    }

    pub fn entrypoint(&self) -> Option<&str> {
        self.fields["entrypoint"].as_str()
    }

    pub fn kind(&self) -> Option<&str> {
        self.fields["kind"].as_str()
    }

    /// Not one that Claude made up, and will change.
    pub fn given_name(&self) -> Option<String> {
        let is_given = !matches!(self.fields["nameSource"].as_str(), Some("derived" | "auto"));
        self.fields["name"].as_str().filter(|_| is_given).map(str::to_owned)
    }

    pub fn changed_at(&self) -> Option<Timestamp> {
        let at = self.fields["statusUpdatedAt"].as_i64().or(self.fields["startedAt"].as_i64());
        Timestamp::from_millisecond(at?).ok()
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

fn start_of(fields: &Value) -> Option<u64> {
    let ticks = fields["procStart"].as_str().and_then(|ticks| ticks.parse().ok());
    ticks.or(fields["startedAt"].as_u64().map(|milliseconds| milliseconds / 1000))
}

fn started_together(fields: &Value, process: &ProcessId) -> bool {
    const LONGEST_START_SECONDS: u64 = 120;
    let is_in_ticks = fields["procStart"].as_str().is_some_and(|ticks| ticks.parse::<u64>().is_ok());
    // Without `/proc` both sides know only calendar times.
    let slack = if is_in_ticks { 0 } else { LONGEST_START_SECONDS };
    start_of(fields).is_none_or(|start| start.abs_diff(process.started) <= slack)
}

/// Those of processes that are gone too.
pub fn all(home: &Home) -> impl Iterator<Item = Entry> + use<> {
    mentioning(home, "")
}

fn mentioning<'a>(home: &Home, words: &'a str) -> impl Iterator<Item = Entry> + use<'a> {
    let paths = fs::read_dir(home.registry()).into_iter().flatten().flatten().map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "json") && path.is_file())
        .filter_map(move |path| Entry::mentioning(&path, words).ok()?)
}

pub fn live(home: &Home) -> impl Iterator<Item = Entry> + use<> {
    all(home).filter(Entry::is_alive)
}

pub fn in_conversation(home: &Home, conversation: &ConversationId) -> Vec<ProcessId> {
    let candidates = mentioning(home, &conversation.0).filter(Entry::is_alive);
    candidates
        .filter(|entry| entry.conversation().as_ref() == Some(conversation))
        .map(|entry| entry.process)
        .collect()
}

/// Claude's own daemon and its workers. Any session may be the one that starts them.
pub fn vendor_daemon(home: &Home) -> Vec<ProcessId> {
    let daemon = Entry::read(&home.daemon_lock()).ok().flatten();
    daemon
        .into_iter()
        .chain(mentioning(home, "jobId").filter(|entry| entry.job().is_some() && entry.is_alive()))
        .map(|entry| entry.process)
        .collect()
}
