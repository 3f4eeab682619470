//! The command line. Its comments are the help text.

mod answer;
mod hosts;
mod installation;
mod launch;
mod sessions;
mod teams;
mod values;
mod worktrees;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand};

pub use self::answer::Answer;
pub use self::hosts::{Bridge, Hosts, HostsCommand, Listing, Place};
pub use self::installation::{ConfigCommand, DaemonCommand, ServiceCommand};
pub use self::launch::{Fork, Launch, Relaunch, Run, Smoke};
pub use self::sessions::{Events, Format, Many, One, Scope, Send, Switch};
pub use self::teams::{Ask, NewTeam, Pool, TeamCommand};
pub use self::values::Name;
use self::values::duration;
pub use self::worktrees::{Isolation, Remove};

/// Keeps coding agents working while nobody watches.
#[derive(Parser)]
#[command(
    name = "dogwatch",
    version,
    after_help = "Start with: dogwatch run claude -m \"fix the tests\"\nWith no agent and no key: dogwatch demo"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a session
    Run(Run),
    /// List the sessions, those that need a person first
    #[command(alias = "list")]
    Ls {
        /// Include stopped and old sessions
        #[arg(short, long)]
        all: bool,
        #[command(flatten)]
        listing: Listing,
    },
    /// Watch and answer all sessions, in this terminal
    Top,
    /// Serve the web dashboard and the API until Ctrl-C, and print its address
    Web {
        #[command(flatten)]
        options: crate::web::Options,
        /// Replace the token, which locks out every browser and script that has the old one
        #[arg(long)]
        new_token: bool,
    },
    /// Print one line for a tmux bar or a prompt
    Status,
    /// Show one session
    Show(One),
    /// Explain a session's state: the evidence, what was done, and what happens next
    Why(One),
    /// Queue a message, and print its id
    Send(Send),
    /// List a session's messages, with their status and replies
    Messages(One),
    /// Withdraw a queued message, or dismiss an unconfirmed one
    Unsend { id: Name },
    /// Wait until a session is in one of the given states
    Wait {
        name: Name,
        /// States, separated by commas. `idle` counts once no message is on its way
        #[arg(long, value_name = "S[,S...]", required = true)]
        state: Vec<String>,
        /// Give up after this long, with exit code 124
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        timeout: Option<Duration>,
    },
    /// Use the agent's own interface; Ctrl-\ detaches
    Attach { name: Name },
    /// Print the conversation
    Logs {
        name: Name,
        /// Keep printing as it grows
        #[arg(short, long)]
        follow: bool,
    },
    /// List all that waits for a person
    Inbox(Listing),
    /// Answer a permission request or a question
    Answer(Answer),
    /// Take agents' notifications out of the inbox
    Dismiss {
        #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<Name>,
        /// All of them
        #[arg(short, long)]
        all: bool,
    },
    /// Add, list, remove or import the teams that can be asked
    #[command(subcommand)]
    Team(TeamCommand),
    /// Ask a team's agent, and print its reply
    Ask(Ask),
    /// Show the lanes, and how many of them have a process
    Pool(Pool),
    /// Serve the teams' tools by MCP, on standard input and output
    Mcp {
        /// The team that it speaks for, outside a session
        #[arg(long = "as", value_name = "TEAM")]
        team: Option<Name>,
    },
    /// End the current turn, as Esc would
    Interrupt(Many),
    /// End the agent and its tools, and keep the conversation
    Stop(Many),
    /// Start a session again in the same conversation, or let a limited or capped one go on
    Resume(Relaunch),
    /// End the agent, and resume it
    Restart(Relaunch),
    /// End an idle agent to save its memory. A message or attach wakes it
    Sleep(Many),
    /// Have a found session looked after, without restarting it
    Adopt(Many),
    /// Go back to only watching an adopted session
    Release(Many),
    /// Say where the task stands. All but in_progress stop automatic prompts
    Mark {
        /// in_progress, blocked, user_review, agent_review or done
        status: String,
        /// The session [default: the one that this runs in]
        #[arg(long, value_name = "NAME")]
        session: Option<Name>,
        /// What a person should know
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Start a session whose conversation begins as a copy of this one's
    Fork(Fork),
    /// Give a session another name
    Rename { name: Name, new_name: String },
    /// Forget a session, and remove its worktree unless that holds work. The agent's own transcript stays
    Rm(Remove),
    /// Hold or release automatic resumes, healing and prompts. Agents keep running
    Auto {
        switch: Switch,
        /// Without a name, every session on the host, those started later too
        name: Option<Name>,
        #[command(flatten)]
        place: Place,
    },
    /// Show what recovery would do now, and change nothing
    Plan(Listing),
    /// Show each account's headroom and reset times
    Limits(Listing),
    /// Say what each session came to while you were away, and what to do next
    Digest {
        /// How far back to look: a duration such as 8h
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "24h")]
        since: Duration,
        #[command(flatten)]
        scope: Scope,
    },
    /// Show tokens and cost for each day and session
    Usage {
        /// From the start of the day that was this long ago
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "7d")]
        since: Duration,
        #[command(flatten)]
        scope: Scope,
    },
    /// Print the event log
    Events(Events),
    /// List, add or remove the other hosts, whose sessions and teams are NAME@HOST
    Hosts(Hosts),
    /// Control the daemon. Stopping it ends no agent
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Have systemd or launchd start the daemon after a reboot or a crash
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Try the notifiers of config.toml
    #[command(subcommand)]
    Notify(crate::commands::notify::NotifyCommand),
    /// Check or show config.toml
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Prove that an agent boots with these settings, and leave no process or session behind
    Smoke(Smoke),
    /// Check the installation, and say how to mend what is wrong
    Doctor(Format),
    /// Watch a crash, a wedge and a limit being dealt with, with scripted agents in a scratch home
    Demo {
        /// Show the web dashboard on living sessions, until Ctrl-C. Without --listen it takes any free port
        #[arg(long)]
        web: bool,
        /// How many of them
        #[arg(long, value_name = "N", default_value_t = 8, requires = "web", value_parser = clap::value_parser!(u16).range(..=500))]
        sessions: u16,
        #[command(flatten)]
        options: crate::web::Options,
    },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page, dogwatch.1
    Man,
    #[command(name = dogwatch_remote::ssh::BRIDGE, hide = true)]
    Bridge {
        #[command(subcommand)]
        command: Option<Bridge>,
    },
    #[command(name = dogwatch_agents::relay::COMMAND, hide = true)]
    Relay(crate::commands::relay::Relay),
    #[command(name = dogwatch_agents::scripted::COMMAND, hide = true)]
    ScriptedAgent {
        history: PathBuf,
        conversation: String,
        #[arg(long)]
        silent: bool,
    },
}
