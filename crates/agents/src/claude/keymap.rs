//! The keys for what dogwatch does in Claude's terminal, under the user's own key bindings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::args::Args;
use super::home::Home;
use super::settings;
use crate::Setup;
use crate::terminal::keystroke::Keystroke;

/// Claude's own bindings, as far as they matter here.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("Chat", "enter", "chat:submit"),
    ("Chat", "ctrl+x enter", "chat:queueSubmit"),
    ("Chat", "escape", "chat:cancel"),
    ("Select", "enter", "select:accept"),
    ("Select", "escape", "select:cancel"),
    ("Select", "down", "select:next"),
    ("Select", "ctrl+n", "select:next"),
    ("Select", "up", "select:previous"),
    ("Select", "ctrl+p", "select:previous"),
    ("Tabs", "right", "tabs:next"),
    ("Tabs", "tab", "tabs:next"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Submit,
    Interrupt,
    Accept,
    Dismiss,
    Down,
    Up,
    NextPage,
}

impl Act {
    pub const ALL: [Self; 7] =
        [Self::Submit, Self::Interrupt, Self::Accept, Self::Dismiss, Self::Down, Self::Up, Self::NextPage];

    /// Its context, and the actions that do it.
    fn in_claude(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Submit => ("Chat", &["chat:submit", "chat:queueSubmit"]),
            Self::Interrupt => ("Chat", &["chat:cancel"]),
            Self::Accept => ("Select", &["select:accept"]),
            Self::Dismiss => ("Select", &["select:cancel"]),
            Self::Down => ("Select", &["select:next"]),
            Self::Up => ("Select", &["select:previous"]),
            Self::NextPage => ("Tabs", &["tabs:next"]),
        }
    }

    pub fn action(self) -> &'static str {
        self.in_claude().1[0]
    }
}

#[derive(Deserialize)]
struct Block {
    context: String,
    bindings: BTreeMap<String, Option<String>>,
}

struct Binding {
    context: String,
    chord: Vec<Keystroke>,
    /// Empty for a key that is unbound.
    action: String,
}

/// A later binding of a key replaces an earlier one.
pub struct Keymap(Vec<Binding>);

impl Keymap {
    /// `None` where Claude reads no bindings.
    pub fn file(setup: &Setup) -> Option<PathBuf> {
        let is_safe = Args::without_prompt(&setup.args).has("--safe-mode")
            || setup.variable("CLAUDE_CODE_SAFE_MODE").is_some_and(settings::means_on);
        (!is_safe).then(|| Home::of(setup).root().join("keybindings.json"))
    }

    pub fn read(file: Option<&PathBuf>) -> Self {
        Self::with(&file.map(|file| settings::read(file)).unwrap_or_default())
    }

    pub fn with(users: &Value) -> Self {
        // Claude passes over the whole file if any of it has another shape.
        let blocks = Vec::<Block>::deserialize(&users["bindings"]).unwrap_or_default();
        let own = blocks.iter().flat_map(|Block { context, bindings }| {
            bindings.iter().map(|(keys, action)| {
                (context.as_str(), keys.as_str(), action.as_deref().unwrap_or_default())
            })
        });
        let binding = |(context, keys, action): (&str, &str, &str)| Binding {
            context: context.to_owned(),
            chord: keys.split_whitespace().map(Keystroke::parse).collect(),
            action: action.to_owned(),
        };
        Self(DEFAULTS.iter().copied().chain(own).map(binding).collect())
    }

    /// One of Claude's own keys if any is left, since those also work if it has passed over the user's file.
    pub fn keys(&self, act: Act) -> Result<String, String> {
        let (context, actions) = act.in_claude();
        let active: Vec<&Binding> =
            self.0.iter().filter(|binding| [context, "Global"].contains(&binding.context.as_str())).collect();
        let action_of = |chord: &[Keystroke]| {
            active
                .iter()
                .rfind(|binding| binding.chord == chord)
                .map_or("", |binding| binding.action.as_str())
        };
        // After the start of a longer chord, Claude waits for the rest.
        let begins_another = |chord: &[Keystroke]| {
            let mut longer = active.iter().filter(|other| other.chord.len() > chord.len());
            longer.any(|other| other.chord.starts_with(chord) && !action_of(&other.chord).is_empty())
        };
        let chords = active.iter().map(|binding| binding.chord.as_slice());
        let mut usable: Vec<&[Keystroke]> =
            chords.filter(|chord| actions.contains(&action_of(chord)) && !begins_another(chord)).collect();
        usable.sort_by_key(|chord| chord.first().is_none_or(Keystroke::is_printable));
        let sent = |chord: &[Keystroke]| match chord {
            [] => None,
            [only] => only.alone(),
            // Claude takes it for the end of the chord, whatever is bound.
            [_, rest @ ..] if rest.contains(&Keystroke::parse("escape")) => None,
            several => several.iter().map(Keystroke::among_others).collect(),
        };
        usable.into_iter().find_map(sent).ok_or_else(|| {
            format!("Claude Code's keybindings.json leaves no key for {}; bind one to it", act.action())
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys(context: &str, bindings: Value, act: Act) -> Option<String> {
        Keymap::with(&json!({"bindings": [{"context": context, "bindings": bindings}]})).keys(act).ok()
    }

    #[test]
    fn a_key_of_claudes_own_is_used_while_it_does_the_same() {
        assert_eq!(keys("Chat", json!({"ctrl+s": "chat:submit"}), Act::Submit).unwrap(), "\r");
        assert_eq!(keys("Chat", json!({"escape": null, "ctrl+y": 3}), Act::Interrupt).unwrap(), "\x1b");
        assert_eq!(keys("Help", json!({"escape": null}), Act::Interrupt).unwrap(), "\x1b");
        assert_eq!(
            keys("Chat", json!({"Return": "chat:newline"}), Act::Submit).unwrap(),
            "\x1b[120;5u\x1b[13u"
        );
        assert_eq!(keys("Select", json!({"down": null}), Act::Down).unwrap(), "\x1b[110;5u");
    }

    #[test]
    fn the_users_key_stands_in_for_one_that_is_taken() {
        let swapped = json!({"enter": "chat:newline", "ctrl+x enter": null, "Option+Enter": "chat:submit"});
        assert_eq!(keys("Chat", swapped, Act::Submit).unwrap(), "\x1b[13;3u");
        let doubled = json!({"esc esc": "chat:cancel", "esc q": "chat:cancel"});
        assert_eq!(keys("Chat", doubled, Act::Interrupt).unwrap(), "\x1b[27u\x1b[113u");
        let lettered = json!({"enter": null, "L": "select:accept", "shift+right": "select:accept"});
        assert_eq!(keys("Select", lettered, Act::Accept).unwrap(), "\x1b[1;2C");
    }

    #[test]
    fn an_act_can_be_left_with_no_key() {
        assert_eq!(keys("Global", json!({"escape": "app:toggleTodos"}), Act::Interrupt), None);
        let unknown = json!({"escape": null, "hyper+f19": "chat:cancel", "": "chat:cancel"});
        assert_eq!(keys("Chat", unknown, Act::Interrupt), None);
    }
}
