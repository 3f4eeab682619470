//! Driving `dogwatch` inside a sandbox.

pub mod by_hand;
mod log;
mod socket;
pub mod teams;
pub mod uploads;

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use dogwatch_testkit::{Pane, Sandbox, Tmux, eventually, process};
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// The session that most tests have.
pub const S: &str = "s";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Terminal,
    Headless,
}

/// Declares a test that runs the real agent.
macro_rules! real {
    ($name:ident, |$dog:ident| $body:block) => {
        #[test]
        #[ignore = "needs the real agent; run scripts/test"]
        fn $name() {
            dogwatch_testkit::sandbox::isolated(|sandbox| {
                let $dog = &$crate::support::Dog::new(sandbox);
                $body
            });
        }
    };
}

/// Declares a test that runs the real agent once in each mode.
macro_rules! real_in_both_modes {
    ($name:ident, |$dog:ident, $mode:ident| $body:block) => {
        mod $name {
            use super::*;

            fn scenario($dog: &Dog, $mode: Mode) $body

            real!(terminal, |dog| { scenario(dog, Mode::Terminal) });
            real!(headless, |dog| { scenario(dog, Mode::Headless) });
        }
    };
}

/// Declares a test that needs only the scripted agent.
macro_rules! scripted {
    ($name:ident, |$dog:ident| $body:block) => {
        #[test]
        fn $name() {
            dogwatch_testkit::sandbox::scratch(|sandbox| {
                let $dog = &$crate::support::Dog::new(sandbox);
                $body
            });
        }
    };
}

pub struct Dog<'a> {
    pub sandbox: &'a Sandbox,
    program: PathBuf,
}

impl<'a> Dog<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        std::os::unix::fs::symlink(PROGRAM, sandbox.bin().join("dogwatch")).unwrap();
        // The real one would keep the developer's machine awake.
        sandbox.script("systemd-inhibit", "touch \"$HOME/awake\"; cat; rm -f \"$HOME/awake\"");
        let dog = Self { sandbox, program: PROGRAM.into() };
        sandbox.keep_on_failure(dog.state().join("daemon.log"));
        dog
    }

    /// The same sandbox, with another `dogwatch` for its commands.
    #[allow(dead_code, reason = "only tests/upgrade.rs needs it")]
    pub fn using(&self, program: PathBuf) -> Self {
        Self { sandbox: self.sandbox, program }
    }

    pub fn model(&self) -> &dogwatch_testkit::MockModel {
        self.sandbox.model()
    }

    pub fn home(&self) -> PathBuf {
        self.sandbox.home().join("dogwatch")
    }

    pub fn state(&self) -> PathBuf {
        self.home().join("state")
    }

    /// In one step, so that a daemon never reads half of it.
    pub fn configure(&self, toml: &str) {
        let draft = self.sandbox.write(self.home().join("config.draft"), toml);
        std::fs::rename(draft, self.home().join("config.toml")).unwrap();
    }

    /// Returns once it is in force.
    #[track_caller]
    pub fn reconfigure(&self, toml: &str) {
        let reloads = || self.events_like(&serde_json::json!({"detail": "the config was reloaded"})).len();
        let before = reloads();
        self.configure(toml);
        eventually("the config to be reloaded", || (reloads() > before).then_some(()));
    }

    /// The folder of the only session.
    pub fn session_folder(&self) -> PathBuf {
        let [folder] = &files_in(self.state().join("sessions"))[..] else { panic!("not one session") };
        folder.clone()
    }

    pub fn transcript(&self) -> PathBuf {
        let project = files_in(self.sandbox.home().join(".claude/projects")).remove(0);
        project.join(format!("{}.jsonl", self.show(S)["conversation"].as_str().unwrap()))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(&self.program);
        command.args(args);
        command
    }

    pub fn output(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// Its standard output, trimmed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        succeeded(self.output(args), args)
    }

    #[track_caller]
    pub fn ok_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> String {
        succeeded(self.output_with_input(args, input), args)
    }

    pub fn output_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut command = self.command(args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A refusal closes the pipe early.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        child.wait_with_output().unwrap()
    }

    /// Its exit code, standard output and standard error.
    pub fn outcome(&self, args: &[&str]) -> (i32, String, String) {
        let output = self.output(args);
        (output.status.code().unwrap(), text(&output.stdout), text(&output.stderr))
    }

    /// Its standard error, when it was used wrongly.
    #[track_caller]
    pub fn misused(&self, args: &[&str]) -> String {
        let (code, _, said) = self.outcome(args);
        assert_eq!(code, 2, "{args:?}: {said}");
        said
    }

    /// Its one sentence of standard error.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let output = self.output(args);
        let said = text(&output.stderr);
        assert_eq!((output.status.code(), said.lines().count()), (Some(1), 1), "{args:?}: {said}");
        said
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn show(&self, name: &str) -> Value {
        self.json(&["show", name])
    }

    #[track_caller]
    pub fn pid(&self, name: &str) -> u32 {
        number(&self.show(name)["pid"])
    }

    #[track_caller]
    pub fn holder(&self, name: &str) -> u32 {
        number(&self.show(name)["holder_pid"])
    }

    /// Starts the real agent, without waiting for it. `more` are further arguments of `run`.
    #[track_caller]
    pub fn launch(&self, name: &str, mode: Mode, more: &[&str]) {
        let mode = if mode == Mode::Headless { "--headless" } else { "-d" };
        assert_eq!(self.ok(&[&["run", "claude", "--name", name, mode], more].concat()), name);
    }

    /// Starts the real agent as `S` with its shell allowed, and waits until it is idle.
    #[track_caller]
    pub fn start(&self, mode: Mode) {
        self.launch(S, mode, &["--", "--allowedTools", "Bash"]);
        self.wait(S, "idle");
    }

    #[track_caller]
    pub fn start_scripted(&self, name: &str, more: &[&str]) {
        self.ok(&[&["run", "scripted", "--headless", "--name", name], more].concat());
    }

    #[track_caller]
    pub fn wait(&self, name: &str, state: &str) -> Value {
        self.ok(&["wait", name, "--state", state, "--timeout", "60s"]);
        self.show(name)
    }

    /// Sends a message, and returns the reply.
    #[track_caller]
    pub fn ask(&self, name: &str, message: &str) -> String {
        self.ok(&["send", name, "--wait", "--timeout", "60s", "--", message])
    }

    pub fn messages(&self, name: &str) -> Vec<Value> {
        self.json(&["messages", name]).as_array().unwrap().clone()
    }

    pub fn statuses(&self, name: &str) -> Vec<String> {
        self.messages(name).iter().map(|message| message["status"].as_str().unwrap().to_owned()).collect()
    }

    pub fn events(&self) -> Vec<Value> {
        self.ok(&["events", "--json"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn events_like(&self, pattern: &Value) -> Vec<Value> {
        self.events().into_iter().filter(|event| fits(event, pattern)).collect()
    }

    /// The first event, past or to come, that has all the fields of `pattern`.
    #[track_caller]
    pub fn event(&self, pattern: Value) -> Value {
        let mut following =
            Background(self.command(&["events", "-f", "--json"]).stdout(Stdio::piped()).spawn().unwrap());
        let lines = BufReader::new(following.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (found, finding) = mpsc::channel();
        let wanted = pattern.clone();
        std::thread::spawn(move || {
            found.send(
                lines
                    .map(|line| serde_json::from_str::<Value>(&line).unwrap())
                    .find(|event| fits(event, &wanted)),
            )
        });
        finding.recv_timeout(TIMEOUT).ok().flatten().unwrap_or_else(|| panic!("no event like {pattern}"))
    }

    /// Waits for that run to check in and finish what it has to do.
    #[track_caller]
    pub fn idle_in_run(&self, name: &str, run: u32) -> Value {
        self.event(serde_json::json!({"session": name, "run": run, "kind": "checked_in"}));
        self.wait(name, "idle")
    }

    /// Waits until the agent's own history shows a tool call, and returns the pid of the process.
    #[track_caller]
    pub fn tool_is_running(&self, name: &str, command: &str) -> u32 {
        eventually("the tool call to be saved", || self.ok(&["logs", name]).contains(command).then_some(()));
        let is_it = |pid: &u32| {
            let words =
                std::fs::read(format!("/proc/{pid}/cmdline")).map(|words| text(&words).replace('\0', " "));
            !words.is_ok_and(|words| words.trim() != command)
        };
        eventually("the tool to run", || process::find(command).into_iter().find(is_it))
    }

    pub fn kill_daemon(&self) {
        let pid = number(&self.json(&["daemon", "status"])["pid"]);
        kill(pid);
    }

    /// Returns once other sessions, which stall from now on, have been found wedged twice over.
    pub fn outlast_wedge_after(&self, name: &str) {
        for name in [format!("{name}-1"), format!("{name}-2")] {
            self.start_scripted(&name, &["-m", "get stuck"]);
            self.event(serde_json::json!({"session": name, "state": "wedged"}));
        }
    }

    /// The daemon, every holder and every agent are gone, and none of them saw another go.
    pub fn cut_power(&self) {
        let sessions = self.json(&["ls"]);
        let of_runs =
            sessions.as_array().unwrap().iter().flat_map(|session| [&session["holder_pid"], &session["pid"]]);
        let pids: Vec<u32> = of_runs.filter(|pid| !pid.is_null()).map(number).collect();
        self.kill_daemon();
        pids.iter().for_each(|&pid| process::signal(pid, process::Signal::STOP));
        pids.iter().rev().for_each(|&pid| kill(pid));
    }

    /// Attaches in a new tmux pane, from a shell that outlives it.
    pub fn attach(&self, tmux: &Tmux, cols: u16, rows: u16) -> Pane {
        let pane = tmux.open(cols, rows, "PS1='shell> ' bash --norc");
        pane.wait_for("shell>");
        pane.type_text("dogwatch attach s");
        pane.press("Enter");
        pane.wait_for("to detach");
        pane
    }

    /// How many of the prompts in the model's newest request hold this text.
    pub fn times_in_history(&self, needle: &str) -> usize {
        self.model().last_history().iter().map(|prompt| prompt.matches(needle).count()).sum()
    }
}

impl Drop for Dog<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for args in [&["events"][..], &["why", S]] {
                eprintln!("--- dogwatch {}\n{}", args.join(" "), text(&self.output(args).stdout));
            }
        }
    }
}

pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn succeeded(output: Output, args: &[&str]) -> String {
    let args: Vec<&str> = args.iter().map(|arg| &arg[..arg.floor_char_boundary(80)]).collect();
    assert!(output.status.success(), "{args:?} gave {}: {}", output.status, text(&output.stderr));
    text(&output.stdout).trim().to_owned()
}

pub fn fits(value: &Value, pattern: &Value) -> bool {
    pattern.as_object().unwrap().iter().all(|(field, wanted)| &value[field] == wanted)
}

#[track_caller]
pub fn assert_fits(value: &Value, pattern: Value) {
    assert!(fits(value, &pattern), "{value:#} doesn't fit {pattern}");
}

#[track_caller]
pub fn assert_has(text: &str, needle: &str) {
    assert!(text.contains(needle), "{needle:?} is not in:\n{text}");
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub fn number(value: &Value) -> u32 {
    u32::try_from(value.as_u64().expect("a number")).unwrap()
}

pub fn kill(pid: u32) {
    process::kill9(pid);
    process::wait_until_gone(pid);
}

pub fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}
