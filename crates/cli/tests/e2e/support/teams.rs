//! What the tests of teams share.

use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::*;

impl Dog<'_> {
    /// Each team is a folder of that name, with its agent and further lines of config.
    pub fn set_up_teams(&self, before: &str, teams: &[(&str, &str, &str)]) {
        let table = |(name, agent, more): &(&str, &str, &str)| {
            self.sandbox.trust(name);
            format!(
                "[teams.{name}]\npath = {}\nagent = '{agent}'\n{more}\n",
                json!(self.sandbox.work().join(name))
            )
        };
        self.configure(&format!("{before}\n{}", teams.iter().map(table).collect::<String>()));
    }

    pub fn scripted_teams(&self, before: &str, names: &[&str]) {
        self.set_up_teams(before, &names.iter().map(|&name| (name, "scripted", "")).collect::<Vec<_>>());
    }

    #[track_caller]
    pub fn ask_team(&self, from: &str, team: &str, text: &str) -> String {
        self.ok(&["ask", team, "--from", from, "--timeout", "60s", "--", text])
    }

    /// Leaves the lane in a turn that lasts until it is interrupted. Returns the message's id.
    #[track_caller]
    pub fn occupy(&self, from: &str, team: &str) -> String {
        let id = self.ok(&["ask", team, "take your time", "--from", from, "--no-wait"]);
        self.event(json!({"id": id, "status": "received"}));
        id
    }

    /// The variable by which a process counts as one of the session's tools.
    pub fn marker(&self, session: &str) -> (&'static str, String) {
        let session = self.show(session);
        ("DOGWATCH_RUN", format!("{}.0", session["id"].as_str().unwrap()))
    }

    pub fn inside(&self, session: &str, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.envs([self.marker(session)]);
        command
    }

    /// The lanes that have a process.
    pub fn awake(&self) -> Vec<String> {
        let pool = self.json(&["pool"]);
        let awake = pool["lanes"].as_array().unwrap().iter().filter(|lane| !lane["pid"].is_null());
        awake.map(|lane| lane["name"].as_str().unwrap().to_owned()).collect()
    }

    /// By the event log.
    pub fn most_in_pool(&self) -> u32 {
        self.events_like(&json!({"kind": "pool"}))
            .iter()
            .map(|event| number(&event["processes"]))
            .max()
            .unwrap()
    }
}

pub fn in_background(mut command: Command) -> std::process::Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit code, and all that it printed.
pub fn said(output: std::io::Result<Output>) -> (i32, String) {
    let output = output.unwrap();
    (output.status.code().unwrap(), (text(&output.stdout) + &text(&output.stderr)).trim().to_owned())
}

#[track_caller]
pub fn assert_refused(mut command: Command, needle: &str) {
    let (code, words) = said(command.output());
    assert!(code == 1 && words.contains(needle), "{code}: {words}");
}

#[track_caller]
pub fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}
