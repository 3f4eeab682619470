//! What the daemon needs from a vendor. A driver translates, and decides nothing.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use dogwatch_core::{
    Answer, ConversationId, Fact, Latitude, LatitudeRange, Message, Mode, Occupancy, ProcessId, Progress,
    SlashCommand,
};
use dogwatch_holder::protocol::{Row, Screen};
use dogwatch_holder::record::Record;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::relay::Relay;
use crate::{AllowedCommand, Finder, Log, MinVersion};

pub trait Driver: Sync {
    fn name(&self) -> &'static str;

    fn program(&self) -> Program;

    /// Besides the version that [`Driver::program`] names.
    fn other_tested_versions(&self) -> &'static [&'static str] {
        &[]
    }

    fn min_version(&self) -> Option<MinVersion> {
        None
    }

    /// What can go wrong with this version that dogwatch can't prevent, each with what a person can do.
    fn known_issues(&self, _setup: &Setup, _version: &str) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    /// The first is used when the one that was asked for isn't among them.
    fn modes(&self) -> &'static [Mode] {
        &[Mode::Terminal, Mode::Headless]
    }

    fn capabilities(&self, _mode: Mode) -> Capabilities {
        Capabilities::default()
    }

    /// For a driver whose plan runs the agent under [`crate::relay`].
    fn relay(&self) -> Option<&'static dyn Relay> {
        None
    }

    fn finder(&self) -> Option<&'static dyn Finder> {
        None
    }

    /// Variables by which this agent marks its own children. A nested launch drops them.
    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Those that name the agent's files or change how it is driven. None holds a key, so they can be stored.
    fn plain_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Refuses settings that can't be supervised. Returns the existing conversation that they name, if any.
    fn check(&self, _setup: &Setup) -> Result<Option<ConversationId>, String> {
        Ok(None)
    }

    /// The user's and their organisation's settings that change how the agent is driven.
    fn config_notes(&self, _setup: &Setup) -> Vec<ConfigNote> {
        Vec::new()
    }

    /// The first setting that rules out a launch, with its fix.
    fn launch_blocker(&self, setup: &Setup) -> Option<String> {
        let (what, fix) = self.config_notes(setup).into_iter().find_map(|it| Some((it.what, it.fix?)))?;
        Some(format!("{} can't be supervised: {what}; {fix}", self.name()))
    }

    /// The vendor's narrowest settings under which the agent edits in its directory and runs `commands` unasked, as
    /// arguments that go before the user's. A setting that the user's arguments make is left to those.
    fn unattended_args(&self, _setup: &Setup, _commands: &[AllowedCommand]) -> Result<Vec<String>, String> {
        Err(no_unattended_settings(self.name()))
    }

    /// Whether the arguments say what the agent may do unasked.
    fn sets_permissions(&self, _args: &[String]) -> bool {
        false
    }

    /// What it may do unasked, as far as its arguments, its settings and the record of its conversation show.
    fn latitude(&self, _setup: &Setup, _conversation: Option<&ConversationId>) -> LatitudeRange {
        LatitudeRange::UNKNOWN
    }

    /// Arguments that allow as much as they can without going past `most`, where the user's set no permissions.
    fn args_within(&self, _most: Latitude) -> Vec<String> {
        Vec::new()
    }

    /// The company whose models it uses, such as `anthropic`, or else a name for its own provider.
    fn vendor(&self, _setup: &Setup) -> Option<String> {
        None
    }

    /// The arguments without those that choose a model. `None` if `--model=NAME` isn't how one is chosen.
    fn without_model(&self, _args: &[String]) -> Option<Vec<String>> {
        None
    }

    /// What would surely stop an unattended launch in a new linked worktree of the repository at `setup.cwd`, in
    /// sentences that name the cure. Such worktrees are made under `worktrees`. It starts no agent.
    fn obstacles(&self, _setup: &Setup, _worktrees: &Path) -> Vec<String> {
        Vec::new()
    }

    /// The arguments without those that pick a conversation or give a prompt, which happen once.
    fn reusable_args(&self, args: &[String]) -> Vec<String> {
        args.to_vec()
    }

    /// The lasting arguments, with what a person has since changed in the agent, by its follower's `memory`.
    fn args_in_force(&self, args: &[String], _memory: &serde_json::Value) -> Vec<String> {
        self.reusable_args(args)
    }

    /// A name that sessions share exactly when they share limits. It is shown, so it holds no secret.
    fn account(&self, _setup: &Setup) -> Option<String> {
        None
    }

    /// How its use is paid for, where the environment or the agent's files tell.
    fn billing(&self, _setup: &Setup) -> Option<Billing> {
        None
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan>;

    /// Goes on from what [`Plan::memory`] or [`Follower::memory`] gave. `Null` starts from nothing.
    fn follow(&self, setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower>;

    /// Who besides `ours` is in the conversation.
    fn occupancy(
        &self,
        _setup: &Setup,
        _conversation: &ConversationId,
        _ours: Option<&ProcessId>,
    ) -> Occupancy {
        Occupancy::default()
    }

    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool>;

    /// Whether the agent goes on with its turn after one SIGTERM.
    fn drains_on_sigterm(&self) -> bool {
        false
    }

    /// Processes that a run may start but doesn't own.
    fn shared_processes(&self, _setup: &Setup) -> Vec<ProcessId> {
        Vec::new()
    }

    /// Whether a process with this command line is the vendor's daemon, which serves all the user's sessions.
    fn is_shared_daemon(&self, _words: &[String]) -> bool {
        false
    }

    /// Where a person can read the conversation.
    fn log(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<Log>;
}

pub(crate) fn no_unattended_settings(agent: &str) -> String {
    format!(
        "{agent} can't run --unattended: dogwatch knows no settings short of a bypass under which it can edit, test and \
         commit; allow what the work needs in the agent's own settings, and run it without that flag"
    )
}

/// Reads one run. All its lasting state is in [`Follower::memory`], which is committed with the spool mark.
pub trait Follower: Send {
    fn handle(&mut self, record: &Record) -> Vec<Fact>;

    /// Reads the vendor's live state and the screen. Facts that still hold may be repeated.
    fn poll(&mut self, view: &View<'_>) -> Vec<Fact>;

    /// What the agent has added to its durable history, each with its own time. Called after `poll`.
    fn read_history(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)>;

    /// As far as the agent's own output tells. The daemon adds its history and its processes.
    fn progress(&self) -> Progress {
        Progress::default()
    }

    /// Files whose change calls for another poll. They need not exist yet.
    fn watched(&self) -> Vec<PathBuf>;

    /// A time at which a poll would tell more, though nothing has changed.
    fn next_poll_at(&self, _now: Timestamp) -> Option<Timestamp> {
        None
    }

    fn wants_screen(&self) -> bool {
        false
    }

    /// What an external run's pane shows after its end, which its shell may have written over.
    fn see_last_screen(&mut self, _rows: &[Row]) {}

    /// Refuses a command that the agent would take for a prompt, or never hear of.
    fn check_command(&self, _command: SlashCommand<'_>) -> Result<(), String> {
        Ok(())
    }

    /// What to write to the agent, or why that can't be done now.
    fn encode(&self, order: Instruction<'_>, screen: Option<&Screen>) -> Result<EncodedInput, String>;

    /// Model output that the agent has streamed but not yet saved.
    fn unsaved_text(&self) -> Option<&str> {
        None
    }

    /// The reply that is being streamed, in the words that its log will have. It may be in the log already.
    fn partial_reply(&self) -> Option<&str> {
        self.unsaved_text()
    }

    /// For an agent that tells of its reply only on request. `folder` is [`LaunchContext::folder`].
    fn want_partial_reply(&mut self, _is_wanted: bool, _folder: &Path) {}

    fn memory(&self) -> serde_json::Value;
}

#[derive(Clone, Copy, Debug)]
pub enum Program {
    /// Found on the user's `PATH`, and installed from npm.
    Installed { name: &'static str, package: &'static str, tested_version: &'static str },
    /// Whatever the first of the user's arguments names.
    FirstArgument,
    /// The `dogwatch` program itself.
    BuiltIn,
}

/// What a launch may ask for. Anything else is refused.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    /// It reports these while it runs, so a cap on them can be enforced.
    pub counts_tokens: bool,
    pub reports_cost: bool,
    /// It takes [`Start::Fork`].
    pub forks: bool,
    /// It takes [`LaunchContext::mcp`].
    pub takes_mcp: bool,
    /// It has no turns and gives no replies.
    pub is_plain: bool,
    pub commands: CommandSupport,
}

/// Where dogwatch can run the agent's own commands, such as `/compact`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CommandSupport {
    #[default]
    Nowhere,
    /// In the runs that dogwatch holds.
    HeldRuns,
    AllRuns,
}

impl CommandSupport {
    pub fn check(self, agent: &str, is_external: bool) -> Result<(), String> {
        match self {
            Self::Nowhere => Err(format!("the agent `{agent}` has no commands; send the text as a message")),
            Self::HeldRuns if is_external => Err(format!(
                "a {agent} that dogwatch didn't start gives no receipt for a command; type it in its own terminal"
            )),
            Self::HeldRuns | Self::AllRuns => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigNote {
    /// The setting, and what dogwatch does about it.
    pub what: String,
    /// The fix, for a setting that rules out a launch.
    pub fix: Option<String>,
}

/// Each names where its credential was found, such as a variable or a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Billing {
    Key(String),
    Subscription(String),
    /// The key wins, which its owner may not expect.
    KeyOverSubscription {
        key: String,
        subscription: String,
    },
}

/// The launch settings, which every run of a session shares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub mode: Mode,
    pub cwd: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What a wrapper makes of the variables in `env` before the agent gets them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub wrapped: BTreeMap<String, String>,
    /// The number of the handoff that began the conversation, or 0. It keeps their files in `folder` apart.
    #[serde(default)]
    pub handoff: u32,
    /// For one launch: the model in `args` outranks the one that the conversation remembers.
    #[serde(skip)]
    pub has_new_model: bool,
    /// A private folder of the session, for what a driver keeps from run to run.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Setup {
    pub fn new(mode: Mode, cwd: PathBuf, args: Vec<String>, env: BTreeMap<String, String>) -> Self {
        let (wrapped, folder) = Default::default();
        Self { mode, cwd, args, env, wrapped, handoff: 0, has_new_model: false, folder }
    }

    /// As the agent has it. An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.wrapped.get(name).or(self.env.get(name)).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The folder that `variable` names, or else the one called `usual` in the user's home.
    pub(crate) fn vendor_home(&self, variable: &str, usual: &str) -> PathBuf {
        let path_in = |name| self.variable(name).map(PathBuf::from);
        let default = || path_in("HOME").or_else(std::env::home_dir).unwrap_or_default().join(usual);
        let root = self.cwd.join(path_in(variable).unwrap_or_else(default));
        // File notifications name real paths.
        root.canonicalize().unwrap_or(root)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// With the id that an earlier run chose but never used, if any.
    Afresh(Option<&'a ConversationId>),
    Resume(&'a ConversationId),
    /// A new conversation that begins as a copy of this one, which is left as it is.
    Fork(&'a ConversationId),
}

pub struct LaunchContext<'a> {
    /// Where [`Driver::program`] was found.
    pub program: &'a Path,
    /// A folder of the run for [`Plan::files`].
    pub folder: &'a Path,
    /// A command that hands its standard input to the holder. It takes one more argument, a tag.
    pub hook_command: &'a [String],
    /// The last run's [`Follower::memory`], or `Null`.
    pub last_run: &'a serde_json::Value,
    pub mcp: Option<&'a McpServer>,
}

/// dogwatch's own MCP server, to be added to the user's for one run. Its tools need no permission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    pub program: String,
    pub args: Vec<String>,
    /// All that it needs, since some agents pass on little of their own.
    pub env: BTreeMap<String, String>,
}

impl McpServer {
    pub const NAME: &str = "dogwatch";
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The arguments are for `dogwatch` itself, which starts the agent.
    pub is_built_in: bool,
    /// Otherwise it runs on pipes. A session in terminal mode then has a [`crate::relay::Client`].
    pub on_terminal: bool,
    pub args: Vec<String>,
    /// Added to the user's environment.
    pub env: Vec<(String, String)>,
    pub files: Vec<(PathBuf, String)>,
    /// Written to the agent as soon as it starts.
    pub opening: String,
    pub memory: serde_json::Value,
}

/// What the core has committed, as far as a follower needs it.
#[derive(Default)]
pub struct View<'a> {
    pub now: Timestamp,
    pub screen: Option<&'a Screen>,
    /// The agent of an external run, or its launcher.
    pub process: Option<&'a ProcessId>,
    /// The run is proven over, so its history is as it will stay.
    pub is_over: bool,
    /// A message is queued, or on its way.
    pub has_message: bool,
    pub awaiting_receipt: Option<&'a Message>,
    /// Our message that is in its turn, or that an interrupt has handed back.
    pub in_flight: Option<&'a Message>,
    /// The key of a request whose answer has been written.
    pub answered: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub enum Instruction<'a> {
    Prompt(&'a Message),
    Answer {
        key: &'a str,
        answer: &'a Answer,
    },
    Interrupt,
    Erase,
    /// Only the Enter, for a prompt that is in the box already.
    Submit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EncodedInput {
    pub text: String,
    /// The screen that made this safe. The holder declines if it has changed.
    pub screen_token: Option<u64>,
}

impl EncodedInput {
    pub(crate) fn line(value: &serde_json::Value) -> Self {
        Self { text: format!("{value}\n"), screen_token: None }
    }
}
