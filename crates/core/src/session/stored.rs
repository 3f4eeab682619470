//! A session as the database holds it.
//!
//! These names are a released format, so they stay when those of the model change. A test pins them, with those
//! of every type inside. A new field needs a default, so that older rows still open.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::adoption::{RunAdoption, SessionAdoption};
use super::delivery::{Control, Counters, Request, Resubmission, RunDelivery, SessionDelivery};
use super::family::Family;
use super::handoff::SessionHandoff;
use super::history::{Glance, ReportedEnd, RunHistory, SessionHistory};
use super::lane::Lane;
use super::lifecycle::SessionLifecycle;
use super::limits::{Allowance, CapState, Limit, RunLimits, SessionLimits, Unpriced};
use super::liveness::{Doubt, RunLiveness};
use super::ownership::{SessionOwnership, Stall};
use super::recovery::SessionRecovery;
use super::run::{Capabilities, Run};
use super::state::{Degradation, Session, SessionOptions, Spec};
use super::wedge::{Escalation, RunWedge, SessionWedge, Streak, Watch, Wedge};
use super::work::{
    DenialTimer, FollowUp, Marking, Obstacle, Prompting, RunWork, SessionWork, Unfinished, WithdrawnPrompt,
};
use super::workspace::{Removal, SessionWorkspace, Tracking};
use crate::model::{
    AttachedFile, Backlog, Cause, ConversationId, Evidence, External, Goal, Guard, Message, Origin, Pane,
    Phase, ProcessId, PromptBox, Retry, RunNumber, SessionId, Status, Turn, Usage, WorkStatus,
};

/// Raised when an older release could no longer act safely on a row, though it could parse it.
pub const SESSION_FORMAT: u32 = 1;

/// Its messages are rows of their own.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredSession {
    #[serde(default)]
    pub format: u32,
    pub(crate) id: SessionId,
    pub(crate) name: String,
    pub(crate) created_at: Timestamp,
    pub(crate) spec: Spec,
    #[serde(default)]
    pub(crate) origin: Origin,
    #[serde(default)]
    pub(crate) pane: Option<Pane>,
    #[serde(default)]
    pub(crate) lacks_settings: bool,
    #[serde(default)]
    pub(crate) orders: SessionOptions,
    #[serde(default)]
    pub(crate) lane: Option<Lane>,
    #[serde(default, skip_serializing_if = "Family::is_empty")]
    pub(crate) family: Family,
    #[serde(default)]
    pub(crate) host: Option<String>,
    #[serde(default)]
    pub(crate) account: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    pub(crate) conversation: Option<ConversationId>,
    #[serde(default)]
    pub(crate) forks: Option<ConversationId>,
    pub(crate) has_history: bool,
    pub(crate) turn: Turn,
    pub(crate) status: Status,
    pub(crate) degraded: Option<Cause>,
    #[serde(default)]
    pub(crate) degraded_at: Option<Timestamp>,
    pub(crate) task: WorkStatus,
    #[serde(default)]
    pub(crate) marking: Option<Marking>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) follow_up: Option<FollowUp>,
    pub(crate) usage: Usage,
    #[serde(default)]
    pub(crate) unpriced: Unpriced,
    #[serde(default)]
    pub(crate) backlog: Backlog,
    #[serde(default)]
    pub(crate) last_reply: Option<String>,
    #[serde(default)]
    pub(crate) glance: Glance,
    pub(crate) goal: Goal,
    pub(crate) auto: bool,
    pub(crate) attempts: u32,
    #[serde(default)]
    pub(crate) resumed_at: Vec<Timestamp>,
    #[serde(default)]
    pub(crate) rung: Option<Escalation>,
    #[serde(default)]
    pub(crate) prompting: StoredPrompting,
    #[serde(default)]
    pub(crate) denials: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stall: Option<Stall>,
    #[serde(default)]
    pub(crate) limit: Option<Limit>,
    #[serde(default)]
    pub(crate) served_at: Option<Timestamp>,
    #[serde(default)]
    pub(crate) allowance: Allowance,
    #[serde(default, skip_serializing_if = "Tracking::is_empty")]
    pub(crate) tracking: Tracking,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) removal: Option<Removal>,
    #[serde(default, skip_serializing_if = "SessionHandoff::is_empty")]
    pub(crate) handoff: SessionHandoff,
    pub(crate) run: StoredRun,
    pub(crate) counters: Counters,
}

/// The newest run.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoredRun {
    pub(crate) number: RunNumber,
    pub(crate) resumes: bool,
    pub(crate) automatic: bool,
    pub(crate) grace_from: Timestamp,
    pub(crate) holder: Option<ProcessId>,
    #[serde(default)]
    pub(crate) loose: Option<External>,
    #[serde(default)]
    pub(crate) is_only_watched: bool,
    #[serde(default)]
    pub(crate) has_let_go: bool,
    pub(crate) agent: Option<ProcessId>,
    pub(crate) checked_in: Option<Timestamp>,
    pub(crate) vetted: bool,
    pub(crate) evidence: Evidence,
    pub(crate) unsaved_work: bool,
    pub(crate) working_past_turn: Option<Timestamp>,
    #[serde(default)]
    pub(crate) has_gap: bool,
    pub(crate) prompt_box: PromptBox,
    pub(crate) request: Option<Request>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request_closed_at: Option<Timestamp>,
    pub(crate) control: Option<Control>,
    pub(crate) interrupted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) being_erased: Option<Box<Message>>,
    #[serde(default)]
    pub(crate) unasked_interrupt_at: Option<Timestamp>,
    pub(crate) obstacle: Option<Obstacle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) denial_timer: Option<DenialTimer>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_unexplained_denial: bool,
    pub(crate) stranger_seen: Option<Timestamp>,
    pub(crate) leaving: bool,
    pub(crate) suspended: bool,
    #[serde(default)]
    pub(crate) frozen: bool,
    #[serde(default)]
    pub(crate) has_bare_prompt: bool,
    #[serde(default)]
    pub(crate) has_been_served: bool,
    #[serde(default)]
    pub(crate) has_background_work: bool,
    #[serde(default)]
    pub(crate) continues_by_itself: bool,
    #[serde(default)]
    pub(crate) shows_limit_menu: bool,
    #[serde(default)]
    pub(crate) retry: Option<(Retry, Timestamp)>,
    #[serde(default)]
    pub(crate) is_plain: bool,
    #[serde(default)]
    pub(crate) had_draft: bool,
    #[serde(default)]
    pub(crate) typed_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) resubmission: Option<Resubmission>,
    #[serde(default)]
    pub(crate) stirred_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reported_end: Option<ReportedEnd>,
    #[serde(default)]
    pub(crate) has_unsaved_history: bool,
    #[serde(default)]
    pub(crate) is_in_mended_copy: bool,
    #[serde(default)]
    pub(crate) has_client: bool,
    #[serde(default)]
    pub(crate) is_viewed: bool,
    #[serde(default)]
    pub(crate) knows_repeats: bool,
    #[serde(default)]
    pub(crate) is_last: bool,
    #[serde(default)]
    pub(crate) unreadable_frames: u32,
    #[serde(default)]
    pub(crate) watch: Option<Watch>,
    #[serde(default)]
    pub(crate) wedge: Option<Wedge>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) streaks: Vec<Streak>,
    #[serde(default)]
    pub(crate) restraint: CapState,
    pub(crate) doubt: Option<Doubt>,
    pub(crate) phase: Phase,
}

/// The state of dogwatch's own prompts.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredPrompting {
    pub(crate) continues: u32,
    pub(crate) nudges: u32,
    pub(crate) nudged: bool,
    pub(crate) mark_in_reply: Option<WorkStatus>,
    pub(crate) withdrawn: Option<Arc<str>>,
    pub(crate) withdrawn_used_tools: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) withdrawn_attachments: Vec<AttachedFile>,
    pub(crate) pause_from: Option<Timestamp>,
    pub(crate) held: Option<Guard>,
    pub(crate) unfinished: Option<Unfinished>,
}

impl From<&Session> for StoredSession {
    fn from(session: &Session) -> Self {
        Self {
            format: SESSION_FORMAT,
            id: session.id.clone(),
            name: session.name.clone(),
            created_at: session.created_at,
            spec: session.spec.clone(),
            origin: session.origin(),
            pane: session.pane().cloned(),
            lacks_settings: session.lacks_settings(),
            orders: session.options.clone(),
            lane: session.lane.clone(),
            family: session.family.clone(),
            host: session.host.clone(),
            account: session.account.clone(),
            model: session.model().map(str::to_owned),
            conversation: session.conversation().cloned(),
            forks: session.forks().cloned(),
            has_history: session.has_history(),
            turn: session.turn().clone(),
            status: session.status.clone(),
            degraded: session.degraded().cloned(),
            degraded_at: session.degraded_at(),
            task: session.task(),
            marking: session.marking().cloned(),
            follow_up: session.follow_up().cloned(),
            usage: session.usage(),
            unpriced: session.unpriced(),
            backlog: session.backlog().clone(),
            last_reply: session.last_reply().map(str::to_owned),
            glance: session.glance().clone(),
            goal: session.goal(),
            auto: session.auto(),
            attempts: session.attempts(),
            resumed_at: session.resumed_at().to_vec(),
            rung: session.escalation(),
            prompting: session.prompting().into(),
            denials: session.denials(),
            stall: session.stall(),
            limit: session.limit().cloned(),
            served_at: session.served_at(),
            allowance: session.allowance(),
            tracking: session.tracking().clone(),
            removal: session.removal().cloned(),
            handoff: session.handoff.clone(),
            run: (&session.run).into(),
            counters: session.counters(),
        }
    }
}

impl From<&Run> for StoredRun {
    fn from(run: &Run) -> Self {
        Self {
            number: run.number,
            resumes: run.resumes,
            automatic: run.automatic,
            grace_from: run.grace_from(),
            holder: run.holder.clone(),
            loose: run.external.clone(),
            is_only_watched: run.is_only_watched(),
            has_let_go: run.has_let_go(),
            agent: run.agent.clone(),
            checked_in: run.checked_in(),
            vetted: run.is_vetted(),
            evidence: run.evidence().clone(),
            unsaved_work: run.unsaved_work(),
            working_past_turn: run.working_past_turn(),
            has_gap: run.has_gap(),
            prompt_box: run.prompt_box(),
            request: run.request().cloned(),
            request_closed_at: run.request_closed_at(),
            control: run.control().cloned(),
            interrupted: run.interrupted(),
            being_erased: run.being_erased().cloned().map(Box::new),
            unasked_interrupt_at: run.unasked_interrupt_at(),
            obstacle: run.obstacle().cloned(),
            denial_timer: run.denial_timer().cloned(),
            has_unexplained_denial: run.has_unexplained_denial(),
            stranger_seen: run.foreign_prompt_seen(),
            leaving: run.leaving(),
            suspended: run.is_suspended(),
            frozen: run.is_frozen(),
            has_bare_prompt: run.has_bare_prompt(),
            has_been_served: run.has_been_served(),
            has_background_work: run.has_background_work(),
            continues_by_itself: run.continues_by_itself(),
            shows_limit_menu: run.shows_limit_menu(),
            retry: run.retry().cloned(),
            is_plain: run.capabilities.is_plain,
            had_draft: run.had_draft(),
            typed_at: run.typed_at(),
            resubmission: run.resubmission(),
            stirred_at: run.active_at(),
            reported_end: run.reported_end().cloned(),
            has_unsaved_history: run.has_unsaved_history(),
            is_in_mended_copy: run.is_in_mended_copy(),
            has_client: run.has_client(),
            is_viewed: run.is_viewed(),
            knows_repeats: run.capabilities.knows_repeats,
            is_last: run.capabilities.is_last,
            unreadable_frames: run.unreadable_frames(),
            watch: run.watch().cloned(),
            wedge: run.wedge().cloned(),
            streaks: run.streaks().to_vec(),
            restraint: run.cap_state(),
            doubt: run.doubt().cloned(),
            phase: run.phase.clone(),
        }
    }
}

impl StoredSession {
    /// `messages` are its open ones, oldest first.
    pub fn restore(self, messages: Vec<Message>) -> Session {
        Session {
            lifecycle: SessionLifecycle::restore(&self),
            delivery: SessionDelivery::restore(&self, messages),
            limits: SessionLimits::restore(&self),
            work: SessionWork::restore(&self),
            wedge: SessionWedge::restore(&self),
            workspace: SessionWorkspace::restore(&self),
            history: SessionHistory::restore(&self),
            recovery: SessionRecovery::restore(&self),
            adoption: SessionAdoption::restore(&self),
            ownership: SessionOwnership::restore(&self),
            id: self.id,
            name: self.name,
            created_at: self.created_at,
            spec: self.spec,
            options: self.orders,
            host: self.host,
            account: self.account,
            status: self.status,
            lane: self.lane,
            family: self.family,
            handoff: self.handoff,
            degradation: self.degraded.map(|cause| Degradation { cause, since: self.degraded_at }),
            run: self.run.restore(),
        }
    }
}

impl StoredRun {
    fn restore(self) -> Run {
        Run {
            delivery: RunDelivery::restore(&self),
            limits: RunLimits::restore(&self),
            work: RunWork::restore(&self),
            wedge: RunWedge::restore(&self),
            history: RunHistory::restore(&self),
            liveness: RunLiveness::restore(&self),
            adoption: RunAdoption::restore(&self),
            number: self.number,
            resumes: self.resumes,
            automatic: self.automatic,
            holder: self.holder,
            agent: self.agent,
            external: self.loose,
            phase: self.phase,
            capabilities: Capabilities {
                is_plain: self.is_plain,
                knows_repeats: self.knows_repeats,
                is_last: self.is_last,
            },
        }
    }
}

impl From<&Prompting> for StoredPrompting {
    fn from(prompting: &Prompting) -> Self {
        let Prompting { continues, nudges, nudged, mark_in_reply, withdrawn, pause_from, held, unfinished } =
            prompting.clone();
        let withdrawn_used_tools = withdrawn.as_ref().is_some_and(|prompt| prompt.has_used_tools);
        let (withdrawn, attachments) = withdrawn.map(|prompt| (prompt.text, prompt.attachments)).unzip();
        Self {
            continues,
            nudges,
            nudged,
            mark_in_reply,
            withdrawn,
            withdrawn_used_tools,
            withdrawn_attachments: attachments.unwrap_or_default(),
            pause_from,
            held,
            unfinished,
        }
    }
}

impl From<&StoredPrompting> for Prompting {
    fn from(stored: &StoredPrompting) -> Self {
        let StoredPrompting {
            continues,
            nudges,
            nudged,
            mark_in_reply,
            withdrawn_used_tools,
            pause_from,
            held,
            ..
        } = *stored;
        let withdrawn = stored.withdrawn.clone().map(|text| WithdrawnPrompt {
            text,
            attachments: stored.withdrawn_attachments.clone(),
            has_used_tools: withdrawn_used_tools,
        });
        Self {
            continues,
            nudges,
            nudged,
            mark_in_reply,
            withdrawn,
            pause_from,
            held,
            unfinished: stored.unfinished.clone(),
        }
    }
}
