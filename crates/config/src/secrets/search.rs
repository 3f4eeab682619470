//! Taking arguments and variables apart, down to the values inside JSON, `KEY=VALUE`, headers and URLs.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::shapes::{self, Role};

/// Values nest this deep at most. Below that, they are only split into words.
const DEEPEST: usize = 6;

#[derive(Default)]
pub struct Search {
    /// Their names, or their places in a URL, say that they are secret.
    declared: BTreeSet<String>,
    /// They only look like it.
    suspected: BTreeSet<String>,
    path_parts: BTreeSet<String>,
}

impl Search {
    pub fn in_launch(&mut self, args: &[String], env: &BTreeMap<String, String>) {
        self.in_args(args.iter().map(String::as_str), 0);
        env.iter().for_each(|(name, value)| self.in_value(name, value, 0));
    }

    pub fn note_path(&mut self, path: &str) {
        self.path_parts.extend(path.split(['/', ':']).map(str::to_owned));
    }

    /// What names a folder, such as a user or a build, would otherwise be blanked in every path.
    pub fn finish(self) -> BTreeSet<String> {
        &self.declared | &(&self.suspected - &self.path_parts)
    }

    pub fn declared(self) -> BTreeSet<String> {
        self.declared
    }

    fn in_args<'a>(&mut self, args: impl Iterator<Item = &'a str>, depth: usize) {
        let mut flag = "";
        for arg in args {
            let is_flag = shapes::is_flag(arg);
            self.in_value(if is_flag { "" } else { flag }, arg, depth);
            flag = if is_flag { arg } else { "" };
        }
    }

    fn in_json(&mut self, name: &str, json: &Value, depth: usize) {
        match json {
            Value::Object(fields) => fields.iter().for_each(|(name, it)| self.in_json(name, it, depth)),
            Value::Array(items) => {
                self.in_args(items.iter().filter_map(Value::as_str), depth);
                items.iter().for_each(|item| self.in_json(name, item, depth));
            }
            Value::String(text) => self.in_value(name, text, depth),
            Value::Number(number) => self.in_word(name, &number.to_string(), true),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// All of a variable, an argument or a JSON string.
    fn in_value(&mut self, name: &str, value: &str, depth: usize) {
        let value = value.trim().trim_matches(['"', '\'']);
        let can_descend = depth < DEEPEST;
        if can_descend && let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
            return self.in_json(name, &json, depth + 1);
        }
        if shapes::is_path_with_spaces(value) {
            return self.note_path(value);
        }
        self.declare(name, shapes::without_scheme(value));
        match shapes::assignment(value) {
            Some((inner, rest)) if can_descend => {
                self.in_word(name, inner, false);
                self.in_value(inner, rest, depth + 1);
            }
            _ => self.in_words(name, value),
        }
    }

    /// Prose, a shell command, a list of headers, or JSON that doesn't parse.
    pub fn in_words(&mut self, name: &str, text: &str) {
        let is_gap = |letter: char| letter.is_whitespace() || "\"'`,;&?{}[]()<>\\|".contains(letter);
        let is_one_word = !text.contains(is_gap);
        let (mut name, mut previous) = (Some(name).filter(|_| is_one_word), "");
        for word in text.split(is_gap).filter(|word| !word.is_empty()) {
            name = match word {
                ":" | "=" => Some(previous),
                _ if shapes::is_scheme(word) => name.or(Some("")),
                _ if shapes::is_flag(word) => Some(word),
                _ => {
                    let (own_name, value) = match shapes::assignment(word) {
                        Some((inner, value)) => (Some(inner), value),
                        None => (name, word),
                    };
                    self.in_word(own_name.unwrap_or_default(), value, own_name.is_some());
                    word.strip_suffix([':', '=']).or(own_name.filter(|_| shapes::is_scheme(value)))
                }
            };
            previous = word;
        }
    }

    fn in_word(&mut self, name: &str, word: &str, is_value: bool) {
        if let Some((_, address)) = word.split_once("://") {
            self.in_url(address);
        } else if shapes::is_path(word) {
            self.note_path(word);
        } else if Role::of(name) != Role::Public {
            self.declare(name, word);
            if shapes::looks_random(word) || (is_value && shapes::looks_opaque(word)) {
                self.suspected.insert(word.to_owned());
            }
        }
    }

    /// Without its scheme. Its query has been split off into words.
    fn in_url(&mut self, address: &str) {
        let (login, place) = address.rsplit_once('@').unwrap_or(("", address));
        match login.split_once(':') {
            Some((_, password)) => {
                self.declared.insert(login.to_owned());
                self.declare("password", password);
                self.declare("password", &percent_decode_str(password).decode_utf8_lossy());
            }
            None => self.in_word("", login, true),
        }
        let random = place.split(['/', '#', '=']).skip(1).filter(|part| shapes::looks_random(part));
        self.suspected.extend(random.map(str::to_owned));
    }

    fn declare(&mut self, name: &str, value: &str) {
        if Role::of(name) == Role::Secret && shapes::could_be_password(value) {
            self.declared.insert(value.to_owned());
        }
    }
}
