//! What the daemon needs from a vendor whose sessions can be found, and followed without a holder.
//!
//! Each `setup` here says only whose home is meant, until a session's own is known.

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};

use dogwatch_core::{ConversationId, ExitMarker, Mode, Owner, ProcessId, Usage};
use dogwatch_holder::protocol::Row;
use jiff::Timestamp;
use serde_json::Value;

use crate::relay::{InProcessRelay, Wake};
use crate::{Follower, Plan, Setup, Start, Transcript};

pub trait Finder: Sync {
    /// The variable that moves the vendor's home folder.
    fn home_variable(&self) -> &'static str;

    /// The variable in which the agent's tools get the conversation's id.
    fn tool_variable(&self) -> &'static str;

    fn home(&self, setup: &Setup) -> PathBuf;

    /// Files that change at about the time when a session starts. They need not exist yet.
    fn start_indicators(&self, setup: &Setup) -> Vec<PathBuf>;

    /// Conversations that a process has open, here or on another machine, less those that `is_known`.
    fn live(&self, setup: &Setup, is_known: &dyn Fn(&ConversationId) -> bool) -> Vec<FoundConversation>;

    /// Of the `most` newest conversations, those that are `wanted`, given when they were last written.
    fn past(
        &self,
        setup: &Setup,
        most: usize,
        wanted: &dyn Fn(&ConversationId, Timestamp) -> bool,
    ) -> Vec<FoundConversation>;

    /// Those that were begun in the directory of `setup`, newest first.
    fn in_directory(&self, setup: &Setup) -> Vec<FoundConversation> {
        const MOST: usize = 100_000;
        let mut found = self.live(setup, &|_| false);
        let is_ended = |id: &ConversationId, _| found.iter().all(|live| live.conversation != *id);
        found.extend(self.past(setup, MOST, &is_ended));
        found.retain(|it| !it.files.is_empty() && it.cwd.canonicalize().is_ok_and(|cwd| cwd == setup.cwd));
        found.sort_by_key(|it| Reverse(it.as_of));
        found
    }

    /// Every file of every conversation in the home, those of subagents too.
    fn transcripts(&self, setup: &Setup) -> Vec<(ConversationId, Transcript)>;

    /// Where the conversation of one of those began.
    fn directory_of(&self, transcript: &Path) -> Option<PathBuf>;

    /// Whether a session goes with its process into another conversation. Otherwise that is another session.
    fn follows_its_process(&self) -> bool;

    /// Whether this process of the agent could have a conversation that [`Finder::live`] doesn't show.
    fn may_be_unlisted(&self, setup: &Setup, process: &ProcessId) -> bool;

    /// How to start the agent so that its vendor's daemon doesn't run it, if that is what it does by default.
    fn way_to_bypass_daemon(&self) -> Option<&'static str> {
        None
    }

    /// Connects to the server of a conversation that [`Owner::Server`] runs.
    fn join(&self, _setup: &Setup, _conversation: &ConversationId, _wake: Wake) -> Option<InProcessRelay> {
        None
    }

    /// Whether that server, which is gone, was told to stop. It may have been killed for taking too long.
    fn was_server_stopped(&self, _setup: &Setup) -> bool {
        false
    }

    /// The arguments of a found process that a resume can give again. A prompt is never among them.
    fn found_args(&self, args: &[String]) -> Vec<String>;

    /// What a process that is gone has left behind.
    fn exit_marker(&self, setup: &Setup, conversation: &ConversationId, process: &ProcessId) -> ExitMarker;

    /// The memory of a follower that first tells how the last turn stands, and what is [`Fact::Uncounted`].
    ///
    /// [`Fact::Uncounted`]: dogwatch_core::Fact::Uncounted
    fn initial_memory(&self, setup: &Setup, found_conversation: &FoundConversation) -> Value;

    /// The same for a conversation that an earlier run has been followed in.
    fn rejoin(&self, setup: &Setup, conversation: &ConversationId, last_run: &Value) -> Value;

    /// For a run in a person's own terminal.
    fn plan_external(&self, setup: &Setup, start: Start<'_>, last_run: &Value) -> io::Result<Plan>;

    fn follow_external(
        &self,
        setup: &Setup,
        conversation: Option<&ConversationId>,
        memory: Value,
    ) -> Box<dyn Follower>;

    /// What an Enter would send, as far as it shows. `None` at an empty box, a dialog or anything else.
    fn draft(&self, rows: &[Row]) -> Option<String>;

    /// What sends the text in its prompt box, or why no key does.
    fn submit_keys(&self, setup: &Setup) -> Result<String, String>;

    /// The usage in one file of a backlog.
    fn count(&self, file: &Path, length: u64, each: &mut dyn FnMut(Timestamp, Usage));
}

#[derive(Clone, Debug, PartialEq)]
pub struct FoundConversation {
    pub conversation: ConversationId,
    pub cwd: PathBuf,
    pub mode: Mode,
    pub owner: Owner,
    /// Its process, which may have ended.
    pub process: Option<ProcessId>,
    /// The name that a person gave it.
    pub name: Option<String>,
    /// Its record, oldest first.
    pub files: Vec<PathBuf>,
    /// When it last did anything.
    pub as_of: Option<Timestamp>,
}

/// Keeps the items of the highest rank, without holding all the others.
pub(crate) struct TopN<R, T> {
    most: usize,
    kept: Vec<(R, T)>,
}

impl<R: Ord + Copy, T> TopN<R, T> {
    pub fn new(most: usize) -> Self {
        Self { most, kept: Vec::new() }
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = (R, T)>) {
        for item in items {
            self.kept.push(item);
            if self.kept.len() > 4 * self.most {
                self.trim();
            }
        }
    }

    pub fn into_sorted(mut self) -> Vec<(R, T)> {
        self.trim();
        self.kept
    }

    fn trim(&mut self) {
        self.kept.sort_by_key(|(rank, _)| Reverse(*rank));
        self.kept.truncate(self.most);
    }
}
