//! Jobs and batches, as they are stored. The coordinator's `jobs/` decides what becomes of them.

mod batch;
mod ids;
mod job;
mod policy;
mod refusal;
mod schedule;
mod status;
mod table;
mod task;

pub use batch::{Acceptance, BaseCheck, Batch, BatchOptions, DEFAULT_BATCH, Merge, MergeProgress};
pub use ids::{BatchId, Commit, JobId, SettingsId, TaskId};
pub use job::{
    CheckRecord, JOB_BRANCHES, Job, JobAgent, JobOptions, JobSession, JobStage, JobStart, ReviewRecord,
};
pub use policy::JobPolicy;
pub use refusal::JobRefusal;
pub use schedule::ScheduleRecord;
pub(crate) use schedule::ScheduleTurn;
pub(crate) use status::{AUTO_IS_OFF, NO_START, OUT_OF_TOKENS};
pub use status::{CheckResult, JobFlag, JobReason, JobState, JobStatus};
pub use table::Jobs;
pub use task::{CheckEnd, DiffStat, LONGEST_LOG_TAIL, MOST_FILES, OpenTask, Snapshot, Task, TaskResult};

/// In one batch.
pub const MOST_JOBS: usize = 10_000;
