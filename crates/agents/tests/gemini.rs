//! Recorded frames and chat records of Gemini CLI 0.72.0 in, acts and facts out.

mod acp_player;

use std::fs::File;
use std::io::Write;

use acp_player::*;
use dogwatch_agents::relay::wire::ToRelay;
use dogwatch_agents::relay::{Act, journal};
use dogwatch_agents::{Billing, Driver, LaunchContext, Setup, Start, View};
use dogwatch_core::{ConversationId, Fact, Message, Mode, Saved, Usage};
use proptest::prelude::*;
use serde_json::{Value, json};

const RECORDING: &str = include_str!("recordings/gemini.jsonl");

struct Run {
    player: Player,
    setup: Setup,
    memory: Value,
    chat: File,
    message: Option<Message>,
    is_received: bool,
    is_over: bool,
    home: tempfile::TempDir,
}

fn gemini() -> &'static dyn Driver {
    dogwatch_agents::driver("gemini").unwrap()
}

impl Run {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let chats = home.path().join(".gemini/tmp/work/chats");
        std::fs::create_dir_all(&chats).unwrap();
        let chat = File::create(chats.join("session-2026-01-01T00-00-00000000.jsonl")).unwrap();
        let env = [("HOME".to_owned(), home.path().display().to_string())].into();
        let setup = Setup {
            mode: Mode::Headless,
            cwd: "/work".into(),
            args: vec![],
            env,
            wrapped: [].into(),
            handoff: 0,
            has_new_model: false,
            folder: home.path().into(),
        };
        let site = LaunchContext {
            mcp: None,
            program: "gemini".as_ref(),
            folder: home.path(),
            hook_command: &[],
            last_run: &Value::Null,
        };
        let memory = gemini().plan(&setup, Start::Afresh(None), &site).unwrap().memory;
        Self {
            player: Player::new("gemini", false),
            setup,
            memory,
            chat,
            message: None,
            is_received: false,
            is_over: false,
            home,
        }
    }

    fn play(&mut self, line: &Value) -> Vec<Act> {
        if let Ok(ToRelay::Prompt { id, text, .. }) = serde_json::from_value(line["told"].clone()) {
            let at = jiff::Timestamp::UNIX_EPOCH;
            let message = json!({"id": id, "number": 1, "sender": "person", "text": text, "status": "sent",
                "queued_at": at, "changed_at": at, "carried_over": false, "dismissed": false});
            (self.message, self.is_received) = (Some(serde_json::from_value(message).unwrap()), false);
        }
        if let Some(record) = line.get("chat") {
            writeln!(self.chat, "{record}").unwrap();
        }
        let acts = self.player.play(line);
        for act in &acts {
            if let Act::Keep(kept) = act {
                journal::append(&journal::of(&self.setup), kept.clone()).unwrap();
            }
        }
        acts
    }

    /// Each call has a new follower, so nothing can depend on what a daemon's crash would lose.
    fn facts(&mut self) -> Vec<Fact> {
        let mut follower = gemini().follow(&self.setup, self.memory.take());
        let in_flight = self.message.as_ref();
        let awaiting_receipt = in_flight.filter(|_| !self.is_received);
        let view = View { awaiting_receipt, in_flight, is_over: self.is_over, ..View::default() };
        let facts = follower.read_history(&view);
        self.memory = follower.memory();
        facts.into_iter().map(|(fact, _)| fact).collect()
    }

    fn read(&mut self) -> Vec<Saved> {
        let saved: Vec<Saved> = self
            .facts()
            .into_iter()
            .filter_map(|fact| if let Fact::Saved(saved) = fact { Some(saved) } else { None })
            .collect();
        self.is_received |= saved.iter().any(|saved| matches!(saved, Saved::Receipt(_)));
        saved
    }

    /// Up to the first prompt, which isn't saved yet.
    fn prompted() -> Self {
        let mut run = Self::new();
        for line in &lines(RECORDING)[..3] {
            run.read();
            run.play(line);
        }
        run
    }
}

#[test]
fn a_recording() {
    let (mut run, mut told) = (Run::new(), Vec::new());
    for line in lines(RECORDING) {
        told.extend(run.play(&line).iter().map(shown));
        told.extend(run.read().iter().map(|saved| format!("  => {saved:?}")));
    }
    insta::assert_snapshot!(told.join("\n"));
}

#[test]
fn tokens_count_once_from_the_chat_and_the_response_adds_only_what_that_lacks() {
    let mut run = Run::prompted();
    let mut used_after = |line: Value| {
        run.play(&line);
        let facts = run.facts().into_iter();
        Vec::from_iter(facts.filter_map(|fact| if let Fact::Used(usage) = fact { Some(usage) } else { None }))
    };
    let tokens = json!({"input": 100, "cached": 60, "output": 7, "thoughts": 3});
    let message = json!({"chat": {"id": "one", "type": "gemini", "tokens": tokens}});
    assert_eq!(used_after(message.clone()), [Usage::of_tokens(100, 10)]);
    assert_eq!(used_after(message), []);
    let result = json!({"stopReason": "end_turn", "usage": {"inputTokens": 250, "outputTokens": 14}});
    assert_eq!(used_after(json!({"frame": {"id": 3, "result": result}})), [Usage::of_tokens(150, 4)]);
}

#[test]
fn a_daemon_that_reads_only_after_each_turn_hears_the_same() {
    let facts = |reads_after: fn(&Value) -> bool| {
        let (mut run, mut facts) = (Run::new(), Vec::new());
        for line in lines(RECORDING) {
            run.play(&line);
            facts.extend(reads_after(&line).then(|| run.read()).into_iter().flatten());
        }
        facts
    };
    assert_eq!(
        facts(|_| true),
        facts(|line| line.get("frame").is_some_and(|frame| frame["method"].is_null()))
    );
}

#[test]
fn a_missing_prompt_proves_something_only_while_the_chat_is_understood() {
    assert_eq!(Run::prompted().read(), []);

    let mut changed = Run::prompted();
    changed.play(&json!({"chat": {"role": "human", "says": "one"}}));
    assert_eq!(changed.read(), [Saved::Unreadable]);

    let mut hidden = Run::prompted();
    std::fs::remove_dir_all(hidden.home.path().join(".gemini")).unwrap();
    assert_eq!(hidden.read(), [Saved::Unreadable]);
}

#[test]
fn a_prompt_that_the_model_worked_on_is_not_withdrawn_because_the_chat_stopped_growing() {
    let mut run = Run::prompted();
    run.read();
    journal::append(
        &journal::of(&run.setup),
        journal::JournalEntry::Tool { command: "make".into(), call: None },
    )
    .unwrap();
    run.play(&json!({"frame": {"id": 3, "error": {"code": 500, "message": "Internal error"}}}));
    let saved = run.read();
    assert!(matches!(saved.last(), Some(Saved::End(_))) && !saved.contains(&Saved::Withdrawn), "{saved:?}");
}

#[test]
fn a_prompt_that_is_compressed_away_is_not_withdrawn_and_one_that_a_power_cut_took_is_lost() {
    let saved = json!({"chat": {"id": "p", "type": "user", "content": [{"text": "one"}]}});
    let mut run = Run::prompted();
    run.play(&saved);
    run.play(&json!({"chat": {"$patch": {"removeIds": ["p"]}}}));
    run.play(&json!({"chat": {"id": "r", "type": "gemini", "content": "done"}}));
    run.play(&json!({"frame": {"id": 3, "result": {"stopReason": "end_turn"}}}));
    assert_eq!(run.read()[1..], [Saved::End(dogwatch_core::TurnEnd::Completed)]);

    let mut run = Run::prompted();
    run.play(&saved);
    run.read();
    run.chat.set_len(0).unwrap();
    assert!(matches!(run.read()[0], Saved::Lost(_)));
}

#[test]
fn a_prompt_that_was_taken_out_just_before_a_crash_is_lost() {
    for is_taken_out in [false, true] {
        let mut run = Run::prompted();
        run.play(&json!({"chat": {"id": "p", "type": "user", "content": [{"text": "one"}]}}));
        run.read();
        if is_taken_out {
            run.play(&json!({"chat": {"$patch": {"removeIds": ["p"]}}}));
        }
        assert_eq!(run.read(), []);
        run.is_over = true;
        assert_eq!(matches!(run.read()[..], [Saved::Lost(_)]), is_taken_out);
        assert_eq!(run.read(), []);
    }
}

#[test]
fn a_prompt_is_lost_when_a_power_cut_took_its_whole_chat() {
    let mut run = Run::prompted();
    run.play(&json!({"chat": {"id": "p", "type": "user", "content": [{"text": "one"}]}}));
    run.read();
    std::fs::remove_dir_all(run.home.path().join(".gemini/tmp/work/chats")).unwrap();
    assert!(matches!(run.read().first(), Some(Saved::Lost(_))));
}

#[test]
fn a_probe_looks_in_the_listed_project_before_all_others() {
    let Run { setup, home, chat, .. } = Run::new();
    let (root, long_ago) = (home.path().join(".gemini"), jiff::Timestamp::UNIX_EPOCH);
    chat.set_modified(std::time::UNIX_EPOCH).unwrap();
    std::fs::create_dir_all(root.join("tmp/a/chats")).unwrap();
    File::create(root.join("tmp/a/chats/copy-00000000.jsonl")).unwrap();
    let last_write_if_listed_as = |folder: &str| {
        std::fs::write(root.join("projects.json"), json!({"projects": {"/work": folder}}).to_string())
            .unwrap();
        gemini().occupancy(&setup, &ConversationId("00000000".into()), None).last_write.unwrap()
    };
    assert_eq!(last_write_if_listed_as("work"), long_ago);
    assert_ne!(last_write_if_listed_as("missing"), long_ago);
}

#[test]
fn arguments_that_cannot_be_supervised_are_refused() {
    let setup = Run::new().setup;
    let check = |args: &str| gemini().check(&Setup { args: shlex::split(args).unwrap(), ..setup.clone() });
    for args in ["hello", "-y hello", "--model=x hello", "-p hi", "--resume=latest", "-w", "--acp"] {
        assert!(check(args).is_err(), "{args}");
    }
    assert_eq!(check("-m flash --yolo --include-directories ../x"), Ok(None));
}

#[test]
fn the_settings_choose_between_a_key_and_a_login() {
    let Run { mut setup, home, .. } = Run::new();
    setup.env.insert("GEMINI_API_KEY".into(), "secret".into());
    assert_eq!(gemini().billing(&setup), Some(Billing::Key("GEMINI_API_KEY".into())));
    assert!(
        gemini()
            .account(&setup)
            .is_some_and(|name| name.starts_with("gemini key") && !name.contains("secret"))
    );

    let settings = "{\n // \"selectedType\": \"gemini-api-key\"\n \"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}}";
    std::fs::write(home.path().join(".gemini/settings.json"), settings).unwrap();
    std::fs::write(home.path().join(".gemini/oauth_creds.json"), "{}").unwrap();
    assert!(matches!(gemini().billing(&setup), Some(Billing::Subscription(_))));
}

proptest! {
    // Each case syncs a journal.
    #![proptest_config(ProptestConfig { cases: 16, ..seeded() })]

    #[test]
    fn damaged_frames_and_records_cause_no_panic(lines in damaged(RECORDING)) {
        let mut run = Run::new();
        for line in &lines {
            run.play(line);
            run.read();
        }
    }
}
