//! What an agent may do to a session, and what binds the sessions that it starts.

use dogwatch_core::*;

use crate::bench::*;

fn agent(name: &str, is_orchestrator: bool) -> Agent {
    let session = Some(SessionId(name.into()));
    Agent { session, name: name.into(), speaks_for: vec![], is_orchestrator }
}

fn orchestrator() -> Actor {
    Actor::Agent(agent("boss", true))
}

impl Bench {
    fn by(&mut self, actor: &Actor, command: Command) -> Result<(), Refusal> {
        self.step(vec![Input::By(actor.clone()), Input::Command(command)])
    }

    #[track_caller]
    fn assert_left_to_person(&mut self, command: Command) {
        let refusal = self.by(&orchestrator(), command);
        assert!(matches!(refusal, Err(Refusal::Denied(Denial::LeftToPerson { .. }))), "{refusal:?}");
    }

    fn hear_of(&mut self, other: &Bench) {
        self.host.relatives.insert(other.session.id.clone(), other.session.as_relative().unwrap());
        self.tick();
    }

    /// It and the new session know of each other.
    fn start_child(&mut self) -> Bench {
        let mut child = Bench::idle();
        child.session.id = SessionId(format!("child of {}", self.session.id));
        self.session.bind(&agent(&self.session.id.0, false), &mut child.session, None).unwrap();
        self.hear_of(&child);
        child.hear_of(self);
        child
    }
}

#[test]
fn an_agent_controls_what_it_started_and_an_orchestrator_all_others() {
    let (mut own, other) = (Bench::idle().session, Bench::idle().session);
    own.options.ancestors = vec![SessionId("boss".into())];
    let mut itself = other.clone();
    itself.id = SessionId("boss".into());
    let table = [
        (Power::Send, [true, true, true], true),
        (Power::Mark, [true, true, false], true),
        (Power::Fork, [true, true, false], true),
        (Power::Control, [false, true, false], true),
        (Power::Revive, [false, true, false], true),
        (Power::Remove, [false, true, false], true),
        (Power::Answer, [false, false, false], false),
        (Power::Configure, [false, false, false], false),
    ];
    let plain = Actor::Agent(agent("boss", false));
    for (power, of_plain, of_orchestrator) in table {
        assert_eq!(
            [&itself, &own, &other].map(|it| plain.may(power, Some(it)).is_ok()),
            of_plain,
            "{power:?}"
        );
        assert_eq!(orchestrator().may(power, Some(&other)).is_ok(), of_orchestrator, "{power:?}");
        assert_eq!(orchestrator().may(power, Some(&itself)).is_ok(), of_plain[0], "{power:?}");
    }
    assert!(orchestrator().may_withdraw(&Sender::Person, Some(&own)).is_err());
    assert!(plain.may_withdraw(&Sender::Session("boss".into()), Some(&other)).is_ok());
    assert!(plain.may_withdraw(&Sender::Session("third".into()), Some(&other)).is_err());
}

#[test]
fn no_agent_undoes_a_persons_stop_whoever_else_has_stopped_it() {
    for stoppers in [[Actor::Person, orchestrator()], [orchestrator(), Actor::Person]] {
        let mut bench = Bench::idle();
        for stopper in &stoppers {
            bench.by(stopper, Command::Stop).unwrap();
            bench.tidy_up(&resumable());
        }
        for command in [Command::Resume, Command::Restart, Command::Sleep, Command::Wake, Command::Cut] {
            bench.assert_left_to_person(command);
        }
        let send = Command::Send {
            text: "up".into(),
            attachments: Vec::new(),
            key: None,
            sender: orchestrator().sender(),
        };
        bench.by(&orchestrator(), send).unwrap();
        assert_eq!((bench.state(), bench.run()), (State::Stopped, 1));
    }
}

#[test]
fn only_a_person_runs_an_agents_own_command() {
    let refusal = Bench::idle().by(&orchestrator(), Command::SendCommand { text: "/it".into(), key: None });
    assert!(matches!(refusal, Err(Refusal::Denied(Denial::PersonOnly { .. }))), "{refusal:?}");
}

#[test]
fn only_a_person_sends_files() {
    let mut bench = Bench::idle();
    let file = AttachedFile { id: "1".into(), name: "a".into(), size: 1, path: "/a".into(), inline: None };
    let send = |actor: &Actor| Command::Send {
        text: "see".into(),
        attachments: vec![file.clone()],
        key: None,
        sender: actor.sender(),
    };
    let refusal = bench.by(&orchestrator(), send(&orchestrator()));
    assert!(matches!(refusal, Err(Refusal::Denied(Denial::PersonOnly { .. }))), "{refusal:?}");
    bench.by(&Actor::Person, send(&Actor::Person)).unwrap();
    assert_eq!(&*bench.session.messages()[0].text, "see\n\n[Attached: a] \"/a\"");
}

#[test]
fn an_agent_undoes_its_own_stop_until_the_time_to_stop_has_come() {
    let mut bench = Bench::idle();
    bench.session.options.stop_at = Some(bench.now + minutes(10));
    for command in [Command::Stop, Command::Resume, Command::Stop] {
        bench.by(&orchestrator(), command).unwrap();
        bench.tidy_up(&resumable());
    }
    assert_eq!(bench.run(), 2);
    bench.pass(minutes(10));
    bench.assert_left_to_person(Command::Resume);
}

#[test]
fn an_agents_resume_or_restart_refills_no_budget() {
    let mut bench = Bench::working();
    (bench.session.options.until_done, bench.policy.max_nudges) = (true, 2);
    bench.set("/prompting/nudges", 2);
    bench.set("/attempts", 1);
    bench.finish_turn("not yet");
    bench.assert_left_to_person(Command::Resume);
    bench.by(&orchestrator(), Command::Restart).unwrap();
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!((bench.run(), bench.session.prompting().nudges, bench.session.attempts()), (2, 2, 1));
    assert!(bench.session.unfinished().is_some());

    bench.policy.max_attempts = 1;
    bench.crash();
    bench.assert_left_to_person(Command::Resume);
    bench.by(&orchestrator(), Command::Stop).unwrap();
    bench.tidy_up(&resumable());
    bench.assert_left_to_person(Command::Resume);
}

#[test]
fn descendants_stop_at_their_ancestors_time_and_a_person_can_resume_one_alone() {
    let mut root = Bench::idle();
    let stop_at = root.now + minutes(10);
    root.session.options.stop_at = Some(stop_at);
    let mut grandchild = root.start_child().start_child();
    grandchild.hear_of(&root);
    assert_eq!(grandchild.session.stop_at(), Some(stop_at));

    root.pass(minutes(10));
    grandchild.hear_of(&root);
    grandchild.tidy_up(&resumable());
    assert_eq!(grandchild.verdict(), (State::Stopped, Some(Reason::StopAt)));
    grandchild.assert_left_to_person(Command::Resume);
    assert!(root.session.bind(&agent("id", false), &mut Bench::unborn().session, None).is_err());

    grandchild.by(&Actor::Person, Command::Resume).unwrap();
    grandchild.tidy_up(&resumable());
    grandchild.come_back();
    assert_eq!(grandchild.state(), State::Idle);
}

#[test]
fn a_descendant_is_paused_with_an_ancestor_that_is_over_its_cap_on_memory() {
    let mut root = Bench::idle();
    root.command(Command::Caps(Caps { memory: Some(1 << 30), ..Caps::default() })).unwrap();
    let mut child = root.start_child();
    root.see([Fact::Memory(2 << 30)]);
    child.hear_of(&root);
    assert_eq!(child.count(&Effect::Pause(true)), 1);
    root.command(Command::Caps(Caps::default())).unwrap();
    child.hear_of(&root);
    assert_eq!(child.count(&Effect::Pause(false)), 1);
}

#[test]
fn agents_start_sessions_only_so_deep() {
    let deepest = (0..MOST_ANCESTORS).fold(Bench::idle(), |mut parent, _| parent.start_child());
    let refusal = deepest.session.bind(&agent("deepest", false), &mut Bench::unborn().session, None);
    assert!(refusal.unwrap_err().to_string().contains("5 sessions deep"));
}
