//! What the namespaces promise.

use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs, panic};

use dogwatch_testkit::{Sandbox, eventually, process, sandbox};

fn shell(sandbox: &Sandbox, script: &str) -> String {
    let output =
        sandbox.command("sh").args(["-c", script]).env("PATH", env::var("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn there_is_no_route_beyond_loopback() {
    sandbox::isolated(|sandbox| {
        let links = shell(sandbox, "ip -oneline link show up");
        assert!(links.lines().count() == 1 && links.contains("LOOPBACK"), "{links}");
        let routes = shell(sandbox, "ip route show table all");
        assert!(routes.lines().all(|route| route.contains(" dev lo ")), "{routes}");
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn tmp_holds_only_the_sandbox_and_what_the_test_runs_from() {
    // Made again inside, where it is the only one of its kind unless the outer one shows through.
    let marker = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    sandbox::isolated(|sandbox| {
        let expected = [
            sandbox.root(),
            marker.path().to_owned(),
            sandbox.claude().canonicalize().unwrap(),
            sandbox.agent("node").canonicalize().unwrap(),
            env::current_exe().unwrap(),
            env!("CARGO_MANIFEST_DIR").into(),
            env!("CARGO_TARGET_TMPDIR").into(),
        ];
        for entry in fs::read_dir("/tmp").unwrap().map(|entry| entry.unwrap().path()) {
            assert!(expected.iter().any(|path| path.starts_with(&entry)), "{entry:?} shows through");
        }
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn the_outer_environment_stays_outside() {
    sandbox::isolated(|_| {
        let from_the_kit =
            ["DOGWATCH_TEST_IS_ISOLATED", "DOGWATCH_TEST_INPUT", "HOME", "PATH", "RUST_BACKTRACE"];
        let from_bash = ["OLDPWD", "PWD", "SHLVL", "_"];
        for (name, _) in env::vars() {
            assert!(from_the_kit.contains(&&*name) || from_bash.contains(&&*name), "{name} came in");
        }
        assert!(!env::home_dir().unwrap().exists());
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn only_own_processes_are_visible_and_orphans_are_reaped() {
    sandbox::isolated(|sandbox| {
        assert!(process::find("").is_empty());
        let orphan: u32 = shell(sandbox, "env -i sleep 600 >&- 2>&- & echo $!").trim().parse().unwrap();
        eventually("the orphan to start", || (process::find("sleep 600") == [orphan]).then_some(()));
        process::kill9(orphan);
        eventually("the zombie to go", || (!Path::new(&format!("/proc/{orphan}")).exists()).then_some(()));
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn a_small_disk_fills_up() {
    sandbox::isolated(|sandbox| {
        sandbox.small_disk("disk", 64 << 10);
        let error = fs::write(sandbox.work().join("disk/big"), vec![0; 1 << 20]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn a_failure_inside_fails_outside_with_the_kept_files() {
    let failure = panic::catch_unwind(|| {
        sandbox::isolated(|sandbox| {
            sandbox.write("logs/daemon.log", "the last line");
            sandbox.keep_on_failure("logs");
            panic!("on purpose");
        });
    });
    // Inside, the payload is the closure's own `&str`.
    if let Ok(report) = failure.unwrap_err().downcast::<String>() {
        assert!(report.contains("on purpose") && report.contains("the last line"), "{report}");
    }
}
