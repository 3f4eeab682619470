//! Recorded frames and records of Codex 0.177.3 in, acts and facts out.
//!
//! The recording has a permission, a question, an interrupted patch, a throttle and a usage limit, cut down to
//! the fields in use.

use std::io::Write;
use std::path::PathBuf;

use dogwatch_agents::relay::journal::{self, JournalEntry};
use dogwatch_agents::relay::wire::FromRelay;
use dogwatch_agents::relay::{Act, Dialect, Out, RelayArgs};
use dogwatch_agents::{Billing, Driver, LaunchContext, Plan, Setup, Start, View};
use dogwatch_core::{Activity, ConversationId, Fact, Message, MessageId, Mode, Need, Saved, TurnEnd, Usage};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

const THREAD: &str = "00000000-0000-4000-8000-000000000000";
const OTHER: &str = "11111111-0000-4000-8000-000000000000";
const FRAMES: &str = include_str!("recordings/codex-frames.jsonl");
const ROLLOUT: &str = include_str!("recordings/codex-rollout.jsonl");

fn codex() -> &'static dyn Driver {
    dogwatch_agents::driver("codex").unwrap()
}

fn lines(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

struct Server(Box<dyn Dialect>);

impl Server {
    fn new(command: Vec<String>) -> Self {
        let brief = RelayArgs { folder: "/run".into(), cwd: "/work".into(), command, ..RelayArgs::default() };
        Self(codex().relay().unwrap().dialect(&brief))
    }

    fn idle() -> Self {
        let mut server = Self::new(vec!["codex".into()]);
        server.play(&json!({"id": "resume:1", "result": {"thread": {"id": THREAD}}}));
        server
    }

    fn play(&mut self, line: &Value) -> Vec<Act> {
        let mut out = Out::default();
        match serde_json::from_value(line["told"].clone()) {
            Ok(told) => self.0.apply_command(told, &mut out),
            Err(_) => self.0.handle(line, &mut out),
        }
        out.acts
    }

    fn turn(&mut self, method: &str, thread: &str) -> Vec<Act> {
        self.play(&json!({"method": method, "params": {"threadId": thread, "turn": {"id": "t"}}}))
    }
}

fn sent(acts: Vec<Act>) -> Vec<Value> {
    acts.into_iter().filter_map(|act| if let Act::Send(frame) = act { Some(frame) } else { None }).collect()
}

struct Session {
    setup: Setup,
    memory: Value,
    _home: tempfile::TempDir,
}

impl Session {
    fn new(args: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let env = [("CODEX_HOME".to_owned(), home.path().display().to_string())].into();
        let args = args.split_whitespace().map(str::to_owned).collect();
        let setup = Setup {
            mode: Mode::Headless,
            cwd: "/work".into(),
            args,
            env,
            wrapped: [].into(),
            handoff: 0,
            has_new_model: false,
            folder: home.path().into(),
        };
        Self { setup, memory: Value::Null, _home: home }
    }

    fn plan(&self) -> std::io::Result<Plan> {
        self.plan_for(Start::Afresh(None))
    }

    fn plan_for(&self, start: Start<'_>) -> std::io::Result<Plan> {
        let site = LaunchContext {
            mcp: None,
            program: "codex".as_ref(),
            folder: "/run".as_ref(),
            hook_command: &[],
            last_run: &Value::Null,
        };
        codex().plan(&self.setup, start, &site)
    }

    fn launched() -> Self {
        Self::launched_by(Start::Afresh(None))
    }

    fn launched_by(start: Start<'_>) -> Self {
        let mut session = Self::new("");
        session.memory = session.plan_for(start).unwrap().memory;
        std::fs::create_dir_all(session.rollout().parent().unwrap()).unwrap();
        std::fs::write(session.rollout(), "").unwrap();
        let id = ConversationId(THREAD.into());
        journal::append(&journal::of(&session.setup), JournalEntry::Conversation { id }).unwrap();
        session.read(&[], None);
        session
    }

    fn rollout(&self) -> PathBuf {
        self.setup.folder.join(format!("sessions/2026/01/02/rollout-2026-01-02T03-04-05-{THREAD}.jsonl"))
    }

    /// Each call has a new follower, so nothing can depend on what a daemon's crash would lose.
    fn read(&mut self, records: &[Value], awaiting_receipt: Option<&Message>) -> Vec<Fact> {
        let mut file = std::fs::File::options().append(true).open(self.rollout()).unwrap();
        records.iter().for_each(|record| writeln!(file, "{record}").unwrap());
        let mut follower = codex().follow(&self.setup, self.memory.take());
        let view = View { awaiting_receipt, ..View::default() };
        let facts = follower.read_history(&view);
        self.memory = follower.memory();
        facts.into_iter().map(|(fact, _)| fact).collect()
    }
}

fn first_message() -> Message {
    let at = "2026-01-01T00:00:00Z";
    let fields = json!({
        "id": "m-1", "number": 1, "sender": "person", "text": "make it", "status": "sent",
        "queued_at": at, "changed_at": at, "carried_over": false, "dismissed": false,
    });
    serde_json::from_value(fields).unwrap()
}

#[test]
fn recorded_frames() {
    let mut server = Server::new(vec!["codex".into()]);
    let acts = lines(FRAMES).into_iter().flat_map(|line| server.play(&line));
    let show =
        |act| if let Act::Send(frame) = act { format!("Send({frame})\n") } else { format!("{act:?}\n") };
    insta::assert_snapshot!(acts.map(show).collect::<String>());
}

#[test]
fn a_recorded_rollout() {
    let (mut session, ours) = (Session::launched(), first_message());
    let facts = lines(ROLLOUT).into_iter().flat_map(|record| session.read(&[record], Some(&ours)));
    insta::assert_snapshot!(facts.map(|fact| format!("{fact:?}\n")).collect::<String>());
}

#[test]
fn a_prompt_without_its_id_is_in_doubt_and_a_receipt_that_a_power_cut_took_is_lost() {
    let (mut session, ours, records) = (Session::launched(), first_message(), lines(ROLLOUT));
    assert_eq!(session.read(&records[..2], Some(&ours)), [Fact::Saved(Saved::Unreadable)]);
    assert!(!codex().is_resumable(&session.setup, &ConversationId(THREAD.into())).unwrap());
    let id = MessageId("m-1".into());
    assert_eq!(session.read(&records[2..3], Some(&ours)), [Fact::Saved(Saved::Receipt(id.clone()))]);
    assert_eq!(session.read(&[], None), []);
    std::fs::write(session.rollout(), "").unwrap();
    assert_eq!(session.read(&[], None)[0], Fact::Saved(Saved::Lost(id)));
}

#[test]
fn a_failed_turn_with_no_prompt_is_news_only_while_ours_is_on_its_way() {
    let failed =
        [json!({"type": "event_msg", "payload": {"type": "task_complete", "error": {"message": "no"}}})];
    assert_eq!(Session::launched().read(&failed, None), []);
    let facts = Session::launched().read(&failed, Some(&first_message()));
    assert!(matches!(facts[..], [Fact::Saved(Saved::End(_))]), "{facts:?}");
}

#[test]
fn errors_are_told_apart_by_their_kind_and_then_by_their_words() {
    let status = |code: Value| json!({"http_connection_failed": {"http_status_code": code}});
    let cases = [
        ("login", status(json!(401)), "unexpected status 401 Unauthorized"),
        ("passing", status(json!(529)), "unexpected status 529"),
        ("passing", status(json!(null)), "no route"),
        ("other", status(json!(404)), "unexpected status 404"),
        ("passing", json!("other"), "stream disconnected before completion"),
        ("billing", json!("other"), r#"{"error": {"message": "Your credit balance is too low"}}"#),
        ("billing", json!("usage_limit_exceeded"), "Quota exceeded. Check your plan and billing details."),
        ("billing", json!("project_spend_limit_exceeded"), ""),
        ("usage_limit", json!("usage_limit_exceeded"), "You’ve hit your usage limit. Try again later."),
        ("model_limit", json!("usage_limit_exceeded"), "You’ve hit your usage limit for some-model."),
        ("other", json!("context_window_exceeded"), "ran out of room"),
    ];
    for (wanted, info, message) in cases {
        let end = json!({"type": "task_complete", "error": {"message": message, "codex_error_info": info}});
        let facts =
            Session::launched().read(&[json!({"type": "event_msg", "payload": end})], Some(&first_message()));
        let [Fact::Saved(Saved::End(TurnEnd::Failed { fault, .. }))] = &facts[..] else {
            panic!("{facts:?}")
        };
        assert_eq!(fault.to_string(), wanted, "{message}");
    }
}

#[test]
fn a_prompt_waits_for_a_turn_that_came_first_and_an_interrupt_for_the_id_of_its_turn() {
    let mut server = Server::idle();
    server.turn("turn/started", THREAD);
    assert_eq!(server.play(&json!({"told": {"type": "prompt", "id": "m-1", "text": "ours"}})), []);
    assert_eq!(sent(server.turn("turn/completed", THREAD)).pop().unwrap()["method"], "turn/start");
    assert_eq!(server.play(&json!({"told": {"type": "interrupt"}})), []);
    assert_eq!(
        sent(server.turn("turn/started", THREAD))[0]["params"],
        json!({"threadId": THREAD, "turnId": "t"})
    );
}

#[test]
fn a_title_thread_changes_nothing_and_a_subagent_is_work() {
    let mut server = Server::idle();
    let title = json!({"thread": {"id": OTHER, "ephemeral": true, "source": "vscode", "threadSource": "thread_title"}});
    assert_eq!(server.play(&json!({"method": "thread/started", "params": title})), []);
    let active = json!({"threadId": OTHER, "status": {"type": "active"}});
    let acts = server.play(&json!({"method": "thread/status/changed", "params": active}));
    assert!(matches!(acts[..], [Act::Send(_)]));
    assert_eq!(server.play(&json!({"id": "identify:2", "result": title})), []);
    let subagent = JournalEntry::Subagent { id: ConversationId(OTHER.into()), turn: "t".into() };
    assert_eq!(
        server.turn("turn/started", OTHER),
        [Act::Keep(subagent), Act::Say(FromRelay::State { activity: Activity::Working })]
    );
    assert_eq!(
        server.turn("turn/completed", OTHER),
        [Act::Say(FromRelay::State { activity: Activity::Idle })]
    );
}

#[test]
fn an_unknown_request_waits_for_a_person_or_is_refused_and_questions_come_one_by_one() {
    let mut server = Server::idle();
    assert!(
        sent(server.play(&json!({"id": 1, "method": "new/thing", "params": {}})))[0]["error"].is_object()
    );
    let acts = server.play(&json!({"id": 2, "method": "new/thing", "params": {"threadId": THREAD}}));
    assert!(
        matches!(&acts[..], [Act::Say(FromRelay::Asks { asks })] if asks[0].need == Need::Dialog && !asks[0].answerable)
    );
    server.play(&json!({"method": "serverRequest/resolved", "params": {"requestId": 2}}));

    let params = json!({"threadId": THREAD, "questions": [{"id": "a"}, {"id": "b"}]});
    server.play(&json!({"id": 3, "method": "item/tool/requestUserInput", "params": params}));
    let mut answer =
        |key| sent(server.play(&json!({"told": {"type": "answer", "key": key, "answer": {"text": key}}})));
    assert!(answer("3.0").is_empty() && answer("3.0").is_empty());
    assert_eq!(
        answer("3.1")[0]["result"]["answers"],
        json!({"a": {"answers": ["3.0"]}, "b": {"answers": ["3.1"]}})
    );
}

#[test]
fn a_subagents_turn_is_counted_once_and_without_what_its_rollout_copies() {
    let (mut session, mut server) = (Session::launched(), Server::idle());
    for act in server.turn("turn/started", OTHER) {
        if let Act::Keep(kept) = act {
            journal::append(&journal::of(&session.setup), kept).unwrap();
        }
    }
    let used = |turn: &str, input: u64| {
        let usage = json!({"input_tokens": input, "output_tokens": 1});
        json!({"type": "token_usage_record", "payload": {"session_id": THREAD, "turn_id": turn, "usage": usage}})
    };
    let path = session.rollout().to_string_lossy().replace(THREAD, OTHER);
    std::fs::write(path, format!("{}\n{}\n", used("the parent's", 5), used("t", 7))).unwrap();
    assert_eq!(session.read(&[], None), [Fact::Used(Usage::of_tokens(7, 1))]);
    assert_eq!(session.read(&[], None), []);
}

#[test]
fn records_that_a_fork_copies_are_no_news_and_its_arguments_name_no_thread() {
    let source = ConversationId(OTHER.into());
    let mut session = Session::launched_by(Start::Fork(&source));
    let dated = |at: jiff::Timestamp| {
        let mut records = lines(ROLLOUT);
        records.iter_mut().for_each(|record| record["timestamp"] = json!(at));
        records
    };
    assert_eq!(session.read(&dated(jiff::Timestamp::UNIX_EPOCH), None), []);
    let own = session.read(&dated(jiff::Timestamp::now()), None);
    assert!(own.iter().any(|fact| matches!(fact, Fact::Used(_))), "{own:?}");

    let args = Session::new(&format!("-m other resume {OTHER} --search")).setup.args;
    assert_eq!(codex().reusable_args(&args), ["-m", "other", "--search"]);
}

#[test]
fn a_second_writer_ends_the_run_with_the_reason() {
    let refusal = json!({"id": "resume:2", "error": {"message": "thread x already has an active writer"}});
    let acts = Server::new(vec![]).play(&refusal);
    assert!(matches!(&acts[..], [Act::Fail(words)] if words.contains("active writer")));
}

#[test]
fn arguments_reach_the_thread_or_are_refused() {
    let cases = [
        "",
        "-m a -c model=b -s read-only -anever --add-dir more",
        "-c sandbox_mode='read-only' --enable x --search",
        "--approve-for-me",
        "--dangerously-bypass-approvals-and-sandbox",
        "--full-auto",
        "-pwork",
        "--oss",
        "-C elsewhere",
        "-m a hello",
        "resume",
        "resume ../name",
    ];
    let outcome = |args: &str| match Session::new(args).plan() {
        Ok(plan) => {
            let command = plan.args.split(|word| word == "--").nth(1).unwrap().to_vec();
            let mut server = Server::new(command.clone());
            let opening = ["initialize:1", "config:2", "account:3"].map(|id| server.play(&json!({"id": id})));
            let start = sent(opening.concat()).pop().unwrap();
            format!("[{args}]\n  {}\n  {}\n", command.join(" "), start["params"])
        }
        Err(refusal) => format!("[{args}]\n  {refusal}\n"),
    };
    insta::assert_snapshot!(cases.map(outcome).concat());
}

#[test]
fn the_account_follows_the_provider_and_the_login_and_shows_no_secret() {
    let mut session = Session::new("");
    let home = session.setup.folder.clone();
    assert_eq!(codex().billing(&session.setup), None);
    std::fs::write(home.join("auth.json"), r#"{"tokens": {"account_id": "secret"}}"#).unwrap();
    assert!(matches!(codex().billing(&session.setup), Some(Billing::Subscription(_))));
    let subscription = codex().account(&session.setup).unwrap();

    std::fs::write(home.join("config.toml"), "model_providers.other.env_key = 'KEY'").unwrap();
    session.setup.env.insert("KEY".into(), "secret".into());
    session.setup.args.push("-cmodel_provider=other".into());
    assert_eq!(codex().billing(&session.setup), Some(Billing::Key("KEY".into())));
    let key = codex().account(&session.setup).unwrap();
    assert!(key != subscription && !(key + &subscription).contains("secret"));
}

fn paths(value: &Value, prefix: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, child)| (name.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
        _ => vec![],
    };
    let below = children.into_iter().flat_map(|(name, child)| paths(child, &format!("{prefix}/{name}")));
    below.chain([prefix.to_owned()]).collect()
}

/// About every other line is left whole, so that the later states are reached.
fn mutated(recording: &str, changes: &[(Index, usize)]) -> Vec<Value> {
    let odd =
        [json!(null), json!(u64::MAX), json!(-1), json!(""), json!("é"), json!([]), json!({}), json!([[1]])];
    let change = |(mut line, (place, kind)): (Value, &(Index, usize))| {
        if let Some(odd) = odd.get(*kind) {
            let path = place.get(&paths(&line, "")).clone();
            *line.pointer_mut(&path).unwrap() = odd.clone();
        }
        line
    };
    lines(recording).into_iter().zip(changes).map(change).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn fields_of_the_wrong_kind_cause_no_panic(changes in prop::collection::vec((any::<Index>(), 0..16usize), 100)) {
        let (mut server, mut session) = (Server::idle(), Session::launched());
        mutated(FRAMES, &changes).iter().for_each(|line| drop(server.play(line)));
        session.read(&mutated(ROLLOUT, &changes), Some(&first_message()));
        let log = codex().log(&session.setup, &ConversationId(THREAD.into())).unwrap();
        prop_assert_eq!(log.before(None, usize::MAX).unwrap().entries, log.after(0).unwrap().entries);
    }

    #[test]
    fn odd_arguments_cause_no_panic(args in "((-|--|-c|-m|--sandbox|=|é|\"|model|resume|app-server){0,3} ){0,6}") {
        let session = Session::new(&args);
        prop_assert_eq!(codex().check(&session.setup).is_ok(), session.plan().is_ok());
        prop_assert!(codex().account(&session.setup).is_some());
    }
}

#[test]
fn trust_is_asked_for_only_where_it_is_undecided_and_would_change_something() {
    let (repository, plain) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (root, plain) = (repository.path().canonicalize().unwrap(), plain.path());
    std::fs::create_dir(root.join(".git")).unwrap();
    std::fs::write(root.join(".git/HEAD"), "").unwrap();
    let ignored = json!([{"name": {"type": "project"}, "disabledReason": "not trusted"}]);
    let marked = |level| json!({"projects": {root.to_str().unwrap(): {"trust_level": level}}});
    for (is_asked, cwd, config, layers) in [
        (true, &*root, json!({}), json!([])),
        (false, &root, marked("trusted"), json!([])),
        (false, &root, marked("untrusted"), ignored.clone()),
        (false, &root, json!({"sandbox_mode": "workspace-write"}), json!([])),
        (false, &root, json!({"default_permissions": "mine"}), json!([])),
        (true, &root, json!({"sandbox_mode": "workspace-write"}), ignored.clone()),
        (false, plain, json!({}), json!([])),
        (true, plain, json!({}), ignored.clone()),
    ] {
        let brief = RelayArgs { cwd: cwd.to_owned(), ..RelayArgs::default() };
        let mut server = Server(codex().relay().unwrap().dialect(&brief));
        server.play(&json!({"id": "config:2", "result": {"config": config, "layers": layers}}));
        let acts = server.play(&json!({"id": "account:3", "result": {}}));
        let asks = matches!(acts[..], [Act::Say(FromRelay::Asks { .. })]);
        assert_eq!((asks, sent(acts).is_empty()), (is_asked, is_asked), "{cwd:?} {config} {layers}");
    }
}

#[test]
fn a_fork_takes_its_sources_model_in_place_of_the_flags() {
    let mut session = Session::launched();
    let settings = json!({"type": "thread_settings_applied", "thread_settings": {"model": "chosen"}});
    session.read(&[json!({"type": "event_msg", "payload": settings})], None);
    session.setup.args = Session::new("-mflag --search -c model_reasoning_effort=low").setup.args;
    let command = session.plan_for(Start::Fork(&ConversationId(THREAD.into()))).unwrap().args.join(" ");
    assert!(command.contains("codex --search --model=chosen"), "{command}");
    assert!(!command.contains("flag") && !command.contains("effort"), "{command}");
}
