//! What OpenCode did while no event got through.

use super::tap::Tap;
use super::*;

const STORED: &str = "message.part.updated";
const ENDED: &str = "session.idle";

real!(a_dropped_stream_is_caught_up_with, |dog| {
    let tap = Tap::install(dog, &dog.sandbox.agent("opencode"));
    start(dog, &[]);
    dog.ask(S, "first");
    tap.lose_events();
    send(dog, "second", Reply::bash("touch made"));
    tap.wait_until_lost("permission.asked");
    tap.drop_stream();
    assert_eq!(pending(dog)["detail"], "touch made");

    tap.lose_events();
    dog.ok(&["answer", S, "allow"]);
    tap.wait_until_lost(ENDED);
    tap.drop_stream();
    assert_eq!(dog.wait(S, "idle")["run"], 1);
    assert_eq!(dog.messages(S)[1]["reply"], "tool done");
    let log = dog.ok(&["logs", S]);
    assert_eq!(
        ["ack: first", "> second", "touch made"].map(|text| log.matches(text).count()),
        [1; 3],
        "{log}"
    );
    assert_usage_is_as_served(dog, OPENCODE.price);
});

real!(a_finished_turn_that_the_journal_missed_is_not_run_again, |dog| {
    let tap = Tap::install(dog, &dog.sandbox.agent("opencode"));
    start(dog, &[]);
    dog.ask(S, "first");
    tap.lose_events();
    let id = dog.ok(&["send", S, "second"]);
    tap.wait_until_lost(ENDED);
    kill(dog.pid(S));
    dog.event(json!({"id": id, "status": "answered", "run": 2}));
    assert_eq!((&dog.messages(S)[1]["reply"], dog.model().requests().len()), (&json!("ack: second"), 2));
    dog.ask(S, "third");
    assert_eq!(dog.model().last_history(), ["first", "second", "third"]);
    assert_usage_is_as_served(dog, OPENCODE.price);
});

real!(a_cut_first_turn_that_the_journal_missed_goes_on_with_one_prompt, |dog| {
    let tap = Tap::install(dog, &dog.sandbox.agent("opencode"));
    let before = start(dog, &[]);
    tap.lose_events();
    let id = send(dog, "the job", Reply::Stall);
    tap.wait_until_lost(STORED);
    dog.model().wait_for(|request| request.text == "the job");
    kill(dog.pid(S));
    dog.event(json!({"id": id, "status": "answered", "run": 2}));
    assert_eq!(dog.model().last_history(), ["the job"]);
    assert_eq!(dog.show(S)["conversation"], before["conversation"]);
});
