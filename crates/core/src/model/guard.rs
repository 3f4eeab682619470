//! The named reasons for which an automatic act is left undone.

use serde::{Deserialize, Serialize};

use super::mutation::{Mutation, broken};
use super::policy::Switch;
use super::words::words;

words! {
    Guard {
        AutoOff = "auto_off",
        DryRun = "dry_run",
        ExcludedDirectory = "excluded_directory",
        OutsideWindow = "outside_window",
        OpenElsewhere = "open_elsewhere",
        Superseded = "superseded",
        Remote = "remote",
        Deferred = "deferred",
        RetryCap = "retry_cap",
        ContinueCap = "continue_cap",
        NudgeCap = "nudge_cap",
        Parked = "parked",
        Reserve = "reserve",
        Draft = "draft",
        NotAdopted = "not_adopted",
        ManagedElsewhere = "managed_elsewhere",
        SettingsUnknown = "settings_unknown",
        Stopped = "stopped",
        DenialCap = "denial_cap",
    }
}

words! {
    /// What a guard can stand in the way of.
    Act {
        Resume = "resume",
        Prompt = "prompt",
        Interrupt = "interrupt",
        Restart = "restart",
        Deny = "deny",
    }
}

impl Guard {
    pub fn sentence(self, act: Act) -> &'static str {
        let under_resume = matches!(act, Act::Resume | Act::Restart);
        match self {
            Self::AutoOff if under_resume => "automatic resumes are off",
            Self::AutoOff if act == Act::Deny => "automatic acts are off",
            Self::AutoOff => "automatic prompts are off",
            Self::DryRun if under_resume => "it would be, but resumes are set to dry-run",
            Self::DryRun => "it would be, but recovery.continue is dry-run",
            Self::ExcludedDirectory => "its directory is in recovery.exclude",
            Self::OutsideWindow => "it died longer ago than recovery.window",
            Self::OpenElsewhere => "another process has opened the conversation",
            Self::Superseded => "another session has taken over its directory",
            Self::Remote => "it was started on another machine",
            Self::Deferred => "it will be shortly, since recovery.per_tick paces resumes",
            Self::RetryCap if under_resume => "recovery.max_attempts is used up",
            Self::RetryCap => "the provider has refused every one of many tries",
            Self::ContinueCap => "recovery.max_continues is used up",
            Self::NudgeCap => "recovery.max_nudges is used up",
            Self::DenialCap => "watch.max_denials is used up",
            Self::Parked => "its task is parked",
            Self::Reserve => "only recovery.reserve is left of the week's allowance",
            Self::Draft => "a person's text is in its prompt box",
            Self::NotAdopted => "it was found, and is only watched",
            Self::ManagedElsewhere => {
                "it was run by the agent's own daemon or another program, and is left to that"
            }
            Self::SettingsUnknown => "it ended before its flags and environment were seen",
            Self::Stopped => "it is not running, and nothing will start it",
        }
    }

    pub(crate) fn against_reaction(self) -> &'static str {
        match self {
            Self::AutoOff => "automatic acts are off",
            Self::DryRun => "this is a dry run",
            other => other.sentence(Act::Prompt),
        }
    }

    pub(crate) fn first(guards: impl IntoIterator<Item = (Self, bool)>) -> Option<Self> {
        guards
            .into_iter()
            .find_map(|(guard, applies)| (applies && !broken(Mutation::Ignore(guard))).then_some(guard))
    }
}

impl Act {
    pub(crate) fn undone(self) -> &'static str {
        match self {
            Self::Resume => "not resumed",
            Self::Prompt => "not prompted",
            Self::Interrupt => "not interrupted",
            Self::Restart => "not restarted",
            Self::Deny => "not denied",
        }
    }
}

impl Switch {
    pub(crate) fn guard(self) -> Option<Guard> {
        match self {
            Self::Off => Some(Guard::AutoOff),
            Self::DryRun => Some(Guard::DryRun),
            Self::On => None,
        }
    }
}
