//! Which of dogwatch's own flags an organisation's policy refuses. Claude would exit at the first.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::settings::{MANAGED_FOLDER, Settings};
use crate::terminal::typing::letters;

/// What dogwatch adds to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    /// `--plugin-dir`, for our hooks.
    pub plugin: bool,
    /// `--mcp-config`, for our tools.
    pub server: bool,
}

impl Extras {
    pub fn refused_by(settings: &Settings) -> Self {
        let refuses_all = settings.managed("disableSideloadFlags") == true;
        let has_own_servers = Path::new(MANAGED_FOLDER).join("managed-mcp.json").exists();
        // Our tools would then need a person's permission, which a nudge can't wait for.
        let ignores_our_rule = settings.managed("allowManagedPermissionRulesOnly") == true;
        Self { plugin: refuses_all, server: refuses_all || has_own_servers || ignores_our_rule }
    }

    /// A policy can also come from device management or a server, and then only Claude can tell of it.
    pub fn refused_in(last_words: &str) -> Self {
        let says = |words| letters(last_words).contains(&letters(words));
        let refuses_all = says("(disableSideloadFlags)");
        Self { plugin: refuses_all, server: refuses_all || says("an enterprise MCP config is present") }
    }

    pub fn with(self, other: Self) -> Self {
        Self { plugin: self.plugin || other.plugin, server: self.server || other.server }
    }

    pub fn without(self, other: Self) -> Self {
        Self { plugin: self.plugin && !other.plugin, server: self.server && !other.server }
    }
}
