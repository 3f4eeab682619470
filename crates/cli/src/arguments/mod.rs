//! The command line. Its comments are the help text.

mod answer;
pub mod groups;
mod handoff;
mod hosts;
mod installation;
mod jobs;
mod launch;
mod reading;
mod relay;
mod sessions;
mod teams;
mod values;
mod wait;
pub mod web;
mod worktrees;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::StyledStr;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::answer::Answer;
pub use self::handoff::Handoff;
pub use self::hosts::{Bridge, Hosts, HostsCommand, Listing, Place};
pub use self::installation::{ConfigCommand, DaemonCommand, NotifyCommand, ServiceCommand};
pub use self::jobs::{Accept, AddJob, Budget, ImportJobs, JobCommand, JobOptions, ManyJobs};
pub use self::launch::{Fork, Launch, Relaunch, Run, Smoke};
pub use self::reading::{Diff, Logs, Search};
pub use self::relay::Relay;
pub use self::sessions::{Events, Format, Many, One, Scope, Send, Switch};
pub use self::teams::{Ask, NewTeam, Pool, TeamCommand};
pub use self::values::Name;
use self::values::duration;
pub use self::wait::Wait;
pub use self::worktrees::{Isolation, Prune, Remove};

/// Keeps coding agents working while nobody watches.
#[derive(Parser)]
#[command(
    name = "dogwatch",
    version,
    after_help = "Start a session:         dogwatch run claude -m \"fix the tests\"\n\
                  Work through a backlog:  dogwatch job import TODO.md --check \"make test\"\n\
                  Try it without an agent: dogwatch demo\n\
                  Read about a command:    dogwatch help COMMAND"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

/// The definition of the whole command line, with the commands grouped in its help.
pub fn program() -> clap::Command {
    let program = Arguments::command();
    let template = groups::help_template(&program);
    program.help_template(template)
}

/// A help text as one paragraph, with the full stops that clap leaves out.
pub fn as_sentences(help: Option<&StyledStr>) -> String {
    let help = help.map(ToString::to_string).unwrap_or_default();
    let paragraphs = help.split("\n\n").filter(|paragraph| !paragraph.is_empty());
    paragraphs.map(|paragraph| format!("{}.", paragraph.trim_end_matches('.'))).collect::<Vec<_>>().join(" ")
}

/// Exits after printing the help, the version or a usage error.
pub fn parse() -> Command {
    // Only a line that ends in help or an error is worth laying out the help for.
    let mut matches = Arguments::command().try_get_matches().unwrap_or_else(|_| program().get_matches());
    let parsed = Arguments::from_arg_matches_mut(&mut matches);
    parsed.unwrap_or_else(|error| error.format(&mut program()).exit()).command
}

// A new command also needs a place in `groups::GROUPS`.
#[derive(Subcommand)]
pub enum Command {
    /// Start an agent in a new session
    ///
    /// On a terminal, it attaches. With --detach or --headless, or in a script, it waits up to 8 seconds
    /// for the agent to be ready and prints the session's name. It exits with 1 if the agent failed.
    ///
    /// A profile can hold any of these flags. Those given here win, and --no-FLAG, such as --no-worktree or
    /// --no-detach, turns off a switch of the profile's.
    Run(Box<Run>),
    /// List the sessions, with those that need you first
    #[command(alias = "list")]
    Ls {
        /// Include stopped and old sessions
        #[arg(short, long)]
        all: bool,
        #[command(flatten)]
        listing: Listing,
    },
    /// Open a dashboard in this terminal
    Top,
    /// Serve the web dashboard and the API until Ctrl-C
    ///
    /// It prints its address with the token and, on a terminal, a QR code that signs one device in. If the service
    /// has the port already, it prints the service's address and exits.
    #[command(args_conflicts_with_subcommands = true)]
    Web {
        #[command(subcommand)]
        command: Option<web::WebCommand>,
        #[command(flatten)]
        options: web::Options,
        /// Replace the token, which signs every device out and locks out every script that has the old one
        #[arg(long)]
        new_token: bool,
    },
    /// Print a one-line summary for a tmux bar or a shell prompt
    Status,
    /// Show the details of one session
    Show(One),
    /// Explain a session's state, and what happens next
    Why(One),
    /// Queue a message for one or more agents, and print its id
    ///
    /// With several sessions, each id or reply has its session's name. --wait exits with 1, and leaves the
    /// message queued, if the session is stopped, has failed or is held at a cap. Without --timeout it does so
    /// for anything else that only you can end, except the agent's own requests, which it tells you of.
    Send(Send),
    /// List a session's messages, with their status and replies
    Messages(One),
    /// Withdraw a queued message, or dismiss one from the inbox
    Unsend { id: Name },
    /// Wait until sessions are in a state, or their tasks are done
    ///
    /// With neither --state nor --task, it waits until they are idle or asleep. It prints the name of each
    /// session that got there. It exits with 1 once the rest can't without you: they are stopped, failed or
    /// removed, or their task is blocked. `wait NAME --state S` prints nothing, and goes on through a stop.
    Wait(Wait),
    /// Open the agent's interface. Ctrl-\ detaches
    Attach {
        /// The session [default: the one in this directory, or else it offers a choice]
        name: Option<Name>,
    },
    /// Print the conversation
    Logs(Logs),
    /// Find text in what you and the agents have said
    ///
    /// It reads the prompts and replies of every session on this host, and of Claude Code's and Codex's other
    /// conversations here, and prints the newest matches first. It exits with 1 if nothing matches, and with 2 if
    /// the search fails. An agent can search only the conversations of sessions.
    Search(Search),
    /// Show a session's own changes to its repository
    ///
    /// These are its commits, and its uncommitted and new files. What was uncommitted before it started is left
    /// out, and so are the commits that it pulled or merged. Piped output applies with `git apply`.
    Diff(Diff),
    /// List everything that waits for you
    Inbox(Listing),
    /// Answer a permission request or a question
    Answer(Answer),
    /// Remove agents' notes from the inbox
    Dismiss {
        #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<Name>,
        /// Remove all notes
        #[arg(short, long)]
        all: bool,
    },
    /// Add, inspect, steer and accept jobs
    ///
    /// A job is a piece of work on a git repository, which an agent does on a branch of its own. It is ready
    /// once your check passes on its commit, and `job accept` merges it into your branch. The check runs the
    /// agent's code with your rights, outside the agent's sandbox.
    #[command(subcommand)]
    Job(JobCommand),
    /// List the jobs, with those that need you first
    Jobs {
        /// Include accepted and cancelled jobs
        #[arg(short, long)]
        all: bool,
        #[command(flatten)]
        listing: Listing,
    },
    /// Add, list, remove or import teams
    #[command(subcommand)]
    Team(TeamCommand),
    /// Ask a team's agent, and print its reply
    Ask(Ask),
    /// Show the conversations with teams (lanes), and which are running
    Pool(Pool),
    /// Run the MCP server on standard input and output
    Mcp {
        /// The team to speak for, when the client is not in a session
        #[arg(long = "as", value_name = "TEAM")]
        team: Option<Name>,
    },
    /// End the current turn, as Esc would
    ///
    /// Queued messages then go out. It exits with 1 if the turn still goes on after 6 seconds.
    Interrupt(Many),
    /// End the agent and its tools, and keep the conversation
    Stop(Many),
    /// Start an agent again in the same conversation
    ///
    /// On a running session, it ends the wait for a limit, a login or a cap, and continues unfinished work.
    Resume(Relaunch),
    /// End the agent, and start it again in the same conversation
    Restart(Relaunch),
    /// End an idle agent to save memory, until it is needed
    ///
    /// A message or `attach` wakes it. An agent with a draft or a background command stays awake.
    Sleep(Many),
    /// Supervise a session that you started outside dogwatch
    Adopt(Many),
    /// Go back to only watching an adopted session
    Release(Many),
    /// Mark a session's task as done, blocked or in progress
    Mark {
        /// in_progress, blocked, user_review, agent_review or done. All but the first stop automatic prompts
        status: String,
        /// The session [default: the one that this runs in, or else the one in this directory]
        #[arg(long, value_name = "NAME")]
        session: Option<Name>,
        /// A note for whoever looks at the session next
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Start a new session from a copy of a conversation
    ///
    /// The new session has the same directory, settings and caps, but none of the usage or queued messages.
    Fork(Fork),
    /// Have another agent or model go on with a session's work
    ///
    /// It ends the old agent, and starts a new conversation in the same directory. That begins with a brief of your
    /// messages, the last replies and the diff. The session keeps its name, queue, task, caps and worktree.
    Handoff(Handoff),
    /// Give a session another name
    #[command(allow_missing_positional = true)]
    Rename {
        /// The session [default: the one in this directory]
        name: Option<Name>,
        new_name: String,
    },
    /// Remove a session that isn't running
    ///
    /// Its worktree is removed too, unless that holds work. The agent's own transcript stays.
    Rm(Remove),
    /// Delete merged branches, accepted jobs and old saved work
    ///
    /// It takes the branches that dogwatch made once another branch has their work, even by a squash or a rebase,
    /// and prints each one's commit. It leaves any that is checked out. In a repository it prunes only that one.
    Prune(Prune),
    /// Turn automatic recovery and prompts off or on
    Auto {
        switch: Switch,
        /// The session [default: every session on the host, including later ones]
        name: Option<Name>,
        #[command(flatten)]
        place: Place,
    },
    /// Show which sessions recovery would resume now
    Plan(Listing),
    /// Show each account's remaining allowance and reset times
    Limits(Listing),
    /// Summarise what each session did while you were away
    Digest {
        /// How far back to look
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "24h")]
        since: Duration,
        #[command(flatten)]
        scope: Scope,
    },
    /// Show tokens and cost for each day and session
    Usage {
        /// How far back to look, in whole days
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "7d")]
        since: Duration,
        #[command(flatten)]
        scope: Scope,
    },
    /// Print the event log
    Events(Events),
    /// List, add or remove other machines
    Hosts(Hosts),
    /// Start, stop or check the background daemon
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Have systemd or launchd keep the daemon running
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Test the notifiers in config.toml
    #[command(subcommand)]
    Notify(NotifyCommand),
    /// Check or show config.toml
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Check that an agent starts under dogwatch
    ///
    /// Use it after you upgrade an agent, or in an image build. It leaves no process or session behind.
    Smoke(Smoke),
    /// Look for problems, and suggest fixes
    ///
    /// It checks the agents, the config, the daemon and this machine, and exits with 1 if it finds a problem.
    Doctor(Format),
    /// Watch scripted agents recover from a crash, a hang and a limit
    Demo {
        /// Serve the web dashboard on scripted sessions instead. Without --listen it takes any free port
        #[arg(long)]
        web: bool,
        /// The number of scripted sessions
        #[arg(long, value_name = "N", default_value_t = 8, requires = "web", value_parser = clap::value_parser!(u16).range(..=500))]
        sessions: u16,
        #[command(flatten)]
        options: web::Options,
    },
    /// Print a completion script for your shell
    ///
    /// In bash, zsh and fish it also completes sessions, jobs, batches, teams, profiles and hosts. Add
    /// `source <(dogwatch completions bash)` to ~/.bashrc, the same with zsh to ~/.zshrc after compinit, or
    /// `dogwatch completions fish | source` to config.fish.
    Completions {
        shell: clap_complete::Shell,
        /// The line to complete, when the script asks
        #[arg(last = true, hide = true)]
        line: Vec<String>,
    },
    /// Print the man page
    Man,
    #[command(name = dogwatch_remote::ssh::BRIDGE, hide = true)]
    Bridge {
        #[command(subcommand)]
        command: Option<Bridge>,
    },
    #[command(name = dogwatch_agents::relay::COMMAND, hide = true)]
    Relay(Relay),
    #[command(name = dogwatch_workspace::worker::COMMAND, hide = true)]
    PrepareWorktree,
    #[command(name = dogwatch_workspace::tasks::COMMAND, hide = true)]
    RunTask { folder: PathBuf },
    #[command(hide = true)]
    FitImage { file: PathBuf },
    #[command(name = dogwatch_agents::scripted::COMMAND, hide = true)]
    ScriptedAgent {
        history: PathBuf,
        conversation: String,
        #[arg(long)]
        silent: bool,
    },
}
