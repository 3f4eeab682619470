//! What a person is advised to do about a session.

use crate::model::ActionKind::*;
use crate::model::{
    Advice, Message, MessageStatus, Phase, Reason, Stage, State, SuggestedAction, Turn, WorkStatus, advice,
};
use crate::session::Session;
use crate::session::workspace::PullAlertKind;

impl Session {
    pub fn advice_for_tool_loop(&self) -> Advice {
        let way = match *self.turn() {
            _ if self.is_only_watched() => advice!["interrupt it where it runs"],
            Turn::Open { .. } => advice![self.suggest(Interrupt)],
            // An interrupt needn't reach a subagent that has outlasted its turn.
            Turn::None | Turn::Over(_) => advice![self.suggest(Restart)],
        };
        advice!["it is left to go on, since it may be polling; to end that, ", way]
    }

    /// The one command that a person who comes back to the session would type first.
    pub fn first_action(&self) -> SuggestedAction {
        if let Some(stall) = self.stall_report() {
            return stall.action;
        }
        let is_left_down = matches!(
            &self.run.phase,
            Phase::Over(ended) if matches!(ended.stage, Stage::Waiting { guard: Some(_) }) && !ended.taken_over
        );
        let is_unconfirmed = self.messages_with(MessageStatus::Unconfirmed).next().is_some();
        let kind = match (self.status.state, self.pending_request()) {
            (State::NeedsInput, _) if let Some(overrun) = self.overrun() => {
                return overrun.remedy(&self.name);
            }
            (State::Dead, _) if self.lacks_settings() => {
                return self.suggest(ResumeWithFreshEnv);
            }
            (State::Limited | State::Wedged, _)
                if self.is_only_watched() && self.why_not_adoptable().is_none() =>
            {
                Adopt
            }
            _ if self.has_no_reachable_terminal() && !self.run.is_over() => Logs,
            (State::NeedsInput, _) if self.is_only_watched() => Attach,
            (State::NeedsInput, Some(request)) if request.ask.answerable => {
                let answer = if self.status.reason == Some(Reason::Permission) { Allow } else { Answer };
                return self.suggest(answer).for_request(&request.id);
            }
            (State::NeedsInput, None) if self.run.obstacle().is_some() => Restart,
            (State::NeedsInput, _) => Attach,
            (State::Dead, _) if is_left_down => Resume,
            (State::Failed | State::Dead | State::Wedged | State::Detecting | State::Limited, _) => Why,
            _ if self.tool_loop().is_some() => Logs,
            _ if !self.tracking().calls.is_empty() => Why,
            _ if self.unanswered().next().is_some() => Messages,
            _ if is_unconfirmed || self.unfinished().is_some() || self.task() != WorkStatus::InProgress => {
                Logs
            }
            (State::Stopped, _) => Logs,
            (State::Starting | State::Working | State::Idle | State::Alive | State::Asleep, _) => Attach,
        };
        let is_barred = self.run.is_shared() && !self.run.is_over() && matches!(kind, Attach | Restart);
        self.suggest(if is_barred { Logs } else { kind })
    }

    /// For the newest call.
    pub fn advice_for_newest_call(&self) -> Option<Advice> {
        self.tracking().calls.last().map(|call| self.advice_for_call(call.kind))
    }

    /// For one that is unconfirmed or has failed.
    pub fn advice_for_message(&self, Message { id, status, detail, .. }: &Message) -> Advice {
        if *status == MessageStatus::Unconfirmed {
            return advice!["see if it arrived with ", self.suggest(Logs), ", then ", Unsend.on(id)];
        }
        let why = detail.as_deref().unwrap_or("its turn failed");
        advice![why, "; send it again with ", self.suggest(Send), ", or dismiss it with ", Unsend.on(id)]
    }

    pub fn advice_for_parking(&self) -> Advice {
        advice!["read ", self.suggest(Logs), ", then ", self.suggest(Send), " or ", self.suggest(MarkDone)]
    }

    /// What a person is to do about the pull request that has called for them.
    pub fn advice_for_call(&self, call: PullAlertKind) -> Advice {
        let url = self.tracking().pull.as_ref().map_or("the pull request", |pull| &pull.url);
        match call {
            PullAlertKind::Mergeable => advice!["merge ", url],
            PullAlertKind::CiFailing | PullAlertKind::Comments | PullAlertKind::Conflicting => {
                advice!["look at ", url, ", then ", self.suggest(Send)]
            }
            PullAlertKind::WorktreeKept => {
                advice![
                    self.suggest(ForceRemove),
                    " saves the work under a git ref, and removes the worktree"
                ]
            }
        }
    }
}
