//! `KeepAwake`, in a process of its own whose `PATH` has a stand-in for the system's tool.

use std::io::{self, BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStderr, Stdio};
use std::{env, fs, thread};

use dogwatch_os::awake::KeepAwake;
use dogwatch_testkit::{Sandbox, eventually, process, sandbox};

const OWNER_VARIABLE: &str = "TEST_OWNS_KEEP_AWAKE";
const WORKING_TOOL: &str = r#"while [ "${1#-}" != "$1" ]; do shift; done; PATH=/usr/bin:/bin exec "$@""#;

/// The calling test, run again to obey `true` and `false` on its standard input.
struct Owner<'a> {
    sandbox: &'a Sandbox,
    process: Child,
    log: Lines<BufReader<ChildStderr>>,
}

fn with_owner(tool: Option<&str>, test: impl FnOnce(Owner)) {
    if env::var_os(OWNER_VARIABLE).is_some() {
        tracing_subscriber::fmt().with_writer(io::stderr).init();
        let mut awake = KeepAwake::default();
        return io::stdin().lines().for_each(|line| awake.set(line.unwrap().parse().unwrap()));
    }
    sandbox::scratch(|sandbox| {
        if let Some(tool) = tool {
            let name = if cfg!(target_os = "macos") { "caffeinate" } else { "systemd-inhibit" };
            sandbox.script(name, &format!("echo $$ >>started\n{tool}"));
        }
        let mut command = sandbox.command(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
        command.env(OWNER_VARIABLE, "1").env("PATH", sandbox.bin());
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let log = BufReader::new(process.stderr.take().unwrap()).lines();
        test(Owner { sandbox, process, log });
    });
}

impl Owner<'_> {
    fn set(&mut self, wishes: &[bool]) {
        for wanted in wishes {
            writeln!(self.process.stdin.as_ref().unwrap(), "{wanted}").unwrap();
        }
    }

    fn tools_started(&self) -> Vec<u32> {
        let pids = fs::read_to_string(self.sandbox.work().join("started")).unwrap_or_default();
        pids.lines().map(|pid| pid.parse().unwrap()).collect()
    }

    fn tool(&self, index: usize) -> u32 {
        eventually("the tool to start", || self.tools_started().get(index).copied())
    }

    fn assert_one_complaint(&mut self, cause: &str) {
        self.set(&[true]);
        let complaint = self.log.next().unwrap().unwrap();
        assert!(complaint.contains("the host may sleep") && complaint.contains(cause), "{complaint}");
        self.set(&[true, false, true, false, true]);
        assert!(self.process.wait().unwrap().success());
        assert!(self.log.next().is_none());
    }
}

#[test]
fn one_tool_runs_while_it_is_wanted() {
    with_owner(Some(WORKING_TOOL), |mut owner| {
        owner.set(&[false, true, true, true]);
        let first = owner.tool(0);
        assert!(process::is_alive(first));
        owner.set(&[false, false]);
        process::wait_until_gone(first);
        assert_eq!(owner.tools_started(), [first]);
        owner.set(&[true]);
        assert!(process::is_alive(owner.tool(1)));
    });
}

#[test]
fn the_tool_ends_when_its_owner_is_killed() {
    with_owner(Some(WORKING_TOOL), |mut owner| {
        owner.set(&[true]);
        let tool = owner.tool(0);
        owner.process.kill().unwrap();
        process::wait_until_gone(tool);
    });
}

#[test]
fn a_failing_tool_is_tried_and_logged_once() {
    with_owner(Some("echo Access denied >&2; exit 1"), |mut owner| {
        owner.assert_one_complaint("Access denied");
        assert_eq!(owner.tools_started().len(), 1);
    });
}

#[test]
fn a_missing_tool_is_logged_once() {
    with_owner(None, |mut owner| owner.assert_one_complaint("No such file"));
}
