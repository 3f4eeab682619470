//! A disk that fills up, under dogwatch's own state or under an agent's history.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_testkit::{Gate, Reply, Tmux, eventually};
use serde_json::json;

use crate::support::*;

const DISK: u64 = 16 << 20;

pub fn small_disk(dog: &Dog, folder: PathBuf) -> PathBuf {
    fs::create_dir_all(&folder).unwrap();
    dog.sandbox.small_disk(&folder, DISK);
    folder
}

/// Returns the file that takes the room.
pub fn fill(disk: &Path) -> PathBuf {
    let filler = disk.join("filler");
    assert!(fs::write(&filler, vec![0; DISK as usize + 1]).is_err());
    filler
}

/// Has a turn end while the disk is full, and returns its reply.
fn end_a_turn_unsaved(dog: &Dog, disk: &Path) -> String {
    // Longer than the rest of any page that the file already has.
    let (gate, last_words) = (Gate::new(), format!("{}the end", "語".repeat(1400)));
    dog.model().once("think", Reply::gated("first, ", &gate, last_words));
    let id = dog.ok(&["send", S, "think"]);
    dog.model().wait_for(|request| request.text == "think");
    dog.event(json!({"id": id, "status": "received"}));
    let filler = fill(disk);
    gate.open();
    let settled = eventually("the message to be settled", || {
        dog.messages(S).pop().filter(|it| it["status"] != "received")
    });
    fs::remove_file(filler).unwrap();
    assert_eq!(settled["status"], "answered");
    assert_has(&dog.ok(&["events"]), "didn't save the end of its turn");
    settled["reply"].as_str().unwrap_or_default().to_owned()
}

fn crash(dog: &Dog, next_run: u32) {
    kill(dog.pid(S));
    dog.event(json!({"session": S, "run": next_run, "kind": "checked_in"}));
    dog.wait(S, "idle");
}

real!(a_full_disk_is_notified_and_a_stop_works_and_outlasts_the_daemon, |dog| {
    let (disk, notified) = (small_disk(dog, dog.home()), dog.sandbox.root().join("notified"));
    dog.configure(&format!("[[notify]]\nkind = 'exec'\ndelay = '0'\ncommand = ['tee', '-a', {notified:?}]"));
    for name in [S, "other"] {
        dog.start_scripted(name, &[]);
        dog.wait(name, "idle");
    }
    let (stopped, crashed) = (dog.pid(S), dog.pid("other"));
    let filler = fill(&disk);

    kill(crashed);
    eventually("a notification", || {
        fs::read_to_string(&notified).ok().filter(|it| it.contains("disk is full"))
    });
    assert_fits(&dog.json(&["inbox"])[0], json!({"kind": "not_saving"}));
    assert_has(dog.json(&["why", "other"])["next"].as_str().unwrap(), "the disk is full");
    assert_has(&text(&dog.output(&["ls"]).stderr), "the disk is full");

    assert_has(&dog.ok(&["stop", S]), "stopped");
    dogwatch_testkit::process::wait_until_gone(stopped);
    for refused in [&["send", S, "lost"][..], &["resume", S]] {
        assert_has(&text(&dog.output(refused).stderr), "nothing was done");
    }
    assert_eq!(fs::read_to_string(&notified).unwrap().lines().count(), 1);
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    dog.wait(S, "stopped");

    fs::remove_file(filler).unwrap();
    dog.idle_in_run("other", 2);
    dog.event(json!({"session": S, "state": "stopped", "reason": "requested"}));
    eventually("the inbox to empty", || (dog.json(&["inbox"]) == json!([])).then_some(()));
    assert_fits(&dog.show(S), json!({"state": "stopped", "run": 1, "stale": false, "queued": 0}));
    dog.ok(&["resume", S]);
    dog.ok(&["daemon", "restart"]);
    assert_eq!(dog.wait(S, "idle")["run"], 2);
});

real_in_both_modes!(
    a_turn_that_claude_could_not_save_is_answered_and_costs_no_earlier_history,
    |dog, mode| {
        let disk = small_disk(dog, dog.sandbox.home().join(".claude/projects"));
        dog.start(mode);
        dog.ask(S, "the task");
        assert!(end_a_turn_unsaved(dog, &disk).ends_with("the end"));
        dog.ask(S, "afterwards");
        let transcript = dog.transcript();
        dog.ok(&["stop", S]);
        let before = fs::read(&transcript).unwrap();

        dog.ok(&["resume", S]);
        dog.idle_in_run(S, 2);
        // In a terminal, Claude hasn't saved its copy yet.
        crash(dog, 3);
        dog.ask(S, "at last");

        let remembered = ["the task", "think", "is missing here", "afterwards", "at last"];
        assert_eq!(remembered.map(|text| dog.model().last_history().concat().matches(text).count()), [1; 5]);
        assert_eq!(fs::read(&transcript).unwrap(), before);
        assert_has(&dog.ok(&["events"]), "goes on in a mended copy");
        assert_has(&dog.ok(&["logs", S]), "the task");
        assert_eq!(dog.json(&["ls", "--all"]).as_array().unwrap().len(), 1);
    }
);

real!(an_adopted_claude_is_told_of_a_last_turn_that_it_could_not_save, |dog| {
    let disk = small_disk(dog, dog.sandbox.home().join(".claude/projects"));
    dog.start_by_hand(&Tmux::start(dog.sandbox), S, "claude hello");
    dog.ok(&["adopt", S]);
    end_a_turn_unsaved(dog, &disk);

    crash(dog, 2);
    assert!(dog.show(S)["holder_pid"].is_null());
    // Claude hasn't saved its copy yet.
    crash(dog, 3);
    dog.ask(S, "at last");

    assert_eq!(["hello", "is missing here"].map(|text| dog.times_in_history(text)), [1, 1]);
    assert_eq!(dog.everything().len(), 1);
});

real!(a_turn_that_real_codex_could_not_save_is_answered, |dog| {
    let disk = small_disk(dog, dog.sandbox.home().join(".codex/sessions"));
    dog.ok(&["run", "codex", "--name", S, "--headless"]);
    assert!(end_a_turn_unsaved(dog, &disk).ends_with("the end"));
    assert_eq!(dog.ask(S, "afterwards"), "ack: afterwards");
});
