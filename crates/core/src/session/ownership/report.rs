//! What holds the work of a stalled session, and the way out, in words.

use jiff::Timestamp;

use super::stall::OwedWork;
use crate::model::{Act, Guard, MessageStatus, PromptBox, Reason, TurnEnd, as_typed};
use crate::session::Session;
use crate::session::history::Turn;
use crate::session::lifecycle::{EndedRun, Goal, Phase, Stage};

#[derive(Clone, Debug, PartialEq)]
pub struct StallReport {
    pub since: Timestamp,
    /// What is owed, and what holds it.
    pub detail: String,
    pub way_out: String,
    /// The first command of the way out.
    pub command: String,
}

struct Hold {
    what: String,
    /// The words after `dogwatch`, with `NAME` for the session.
    command: &'static str,
    /// The rest of the sentence that starts with that command.
    effect: &'static str,
}

impl Hold {
    fn new(what: impl Into<String>, command: &'static str, effect: &'static str) -> Self {
        Self { what: what.into(), command, effect }
    }
}

impl Session {
    /// `None` until a stall has lasted long enough to call a person.
    pub fn stall_report(&self) -> Option<StallReport> {
        let since = self.reported_stall()?.since;
        let work = match (self.owed_work()?, self.open_messages()) {
            (OwedWork::Message, 1) => "a message waits".to_owned(),
            (OwedWork::Message, count) => format!("{count} messages wait"),
            (OwedWork::Turn, _) => "its turn is unfinished".to_owned(),
            (OwedWork::Task, _) => "its task is not done".to_owned(),
            (OwedWork::Resume, _) => "it is due a resume".to_owned(),
        };
        let Hold { what, command, effect } = self.hold_on_work();
        let name = as_typed(&self.name);
        let command = format!("dogwatch {}", command.replace("NAME", &name));
        let or_withdraw = match self.queued() {
            0 => String::new(),
            _ => format!("; `dogwatch messages {name}` lists what `dogwatch unsend` can withdraw"),
        };
        let way_out = format!("`{command}` {}{or_withdraw}", effect.replace("NAME", &name));
        Some(StallReport { since, detail: format!("{work}, but {what}"), way_out, command })
    }

    fn hold_on_work(&self) -> Hold {
        match &self.run.phase {
            Phase::Over(_) if self.lacks_settings() => Hold::new(
                Guard::SettingsUnknown.sentence(Act::Resume),
                "resume NAME --refresh-env",
                "starts it with this shell's environment",
            ),
            Phase::Over(ended) => self.hold_while_down(ended),
            Phase::Ending { .. } => {
                Hold::new("its processes haven't ended", "why NAME", "says what was tried")
            }
            Phase::Live => self.hold_while_live(),
        }
    }

    fn hold_while_down(&self, ended: &EndedRun) -> Hold {
        let resume = |what: &str| Hold::new(what, "resume NAME", "has it go on");
        match (self.goal(), &ended.stage, self.missing_program()) {
            (Goal::Rest(_), _, _) => resume("it is stopped"),
            (_, _, Some(program)) if program.is_looked_up => Hold::new(
                &program.detail,
                "resume NAME --refresh-env",
                "gives it this shell's PATH, if the program has moved; it goes on by itself if that comes back",
            ),
            (_, _, Some(program)) => {
                Hold::new(&program.detail, "why NAME", "says more; it goes on by itself once that is back")
            }
            (Goal::Sleep, _, _) => self.hold_on_prompt().unwrap_or_else(|| resume("it is asleep")),
            (_, Stage::Waiting { guard: Some(guard) }, _) => {
                resume(&format!("it is not resumed: {}", guard.sentence(Act::Resume)))
            }
            _ => {
                Hold::new("its last run is still being cleared away", "why NAME", "says how far that has got")
            }
        }
    }

    fn hold_while_live(&self) -> Hold {
        let (run, has_next) = (&self.run, self.next_message().is_some());
        if self.is_only_watched() && self.bar_to_adoption().is_none() {
            Hold::new(Guard::NotAdopted.sentence(Act::Prompt), "adopt NAME", "lets messages reach it")
        } else if self.is_only_watched() {
            Hold::new("a process that dogwatch can't type into has it open", "why NAME", "names that process")
        } else if self.is_out_of_sight() {
            let what = "it is in no tmux pane, so nothing can be typed into it";
            Hold::new(what, "restart NAME", "moves it into a holder")
        } else if run.is_shared() {
            Hold::new(
                "the agent's own daemon has it, and isn't getting on",
                "why NAME",
                "shows what is known",
            )
        } else if run.is_frozen() {
            Hold::new("something has stopped its process", "restart NAME", "starts a new one")
        } else if run.is_suspended() {
            Hold::new("it is suspended", "attach NAME", "takes you to it, to let it go on")
        } else if self.messages_with(MessageStatus::Sent).next().is_some() {
            Hold::new("the agent hasn't taken what was sent", "restart NAME", "tries a new process")
        } else if has_next && matches!(run.prompt_box(), PromptBox::Draft | PromptBox::Returned) {
            Hold::new("there is text in its prompt box", "attach NAME", "lets you send or clear that")
        } else if self.status.reason == Some(Reason::UnknownScreen)
            || ((has_next || run.interrupted()) && run.prompt_box() != PromptBox::Clear)
        {
            Hold::new("its prompt box can't be seen", "attach NAME", "shows what is in the way")
        } else if let Some(hold) = self.hold_on_prompt() {
            hold
        } else if !has_next && *self.turn() == Turn::Over(TurnEnd::Interrupted) {
            let effect = "has it go on, and `dogwatch mark done --session NAME` ends the task";
            Hold::new("its turn was interrupted, and no prompt follows that", "send NAME TEXT", effect)
        } else {
            let what = format!("it is {}, and nothing is under way", self.status.state);
            Hold::new(what, "restart NAME", "tries a new process")
        }
    }

    fn hold_on_prompt(&self) -> Option<Hold> {
        let guard = self.prompting().held.filter(|&guard| guard == Guard::AutoOff)?;
        Some(Hold::new(guard.sentence(Act::Prompt), "auto on NAME", "lets its prompt go out"))
    }
}
