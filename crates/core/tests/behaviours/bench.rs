//! One session, a clock that jumps from timer to timer, and a record of all that the core said.

use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

pub struct Bench {
    pub session: Session,
    pub policy: Policy,
    pub host: Host,
    pub now: Timestamp,
    pub wake_at: Option<Timestamp>,
    pub events: Vec<Event>,
    /// The headline of each incident so far.
    pub told: Vec<&'static str>,
    pub told_keys: Vec<String>,
    pub effects: Vec<Effect>,
    /// Closed ones too.
    pub ledger: Vec<Message>,
    pub routine_probe: Probe,
    /// What a probe finds while time passes, given how many went before. `None` leaves them unanswered.
    pub signs: Option<fn(u32) -> Progress>,
    pub depends_on_peers: bool,
}

pub fn process(pid: u32) -> ProcessId {
    ProcessId { boot: "boot".into(), pid, started: pid.into() }
}

pub fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn minutes(minutes: u64) -> Duration {
    Duration::from_mins(minutes)
}

pub fn silence(_: u32) -> Progress {
    Progress::default()
}

pub fn streaming(look: u32) -> Progress {
    Progress { output: look.into(), ..Progress::default() }
}

pub fn alive() -> Probe {
    let occupancy = Occupancy::default();
    Probe {
        agent: Presence::Alive,
        holder: Presence::Alive,
        silence: None,
        folder_missing: None,
        occupancy,
        progress: Progress::default(),
    }
}

pub fn resumable() -> Inspection {
    Inspection {
        directory_exists: true,
        resumable: true,
        missing_program: None,
        pane_objection: None,
        occupancy: Occupancy::default(),
    }
}

pub fn says(source: Source, activity: Activity) -> Fact {
    Fact::Says(source, Some(activity))
}

pub fn killed() -> Fact {
    Fact::Exited(Exit { signal: Some(9), ..Exit::default() }, Occupancy::default())
}

impl Bench {
    /// Before its first input.
    pub fn unborn() -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let spec = Spec { agent: "agent".into(), mode: Mode::Terminal, cwd: "/code/api".into() };
        let session = Session::new(SessionId("id".into()), "api".into(), spec, now);
        let policy = Policy::default();
        Self {
            session,
            policy,
            host: Host::default(),
            now,
            wake_at: None,
            events: vec![],
            told: vec![],
            told_keys: vec![],
            effects: vec![],
            ledger: vec![],
            routine_probe: alive(),
            signs: None,
            depends_on_peers: false,
        }
    }

    pub fn starting() -> Self {
        let mut bench = Self::unborn();
        bench.step(vec![Input::Created]).unwrap();
        bench.started();
        bench
    }

    pub fn idle() -> Self {
        let mut bench = Self::starting();
        bench.check_in();
        bench
    }

    /// In the turn of its first message.
    pub fn working() -> Self {
        let mut bench = Self::idle();
        bench.send("first");
        bench.take_prompt();
        bench
    }

    /// Changes the session's stored form, for a state that no input leads to quickly.
    pub fn set(&mut self, pointer: &str, value: impl serde::Serialize) {
        let mut stored = serde_json::json!(StoredSession::from(&self.session));
        *stored.pointer_mut(pointer).expect("no such field") = serde_json::json!(value);
        let stored: StoredSession = serde_json::from_str(&stored.to_string()).unwrap();
        self.session = stored.restore(self.session.messages().to_vec());
    }

    pub fn edit_messages(&mut self, edit: impl FnOnce(&mut Vec<Message>)) {
        let mut messages = self.session.messages().to_vec();
        edit(&mut messages);
        self.session = StoredSession::from(&self.session).restore(messages);
    }

    pub fn in_worktree(&mut self, path: &str) {
        self.session = self.session.clone().with_worktree(Some(path.into()));
    }

    pub fn step(&mut self, inputs: Vec<Input>) -> Result<(), Refusal> {
        let is_timer = inputs.is_empty();
        let decision = decide(&self.session, inputs, &self.policy, &self.host, self.now)?;
        self.commit(decision, is_timer);
        Ok(())
    }

    pub fn commit(&mut self, decision: Decision, is_timer: bool) {
        // Every state passes through its stored form, as it would at a restart.
        let json = serde_json::to_string(&StoredSession::from(&decision.session)).unwrap();
        let stored: StoredSession = serde_json::from_str(&json).unwrap();
        self.session = stored.restore(decision.session.messages().to_vec());
        assert!(self.session == decision.session, "the stored form lost something");
        assert!(decision.wake_at.is_none_or(|at| at > self.now), "a timer for the past would spin");
        (self.wake_at, self.depends_on_peers) = (decision.wake_at, decision.depends_on_peers);
        self.events.extend(decision.events.into_iter().map(|(_, event)| event));
        self.tell_of_incidents();
        // The looks before a delivery and for a late receipt find nothing wrong. Others are the tests' to answer.
        let session = &self.session;
        let is_ready = session.status.state == State::Idle && session.next_message().is_some();
        let is_late =
            is_timer && self.signs.is_none() && session.messages_with(MessageStatus::Sent).next().is_some();
        let is_routine = decision.effects == [Effect::Probe] && (is_ready || is_late);
        self.effects.extend(decision.effects);
        for message in decision.messages {
            self.ledger.retain(|old| old.id != message.id);
            self.ledger.push(message);
        }
        self.ledger.sort_by_key(|message| message.number);
        if is_routine {
            self.see([Fact::Probed(self.routine_probe.clone())]);
        }
    }

    /// As a notifier does: once, for as long as the key lasts.
    fn tell_of_incidents(&mut self) {
        let open = self.session.incidents(self.now);
        self.told_keys.retain(|key| open.iter().any(|incident| incident.key == *key));
        for Incident { key, news } in open {
            if let Some(news) = news.filter(|_| !self.told_keys.contains(&key)) {
                self.told_keys.push(key);
                self.told.push(news.headline);
            }
        }
    }

    pub fn see(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.see_in(self.session.run.number, facts);
    }

    pub fn see_in(&mut self, run: RunNumber, facts: impl IntoIterator<Item = Fact>) {
        let inputs = facts.into_iter().map(|fact| Input::Observed(Observation { run, at: self.now, fact }));
        self.step(inputs.collect()).unwrap();
    }

    pub fn command(&mut self, command: Command) -> Result<(), Refusal> {
        self.step(vec![Input::Command(command)])
    }

    pub fn send(&mut self, text: &str) -> MessageId {
        self.command(Command::Send {
            text: text.into(),
            attachments: Vec::new(),
            key: None,
            sender: Sender::Person,
        })
        .unwrap();
        self.ledger.last().unwrap().id.clone()
    }

    /// Steps only where the core asked to be woken, so a forgotten timer fails the test.
    pub fn pass(&mut self, span: Duration) {
        let end = self.now + span;
        while let Some(at) = self.wake_at.filter(|at| *at <= end) {
            self.now = at;
            self.tick();
        }
        self.now = end;
    }

    /// A step with no news, and the look that it may ask for.
    pub fn tick(&mut self) {
        let probes = self.count(&Effect::Probe);
        self.step(vec![]).unwrap();
        if let Some(signs) = self.signs.filter(|_| self.count(&Effect::Probe) > probes) {
            self.see([Fact::Probed(Probe { progress: signs(probes as u32), ..alive() })]);
        }
    }

    pub fn end_turn(&mut self, end: TurnEnd) {
        let idle = [says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)];
        self.see([Fact::Saved(Saved::End(end))].into_iter().chain(idle));
    }

    pub fn fail_turn(&mut self, fault: Fault, until: Option<Timestamp>) {
        self.end_turn(TurnEnd::Failed { fault, detail: "no".into(), until });
    }

    pub fn mark(&mut self, task: WorkStatus, by: Sender) {
        self.command(Command::Mark { task, note: None, by }).unwrap();
    }

    /// Who each prompt that has been written came from.
    pub fn senders(&self) -> Vec<Sender> {
        let sender = |id| self.ledger.iter().find(|message| message.id == id).unwrap().sender.clone();
        self.prompts().into_iter().map(|(_, id)| sender(id)).collect()
    }

    pub fn started(&mut self) {
        let run = self.session.run.number.0;
        let conversation = Fact::ConversationIs(ConversationId("talk".into()));
        self.see([Fact::Started { holder: process(run * 100), child: process(run * 100 + 1) }, conversation]);
    }

    pub fn check_in(&mut self) {
        self.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)]);
        self.see([Fact::Probed(alive())]);
    }

    /// The agent reads and saves the message that was written last.
    pub fn take_prompt(&mut self) {
        let (write, id) = self.prompts().pop().unwrap();
        self.see([
            Fact::Wrote(write),
            says(Source::Status, Activity::Working),
            Fact::Saved(Saved::Receipt(id)),
        ]);
    }

    pub fn finish_turn(&mut self, reply: &str) {
        let saved = [Saved::Reply(reply.into()), Saved::End(TurnEnd::Completed)].map(Fact::Saved);
        self.see(
            saved
                .into_iter()
                .chain([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)]),
        );
    }

    /// Reports on the effects that follow the end of a run, for as long as the core asks for them.
    pub fn tidy_up(&mut self, found: &Inspection) {
        loop {
            match &self.session.run.phase {
                Phase::Ending { .. } | Phase::Over(EndedRun { stage: Stage::Clearing, .. }) => {
                    self.see([Fact::Cleared(Ok(Cleared::default()))])
                }
                Phase::Over(EndedRun { stage: Stage::Inspecting, .. }) => {
                    self.see([Fact::Inspected(Ok(found.clone()))])
                }
                _ => return,
            }
        }
    }

    pub fn crash(&mut self) {
        self.see([killed()]);
        self.tidy_up(&resumable());
    }

    pub fn come_back(&mut self) {
        self.started();
        self.check_in();
    }

    pub fn verdict(&self) -> (State, Option<Reason>) {
        (self.session.status.state, self.session.status.reason)
    }

    pub fn state(&self) -> State {
        self.session.status.state
    }

    pub fn run(&self) -> u32 {
        self.session.run.number.0
    }

    pub fn statuses(&self) -> Vec<&'static str> {
        self.ledger.iter().map(|message| message.status.as_str()).collect()
    }

    pub fn prompts(&self) -> Vec<(WriteId, MessageId)> {
        let prompt = |effect: &Effect| match effect {
            Effect::Write(write, Action::Prompt(id)) => Some((*write, id.clone())),
            _ => None,
        };
        self.effects.iter().filter_map(prompt).collect()
    }

    pub fn count(&self, effect: &Effect) -> usize {
        self.effects.iter().filter(|each| *each == effect).count()
    }

    pub fn was_ever(&self, wanted: State) -> bool {
        self.events.iter().any(|event| matches!(event, Event::State { state, .. } if *state == wanted))
    }

    pub fn skips(&self) -> Vec<Guard> {
        let skip =
            |event: &Event| if let Event::Skipped { reason, .. } = event { Some(*reason) } else { None };
        self.events.iter().filter_map(skip).collect()
    }
}
