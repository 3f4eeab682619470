//! What the nights of jobs must reach between them, so that no check passes for want of a case.

use std::collections::BTreeSet;

use dogwatch_core::{JobReason, JobState};

use super::faults::{FAULTS, Fault};
use super::person::{DEEDS, Deed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Fault(Fault),
    Deed(Deed),
    Status(JobState, Option<JobReason>),
    SeveralBatches,
    BatchReplaced,
    SeveralPrerequisites,
    BaseMended,
    AgentChanged,
    ConflictResolved,
    RedMerge,
    Rebuild,
    RebuildFailed,
    AcceptAfterMove,
    AcceptOvertaken,
    CheckWithdrawn,
    TaskRepeated,
    PromptLost,
    SessionRemoved,
    DeathBetweenCommitAndAct,
    AllFinished,
}

pub fn missed(reached: &BTreeSet<Reached>) -> Vec<Reached> {
    use JobReason::{After, BaseFailing, Budget, Limit, Question, Slot, Time};
    use Reached::{
        AcceptAfterMove, AcceptOvertaken, AgentChanged, AllFinished, BaseMended, BatchReplaced,
        CheckWithdrawn, ConflictResolved, DeathBetweenCommitAndAct, PromptLost, Rebuild, RebuildFailed,
        RedMerge, SessionRemoved, SeveralBatches, SeveralPrerequisites, Status, TaskRepeated,
    };
    let mut wanted = vec![
        SeveralBatches,
        BatchReplaced,
        SeveralPrerequisites,
        BaseMended,
        AgentChanged,
        ConflictResolved,
        RedMerge,
        Rebuild,
        RebuildFailed,
        AcceptAfterMove,
        AcceptOvertaken,
        CheckWithdrawn,
        TaskRepeated,
        PromptLost,
        SessionRemoved,
        DeathBetweenCommitAndAct,
        AllFinished,
    ];
    wanted.extend(FAULTS.iter().copied().map(Reached::Fault));
    wanted.extend(DEEDS.iter().copied().map(Reached::Deed));
    for &state in JobState::ALL {
        let reasons = match state {
            JobState::Waiting => [After, Slot, Limit, Time, Budget, BaseFailing].map(Some).to_vec(),
            // No agent of the model asks a question.
            JobState::NeedsYou => {
                let calls =
                    JobReason::ALL.iter().filter(|it| ![After, Slot, Limit, Time, Question].contains(it));
                calls.copied().map(Some).collect()
            }
            _ => vec![None],
        };
        wanted.extend(reasons.into_iter().map(|reason| Status(state, reason)));
    }
    wanted.retain(|wanted| !reached.contains(wanted));
    wanted
}
