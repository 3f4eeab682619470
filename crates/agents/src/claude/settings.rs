//! The user's and their organisation's settings, which Claude reads again whenever they change.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::args::Args;
use super::home::Home;
use crate::Setup;
use crate::common::json;

/// Claude refuses a larger one too.
const LARGEST_FILE: u64 = 2 << 20;
pub const MANAGED_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };

/// Where they are. Each question reads them anew.
pub struct Settings {
    /// Claude's copy of what the organisation's server gave.
    remote: PathBuf,
    given: Value,
    /// The strongest first.
    files: Vec<PathBuf>,
}

impl Settings {
    pub fn of(setup: &Setup) -> Self {
        let (home, project) = (Home::of(setup), setup.cwd.join(".claude"));
        let flag = Args::without_prompt(&setup.args).value("--settings");
        let given = flag.and_then(|text| json::parse(text.as_bytes()));
        let named = flag.filter(|_| given.is_none()).map(|path| setup.cwd.join(path));
        let usual = [
            project.join("settings.local.json"),
            project.join("settings.json"),
            home.root().join("settings.json"),
            // Where older releases kept some of them.
            state_file(setup),
        ];
        let files = named.into_iter().chain(usual).collect();
        Self { remote: home.root().join("remote-settings.json"), given: given.unwrap_or_default(), files }
    }

    pub fn get(&self, key: &str) -> Value {
        first_with(key, self.all())
    }

    pub fn variables<'a>(&self, setup: &'a Setup) -> Variables<'a> {
        Variables { setup, in_settings: self.all().map(|all| all["env"].clone()).collect() }
    }

    /// The strongest first.
    pub fn all(&self) -> impl Iterator<Item = Value> {
        let own = std::iter::once(self.given.clone()).chain(self.files.iter().map(|path| read(path)));
        self.managed_ones().chain(own)
    }

    /// One that only an organisation can set.
    pub fn managed(&self, key: &str) -> Value {
        first_with(key, self.managed_ones())
    }

    fn managed_ones(&self) -> impl Iterator<Item = Value> {
        let folder = Path::new(MANAGED_FOLDER);
        let parts = fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = parts
            .map(|entry| entry.path())
            .filter(|path| path.extension() == Some("json".as_ref()))
            .collect();
        paths.sort();
        paths.insert(0, folder.join("managed-settings.json"));
        paths.push(self.remote.clone());
        paths.into_iter().rev().map(|path| read(&path))
    }
}

/// The environment, under what the settings make of it.
pub struct Variables<'a> {
    setup: &'a Setup,
    in_settings: Vec<Value>,
}

impl Variables<'_> {
    /// An empty one in the settings unsets that of the environment.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = match self.in_settings.iter().find_map(|env| env.get(name)) {
            Some(value) => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            None => self.setup.variable(name)?.to_owned(),
        };
        Some(value).filter(|value| !value.is_empty())
    }

    /// Of those that have a value.
    pub fn names(&self) -> Vec<String> {
        let in_settings = self.in_settings.iter().filter_map(Value::as_object).flat_map(|env| env.keys());
        self.setup.env.keys().chain(in_settings).filter(|name| self.get(name).is_some()).cloned().collect()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).as_deref().is_some_and(means_on)
    }
}

/// Where Claude remembers what a person has told it, such as which folders they trust.
pub fn state_file(setup: &Setup) -> PathBuf {
    match setup.variable("CLAUDE_CONFIG_DIR") {
        Some(_) => Home::of(setup).root().join(".claude.json"),
        None => Path::new(setup.variable("HOME").unwrap_or_default()).join(".claude.json"),
    }
}

pub fn means_on(value: &str) -> bool {
    matches!(value.trim().to_lowercase().as_str(), "1" | "true" | "yes" | "on")
}

fn first_with(key: &str, settings: impl Iterator<Item = Value>) -> Value {
    settings.map(|all| all[key].clone()).find(|value| !value.is_null()).unwrap_or_default()
}

/// `Null` for a file that Claude would pass over too.
pub fn read(path: &Path) -> Value {
    let mut bytes = Vec::new();
    // To open a named pipe would block.
    let file = Some(path).filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    let _ = file.map(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes));
    json::parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).unwrap_or_default()
}
