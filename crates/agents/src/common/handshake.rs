//! Giving up on an agent that speaks, but in no protocol that we know, and naming its version.
//!
//! Silence tells nothing, since a start can be slow, so that is left to `watch.launch_grace`.

use std::process::Command;
use std::time::Duration;

use dogwatch_core::ProcessId;
use dogwatch_os::Native;
use dogwatch_os::child::output_within;
use dogwatch_os::tree::Tree;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::common::json::clipped;

/// Unrecognised output may be a wrapper's banner, with the agent's own output still to come.
const AFTER_LAST_OUTPUT: SignedDuration = SignedDuration::from_secs(7);
const AFTER_FIRST_OUTPUT: SignedDuration = SignedDuration::from_secs(30);
/// An agent that uses the processor is still starting, however busy the machine is.
const AT_REST: SignedDuration = SignedDuration::from_secs(1);
const TO_TELL_ITS_VERSION: Duration = Duration::from_secs(10);
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Handshake {
    #[default]
    Silent,
    Strange {
        words: String,
        since: Timestamp,
        look_at: Timestamp,
        /// Processor time at the last poll.
        cpu: Option<u64>,
    },
    Recognised,
}

impl Handshake {
    /// Records output that is in no known protocol.
    pub fn note_unrecognised(&mut self, words: &str, now: Timestamp) {
        let since = match self {
            _ if words.trim().is_empty() => return,
            Self::Silent => now,
            Self::Strange { since, .. } if now.duration_since(*since) < AFTER_FIRST_OUTPUT => *since,
            Self::Strange { .. } | Self::Recognised => return,
        };
        *self =
            Self::Strange { words: quoted(words), since, look_at: later(now, AFTER_LAST_OUTPUT), cpu: None };
    }

    pub fn look_at(&self) -> Option<Timestamp> {
        match self {
            Self::Strange { look_at, .. } => Some(*look_at),
            Self::Silent | Self::Recognised => None,
        }
    }

    /// The error, once it is clear that no recognisable output will come.
    pub fn poll(&mut self, agent: Option<&ProcessId>, now: Timestamp) -> Option<String> {
        let Self::Strange { words, look_at, cpu, .. } = self else { return None };
        if now < *look_at {
            return None;
        }
        *look_at = later(now, AT_REST);
        let members = Tree { agent: agent.cloned(), ..Tree::default() }.members(&Native).ok()?;
        let used = members.iter().map(|member| member.cpu).sum();
        (cpu.replace(used) == Some(used)).then(|| unknown(words))
    }
}

pub fn unknown(words: &str) -> String {
    format!("dogwatch doesn't recognise the agent's handshake: it said {words}")
}

pub fn quoted(words: &str) -> String {
    format!("`{}`", clipped(words.trim(), LONGEST_QUOTE))
}

/// A sentence with the program's version, for the end of an error. It blocks while the program answers.
pub fn version_of(agent: Command) -> String {
    known_version_of(agent).unwrap_or_else(|| "It names no version to `--version`".to_owned())
}

pub fn known_version_of(mut agent: Command) -> Option<String> {
    let output = output_within(agent.arg("--version"), TO_TELL_ITS_VERSION);
    let said = output.ok().filter(|output| output.status.success()).map(|output| output.stdout);
    let is_version = |line: &&str| {
        line.as_bytes().windows(3).any(|it| it[0].is_ascii_digit() && it[1] == b'.' && it[2].is_ascii_digit())
    };
    let said = String::from_utf8_lossy(&said?).into_owned();
    let line = said.lines().rfind(is_version)?;
    Some(format!("Its version is {}", clipped(line.trim(), LONGEST_QUOTE)))
}

fn later(now: Timestamp, span: SignedDuration) -> Timestamp {
    now.checked_add(span).unwrap_or(now)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::constant(second, 0)
    }

    #[test]
    fn a_banner_is_forgiven_once_the_agent_is_recognised_and_endless_chatter_is_not() {
        let mut handshake = Handshake::Recognised;
        handshake.note_unrecognised("banner", at(0));
        assert_eq!(handshake.look_at(), None);

        let mut handshake = Handshake::default();
        let given_up = (0..60).find(|&second| {
            handshake.note_unrecognised("tick", at(second));
            handshake.poll(None, at(second)).is_some()
        });
        assert_eq!(given_up, Some(37));
    }
}
