//! `dogwatch service`, and holders under systemd.
#![cfg(target_os = "linux")]

mod dashboard;
mod user_manager;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use dogwatch_testkit::{eventually, process};
use serde_json::json;

use self::user_manager::UserManager;
use crate::install::installations::{self, Installation, NEW, OLD};
use crate::support::*;

const UNIT: &str = "dogwatch.service";
const INSTALL: &[&str] = &["service", "install"];
const UNINSTALL: &[&str] = &["service", "uninstall"];
const REFUSE: &str = "echo Access denied >&2; exit 1";

/// Declares a test that runs a real `systemd --user`.
macro_rules! with_systemd {
    ($name:ident, |$dog:ident, $systemd:ident| $body:block) => {
        #[test]
        #[ignore = "needs systemd and namespaces; run scripts/test"]
        fn $name() {
            dogwatch_testkit::sandbox::isolated(|sandbox| {
                let ($systemd, $dog) = (&UserManager::start(sandbox), &Dog::new(sandbox));
                $body
            });
        }
    };
}

use with_systemd;

fn unit_file(dog: &Dog) -> PathBuf {
    dog.sandbox.home().join(".config/systemd/user").join(UNIT)
}

fn daemon(dog: &Dog) -> u32 {
    number(&dog.json(&["daemon", "status"])["pid"])
}

#[track_caller]
fn assert_service_is_the_daemon(dog: &Dog, systemd: &UserManager) {
    assert_eq!(systemd.property(UNIT, "MainPID"), daemon(dog).to_string());
}

fn wait_for_another_daemon(dog: &Dog, old: u32) {
    eventually("another daemon", || {
        let status: serde_json::Value =
            serde_json::from_slice(&dog.output(&["daemon", "status", "--json"]).stdout).unwrap();
        status["pid"].as_u64().filter(|pid| *pid != u64::from(old))
    });
}

/// Returns the pids of its holder and its agent.
fn start_idle(dog: &Dog, name: &str) -> [u32; 2] {
    dog.start_scripted(name, &[]);
    dog.wait(name, "idle");
    [dog.holder(name), dog.pid(name)]
}

#[track_caller]
fn assert_unharmed(dog: &Dog, name: &str, [holder, agent]: [u32; 2]) {
    dog.ask(name, "are you there?");
    assert_fits(&dog.show(name), json!({"run": 1, "holder_pid": holder, "pid": agent}));
}

/// Its standard error.
#[track_caller]
fn warnings(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    assert!(status.success(), "{}", text(&stderr));
    text(&stderr)
}

/// Starts a daemon that takes itself for a user service, with this script as `systemd-run`.
fn start_daemon_with_systemd_run(dog: &Dog, script: &str) -> Background {
    dog.sandbox.script("systemd-run", script);
    let mut command = dog.command(&["daemon", "run", "--service"]);
    command.env("MANAGERPID", "1").env("XDG_RUNTIME_DIR", dog.sandbox.root());
    let daemon = Background(command.spawn().unwrap());
    wait_for_another_daemon(dog, 0);
    daemon
}

with_systemd!(the_unit_verifies_and_runs_from_awkward_paths, |dog, systemd| {
    for name in ["100%h $HOME ${USER} ü;", r#"a "b" 'c' \n %h $HOME ${USER}\"#] {
        let home = dog.sandbox.home().join(name);
        let dogwatch = |args: &[&str]| warnings(dog.command(args).env("DOGWATCH_HOME", &home));
        assert_eq!(dogwatch(INSTALL), "");
        assert_eq!(systemd.complaints_about(&unit_file(dog)), "");
        assert!(home.join("state/daemon.sock").exists());
        dogwatch(&["run", "scripted", "--headless", "--name", S]);
        dogwatch(&["wait", S, "--state", "idle", "--timeout", "60s"]);
        dogwatch(UNINSTALL);
    }
});

with_systemd!(the_service_overrules_the_managers_own_home, |dog, systemd| {
    warnings(dog.command(INSTALL).env_remove("DOGWATCH_HOME").env("XDG_STATE_HOME", dog.home()));
    assert_eq!(systemd.complaints_about(&unit_file(dog)), "");
    assert!(dog.home().join("dogwatch/daemon.sock").exists());
});

with_systemd!(install_takes_over_and_uninstall_hands_back, |dog, systemd| {
    let run = start_idle(dog, S);
    let on_demand = daemon(dog);
    assert_has(&dog.ok(INSTALL), "lingering is now on");
    assert_has(&fs::read_to_string(dog.sandbox.work().join("loginctl.calls")).unwrap(), "enable-linger");
    assert!(!process::is_alive(on_demand));
    assert_service_is_the_daemon(dog, systemd);
    assert_eq!(systemd.systemctl(&["is-enabled", UNIT]), "enabled");
    assert_eq!(systemd.property(UNIT, "NRestarts"), "0");
    assert_unharmed(dog, S, run);

    let service = daemon(dog);
    dog.sandbox.script("loginctl", REFUSE);
    assert_has(&warnings(&mut dog.command(INSTALL)), "sudo loginctl enable-linger");
    assert_has(&dog.ok(&["service", "uninstall", "--dry-run"]), "would remove");
    assert_eq!(daemon(dog), service);

    dog.ok(UNINSTALL);
    assert_eq!(systemd.property(UNIT, "LoadState"), "not-found");
    assert!(files_in(unit_file(dog).with_file_name("default.target.wants")).is_empty());
    assert_ne!(daemon(dog), service);
    assert_unharmed(dog, S, run);
    assert_eq!(dog.ok(UNINSTALL), "the service is not installed");
});

with_systemd!(each_holder_gets_a_scope_and_outlives_a_restart, |dog, systemd| {
    dog.ok(INSTALL);
    let runs = ["a", "b"].map(|name| (name, start_idle(dog, name)));
    let [first, second] = runs.map(|(_, [holder, _])| systemd.scope_of(holder).expect("a scope"));
    assert_ne!(first, second);
    assert_eq!(systemd.property(&first, "ActiveState"), "active");
    assert_has(&systemd.property(&first, "Before"), UNIT);

    let old = daemon(dog);
    systemd.systemctl(&["restart", UNIT]);
    wait_for_another_daemon(dog, old);
    runs.into_iter().for_each(|(name, run)| assert_unharmed(dog, name, run));

    kill(dog.pid("a"));
    dog.idle_in_run("a", 2);
    assert!(systemd.scope_of(dog.holder("a")).is_some_and(|scope| scope != first));
});

with_systemd!(an_agent_in_the_units_cgroup_outlives_a_restart_a_crash_and_an_uninstall, |dog, systemd| {
    dog.sandbox.script("systemd-run", REFUSE);
    dog.ok(INSTALL);
    let run = start_idle(dog, S);
    let blows: [&dyn Fn(); 3] =
        [&|| drop(systemd.systemctl(&["restart", UNIT])), &|| dog.kill_daemon(), &|| drop(dog.ok(UNINSTALL))];
    for blow in blows {
        assert_service_is_the_daemon(dog, systemd);
        let old = daemon(dog);
        systemd.put_in_service(&run);
        blow();
        wait_for_another_daemon(dog, old);
        assert_unharmed(dog, S, run);
    }
});

// The control for the test above: this manager does end what a unit leaves unprotected.
with_systemd!(with_the_default_kill_mode_a_restart_would_end_that_agent, |dog, systemd| {
    dog.sandbox.script("systemd-run", REFUSE);
    let drop_in = unit_file(dog).with_added_extension("d").join("control.conf");
    dog.sandbox.write(drop_in, "[Service]\nKillMode=control-group\n");
    dog.ok(INSTALL);
    let run @ [_, agent] = start_idle(dog, S);
    systemd.put_in_service(&run);
    systemd.systemctl(&["restart", "--no-block", UNIT]);
    process::wait_until_gone(agent);
});

with_systemd!(commands_start_and_stop_the_daemon_through_the_service, |dog, systemd| {
    dog.ok(INSTALL);
    // More than systemd allows a unit by default.
    for _ in 0..6 {
        dog.ok(&["daemon", "restart"]);
        assert_service_is_the_daemon(dog, systemd);
    }
    dog.ok(&["daemon", "stop"]);
    eventually("the unit to rest", || (systemd.property(UNIT, "ActiveState") == "inactive").then_some(()));

    let racing = ["a", "b", "c"].map(|name| dog.command(&["run", "scripted", "--headless", "--name", name]));
    std::thread::scope(|scope| {
        for mut command in racing {
            scope.spawn(move || assert_eq!(warnings(&mut command), ""));
        }
    });
    assert_service_is_the_daemon(dog, systemd);
});

with_systemd!(a_broken_service_leaves_no_session_unwatched, |dog, systemd| {
    dog.ok(INSTALL);
    dog.ok(&["daemon", "stop"]);
    let drop_in = unit_file(dog).with_added_extension("d").join("broken.conf");
    dog.sandbox.write(drop_in, "[Service]\nExecStart=\nExecStart=/nowhere\n");
    systemd.systemctl(&["daemon-reload"]);
    assert_has(&warnings(&mut dog.command(&["daemon", "start"])), "outside the service");
    start_idle(dog, S);
});

with_systemd!(the_service_outlasts_its_installation_and_follows_a_newer_one, |dog, systemd| {
    let old = Installation::of(dog, OLD);
    old.ok(INSTALL);
    let run = start_idle(dog, S);
    old.remove();
    let first = daemon(dog);
    systemd.systemctl(&["restart", UNIT]);
    wait_for_another_daemon(dog, first);
    assert_service_is_the_daemon(dog, systemd);

    // As 0.2.0 wrote it, with a path that has gone.
    let unit = fs::read_to_string(unit_file(dog)).unwrap();
    let kept = dog.state().join("bin").display().to_string();
    assert_has(&unit, &kept);
    fs::write(unit_file(dog), unit.replace(&kept, "/Cellar/0.2.0")).unwrap();
    systemd.systemctl(&["daemon-reload"]);
    let mut command = Installation::of(dog, NEW).command(&["ls"]);
    assert_eq!(warnings(command.env("CODEX_HOME", "/not/the/services")).lines().count(), 1);

    assert_eq!(installations::daemon(dog).1, NEW);
    assert_service_is_the_daemon(dog, systemd);
    assert_eq!(fs::read_to_string(unit_file(dog)).unwrap(), unit);
    assert_unharmed(dog, S, run);
});

with_systemd!(a_daemon_that_cannot_start_leaves_nothing_installed, |dog, systemd| {
    fs::create_dir_all(dog.state().join("daemon.lock")).unwrap();
    assert_has(&dog.fails(INSTALL), "journalctl --user -u dogwatch.service");
    assert_eq!(systemd.property(UNIT, "LoadState"), "not-found");
    assert!(!unit_file(dog).exists());
    assert!(files_in(unit_file(dog).with_file_name("default.target.wants")).is_empty());
});

with_systemd!(another_home_neither_replaces_nor_starts_the_service, |dog, systemd| {
    dog.ok(INSTALL);
    dog.ok(&["daemon", "stop"]);
    let elsewhere = |args| dog.command(args).env("DOGWATCH_HOME", dog.sandbox.home().join("other")).output();
    assert_has(&text(&elsewhere(INSTALL).unwrap().stderr), "serves another dogwatch home");
    assert!(elsewhere(&["daemon", "start"]).unwrap().status.success());
    assert_eq!(systemd.property(UNIT, "MainPID"), "0");
});

scripted!(without_a_manager_nothing_is_installed, |dog| {
    let install = || dog.command(INSTALL).env("PATH", dog.sandbox.bin()).output().unwrap();
    assert_has(&text(&install().stderr), "systemctl is not on your PATH");
    dog.sandbox.script("systemctl", "echo Failed to connect to bus >&2; exit 1");
    assert_has(&dog.fails(INSTALL), "Failed to connect to bus");
    assert!(!dog.sandbox.home().join(".config/systemd").exists() && !dog.home().exists());
});

scripted!(a_refused_install_is_undone_and_the_daemon_runs_on, |dog| {
    dog.sandbox.script("systemctl", &format!(r#"if [ "$2" = enable ]; then {REFUSE}; fi"#));
    dog.ok(&["daemon", "start"]);
    let before = daemon(dog);
    assert_has(&dog.fails(INSTALL), "Access denied");
    assert!(!unit_file(dog).exists());
    assert_eq!(daemon(dog), before);
});

scripted!(a_start_that_the_manager_fails_names_the_log_and_the_cause, |dog| {
    dog.sandbox.script("systemctl", &format!(r#"if [ "$2" = start ]; then {REFUSE}; fi"#));
    let complaint = dog.fails(INSTALL);
    assert_has(&complaint, "journalctl --user -u dogwatch.service");
    assert_has(&complaint, "Access denied");
    assert!(!unit_file(dog).exists());
});

scripted!(a_dry_run_prints_the_unit_and_changes_nothing, |dog| {
    dog.sandbox.script("systemctl", "touch called");
    let plan = dog.ok(&["service", "install", "--dry-run"]);
    assert_has(&plan, "\nKillMode=process\n");
    assert_has(&plan, "would run systemctl --user start dogwatch.service");
    assert!(!unit_file(dog).exists() && !dog.home().exists() && !dog.sandbox.work().join("called").exists());
});

scripted!(what_a_service_cannot_be_is_refused, |dog| {
    dog.sandbox.script("systemctl", REFUSE);
    let refusal = |command: &mut Command| text(&command.output().unwrap().stderr);
    assert_has(&refusal(dog.command(INSTALL).env("XDG_DATA_HOME", "/a\nb")), "control characters");
    assert_has(&refusal(dog.command(INSTALL).env("DOGWATCH_RUN", "x")), "a person can");

    let own_unit = dog.sandbox.write(unit_file(dog), "[Service]\n");
    for command in [INSTALL, UNINSTALL] {
        assert_has(&dog.fails(command), "leaves it alone");
    }
    assert_eq!(fs::read_to_string(own_unit).unwrap(), "[Service]\n");
});

scripted!(run_mentions_reboots_once, |dog| {
    let run = |name, more: &[&str]| {
        let output = dog.output(&[&["run", "scripted", "--headless", "--name", name], more].concat());
        (text(&output.stdout), text(&output.stderr))
    };
    assert_eq!(run("a", &["--dry-run"]).1, "");
    let (name, notice) = run("a", &[]);
    assert_eq!((name.as_str(), notice.lines().count()), ("a\n", 1));
    assert_has(&notice, "after a reboot only with `dogwatch service install`");
    dog.ok(&["daemon", "restart"]);
    assert_eq!(run("b", &[]), ("b\n".to_owned(), String::new()));
});

scripted!(a_holder_starts_though_systemd_run_fails_warns_or_hangs, |dog| {
    let _daemon = start_daemon_with_systemd_run(dog, REFUSE);
    let warns = r#"echo A warning >&2; while [ "$1" != -- ]; do shift; done; shift; exec "$@""#;
    for (name, script) in [("fails", REFUSE), ("warns", warns), ("hangs", "exec sleep 600")] {
        let called = dog.sandbox.work().join(name);
        dog.sandbox.script("systemd-run", &format!("touch {}\n{script}", called.display()));
        let run = start_idle(dog, name);
        assert!(called.exists());
        assert_unharmed(dog, name, run);
    }
});
