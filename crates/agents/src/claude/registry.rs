//! Claude's list of live sessions: a file for each process, which `kill -9` leaves behind.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_core::{Activity, ConversationId, Need, ProcessId};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use serde_json::Value;

use super::home::{Home, conversation_id};
use crate::common::json;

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
        let gone =
            ProcessId { boot: Native.boot()?, pid, started: Start::of(&fields).map_or(0, Start::number) };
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

/// When an entry says that its process started.
enum Start {
    /// Linux's own count, which a change of the clock doesn't move.
    Ticks(u64),
    /// Elsewhere it is what `ps -o lstart=` prints in UTC, such as `Thu Jul  2 04:26:55 2026`.
    At(Timestamp),
    /// Only when the session began, which is after a person has answered the trust dialog.
    Before(Timestamp),
}

impl Start {
    fn of(fields: &Value) -> Option<Self> {
        let said = fields["procStart"].as_str().unwrap_or_default();
        let ticks = said.parse().ok().filter(|_| !dogwatch_os::IS_PORTABLE).map(Self::Ticks);
        let printed = || jiff::fmt::strtime::parse("%a %b %e %T %Y %z", format!("{} +0000", said.trim()));
        let began = || Timestamp::from_millisecond(fields["startedAt"].as_i64()?).ok();
        ticks
            .or_else(|| printed().ok()?.to_timestamp().ok().map(Self::At))
            .or_else(|| began().map(Self::Before))
    }

    /// As a [`ProcessId`] has it.
    fn number(self) -> u64 {
        match self {
            Self::Ticks(ticks) => ticks,
            Self::At(time) | Self::Before(time) => time.as_second().unsigned_abs(),
        }
    }
}

fn started_together(fields: &Value, process: &ProcessId) -> bool {
    /// Both sides round to seconds.
    const SLACK_SECONDS: i64 = 1;
    let later_than = |time: Timestamp| {
        Some(Timestamp::try_from(Native.start_time(process)?).ok()?.as_second() - time.as_second())
    };
    match Start::of(fields) {
        Some(Start::Ticks(ticks)) => ticks == process.started,
        Some(Start::At(time)) => later_than(time).is_some_and(|by| by.abs() <= SLACK_SECONDS),
        // A later owner of the pid can only have started after the entry was written.
        Some(Start::Before(time)) => later_than(time).is_some_and(|by| by <= SLACK_SECONDS),
        None => true,
    }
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

#[cfg(test)]
mod tests {
    use jiff::ToSpan;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_from_a_mac_is_of_its_process_however_long_the_trust_dialog_took() {
        let process = Native.identify(std::process::id()).unwrap().unwrap();
        let started = Timestamp::try_from(Native.start_time(&process).unwrap()).unwrap();
        let printed = |time: Timestamp| time.strftime("%a %b %e %T %Y").to_string();
        let (trusted, earlier) = ((started + 3.hours()).as_millisecond(), started - 1.minute());
        for (fields, is_of_it) in [
            (json!({"procStart": printed(started), "startedAt": trusted}), true),
            (json!({"startedAt": trusted}), true),
            (json!({"procStart": printed(earlier), "startedAt": trusted}), false),
            (json!({"startedAt": earlier.as_millisecond()}), false),
        ] {
            assert_eq!(started_together(&fields, &process), is_of_it, "{fields}");
        }
    }

    #[test]
    fn a_day_that_ps_pads_with_a_space_is_read() {
        let start = Start::of(&json!({"procStart": "Thu Jul  2 04:26:55 2026"}));
        assert!(matches!(start, Some(Start::At(time)) if time.to_string() == "2026-07-02T04:26:55Z"));
    }
}
