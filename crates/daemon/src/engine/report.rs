//! Everything that background work tells the engine. `dispatch.rs` says where each report is taken.

use dogwatch_core::{Event, Fallback, MessageId, RefNews, SessionId};

use super::cron::PreparedJob;
use super::usage_counter::CountedUsage;
use super::watcher::FileChanges;
use crate::jobs::tasks::TaskReport;
use crate::notify::announcer::Attempt;
use crate::runner::report::RunReport;
use crate::workspace::pulls::ForgeReport;
use crate::workspace::removals::RemovalReport;

/// Nobody waits for a reply to a report.
pub enum Report {
    Run(RunReport),
    FilesChanged(FileChanges),
    /// The config file changed a moment ago, so an editor has had time to finish saving it.
    ConfigEdited,
    /// The time that the jobs wait for has come. It only has to wake the engine.
    Alarm,
    UsageCounted(CountedUsage),
    Notified(Attempt),
    Forge(ForgeReport),
    Removal(RemovalReport),
    Task(TaskReport),
    RefsRead(Vec<RefNews>),
    ScheduledJob(Box<PreparedJob>),
    Briefed {
        session: SessionId,
        handoff: u32,
        brief: Option<String>,
    },
    /// What is known of other hosts has changed, with these events to log.
    HostsChanged(Vec<Event>),

    // Effects that involve other sessions. They are queued, since a step has its session out of the table.
    RemoveWorktree(SessionId),
    Forget(SessionId),
    Brief(SessionId),
    OfferFallback(SessionId, Fallback),
    HandBack {
        lane: SessionId,
        ask: MessageId,
    },
}
