//! Another host's JSON as it is to read here: with `@HOST` on each name, and fit to print.
//!
//! It goes by keys and not by types, so fields that only a newer release knows pass through.

use dogwatch_core::{as_typed, is_unsafe_to_show};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Names and ids, which end up in commands and in paths of the API.
const ADDRESSES: &[&str] =
    &["name", "id", "session", "message", "notification", "removed", "sessions", "waiting"];
/// Sentences that can hold commands.
const ADVICE: &[&str] = &["next", "command", "error"];
/// Texts that every view already treats as untrusted. All others are printed as they are.
const PROSE: &[&str] = &[
    "text",
    "reply",
    "last_reply",
    "detail",
    "health_detail",
    "task_note",
    "options",
    "label",
    "justification",
];
/// Commands whose first argument is a name or an id.
const TAKE_A_NAME: &[&str] = &[
    "adopt",
    "answer",
    "attach",
    "dismiss",
    "fork",
    "interrupt",
    "logs",
    "messages",
    "release",
    "rename",
    "restart",
    "resume",
    "rm",
    "send",
    "show",
    "sleep",
    "stop",
    "unsend",
    "wait",
    "why",
];
/// Of the name before the `@`.
pub const LONGEST_ADDRESS: usize = 300;

pub fn json(value: &mut Value, host: &str) {
    walk(value, "", host);
}

/// `None` if it then no longer has that type.
pub fn typed<T: Serialize + DeserializeOwned>(theirs: T, host: &str) -> Option<T> {
    parsed(serde_json::to_value(theirs).ok()?, host)
}

pub fn parsed<T: DeserializeOwned>(mut value: Value, host: &str) -> Option<T> {
    json(&mut value, host);
    serde_json::from_value(value).ok()
}

pub fn address(name: &str, host: &str) -> String {
    let is_safe = |character: &char| character.is_alphanumeric() || "-_.:>@".contains(*character);
    format!("{}@{host}", String::from_iter(name.chars().filter(is_safe).take(LONGEST_ADDRESS)))
}

/// On one line, and with nothing that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(|character: char| character.is_control() || is_unsafe_to_show(character), " ")
}

fn walk(value: &mut Value, key: &str, host: &str) {
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| walk(value, key, host)),
        Value::Array(items) => items.iter_mut().for_each(|item| walk(item, key, host)),
        Value::String(_) if PROSE.contains(&key) => {}
        // The roster knows better for the fleet, whose answers never reach a client as they are.
        Value::String(text) if key == "via" => "ssh".clone_into(text),
        Value::String(text) if key == "host" => host.clone_into(text),
        Value::String(text) if ADDRESSES.contains(&key) => *text = address(text, host),
        Value::String(text) if ADVICE.contains(&key) => *text = advice(&plain(text), host),
        Value::String(text) => *text = plain(text),
        _ => {}
    }
}

/// Copied as it came, `dogwatch stop api` would stop this host's `api`.
pub fn advice(sentence: &str, host: &str) -> String {
    let piece = |piece: &str| match piece.strip_prefix("dogwatch ") {
        Some(arguments) => format!("dogwatch {}", command(arguments, host)),
        None => piece.to_owned(),
    };
    sentence.split('`').map(piece).collect::<Vec<_>>().join("`")
}

fn command(arguments: &str, host: &str) -> String {
    let mut words: Vec<String> = arguments.split(' ').map(str::to_owned).collect();
    let place = match words[0].as_str() {
        "mark" => words.iter().position(|word| word == "--session").map(|flag| flag + 1),
        "auto" if words.len() > 2 => Some(2),
        "auto" | "run" => {
            words.insert(2.min(words.len()), format!("--host {host}"));
            None
        }
        verb if TAKE_A_NAME.contains(&verb) => (1..words.len()).find(|&at| !words[at].starts_with('-')),
        _ => None,
    };
    if let Some(name) = place.and_then(|place| words.get_mut(place)) {
        *name = as_typed(&address(name, host));
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_that_is_copied_goes_to_the_right_host() {
        let cases = [
            (
                "read `dogwatch logs a`, then `dogwatch rm -f 'a->b'`",
                "read `dogwatch logs a@h`, then `dogwatch rm -f 'a->b@h'`",
            ),
            ("dogwatch answer a allow --request r1", "dogwatch answer a@h allow --request r1"),
            ("`dogwatch mark done --session a`", "`dogwatch mark done --session a@h`"),
            (
                "`dogwatch auto on a` or `dogwatch auto on`",
                "`dogwatch auto on a@h` or `dogwatch auto on --host h`",
            ),
            (
                "dogwatch tells it; `dogwatch why`, `dogwatch inbox`",
                "dogwatch tells it; `dogwatch why`, `dogwatch inbox`",
            ),
        ];
        for (theirs, ours) in cases {
            assert_eq!(advice(theirs, "h"), ours);
        }
    }

    #[test]
    fn a_hostile_host_can_neither_steer_a_path_nor_a_terminal() {
        let mut value = json!({
            "sessions": [{"id": "../auto?x=", "name": "a\u{1b}[2J", "host": "other", "state": "idle\u{7}\n", "new": 1}],
            "text": "a\n`dogwatch stop a`",
        });
        json(&mut value, "h");
        let session = json!({"id": "..autox@h", "name": "a2J@h", "host": "h", "state": "idle  ", "new": 1});
        assert_eq!(value, json!({"sessions": [session], "text": "a\n`dogwatch stop a`"}));
    }
}
