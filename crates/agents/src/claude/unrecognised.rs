//! Failing a headless Claude whose output is in an unknown format. It has no relay to notice that.

use std::process::Command;
use std::thread::{self, JoinHandle};

use dogwatch_core::{Fact, ProcessId};
use jiff::Timestamp;

use crate::Setup;
use crate::common::handshake::{self, Handshake};

/// Hooks report before the response to our opening, and may be slow.
pub fn handle(handshake: &mut Handshake, line: &str, now: Timestamp) {
    if matches!(handshake, Handshake::Recognised) {
        return;
    }
    match crate::common::json::parse(line.as_bytes()).unwrap_or_default()["type"].as_str() {
        Some("control_response" | "system" | "stream_event" | "assistant" | "user" | "result") => {
            *handshake = Handshake::Recognised
        }
        _ => handshake.note_unrecognised(line, now),
    }
}

/// Asks for the version on a thread, since a follower must not block.
pub struct Refusal {
    setup: Setup,
    worded: Option<JoinHandle<String>>,
}

impl Refusal {
    pub fn new(setup: &Setup) -> Self {
        Self { setup: setup.clone(), worded: None }
    }

    pub fn poll(
        &mut self,
        handshake: &mut Handshake,
        agent: Option<&ProcessId>,
        now: Timestamp,
    ) -> Option<Fact> {
        let error_text = handshake.poll(agent, now)?;
        if let Some(worded) = self.worded.take_if(|worded| worded.is_finished()) {
            return Some(Fact::Unrecognised(worded.join().unwrap_or(error_text)));
        }
        self.worded.get_or_insert_with(|| {
            let mut claude = Command::new("claude");
            claude.env_clear().envs(&self.setup.env).current_dir(&self.setup.cwd);
            thread::spawn(move || format!("{error_text}. {}", handshake::version_of(claude)))
        });
        None
    }
}
