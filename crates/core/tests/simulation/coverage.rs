//! What the nights must reach between them, so that no check passes for want of a case.

use std::collections::BTreeSet;

use dogwatch_core::{Event, Guard, MessageStatus, Reason, Remedy, State};

use crate::faults::{FAULTS, Fault};
use crate::person::{DEEDS, Deed};
use crate::slash_commands::{COMMANDS, Kind};

/// Declares an enum and the list of its variants.
macro_rules! kinds {
    ($name:ident in $list:ident { $($variant:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($variant,)*
        }

        pub const $list: &[$name] = &[$($name::$variant),*];
    };
}
pub(crate) use kinds;

pub type Coverage = BTreeSet<Reached>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Fault(Fault),
    Deed(Deed),
    Command(Kind),
    State(State),
    Reason(Reason),
    Guard(Guard),
    Remedy(Remedy),
    Message(MessageStatus),
    Release,
    Waking,
    Gap,
    AgentContinuedByItself,
    PromptHandedBack,
    WriteRepeated,
    WriteDeclined,
    DeathBetweenCommitAndAct,
    DraftSent,
    DraftForgotten,
    AnswerSwallowed,
    Denial,
    Pause,
    SessionRemoved,
    WorktreeRemoved,
    Handoff,
    FallbackToAgent,
    FallbackToModel,
}

/// The model has nothing that would bring these about.
const OUT_OF_REACH: &[Reached] = &[
    Reached::State(State::Alive),
    Reached::Guard(Guard::Remote),
    Reached::Reason(Reason::Remote),
    Reached::Reason(Reason::Question),
    Reached::Guard(Guard::NotAdopted),
    Reached::Guard(Guard::ManagedElsewhere),
    Reached::Guard(Guard::SettingsUnknown),
    Reached::Reason(Reason::PaneGone),
    Reached::Reason(Reason::Merged),
    Reached::Guard(Guard::Stopped),
    Reached::Reason(Reason::FolderMissing),
    Reached::Reason(Reason::EvidenceDisagrees),
    Reached::Reason(Reason::NoEvidence),
    Reached::Reason(Reason::UnknownScreen),
    Reached::Reason(Reason::StopAt),
    Reached::Reason(Reason::Evicted),
    Reached::Reason(Reason::PoolFull),
    Reached::Reason(Reason::SeveralConversations),
    Reached::Reason(Reason::Finished),
    Reached::Reason(Reason::NotResumable),
    Reached::Reason(Reason::RecordsLost),
    Reached::Reason(Reason::LaunchFailed),
    Reached::Reason(Reason::TranscriptGone),
];

pub fn note(coverage: &mut Coverage, event: &Event) {
    coverage.extend(match *event {
        Event::State { state, reason, .. } => {
            return coverage.extend(reason.map(Reached::Reason).into_iter().chain([Reached::State(state)]));
        }
        Event::Skipped { reason, .. } => Some(Reached::Guard(reason)),
        Event::Healing { remedy } => Some(Reached::Remedy(remedy)),
        Event::Message { status, .. } => Some(Reached::Message(status)),
        Event::Released => Some(Reached::Release),
        Event::Woken => Some(Reached::Waking),
        Event::Gap { records: 1.. } => Some(Reached::Gap),
        _ => None,
    });
}

pub fn missed(coverage: &Coverage) -> Vec<Reached> {
    let mut wanted = vec![
        Reached::Release,
        Reached::Waking,
        Reached::Gap,
        Reached::AgentContinuedByItself,
        Reached::PromptHandedBack,
        Reached::WriteRepeated,
        Reached::WriteDeclined,
        Reached::DeathBetweenCommitAndAct,
        Reached::DraftSent,
        Reached::DraftForgotten,
        Reached::AnswerSwallowed,
        Reached::Denial,
        Reached::Pause,
        Reached::SessionRemoved,
        Reached::WorktreeRemoved,
        Reached::Handoff,
        Reached::FallbackToAgent,
        Reached::FallbackToModel,
    ];
    wanted.extend(FAULTS.iter().copied().map(Reached::Fault));
    wanted.extend(DEEDS.iter().copied().map(Reached::Deed));
    wanted.extend(COMMANDS.iter().copied().map(Reached::Command));
    wanted.extend(State::ALL.iter().copied().map(Reached::State));
    wanted.extend(Reason::ALL.iter().copied().map(Reached::Reason));
    wanted.extend(Guard::ALL.iter().copied().map(Reached::Guard));
    wanted.extend(Remedy::ALL.iter().copied().map(Reached::Remedy));
    wanted.extend(MessageStatus::ALL.iter().copied().map(Reached::Message));
    wanted.retain(|wanted| !coverage.contains(wanted) && !OUT_OF_REACH.contains(wanted));
    wanted
}
