//! Where a notifier sends, and with what key. These are secrets, so no error or `Debug` repeats them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use super::values::text_of;
use crate::paths::expand_home;
use crate::secrets::HIDDEN;

const LONGEST_SECRET: usize = 2048;
const LONGEST_LINK: usize = 512;
const MOST_ARGUMENTS: usize = 64;
const LONGEST_ARGUMENT: usize = 4096;

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub struct Secret(String);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub(super) fn hide(&mut self) {
        HIDDEN.clone_into(&mut self.0);
    }

    fn of_one_word(text: String, what: &str) -> Result<Self, String> {
        if text == HIDDEN {
            Err(format!("`dogwatch config show` left this {what} out; write the real one"))
        } else if text.len() > LONGEST_SECRET {
            Err(format!("the {what} is over the limit of {LONGEST_SECRET} bytes"))
        } else if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            Err(format!("the {what} is empty, or has a space or a character that is not ASCII"))
        } else {
            Ok(Self(text))
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// An http or https URL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String", !try_from)]
pub struct Address(pub Secret);

impl TryFrom<toml::Value> for Address {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let secret = Secret::of_one_word(text_of(value), "URL")?;
        let is_whole = |uri: Uri| {
            // The parser takes a port that is no number for none, which would mean another server.
            let ends_well = |host: &str| uri.authority().is_some_and(|all| all.as_str().ends_with(host));
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri
                    .host()
                    .is_some_and(|host| !host.is_empty() && (uri.port().is_some() || ends_well(host)))
        };
        match secret.reveal().parse().is_ok_and(is_whole) {
            true => Ok(Self(secret)),
            false => Err("this is not a URL; write one like https://HOST/PATH".to_owned()),
        }
    }
}

impl Address {
    /// What comes before the query, and the query without its `?`.
    pub fn split(&self) -> (&str, &str) {
        let url = self.0.reveal().split('#').next().unwrap_or_default();
        url.split_once('?').unwrap_or((url, ""))
    }

    /// The URL of an ntfy server, and a topic on it.
    pub fn server_and_topic(&self) -> Option<(String, &str)> {
        let (place, query) = self.split();
        let (server, topic) = place.trim_end_matches('/').rsplit_once('/')?;
        let is_topic = topic.len() <= 64
            && topic.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character));
        let separator = if query.is_empty() { "" } else { "?" };
        (is_topic && server.contains("://")).then(|| (format!("{server}/{separator}{query}"), topic))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String", !try_from)]
pub struct Token(pub Secret);

impl TryFrom<toml::Value> for Token {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = text_of(value);
        Secret::of_one_word(text.strip_prefix("Bearer ").unwrap_or(&text).to_owned(), "token").map(Self)
    }
}

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Vec<String>", !try_from)]
pub struct CommandLine(pub Vec<Secret>);

impl TryFrom<toml::Value> for CommandLine {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let words: Vec<String> = value.try_into().unwrap_or_default();
        let Some(program) = words.first().filter(|program| !program.is_empty()) else {
            return Err(
                "write the command as a list of texts, such as [\"~/bin/tell\", \"--loud\"]".to_owned()
            );
        };
        if program.contains('/') && !expand_home(program.as_ref()).is_absolute() {
            return Err("the program must be a name on the PATH, or start with / or ~/".to_owned());
        }
        if words.len() > MOST_ARGUMENTS || words.iter().any(|word| word.len() > LONGEST_ARGUMENT) {
            return Err(format!(
                "the command is over the limit of {MOST_ARGUMENTS} words of {LONGEST_ARGUMENT} bytes"
            ));
        }
        Ok(Self(words.into_iter().map(Secret).collect()))
    }
}

/// The address of the web dashboard, without a token. It is no secret, since every notification has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String", !try_from)]
pub struct Link(pub String);

impl TryFrom<toml::Value> for Link {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let Address(url) = Address::try_from(value)?;
        let url = url.reveal().trim_end_matches(['/', '#']);
        if url.len() > LONGEST_LINK {
            return Err(format!("the link is over the limit of {LONGEST_LINK} bytes"));
        }
        match url.chars().all(|character| character.is_alphanumeric() || ":/.-_~%[]".contains(character)) {
            true => Ok(Self(url.to_owned())),
            false => Err("every notification carries the link, so write only the dashboard's address, \
                          with no token, login, `?` or `#`"
                .to_owned()),
        }
    }
}
