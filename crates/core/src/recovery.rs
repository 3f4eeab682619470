//! From the end of one run to the start of the next: clear, inspect, pass the guards, launch.

use crate::liveness::retry_pause;
use crate::step::Step;
use crate::{
    Act, Cause, Cleared, Effect, EndedRun, Event, External, Goal, Guard, Inspection, Occupancy, Owner, Phase,
    Reason, Run, Stage, State,
};

impl Step<'_> {
    pub(crate) fn note_cleared(&mut self, result: Result<Cleared, String>) {
        match (&mut self.session.run.phase, result) {
            (Phase::Ending { cause, .. }, Ok(cleared)) => {
                let cause = cause.clone();
                self.conclude(cause, &Occupancy::default(), self.now);
                self.note_cleared(Ok(cleared));
            }
            // The agent itself may be what would not end, so this is no proof of anything.
            (Phase::Ending { failed_at, .. }, Err(error)) => {
                *failed_at = Some(self.now);
                if self.session.status.state != State::Detecting {
                    self.log(Event::Notice { detail: error });
                }
            }
            (Phase::Over(EndedRun { stage: Stage::Clearing, .. }), Ok(Cleared { ended, survivors })) => {
                if ended > 0 || !survivors.is_empty() {
                    self.log(Event::Leftovers { count: ended, survivors });
                }
                if let Phase::Over(ended) = &mut self.session.run.phase {
                    ended.has_leftovers = false;
                }
                self.enter(Stage::Inspecting);
            }
            (Phase::Over(EndedRun { stage: Stage::Clearing, .. }), Err(error)) => {
                self.get_stuck(Cause::new(Reason::ProbeFailed, error));
            }
            (Phase::Live | Phase::Over(_), _) => {}
        }
    }

    pub(crate) fn note_inspected(&mut self, result: Result<Inspection, String>) {
        if self.ended().is_none_or(|ended| ended.stage != Stage::Inspecting) {
            return;
        }
        let program_wait = match &mut self.session.run.phase {
            Phase::Over(ended) => ended.program_wait.take(),
            Phase::Live | Phase::Ending { .. } => None,
        };
        let found = match result {
            Ok(found) => found,
            Err(error) => return self.get_stuck(Cause::new(Reason::ProbeFailed, error)),
        };
        let run = &mut self.session.run;
        let Phase::Over(ended) = &mut run.phase else { return };
        // Not before now: until the run was cleared, one of its own tools could pass for a rival.
        ended.taken_over |= found.occupancy.rival.is_some() || run.foreign_prompt_seen.is_some();
        let ended = ended.clone();
        let resting = self.session.is_to_rest();
        // Its own arguments picked a conversation that is in use, so it never had one to wait for.
        if self.session.goal == Goal::Recover
            && ended.cause.reason == Reason::OpenElsewhere
            && !self.session.run.resumes
        {
            return self.give_up(ended.cause);
        }
        if !resting && let Some(doubt) = self.note_occupancy(&found.occupancy) {
            // A person's request doesn't wait around either: it would fire when they least expect it.
            self.session.goal = Goal::Recover;
            return self.get_stuck(doubt);
        }
        self.set_doubt(None);
        if !found.resumable && !self.session.has_history {
            self.forget_unreadable_history();
        }
        self.settle_ledger_of_ended_run(&ended.cause);
        self.drop_cut_work();
        let died_idle = self.session.goal == Goal::Recover && self.session.run.checked_in.is_some();
        if died_idle && self.session.is_lane_without_work() {
            self.judge();
            self.session.goal = Goal::Sleep;
        }
        if self.session.is_to_rest() {
            return self.enter(Stage::Resting);
        }
        if let Some(cause) = self.dead_end(&found, &ended.cause) {
            return self.give_up(cause);
        }
        // Only now is the look at the conversation fresh enough to launch on.
        let announced = ended
            .doubt
            .as_ref()
            .filter(|doubt| doubt.reason == Reason::OpenElsewhere)
            .map(|_| Guard::OpenElsewhere);
        let is_allowed = self.session.goal != Goal::Recover || self.pass_guards_or_wait(&ended, announced);
        if is_allowed && let Some(program) = found.missing_program {
            self.wait_for_program(program, program_wait);
        } else if is_allowed && self.take_slot_or_wait() {
            self.launch(found);
        }
    }

    /// Records a sign of someone else in the conversation of a run that is over, and returns it.
    pub(crate) fn note_occupancy(&mut self, occupancy: &Occupancy) -> Option<Cause> {
        let Phase::Over(ended) = &mut self.session.run.phase else { return None };
        let doubt = occupancy.doubt(ended.at, self.now)?;

        if ended.doubt.replace(doubt.clone()).is_none_or(|known| known.reason != doubt.reason) {
            self.log(Event::Skipped { act: Act::Resume, reason: Guard::OpenElsewhere });
        }
        Some(doubt)
    }

    /// The timers of a run that is being ended, or is over.
    pub(crate) fn recover(&mut self) {
        match self.session.run.phase.clone() {
            Phase::Ending { cause, failed_at: Some(failed_at) } => {
                if self.elapsed(failed_at, retry_pause(self.session.status.since, failed_at)) {
                    self.session.run.phase = Phase::Ending { cause, failed_at: None };
                    self.act(Effect::Clear);
                }
            }
            Phase::Over(EndedRun { stage: Stage::Stuck { tried_at }, at, doubt, program_wait, .. }) => {
                let since = program_wait.as_ref().map_or(at, |wait| wait.since);
                if self.elapsed(tried_at, retry_pause(since, tried_at)) {
                    let is_clear = program_wait.is_some()
                        || doubt.is_some_and(|doubt| doubt.reason == Reason::OpenElsewhere);
                    self.enter(if is_clear { Stage::Inspecting } else { Stage::Clearing });
                }
            }
            Phase::Over(ended @ EndedRun { stage: Stage::Waiting { guard }, .. }) => {
                if self.pass_guards_or_wait(&ended, guard) {
                    self.enter(if ended.has_leftovers { Stage::Clearing } else { Stage::Inspecting });
                }
            }
            Phase::Over(EndedRun { stage: Stage::AwaitingSlot, .. }) => {
                if self.take_slot_or_wait() {
                    self.enter(Stage::Inspecting);
                }
            }
            Phase::Live | Phase::Ending { .. } | Phase::Over(_) => {}
        }
    }

    /// What no number of attempts would get past.
    fn dead_end(&self, found: &Inspection, ended: &Cause) -> Option<Cause> {
        let session = &self.session;
        if !found.directory_exists {
            let detail = format!("its directory {} is gone", session.spec.cwd.display());
            Some(Cause::new(Reason::DirectoryGone, detail))
        } else if session.has_history && session.run.is_last {
            Some(Cause::new(
                Reason::NotResumable,
                format!("{}, and this agent can't load a conversation", ended.detail),
            ))
        } else if ended.reason == Reason::TranscriptGone
            && session.goal == Goal::Recover
            && (session.run.resumes || session.run.checked_in.is_none())
        {
            Some(ended.clone())
        } else if session.has_history && !found.resumable {
            Some(Cause::new(Reason::TranscriptGone, "the agent's record of the conversation is gone"))
        } else if let Some(wedge) = session.incurable_wedge(ended).filter(|_| session.goal == Goal::Recover) {
            Some(wedge)
        } else {
            // The person who launched it is there to read why, and it would only fail again.
            let at_a_persons_launch = session.goal == Goal::Recover && !session.run.automatic;
            (ended.reason == Reason::LaunchFailed && at_a_persons_launch).then(|| ended.clone())
        }
    }

    fn launch(&mut self, Inspection { resumable: resumes, pane_objection, .. }: Inspection) {
        let goal = std::mem::replace(&mut self.session.goal, Goal::Recover);
        let (automatic, afresh) =
            (matches!(goal, Goal::Recover | Goal::Wake) && !self.session.is_unstarted(), !resumes);
        let mut run = Run { resumes, automatic, ..Run::new(self.session.run.number.next(), self.now) };
        if let Some(actor) = self.session.family.relaunched_by.take().filter(|_| goal == Goal::Relaunch) {
            self.actor = actor;
        }
        let event = match goal {
            // An agent gets a new process, and refills nothing.
            Goal::Relaunch if self.actor.is_agent() => {
                (run.obstacle, self.session.prompting.nudged) = (self.session.run.obstacle.clone(), false);
                Event::Resume { attempt: None, afresh }
            }
            Goal::Recover => {
                self.session.attempts += 1;
                self.count_resume();
                // A crash mends no login, so the person who was asked isn't asked again by another failure.
                run.obstacle = self.session.run.obstacle.clone();
                // Said first, since the states in between are part of the story even when they are brief.
                self.judge();
                Event::Resume { attempt: Some(self.session.attempts), afresh }
            }
            Goal::Wake => {
                // A lane's runs can all be too short to count as stable.
                if self.session.lane.is_some() {
                    self.session.attempts = 0;
                }
                Event::Woken
            }
            Goal::Relaunch | Goal::Rest(_) | Goal::Sleep => {
                self.take_up_unfinished_work();
                let session = &mut self.session;
                (session.attempts, session.prompting.continues, session.escalation, session.limit) =
                    (0, 0, None, None);
                // A stop withdraws the nudge that was waiting.
                session.prompting.nudged = false;
                Event::Resume { attempt: None, afresh }
            }
        };
        let had_pane = self.session.pane.is_some();
        self.session.pane.take_if(|_| pane_objection.is_some());
        let pane = self.session.pane.as_ref().map(|pane| pane.label.clone());
        let shell = self.session.run.external.take().and_then(|external| external.shell);
        run.external = pane.is_some().then_some(External { owner: Owner::Dogwatch, shell, as_of: None });
        self.session.run = run;
        self.session.unpriced.begin_run();
        self.log(event);
        if let Some(lane) = &mut self.session.lane {
            lane.is_outdated = false;
            self.announce_pool(true);
        }
        if had_pane {
            self.log(Event::Placed { pane, detail: pane_objection });
        }
        self.act(Effect::Launch);
    }

    pub(crate) fn give_up(&mut self, cause: Cause) {
        self.log(Event::GaveUp { reason: cause.reason, detail: cause.detail.clone() });
        self.session.goal = Goal::Recover;
        self.enter(Stage::Failed(cause));
    }

    fn get_stuck(&mut self, doubt: Cause) {
        self.set_doubt(Some(doubt));
        self.enter(Stage::Stuck { tried_at: self.now });
    }

    pub(crate) fn enter(&mut self, stage: Stage) {
        match stage {
            Stage::Clearing => self.act(Effect::Clear),
            Stage::Inspecting => self.act(Effect::Inspect),
            Stage::Stuck { .. }
            | Stage::Waiting { .. }
            | Stage::AwaitingSlot
            | Stage::Resting
            | Stage::Failed(_) => {}
        }
        if let Phase::Over(ended) = &mut self.session.run.phase {
            ended.stage = stage;
        }
    }

    fn set_doubt(&mut self, doubt: Option<Cause>) {
        if let Phase::Over(ended) = &mut self.session.run.phase {
            ended.doubt = doubt;
        }
    }

    pub(crate) fn ended(&self) -> Option<&EndedRun> {
        match &self.session.run.phase {
            Phase::Over(ended) => Some(ended),
            Phase::Live | Phase::Ending { .. } => None,
        }
    }
}
