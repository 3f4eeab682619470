//! A session that reaches a cap is held until a person raises it.

use dogwatch_testkit::eventually;
use serde_json::json;

use crate::support::*;

fn is_stopped(pid: u32) -> bool {
    use dogwatch_os::Processes;
    dogwatch_os::Native.get(pid).unwrap().unwrap().stopped
}

scripted!(a_cap_on_cost_holds_messages_across_a_crash_until_it_is_raised, |dog| {
    dog.start_scripted(S, &["--max-cost", "$0.02"]);
    assert_eq!([dog.ask(S, "one"), dog.ask(S, "two")], ["done: one", "done: two"]);
    let held = dog.fails(&["send", S, "three", "--wait"]);
    ["needs_input (budget)", "--max-cost", "stays queued"].iter().for_each(|words| assert_has(&held, words));
    assert_fits(&dog.wait(S, "needs_input"), json!({"reason": "budget", "max_cost_usd": 0.02}));
    assert_fits(
        &dog.json(&["inbox"])[0],
        json!({"kind": "budget", "detail": "it has cost $0.02, and --max-cost is $0.02"}),
    );
    kill(dog.pid(S));
    dog.event(json!({"run": 2, "reason": "budget"}));
    assert_has(&dog.fails(&["resume", S]), "give --max-cost a higher value");
    assert_eq!(dog.statuses(S)[2], "queued");

    dog.ok(&["resume", S, "--max-cost", "none", "--max-tokens", "1M"]);
    assert_fits(&dog.wait(S, "idle"), json!({"max_cost_usd": null, "max_tokens": 1_000_000, "run": 2}));
    assert_eq!(dog.statuses(S), ["answered"; 3]);
});

scripted!(a_cap_on_memory_counts_and_pauses_the_whole_tree, |dog| {
    // Each is under the cap, and one has left its parent.
    let hog = "sh -c 'x=$(head -c 30000000 /dev/zero | tr \"\\0\" x); echo $$ >> pids; sleep 1000; echo $x'";
    dog.ok(&[
        "run",
        "command",
        "-d",
        "-n",
        S,
        "--max-memory",
        "50M",
        "--",
        "sh",
        "-c",
        &format!("({hog} &); {hog}; :"),
    ]);
    assert_has(
        dog.wait(S, "needs_input")["detail"].as_str().unwrap(),
        "--max-memory is 50 MiB, so it is paused",
    );
    let program = dog.pid(S);
    eventually("it to stop", || is_stopped(program).then_some(()));
    dog.ok(&["daemon", "restart"]);
    dog.ok(&["resume", S, "--max-memory", "1G"]);
    dog.wait(S, "alive");
    let read = || {
        std::fs::read_to_string(dog.sandbox.work().join("pids")).ok().filter(|pids| pids.lines().count() == 2)
    };
    let pids: Vec<u32> = eventually("both to go on", read).lines().map(|pid| pid.parse().unwrap()).collect();

    dog.output(&["resume", S, "--max-memory", "50M"]);
    dog.wait(S, "needs_input");
    eventually("all to stop", || pids.iter().all(|&pid| is_stopped(pid)).then_some(()));
    dog.ok(&["stop", S]);
    assert!(!pids.iter().chain([&program]).any(|&pid| dogwatch_testkit::process::is_alive(pid)));
});

scripted!(what_an_agent_cannot_do_is_refused_before_anything_starts, |dog| {
    dog.sandbox.script("claude", "exit 1");
    for (launch, cause) in [
        (&["command", "--max-tokens", "1k", "--", "true"][..], "command isn't known to report its tokens"),
        (&["acp", "--max-cost", "1", "--", "true"], "acp isn't known to report a cost"),
        (&["claude", "--max-cost", "1"], "use --headless or --max-tokens"),
    ] {
        assert_has(&dog.fails(&[&["run"], launch].concat()), cause);
    }
    assert_eq!(dog.output(&["run", "claude", "--max-memory", "512"]).status.code(), Some(2));
    assert_eq!(dog.json(&["ls", "--all"]), json!([]));
    dog.start_scripted(S, &[]);
    assert_has(&dog.fails(&["fork", S]), "has no way to copy a conversation");
    assert_has(&dog.fails(&["adopt", S]), "was started by dogwatch");
});
