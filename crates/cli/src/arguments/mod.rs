//! The command line. Its comments are the help text.

mod hosts;
mod teams;
mod worktrees;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::Timestamp;

pub use self::hosts::{Bridge, Hosts, HostsCommand, Listing, Place};
pub use self::teams::{Ask, NewTeam, Pool, TeamCommand};
pub use self::worktrees::{Isolation, Remove};
use crate::amount;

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
    Answer {
        name: Name,
        /// allow, deny, an option, or your own text
        #[arg(value_name = "allow|deny|TEXT")]
        answer: String,
        /// Refuse unless this is still the pending request
        #[arg(long, value_name = "ID")]
        request: Option<String>,
    },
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
    #[command(name = dogwatch_daemon::hosts::ssh::BRIDGE, hide = true)]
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

#[derive(Args)]
pub struct Launch {
    /// claude, codex, opencode, gemini, acp, command, or a profile from the config
    pub agent: String,
    /// Where the agent works [default: here]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Drive the agent by protocol, with no terminal
    #[arg(long)]
    pub headless: bool,
    /// Set a variable for the agent, on top of this environment
    #[arg(long, value_name = "K=V", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Set a [watch] or [recovery] key for this session, such as watch.wedge_after=1h
    #[arg(long, value_name = "KEY=VALUE", value_parser = variable)]
    pub set: Vec<(String, String)>,
    /// Passed to the agent. For acp and command, the program itself
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct Smoke {
    #[command(flatten)]
    pub launch: Launch,
    /// Also prove one real turn, which costs tokens
    #[arg(long)]
    pub turn: bool,
}

#[derive(Args)]
pub struct Opening {
    /// Print the name and return, without attaching
    #[arg(short, long)]
    pub detach: bool,
    /// The first message, or - for standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub launch: Launch,
    /// The session's name [default: the directory's]
    #[arg(short, long)]
    pub name: Option<String>,
    /// Start it on this SSH host, with that host's environment, and by default in its home folder
    #[arg(long, value_name = "HOST")]
    pub host: Option<Name>,
    #[command(flatten)]
    pub opening: Opening,
    #[command(flatten)]
    pub isolation: Isolation,
    /// Nudge the agent whenever it stops, until it marks its task done or parked
    #[arg(long)]
    pub until_done: bool,
    /// Give the agent dogwatch's MCP server [default: if there are teams, or with --until-done]
    #[arg(long, overrides_with = "no_mcp")]
    pub mcp: bool,
    /// Never give it that server
    #[arg(long)]
    pub no_mcp: bool,
    /// The higher goes first after a limit or a reboot
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub priority: i32,
    /// Stop the session then: 07:00, 7am, a date and time, or a duration such as 8h
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub stop_at: Option<Timestamp>,
    #[command(flatten)]
    pub caps: Caps,
    /// Print what would be launched and injected, and start no session
    #[arg(long)]
    pub dry_run: bool,
}

/// A session that reaches one is held, and asks for a person.
#[derive(Args, Clone, Copy)]
pub struct Caps {
    /// Hold the session once it has used this many tokens, in and out, such as 2M; or none
    #[arg(long, value_name = "N", value_parser = amount::tokens)]
    max_tokens: Option<u64>,
    /// Hold the session once its vendor reports this many US dollars; or none
    #[arg(long, value_name = "USD", value_parser = amount::dollars)]
    max_cost: Option<f64>,
    /// Pause the session once it and its tools hold this much memory, such as 4G; or none
    #[arg(long, value_name = "SIZE", value_parser = amount::bytes)]
    max_memory: Option<u64>,
}

impl From<Caps> for dogwatch_api::Caps {
    fn from(Caps { max_tokens, max_cost, max_memory }: Caps) -> Self {
        Self { max_tokens, max_cost_usd: max_cost, max_memory }
    }
}

#[derive(Args)]
pub struct Fork {
    pub session: Name,
    /// The new session's name [default: SESSION-fork]
    #[arg(short, long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub opening: Opening,
}

#[derive(Args)]
pub struct Scope {
    /// Only this session
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Send {
    pub name: Name,
    /// The message, or - for standard input. Put -- before one that starts with a dash
    #[arg(value_name = "TEXT|-")]
    pub text: String,
    /// Your own key for it. Sending the same key again queues nothing new
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// Wait for the reply, and print that
    #[arg(short, long)]
    pub wait: bool,
    /// Stop waiting after this long, with exit code 124. The work goes on
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub struct Events {
    /// Only this session's
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Only those of the last DURATION
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub since: Option<Duration>,
    /// Keep printing as they happen
    #[arg(short, long)]
    pub follow: bool,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct One {
    pub name: Name,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Many {
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    pub names: Vec<Name>,
    /// Every session on this host that this applies to
    #[arg(short, long)]
    pub all: bool,
}

#[derive(Args)]
pub struct Relaunch {
    #[command(flatten)]
    pub sessions: Many,
    /// Give the agent this shell's environment, as after changing a key. What --env set stays
    #[arg(long)]
    pub refresh_env: bool,
    #[command(flatten)]
    pub caps: Caps,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    Off,
    On,
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Start it in the background, unless it runs
    Start,
    /// Stop it. Agents run on, unwatched
    Stop,
    /// Replace it, as after an upgrade
    Restart,
    /// Run it in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
        #[arg(long, hide = true, requires = "detached")]
        orphan: bool,
        #[arg(long, hide = true, conflicts_with = "detached")]
        service: bool,
    },
    /// Say whether it runs; exit code 1 if not
    Status(Format),
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Install and start the service. It takes over from a running daemon, and ends no agent
    Install {
        /// Print the file and the commands, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove the service. Agents keep running
    Uninstall {
        /// Print what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Say whether the file is valid
    Check,
    /// Print the settings, defaults included
    Show,
    /// Print its JSON schema
    Schema,
}

/// A session's name or a message's id. An unset shell variable makes an empty one.
#[derive(Clone)]
pub struct Name(String);

impl std::str::FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Some(text.trim())
            .filter(|text| !text.is_empty())
            .map(|text| Self(text.to_owned()))
            .ok_or("it is empty")
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A bare number is seconds, as for `timeout` and `sleep`.
fn duration(text: &str) -> Result<Duration, String> {
    let unit = if text.trim().parse::<f64>().is_ok_and(f64::is_finite) { "s" } else { "" };
    dogwatch_daemon::config::parse_duration(&format!("{}{unit}", text.trim()))
}

fn moment(text: &str) -> Result<Timestamp, String> {
    crate::moment::parse(text, Timestamp::now(), &jiff::tz::TimeZone::system())
}

fn variable(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().to_owned(), value.to_owned())),
        _ => Err("write it as NAME=VALUE".to_owned()),
    }
}
