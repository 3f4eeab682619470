//! Finding the threads that people start: by their rollouts, and by the lock that a live one has.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_core::{ConversationId, ExitMarker, Mode, Owner, ProcessId, Usage};
use dogwatch_holder::protocol::Row;
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use serde_json::Value;

use super::external::ExternalThread;
use super::home::{Home, later_part, thread_of_lock, thread_of_rollout};
use super::rollout::{self, Line, Meta};
use super::screen::{self, ScreenState};
use super::shared::SharedServer;
use super::siblings::{self, Siblings};
use super::{Codex, args, descendants, keymap, log, model, socket};
use crate::finder::TopN;
use crate::records::{jsonl, jsonl_search};
use crate::relay::{InProcessRelay, Wake};
use crate::{Finder, Follower, FoundConversation, Plan, Setup, Start, Transcript};

/// Among the arguments of Codex's own daemon.
pub const DAEMONS_FLAG: &str = "--managed-daemon";

impl Finder for Codex {
    fn home_variable(&self) -> &'static str {
        "CODEX_HOME"
    }

    fn tool_variable(&self) -> &'static str {
        "CODEX_THREAD_ID"
    }

    fn home(&self, setup: &Setup) -> PathBuf {
        Home::of(setup).root().to_owned()
    }

    /// Taking a lock whose file is still there changes nothing, but each process makes a folder in `tmp`.
    fn start_indicators(&self, setup: &Setup) -> Vec<PathBuf> {
        let home = Home::of(setup);
        vec![home.locks(), home.root().join("history.jsonl"), home.root().join("tmp/arg0")]
    }

    fn live(&self, setup: &Setup, is_known: &dyn Fn(&ConversationId) -> bool) -> Vec<FoundConversation> {
        let home = Home::of(setup);
        let locks = fs::read_dir(home.locks()).into_iter().flatten().flatten();
        let found_conversation = |thread: ConversationId| {
            let writer = Native.holder_of_lock(&home.lock(&thread))?;
            let has_terminal = Native.job(writer.pid).is_some();
            if has_terminal && siblings::of(&home, &thread, &writer) == Siblings::Newer {
                return None;
            }
            // A dying process loses this before its terminal and its files, so it vouches for what was read above.
            let words = Native.invocation(writer.pid)?.words;
            let has_word = |word: &str| words.iter().any(|it| it == word);
            let has_interface = has_terminal && !["app-server", "exec", "e"].into_iter().any(has_word);
            let (mode, owner) = match has_interface {
                _ if has_word(DAEMONS_FLAG) && home.daemons_socket().exists() => {
                    (Mode::Terminal, Owner::Server)
                }
                _ if has_word(DAEMONS_FLAG) => (Mode::Terminal, Owner::Vendor),
                true => (Mode::Terminal, Owner::Person),
                false => (Mode::Headless, Owner::Program),
            };
            let files = home.rollouts(&thread).ok()?;
            Some(FoundConversation { mode, owner, process: Some(writer), ..of_rollouts(thread, files)? })
        };
        locks
            .filter_map(|lock| thread_of_lock(&lock.path()))
            .filter(|thread| !is_known(thread))
            .filter_map(found_conversation)
            .collect()
    }

    fn past(
        &self,
        setup: &Setup,
        most: usize,
        wanted: &dyn Fn(&ConversationId, Timestamp) -> bool,
    ) -> Vec<FoundConversation> {
        let (home, mut newest, mut seen) = (Home::of(setup), TopN::new(most), BTreeSet::new());
        let _ = home
            .each_rollout("", |path| newest.extend(jsonl::last_write(&path).map(|written| (written, path))));
        let found_conversation = |(written, path): (Timestamp, PathBuf)| {
            let thread = thread_of_rollout(&path)
                .filter(|thread| seen.insert(thread.clone()) && wanted(thread, written))?;
            // Were it open on this machine, it would have been found live.
            if home.is_locked(&thread) {
                return None;
            }
            let is_first = later_part(&path, &thread)?.is_empty();
            let files = if is_first { vec![path] } else { home.rollouts(&thread).ok()? };
            of_rollouts(thread, files)
        };
        newest.into_sorted().into_iter().filter_map(found_conversation).collect()
    }

    fn transcripts(&self, setup: &Setup) -> Vec<(ConversationId, Transcript)> {
        let folders = ["sessions", "archived_sessions"].map(|name| self.home(setup).join(name));
        let files =
            folders.into_iter().flat_map(walkdir::WalkDir::new).flatten().map(walkdir::DirEntry::into_path);
        files
            .filter_map(|path| Some((thread_of_rollout(&path)?, Transcript { path, format: &log::FORMAT })))
            .collect()
    }

    fn directory_of(&self, transcript: &Path) -> Option<PathBuf> {
        Meta::of(transcript).map(|meta| meta.cwd)
    }

    fn follows_its_process(&self) -> bool {
        false
    }

    /// Older versions take no lock.
    fn may_be_unlisted(&self, setup: &Setup, _: &ProcessId) -> bool {
        !Home::of(setup).locks().exists()
    }

    /// That daemon has every thread in one process, and ends one alone only by archiving it.
    fn way_to_bypass_daemon(&self) -> Option<&'static str> {
        Some("start Codex as `codex --no-daemon`")
    }

    fn join(&self, setup: &Setup, thread: &ConversationId, wake: Wake) -> Option<InProcessRelay> {
        let link = Home::of(setup).daemons_socket();
        Some(InProcessRelay::join(
            SharedServer::new(thread.clone()),
            move |inbox| socket::join(&link, inbox),
            wake,
        ))
    }

    fn was_server_stopped(&self, setup: &Setup) -> bool {
        Home::of(setup).was_daemon_stopped()
    }

    /// The daemon's flags are no thread's. A thread has saved its own model, sandbox and approvals.
    fn found_args(&self, args: &[String]) -> Vec<String> {
        if args.iter().any(|word| word == DAEMONS_FLAG) { Vec::new() } else { args::lasting_flags(args) }
    }

    fn exit_marker(&self, setup: &Setup, thread: &ConversationId, _: &ProcessId) -> ExitMarker {
        if Home::of(setup).lock(thread).exists() { ExitMarker::OfCrashOrHangUp } else { ExitMarker::None }
    }

    fn initial_memory(&self, setup: &Setup, found_conversation: &FoundConversation) -> Value {
        ExternalThread::new(
            Home::of(setup),
            found_conversation.conversation.clone(),
            found_conversation.files.clone(),
            true,
        )
        .memory()
    }

    fn rejoin(&self, setup: &Setup, thread: &ConversationId, last_run: &Value) -> Value {
        ExternalThread::for_another_process(last_run).unwrap_or_else(|| from_its_end(setup, thread)).memory()
    }

    fn plan_external(&self, setup: &Setup, start: Start<'_>, _: &Value) -> io::Result<Plan> {
        let Start::Resume(thread) = start else {
            return Err(io::Error::other("a new thread in a pane couldn't be told from any other"));
        };
        let args = [
            model::args_in_force(&setup.args, &Home::of(setup), thread),
            vec!["resume".to_owned(), thread.to_string()],
        ]
        .concat();
        Ok(Plan { args, on_terminal: true, memory: from_its_end(setup, thread).memory(), ..Plan::default() })
    }

    fn follow_external(
        &self,
        setup: &Setup,
        thread: Option<&ConversationId>,
        memory: Value,
    ) -> Box<dyn Follower> {
        let afresh =
            |_| from_its_end(setup, thread.unwrap_or(&ConversationId(uuid::Uuid::nil().to_string())));
        let mut follower = serde_json::from_value(memory).unwrap_or_else(afresh);
        follower.keymap = keymap::Sources::of(setup);
        Box::new(follower)
    }

    fn submit_keys(&self, setup: &Setup) -> Result<String, String> {
        keymap::SUBMIT.keys(&keymap::Sources::of(setup))
    }

    fn draft(&self, rows: &[Row]) -> Option<String> {
        match screen::read(rows) {
            ScreenState::Prompt { draft, .. } => draft,
            ScreenState::Dialog(_) | ScreenState::Unknown => None,
        }
    }

    fn count(&self, file: &Path, length: u64, each: &mut dyn FnMut(Timestamp, Usage)) {
        let thread = thread_of_rollout(file).map(|thread| thread.0);
        let _ = jsonl_search::forwards(file, length, &["token_usage_record"], |record| {
            let is_copy =
                record["payload"]["thread_id"].as_str().is_some_and(|id| Some(id) != thread.as_deref());
            if let (Line::Used(usage), Some(at), false) =
                (rollout::classify(&record), jsonl::written_at(&record), is_copy)
            {
                each(at, usage);
            }
            ControlFlow::Continue(())
        });
        if let Some(thread) = thread {
            descendants::count(&ConversationId(thread), file, length, each);
        }
    }
}

fn from_its_end(setup: &Setup, thread: &ConversationId) -> ExternalThread {
    let home = Home::of(setup);
    let files = home.rollouts(thread).unwrap_or_default();
    ExternalThread::new(home, thread.clone(), files, false)
}

fn of_rollouts(conversation: ConversationId, files: Vec<PathBuf>) -> Option<FoundConversation> {
    let meta = Meta::of(files.first()?).filter(|meta| !meta.is_subagent)?;
    let (mode, owner) =
        if meta.is_interactive { (Mode::Terminal, Owner::Person) } else { (Mode::Headless, Owner::Program) };
    let as_of = jsonl::last_write(files.last()?);
    Some(FoundConversation {
        conversation,
        cwd: meta.cwd,
        mode,
        owner,
        process: None,
        name: None,
        files,
        as_of,
    })
}
