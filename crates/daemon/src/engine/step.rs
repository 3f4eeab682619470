//! One step of one session: observe, decide, commit, and only then act.

use dogwatch_core::{Decision, Effect, Fact, Input, Observation, Rejection, Session, SessionId, decide};
use jiff::Timestamp;

use super::full_disk::{UnsavedStep, survives_a_crash};
use super::report::Report;
use super::schedule::RETRY;
use super::watcher::{Coverage, Interest};
use super::{Engine, pushes};
use crate::outage::Outage;
use crate::problem::Problem;
use crate::runner::effects::Watch;
use crate::runner::supervised::Supervised;

impl Engine {
    pub(super) fn step_all_due(&mut self) {
        for id in self.schedule.take_due() {
            // A failure sets its own alarm.
            let _ = self.refresh(&id);
        }
        if let Some(notice) = self.full_disk.end_outage_if_caught_up() {
            self.publish_outage();
            self.notice(notice);
            self.announce_pool();
        }
    }

    /// Takes a step on all that is new about the session. A command is decided only after this.
    pub(super) fn refresh(&mut self, id: &SessionId) -> Result<(), Problem> {
        let now = self.now();
        let Some(mut supervised) = self.sessions.remove(id) else { return Ok(()) };
        // The time of an outage counts against no agent, since their output couldn't be seen.
        if self.full_disk.is_still_full() {
            self.host.restart_watch(now);
        }
        self.full_disk.begin_step(id);
        let stepped = self.step_on_news(&mut supervised, now);
        if stepped.is_err() {
            self.step_without_fragile_inputs(&mut supervised, now);
            self.schedule.set_alarm(id, now.checked_add(RETRY).ok());
        } else if supervised.check_wrapper() {
            self.schedule.mark_due(id.clone());
        }
        self.sessions.insert(supervised);
        self.announce_pool();
        stepped
    }

    fn step_on_news(&mut self, supervised: &mut Supervised, now: Timestamp) -> Result<(), Problem> {
        let checkpoint = supervised.checkpoint();
        let stepped =
            supervised.observe(self.store.read(), now).map_err(Problem::from).and_then(|mut inputs| {
                inputs.retain(|input| !self.is_counted_by_another(&supervised.session, input));
                self.sessions.add_memory_of_descendants(&supervised.session.id, &mut inputs);
                self.step(supervised, inputs, now)
            });
        if let Err(error) = &stepped {
            self.full_disk.note_failure(&supervised.session.id, error);
            self.publish_outage();
            supervised.roll_back(checkpoint);
        }
        stepped
    }

    /// An input that has to be committed, such as a forge's news, must not hold up a stop while nothing can be.
    fn step_without_fragile_inputs(&mut self, supervised: &mut Supervised, now: Timestamp) {
        let held: Vec<Input> = supervised.pending.extract_if(.., |input| !survives_a_crash(input)).collect();
        if !held.is_empty() {
            _ = self.step_on_news(supervised, now);
            supervised.pending.extend(held);
        }
    }

    /// A run that is over still reads its conversation, in which another session may have gone on.
    fn is_counted_by_another(&self, session: &Session, input: &Input) -> bool {
        let is_usage = matches!(input, Input::Observed(Observation { fact: Fact::Used(_), .. }));
        let conversation = session.conversation().filter(|_| is_usage && session.run.is_over());
        conversation.is_some_and(|its| self.store.read().has_passed_on(its, &session.id).unwrap_or(false))
    }

    /// The caller has taken the session out of the table, or not yet put it in.
    pub(super) fn step(
        &mut self,
        supervised: &mut Supervised,
        inputs: Vec<Input>,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let inputs = supervised.without_secrets(inputs);
        let may_hold = inputs.iter().all(survives_a_crash);
        let decision = decide(&supervised.session, inputs, &supervised.policy, self.host.for_core(), now)
            .map_err(|refusal| {
                let way_around = supervised.driver.finder().and_then(|it| it.way_to_bypass_daemon());
                Rejection::by_session(&supervised.session, refusal, way_around)
            })?;
        self.commit(supervised, &decision, may_hold, now)?;
        self.carry_out(supervised, decision, now);
        Ok(())
    }

    /// With `may_hold`, a stop that can't be saved is held in memory and counts as committed.
    fn commit(
        &mut self,
        supervised: &mut Supervised,
        decision: &Decision,
        may_hold: bool,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let caught_up = self.catch_up(supervised);
        if !decision.is_news(&supervised.session) && !supervised.has_much_uncommitted() {
            // A holder that can't write brings no news, so this is how a full disk may first show.
            if let Err(error) = caught_up {
                self.full_disk.note_failure(&supervised.session.id, &error);
                self.publish_outage();
            }
            return Ok(());
        }
        let progress = supervised.progress();
        let save = |()| self.store.commit(decision, progress.as_deref(), now).map_err(Problem::not_saved);
        match caught_up.and_then(save) {
            Ok(()) => self.outbox.queue_receipts(&decision.messages, &self.config),
            Err(error) if may_hold => {
                let step = UnsavedStep { decision: decision.clone(), progress, at: now };
                self.full_disk.hold(supervised, step, error)?;
                self.publish_outage();
            }
            Err(error) => return Err(error),
        }
        self.wake_readers();
        supervised.note_committed();
        Ok(())
    }

    /// Succeeds if the disk has room, and none of the session's earlier steps is left unsaved.
    pub(super) fn catch_up(&mut self, supervised: &Supervised) -> Result<(), Problem> {
        let mut messages = Vec::new();
        let caught_up = self.full_disk.catch_up(&mut self.store, supervised, &mut messages);
        self.outbox.queue_receipts(&messages, &self.config);
        self.publish_outage();
        caught_up
    }

    fn publish_outage(&mut self) {
        let outage = self.full_disk.outage();
        if self.status.borrow().outage != outage {
            self.announcer.note_outage(outage.as_deref().map(Outage::incident));
            self.status.send_modify(|status| status.outage = outage);
        }
    }

    /// All that follows a commit: the parts hear of it, its effects start, and the next step is scheduled.
    pub(super) fn carry_out(&mut self, supervised: &mut Supervised, decision: Decision, now: Timestamp) {
        let id = &decision.session.id.clone();
        // Whoever has its conversation open now may be its next run.
        if decision.session.can_reappear() && !supervised.session.can_reappear() {
            self.discovery.schedule_scan();
        }
        self.jobs.session_news.extend(decision.session.options.job);
        if decision.session.options.job.is_some() && decision.is_news(&supervised.session) {
            self.jobs.make_due();
        }
        supervised.replace_session(decision.session, &self.config);
        supervised.publish_partial_reply();
        self.usage_counter.note_session(&supervised.session);
        self.announcer.note_session(&supervised.session, now);
        self.pulls.note_session(supervised, pushes::watch(&mut self.watcher, &supervised.session));
        self.heartbeat.allow_for(supervised);
        self.schedule.set_depends_on_peers(id, decision.depends_on_peers);
        self.tell_peers(id, Some(&supervised.session));

        self.runner.review_shared_server(supervised, now);
        for effect in decision.effects {
            self.perform(supervised, effect);
        }
        self.runner.start_work(supervised, self.sessions.sessions(), &self.config, self.store.read(), now);

        let times = [
            decision.wake_at,
            self.watch(supervised, now),
            supervised.next_step_at(now),
            // A follower goes by the committed messages, so it looks again when those have changed.
            (!decision.messages.is_empty()).then_some(now),
            now.checked_add(RETRY).ok().filter(|_| self.full_disk.is_behind(id)),
        ];
        self.schedule.set_alarm(id, times.into_iter().flatten().min());
    }

    fn perform(&self, supervised: &mut Supervised, effect: Effect) {
        let id = supervised.session.id.clone();
        match effect {
            Effect::Launch => supervised.want_launch(),
            Effect::Clear => supervised.want_clear(),
            Effect::Inspect => supervised.want_inspection(),
            Effect::LookForChanges(since) => self.runner.look_for_changes(supervised, since),
            Effect::Probe => self.runner.probe(supervised),
            Effect::Write(write, action) => self.runner.write(supervised, write, &action),
            Effect::Pause(paused) => supervised.pause(paused),
            Effect::RemoveWorktree => self.handle.report(Report::RemoveWorktree(id)),
            Effect::Forget => self.handle.report(Report::Forget(id)),
            Effect::Brief => self.handle.report(Report::Brief(id)),
            Effect::OfferFallback(way) => self.handle.report(Report::OfferFallback(id, way)),
            Effect::HandBack(ask) => self.handle.report(Report::HandBack { lane: id, ask }),
        }
    }

    /// Arranges to hear of the next change. Returns a time to look anyway, if that can't be done in full.
    fn watch(&mut self, supervised: &mut Supervised, now: Timestamp) -> Option<Timestamp> {
        let Watch { files, look_at } = self.runner.watch(supervised, now)?;
        let for_files = match self.watcher.set(Interest::Session(supervised.session.id.clone()), files) {
            Coverage::Unchanged => None,
            Coverage::Fresh => Some(now),
            Coverage::Partial => now.checked_add(RETRY).ok(),
        };
        for_files.into_iter().chain(look_at).min()
    }

    /// Updates what other sessions know of this one, and makes those due that it concerns. `None` if it is gone.
    fn tell_peers(&mut self, id: &SessionId, session: Option<&Session>) {
        if self.host.set_summary(id, session.map(Session::summary)) {
            self.schedule.mark_dependents_due(id);
            // Its account may have met a limit, or come out of one.
            self.jobs.make_due();
            self.host.review_keep_awake(self.config.watch.keep_awake);
        }
        self.schedule.mark_all_due(self.host.set_relative(id, session.and_then(Session::as_relative)));
    }

    /// Takes a session out of every part, once its removal from the store is committed.
    pub(super) fn drop_session(&mut self, id: &SessionId) {
        self.jobs.session_news.extend(self.sessions.remove(id).and_then(|it| it.session.options.job));
        self.schedule.forget(id);
        self.full_disk.forget(id);
        self.watcher.set(Interest::Session(id.clone()), Vec::new());
        self.watcher.set(Interest::Push(id.clone()), Vec::new());
        self.announcer.forget(id);
        self.pulls.forget(id);
        self.tell_peers(id, None);
        self.wake_readers();
        self.announce_pool();
    }
}
