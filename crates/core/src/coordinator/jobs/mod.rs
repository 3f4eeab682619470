//! What becomes of jobs. Every operation changes a copy of the table, lets `advance` do all that has become possible,
//! and commits the difference together with the sessions that it has started, prompted or stopped.
//!
//! | file | decides |
//! | --- | --- |
//! | `adding`, `importing`, `batches`, `dependencies`, `names` | Which jobs a request adds, to which batch, and under which names. |
//! | `schedules` | Whether a schedule adds a job. |
//! | `orders` | What a person's revise, retry, hold, release and cancel do. |
//! | `advance` | The order of the rules, and where a task's result goes. |
//! | `outlook` | When a step may leave out the jobs that are at rest. |
//! | `admission`, `accounts`, `budget`, `base` | Which job gets a slot, and why another waits. |
//! | `start` | What a job builds on, and the worktree that its agent gets. |
//! | `agent`, `prompts` | Starting, prompting and following a job's session, and in which words. |
//! | `verification`, `review` | Whether a claim that the work is done holds. |
//! | `merging` | What the batch's branch holds. |
//! | `acceptance` | What goes into the person's branch. |
//! | `status` | The state that everyone is shown. |

mod acceptance;
mod accounts;
mod adding;
mod admission;
mod advance;
mod agent;
mod base;
mod batches;
mod budget;
mod dependencies;
mod importing;
mod merging;
mod names;
mod orders;
mod outlook;
mod prompts;
mod review;
mod schedules;
mod start;
mod status;
mod step;
mod verification;

pub use self::acceptance::{AcceptJobs, Accepting, RefNews};
pub use self::adding::{AddJobs, AddedJobs, BatchChange, NewJob};
pub use self::advance::{AdvanceJobs, Advanced};
pub use self::orders::{JobControl, OrderJobs, PruneJob, ReviseJob};
pub use self::outlook::Outlook;
pub use self::schedules::{FireSchedule, ReviewSchedule, ScheduleNext};
