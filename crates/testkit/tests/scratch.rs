//! The sandbox that needs nothing installed.

use std::panic::{self, AssertUnwindSafe};

use dogwatch_testkit::{Sandbox, eventually, process, sandbox};

fn start_orphan(sandbox: &Sandbox) -> u32 {
    assert!(sandbox.command("sh").args(["-c", "sleep 600 &"]).status().unwrap().success());
    eventually("the orphan to start", || process::find("sleep 600").pop())
}

#[test]
fn commands_get_only_the_sandbox_environment() {
    sandbox::scratch(|sandbox| {
        let printed = String::from_utf8(sandbox.command("env").output().unwrap().stdout).unwrap();
        let mut seen: Vec<_> = printed.lines().collect();
        let mut expected: Vec<_> =
            sandbox.env().iter().map(|(name, value)| format!("{name}={value}")).collect();
        seen.sort_unstable();
        expected.sort_unstable();
        assert_eq!(seen, expected);
    });
}

#[test]
fn scripts_come_first_on_the_path_and_run_in_the_work_folder() {
    sandbox::scratch(|sandbox| {
        sandbox.write("notes/today", "hello");
        sandbox.script("date", "cat notes/today");
        assert_eq!(sandbox.command("date").output().unwrap().stdout, b"hello");
    });
}

#[test]
fn a_script_replaces_a_link_and_spares_its_target() {
    sandbox::scratch(|sandbox| {
        let original = sandbox.write("original", "precious");
        std::os::unix::fs::symlink(&original, sandbox.bin().join("agent")).unwrap();
        sandbox.script("agent", "true");
        assert_eq!(std::fs::read(original).unwrap(), b"precious");
    });
}

#[test]
fn a_failing_test_leaves_no_process_and_no_file() {
    let mut left = None;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        sandbox::scratch(|sandbox| {
            left = Some((start_orphan(sandbox), sandbox.root()));
            panic!("on purpose");
        });
    }));
    let (orphan, root) = left.unwrap();
    assert!(outcome.is_err() && !root.exists());
    process::wait_until_gone(orphan);
}

#[test]
fn a_process_with_no_environment_is_found_and_ended() {
    let mut orphan = None;
    sandbox::scratch(|sandbox| {
        let followed = sandbox.write("followed", "");
        let start = ["-c", "env -i tail -f \"$0\" &"];
        assert!(sandbox.command("sh").args(start).arg(followed).status().unwrap().success());
        let is_bare = || process::find("env -i").is_empty();
        orphan =
            Some(eventually("the orphan to start", || is_bare().then(|| process::find("tail -f").pop())?));
    });
    process::wait_until_gone(orphan.unwrap());
}

#[test]
fn sandboxes_neither_find_nor_end_each_others_processes() {
    sandbox::scratch(|first| {
        let orphan = start_orphan(first);
        sandbox::scratch(|_| assert!(process::find("sleep").is_empty()));
        assert_eq!(process::find("sleep"), [orphan]);
    });
}

#[test]
fn a_zombie_counts_as_gone() {
    sandbox::scratch(|sandbox| {
        let mut child = sandbox.command("sleep").arg("600").spawn().unwrap();
        assert!(process::is_alive(child.id()));
        process::kill9(child.id());
        process::wait_until_gone(child.id());
        child.wait().unwrap();
    });
}
