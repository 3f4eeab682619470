//! Whether a person has yet to say if Codex may trust a project. Its interface asks that, and its server doesn't.

use std::path::{Path, PathBuf};

use dogwatch_core::{Answer, Ask, Need, Own, Question};
use dogwatch_git::Checkout;
use serde_json::{Value, json};

use super::args::SANDBOX;
use crate::common::json::list;

pub const KEY: &str = "trust";
const OPTIONS: [(&str, Decision); 3] = [
    ("Trust it, and have Codex save that", Decision::Trust),
    ("Go on without trusting it", Decision::GoWithout),
    ("Don't start", Decision::Refuse),
];

pub struct Project {
    cwd: PathBuf,
    checkout: Option<Checkout>,
}

#[derive(Clone, Copy)]
pub enum Decision {
    Trust,
    GoWithout,
    Refuse,
}

impl Project {
    pub fn around(cwd: &Path) -> Self {
        Self { cwd: cwd.to_owned(), checkout: Checkout::around(cwd) }
    }

    /// One decision covers a repository's subfolders and worktrees. Codex doesn't tie those to a bare one.
    pub fn root(&self) -> &Path {
        let Some(checkout) = &self.checkout else { return &self.cwd };
        Some(checkout.project()).filter(|main| main.join(".git").exists()).unwrap_or(&checkout.root)
    }

    fn top(&self) -> &Path {
        self.checkout.as_ref().map_or(&self.cwd, |checkout| &checkout.root)
    }

    fn trust_level<'a>(&self, config: &'a Value) -> Option<&'a str> {
        let level = |place: &Path| config["projects"][&*place.to_string_lossy()]["trust_level"].as_str();
        [&self.cwd, self.top(), self.root()].into_iter().find_map(level)
    }

    pub fn is_decided_for_worktrees(&self, config: &Value) -> bool {
        !config["projects"][&*self.root().to_string_lossy()]["trust_level"].is_null()
    }

    /// Those that Codex reads, given the user's own config. The nearest comes first.
    pub fn config_files(&self, config: &Value) -> Vec<PathBuf> {
        let is_trusted = self.trust_level(config) == Some("trusted");
        let folders = self.cwd.ancestors().filter(|folder| is_trusted && folder.starts_with(self.top()));
        folders.map(|folder| folder.join(".codex/config.toml")).collect()
    }

    /// Given the result of `config/read`. There is no question where the answer would change nothing.
    pub fn question(&self, read: &Value) -> Option<Ask> {
        let config = read.get("config")?;
        if self.trust_level(config).is_some() {
            return None;
        }
        let has_no_sandbox = config[SANDBOX].is_null() && config["default_permissions"].is_null();
        let is_ignored =
            |layer: &Value| layer["name"]["type"] == "project" && layer["disabledReason"].is_string();
        let without =
            match (has_no_sandbox && self.checkout.is_some(), list(&read["layers"]).iter().any(is_ignored)) {
                (true, true) => "runs read-only, and ignores the project's .codex folder",
                (true, false) => "runs read-only",
                (false, true) => "ignores the project's .codex folder",
                (false, false) => return None,
            };
        let detail = format!(
            "Trust {}? Codex can then edit and run its files, and the project's own settings and hooks can run \
             code. Without trust, Codex {without}.",
            self.root().display()
        );
        let options = OPTIONS.map(|(label, _)| label.to_owned().into()).into();
        let question = Question { own: Own::Nothing, ..Question::new(detail.clone(), options) };
        Some(Ask { need: Need::Dialog, ..Ask::of_form(KEY.to_owned(), detail, vec![question]) })
    }

    /// The parameters of the `config/batchWrite` by which Codex's own interface saves a yes.
    pub fn as_trusted(&self) -> Value {
        let entry = json!({self.root().to_string_lossy(): {"trust_level": "trusted"}});
        let edit = json!({"keyPath": "projects", "value": entry, "mergeStrategy": "upsert"});
        json!({"edits": [edit], "reloadUserConfig": true})
    }
}

impl Decision {
    pub fn of(answer: &Answer) -> Option<Self> {
        match answer {
            Answer::Allow => Some(Self::Trust),
            Answer::Deny => Some(Self::Refuse),
            chosen => OPTIONS.get(chosen.only_option()?).map(|&(_, decision)| decision),
        }
    }
}
