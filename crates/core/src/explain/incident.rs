//! What a person who isn't looking should be told. It is derived from the session, so a crash loses none.

use std::time::Duration;

use jiff::Timestamp;

use serde::{Deserialize, Serialize};

use crate::model::{
    Advice, Ask, Message, MessageStatus, Reason, RequestId, State, WEDGES, WorkStatus, after, words,
};

use crate::session::Session;

use crate::session::workspace::PullAlertKind;

/// A state that began this long before its session was found is history.
const STILL_NEWS: Duration = Duration::from_mins(1);

words! {
    IncidentKind {
        NeedsInput = "needs_input",
        /// It is down, and nothing will bring it back.
        Failed = "failed",
        Undecided = "undecided",
        Unconfirmed = "unconfirmed",
        /// Its work has stopped, and nothing automatic will get it going.
        Stuck = "stuck",
        /// The agent has marked its task as waiting for a person.
        Parked = "parked",
        Limit = "limit",
        Finished = "finished",
        /// Its pull request can be merged.
        Mergeable = "mergeable",
        /// An agent's own words for a person.
        Note = "note",
        /// Another host has fallen silent, or the hub has.
        Unreachable = "unreachable",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    /// The same for as long as the incident lasts, and for all sessions that share it.
    pub key: String,
    /// `None` in a lull: there is nothing to tell now, but if there is again, it is the same incident.
    pub news: Option<IncidentDetail>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IncidentDetail {
    pub kind: IncidentKind,
    /// Follows the session's name, and holds none of the agent's text.
    pub headline: &'static str,
    pub reason: Option<Reason>,
    pub detail: String,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub request: Option<RequestId>,
    /// What that request asks.
    pub ask: Option<Ask>,
    /// What a person is to do, where that doesn't follow from the session's state.
    pub advice: Option<Advice>,
    /// The first few of the jobs that it is about.
    pub jobs: Vec<String>,
}

impl IncidentDetail {
    pub fn new(kind: IncidentKind, headline: &'static str, detail: String, since: Timestamp) -> Self {
        Self {
            kind,
            headline,
            reason: None,
            detail,
            since,
            until: None,
            request: None,
            ask: None,
            advice: None,
            jobs: Vec::new(),
        }
    }

    pub fn with_advice(self, advice: Advice) -> Self {
        Self { advice: Some(advice), ..self }
    }
}

impl Session {
    pub(crate) fn tool_loop_incident(&self) -> Option<Incident> {
        let streak = self.tool_loop()?;
        let news = IncidentDetail::new(
            IncidentKind::Stuck,
            "keeps repeating a tool call",
            streak.detail(),
            streak.since,
        )
        .with_advice(self.advice_for_tool_loop());
        Some(Incident { key: format!("{}/repeating/{}", self.id, streak.since), news: Some(news) })
    }

    pub fn incidents(&self, now: Timestamp) -> Vec<Incident> {
        if self.is_only_watched() && self.run.is_over() {
            return self.stalled_work().into_iter().collect();
        }
        let of_state =
            [self.need(), self.wedge(), self.standstill(), self.unfinished_work(), self.refusal(now)];
        let of_state = of_state.into_iter().flatten().filter(|_| !self.is_as_it_was_found());
        let of_work =
            self.marked_task().into_iter().chain(self.pull_request()).chain(self.tool_loop_incident());
        of_state.chain(of_work).chain(self.stalled_work()).chain(self.troubled_messages()).collect()
    }

    fn is_as_it_was_found(&self) -> bool {
        self.is_only_watched()
            && self.run.checked_in().is_some_and(|found_at| after(self.status.since, STILL_NEWS) < found_at)
    }

    fn incident(&self, what: impl std::fmt::Display, news: Option<IncidentDetail>) -> Incident {
        Incident { key: format!("{}/{what}", self.id), news }
    }

    fn news_of_state(&self, kind: IncidentKind, headline: &'static str) -> IncidentDetail {
        let detail = self.detail().unwrap_or_default();
        IncidentDetail {
            reason: self.status.reason,
            ..IncidentDetail::new(kind, headline, detail, self.status.since)
        }
    }

    fn need(&self) -> Option<Incident> {
        let reason = self.status.reason.filter(|_| self.status.state == State::NeedsInput);
        // A job's cap is the job's or its batch's budget.
        let news =
            reason.filter(|&reason| reason != Reason::Budget || self.options.job.is_none()).map(|reason| {
                let headline = match reason {
                    Reason::Permission => "needs permission",
                    Reason::Question => "has a question",
                    Reason::Login => "needs a login",
                    Reason::Billing => "has a billing problem",
                    Reason::Budget => "has reached a cap",
                    _ => "needs input",
                };
                self.news_of_state(IncidentKind::NeedsInput, headline)
            });
        // The state outlasts its request by a moment, which is no new need.
        let news = news.filter(|_| self.run.request_closed_at().is_none());
        Some(match (self.run.request(), self.run.obstacle()) {
            (Some(request), _) if reason != Some(Reason::Budget) => {
                // A job is meant to run while its person sleeps, so it calls them only for what it won't deny.
                let is_left_to_us = self.options.job.is_some() && self.is_due_a_denial();
                let news = news.filter(|_| request.answered_at.is_none() && !is_left_to_us);
                let news = news.map(|news| IncidentDetail {
                    request: Some(request.id.clone()),
                    ask: Some(request.ask.clone()),
                    since: request.since,
                    ..news
                });
                self.incident(&request.id, news)
            }
            // It outlasts a crash, and the states of the resume.
            (_, Some(obstacle)) if reason != Some(Reason::Budget) => {
                self.incident(obstacle.cause.reason, news)
            }
            _ => self.incident(reason?, news),
        })
    }

    /// One incident, whatever further reasons arrive, until a turn succeeds or another run begins.
    fn wedge(&self) -> Option<Incident> {
        let is_left =
            self.status.state == State::Wedged && self.run.wedge().is_some_and(|wedge| wedge.guard.is_some());
        let was_wedged = self.degraded().is_some_and(|cause| WEDGES.contains(&cause.reason));
        let news = is_left.then(|| self.news_of_state(IncidentKind::Stuck, "is wedged"));
        (is_left || was_wedged).then(|| self.incident(format_args!("wedged/{}", self.run.number), news))
    }

    fn standstill(&self) -> Option<Incident> {
        let (kind, headline) = match self.status.state {
            State::Failed => (IncidentKind::Failed, "has failed"),
            State::Dead if self.is_left_dead() => (IncidentKind::Failed, "has died, and is not resumed"),
            State::Detecting if self.status.overdue => (IncidentKind::Undecided, "needs a look"),
            State::Asleep if self.status.overdue => (IncidentKind::Stuck, "can't get a slot in the pool"),
            State::Stopped if self.status.reason == Some(Reason::Finished) => {
                (IncidentKind::Finished, "has finished")
            }
            State::Dead | State::Detecting | State::Asleep | State::Stopped => return None,
            State::Starting | State::Working | State::Idle | State::Alive => return None,
            // Each has incidents of its own.
            State::NeedsInput | State::Limited | State::Wedged => return None,
        };
        // A command that marked its task as done has said so already.
        let news = Some(self.news_of_state(kind, headline))
            .filter(|_| kind != IncidentKind::Finished || self.marked_task().is_none());
        Some(self.incident(format_args!("{kind}/{}", self.status.since), news))
    }

    fn unfinished_work(&self) -> Option<Incident> {
        let stop = self.unfinished()?;
        let news = IncidentDetail::new(
            IncidentKind::Stuck,
            "has stopped with its work unfinished",
            stop.detail,
            stop.since,
        );
        let is_outranked = self.state_needs_person() || self.status.state == State::Stopped;
        Some(self.incident(format_args!("unfinished/{}", stop.since), (!is_outranked).then_some(news)))
    }

    fn stalled_work(&self) -> Option<Incident> {
        let stall = self.stall_report()?;
        let news = IncidentDetail::new(IncidentKind::Stuck, "has stalled", stall.detail, stall.since)
            .with_advice(stall.advice);
        Some(self.incident(format_args!("stalled/{}", stall.since), Some(news)))
    }

    /// One for the account, until all its sessions have been served again. Throttling passes by itself.
    fn refusal(&self, now: Timestamp) -> Option<Incident> {
        let limit = self.limit().filter(|limit| limit.cause.reason != Reason::Throttled)?;
        let is_held = self.is_held_by_limit() && matches!(self.status.state, State::Limited | State::Asleep);
        // A stopped session keeps its limit for ever, and must not hide the account's next one.
        let is_trying = self.has_work_coming() && !self.is_left_down();
        let news = is_held.then(|| IncidentDetail {
            reason: Some(limit.cause.reason),
            until: limit.until,
            ..IncidentDetail::new(
                IncidentKind::Limit,
                "has hit a limit",
                limit.cause.detail.clone(),
                limit.hit_at,
            )
        });
        let key = format!("{}/{}", self.account.as_ref().unwrap_or(&self.id.0), limit.cause.reason);
        (is_held || is_trying || now < limit.retry_at).then_some(Incident { key, news })
    }

    fn marked_task(&self) -> Option<Incident> {
        let marking = self.marking().filter(|marking| !marking.by_person)?;
        let (kind, headline) = match self.task() {
            // A job's work is its batch's to report, and a lane's is its caller's.
            _ if self.options.job.is_some() => return None,
            WorkStatus::Done if self.lane.is_none() => (IncidentKind::Finished, "is done"),
            WorkStatus::Blocked => (IncidentKind::Parked, "is blocked"),
            WorkStatus::UserReview => (IncidentKind::Parked, "is ready for your review"),
            WorkStatus::InProgress | WorkStatus::AgentReview | WorkStatus::Done => return None,
        };
        let since = marking.repeats.unwrap_or(marking.at);
        let matters = self.task() == WorkStatus::Done || self.calls_for_person().is_some();
        let advice = (kind == IncidentKind::Parked).then(|| self.advice_for_parking());
        let note = marking.note.clone().unwrap_or_default();
        let news =
            matters.then(|| IncidentDetail { advice, ..IncidentDetail::new(kind, headline, note, since) });
        Some(self.incident(format_args!("{}/{since}", self.task()), news))
    }

    /// A commit is announced as mergeable once, however often its checks are run again.
    fn pull_request(&self) -> impl Iterator<Item = Incident> {
        let (mut mergeable, mut other) = (None, Vec::new());
        for call in &self.tracking().calls {
            let news = |kind, headline| {
                Some(
                    IncidentDetail::new(kind, headline, call.detail.clone(), call.since)
                        .with_advice(self.advice_for_call(call.kind)),
                )
            };
            let stuck = |headline| {
                self.incident(
                    format_args!("{}/{}", call.kind, call.since),
                    news(IncidentKind::Stuck, headline),
                )
            };
            match call.kind {
                PullAlertKind::Mergeable => mergeable = news(IncidentKind::Mergeable, "is ready to merge"),
                PullAlertKind::CiFailing => other.push(stuck("keeps failing CI")),
                PullAlertKind::Comments => other.push(stuck("has more review comments")),
                PullAlertKind::Conflicting => other.push(stuck("has a conflict again")),
                PullAlertKind::WorktreeKept => other.push(stuck("has work left in its worktree")),
            }
        }
        let open = self.tracking().pull.as_ref().filter(|pull| pull.status.is_open());
        open.map(|pull| self.incident(format_args!("mergeable/{}", pull.head), mergeable))
            .into_iter()
            .chain(other)
    }

    fn troubled_messages(&self) -> impl Iterator<Item = Incident> {
        /// A message can be a megabyte, and its start says which it is.
        const ENOUGH: usize = 4096;
        let about = move |message: &Message, kind, headline| {
            let shown = message.shown_text();
            let start = shown[..shown.floor_char_boundary(ENOUGH)].to_owned();
            let news = IncidentDetail::new(kind, headline, start, message.changed_at);
            self.incident(&message.id, Some(news.with_advice(self.advice_for_message(message))))
        };
        let unconfirmed = self.messages_with(MessageStatus::Unconfirmed);
        let unconfirmed =
            unconfirmed.map(move |it| about(it, IncidentKind::Unconfirmed, "may have missed a message"));
        unconfirmed.chain(
            self.unanswered().map(move |it| about(it, IncidentKind::Stuck, "has failed to answer a message")),
        )
    }
}
