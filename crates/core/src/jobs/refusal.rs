//! Why a request about jobs is turned down.

use super::status::JobState;

/// Each is a whole sentence.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum JobRefusal {
    #[error("there is no job named {0:?}; `dogwatch jobs --all` lists them")]
    NoJob(String),
    #[error("no job was given")]
    NoneGiven,
    #[error("line {0}: {1}")]
    AtLine(u32, String),
    #[error("{0:?} can't be part of a branch's name: it can't hold `..`, or end in `.` or `.lock`")]
    NotForBranch(String),
    #[error("the name {0} is given twice")]
    NamedTwice(String),
    #[error("there is a job named {0} already; choose another name")]
    NameTaken(String),
    #[error("the prerequisite {0:?} is no job of this repository")]
    UnknownPrerequisite(String),
    #[error(
        "the prerequisite {job} is {state} in the batch {batch}, and a job can only wait for one of its own batch"
    )]
    OtherBatch { job: String, state: JobState, batch: String },
    #[error("these jobs wait for each other: {}", .0.join(" after "))]
    Cycle(Vec<String>),
    #[error("a batch takes {limit} jobs, and this would make {count}; put some in another with --batch")]
    TooMany { limit: usize, count: usize },
    #[error(
        "the batch {batch} starts from {base} until its jobs are accepted or cancelled; name another with --batch"
    )]
    OtherBase { batch: String, base: String },
    #[error("--parallel must be from 1 to {0}")]
    BadParallel(u32),
    #[error("the check must be a command of 1 to {0} bytes")]
    BadCheck(usize),
    #[error("a budget of {what} can't be enforced, since {agent} isn't known to report {what}{hint}")]
    Unreported { what: &'static str, agent: String, hint: &'static str },
    #[error("the job would start after the time to stop at")]
    StartsAfterStop,
    #[error("{job} is {state}, so it can't be {done}")]
    WrongState { job: String, state: JobState, done: &'static str },
    #[error("{0} is of a batch that is over; add its work again with `dogwatch job add`")]
    BatchReplaced(String),
    #[error("{0} has used up its budget; raise that with --max-tokens or --max-cost on `dogwatch job retry`")]
    JobBudget(String),
    #[error("no job is ready")]
    NoneReady,
    #[error("`commit` needs exactly one job")]
    CommitOfSeveral,
    #[error("{0} has changed since you looked at it")]
    Changed(String),
    #[error("jobs of the batch {0} are being accepted just now; try again when that is over")]
    Accepting(String),
    #[error("the batch {0} was started with no branch checked out; name one with --into")]
    NoTarget(String),
}

impl JobRefusal {
    /// Rather than about the state of the jobs.
    pub(crate) fn is_about_input(&self) -> bool {
        !matches!(
            self,
            Self::NameTaken(_)
                | Self::OtherBase { .. }
                | Self::WrongState { .. }
                | Self::BatchReplaced(_)
                | Self::JobBudget(_)
                | Self::NoneReady
                | Self::Changed(_)
                | Self::Accepting(_)
        )
    }
}
