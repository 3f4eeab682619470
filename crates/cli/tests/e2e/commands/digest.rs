//! `digest` and `usage`.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

fn in_repository(dog: &Dog, script: &str) {
    let mut shell = dog.sandbox.command("sh");
    let identity = ["AUTHOR", "COMMITTER"]
        .map(|role| format!("export GIT_{role}_NAME=t GIT_{role}_EMAIL=t@example.com;"));
    assert!(shell.args(["-ec", &(identity.concat() + script)]).status().unwrap().success());
}

scripted!(the_digest_accounts_for_each_session_and_puts_those_first_that_need_a_person, |dog| {
    in_repository(
        dog,
        "git init -q; echo 'scripted-*' > .git/info/exclude; git checkout -qb topic; seq 5 > a; echo b > b; git add .; GIT_COMMITTER_DATE='2001-01-01 00:00' git commit -qm start",
    );
    dog.start_scripted("crashed", &["-m", "take your time"]);
    dog.tool_is_running("crashed", "sleep 3600");
    kill(dog.pid("crashed"));
    dog.idle_in_run("crashed", 2);
    dog.ask("crashed", "say \u{1b}[2J");
    dog.start_scripted("limited", &["-m", "use it all up"]);
    dog.event(json!({"kind": "released"}));
    dog.wait("limited", "idle");
    dog.start_scripted("waiting", &["-m", "ask first", "--cwd", "/"]);
    dog.wait("waiting", "needs_input");
    in_repository(
        dog,
        "seq 3 8 > a; GIT_COMMITTER_DATE='2090-01-01 00:00' git commit -qam more; echo 9 >> a; touch -d 2002-01-01 b; touch new",
    );
    let index = || std::fs::read(dog.sandbox.work().join(".git/index")).unwrap();
    let before = index();

    let digest = dog.json(&["digest"]);
    let [waiting, crashed, limited] = &digest.as_array().unwrap()[..] else { panic!("{digest}") };
    assert_fits(
        waiting,
        json!({"command": "dogwatch answer waiting allow --request r1", "git": null, "acts": []}),
    );
    let git =
        json!({"branch": "topic", "commits": 1, "files": 1, "insertions": 4, "deletions": 2, "untracked": 1});
    let usage = json!({"input_tokens": 3000, "output_tokens": 300, "cost_usd": 0.03});
    assert_fits(crashed, json!({"git": git, "usage": usage, "last_reply": "done: say \u{1b}[2J"}));
    let states = dog.events_like(&json!({"session": "limited", "kind": "state"}));
    let since_limit = states.iter().skip_while(|event| event["state"] != "limited");
    let time = |event: &serde_json::Value| event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let began = time(since_limit.clone().next().unwrap());
    let ended = time(since_limit.clone().find(|event| event["state"] != "limited").unwrap());
    assert_fits(&limited["seconds"], json!({"limited": ended.duration_since(began).as_secs(), "waiting": 0}));
    assert_eq!(index(), before);

    dog.ok(&["mark", "done", "--session", "limited", "--note", "all green"]);
    dog.ok(&["sleep", "limited"]);
    dog.ok(&["daemon", "stop"]);
    let text = dog.ok(&["digest"]);
    for told in [
        "3 sessions, 1 needs you",
        "git push origin main",
        "topic: 1 commit, 1 file, +4 -2, 1 untracked",
        "resuming (attempt 1): the agent was killed",
        "note      all green",
        "its turn was cut",
        "trying the provider again",
        r"say \u{1b}[2J",
    ] {
        assert_has(&text, told);
    }
    assert_eq!(text.matches("\n  why ").count(), 1, "{text}");
    assert_has(&dog.ok(&["usage"]), "6,000");
});

scripted!(usage_follows_a_rename_and_outlives_its_session, |dog| {
    dog.start_scripted("before", &[]);
    dog.ask("before", "one");
    dog.ok(&["rename", "before", S]);
    assert_fits(&dog.json(&["usage", "--session", S])[0], json!({"session": S, "input_tokens": 1000}));
    dog.ok(&["rm", "-f", S]);
    assert_fits(&dog.json(&["usage"])[0], json!({"session": S, "cost_usd": 0.01}));
    assert_has(&dog.ok(&["digest"]), "No session has run since");
});

scripted!(a_read_that_is_stuck_on_a_file_holds_up_no_other_request, |dog| {
    dog.start_scripted(S, &[]);
    dog.ok(&["stop", S]);
    let [file, aside] = ["session.json", "aside"].map(|name| dog.session_folder().join(name));
    let manifest = std::fs::read(&file).unwrap();

    for read in [&["logs", S][..], &["digest"]] {
        std::fs::rename(&file, &aside).unwrap();
        assert!(dog.sandbox.command("mkfifo").arg(&file).status().unwrap().success());
        let mut stuck = Background(dog.command(read).stdout(Stdio::null()).spawn().unwrap());
        // This returns once the daemon has opened the other end.
        let mut pipe = std::fs::File::create(&file).unwrap();
        std::fs::rename(&aside, &file).unwrap();
        let meanwhile = dog.show(S);
        pipe.write_all(&manifest).unwrap();
        drop(pipe);
        assert!(stuck.0.wait().unwrap().success());
        assert_eq!(meanwhile["stale"], false, "{read:?}");
    }
});
