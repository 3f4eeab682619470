//! Recorded events of OpenCode 2.2.5 in, acts out.
//!
//! The recording has a permission that is denied with a message and one without, a question, a bad login, a usage
//! limit, an interrupted retry and a cut stream.

#[expect(dead_code, reason = "this dialect is started in a way of its own")]
mod acp_player;

use acp_player::{Player, damaged, lines, seeded, shown};
use dogwatch_agents::relay::wire::FromRelay;
use dogwatch_agents::relay::{Act, RelayArgs};
use proptest::prelude::*;
use serde_json::{Value, json};

const RECORDING: &str = include_str!("recordings/opencode-2.jsonl");

fn player(resume: Option<&str>) -> Player {
    let brief = RelayArgs {
        cwd: "/work".into(),
        command: ["opencode", "serve"].map(str::to_owned).into(),
        resume: resume.map(|id| dogwatch_core::ConversationId(id.to_owned())),
        secret: "secret".into(),
        is_restart: true,
        ..RelayArgs::default()
    };
    Player(dogwatch_agents::driver("opencode").unwrap().relay().unwrap().dialect(&brief))
}

fn respond(player: &mut Player, tag: &str, status: u16, body: Value) -> Vec<Act> {
    player.play(&json!({"frame": {"tag": tag, "status": status, "body": body}}))
}

#[test]
fn a_recording() {
    let mut player = player(None);
    let acts: Vec<String> =
        lines(RECORDING).iter().flat_map(|line| player.play(line)).map(|act| shown(&act)).collect();
    insta::assert_snapshot!(acts.join("\n"));
}

#[test]
fn events_that_come_again_add_nothing_to_the_journal() {
    let (mut player, lines) = (player(None), lines(RECORDING));
    lines.iter().for_each(|line| drop(player.play(line)));
    let events = lines.iter().filter(|line| line["frame"]["type"].is_string());
    let acts: Vec<Act> = events.flat_map(|line| player.play(line)).collect();
    assert_eq!(acts, []);
}

#[test]
fn a_later_major_version_is_refused() {
    let acts = respond(&mut player(None), "info", 200, json!({"version": "3.0.0"}));
    assert!(matches!(&acts[..], [Act::Fail(words)] if words.contains("3.0.0")), "{acts:?}");
}

#[test]
fn a_conversation_is_not_missing_while_those_of_version_1_are_being_imported() {
    let mut player = player(Some("ses_old"));
    respond(&mut player, "migration", 200, json!({"status": "running"}));
    assert_eq!(respond(&mut player, "session", 404, Value::Null), []);
    assert!(player.0.idle_timeout().is_some());
    respond(&mut player, "migration", 200, json!({"status": "error", "error": "disk full"}));
    let acts = respond(&mut player, "session", 404, Value::Null);
    assert!(matches!(&acts[..], [Act::Fail(words)] if words.contains("disk full")), "{acts:?}");
}

#[test]
fn a_form_with_conditions_is_shown_and_left_to_a_person_who_is_attached() {
    let mut player = player(None);
    lines(RECORDING).iter().for_each(|line| drop(player.play(line)));
    let field = json!({"key": "a", "type": "string", "when": [{"key": "b", "op": "eq", "value": 1}]});
    let form = json!({"id": "frm", "sessionID": "global", "title": "Set up", "fields": [field]});
    let acts = player.play(&json!({"frame": {"type": "form.created", "data": {"form": form}}}));
    assert!(matches!(&acts[..], [Act::Say(FromRelay::Asks { asks })] if !asks[0].answerable), "{acts:?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn odd_frames_cause_no_panic(lines in damaged(RECORDING)) {
        let mut player = player(None);
        lines.iter().for_each(|line| drop(player.play(line)));
    }
}
