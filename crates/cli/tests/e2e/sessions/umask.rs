//! An agent has the umask and the niceness of whoever asked for it, and not the daemon's.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use dogwatch_os::attributes::Attributes;
use serde_json::json;

use crate::support::*;

fn in_a_shell(dog: &Dog, script: &str) {
    let output = dog.sandbox.command("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
}

fn readable_by_others(folder: PathBuf) -> Vec<PathBuf> {
    let inspect = |path: PathBuf| match path.metadata() {
        Ok(it) if (it.is_dir() || it.is_file()) && it.permissions().mode() & 0o077 != 0 => vec![path],
        _ => readable_by_others(path),
    };
    files_in(folder).into_iter().flat_map(inspect).collect()
}

scripted!(every_run_and_lane_has_its_callers_and_our_own_files_stay_private, |dog| {
    let nicer_by = |more: i32| Attributes::own().nice.map(|own| (own + more).min(19));
    dog.ok(&["team", "add", "api", "--agent", "scripted"]);
    in_a_shell(dog, "umask 022; dogwatch daemon start");
    in_a_shell(dog, "umask 000; nice -n 3 dogwatch run scripted --headless --name s -m hello");
    let of = |name: &str| Attributes::of(number(&dog.wait(name, "idle")["pid"]));
    let callers = Attributes { umask: Some(0), nice: nicer_by(3) };
    assert_eq!(of(S), callers);

    dog.ok(&["daemon", "restart"]);
    kill(dog.pid(S));
    dog.event(json!({"session": S, "run": 2, "kind": "checked_in"}));
    assert_eq!(of(S), callers);

    in_a_shell(dog, "umask 077; nice -n 5 dogwatch ask api hello");
    assert_eq!(of("user->api"), Attributes { umask: Some(0o77), nice: nicer_by(5) });
    // The programs are links to the installed ones, in a private folder.
    let open = readable_by_others(dog.state());
    assert!(open.iter().all(|path| path.parent() == Some(&dog.state().join("bin"))), "{open:?}");
});
