//! Recorded output of Claude Code 2.1.358 in, facts out.
//!
//! A recording has a turn, a permission, an interrupt and a billing error, cut down to the fields in use.

use std::io::Write;
use std::process::Command;

use dogwatch_agents::{Follower, LaunchContext, Plan, Setup, Start, View};
use dogwatch_core::{ConversationId, Fact, Mode, Progress, Saved, TurnEnd};
use dogwatch_holder::protocol::{Row, Screen};
use dogwatch_holder::record::{Entry, Record};
use proptest::prelude::*;
use serde_json::{Value, json};

const CONVERSATION: &str = "00000000-0000-4000-8000-000000000000";
const HEADLESS: &str = include_str!("recordings/claude-headless.jsonl");
const TERMINAL: &str = include_str!("recordings/claude-terminal.jsonl");

struct Player {
    setup: Setup,
    memory: Value,
    progress: Progress,
    seq: u64,
    now: jiff::Timestamp,
    transcript: std::fs::File,
    _home: tempfile::TempDir,
}

fn resume(setup: &Setup, hook_command: &[String]) -> Plan {
    let (program, folder) = ("claude".as_ref(), &setup.folder);
    let site = LaunchContext { mcp: None, program, folder, hook_command, last_run: &Value::Null };
    let start = Start::Resume(&ConversationId(CONVERSATION.into()));
    dogwatch_agents::driver("claude").unwrap().plan(setup, start, &site).unwrap()
}

impl Player {
    fn new(mode: Mode) -> Self {
        let home = tempfile::tempdir().unwrap();
        let project = home.path().join(".claude/projects/-work");
        std::fs::create_dir_all(&project).unwrap();
        let transcript = std::fs::File::create(project.join(format!("{CONVERSATION}.jsonl"))).unwrap();
        let env = [("HOME".to_owned(), home.path().display().to_string())].into();
        let setup = Setup {
            handoff: 0,
            has_new_model: false,
            mode,
            cwd: "/work".into(),
            args: vec![],
            env,
            wrapped: [].into(),
            folder: home.path().into(),
        };
        let memory = resume(&setup, &[]).memory;
        Self {
            setup,
            memory,
            progress: Progress::default(),
            seq: 0,
            now: jiff::Timestamp::UNIX_EPOCH,
            transcript,
            _home: home,
        }
    }

    /// Each call has a new follower, so nothing can depend on what a daemon's crash would lose.
    fn with_follower(
        &mut self,
        screen: Option<&Screen>,
        handle: impl FnOnce(&mut dyn Follower) -> Vec<Fact>,
    ) -> Vec<Fact> {
        let mut follower = dogwatch_agents::driver("claude").unwrap().follow(&self.setup, self.memory.take());
        self.now += std::time::Duration::from_secs(1);
        let mut facts = handle(follower.as_mut());
        let view = View { now: self.now, screen, ..View::default() };
        facts.extend(follower.poll(&view));
        facts.extend(follower.read_history(&view).into_iter().map(|(fact, _)| fact));
        (self.memory, self.progress) = (follower.memory(), follower.progress());
        facts
    }

    fn play(&mut self, line: &Value) -> Vec<Fact> {
        let entry = match line.as_object().unwrap().iter().next().unwrap() {
            (kind, frame) if kind == "frame" => Entry::Line { text: frame.to_string() },
            (kind, call) if kind == "hook" => Entry::Hook { tag: String::new(), payload: call.to_string() },
            (kind, report) if kind == "status" => {
                Entry::Status { report: report.as_str().unwrap_or_default().into() }
            }
            (_, record) => {
                writeln!(self.transcript, "{record}").unwrap();
                return self.with_follower(None, |_| vec![]);
            }
        };
        self.seq += 1;
        let record = Record { seq: self.seq, at: 0, entry };
        self.with_follower(None, |follower| follower.handle(&record))
    }

    /// Faint text is marked with «».
    fn show(&mut self, picture: &str) -> Vec<Fact> {
        let row = |line: &str| Row {
            text: line.replace(['«', '»'], ""),
            solid: line.split_once('«').map(|(solid, _)| solid.into()),
        };
        let screen = Screen {
            seq: self.seq,
            takes_paste: true,
            rows: picture.lines().map(row).collect(),
            ..Screen::default()
        };
        self.with_follower(Some(&screen), |_| vec![]);
        self.with_follower(Some(&screen), |_| vec![])
    }
}

fn lines(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The facts, without those that only repeat what their source said last.
fn news(mode: Mode, recording: &str) -> String {
    let (mut player, mut standing, mut news) =
        (Player::new(mode), std::collections::HashMap::new(), Vec::new());
    for fact in lines(recording).iter().flat_map(|line| player.play(line)) {
        let subject = match &fact {
            Fact::Says(dogwatch_core::Source::Screen, _)
            | Fact::Background(false)
            | Fact::LimitMenu(false) => continue,
            Fact::Says(source, _) => Some(source.as_str()),
            Fact::Asks(_) => Some("asks"),
            Fact::PromptBox(_) => Some("box"),
            Fact::ModelIs(_) => Some("model"),
            Fact::ConversationIs(_) => Some("conversation"),
            _ => None,
        };
        if subject.is_none_or(|subject| standing.insert(subject, fact.clone()) != Some(fact.clone())) {
            news.push(format!("{fact:?}"));
        }
    }
    news.join("\n")
}

#[test]
fn a_headless_recording() {
    insta::assert_snapshot!(news(Mode::Headless, HEADLESS));
}

#[test]
fn a_terminal_recording() {
    insta::assert_snapshot!(news(Mode::Terminal, TERMINAL));
}

#[test]
fn screens() {
    const RULE: &str = "────────────";
    let boxed =
        |above: &str, inside: &str, below: &str| format!("{above}\n{RULE}\n{inside}\n{RULE}\n{below}");
    let menu = " Do you want to proceed?\n ❯ 1. Yes\n   2. Yes, and always\n      allow this\n   3. No\n tab to amend · esc to cancel";
    let pictures = [
        ("empty box", boxed("❯ hello\n● hi", "❯", "  ? for shortcuts")),
        ("placeholder", boxed("", "❯ «Send a message to try again»", "")),
        ("placeholder under the cursor", boxed("", "❯ S«end a message to try again»", "")),
        ("draft of one letter", boxed("", "❯ S", "")),
        ("draft", boxed("", "❯ my own\n  words", "")),
        ("blank draft of two lines", boxed("", "❯\n", "")),
        ("shell mode", boxed("", "!", "  ! for shell mode")),
        ("busy", boxed("✻ Thinking… (3s)", "❯", "  esc to interrupt")),
        ("the agent's text looks like a menu", boxed(&format!("● See:\n{menu}"), "❯", "")),
        ("permission", format!("{RULE}\n Bash command\n ls; rm -r x\n{menu}")),
        ("a command looks like a menu", format!("{RULE}\n echo '\n ❯ 1. No\n 2. Yes\n '\n{menu}")),
        ("transcript view", format!("● hi\n{RULE}\n  Showing detailed transcript")),
    ];
    let told = pictures.map(|(name, picture)| {
        let mut player = Player::new(Mode::Terminal);
        player.play(&json!({"hook": {"hook_event_name": "SessionStart"}}));
        for command in ["ls; rm -r x", "git push"] {
            player.play(&json!({"hook": {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": command}}}));
        }
        let about_screen = player.show(&picture).into_iter().filter_map(|fact| match fact {
            Fact::Says(dogwatch_core::Source::Screen, activity) => Some(format!("{activity:?}")),
            Fact::PromptBox(prompt_box) => Some(prompt_box.to_string()),
            Fact::Asks(Some(ask)) => Some(format!("{:?} {:?} {:?}", ask.tool, ask.tool.as_ref().map(|_| &ask.detail), ask.options)),
            _ => None,
        });
        format!("{name}: {}", about_screen.collect::<Vec<_>>().join(", "))
    });
    insta::assert_snapshot!(told.join("\n"));
}

#[test]
fn a_dialog_that_is_still_drawn_after_its_wait_is_no_new_request() {
    const DIALOG: &str =
        "────────────\n Bash command\n ls\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n esc to cancel";
    let mut player = Player::new(Mode::Terminal);
    let mut asks_when = |state: &str, looks: usize| {
        player.play(&json!({"status": format!("state={state}:app=claude-code")}));
        (0..looks).flat_map(|_| player.show(DIALOG)).any(|fact| matches!(fact, Fact::Asks(Some(_))))
    };
    asks_when("working", 0);

    assert!(asks_when("blocked:kind=permission", 1));
    assert!(!asks_when("idle", 1));
    assert!(asks_when("blocked:kind=permission", 1), "the same is asked again");
    assert!(asks_when("idle", 3), "it stays for good");
}

#[test]
fn a_hook_of_a_nested_agent_does_not_move_the_conversation() {
    let mut player = Player::new(Mode::Terminal);
    let mut start = |seq, tag: &str, id: &str| {
        let payload = json!({"hook_event_name": "SessionStart", "session_id": id}).to_string();
        let record = Record { seq, at: 0, entry: Entry::Hook { tag: tag.into(), payload } };
        player
            .with_follower(None, |follower| follower.handle(&record))
            .contains(&Fact::ConversationIs(ConversationId(id.into())))
    };
    let other = "11111111-0000-4000-8000-000000000000";
    assert_eq!(
        [start(1, "7", CONVERSATION), start(2, "8", other), start(3, "7", "../x"), start(4, "7", other)],
        [true, false, false, true]
    );
}

#[test]
fn a_resume_takes_the_last_permission_mode_however_long_its_turn_was() {
    let mut player = Player::new(Mode::Headless);
    let records = [
        json!({"type": "user", "permissionMode": "acceptEdits"}),
        json!({"type": "user", "permissionMode": "plan"}),
        json!({"type": "user", "permissionMode": "acceptEdits", "isSidechain": true}),
        json!({"type": "user", "toolUseResult": "x".repeat(3 << 19)}),
    ];
    records.iter().for_each(|record| writeln!(player.transcript, "{record}").unwrap());
    let args = resume(&player.setup, &[]).args.join(" ");
    assert!(args.contains("--permission-mode plan"), "{args}");
}

#[test]
fn the_hook_after_a_tool_passes_on_its_name_without_the_tools_output() {
    let echo = ["sh", "-c", "cat"].map(str::to_owned);
    let files = resume(&Player::new(Mode::Terminal).setup, &echo).files;
    let (_, hooks) = files.iter().find(|(path, _)| path.ends_with("hooks.json")).unwrap();
    let hooks: Value = serde_json::from_str(hooks).unwrap();
    let command = hooks["hooks"]["PostToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let mut call = tempfile::NamedTempFile::new().unwrap();
    let whole = json!({"hook_event_name": "PostToolUse", "tool_response": "x".repeat(2 << 20)});
    call.write_all(whole.to_string().as_bytes()).unwrap();
    let shell = Command::new("sh").args(["-c", command]).stdin(call.reopen().unwrap()).output();
    let passed_on: Value = serde_json::from_slice(&shell.unwrap().stdout).unwrap();
    assert!(passed_on == json!({"hook_event_name": "PostToolUse"}));
}

#[test]
fn errors_are_told_apart_by_their_fields_and_then_by_their_words() {
    let allowance = |kind| json!({"apiError": "usage_limit_reached", "quotaLimits": {"resetsAt": 3600, "rateLimitType": kind}});
    let credits = |reset| json!({"apiError": "model_requires_usage_credits", "apiErrorParams": {"rate_limit_info": {"resetsAt": reset}}});
    let cases = [
        ("server_error", "API Error: 529 Overloaded.", json!({})),
        ("unknown", "Request timed out", json!({})),
        ("invalid_request", "Prompt is too long", json!({})),
        ("rate_limit", "API Error: Request rejected (429) · Rate limit reached", json!({})),
        ("rate_limit", "Server is temporarily limiting requests (not your usage limit)", json!({})),
        ("rate_limit", "You've hit your limit · resets 4pm (UTC)", allowance("five_hour")),
        ("rate_limit", "You've hit your limit · resets 4pm (UTC)", allowance("seven_day_opus")),
        ("rate_limit", "You've hit your limit · resets 10:30pm (Europe/Berlin)", json!({})),
        ("rate_limit", "You've hit your limit", json!({})),
        ("rate_limit", "You've hit your monthly spend limit", json!({"apiError": "usage_limit_reached"})),
        ("rate_limit", "You've hit your 5-hour limit · out of usage credits", allowance("five_hour")),
        ("unknown", "API Error: 400 You have reached your specified API usage limits.", json!({})),
        ("rate_limit", "Switch to another model to continue.", allowance("seven_day_overage_included")),
        ("rate_limit", "A model of next year", allowance("seven_day_saga")),
        ("rate_limit", "The week of all models", allowance("seven_day")),
        ("rate_limit", "You've reached your Fable limit. Manage usage credits.", credits(json!(3600))),
        ("rate_limit", "Fable 5.2 requires usage credits.", credits(Value::Null)),
        ("rate_limit", "You've hit your Saga 6 limit · resets 4pm (UTC)", json!({})),
        ("rate_limit", "Opus weekly limit reached · resets 4pm (UTC)", json!({})),
        ("rate_limit", "You've hit your weekly limit · resets 4pm (UTC)", json!({})),
        ("oauth_org_not_allowed", "Claude Code can't use your Claude subscription", json!({})),
        ("cloud_credential_error", "API Error: Could not load AWS credentials", json!({})),
        ("account_on_hold", "Your account is on hold", json!({})),
        ("verification_required", "API Error: verify", json!({})),
    ];
    let told = cases.map(|(error, text, mut record)| {
        let common = json!({"type": "assistant", "isApiErrorMessage": true, "error": error, "message": {"content": text}});
        record.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        record["timestamp"] = "2026-07-01T12:00:00Z".into();
        match Player::new(Mode::Headless).play(&json!({"record": record})).pop() {
            Some(Fact::Saved(Saved::End(TurnEnd::Failed { fault, until, .. }))) => format!("{text}: {fault} {until:?}"),
            other => panic!("{other:?}"),
        }
    });
    insta::assert_snapshot!(told.join("\n"));
}

#[test]
fn on_a_screen_only_text_and_tokens_are_progress() {
    let cases = [
        (
            "● Well\n· Wibbling… (3s · ↓ 3 tokens)",
            "● Well\n✽ Wibbling… (1m 7s · ↓ 3 tokens)\n  ⎿  Tip: one",
            false,
        ),
        (
            "● Well\n· Wibbling… (3s · ↓ 3 tokens)",
            "● Well\n✻ Waiting for API response · will retry in 4m 13s",
            false,
        ),
        ("● Wait · 59s\n  ⎿  $ sleep 99 (59s)", "  Wait · 1m 2s\n  ⎿  $ sleep 99 (1m 2s)", false),
        ("● Well\n                              ◐ a hint", "● Well", false),
        ("✶ Computing… (3s · ↓ 56 tokens · thinking)", "* Computing… (3s · ↓ 110 tokens · thinking)", true),
        ("● Build\n  ⎿  $ make (3s · 3 lines)", "● Build\n  ⎿  $ make (3s · 6 lines)", true),
        ("✻ Cooked for 0s\n❯ count\n● 1", "✻ Cooked for 0s\n❯ count\n● 1\n  2", true),
    ];
    for (before, after, moves) in cases {
        let mut player = Player::new(Mode::Terminal);
        let [before, after] = [before, after].map(|above| {
            player.show(&format!("{above}\n────\n❯\n────\n  esc to interrupt"));
            player.progress.output
        });
        assert_eq!(before != after, moves, "{cases:?}");
    }
}

#[test]
fn in_frames_a_heartbeat_is_no_progress_and_a_request_that_never_ends_is_counted() {
    let mut player = Player::new(Mode::Headless);
    let frames = [
        json!({"type": "stream_event", "event": {"type": "message_start"}}),
        json!({"type": "stream_event", "event": {"type": "ping"}}),
        json!({"type": "tool_progress", "heartbeat": true}),
        json!({"type": "stream_event", "event": {"type": "message_start"}}),
        json!({"type": "assistant", "parent_tool_use_id": "a subagent"}),
        json!({"type": "assistant"}),
    ];
    let marks = frames.map(|frame| {
        player.play(&json!({"frame": frame}));
        (player.progress.output, player.progress.repeats)
    });
    assert_eq!(marks, [(1, 1), (1, 1), (1, 1), (4, 2), (5, 2), (6, 0)]);
}

#[test]
fn however_deep_a_tools_input_is_the_memory_can_be_loaded_again() {
    for depth in 90..130 {
        let input = (0..depth).fold(json!("innermost"), |inner, _| json!([inner]));
        let call = json!({"hook_event_name": "PermissionRequest", "tool_name": "Deep", "tool_input": input});
        let request = json!({"subtype": "can_use_tool", "tool_name": "Deep", "input": input});
        let frame = json!({"type": "control_request", "request_id": "r", "request": request});
        for (mode, line) in
            [(Mode::Terminal, json!({"hook": call})), (Mode::Headless, json!({"frame": frame}))]
        {
            let mut player = Player::new(mode);
            player.play(&line);
            let stored = json!({"memory": player.memory}).to_string();
            assert!(serde_json::from_str::<Value>(&stored).is_ok(), "{mode:?} at a depth of {depth}");
            assert!(
                depth > 90 || stored.contains("innermost"),
                "{mode:?} dropped a request that it can keep"
            );
        }
    }
}

fn paths(value: &Value, prefix: &str, found: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, child)| (name.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
        _ => vec![],
    };
    for (name, child) in children {
        found.push(format!("{prefix}/{name}"));
        paths(child, &format!("{prefix}/{name}"), found);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn fields_of_the_wrong_kind_and_odd_screens_cause_no_panic(
        in_terminal: bool,
        changes in prop::collection::vec((any::<prop::sample::Index>(), 0..8usize), 60),
        picture in "((──|❯|❯ 1\\. |  2\\. |● |!|  |é|esc to cancel){0,3}\n){0,8}",
    ) {
        let odd = [json!(null), json!(u64::MAX), json!(-1), json!(""), json!("é"), json!([]), json!({}), json!([[1]])];
        let (mode, recording) = if in_terminal { (Mode::Terminal, TERMINAL) } else { (Mode::Headless, HEADLESS) };
        let mut player = Player::new(mode);
        for (mut line, (place, kind)) in lines(recording).into_iter().zip(changes) {
            let mut found = vec![];
            paths(&line, "", &mut found);
            *line.pointer_mut(place.get::<String>(&found).as_str()).unwrap() = odd[kind].clone();
            player.play(&line);
        }
        prop_assert!(player.show(&picture).contains(&Fact::ConversationIs(ConversationId(CONVERSATION.into()))));
    }
}

#[test]
fn a_compaction_is_progress_for_as_long_as_its_summary_grows() {
    let mut player = Player::new(Mode::Headless);
    let mut report_at = |second: i64, length: u64| {
        let frame = json!({"type": "system", "subtype": "status", "status": "compacting", "compact_output_chars": length});
        (player.seq, player.now) = (player.seq + 1, jiff::Timestamp::from_second(second + 10).unwrap());
        let record =
            Record { seq: player.seq, at: second * 1000, entry: Entry::Line { text: frame.to_string() } };
        player.with_follower(None, |follower| follower.handle(&record));
        (player.progress.output, player.progress.is_excused)
    };
    let marks = [report_at(0, 0), report_at(30, 1840), report_at(60, 1840), report_at(90, 2000)];
    assert_eq!(marks, [(1, true), (2, true), (2, false), (4, true)]);
}

#[test]
fn for_a_screen_reader_the_agents_words_widen_no_permissions() {
    let said = "claude: see\nauto mode on\n$";
    for (picture, mode) in [
        (format!("{said}\n! for shell mode"), "default"),
        (format!("{said}\naccept edits on\n$\n"), "acceptEdits"),
    ] {
        let mut player = Player::new(Mode::Terminal);
        player.show("manual mode on\n$");
        player.show(&picture);
        let args = dogwatch_agents::driver("claude").unwrap().args_in_force(&[], &player.memory);
        assert_eq!(args, ["--permission-mode", mode]);
    }
}
