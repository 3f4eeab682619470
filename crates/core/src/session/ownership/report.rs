//! What holds the work of a stalled session, and the way out, in words.

use jiff::Timestamp;

use super::stall::OwedWork;
use crate::model::ActionKind::*;
use crate::model::{
    Act, ActionKind, Advice, EndedRun, Goal, Guard, MessageStatus, Phase, PromptBox, Reason, Stage,
    SuggestedAction, Turn, TurnEnd, advice,
};
use crate::session::Session;

#[derive(Clone, Debug, PartialEq)]
pub struct StallReport {
    pub since: Timestamp,
    /// What is owed, and what holds it.
    pub detail: String,
    pub advice: Advice,
    /// The first action of the advice.
    pub action: SuggestedAction,
}

struct Hold {
    what: String,
    action: ActionKind,
    /// The rest of the sentence that starts with that action.
    effect: Advice,
}

impl Hold {
    fn new(what: impl Into<String>, action: ActionKind, effect: impl Into<Advice>) -> Self {
        Self { what: what.into(), action, effect: effect.into() }
    }
}

impl Session {
    pub(crate) fn suggest(&self, kind: ActionKind) -> SuggestedAction {
        kind.on(&self.name)
    }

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
        let Hold { what, action, effect } = self.hold_on_work();
        let action = self.suggest(action);
        let or_withdraw = match self.queued() {
            0 => Advice::default(),
            _ => advice!["; ", self.suggest(Messages), " lists what `dogwatch unsend` can withdraw"],
        };
        let advice = advice![action.clone(), " ", effect, or_withdraw];
        Some(StallReport { since, detail: format!("{work}, but {what}"), advice, action })
    }

    fn hold_on_work(&self) -> Hold {
        match &self.run.phase {
            Phase::Over(_) if self.lacks_settings() => Hold::new(
                Guard::SettingsUnknown.sentence(Act::Resume),
                ResumeWithFreshEnv,
                "starts it with this shell's environment",
            ),
            Phase::Over(ended) => self.hold_while_down(ended),
            Phase::Ending { .. } => Hold::new("its processes haven't ended", Why, "says what was tried"),
            Phase::Live => self.hold_while_live(),
        }
    }

    fn hold_while_down(&self, ended: &EndedRun) -> Hold {
        let resume = |what: &str| Hold::new(what, Resume, "has it go on");
        match (self.goal(), &ended.stage, self.missing_program()) {
            (Goal::Rest(_), _, _) => resume("it is stopped"),
            (_, _, Some(program)) if program.is_looked_up => Hold::new(
                &program.detail,
                ResumeWithFreshEnv,
                "gives it this shell's PATH, if the program has moved; it goes on by itself if that comes back",
            ),
            (_, _, Some(program)) => {
                Hold::new(&program.detail, Why, "says more; it goes on by itself once that is back")
            }
            (Goal::Sleep, _, _) => self.hold_on_prompt().unwrap_or_else(|| resume("it is asleep")),
            (_, Stage::Waiting { guard: Some(guard) }, _) => {
                resume(&format!("it is not resumed: {}", guard.sentence(Act::Resume)))
            }
            _ => Hold::new("its last run is still being cleared away", Why, "says how far that has got"),
        }
    }

    fn hold_while_live(&self) -> Hold {
        let (run, has_next) = (&self.run, self.next_message().is_some());
        if self.is_only_watched() && self.why_not_adoptable().is_none() {
            Hold::new(Guard::NotAdopted.sentence(Act::Prompt), Adopt, "lets messages reach it")
        } else if self.is_only_watched() {
            Hold::new("a process that dogwatch can't type into has it open", Why, "names that process")
        } else if self.has_no_reachable_terminal() {
            let what = "it is in no tmux pane, so nothing can be typed into it";
            Hold::new(what, Restart, "moves it into a holder")
        } else if run.is_shared() {
            Hold::new("the agent's own daemon has it, and isn't getting on", Why, "shows what is known")
        } else if run.is_frozen() {
            Hold::new("something has stopped its process", Restart, "starts a new one")
        } else if run.is_suspended() {
            Hold::new("it is suspended", Attach, "takes you to it, to let it go on")
        } else if self.messages_with(MessageStatus::Sent).next().is_some() {
            Hold::new("the agent hasn't taken what was sent", Restart, "tries a new process")
        } else if has_next && matches!(run.prompt_box(), PromptBox::Draft | PromptBox::Returned) {
            Hold::new("there is text in its prompt box", Attach, "lets you send or clear that")
        } else if self.status.reason == Some(Reason::UnknownScreen)
            || ((has_next || run.interrupted()) && run.prompt_box() != PromptBox::Clear)
        {
            Hold::new("its prompt box can't be seen", Attach, "shows what is in the way")
        } else if let Some(hold) = self.hold_on_prompt() {
            hold
        } else if !has_next && *self.turn() == Turn::Over(TurnEnd::Interrupted) {
            let effect = advice!["has it go on, and ", self.suggest(MarkDone), " ends the task"];
            Hold::new("its turn was interrupted, and no prompt follows that", SendText, effect)
        } else {
            let what = format!("it is {}, and nothing is under way", self.status.state);
            Hold::new(what, Restart, "tries a new process")
        }
    }

    fn hold_on_prompt(&self) -> Option<Hold> {
        let guard = self.prompting().held.filter(|&guard| guard == Guard::AutoOff)?;
        Some(Hold::new(guard.sentence(Act::Prompt), AutoOn, "lets its prompt go out"))
    }
}
