//! Changes to a lane that a killed daemon leaves halfway, with the scripted agent.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dogwatch_os::{Native, Processes};
use dogwatch_testkit::{eventually, process};
use serde_json::{Value, json};

use crate::support::*;

const LANE: &str = "user->a";

/// The request lasts for as long as the connection is kept.
fn request_reboot(dog: &Dog, round: &str) -> UnixStream {
    let body =
        json!({"env": {"ROUND": round, "HOME": dog.sandbox.home(), "PATH": "/usr/bin:/bin"}}).to_string();
    let head = "POST /api/v1/teams/a/reboot HTTP/1.1\r\nHost: dogwatch\r\nContent-Type: application/json";
    let mut socket = UnixStream::connect(dog.state().join("daemon.sock")).unwrap();
    write!(socket, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    socket
}

/// Without a pause, since the next step of a reboot follows within milliseconds.
fn spin_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_mins(1), "the reboot didn't get that far");
        std::thread::yield_now();
    }
}

fn session_folders(dog: &Dog) -> Vec<PathBuf> {
    files_in(dog.state().join("sessions"))
}

scripted!(a_reboot_is_finished_by_the_next_daemon_wherever_one_is_killed, |dog| {
    dog.scripted_teams("", &["a"]);
    for point in ["the old agent is gone", "the old folder is gone", "the new run has a folder"] {
        dog.occupy("user", "a");
        let (old, old_folder, old_agent) = (dog.show(LANE), dog.session_folder(), dog.pid(LANE));
        let daemon = number(&dog.json(&["daemon", "status"])["pid"]);
        let is_new_run = |folder: &Path| folder != old_folder && folder.join("1").exists();

        let _request = request_reboot(dog, point);
        spin_until(|| match point {
            "the old agent is gone" => !process::is_alive(old_agent),
            "the old folder is gone" => !old_folder.exists(),
            _ => session_folders(dog).iter().any(|folder| is_new_run(folder)),
        });
        kill(daemon);
        dog.ok(&["daemon", "start"]);

        let is_up = |lane: &Value| lane["id"] != old["id"] && lane["state"] == "idle";
        let new = eventually("the new lane", || Some(dog.show(LANE)).filter(is_up));
        assert!(new["conversation"] != old["conversation"] && dog.messages(LANE).is_empty(), "{point}");
        assert_eq!(Native.invocation(dog.pid(LANE)).unwrap().env["ROUND"], point);
        assert_eq!(session_folders(dog).len(), 1, "{point}");
    }
    let count = |kind| dog.events_like(&json!({"kind": kind})).len();
    assert_eq!((count("created"), count("removed"), dog.most_in_pool()), (4, 3, 1));
});

scripted!(a_reboot_that_a_daemon_may_not_have_committed_leaves_one_whole_lane, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.ask_team("user", "a", "hello");
    let (old_folder, daemon) = (dog.session_folder(), number(&dog.json(&["daemon", "status"])["pid"]));

    let _request = request_reboot(dog, "1");
    spin_until(|| session_folders(dog).iter().any(|folder| *folder != old_folder));
    kill(daemon);
    dog.ok(&["daemon", "start"]);

    eventually("one lane to be left", || (session_folders(dog).len() == 1).then_some(()));
    assert_eq!(dog.ask_team("user", "a", "again"), "done: again");
});

scripted!(new_arguments_reach_a_lane_whose_daemon_was_killed_after_saving_them, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.ask_team("user", "a", "hello");
    dog.set_up_teams("", &[("a", "scripted", "args = ['--']")]);
    dog.kill_daemon();
    // As a daemon leaves them that is killed before the commit of the ask which noticed the change.
    let settings = dog.session_folder().join("session.json");
    let mut saved: Value = serde_json::from_slice(&std::fs::read(&settings).unwrap()).unwrap();
    saved["setup"]["args"] = json!(["--"]);
    std::fs::write(settings, saved.to_string()).unwrap();

    for _ in 0..2 {
        dog.ask_team("user", "a", "again");
        assert_eq!(dog.show(LANE)["run"], 2);
    }
});

scripted!(an_ask_during_a_reboot_goes_to_the_new_lane, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.occupy("user", "a");
    let (old, old_agent) = (dog.show(LANE), dog.pid(LANE));
    let daemon = number(&dog.json(&["daemon", "status"])["pid"]);
    let _request = request_reboot(dog, "only");
    spin_until(|| !process::is_alive(old_agent));
    kill(daemon);

    dog.ok(&["ask", "a", "hello"]);

    assert_ne!(dog.show(LANE)["id"], old["id"]);
    assert_eq!(dog.messages(LANE).len(), 1);
});
