//! One step: observe, decide, commit, and only then act.

use std::time::Duration;

use dogwatch_core::{Decision, Fact, Input, Observation, Owner, Refusal, Session, SessionId, decide};
use jiff::Timestamp;

use super::Engine;
use super::full_disk::survives_a_crash;
use super::watcher::{Coverage, Interest};
use crate::problem::Problem;
use crate::runner::pane::shell::PaneCheck;
use crate::runner::spool::Reading;
use crate::runner::supervised::{RunState, Supervised};

/// After a failed commit, or where a file can't be watched.
pub const RETRY: Duration = Duration::from_secs(1);

impl Engine {
    /// Gives the core all that is new about the session.
    pub fn refresh(&mut self, id: &SessionId) -> Result<(), Problem> {
        let now = self.now();
        let Some(mut supervised) = self.sessions.remove(id) else { return Ok(()) };
        self.overlook_outage(now);
        supervised.is_behind = false;
        let stepped = self.step_on_news(&mut supervised, now);
        if stepped.is_err() {
            self.step_without_fragile_inputs(&mut supervised, now);
            self.set_alarm(&mut supervised, now.checked_add(RETRY).ok());
        }
        if stepped.is_ok() && supervised.see_through_wrapper() {
            self.due.insert(id.clone());
        }
        self.sessions.insert(id.clone(), supervised);
        self.announce_pool();
        stepped
    }

    fn step_on_news(&mut self, supervised: &mut Supervised, now: Timestamp) -> Result<(), Problem> {
        let pending = std::mem::take(&mut supervised.pending);
        let wanted = (supervised.run.probe_at, supervised.run.inspect_wanted);
        let stepped = match supervised.open_reading(self.store.read()) {
            Ok(()) => {
                let mut inputs = supervised.gather(pending.clone(), now);
                inputs.retain(|input| !self.is_counted_by_another(&supervised.session, input));
                self.weigh_descendants(&supervised.session.id, &mut inputs);
                self.step(supervised, inputs, now)
            }
            Err(error) => Err(error.into()),
        };
        if let Err(error) = &stepped {
            self.note_failure(supervised, error);
            // Nothing counts until it is committed, so it will all be read again.
            supervised.pending = pending;
            supervised.run.reading = None;
            (supervised.run.probe_at, supervised.run.inspect_wanted) = wanted;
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
        let conversation = session.conversation.as_ref().filter(|_| is_usage && session.run.is_over());
        conversation.is_some_and(|its| self.store.read().has_passed_on(its, &session.id).unwrap_or(false))
    }

    pub fn step(
        &mut self,
        supervised: &mut Supervised,
        inputs: Vec<Input>,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let inputs = supervised.without_secrets(inputs);
        let may_wait = inputs.iter().all(survives_a_crash);
        let decision =
            decide(&supervised.session, inputs, &supervised.policy, &self.host, now).map_err(|refusal| {
                if let Refusal::Denied(denial) = refusal {
                    return denial.into();
                }
                let problem = if refusal.is_transient() { Problem::Busy } else { Problem::Conflict };
                let wanted = match refusal {
                    Refusal::Shared => Some("stopped and restarted"),
                    Refusal::ManagedElsewhere(_) if supervised.session.run.is_owned_by(Owner::Vendor) => {
                        Some("adopted")
                    }
                    _ => None,
                };
                let way = supervised.driver.finder().and_then(|it| it.way_around_its_daemon());
                let advice = wanted
                    .zip(way)
                    .map(|(wanted, way)| format!(". For a session that can be {wanted}, {way}"));
                problem(format!("{} {refusal}{}", supervised.session.name, advice.unwrap_or_default()))
            })?;
        self.commit(supervised, &decision, may_wait, now)?;
        if decision.session.run.number != supervised.session.run.number {
            supervised.run = RunState::default();
        }
        // Whoever has its conversation open now may be its next run.
        if decision.session.can_reappear() && !supervised.session.can_reappear() {
            self.discovery.note_sign();
        }
        self.has_backlog |= !decision.session.backlog.is_empty();
        supervised.session = decision.session;
        supervised.review_stored_settings();
        self.announcer.note_session(&supervised.session, now);
        self.brief_tracker(supervised);
        self.beat.allow_for(supervised);
        let id = &supervised.session.id;
        if decision.depends_on_peers {
            self.dependents.insert(id.clone())
        } else {
            self.dependents.remove(id)
        };
        self.set_summary(id, Some(supervised.session.summary()));
        self.set_relative(id, supervised.session.as_relative());
        supervised.review_visit(supervised.reporter(&self.run_reports), now);
        for effect in decision.effects {
            self.perform(supervised, effect);
        }
        self.start_work(supervised, now);
        let poll_at = self.keep_watch(supervised, now);
        let run = &supervised.run;
        let probe_at = run.probe_at.filter(|_| !run.launching && run.launch_at.is_none());
        // A follower goes by the committed ledger, so it looks again when that has changed.
        let can_inspect = run.inspect_wanted && run.pane_check != PaneCheck::Running;
        let has_news = can_inspect || !supervised.pending.is_empty() || !decision.messages.is_empty();
        let at_once = has_news.then_some(now);
        let times = [decision.wake_at, poll_at, probe_at, run.launch_at, supervised.next_weighing(), at_once];
        let retry_at = now.checked_add(RETRY).ok().filter(|_| supervised.is_behind);
        let alarm = times.into_iter().flatten().chain(retry_at).min();
        self.set_alarm(supervised, alarm);
        Ok(())
    }

    fn commit(
        &mut self,
        supervised: &mut Supervised,
        decision: &Decision,
        may_wait: bool,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let reading = supervised.run.reading.as_ref();
        let is_news = decision.session != supervised.session
            || !decision.events.is_empty()
            || !decision.messages.is_empty();
        if !is_news && !reading.is_some_and(Reading::is_far_ahead) {
            // A holder that can't write brings no news, so this is how a full disk may first show.
            if let Err(error) = self.catch_up(supervised) {
                self.note_failure(supervised, &error);
            }
            return Ok(());
        }
        let progress = reading.map(|reading| reading.progress(supervised.session.run.number));
        self.save(supervised, decision, progress, may_wait, now)?;
        supervised.run.reading.iter_mut().for_each(Reading::note_committed);
        Ok(())
    }

    /// Arranges to hear of the next change. Returns a time to look anyway, if that can't be done in full.
    fn keep_watch(&mut self, supervised: &mut Supervised, now: Timestamp) -> Option<Timestamp> {
        let interest = Interest::Session(supervised.session.id.clone());
        if supervised.session.run.is_over() {
            (supervised.run.link, supervised.run.exit_watch, supervised.run.screen) = (None, None, None);
            supervised.run.pane_watch = Default::default();
            self.watcher.set(interest, Vec::new());
            return None;
        }
        if supervised.run.silence.is_none() {
            self.connect(supervised);
        }
        supervised.watch_for_exit(supervised.reporter(&self.run_reports), &self.runtime);
        let is_look_due = supervised.next_look(now).is_some_and(|at| at <= now);
        if std::mem::take(&mut supervised.run.look_wanted) || is_look_due {
            supervised.look_at_pane(supervised.reporter(&self.run_reports), &self.runtime);
        }
        let next_look = supervised.next_look(now);
        let follower = &supervised.run.reading.as_ref()?.follower;
        let (wants_screen, mut files) = (follower.wants_screen(), follower.watched());
        let look_again_at = follower.look_again_at(now);
        if let Some(link) = &mut supervised.run.link {
            link.watch_screen(wants_screen);
        }
        supervised.run.screen.take_if(|_| !wants_screen);
        files.extend(supervised.session.run.external.is_none().then(|| supervised.run_folder().claim_file()));
        let for_files = match self.watcher.set(interest, files) {
            Coverage::Unchanged => None,
            Coverage::Fresh => Some(now),
            Coverage::Partial => now.checked_add(RETRY).ok(),
        };
        for_files.into_iter().chain(look_again_at).chain(next_look).min()
    }

    pub fn set_alarm(&mut self, supervised: &mut Supervised, at: Option<Timestamp>) {
        let id = &supervised.session.id;
        if let Some(old) = std::mem::replace(&mut supervised.alarm, at) {
            self.alarms.remove(&(old, id.clone()));
        }
        self.alarms.extend(at.map(|at| (at, id.clone())));
    }
}
