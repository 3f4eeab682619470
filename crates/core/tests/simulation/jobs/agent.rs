//! A job's agent or reviewer: its process, its turns, and what it does to the files.

use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use super::coverage::Reached;
use super::git::{self, CHECKS, File, MARKERS};
use super::night::Night;
use crate::provider::Refusal;

/// Each has an account of the same name.
pub const AGENTS: [&str; 2] = ["north", "south"];
pub const TOKENS_A_REQUEST: u64 = 100;
const MICRODOLLARS_A_TOKEN: u64 = 100;

pub fn dollars(tokens: u64) -> f64 {
    Cost(tokens * MICRODOLLARS_A_TOKEN).dollars()
}

/// One session, and its part of the world.
pub struct Seat {
    pub session: Session,
    pub job: usize,
    /// The commit in a reviewer's copy.
    pub reviews: Option<Commit>,
    pub is_removed: bool,
    pub process: Option<Process>,
    /// The run that was started last, and in which boot.
    pub started: Option<(RunNumber, u32)>,
    /// What its holders and its agent have recorded since the daemon last committed a look.
    pub unread: Vec<Observation>,
    /// The prompts in its conversation.
    pub heard: Vec<Message>,
    /// The agent has saved nothing since the last of them.
    pub is_at_prompt: bool,
    /// A prompt was lost on its way, or the agent was killed.
    pub has_had_mishap: bool,
    pub is_blocked: bool,
    pub tokens: u64,
    pub tokens_read: u64,
    /// By a refusal that the daemon has read.
    pub is_limited_until: Option<Timestamp>,
    /// The job gave it a prompt, and nothing has ended or held up that turn.
    pub has_slot: bool,
    /// The person has written to it since its process last ended on purpose.
    pub is_with_person: bool,
    pub requests_past_a_bar: u32,
}

pub struct Process {
    pub doing: Doing,
    /// What it had planned before this last changed is void.
    serial: u32,
    requests_left: u32,
    writes: Vec<WriteId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doing {
    Booting,
    Idle,
    Working,
    Asking,
}

impl Seat {
    pub fn new(session: Session, job: usize, reviews: Option<Commit>) -> Self {
        Self {
            session,
            job,
            reviews,
            is_removed: false,
            process: None,
            started: None,
            unread: Vec::new(),
            heard: Vec::new(),
            is_at_prompt: false,
            has_had_mishap: false,
            is_blocked: false,
            tokens: 0,
            tokens_read: 0,
            is_limited_until: None,
            has_slot: false,
            is_with_person: false,
            requests_past_a_bar: 0,
        }
    }

    pub fn is(&self, doing: Doing) -> bool {
        self.process.as_ref().is_some_and(|process| process.doing == doing)
    }

    pub fn request(&self) -> Option<Ask> {
        let key = self.process.as_ref().filter(|_| self.is(Doing::Asking))?.serial.to_string();
        Some(Ask { takes_reason: true, ..Ask::new(key.clone(), Need::Permission, key) })
    }

    pub fn account(&self) -> usize {
        usize::from(self.session.spec.agent == AGENTS[1])
    }
}

/// Whether the habit has a turn left, which it then uses up.
fn indulges(turns: &mut u32) -> bool {
    std::mem::replace(turns, turns.saturating_sub(1)) > 0
}

impl Night {
    fn record(&mut self, at: usize, fact: Fact) {
        let seat = &mut self.seats[at];
        let Some((run, _)) = seat.started else { return };
        if let Fact::Saved(line) = &fact {
            seat.is_at_prompt = matches!(line, Saved::Receipt(_));
        }
        seat.unread.push(Observation { run, at: self.clock.wall(), fact });
        let moment = self.dice.millis(0..20);
        self.make_due_after(at, moment);
    }

    /// A second holder for the same run starts nothing.
    pub fn start_agent(&mut self, at: usize) {
        let (run, boot) = (self.seats[at].session.run.number, self.boot);
        if self.seats[at].started.is_some_and(|(started, _)| started == run) {
            return;
        }
        self.check_process(at);
        let mut process = || ProcessId { boot: boot.to_string(), pid: self.serial(), started: 0 };
        let (holder, child) = (process(), process());
        let seat = &mut self.seats[at];
        seat.started = Some((run, boot));
        seat.process =
            Some(Process { doing: Doing::Booting, serial: child.pid, requests_left: 0, writes: vec![] });
        self.record(at, Fact::Started { holder, child });
        self.record(at, Fact::ConversationIs(ConversationId(format!("talk{at}"))));
        let start_up = self.dice.seconds(1..4);
        self.go_on_after(at, start_up, move |night| night.begin(at, Doing::Idle));
    }

    pub fn end_agent(&mut self, at: usize, signal: i32) {
        if self.seats[at].process.take().is_some() {
            self.tell(format_args!("  s{at} dies of signal {signal}"));
            self.record(
                at,
                Fact::Exited(Exit { signal: Some(signal), ..Exit::default() }, Occupancy::default()),
            );
        }
    }

    fn process(&mut self, at: usize) -> &mut Process {
        self.seats[at].process.as_mut().expect("only a live agent acts")
    }

    fn begin(&mut self, at: usize, doing: Doing) {
        let (serial, process) = (self.serial(), self.process(at));
        let before = std::mem::replace(&mut process.doing, doing);
        process.serial = serial;
        self.seats[at].has_slot &= before == Doing::Booting || doing == Doing::Working;
        let activity = match doing {
            Doing::Booting | Doing::Idle => Activity::Idle,
            Doing::Working => Activity::Working,
            Doing::Asking => Activity::Waiting(Need::Permission),
        };
        self.record(at, Fact::Says(Source::Protocol, Some(activity)));
    }

    /// Unless the agent has died or turned to something else by then.
    fn go_on_after(&mut self, at: usize, span: Duration, next: impl FnOnce(&mut Self) + 'static) {
        let serial = self.process(at).serial;
        self.after(span, move |night| {
            if night.seats[at].process.as_ref().is_some_and(|process| process.serial == serial) {
                next(night);
            }
        });
    }

    pub fn write(&mut self, at: usize, write: WriteId, action: Action) {
        let Some(process) = self.seats[at].process.as_mut().filter(|it| !it.writes.contains(&write)) else {
            return;
        };
        process.writes.push(write);
        let doing = process.doing;
        self.record(at, Fact::Wrote(write));
        match (action, doing) {
            (Action::Prompt(_), _) if std::mem::take(&mut self.afflictions.swallows_a_prompt) => {
                self.tell(format_args!("  s{at} swallows its prompt"));
                self.note_mishap(at);
            }
            (Action::Prompt(id), _) => {
                self.check(doing == Doing::Idle, "only an idle agent is prompted");
                self.hear(at, &id);
                self.begin(at, Doing::Working);
                self.record(at, Fact::Saved(Saved::Receipt(id)));
                self.process(at).requests_left = self.dice.pick(&[0, 0, 1, 3]);
                self.call_model(at);
            }
            (Action::Interrupt, Doing::Working | Doing::Asking) => self.end_turn(at, TurnEnd::Interrupted),
            (Action::Answer { .. }, Doing::Asking) => {
                self.begin(at, Doing::Working);
                self.record(at, Fact::Saved(Saved::Step { in_tool: false }));
                self.call_model(at);
            }
            _ => {}
        }
    }

    pub fn note_mishap(&mut self, at: usize) {
        (self.seats[at].has_had_mishap, self.seats[at].has_slot) = (true, false);
    }

    fn call_model(&mut self, at: usize) {
        let refusal =
            self.accounts[self.seats[at].account()].refusal.filter(|it| self.clock.wall() < it.until);
        let span = if refusal.is_some() { self.dice.millis(100..900) } else { self.dice.seconds(8..30) };
        self.go_on_after(at, span, move |night| match refusal {
            Some(Refusal { fault, until, tells_time }) => {
                let until = tells_time.then_some(until);
                night.end_turn(at, TurnEnd::Failed { fault, detail: fault.to_string(), until });
            }
            None => night.take_response(at),
        });
    }

    fn take_response(&mut self, at: usize) {
        self.check_request(at);
        self.seats[at].tokens += TOKENS_A_REQUEST;
        let cost = Some(Cost(TOKENS_A_REQUEST * MICRODOLLARS_A_TOKEN));
        self.record(at, Fact::Used(Usage { cost, ..Usage::of_tokens(0, TOKENS_A_REQUEST) }));
        if let Some(resets_at) = self.accounts[self.seats[at].account()].week_resets_at {
            self.record(at, Fact::Allowance { period: Period::Week, used_percent: 95, resets_at });
        }
        let job = self.seats[at].job;
        if !indulges(&mut self.process(at).requests_left) {
            let reply = match self.seats[at].reviews.clone() {
                Some(commit) => self.review(job, &commit),
                None => self.work(at),
            };
            self.tell(format_args!("  s{at} replies {reply:?}"));
            self.record(at, Fact::Saved(Saved::Reply(reply.to_owned())));
            return self.end_turn(at, TurnEnd::Completed);
        }
        self.record(at, Fact::Saved(Saved::Step { in_tool: true }));
        if indulges(&mut self.plans[job].habits.questions) {
            self.begin(at, Doing::Asking);
        } else {
            self.record(at, Fact::Saved(Saved::Step { in_tool: false }));
            self.call_model(at);
        }
    }

    fn end_turn(&mut self, at: usize, end: TurnEnd) {
        self.record(at, Fact::Saved(Saved::End(end)));
        self.begin(at, Doing::Idle);
    }

    fn review(&mut self, job: usize, commit: &Commit) -> &'static str {
        let plan = &mut self.plans[job];
        if indulges(&mut plan.habits.silent_reviews) {
            plan.troubles.insert(JobReason::NoVerdict);
            "It has its points."
        } else if indulges(&mut plan.habits.objections) {
            plan.troubles.insert(JobReason::Objection);
            "VERDICT: changes"
        } else {
            plan.approved.insert(self.git.tree(commit).get(&File::Work(job)).copied());
            "VERDICT: approve"
        }
    }

    fn work(&mut self, at: usize) -> &'static str {
        let job = self.seats[at].job;
        let habits = &mut self.plans[job].habits;
        self.seats[at].is_blocked = indulges(&mut habits.blocked_turns);
        if self.seats[at].is_blocked {
            return "dogwatch mark blocked";
        }
        let reply =
            if indulges(&mut habits.unmarked_turns) { "So far, so good." } else { "dogwatch mark done" };
        if !indulges(&mut habits.idle_turns) {
            self.edit_files(job);
        }
        reply
    }

    fn edit_files(&mut self, job: usize) {
        let (branch, content, plan) = (self.job(job).branch(), self.git.new_content(), &mut self.plans[job]);
        let Some(files) = self.git.worktrees.get_mut(&branch).map(|worktree| &mut worktree.files) else {
            return;
        };
        let (habits, is_first) = (&mut plan.habits, plan.work.is_none());
        if !git::conflicts(files).is_empty() {
            if indulges(&mut habits.ignored_conflicts) {
                return;
            }
            files.values_mut().filter(|it| **it == MARKERS).for_each(|it| *it = content);
            self.coverage.insert(Reached::ConflictResolved);
        }
        if !indulges(&mut habits.false_claims) {
            files.retain(|file, _| match file {
                File::Broken(check) => plan.check != Some(check),
                File::Bug(..) => false,
                _ => true,
            });
            if !CHECKS.iter().any(|check| git::passes(files, check)) {
                files.insert(File::Glue, 0);
            }
        } else if is_first {
            files.insert(File::Bug(job, plan.check.unwrap_or(CHECKS[0])), 0);
        } else if habits.is_stubborn {
            return;
        }
        files.insert(File::Work(job), content);
        plan.work = Some(content);
        if is_first {
            files.extend(habits.shared_file.map(|file| (File::Shared(file), content)));
            files.extend(habits.clashes.then_some((File::Clash(job), 0)));
            files.extend(habits.brings_glue.then_some((File::Glue, 0)));
        }
        // A sandboxed agent can't commit.
        if self.dice.one_in(2) {
            self.git.commit_worktree(&branch);
        }
    }
}
