//! Commands, and the standing order to stop at a time.

use crate::cap::Overrun;
use crate::command::CommandKind::{Adopts, Ends, Records, Sends, Starts, Types};
use crate::control::AnsweredBy;
use crate::step::Step;
use crate::task::MarkedBy;
use crate::{Cause, Command, Event, Goal, Need, Origin, Phase, Reading, Reason, Refusal, Sender, Stage};

impl Step<'_> {
    pub(crate) fn apply_command(&mut self, command: Command) -> Result<(), Refusal> {
        let is_remote = self.session.is_remote(self.host);
        self.authorize(&command)?;
        self.admit_during_removal(&command)?;
        self.admit(&command, is_remote)?;
        // Such an agent goes on saying so until its next prompt, which it then couldn't be given.
        let run = &self.session.run;
        let is_logged_out = run.obstacle.is_some() && run.evidence.reading == Reading::Waiting(Need::Login);
        self.person_acted |= !self.actor.is_agent()
            && matches!(
                command,
                Command::Send { sender: Sender::Person, .. }
                    | Command::Mark { by: Sender::Person, .. }
                    | Command::Interrupt
                    | Command::Stop
                    | Command::Resume
                    | Command::Restart
            );
        match command {
            Command::Send { text, key, sender } => _ = self.accept(text, key, sender)?,
            Command::Ask { ask, reply_to } => self.accept_ask(ask, reply_to)?,
            Command::Relay(relayed) => _ = self.accept_relayed(relayed)?,
            Command::Reply(reply) => self.accept_reply(reply)?,
            Command::RouteReply(id, to) => self.route_reply(id, to),
            Command::TakeOver(found) => self.take_over(found),
            Command::Cut => self.cut_lane(),
            Command::Outdate => self.session.lane.iter_mut().for_each(|lane| lane.is_outdated = true),
            Command::Unsend(id) => self.unsend(id)?,
            Command::Answer { .. } | Command::Interrupt | Command::Sleep | Command::Wake if is_remote => {
                return Err(Refusal::OutOfReach);
            }
            Command::Answer { request, answer } => self.answer(request, answer, AnsweredBy::Command)?,
            Command::Interrupt => self.interrupt()?,
            Command::Stop => {
                self.record_stop(Reason::Requested, !self.actor.is_agent());
                let reason =
                    if let Goal::Rest(earlier) = self.session.goal { earlier } else { Reason::Requested };
                self.aim_at(Goal::Rest(reason), Reason::Requested, "it was stopped on request");
            }
            Command::Resume
                if let Some(Overrun { cap, detail, .. }) = self.session.overrun()
                    && self.session.run.phase == Phase::Live =>
            {
                return Err(Refusal::OverCap(detail, cap));
            }
            Command::Resume if self.session.goal == Goal::Sleep && !is_remote => {
                self.try_again();
                self.wake();
            }
            Command::Resume if self.session.run.phase == Phase::Live && !is_remote && !is_logged_out => {
                self.try_again()
            }
            Command::Resume | Command::Restart => {
                // By the launch, a message may have taken the call for a person away.
                let is_stuck =
                    self.session.prompting.unfinished.is_some() || self.session.run.obstacle.is_some();
                if is_stuck && !self.actor.is_agent() {
                    self.session.prompting.nudges = 0;
                }
                self.session.family.relaunched_by = Some(self.actor.clone());
                self.aim_at(Goal::Relaunch, Reason::Requested, "it was restarted on request");
            }
            Command::Sleep => self.put_to_sleep()?,
            Command::Wake => self.wake(),
            Command::Mark { task, note, by: Sender::Person } => {
                self.mark(task, note, MarkedBy::Person);
                self.note_person();
            }
            Command::Mark { task, note, .. } => self.mark(task, note, MarkedBy::Agent),
            Command::Rename(_) if self.session.lane.is_some() => return Err(Refusal::IsLane),
            Command::Rename(name) => {
                let from = std::mem::replace(&mut self.session.name, name);
                self.log(Event::Renamed { from });
            }
            Command::Caps(caps) => self.set_caps(caps),
            Command::Orchestrator(on) => {
                if std::mem::replace(&mut self.session.options.is_orchestrator, on) != on {
                    self.log(Event::Orchestrator { on });
                }
            }
            Command::Adopt => self.adopt()?,
            Command::Release => self.release()?,
            Command::Auto(on) => self.set_auto(on),
            Command::Remove(order) => self.order_removal(order)?,
            Command::Account(account) => {
                self.session.lacks_settings = false;
                if std::mem::replace(&mut self.session.account, account.clone()) != account {
                    (self.session.allowance, self.session.limit) = Default::default();
                }
            }
        }
        Ok(())
    }

    /// A session that somebody else started is changed only once it is ours, and typed into only in a pane.
    fn admit(&mut self, command: &Command, is_remote: bool) -> Result<(), Refusal> {
        let (session, is_over) = (&self.session, self.session.run.is_over());
        let would_end_it = command.kind() == Ends || matches!(command, Command::Restart);
        if would_end_it && session.run.is_shared() && !is_over && !is_remote {
            return Err(Refusal::Shared);
        }
        if !session.is_only_watched() {
            return match command.kind() {
                Sends | Types if !is_over && session.is_out_of_sight() => Err(Refusal::NoPane),
                Sends | Types | Ends | Starts | Adopts | Records => Ok(()),
            };
        }
        match command.kind() {
            Records => Ok(()),
            Ends if is_over => Ok(()),
            Sends | Types | Ends | Starts | Adopts if is_remote => Err(Refusal::OutOfReach),
            Adopts => Ok(()),
            Starts if is_over => self.adopt(),
            Sends if session.origin != Origin::Found => Ok(()),
            Sends | Types | Ends | Starts => Err(session.bar_to_adoption().unwrap_or(Refusal::OnlyWatched)),
        }
    }

    pub(crate) fn set_auto(&mut self, on: bool) {
        if std::mem::replace(&mut self.session.auto, on) != on {
            self.log(Event::Auto { on });
        }
        if on {
            self.restore_health(&[Reason::RecordsLost]);
        }
    }

    /// A person knows better than the provider's last word, having paid or logged in since.
    fn try_again(&mut self) {
        if self.actor.is_agent() {
            return;
        }
        self.take_up_unfinished_work();
        if let Some(limit) = self.session.limit.as_mut().filter(|limit| limit.released_at.is_none()) {
            limit.released_at = Some(self.now);
            self.log(Event::Released);
            self.leave_limit_menu();
        }
    }

    pub(crate) fn keep_stop_time(&mut self) {
        if !self.session.is_only_watched() && self.session.options.stop_at.is_some_and(|at| self.reached(at))
        {
            self.session.options.stop_at = None;
            self.record_stop(Reason::StopAt, true);
            self.stop_unless_down(Reason::StopAt, "the time given with --stop-at has come");
        }
    }

    /// On this machine, wherever the session was before.
    pub(crate) fn aim_at(&mut self, goal: Goal, reason: Reason, why: &str) {
        (self.session.goal, self.session.host) = (goal, self.host.id.clone());
        if matches!(goal, Goal::Rest(_)) {
            self.session.prompting.unfinished = None;
        }
        if self.session.is_only_watched() {
            self.withdraw_own_prompt("the session was stopped");
        }
        if self.session.is_unstarted() {
            self.enter(Stage::Inspecting);
        } else if self.session.is_settled() {
            self.enter(if self.session.is_only_watched() { Stage::Resting } else { Stage::Clearing });
        } else if self.session.status.reason == Some(Reason::Remote) && self.session.run.phase != Phase::Live
        {
            self.repeat_open_effects();
        } else {
            self.end_run(Cause::new(reason, why));
        }
    }
}
