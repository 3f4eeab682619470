//! The keys for what dogwatch does in Codex's own interface, under the user's `tui.keymap`.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::args;
use super::home::Home;
use super::trust::Project;
use crate::Setup;
use crate::terminal::keystroke::Keystroke;

const SYSTEMS: &str = "/etc/codex/config.toml";

/// The settings, strongest first, and the key where none is set.
pub struct Action(&'static [&'static str], &'static str);

pub const SUBMIT: Action = Action(&["composer.submit", "global.submit"], "enter");
pub const INTERRUPT: Action = Action(&["chat.interrupt_turn"], "esc");

impl Action {
    pub fn keys(&self, sources: &Sources) -> Result<String, String> {
        let (Self(settings, usual), layers) = (self, sources.layers());
        let in_force = |setting: &&str| {
            let path = format!("/tui/keymap/{}", setting.replace('.', "/"));
            layers.iter().find_map(|layer| layer.pointer(&path))
        };
        let mut bindings: Vec<&str> = match settings.iter().find_map(in_force) {
            Some(Value::Array(several)) => several.iter().filter_map(Value::as_str).collect(),
            one => vec![one.and_then(Value::as_str).unwrap_or(usual)],
        };
        // The usual key also works if the file was changed after Codex read it.
        bindings.sort_by_key(|binding| binding != usual);
        let unbound = || format!("Codex's tui.keymap leaves no key for {}; bind one to it", settings[0]);
        bindings.into_iter().find_map(as_sent).ok_or_else(unbound)
    }
}

/// Where a process has its settings from.
#[derive(Default)]
pub struct Sources {
    home: Home,
    cwd: PathBuf,
    flags: Vec<String>,
}

impl Sources {
    pub fn of(setup: &Setup) -> Self {
        Self { home: Home::of(setup), cwd: setup.cwd.clone(), flags: setup.args.clone() }
    }

    /// The strongest first.
    fn layers(&self) -> Vec<Value> {
        let given = args::values(&self.flags, "--config").into_iter().rev().filter_map(|setting| {
            let (key, value) = setting.split_once('=')?;
            // What isn't TOML is a string.
            toml::from_str(setting)
                .or_else(|_| toml::from_str(&format!("{key} = {}", Value::from(value))))
                .ok()
        });
        let read = |file: PathBuf| toml::from_str::<Value>(&fs::read_to_string(file).ok()?).ok();
        let users = read(self.home.root().join("config.toml")).unwrap_or_default();
        let of_project = Project::around(&self.cwd).config_files(&users).into_iter();
        let profile = args::values(&self.flags, "--profile").pop();
        let files =
            of_project.chain(profile.map(|name| self.home.root().join(format!("{name}.config.toml"))));
        given.chain(files.filter_map(read)).chain([users]).chain(read(SYSTEMS.into())).collect()
    }
}

/// From `ctrl-enter`, or a chord such as `ctrl-x ctrl-s`.
fn as_sent(binding: &str) -> Option<String> {
    let stroke = |text: &str| {
        Keystroke::parse(
            &text.to_lowercase().replace("page-", "page").replace('-', "+").replace("minus", "-"),
        )
    };
    match Vec::from_iter(binding.split_whitespace().map(stroke)).as_slice() {
        [] => None,
        [only] => only.alone(),
        several => several.iter().map(Keystroke::among_others).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_setting_names_the_key() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::of_rollout(&folder.path().join("sessions/y/m/d/file")).unwrap();
        let submit = |flags: &str| {
            SUBMIT.keys(&Sources {
                home: home.clone(),
                cwd: folder.path().join("app"),
                flags: shlex::split(flags).unwrap(),
            })
        };
        assert_eq!(submit("").unwrap(), "\r");

        fs::write(folder.path().join("config.toml"), "[tui.keymap.global]\r\nsubmit = 'Ctrl-Enter' # mine")
            .unwrap();
        fs::write(folder.path().join("work.config.toml"), "tui.keymap.composer.submit = ['f5', 'alt-s']")
            .unwrap();
        assert_eq!(submit("").unwrap(), "\x1b[13;5u");
        assert_eq!(submit("-p work").unwrap(), "\x1b[15~");
        assert_eq!(submit("-p work -c tui.keymap.composer.submit=alt-minus").unwrap(), "\x1b[45;3u");
        assert_eq!(submit(r#"--config='tui.keymap.global={submit=["f5", "enter"]}'"#).unwrap(), "\r");
        assert!(submit("-c tui.keymap.composer.submit=[]").unwrap_err().contains("composer.submit"));

        fs::create_dir_all(folder.path().join("app/.codex")).unwrap();
        fs::write(folder.path().join("app/.codex/config.toml"), "tui.keymap.composer.submit = 'f6'").unwrap();
        assert_eq!(submit("-p work").unwrap(), "\x1b[15~");
        let trust = format!("projects.{:?}.trust_level = 'trusted'", folder.path().join("app"));
        fs::write(folder.path().join("config.toml"), trust).unwrap();
        assert_eq!(submit("-p work").unwrap(), "\x1b[17~");
    }
}
