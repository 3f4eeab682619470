//! Finding the sessions that people start: in the registry while they live, and by their transcripts after.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use dogwatch_core::{ConversationId, ExitMarker, Mode, Owner, ProcessId, Usage};
use dogwatch_holder::protocol::Row;
use dogwatch_os::{Native, Processes};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::args::Args;
use super::follower::{ClaudeFollower, Memory};
use super::history::History;
use super::home::Home;
use super::keyboard::Keyboard;
use super::keymap::Act;
use super::registry::{self, Entry};
use super::screen::ScreenState;
use super::transcript::Line;
use super::{Claude, launch, log, screen, subagents, transcript, usage};
use crate::common::json;
use crate::finder::TopN;
use crate::records::{jsonl, jsonl_search};
use crate::terminal::typing;
use crate::{Driver, Finder, Follower, FoundConversation, Plan, Setup, Start, Transcript};

impl Finder for Claude {
    fn home_variable(&self) -> &'static str {
        "CLAUDE_CONFIG_DIR"
    }

    fn tool_variable(&self) -> &'static str {
        "CLAUDE_CODE_SESSION_ID"
    }

    fn home(&self, setup: &Setup) -> PathBuf {
        Home::of(setup).root().to_owned()
    }

    fn start_indicators(&self, setup: &Setup) -> Vec<PathBuf> {
        vec![Home::of(setup).registry()]
    }

    fn live(&self, setup: &Setup, is_known: &dyn Fn(&ConversationId) -> bool) -> Vec<FoundConversation> {
        let is_news =
            |entry: &Entry| entry.conversation().is_some_and(|conversation| !is_known(&conversation));
        // One that only shows a job of Claude's daemon has no conversation of its own.
        let has_it_open =
            |entry: &Entry| entry.parked_job().is_none() && (entry.is_remote() || entry.is_alive());
        let entries = registry::all(&Home::of(setup)).filter(is_news).filter(has_it_open);
        entries.filter_map(|entry| of_entry(setup, &entry)).collect()
    }

    fn past(
        &self,
        setup: &Setup,
        most: usize,
        wanted: &dyn Fn(&ConversationId, Timestamp) -> bool,
    ) -> Vec<FoundConversation> {
        let home = Home::of(setup);
        let mut entries: Vec<Entry> = registry::all(&home).collect();
        entries.sort_by_key(Entry::changed_at);
        let entries: HashMap<_, _> =
            entries.iter().filter_map(|entry| Some((entry.conversation()?, entry))).collect();
        // A crash must not be crowded out by a script's hundred short conversations.
        let ranked = home.transcripts().filter_map(|(conversation, path, written)| {
            Some(((entries.contains_key(&conversation), written?), (conversation, path)))
        });
        let found_conversation =
            |((_, written), (conversation, path)): ((bool, Timestamp), (ConversationId, PathBuf))| {
                let entry = entries.get(&conversation);
                if !wanted(&conversation, written) || entry.is_some_and(|entry| entry.is_remote()) {
                    return None;
                }
                let told = of_transcript(conversation, &path, written)?;
                // An entry outlasts a later process that resumed the conversation and left in good order.
                let crashed = entry
                    .filter(|entry| entry.changed_at() > Some(written) || !transcript::exited_cleanly(&path));
                Some(crashed.and_then(|entry| of_entry(setup, entry)).unwrap_or(told))
            };
        let mut newest = TopN::new(most);
        newest.extend(ranked);
        newest.into_sorted().into_iter().filter_map(found_conversation).collect()
    }

    fn transcripts(&self, setup: &Setup) -> Vec<(ConversationId, Transcript)> {
        let mut all = Vec::new();
        for (conversation, path, _) in Home::of(setup).transcripts() {
            let files = walkdir::WalkDir::new(subagents::folder(&path)).into_iter().flatten();
            let files =
                files.map(walkdir::DirEntry::into_path).filter(|it| it.extension() == path.extension());
            all.extend(
                files.map(|path| (conversation.clone(), Transcript { path, format: &log::OF_SUBAGENT })),
            );
            all.push((conversation, Transcript { path, format: &log::FORMAT }));
        }
        all
    }

    fn directory_of(&self, transcript: &Path) -> Option<PathBuf> {
        jsonl_search::first(transcript, "\"cwd\"", |record| record["cwd"].as_str().map(PathBuf::from))
    }

    fn follows_its_process(&self) -> bool {
        true
    }

    /// Versions from before the registry. Those without a terminal are Claude's own helpers, as a rule.
    fn may_be_unlisted(&self, setup: &Setup, process: &ProcessId) -> bool {
        !Home::of(setup).registry_entry(process.pid).exists() && Native.job(process.pid).is_some()
    }

    fn found_args(&self, args: &[String]) -> Vec<String> {
        self.reusable_args(args)
    }

    fn exit_marker(&self, setup: &Setup, conversation: &ConversationId, process: &ProcessId) -> ExitMarker {
        let home = Home::of(setup);
        match Entry::as_written(&home.registry_entry(process.pid)) {
            Ok(Some(entry)) if entry.is_of(process) => ExitMarker::OfCrash,
            // It was killed while it wrote, or the power was cut.
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => ExitMarker::OfCrash,
            Ok(_) | Err(_) if was_told_to_exit(&home, conversation) => ExitMarker::CleanExit,
            Ok(_) | Err(_) => ExitMarker::None,
        }
    }

    fn initial_memory(&self, setup: &Setup, found_conversation: &FoundConversation) -> Value {
        let history = History::as_found(
            found_conversation.conversation.clone(),
            found_conversation.files.last().cloned(),
        );
        Memory::of_found(history, setup, &Value::Null).to_value()
    }

    fn rejoin(&self, setup: &Setup, conversation: &ConversationId, last_run: &Value) -> Value {
        let known = Memory::history(last_run).filter(|history| history.conversation == *conversation);
        let from_its_end = || History::at_launch(&Home::of(setup), conversation.clone());
        Memory::of_found(known.map_or_else(from_its_end, History::for_another_process), setup, last_run)
            .to_value()
    }

    fn plan_external(&self, setup: &Setup, start: Start<'_>, last_run: &Value) -> io::Result<Plan> {
        let (plan, memory) = launch::plan(setup, start, last_run)?;
        Ok(Plan { on_terminal: true, memory: memory.to_value(), ..plan })
    }

    /// The registry gives its state in either mode, since its frames go to another process.
    fn follow_external(&self, setup: &Setup, _: Option<&ConversationId>, memory: Value) -> Box<dyn Follower> {
        Box::new(ClaudeFollower::new(setup, Mode::Terminal, memory))
    }

    fn draft(&self, rows: &[Row]) -> Option<String> {
        match screen::read(rows) {
            ScreenState::Prompt { draft, .. } => draft,
            ScreenState::Unknown => screen::end_of_long_draft(rows),
            ScreenState::Dialog(_) => None,
        }
    }

    fn submit_keys(&self, setup: &Setup) -> Result<String, String> {
        Keyboard::of(setup).keymap().keys(Act::Submit)
    }

    fn count(&self, file: &Path, length: u64, each: &mut dyn FnMut(Timestamp, Usage)) {
        usage::count(file, length, each);
    }
}

/// By the last thing that was typed into it, unless the conversation has gone on since.
fn was_told_to_exit(home: &Home, conversation: &ConversationId) -> bool {
    const TO_EXIT: SignedDuration = SignedDuration::from_secs(60);
    let typed = |record: &Value| {
        let at = Timestamp::from_millisecond(record["timestamp"].as_i64()?).ok()?;
        Some((typing::is_exit_word(json::text(&record["display"]).trim().trim_start_matches('/')), at))
    };
    let last_prompt = |record: &Value| {
        matches!(transcript::classify(record), Line::Prompt { .. }).then(|| jsonl::written_at(record))?
    };
    let Some((true, told_at)) = jsonl_search::last(&home.typed_lines(), u64::MAX, &[&conversation.0], typed)
    else {
        return false;
    };
    let Some(path) = home.transcript(conversation) else { return true };
    jsonl::last_write(&path).is_none_or(|written| written.duration_since(told_at) < TO_EXIT)
        && jsonl_search::last(&path, u64::MAX, &["\"user\""], last_prompt)
            .is_none_or(|prompted| prompted < told_at)
}

fn of_entry(setup: &Setup, entry: &Entry) -> Option<FoundConversation> {
    let (conversation, cwd) = (entry.conversation()?, entry.cwd()?);
    let home = Home::of(setup).for_project(&cwd);
    let files = Vec::from_iter(home.transcript(&conversation));
    // The entry gets it only a moment after it is first written.
    let name_in_arguments = || {
        let words =
            Native.invocation(entry.process.pid).filter(|_| entry.is_alive() && !entry.is_remote())?.words;
        Args::without_prompt(&words).session_name().map(str::to_owned)
    };
    let (mode, owner) = kind(entry.entrypoint(), entry.kind());
    Some(FoundConversation {
        conversation,
        cwd,
        mode,
        owner: if entry.is_remote() { Owner::Remote } else { owner },
        process: Some(entry.process.clone()).filter(|_| !entry.is_remote()),
        name: entry.given_name().or_else(name_in_arguments).filter(|_| owner == Owner::Person),
        as_of: files.last().and_then(|path| jsonl::last_write(path)).max(entry.changed_at()),
        files,
    })
}

fn of_transcript(conversation: ConversationId, path: &Path, written: Timestamp) -> Option<FoundConversation> {
    let said = |record: &Value| {
        let cwd =
            record["cwd"].as_str().filter(|_| record["type"] == "user" || record["type"] == "assistant")?;
        let started = kind(record["entrypoint"].as_str(), record["sessionKind"].as_str());
        Some((record["isSidechain"] != true).then(|| (PathBuf::from(cwd), started)))
    };
    // Later records name whatever directory its shell has moved to.
    let (cwd, (mode, owner)) = jsonl_search::first(path, "\"cwd\"", said)??;
    let (files, as_of) = (vec![path.to_owned()], Some(written));
    Some(FoundConversation { conversation, cwd, mode, owner, process: None, name: None, files, as_of })
}

fn kind(entrypoint: Option<&str>, kind: Option<&str>) -> (Mode, Owner) {
    match (entrypoint, kind) {
        (_, Some(kind)) if kind != "interactive" => (Mode::Terminal, Owner::Vendor),
        (None | Some("cli"), _) => (Mode::Terminal, Owner::Person),
        _ => (Mode::Headless, Owner::Program),
    }
}
