//! Agents of a version that dogwatch doesn't know. No such release exists yet, so each is a few lines of shell.

use serde_json::json;

use crate::support::*;

scripted!(an_unknown_handshake_fails_with_the_version_and_long_before_the_launch_grace, |dog| {
    dog.configure("[watch]\nlaunch_grace = '1h'");
    let cases = [
        ("opencode", "echo '{\"listening\": \"http://127.0.0.1:1\"}'", "listening"),
        ("codex", "echo 'serving over QUIC'", "serving over QUIC"),
        ("claude", "echo '{\"event\": \"hello\"}'", "hello"),
        ("gemini", "echo '{\"jsonrpc\": \"3.0\", \"ready\": true}'", "3.0"),
        ("acp", "echo 'Welcome! Type a question.'", "Welcome!"),
    ];
    for (agent, greeting, _) in cases {
        let version = format!("case \"$*\" in *--version) echo '{agent} 99.1.0'; exit; esac");
        dog.sandbox.script(agent, &format!("{version}\n{greeting}\nexec sleep 4242"));
    }
    std::thread::scope(|scope| {
        for (agent, ..) in cases {
            let program: &[&str] = if agent == "acp" { &["--", "acp"] } else { &[] };
            let mut run = dog.command(&[&["run", agent, "--name", agent, "--headless"], program].concat());
            scope.spawn(move || run.output());
        }
    });
    for (agent, _, words) in cases {
        let session = dog.wait(agent, "failed");
        assert_fits(&session, json!({"reason": "launch_failed", "run": 1}));
        for needle in ["doesn't recognise", words, &format!("Its version is {agent} 99.1.0")] {
            assert_has(session["detail"].as_str().unwrap(), needle);
        }
    }
});

scripted!(an_agent_that_exits_or_refuses_at_its_handshake_is_named_with_its_version, |dog| {
    let version = "case \"$*\" in *--version) echo 0.1.2; exit; esac";
    let refusal = r#"echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":7}}'; exec sleep 4242"#;
    for (agent, body, words) in
        [("codex", "echo 'no such command' >&2; exit 2", "no such command"), ("gemini", refusal, "version 7")]
    {
        dog.sandbox.script(agent, &format!("{version}\n{body}"));
        dog.output(&["run", agent, "--name", agent, "--headless"]);
        let session = dog.wait(agent, "failed");
        assert_has(session["detail"].as_str().unwrap(), words);
        assert_has(session["detail"].as_str().unwrap(), "Its version is 0.1.2");
    }
});
