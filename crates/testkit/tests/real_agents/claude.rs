//! The pinned Claude Code accepts the sandbox and understands the mock model.

use std::fs::{self, File};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dogwatch_testkit::{Gate, Reply, Sandbox, Tmux, sandbox};

use crate::printed;

fn print_mode(sandbox: &Sandbox, arguments: &[&str]) -> String {
    printed(sandbox.command("claude").arg("-p").args(arguments))
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_claude_answers_and_remembers() {
    sandbox::isolated(|sandbox| {
        assert_eq!(print_mode(sandbox, &["hello"]), "ack: hello\n");
        assert_eq!(print_mode(sandbox, &["--continue", "again"]), "ack: again\n");
        assert_eq!(sandbox.model().last_history(), ["hello", "again"]);
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_claude_and_the_sandbox_take_over_the_lock_of_one_that_was_killed() {
    sandbox::isolated(|sandbox| {
        let lock = sandbox.home().join(".claude.json.lock");
        let leave_lock = || {
            fs::create_dir(&lock).unwrap();
            File::open(&lock).unwrap().set_modified(SystemTime::now() - Duration::from_secs(11)).unwrap();
        };
        leave_lock();
        sandbox.trust("other");
        assert!(!lock.exists());

        leave_lock();
        assert_eq!(print_mode(sandbox, &["hello"]), "ack: hello\n");
        assert!(!lock.exists());
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_claude_runs_a_shell_command() {
    sandbox::isolated(|sandbox| {
        sandbox.model().on("build", Reply::bash("echo built | tee proof"));
        assert_eq!(print_mode(sandbox, &["build", "--allowedTools", "Bash"]), "tool done\n");
        assert!(sandbox.work().join("proof").exists());
        assert_eq!(sandbox.model().requests()[1].tool_results, ["built"]);
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_claude_recognises_each_failure() {
    sandbox::isolated(|sandbox| {
        let frames_after = |reply: Reply, login: &str| {
            sandbox.model().on("fail", reply);
            let script = format!("{login} claude -p fail --verbose --output-format stream-json");
            let mut claude = sandbox.command("sh");
            let output = claude.args(["-c", &script]).env("CLAUDE_CODE_MAX_RETRIES", "0").output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        for (reply, error) in [
            (Reply::Unauthorized, "authentication_failed"),
            (Reply::OutOfCredit, "billing_error"),
            (Reply::ServerError, "server_error"),
            (Reply::Overloaded, "server_error"),
            (Reply::Throttled { retry_after: 3600 }, "rate_limit"),
        ] {
            let frames = frames_after(reply, "");
            assert!(frames.contains(&format!(r#""error":"{error}""#)), "no {error} in {frames}");
        }

        // Only a subscriber is told when the limit resets.
        let subscriber = "env -u ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN=not-a-token";
        let resets_at = UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
        let frames = frames_after(Reply::UsageLimit { resets_at }, subscriber);
        assert!(frames.contains(&format!(r#""resetsAt":{resets_at}"#)), "{frames}");
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_claude_converses_in_a_terminal() {
    sandbox::isolated(|sandbox| {
        let (model, gate) = (sandbox.model(), Gate::new());
        model.on("think", Reply::gated("First half\n", &gate, "Second half"));
        model.on("choose", Reply::question("Which drink?", &["Tea", "Coffee"]));
        let pane = Tmux::start(sandbox).open(100, 30, "claude");
        pane.wait_for("? for shortcuts");

        pane.paste("think");
        pane.press("Enter");
        model.wait_for(|request| request.text == "think");
        assert!(!pane.wait_for("esc to interrupt").contains("Second half"));
        gate.open();
        pane.wait_until("the turn to end", |screen| {
            screen.contains("Second half") && screen.contains("? for shortcuts")
        });

        pane.paste("choose");
        pane.press("Enter");
        pane.wait_for("Which drink?");
        pane.answer_dialog("enter to select", "Enter");
        pane.wait_for("tool done");
        assert!(model.requests()[2].tool_results[0].contains("Tea"));
    });
}
