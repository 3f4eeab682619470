//! Filling a request from its profile. What the request says wins.
//!
//! A request that has been filled once is left as it is, so the command line and the daemon can both do it. The
//! profile's arguments are the exception, and are added by whoever chooses the driver.

use dogwatch_api::NewSession;

use super::launch_values::{StopTime, Worktree};
use super::projects::Text;
use super::{Config, Profile, THIS_HOST};

impl Config {
    /// The profile that a request names, less the keys that it unsets.
    pub fn profile_for(&self, agent: &str, unset: &[String]) -> Result<Option<Profile>, String> {
        match self.profiles.get(agent) {
            Some(profile) => profile.without(unset).map(Some),
            // A misspelt key is an error all the same.
            None => Profile::default().without(unset).map(|_| None),
        }
    }

    /// For a launch on this host.
    pub fn fill_from_profile(&self, new: NewSession) -> Result<NewSession, String> {
        let Some(profile) = self.profile_for(&new.agent, &new.unset)? else { return Ok(new) };
        match self.other_host_of(&profile) {
            Some(host) => Err(format!(
                "the profile {0} is for the host {host}; `dogwatch run {0}` starts it there, and `--unset host` here",
                new.agent
            )),
            None => profile.fill(new),
        }
    }

    pub fn other_host_of<'a>(&self, profile: &'a Profile) -> Option<&'a str> {
        let is_this =
            |host: &str| [THIS_HOST, &self.fleet.own_name()].contains(&host.to_lowercase().as_str());
        profile.host.as_ref().map(|host| host.0.as_str()).filter(|host| !is_this(host))
    }
}

impl Profile {
    /// With every key but `args`, `host`, `attach` and `detach`.
    pub fn fill(&self, new: NewSession) -> Result<NewSession, String> {
        let text = |key: &Option<Text>| key.clone().map(|text| text.0);
        let mut new = self.fill_agents_own(new);
        if let Some(cwd) = self.cwd.as_ref().filter(|_| new.cwd.as_os_str().is_empty()) {
            new.cwd = cwd.resolved();
        }
        new.name = new.name.or_else(|| text(&self.name));
        // A profile that has a message says only of that one whether it is a command.
        let is_command = self.command == Some(true) && new.message.is_some() != self.message.is_some();
        new.command = new.command.or(self.command.map(|_| is_command));
        new.message = new.message.or_else(|| self.message.clone().map(|message| message.0));
        if new.worktree.is_none() && new.branch.is_none() {
            match self.worktree.clone() {
                Some(Worktree::Switch(is_on)) => new.worktree = Some(is_on),
                Some(Worktree::Branch(branch)) => new.branch = Some(branch),
                None => {}
            }
        }
        if new.worktree != Some(false) || new.wants_worktree() {
            new.base = new.base.or_else(|| text(&self.base));
            new.issue = new.issue.or(self.issue.map(Into::into));
        }
        new.headless = new.headless.or(self.headless);
        new.until_done = new.until_done.or(self.until_done);
        new.orchestrator = new.orchestrator.or(Some(self.orchestrator));
        new.unattended = new.unattended.or(self.unattended);
        if new.unattended == Some(true) {
            new.allowed_commands.retain(|command| !self.allow_command.contains(command));
            new.allowed_commands.splice(..0, self.allow_command.clone());
        }
        if new.stop_at.is_none() {
            new.stop_at = self.stop_at.as_ref().map(StopTime::next).transpose()?;
        }
        new.priority = new.priority.or(self.priority);
        new.caps = new.caps.or(self.caps());
        Ok(new)
    }

    /// With `env`, `set` and `mcp`, which say how the agent runs, whatever its work.
    pub fn fill_agents_own(&self, mut new: NewSession) -> NewSession {
        for (name, value) in self.env.expanded() {
            if !new.pinned_env.contains(&name) {
                new.pinned_env.push(name.clone());
                new.env.insert(name, value);
            }
        }
        new.settings = self.set.0.clone().into_iter().chain(new.settings).collect();
        NewSession { mcp: new.mcp.or(self.mcp), ..new }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::parse;

    const FULL: &str = "[profiles.codex]\nenv = { A = 'hunter2', B = 2 }\nset.watch.wedge_after = '1h'\ncwd = '/code'\n\
        name = 'n'\nmessage = 'go'\nheadless = true\nworktree = 'fix'\nbase = 'dev'\nissue = 7\nuntil_done = true\n\
        unattended = true\nallow_command = 'tox'\norchestrator = true\nmcp = false\npriority = 3\n\
        stop_at = 2999-01-01T00:00:00Z\nmax_tokens = '2M'\nmax_cost = 5\nmax_memory = 'none'";

    #[track_caller]
    fn assert_filled(request: Value, expected: &Value) {
        let config = parse(FULL, "FILE".as_ref()).unwrap();
        let new = NewSession { agent: "codex".to_owned(), ..serde_json::from_value(request).unwrap() };
        let once = config.fill_from_profile(new).unwrap();
        let filled = json!(once);
        assert_eq!(json!(config.fill_from_profile(once).unwrap()), filled);
        expected.as_object().unwrap().iter().for_each(|(key, it)| assert_eq!(&filled[key], it, "{key}"));
    }

    #[test]
    fn a_profile_fills_what_a_request_leaves_out_and_nothing_else() {
        let all = json!({
            "env": {"A": "hunter2", "B": "2", "C": "shell"}, "pinned_env": ["A", "B"], "cwd": "/code", "name": "n",
            "settings": {"watch.wedge_after": "1h"}, "message": "go", "headless": true, "branch": "fix", "base": "dev",
            "issue": 7, "until_done": true, "unattended": true, "allowed_commands": ["tox"], "orchestrator": true,
            "mcp": false, "priority": 3, "stop_at": "2999-01-01T00:00:00Z", "max_tokens": 2_000_000,
            "max_cost_usd": 5.0, "max_memory": null,
        });
        assert_filled(json!({"env": {"A": "shell", "C": "shell"}}), &all);
        let own = json!({
            "env": {"A": "mine", "B": ""}, "pinned_env": ["A", "B"], "cwd": "/other", "name": "m", "message": "stop",
            "settings": {"watch.wedge_after": "2h"}, "headless": false, "worktree": false, "branch": null, "base": null,
            "issue": null, "until_done": false, "unattended": false, "allowed_commands": [], "orchestrator": false,
            "mcp": true, "priority": 0, "stop_at": "2998-01-01T00:00:00Z", "max_tokens": 0, "max_cost_usd": 1.0,
        });
        assert_filled(own.clone(), &own);
        assert_filled(json!({"worktree": true}), &json!({"branch": null, "base": "dev"}));
        assert_filled(
            json!({"unset": ["stop-at", "message", "env.A"]}),
            &json!({"stop_at": null, "message": null, "env": {"B": "2"}, "name": "n"}),
        );
    }

    #[test]
    fn a_profile_is_written_back_whole_and_shown_without_its_variables() {
        let config = parse(FULL, "FILE".as_ref()).unwrap();
        assert_eq!(parse(&config.to_toml_with_secrets(), "FILE".as_ref()).as_ref(), Ok(&config));
        assert!(config.to_toml().contains("A = \"[hidden]\"") && !config.to_toml().contains("hunter2"));
    }

    #[test]
    fn an_error_names_its_line_and_no_variables_value() {
        let cases = [
            ("[profiles.p]", "line 1: missing key `agent`"),
            ("[profiles.codex]\nenv = 'hunter2'", "line 2: write it as a table"),
            ("[profiles.codex]\nenv.A = ['hunter2']", "line 2: write the value of A as text"),
            ("[profiles.codex]\n\nset.watch.wedge_afer = '1h'", "line 3: can't set watch.wedge_afer"),
            ("[profiles.codex]\nstop_at = 7", "line 2: write a time like"),
            ("[profiles.codex]\nworktree = 1", "line 2: 1 is not true, false or a branch"),
            (
                "[profiles.codex]\nuntil-done = true",
                "line 2: unknown key `until-done`; did you mean `until_done`?",
            ),
            ("[teams.t]\npath = '/'\nagent = 'clod'", "line 3: \"clod\" is not an agent"),
        ];
        for (text, expected) in cases {
            let error = parse(text, "FILE".as_ref()).unwrap_err().to_string();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }
}
