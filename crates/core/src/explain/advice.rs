//! The one command that a person who comes back to a session would type first.

use crate::model::{Message, MessageStatus, Reason, State, WorkStatus, as_typed};
use crate::session::Session;
use crate::session::history::Turn;
use crate::session::lifecycle::{Phase, Stage};
use crate::session::workspace::CallKind;

impl Session {
    pub fn way_out_of_tool_loop(&self) -> String {
        let name = as_typed(&self.name);
        let way = match *self.turn() {
            _ if self.is_only_watched() => "interrupt it where it runs".to_owned(),
            Turn::Open { .. } => format!("`dogwatch interrupt {name}`"),
            // An interrupt needn't reach a subagent that has outlasted its turn.
            Turn::None | Turn::Over(_) => format!("`dogwatch restart {name}`"),
        };
        format!("it is left to go on, since it may be polling; to end that, {way}")
    }

    pub fn next_command(&self) -> String {
        if let Some(stall) = self.stall_report() {
            return stall.command;
        }
        let name = as_typed(&self.name);
        let is_left_down = matches!(
            &self.run.phase,
            Phase::Over(ended) if matches!(ended.stage, Stage::Waiting { guard: Some(_) }) && !ended.taken_over
        );
        let is_unconfirmed = self.messages_with(MessageStatus::Unconfirmed).next().is_some();
        let verb = match (self.status.state, self.pending_request()) {
            (State::NeedsInput, _) if let Some(overrun) = self.overrun() => {
                return overrun.remedy(&self.name);
            }
            (State::Dead, _) if self.lacks_settings() => {
                return format!("dogwatch resume {name} --refresh-env");
            }
            (State::Limited | State::Wedged, _)
                if self.is_only_watched() && self.bar_to_adoption().is_none() =>
            {
                "adopt"
            }
            _ if self.is_out_of_sight() && !self.run.is_over() => "logs",
            (State::NeedsInput, _) if self.is_only_watched() => "attach",
            (State::NeedsInput, Some(request)) if request.ask.answerable => {
                let answer = if self.status.reason == Some(Reason::Permission) { "allow" } else { "ANSWER" };
                return format!("dogwatch answer {name} {answer} --request {}", request.id);
            }
            (State::NeedsInput, None) if self.run.obstacle().is_some() => "restart",
            (State::NeedsInput, _) => "attach",
            (State::Dead, _) if is_left_down => "resume",
            (State::Failed | State::Dead | State::Wedged | State::Detecting | State::Limited, _) => "why",
            _ if self.tool_loop().is_some() => "logs",
            _ if !self.tracking().calls.is_empty() => "why",
            _ if self.unanswered().next().is_some() => "messages",
            _ if is_unconfirmed || self.unfinished().is_some() || self.task() != WorkStatus::InProgress => {
                "logs"
            }
            (State::Stopped, _) => "logs",
            (State::Starting | State::Working | State::Idle | State::Alive | State::Asleep, _) => "attach",
        };
        let is_barred = self.run.is_shared() && !self.run.is_over() && ["attach", "restart"].contains(&verb);
        format!("dogwatch {} {name}", if is_barred { "logs" } else { verb })
    }

    /// For the newest call.
    pub fn suggested_action_for_call(&self) -> Option<String> {
        self.tracking().calls.last().map(|call| self.suggested_action_for(call.kind))
    }

    /// For one that is unconfirmed or has failed.
    pub fn suggested_action_for_message(&self, Message { id, status, detail, .. }: &Message) -> String {
        let name = as_typed(&self.name);
        if *status == MessageStatus::Unconfirmed {
            return format!("see if it arrived with `dogwatch logs {name}`, then `dogwatch unsend {id}`");
        }
        let why = detail.as_deref().unwrap_or("its turn failed");
        format!("{why}; send it again with `dogwatch send {name}`, or dismiss it with `dogwatch unsend {id}`")
    }

    pub fn suggested_action_for_parking(&self) -> String {
        let name = as_typed(&self.name);
        format!(
            "read `dogwatch logs {name}`, then `dogwatch send {name}` or `dogwatch mark done --session {name}`"
        )
    }

    /// What a person is to do about the pull request that has called for them.
    pub fn suggested_action_for(&self, call: CallKind) -> String {
        let name = as_typed(&self.name);
        let url = self.tracking().pull.as_ref().map_or("the pull request", |pull| &pull.url);
        match call {
            CallKind::Mergeable => format!("merge {url}"),
            CallKind::CiFailing | CallKind::Comments | CallKind::Conflicting => {
                format!("look at {url}, then `dogwatch send {name}`")
            }
            CallKind::WorktreeKept => {
                format!(
                    "`dogwatch rm {name} --force` saves the work under a git ref, and removes the worktree"
                )
            }
        }
    }
}
