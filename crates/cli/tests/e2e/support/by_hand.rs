//! Starting an agent as a person would, at a shell prompt in tmux.

use std::path::PathBuf;

use dogwatch_testkit::{Pane, Tmux, eventually};
use serde_json::{Value, json};

use crate::support::*;

pub const RESUME_FOUND: &str = "[recovery]\nresume_found = 'on'\n";

pub fn shell(tmux: &Tmux) -> Pane {
    let pane = tmux.open(100, 30, "PS1='me$ ' bash --norc");
    pane.wait_for("me$");
    pane
}

pub fn enter(pane: &Pane, line: &str) {
    // Codex takes quick keys for a paste, and an Enter after them for a part of it.
    pane.paste(line);
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    pane.wait_until("the line to show", |screen| squeezed(screen).contains(&squeezed(line)));
    pane.press("Enter");
}

impl Dog<'_> {
    /// A trusted directory beside the usual one.
    pub fn directory(&self, name: &str) -> PathBuf {
        let directory = self.sandbox.root().join(name);
        std::fs::create_dir_all(&directory).unwrap();
        self.sandbox.trust(&directory);
        directory
    }

    pub fn everything(&self) -> Vec<Value> {
        self.json(&["ls", "--all"]).as_array().unwrap().clone()
    }

    /// Waits for a session with a made-up name to be listed, and gives it this one.
    #[track_caller]
    pub fn name_found(&self, name: &str) -> Value {
        let is_new = |session: &Value| session["name"].as_str().unwrap().contains('-');
        let found = eventually("a session to be found", || self.everything().into_iter().find(is_new));
        self.ok(&["rename", found["name"].as_str().unwrap(), name]);
        self.show(name)
    }

    /// Runs the command, which must give the agent the prompt `hello`, and waits until its session is idle.
    #[track_caller]
    pub fn start_by_hand(&self, tmux: &Tmux, name: &str, command: &str) -> Pane {
        self.ok(&["daemon", "start"]);
        let pane = shell(tmux);
        enter(&pane, command);
        pane.wait_for("ack: hello");
        self.name_found(name);
        self.event(json!({"session": name, "kind": "renamed"}));
        eventually("its turn to be read", || {
            self.json(&["digest", "--session", name])[0]["last_reply"].as_str().map(drop)
        });
        self.wait(name, "idle");
        pane
    }

    #[track_caller]
    pub fn assert_skipped(&self, name: &str, guard: &str) {
        self.event(json!({"session": name, "kind": "skipped", "act": "resume", "reason": guard}));
        let plan = self.json(&["plan"]);
        let step = plan.as_array().unwrap().iter().find(|step| step["session"] == name).unwrap();
        assert_fits(step, json!({"action": "skip", "reason": guard}));
        assert!(self.events_like(&json!({"session": name, "kind": "resume"})).is_empty());
    }
}
