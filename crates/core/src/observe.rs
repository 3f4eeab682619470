//! The table of facts by phases, and what the agent's own words change.

use jiff::Timestamp;

use crate::step::Step;
use crate::{
    Activity, Cause, ConversationId, Effect, Event, Fact, Observation, Phase, Reading, Reason, Share, Source,
    Turn,
};

impl Step<'_> {
    pub(crate) fn observe(&mut self, Observation { run, at, fact }: Observation) {
        if run != self.session.run.number || self.session.is_remote(self.host) {
            return;
        }
        let over = self.session.run.is_over();
        match fact {
            // The conversation and its history outlast the run's processes.
            Fact::ConversationIs(conversation) => self.follow(conversation),
            Fact::ModelIs(model) => self.note_model(&model),
            Fact::ModelOverruled { wanted, given } => {
                self.note_model(&given);
                let cause = "a wrapper puts its own --model after dogwatch's flags";
                self.log(Event::Notice { detail: format!("it goes on with {given}, not {wanted}: {cause}") });
            }
            Fact::Saved(saved) => self.note_saved(saved, at),
            Fact::MendedCopy { original, copy } => self.note_mended_copy(original, copy),
            Fact::Used(more) => self.note_used(more, at),
            Fact::Allowance { period, used_percent, resets_at } => {
                self.note_share(period, Share { used_percent, resets_at, seen_at: at });
            }
            Fact::Uncounted(backlog) => self.session.backlog.extend(backlog),
            Fact::CallsTool => self.mark_ambiguous(),
            Fact::Gap { records } => self.note_gap(records),
            Fact::Cleared(result) => self.note_cleared(result),
            Fact::Inspected(result) => self.note_inspected(result),

            // Nothing revives a run.
            _ if over => {}

            Fact::Started { holder, child } => {
                self.log(Event::Started { pid: child.pid, holder_pid: holder.pid });
                self.session.run.holder = Some(holder);
                self.session.run.agent = Some(child);
            }
            Fact::NotStarted { error } => self.note_not_started(error, at),
            Fact::AgentIs(agent) => self.session.run.agent = Some(agent),
            Fact::Says(source, activity) => self.note_claim(source, activity, at),
            Fact::ReportsEnd { end, reply } => self.note_reported_end(end, reply, at),
            Fact::GivesUp(why) => self.note_giving_up(why, at),
            Fact::Unrecognised(_) if self.session.run.checked_in.is_some() => {}
            Fact::Unrecognised(detail) => self.end_run(Cause::new(Reason::LaunchFailed, detail)),
            Fact::PromptBox(prompt_box) => self.note_prompt_box(prompt_box),
            Fact::Asks(ask) => self.note_ask(ask),
            Fact::ToolReturned(call) => self.note_tool_call(call, at),
            Fact::SubagentEnded(subagent) => self.end_streak(Some(&subagent)),
            Fact::Memory(bytes) => self.note_memory(bytes),
            Fact::Leaving => self.session.run.leaving = true,
            Fact::Suspended(suspended) => self.note_stop(suspended, false),
            Fact::Frozen => self.note_stop(true, true),
            Fact::Background(has_work) => self.session.run.has_background_work = has_work,
            Fact::HasClient(has_client) => self.session.run.has_client = has_client,
            Fact::Viewed(is_viewed) => self.session.run.is_viewed = is_viewed,
            Fact::Retrying(retry) => {
                let since = self.session.run.retry.as_ref().map_or(self.now, |(_, since)| *since);
                self.session.run.retry = retry.map(|retry| (retry, since));
            }
            Fact::Plain => self.session.run.is_plain = true,
            Fact::KnowsRepeats => self.session.run.knows_repeats = true,
            Fact::RefusesOurFlags => self.start_again_plainly(),
            Fact::Unfit(why) => self.end_run(Cause::new(Reason::LaunchFailed, why)),
            Fact::NotResumable => self.session.run.is_last = true,
            Fact::ConversationGone(detail) => self.end_run(Cause::new(Reason::TranscriptGone, detail)),
            Fact::EmptyConversationGone(detail) => self.begin_again_for_message(detail),
            Fact::Unreadable(what) => self.note_unreadable(&what),
            Fact::LimitMenu(shown) => self.session.run.shows_limit_menu = shown,
            Fact::ContinuesByItself(will) => self.session.run.continues_by_itself = will,
            Fact::Wrote(write) => {
                self.session.run.control.take_if(|control| control.write == write);
                self.note_prompt_written(write);
            }
            Fact::Declined(write) => {
                self.note_control_declined(write);
                self.note_prompt_declined(write);
                self.forget_screen();
            }
            Fact::Exited(exit, occupancy) => self.note_exit(&exit, &occupancy, at),
            Fact::Vanished(traces) => self.note_vanished(&traces),
            Fact::LetGo => self.note_let_go(),
            Fact::PaneIsCalled(label) => {
                self.session.pane.iter_mut().for_each(|pane| pane.label.clone_from(&label))
            }
            Fact::Reached => self.repeat_writes(),
            Fact::Probed(probe) => self.note_probe(probe),
        }
    }

    /// Only when a message is due. A start can delete other sessions' empty conversations, so two that
    /// began again at once, or during a limit, would go on ending each other's runs.
    fn begin_again_for_message(&mut self, detail: String) {
        let session = &self.session;
        if session.next_message().is_some() && session.returnable().is_none() && !session.is_held_by_limit() {
            self.end_run(Cause::new(Reason::TranscriptGone, detail));
        }
    }

    /// Only the first few, since a broken agent could fill the log.
    fn note_unreadable(&mut self, what: &str) {
        const MOST_NOTICES: u32 = 5;
        if self.session.run.unreadable_frames < MOST_NOTICES {
            self.session.run.unreadable_frames += 1;
            self.log(Event::Notice { detail: format!("passed over {what}") });
        }
    }

    fn note_model(&mut self, model: &str) {
        const LONGEST_NAME: usize = 200;
        self.session.model = Some(model[..model.floor_char_boundary(LONGEST_NAME)].to_owned());
    }

    fn note_gap(&mut self, records: u64) {
        self.log(Event::Gap { records });
        (self.session.run.has_gap, self.session.run.working_past_turn) = (true, None);
    }

    fn note_stop(&mut self, suspended: bool, frozen: bool) {
        let run = &mut self.session.run;
        if (run.suspended, run.frozen) != (suspended, frozen) {
            (run.suspended, run.frozen) = (suspended, frozen);
            if !suspended {
                // While it was stopped, it could neither start up nor obey an interrupt.
                run.grace_from = self.now;
                run.wedge
                    .iter_mut()
                    .flat_map(|wedge| &mut wedge.interrupted_at)
                    .for_each(|at| *at = self.now);
            }
            // The timeout starts over, since it is now of another length.
            self.restart_watch();
            self.session.run.evidence.since = self.now;
        }
    }

    pub(crate) fn follow(&mut self, conversation: ConversationId) {
        if self.session.conversation.as_ref() == Some(&conversation) {
            return;
        }
        if self.session.conversation.replace(conversation.clone()).is_some() {
            self.settle_received();
            // Before its check-in nobody has moved it: the launch had nothing to load.
            if self.session.run.checked_in.is_some() {
                self.withdraw_own_prompt("the session moved to another conversation");
                self.mark_ambiguous();
                self.person_acted = true;
                self.session.forks = None;
            } else {
                self.session.run.resumes = false;
            }
            (self.session.has_history, self.session.prompting.unfinished) = (false, None);
            (self.session.turn, self.session.run.is_in_mended_copy) = (Turn::None, false);
        }
        self.log(Event::Conversation { conversation });
        if self.session.run.phase == Phase::Live && self.session.run.checked_in.is_some() {
            self.act(Effect::Probe);
        }
    }

    fn note_claim(&mut self, source: Source, activity: Option<Activity>, at: Timestamp) {
        let run = &mut self.session.run;
        let before = run.evidence.reading;
        let is_news = run.evidence.activity(source) != activity;
        run.evidence.record(source, activity, at, self.now);
        match (before, run.evidence.reading) {
            (Reading::Waiting(_), _) if run.checked_in.is_none() => run.grace_from = self.now,
            (Reading::Idle, Reading::Working | Reading::Mixed) => run.unsaved_work = true,
            _ => {}
        }
        run.has_gap &= activity.is_none() || !matches!(source, Source::Protocol | Source::Status);
        run.typed_at.take_if(|_| run.evidence.reading != Reading::Idle);
        run.working_past_turn.take_if(|_| run.evidence.went_idle().is_some());
        if source != Source::Screen && activity == Some(Activity::Working) && is_news {
            run.foreign_prompt_seen = None;
        }
        // The registry and the screen are read after the spool, so their word may be older than the report.
        let works_again = is_news && activity == Some(Activity::Working);
        run.reported_end.take_if(|_| works_again && !matches!(source, Source::Registry | Source::Screen));
        let checks_in = source != Source::Screen
            && matches!(activity, Some(Activity::Idle | Activity::Working | Activity::Alive));
        if checks_in && run.checked_in.is_none() {
            self.check_in(at);
        }
        if is_news {
            self.note_stir(source, activity, at);
        }
    }

    fn check_in(&mut self, at: Timestamp) {
        self.session.run.checked_in = Some(at);
        self.log(Event::CheckedIn);
        self.restore_health(&[Reason::NoCheckIn, Reason::FolderMissing, Reason::SeveralConversations]);
        // Agents take no lock on a conversation, so look for a rival after the launch as well as before.
        self.act(Effect::Probe);
    }
}
