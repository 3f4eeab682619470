//! The pinned agents accept the sandbox and understand the mock model.

mod browser;
mod claude;

use std::process::Command;

use dogwatch_testkit::{Reply, sandbox};

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// `begin` and `go_on` are the arguments before the first and the second prompt.
fn answers_and_runs_a_shell_command(agent: &str, instructions: &str, begin: &str, go_on: &str) {
    sandbox::isolated(|sandbox| {
        let model = sandbox.model();
        let ask = |flags: &str, prompt| printed(sandbox.command(agent).args(flags.split(' ')).arg(prompt));
        sandbox.write(instructions, "Not the user's words.");
        assert_eq!(ask(begin, "hello"), "ack: hello\n");

        sandbox.script("build", "echo built | tee proof");
        model.on("build", Reply::bash("build"));
        assert_eq!(ask(go_on, "build"), "tool done\n");
        assert!(sandbox.work().join("proof").exists());
        assert_eq!(model.last_history(), ["hello", "build"]);
        assert_eq!(model.requests()[2].tool_results, ["built"]);
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_codex_answers_and_runs_a_shell_command() {
    let begin = "exec --skip-git-repo-check";
    let go_on = format!("{begin} --sandbox danger-full-access resume --last");
    answers_and_runs_a_shell_command("codex", "AGENTS.md", begin, &go_on);
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_opencode_answers_and_runs_a_shell_command() {
    answers_and_runs_a_shell_command("opencode", "AGENTS.md", "run", "run --auto --continue");
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_gemini_answers_and_runs_a_shell_command() {
    answers_and_runs_a_shell_command("gemini", "GEMINI.md", "-p", "--yolo --resume latest -p");
}
