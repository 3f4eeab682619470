//! `run acp` with agents that are a few lines of shell.

use dogwatch_testkit::{eventually, process};
use serde_json::json;

use crate::support::*;

/// `cases` are matched against each frame before the usual ones.
fn agent(dog: &Dog, can_load: bool, cases: &str) {
    let script = format!(
        r#"
reply() {{ echo "{{\"jsonrpc\":\"2.0\",\"id\":$id,$1}}"; }}
say() {{
  update='{{"sessionUpdate":"agent_message_chunk","content":{{"type":"text","text":"'$1'"}}}}'
  echo '{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"one","update":'"$update}}}}"
}}
while read -r frame; do
  echo "$frame" >> heard
  id=$(echo "$frame" | sed 's/.*"id":\([0-9]*\).*/\1/')
  case $frame in
    {cases}
    *initialize*) reply '"result":{{"protocolVersion":1,"agentCapabilities":{{"loadSession":{can_load}}}}}' ;;
    *session/new*) reply '"result":{{"sessionId":"one"}}' ;;
    *session/prompt*) say new; reply '"result":{{"stopReason":"end_turn"}}' ;;
  esac
done"#
    );
    dog.sandbox.script("agent", &script);
}

fn start(dog: &Dog, can_load: bool, cases: &str) {
    agent(dog, can_load, cases);
    dog.ok(&["run", "acp", "--name", S, "--", "agent"]);
    assert_eq!(dog.ask(S, "hello"), "new");
}

scripted!(an_agent_that_cannot_load_is_not_resumable, |dog| {
    start(dog, false, "");
    assert_has(&dog.fails(&["sleep", S]), "conversation");
    kill(dog.pid(S));
    assert_fits(&dog.wait(S, "failed"), json!({"reason": "not_resumable", "run": 1}));
});

scripted!(a_load_that_finds_nothing_is_a_lost_conversation, |dog| {
    start(dog, true, r#"*session/load*) reply '"error":{"code":-32002,"message":"Resource not found"}' ;;"#);
    kill(dog.pid(S));
    assert_fits(&dog.wait(S, "failed"), json!({"reason": "transcript_gone", "run": 2}));
});

scripted!(a_replay_after_the_reply_to_a_load_is_not_part_of_the_next_answer, |dog| {
    start(dog, true, r#"*session/load*) reply '"result":{}'; sleep 1; say old ;;"#);
    kill(dog.pid(S));
    assert_eq!(dog.ask(S, "again"), "new");
});

scripted!(a_model_that_was_switched_is_shown_and_set_again_after_a_crash, |dog| {
    let cases = r#"
    *session/new*|*session/load*) say old
      reply '"result":{"sessionId":"one","configOptions":[{"id":"m","category":"model","currentValue":"small"}]}' ;;
    *set_config_option*) reply '"result":{"configOptions":[{"id":"m","category":"model","currentValue":"big"}]}' ;;
    *switch*) update='{"sessionUpdate":"config_option_update","configOptions":[{"id":"m","category":"model","currentValue":"big"}]}'
      echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"one","update":'"$update}}"
      say done; reply '"result":{"stopReason":"end_turn"}' ;;"#;
    start(dog, true, cases);
    assert_eq!(dog.show(S)["model"], "small");
    dog.ask(S, "switch");
    assert_eq!(dog.show(S)["model"], "big");
    kill(dog.pid(S));
    assert_eq!(dog.idle_in_run(S, 2)["model"], "big");
    assert_has(&std::fs::read_to_string(dog.sandbox.work().join("heard")).unwrap(), r#""value":"big""#);
});

scripted!(a_crash_before_any_sign_of_the_prompt_leaves_it_unconfirmed, |dog| {
    start(dog, true, r#"*session/load*) say old; reply '"result":{}' ;; *fatal*) exit 1 ;;"#);
    dog.ok(&["send", S, "fatal"]);
    dog.idle_in_run(S, 2);
    assert_eq!(dog.statuses(S), ["answered", "unconfirmed"]);
    assert_eq!(
        std::fs::read_to_string(dog.sandbox.work().join("heard")).unwrap().matches("fatal").count(),
        1
    );
});

scripted!(an_agent_that_needs_authentication_fails_and_says_so, |dog| {
    agent(dog, true, r#"*session/new*) reply '"error":{"code":-32000,"message":"Who are you?"}' ;;"#);
    dog.output(&["run", "acp", "--name", S, "--", "agent"]);
    assert_has(dog.wait(S, "failed")["detail"].as_str().unwrap(), "needs authentication (Who are you?)");
});

scripted!(an_agent_that_is_still_starting_is_ended_before_its_relays_death_counts_as_its_own, |dog| {
    dog.configure("[recovery]\nresume = 'off'");
    dog.ok(&["run", "acp", "--headless", "--name", S, "--", "sleep", "4242"]);
    let relay = number(&dog.event(json!({"kind": "started"}))["pid"]);
    let is_the_agent = |pid: &u32| *pid != relay;
    let agent = eventually("the agent", || process::find("sleep 4242").into_iter().find(is_the_agent));
    kill(relay);
    assert_fits(&dog.wait(S, "dead"), json!({"reason": "killed"}));
    assert!(!process::is_alive(agent));
    assert!(
        dog.event(json!({"kind": "ending"}))["seq"].as_u64()
            < dog.event(json!({"state": "dead"}))["seq"].as_u64()
    );
});
