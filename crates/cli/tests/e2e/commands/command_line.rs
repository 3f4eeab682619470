//! What scripts and newcomers rely on: names, JSON, exit codes and errors.

use std::io::{Read, Write};
use std::process::Stdio;

use dogwatch_testkit::process;
use serde_json::json;

use crate::support::*;

scripted!(what_is_missing_or_taken_gets_one_sentence_and_leaves_nothing_behind, |dog| {
    dog.configure("[watch]\nlaunch_grase = \"1m\"");
    assert_has(
        &dog.fails(&["run", "scripted", "--headless"]),
        "line 2: unknown key `launch_grase`; did you mean `launch_grace`?",
    );
    assert_has(&dog.fails(&["config", "check"]), "line 2");
    assert!(!dog.state().exists());
    dog.configure("");
    dog.start_scripted("api", &[]);
    let events = dog.events_like(&json!({"kind": "created"}));

    let cases: [(&[&str], &str); 9] = [
        (&["run", "claud"], "did you mean claude?"),
        (&["run", "claude", "--env", "PATH=/nowhere"], "claude is not on your PATH; install it with"),
        (&["run", "scripted", "--headless", "--cwd", "nowhere"], "nowhere doesn't exist"),
        (&["run", "scripted", "--headless", "--name", "api"], "the name api is taken"),
        (&["run", "scripted", "--headless", "--name", "a/b"], "can't be a name"),
        (&["run", "scripted", "--headless", "-m", " "], "the text is empty"),
        (&["unsend", "nothing-1"], "there is no message"),
        (&["rm", "api"], "api is running"),
        (&["attach", "api"], "attach needs a terminal"),
    ];
    for (args, expected) in cases {
        assert_has(&dog.fails(args), expected);
    }
    for command in
        ["show", "why", "messages", "logs", "attach", "interrupt", "stop", "resume", "restart", "rm"]
    {
        assert_has(&dog.fails(&[command, "apu"]), "there is no session named \"apu\"; did you mean api?");
        assert_eq!(dog.output(&[command, ""]).status.code(), Some(2));
    }
    assert_eq!(dog.events_like(&json!({"kind": "created"})), events);
    assert_eq!(files_in(dog.state().join("sessions")).len(), 1);
});

scripted!(json_has_the_promised_fields, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    let session = dog.wait(S, "idle");
    let fixed = json!({
        "name": "s", "agent": "scripted", "mode": "headless", "origin": "started", "cwd": dog.sandbox.work(),
        "run": 1, "state": "idle", "health": "ok", "task": "in_progress", "queued": 0,
        "usage": {"input_tokens": 1000, "output_tokens": 100, "cost_usd": 0.01},
    });
    assert_fits(&session, fixed);
    assert!(["reason", "until", "health_reason"].iter().all(|field| session.get(field).unwrap().is_null()));
    assert!(["host", "conversation"].iter().all(|field| session[field].is_string()));
    assert!(["pid", "holder_pid"].iter().all(|field| process::is_alive(number(&session[field]))));
    session["since"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(dog.json(&["ls"]), json!([session]));
    assert_fits(&dog.messages(S)[0], json!({"status": "answered", "text": "hello", "reply": "done: hello"}));
    let event = &dog.events_like(&json!({"kind": "state", "state": "idle", "session": "s", "run": 1}))[0];
    assert!(event["seq"].is_u64() && event["at"].is_string() && event.get("reason").is_some());
});

scripted!(those_that_need_a_person_come_first_and_stopped_ones_only_with_all, |dog| {
    for (name, message, state) in
        [("a", "hello", "idle"), ("b", "hello", "idle"), ("z", "ask first", "needs_input")]
    {
        dog.start_scripted(name, &["-m", message]);
        dog.wait(name, state);
    }
    dog.ok(&["stop", "a"]);
    let names =
        |args: &[&str]| dog.ok(args).lines().skip(1).map(|line| line[..1].to_owned()).collect::<String>();
    assert_eq!([names(&["ls"]), names(&["ls", "--all"])], ["zb", "zba"]);
    assert_eq!(dog.ok(&["status"]), "1 waiting for you, 1 idle");
    assert_eq!(dog.ok(&["events", "--session", "z", "--since", "1h"]).matches(" a#").count(), 0);
    assert_eq!(dog.ok(&["events", "--since", "0"]), "");

    assert_eq!(dog.ok(&["rm", "--all"]), "a removed");
    assert_eq!(dog.ok(&["stop", "--all"]), "z is stopped\nb is stopped");
    assert_eq!(dog.ok(&["resume", "--all"]).lines().count(), 2);
    dog.ok(&["rm", "--force", "b", "z"]);
    assert!(process::find("scripted-agent").is_empty() && files_in(dog.state().join("sessions")).is_empty());
});

scripted!(a_reused_name_is_a_new_session, |dog| {
    dog.start_scripted(S, &[]);
    let first = dog.ok(&["send", S, "hello", "--id", "k"]);
    assert_eq!(dog.ok(&["send", S, "hello", "--id", "k"]), first);
    assert_has(&dog.fails(&["send", S, "other", "--id", "k"]), "has other text");
    dog.ok(&["rm", "-f", S]);
    dog.start_scripted(S, &[]);
    assert_ne!(dog.ok(&["send", S, "other", "--id", "k"]), first);
    assert_eq!(dog.messages(S).len(), 1);
});

scripted!(exit_codes_tell_usage_failure_and_timeout_apart, |dog| {
    dog.start_scripted(S, &[]);
    dog.wait(S, "idle");
    let code = |args: &[&str]| dog.output(args).status.code().unwrap();
    assert_eq!(code(&["wait", S, "--state", "dead, Idle", "--timeout", "2 hours"]), 0);
    assert_eq!(code(&["wait", "nobody", "--state", "idle"]), 1);
    assert_eq!(code(&["wait", S, "--state", "idel"]), 2);
    assert_eq!(code(&["wait", S, "--state", "idle", "--timeout", "soon"]), 2);
    assert_eq!(code(&["wait", S, "--state", "dead", "--timeout", "0"]), 124);
});

scripted!(text_stays_text_and_has_a_limit, |dog| {
    dog.start_scripted(S, &[]);
    dog.ok_with_input(
        &["send", S, "-", "--wait"],
        "\u{feff}\x1b[2J'; DROP TABLE messages; --\r\nline two\r\n",
    );
    assert_eq!(dog.messages(S)[0]["text"], "\x1b[2J'; DROP TABLE messages; --\nline two");
    for read in [&["logs", S][..], &["messages", S], &["messages", S, "--json"], &["events"], &["why", S]] {
        assert!(!dog.ok(read).contains('\x1b'), "{read:?}");
    }
    for (input, expected) in
        [(vec![b'x'; 513 << 10], "512 KiB"), (vec![b'x'; 8 << 20], "512 KiB"), (vec![0xc3, 0x28], "UTF-8")]
    {
        assert_has(&text(&dog.output_with_input(&["send", S, "-"], input).stderr), expected);
    }
});

scripted!(a_closed_pipe_is_no_error, |dog| {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        dog.command(&["completions", "bash"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), String::new()));
    assert_has(&dog.ok(&["completions", "zsh"]), "unsend");
});

scripted!(config_show_is_a_valid_config_that_the_schema_describes, |dog| {
    let shown = dog.ok(&["config", "show"]);
    assert_has(&shown, "launch_grace = \"2m30s\"");
    dog.configure(&shown.replace("max_processes = 10", "max_processes = 1"));
    let checked = dog.output(&["config", "check"]);
    assert_has(&text(&checked.stdout), "is valid");
    assert_eq!(text(&checked.stderr), "");
    let schema: serde_json::Value = serde_json::from_str(&dog.ok(&["config", "schema"])).unwrap();
    assert_eq!(schema["$defs"]["Switch"]["enum"], json!(["off", "dry-run", "on"]));
    assert_eq!(schema["$defs"]["Watch"]["properties"]["launch_grace"]["default"], "2m30s");
});

scripted!(the_api_is_versioned_private_and_answers_bad_requests_in_json, |dog| {
    dog.ok(&["daemon", "start"]);
    let request = |line: &str, body: &str| {
        let mut socket = std::os::unix::net::UnixStream::connect(dog.state().join("daemon.sock")).unwrap();
        let headers = format!(
            "host: x\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        write!(socket, "{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        response
    };
    assert!(request("GET /api/v1/sessions", "").ends_with("\r\n\r\n[]"));
    assert_has(&request("GET /api/v2/sessions", ""), r#"{"code":"not_found""#);
    assert_has(&request("POST /api/v1/sessions", "{"), r#"{"code":"invalid""#);
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&dog.state().metadata().unwrap().permissions()) & 0o777,
        0o700
    );
});

scripted!(the_demo_shows_a_real_recovery_and_cleans_up, |dog| {
    let scratch = dog.sandbox.write("tmp/keep", "").parent().unwrap().to_owned();
    let output = dog.command(&["demo"]).env("TMPDIR", &scratch).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    for needle in [
        "dead (killed)",
        "ended 1 leftover process",
        "resuming (attempt 1)",
        "> [dogwatch]",
        "wedged (stalled)",
        "health ok",
        "limited (usage_limit)",
        "trying the provider again",
        "git push",
        "these files have conflict markers",
        "The job is not done: `! grep TODO *.txt` failed",
        "klingon  needs_you (check_failed)",
        "spanish  ready",
        "goodbye  ready",
        "index    waiting (after)",
    ] {
        assert_has(&text(&output.stdout), needle);
    }
    assert_eq!(files_in(scratch).len(), 1);
    assert!(
        !dog.home().exists() && process::find("dogwatch").is_empty() && process::find("sleep").is_empty()
    );
});
