//! An agent's process: how it starts, what it shows, the keys that it takes, and how it ends.

use std::time::Duration;

use dogwatch_core::*;

use crate::caps::USUAL_MEMORY;
use crate::night::Night;
use crate::receipts::Mishap;

#[derive(Debug)]
pub struct Agent {
    pub process: ProcessId,
    pub doing: Doing,
    pub since: Duration,
    /// Counts the changes of `doing`. What it had planned before the last one is void.
    pub changes: u64,
    pub says: Option<Activity>,
    pub prompt_box: PromptBox,
    /// A prompt that it has left in its box, and how many more Enters it takes to send that.
    pub held_back: Option<(MessageId, u32)>,
    /// Since when its process is stopped, by a fault or for a cap.
    pub frozen_at: Option<Duration>,
    pub is_frozen_by_fault: bool,
    pub is_paused: bool,
    pub memory: u64,
    /// Written to it while it was frozen.
    pub unread: Vec<Action>,
    pub ignores_interrupts: bool,
    /// One came while it was saving.
    pub has_interrupt_waiting: bool,
    pub continues_by_itself: bool,
    pub shows_limit_menu: bool,
    pub steps_left: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doing {
    Booting,
    Idle,
    /// Between what it says and what it saves, at either end of a turn.
    Saving,
    Requesting,
    Streaming {
        between_words: Duration,
    },
    Retrying,
    Tool {
        is_silent: bool,
    },
    /// For a person's permission to run a tool.
    Asking,
    /// One of its own that starts no turn.
    Command,
    /// It shows one that a command opened.
    Dialog,
    NeverReady,
    /// Before the model's first byte.
    Hung,
    Stalled,
    ToolStuck,
    Looping,
}

impl Agent {
    pub fn is_sick(&self) -> bool {
        use Doing::*;
        self.is_frozen_by_fault || matches!(self.doing, NeverReady | Hung | Stalled | ToolStuck | Looping)
    }

    pub fn gets_on(&self) -> bool {
        !self.is_sick()
            && !self.is_paused
            && !matches!(self.doing, Doing::Idle | Doing::Asking | Doing::Dialog)
    }

    pub fn progress(&self, awake: Duration) -> Progress {
        let spent = self.frozen_at.unwrap_or(awake).saturating_sub(self.since);
        let count = |each: Duration| (spent.as_millis() / each.as_millis()) as u64;
        let still = Progress { output: self.changes << 32, ..Progress::default() };
        match self.doing {
            Doing::Streaming { between_words } => {
                Progress { output: still.output + count(between_words), ..still }
            }
            Doing::Tool { is_silent: false } => Progress { tools: count(Duration::from_secs(1)), ..still },
            Doing::Retrying => Progress { is_excused: true, ..still },
            Doing::Looping => {
                let repeats = count(Duration::from_secs(5));
                Progress { output: still.output + repeats, repeats: repeats as u32, ..still }
            }
            _ => still,
        }
    }
}

impl Night {
    pub fn agent(&mut self, at: usize) -> &mut Agent {
        self.seats[at].agent.as_mut().expect("only a live agent acts")
    }

    pub fn start_agent(&mut self, at: usize, process: ProcessId) {
        self.seats[at].agent = Some(Agent {
            process,
            doing: Doing::Booting,
            since: self.clock.awake,
            changes: 0,
            says: None,
            prompt_box: PromptBox::Clear,
            held_back: None,
            frozen_at: None,
            is_frozen_by_fault: false,
            is_paused: false,
            memory: USUAL_MEMORY,
            unread: Vec::new(),
            ignores_interrupts: false,
            has_interrupt_waiting: false,
            continues_by_itself: false,
            shows_limit_menu: false,
            steps_left: 0,
        });
        self.seats[at].held_up = None;
        self.note_move(at);
        self.load_conversation(at);
        let afflictions = &self.seats[at].afflictions;
        if self.clock.awake < afflictions.never_ready_until {
            return self.begin(at, Doing::NeverReady);
        }
        if self.clock.awake < afflictions.crashes_until {
            let (life, process) = (self.dice.seconds(0..20), self.agent(at).process.clone());
            self.after(life, move |night| night.kill_if_still(at, &process));
        }
        let share = if self.dice.one_in(6) { 10..80 } else { 1..3 };
        let start_up = self.dice.percent_of(self.policy.launch_grace, share);
        self.go_on_after(at, start_up, move |night| {
            night.seats[at].tally.ready_at = Some(night.clock.wall());
            night.begin(at, Doing::Idle);
            night.say(at, Activity::Idle);
        });
    }

    pub fn begin(&mut self, at: usize, doing: Doing) {
        let is_retrying = matches!(doing, Doing::Retrying);
        if is_retrying != matches!(self.agent(at).doing, Doing::Retrying) {
            let retry = is_retrying.then(|| Retry::after_error("529 overloaded".to_owned()));
            self.spool(at, Fact::Retrying(retry));
        }
        self.tell(at, format_args!("  is {doing:?}"));
        self.note_move(at);
        let now = self.clock.awake;
        let agent = self.agent(at);
        (agent.doing, agent.since, agent.changes) = (doing, now, agent.changes + 1);
    }

    /// Unless the agent has died or turned to something else by then.
    pub fn go_on_after(&mut self, at: usize, span: Duration, next: impl FnOnce(&mut Self) + 'static) {
        let plan = (self.agent(at).process.pid, self.agent(at).changes);
        self.after(span, move |night| match &night.seats[at].agent {
            Some(agent) if (agent.process.pid, agent.changes) != plan => {}
            Some(agent) if agent.frozen_at.is_some() => {
                night.seats[at].held_up = Some(Box::new(next));
            }
            Some(_) => next(night),
            None => {}
        });
    }

    pub fn say(&mut self, at: usize, activity: Activity) {
        self.agent(at).says = Some(activity);
        self.spool(at, Fact::Says(self.seats[at].spooled_source(), Some(activity)));
    }

    pub fn take_keys(&mut self, at: usize, action: Action) {
        let Some(agent) = &mut self.seats[at].agent else { return };
        match action {
            _ if agent.frozen_at.is_some() => agent.unread.push(action),
            Action::Prompt(id) => self.take_prompt(at, id),
            Action::Interrupt if agent.ignores_interrupts => {}
            Action::Interrupt => self.take_interrupt(at),
            Action::Erase => (agent.prompt_box, agent.held_back) = (PromptBox::Clear, None),
            Action::Submit => self.take_enter(at),
            Action::Answer { answer, .. } => self.take_answer(at, answer),
        }
    }

    pub fn freeze(&mut self, at: usize, span: Duration) {
        let Some(agent) = self.seats[at].agent.as_mut().filter(|agent| agent.frozen_at.is_none()) else {
            return;
        };
        agent.is_frozen_by_fault = true;
        let process = agent.process.clone();
        self.stop_process(at);
        self.after(span, move |night| {
            let is_it = |agent: &Agent| agent.process == process && !agent.is_paused;
            if night.seats[at].agent.as_ref().is_some_and(is_it) {
                night.continue_process(at);
            }
        });
    }

    pub fn stop_process(&mut self, at: usize) {
        if self.agent(at).frozen_at.is_none() {
            self.agent(at).frozen_at = Some(self.clock.awake);
            self.spool(at, Fact::Frozen);
        }
    }

    pub fn continue_process(&mut self, at: usize) {
        let agent = self.agent(at);
        if agent.frozen_at.take().is_none() {
            return;
        }
        agent.is_frozen_by_fault = false;
        let unread = std::mem::take(&mut agent.unread);
        self.tell(at, format_args!("  thaws"));
        self.note_move(at);
        self.spool(at, Fact::Suspended(false));
        if let Some(next) = self.seats[at].held_up.take() {
            let moment = self.dice.millis(0..2000);
            self.go_on_after(at, moment, next);
        }
        unread.into_iter().for_each(|action| self.take_keys(at, action));
    }

    pub fn kill_if_still(&mut self, at: usize, process: &ProcessId) {
        if self.seats[at].agent.as_ref().is_some_and(|agent| agent.process == *process) {
            self.end_agent(at, Exit { signal: Some(9), ..Exit::default() });
        }
    }

    pub fn end_agent(&mut self, at: usize, exit: Exit) {
        let Some(agent) = self.seats[at].agent.take() else { return };
        self.seats[at].tally.died_at_work |=
            agent.says == Some(Activity::Working) && agent.doing != Doing::Command;
        self.tell(at, format_args!("  dies"));
        self.note_mishap(at, Mishap::Death);
        self.note_move(at);
        self.seats[at].tally.exit_is_recorded = self.seats[at].has_live_holder();
        self.seats[at].tally.died_at = Some(self.clock.wall());
        self.spool(at, Fact::Exited(exit, Occupancy::default()));
        self.end_holder(at);
    }
}
