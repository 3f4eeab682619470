//! The pinned Codex accepts the sandbox and understands the mock model.

use dogwatch_testkit::{Reply, Sandbox, sandbox};

fn headless(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let output =
        sandbox.command("codex").args(["exec", "--skip-git-repo-check"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn real_codex_answers_and_runs_a_shell_command() {
    sandbox::isolated(|sandbox| {
        let model = sandbox.model();
        sandbox.write("AGENTS.md", "Not the user's words.");
        assert_eq!(headless(sandbox, &["hello"]), "ack: hello\n");

        sandbox.script("build", "echo built | tee proof");
        model.on("build", Reply::bash("build"));
        assert_eq!(
            headless(sandbox, &["--sandbox", "danger-full-access", "resume", "--last", "build"]),
            "tool done\n"
        );
        assert!(sandbox.work().join("proof").exists());
        assert_eq!(model.last_history(), ["hello", "build"]);
        assert_eq!(model.requests()[2].tool_results, ["built"]);
    });
}
