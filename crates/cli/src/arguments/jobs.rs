//! The commands about jobs. Their comments are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use dogwatch_config::amount;
use jiff::Timestamp;

use super::values::{Name, duration, moment};
use super::{Format, Place};

#[derive(Subcommand)]
pub enum JobCommand {
    /// Add a job for the repository here, and print its name
    ///
    /// An agent does it on a branch and in a worktree of its own. Once the agent says that it is done,
    /// dogwatch commits the work and runs your check, and a failure goes back to the agent. Your own branch
    /// changes only with `job accept`.
    Add(Box<AddJob>),
    /// Add many jobs, from a checklist, JSON lines or a forge's issues
    ///
    /// In a Markdown checklist each open item, such as `- [ ] parser: read dates (after lexer)`, is a job,
    /// and what is indented under it is its detail. A JSON line has `text`, and optionally `name`, `after`
    /// and `priority`. All are added or none, up to 10,000 jobs and 4 MiB. Importing again adds only what
    /// is new.
    Import(Box<ImportJobs>),
    /// Show a job's state, text and evidence
    Show {
        #[command(flatten)]
        job: OneJob,
        #[command(flatten)]
        format: Format,
    },
    /// Print a job's own changes, without those of its prerequisites
    ///
    /// Written to a file or a pipe, it is a patch for `git apply`.
    Diff(OneJob),
    /// Print the output of a job's last check
    Log(OneJob),
    /// Wait until nothing more can happen without you
    ///
    /// It exits with 0 if the jobs are all ready or accepted, and otherwise with 1.
    Wait {
        /// The jobs [default: all that are open on the host]
        #[arg(value_name = "JOB")]
        jobs: Vec<Name>,
        /// Give up after this long, with exit code 124
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        timeout: Option<Duration>,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },
    /// Send a job back to its agent with your feedback
    ///
    /// The agent continues the same conversation, and the new commit is checked again.
    Revise {
        #[command(flatten)]
        job: OneJob,
        /// What to change, or - for standard input. Put -- before a text that starts with a dash
        #[arg(value_name = "TEXT|-")]
        text: String,
    },
    /// Take up jobs that need you again, optionally with a new budget or check
    Retry(ChangeJobs),
    /// Keep jobs from starting until you release them
    Hold(ManyJobs),
    /// Let held jobs start, optionally with a new budget or check
    Release(ChangeJobs),
    /// Give up on jobs. Their work stays on their own branches
    Cancel(ManyJobs),
    /// Merge ready jobs and their prerequisites into your branch
    ///
    /// If your branch has moved, the result is checked first. Uncommitted changes are never overwritten.
    Accept(Accept),
    /// Remove the worktrees, branches and sessions of accepted jobs
    Prune {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub struct AddJob {
    /// What the agent is to do, or - for standard input
    #[arg(value_name = "TEXT|-")]
    pub text: String,
    /// The job's name [default: from its first words]
    #[arg(short, long)]
    pub name: Option<Name>,
    /// Start only once these jobs are ready, and from their code
    #[arg(long, value_name = "JOB[,JOB...]", value_delimiter = ',')]
    pub after: Vec<Name>,
    #[command(flatten)]
    pub options: JobOptions,
}

#[derive(Args)]
pub struct ImportJobs {
    /// A Markdown checklist or JSON lines, or - for standard input
    #[arg(value_name = "FILE|-", required_unless_present = "label", conflicts_with = "label")]
    pub file: Option<PathBuf>,
    /// Take the open issues with this label that somebody with write access opened or labelled
    #[arg(long)]
    pub label: Option<Name>,
    /// Make each job depend on the one before it
    #[arg(long)]
    pub in_order: bool,
    #[command(flatten)]
    pub options: JobOptions,
}

#[derive(Args)]
pub struct JobOptions {
    /// Agents or profiles. A job goes to the first whose account is not limited [default: claude]
    #[arg(long, value_name = "AGENT[,AGENT...]", value_delimiter = ',')]
    pub agent: Vec<Name>,
    /// A shell command that exits with 0 if a commit is good, such as 'cargo test'. It runs the agent's code
    /// with your rights, outside the agent's sandbox [default: the project's `check` in the config]
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<Name>,
    /// Have this agent or profile review each commit that passes the check
    #[arg(long, value_name = "AGENT")]
    pub review: Option<Name>,
    /// The batch to join. Its jobs share a base commit, a budget and the branch dogwatch/NAME [default: jobs]
    #[arg(long, value_name = "NAME")]
    pub batch: Option<Name>,
    /// The commit that a new batch starts from [default: the current one]
    #[arg(long, value_name = "REF")]
    pub base: Option<Name>,
    /// Jobs with a higher priority start first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// Don't start until `job release`
    #[arg(long)]
    pub hold: bool,
    /// Don't start before a time such as 11pm or "2027-01-31 23:00", or a duration from now
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub at: Option<Timestamp>,
    /// A directory in the repository [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Run the agent without its terminal interface
    #[arg(long)]
    pub headless: bool,
    /// Do the work on this SSH host, by default in the same folder under the home there
    #[arg(long, value_name = "HOST")]
    pub host: Option<Name>,
    #[command(flatten)]
    pub budget: Budget,
    /// Check everything and show the jobs, but add none
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub format: Format,
    /// The agent's own arguments. Unless they or its profile set permissions, it runs as with --unattended
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Budget {
    /// Each job's cap on input and output tokens over all its rounds, such as 2M or none
    #[arg(long, value_name = "N", value_parser = amount::tokens)]
    max_tokens: Option<u64>,
    /// Each job's cap on reported cost in US dollars, such as 5 or none
    #[arg(long, value_name = "USD", value_parser = amount::dollars)]
    max_cost: Option<f64>,
    /// Pause a job's agent and its tools at this much memory, such as 4G or none
    #[arg(long, value_name = "SIZE", value_parser = amount::bytes)]
    max_memory: Option<u64>,
    /// How many of the batch's jobs work at once [default: jobs.parallel in the config]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    parallel: Option<u32>,
    /// The whole batch's budget of tokens, such as 200M or none
    #[arg(long, value_name = "N", value_parser = amount::tokens)]
    batch_tokens: Option<u64>,
    /// The whole batch's budget of reported cost in US dollars, such as 50 or none
    #[arg(long, value_name = "USD", value_parser = amount::dollars)]
    batch_cost: Option<f64>,
    /// Stop the batch's agents at a time such as 7am or a duration from now, and start no more
    #[arg(long, value_name = "TIME", value_parser = moment)]
    stop_at: Option<Timestamp>,
}

#[derive(Args)]
pub struct OneJob {
    #[arg(value_name = "JOB")]
    pub name: Name,
    #[command(flatten)]
    pub place: Place,
}

#[derive(Args)]
pub struct ManyJobs {
    #[arg(value_name = "JOB", required_unless_present = "all")]
    pub jobs: Vec<Name>,
    /// Every job that this applies to, in any repository
    #[arg(long, conflicts_with = "jobs")]
    pub all: bool,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct ChangeJobs {
    /// Replace the jobs' check. It runs the agent's code with your rights, outside the agent's sandbox
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<Name>,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub many: ManyJobs,
    /// Move the whole batch to a later commit, such as your branch. Conflicts go back to the agents
    #[arg(long, value_name = "REF")]
    pub base: Option<Name>,
}

#[derive(Args)]
pub struct Accept {
    #[arg(value_name = "JOB", required_unless_present = "all", conflicts_with = "all")]
    pub jobs: Vec<Name>,
    /// Accept the ready jobs of the repository here, or of all repositories if you are in none
    #[arg(short, long)]
    pub all: bool,
    /// Push each job's branch and open a pull request, and merge nothing
    #[arg(long)]
    pub pr: bool,
    /// The branch to merge into [default: the one that the batch was started from]
    #[arg(long, value_name = "BRANCH")]
    pub into: Option<Name>,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

impl Budget {
    pub fn for_each_job(self) -> dogwatch_api::Caps {
        dogwatch_api::Caps {
            max_tokens: self.max_tokens,
            max_cost_usd: self.max_cost,
            max_memory: self.max_memory,
        }
    }

    pub fn for_batch(self) -> dogwatch_api::BatchChange {
        let Self { parallel, batch_tokens, batch_cost, stop_at, .. } = self;
        dogwatch_api::BatchChange { parallel, batch_tokens, batch_cost_usd: batch_cost, stop_at }
    }
}
