//! One launch of a session, from its start to whatever follows its end. It is stored with the session.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::delivery::{Control, Request, Resubmission};
use super::lifecycle::Phase;
use super::limits::CapState;
use super::liveness::{Doubt, Evidence};
use super::turn::{Obstacle, ReportedEnd};
use super::wedge::{Streak, Watch, Wedge};
use crate::model::{External, Message, ProcessId, PromptBox, Retry, RunNumber, Source};

/// One launch. All evidence lives here, so a new run starts with none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: RunNumber,
    /// Whether it continues the session's conversation.
    pub resumes: bool,
    pub automatic: bool,
    /// The launch grace counts from here: the launch, or the end of a dialog before the check-in.
    pub grace_from: Timestamp,
    pub holder: Option<ProcessId>,
    /// In place of a holder.
    #[serde(default)]
    #[serde(rename = "loose")]
    pub external: Option<External>,
    #[serde(default)]
    pub is_only_watched: bool,
    #[serde(default)]
    pub has_let_go: bool,
    pub agent: Option<ProcessId>,
    pub checked_in: Option<Timestamp>,
    /// A probe after the check-in found it alone in its conversation.
    pub vetted: bool,
    pub evidence: Evidence,
    /// The agent has been at work since its history last ended a turn.
    pub unsaved_work: bool,
    /// Since when it has worked on after its turn completed, without going idle.
    pub working_past_turn: Option<Timestamp>,
    /// Records were lost since its spool last said what it is doing, so it may have gone idle unheard.
    #[serde(default)]
    pub has_gap: bool,
    pub prompt_box: PromptBox,
    pub request: Option<Request>,
    pub control: Option<Control>,
    /// We interrupted this turn, so a prompt that it hands back is ours to clear.
    pub interrupted: bool,
    /// A copy of that prompt, so that its text is still known as ours if the message is closed meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub being_erased: Option<Box<Message>>,
    /// When the last turn ended, if by an interrupt that didn't come through dogwatch.
    #[serde(default)]
    pub unasked_interrupt_at: Option<Timestamp>,
    /// The last turn's failure, while only a person can get the next past it.
    pub obstacle: Option<Obstacle>,
    /// Since when the history has held a prompt that this run's agent knows nothing of.
    #[serde(rename = "stranger_seen")]
    pub foreign_prompt_seen: Option<Timestamp>,
    pub leaving: bool,
    /// Its process is stopped.
    pub suspended: bool,
    /// And no attached person did that.
    #[serde(default)]
    pub frozen: bool,
    /// The newest step is a prompt that isn't ours.
    #[serde(default)]
    pub has_bare_prompt: bool,
    #[serde(default)]
    pub has_been_served: bool,
    #[serde(default)]
    pub has_background_work: bool,
    /// The agent has armed its own continuation for the end of a limit.
    #[serde(default)]
    pub continues_by_itself: bool,
    #[serde(default)]
    pub shows_limit_menu: bool,
    /// With when the first of these refusals came.
    #[serde(default)]
    pub retry: Option<(Retry, Timestamp)>,
    #[serde(default)]
    pub is_plain: bool,
    /// A person's text was in its prompt box, which hasn't been seen empty since.
    #[serde(default)]
    pub had_draft: bool,
    /// When a draft left its box, or a message was typed into a plain program. It has only said idle since.
    #[serde(default)]
    pub typed_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resubmission: Option<Resubmission>,
    /// When the agent last turned to anything but idleness.
    #[serde(default)]
    pub stirred_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reported_end: Option<ReportedEnd>,
    /// Its process knows more of the conversation than its history does.
    #[serde(default)]
    pub has_unsaved_history: bool,
    /// Its conversation is under way, though the agent may have saved nothing under the copy's id yet.
    #[serde(default)]
    pub is_in_mended_copy: bool,
    /// A person has the vendor's own interface open, and what they type there is out of sight.
    #[serde(default)]
    pub has_client: bool,
    /// A person has its terminal before them.
    #[serde(default)]
    pub is_viewed: bool,
    #[serde(default)]
    pub knows_repeats: bool,
    /// The agent can't load a conversation, so no later run could go on with it.
    #[serde(default)]
    pub is_last: bool,
    #[serde(default)]
    pub unreadable_frames: u32,
    #[serde(default)]
    pub watch: Option<Watch>,
    #[serde(default)]
    pub wedge: Option<Wedge>,
    /// One for each caller of tools, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streaks: Vec<Streak>,
    #[serde(default)]
    #[serde(rename = "restraint")]
    pub cap_state: CapState,
    pub doubt: Option<Doubt>,
    pub phase: Phase,
}

impl Run {
    pub(crate) fn new(number: RunNumber, now: Timestamp) -> Self {
        Self {
            number,
            resumes: false,
            automatic: false,
            grace_from: now,
            holder: None,
            external: None,
            is_only_watched: false,
            has_let_go: false,
            agent: None,
            checked_in: None,
            vetted: false,
            evidence: Evidence::none(now),
            unsaved_work: false,
            working_past_turn: None,
            has_gap: false,
            prompt_box: PromptBox::Unseen,
            request: None,
            control: None,
            interrupted: false,
            being_erased: None,
            unasked_interrupt_at: None,
            obstacle: None,
            foreign_prompt_seen: None,
            leaving: false,
            suspended: false,
            frozen: false,
            has_bare_prompt: false,
            has_been_served: false,
            has_background_work: false,
            continues_by_itself: false,
            shows_limit_menu: false,
            retry: None,
            is_plain: false,
            had_draft: false,
            typed_at: None,
            resubmission: None,
            stirred_at: None,
            reported_end: None,
            has_unsaved_history: false,
            is_in_mended_copy: false,
            has_client: false,
            is_viewed: false,
            knows_repeats: false,
            is_last: false,
            unreadable_frames: 0,
            watch: None,
            wedge: None,
            streaks: Vec::new(),
            cap_state: CapState::default(),
            doubt: None,
            phase: Phase::Live,
        }
    }

    /// So it has no prompt box of its own, whatever interface a person uses.
    pub(crate) fn is_driven_by_protocol(&self) -> bool {
        self.evidence.claims.contains_key(&Source::Protocol)
    }

    pub fn awaits_launch(&self) -> bool {
        self.holder.is_none() && !self.was_found() && (self.external.is_none() || self.agent.is_none())
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }
}
