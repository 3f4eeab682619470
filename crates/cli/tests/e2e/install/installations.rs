//! Several installations of dogwatch, which come and go as a package manager has them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use dogwatch_testkit::{Reply, eventually, process};
use serde_json::{Value, json};

use crate::support::*;

/// The programs in a folder of their own. All are one version, so the `year` of their files says which is newer.
pub struct Installation<'a> {
    dog: &'a Dog<'a>,
    pub folder: PathBuf,
}

impl<'a> Installation<'a> {
    pub fn of(dog: &'a Dog, year: u32) -> Self {
        let folder = dog.sandbox.root().join(year.to_string());
        let install = r#"mkdir "$1"; cp "$0" "$0-holder" "$1"; touch -t "${2}06150000" "$1"/*"#;
        let mut shell = dog.sandbox.command("sh");
        shell.args(["-ec", install, PROGRAM]).arg(&folder).arg(year.to_string());
        assert!(shell.status().unwrap().success());
        Self { dog, folder }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.dog.sandbox.command(self.folder.join("dogwatch"));
        command.args(args);
        command
    }

    /// Its standard error.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", text(&output.stderr));
        text(&output.stderr)
    }

    pub fn remove(self) {
        fs::remove_dir_all(self.folder).unwrap();
    }
}

/// Later than [`PROGRAM`], whose commands therefore replace no daemon.
pub const OLD: u32 = 2036;
pub const NEW: u32 = 2037;

/// Its pid, and the year of its installation.
pub fn daemon(dog: &Dog) -> (u32, u32) {
    let status = dog.json(&["daemon", "status"]);
    (number(&status["pid"]), status["built_at"].as_str().unwrap()[..4].parse().unwrap())
}

real!(real_claude_keeps_its_hooks_and_tools_and_is_resumed_once_the_installation_is_gone, |dog| {
    let old = Installation::of(dog, OLD);
    fs::remove_file(dog.sandbox.bin().join("dogwatch")).unwrap();
    let path = format!(
        "PATH={}:{}:/usr/bin:/bin",
        old.folder.display(),
        dog.sandbox.claude().parent().unwrap().display()
    );
    old.ok(&["run", "claude", "-d", "--name", S, "--mcp", "--env", &path, "--", "--allowedTools", "Bash"]);
    dog.wait(S, "idle");
    old.remove();

    dog.model().once("mark it", Reply::bash("dogwatch mark done"));
    dog.ask(S, "mark it");
    dog.event(json!({"kind": "task", "actor": "session:s"}));
    let spool = files_in(dog.session_folder().join("1"))
        .into_iter()
        .filter(|it| it.to_string_lossy().contains("spool"));
    let records: String = spool.map(|file| fs::read_to_string(file).unwrap()).collect();
    let is_hook =
        |record: Value| record["kind"] == "hook" && record["payload"].to_string().contains("mark it");
    assert!(records.lines().filter_map(|line| serde_json::from_str(line).ok()).any(is_hook));

    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert_eq!(dog.ask(S, "again"), "ack: again");
    eventually("its MCP server", || process::find("state/bin/dogwatch mcp").pop());
    assert_eq!(daemon(dog).1, OLD);
});

scripted!(newer_commands_replace_the_daemon_once_and_no_older_one_undoes_that, |dog| {
    let (old, new) = (Installation::of(dog, OLD), Installation::of(dog, NEW));
    let mut first = old.command(&["run", "scripted", "--headless", "--name", S]);
    assert!(first.env("TZ", "Asia/Tokyo").output().unwrap().status.success());
    let before = dog.wait(S, "idle");

    let racing = [&["ls"][..], &["send", S, "one"], &["show", S], &["send", S, "two"]]
        .map(|args| new.command(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let outputs = racing.map(|command| command.wait_with_output().unwrap());
    let said: String = outputs.iter().map(|output| text(&output.stderr)).collect();
    assert!(outputs.iter().all(|output| output.status.success()), "{said}");
    assert_eq!((said.lines().count(), said.matches("was replaced").count()), (1, 1), "{said}");
    let (pid, year) = daemon(dog);
    assert_eq!(year, NEW);
    let environment = dogwatch_os::Processes::variable(&dogwatch_os::Native, pid, "TZ");
    assert_eq!(environment.as_deref(), Some("Asia/Tokyo"));
    dog.ask(S, "three");
    assert_eq!(dog.statuses(S), ["answered"; 3]);
    assert_fits(&dog.show(S), json!({"run": 1, "pid": before["pid"]}));

    assert_eq!(old.ok(&["daemon", "start"]), "");
    assert_eq!(daemon(dog), (pid, NEW));
    new.remove();
    dog.kill_daemon();
    old.ok(&["daemon", "start"]);
    assert_eq!(daemon(dog).1, NEW);
    old.ok(&["daemon", "restart"]);
    assert_eq!(daemon(dog).1, OLD);
});

scripted!(an_agents_newer_command_replaces_nothing, |dog| {
    let new = Installation::of(dog, NEW);
    dog.ok(&["daemon", "start"]);
    let kept = || dog.state().join("bin/dogwatch").metadata().unwrap().ino();
    let before = (daemon(dog), kept());

    let tries =
        r#""$0" ls && unset DOGWATCH_RUN && "$0" ls && "$0" daemon replace && touch tried; sleep 600"#;
    let program = new.folder.join("dogwatch");
    dog.ok(&["run", "command", "-d", "--", "sh", "-c", tries, program.to_str().unwrap()]);
    eventually("its commands", || dog.sandbox.work().join("tried").exists().then_some(()));

    assert_eq!((daemon(dog), kept()), before);
    new.ok(&["ls"]);
    assert_eq!(daemon(dog).1, NEW);
});

scripted!(a_daemon_in_the_foreground_is_replaced_without_ending_its_process, |dog| {
    let mut init = Background(dog.command(&["daemon", "run"]).stderr(Stdio::null()).spawn().unwrap());
    eventually("the daemon", || dog.output(&["daemon", "status"]).status.success().then_some(()));
    dog.start_scripted(S, &[]);
    let before = dog.wait(S, "idle");

    assert_has(&Installation::of(dog, NEW).ok(&["ls"]), "was replaced");

    assert_eq!((daemon(dog), init.0.try_wait().unwrap()), ((init.0.id(), NEW), None));
    dog.ask(S, "hello");
    assert_fits(&dog.show(S), json!({"run": 1, "pid": before["pid"]}));
});

scripted!(half_an_installation_replaces_nothing_and_says_so_once, |dog| {
    dog.ok(&["daemon", "start"]);
    let (before, new) = (daemon(dog), Installation::of(dog, NEW));
    fs::remove_file(new.folder.join("dogwatch-holder")).unwrap();
    assert_has(&new.ok(&["ls"]), "dogwatch-holder is missing");
    assert_eq!((new.ok(&["ls"]), daemon(dog)), (String::new(), before));
});

real!(a_state_folder_where_no_program_may_run_gets_links, |dog| {
    dog.sandbox.small_disk(dog.home(), 4 << 20);
    let mut mount = dog.sandbox.command("mount");
    assert!(mount.args(["-o", "remount,noexec"]).arg(dog.home()).status().unwrap().success());
    dog.start_scripted(S, &[]);
    assert_eq!(dog.ask(S, "hello"), "done: hello");
    assert!(dog.state().join("bin/dogwatch-holder").is_symlink());
});
