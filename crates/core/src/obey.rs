//! Commands.

use crate::step::Step;
use crate::{Cause, Command, Event, Goal, Phase, Reason, Refusal, Stage};

impl Step<'_> {
    pub(crate) fn obey(&mut self, command: Command) -> Result<(), Refusal> {
        match command {
            Command::Send { text, key, sender } => self.accept(text, key, sender)?,
            Command::Unsend(id) => self.unsend(id)?,
            Command::Answer { request, answer } => self.answer(request, answer)?,
            Command::Interrupt => self.interrupt()?,
            Command::Stop => {
                let reason =
                    if let Goal::Rest(earlier) = self.session.goal { earlier } else { Reason::Requested };
                self.aim_at(Goal::Rest(reason), "it was stopped on request");
            }
            Command::Resume if self.session.run.phase == Phase::Live => {}
            Command::Resume | Command::Restart => self.aim_at(Goal::Relaunch, "it was restarted on request"),
            Command::Rename(name) => {
                let from = std::mem::replace(&mut self.session.name, name);
                self.log(Event::Renamed { from });
            }
            Command::Auto(on) => self.set_auto(on),
        }
        Ok(())
    }

    pub(crate) fn set_auto(&mut self, on: bool) {
        if std::mem::replace(&mut self.session.auto, on) != on {
            self.log(Event::Auto { on });
        }
        if on {
            self.restore_health(&[Reason::RecordsLost]);
        }
    }

    fn aim_at(&mut self, goal: Goal, why: &str) {
        self.session.goal = goal;
        if self.session.is_settled() {
            self.enter(Stage::Clearing);
        } else {
            self.end_run(Cause::new(Reason::Requested, why));
        }
    }
}
